"""What is wrong with a detector's training data, and what is doubtful about it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from earpost.annotations import Dataset, SpanSet, total_s
from earpost.io.audio import quality
from earpost.io.audio.reading import probe
from earpost.learning.examples import BACKGROUND
from earpost.recipe import Recipe
from earpost.training.detector.held_out import HeldOut, Scored
from earpost.wording import some
from earpost_codegen.errors import EarpostError
from earpost_codegen.image import MAX_CLASSES

_FEW_CALLS = 30
_LEAST_BACKGROUND_S = 0.5
_FEW_GROUPS = 5
#: Recordings that no label names hold calls if they give this share of the others' detections.
_SUSPECT_SHARE = 0.5


def presumed_hold_calls(fit: HeldOut) -> bool:
    """Whether the recordings that no label names score as the labelled ones do. Each side is
    judged by how often it passes the score that half of the labelled calls reach."""
    presumed = [each for each in fit.scored if each.excerpt.presumed]
    named = [each for each in fit.scored if each.excerpt.labels]
    if not presumed:
        return False
    called = np.concatenate([x.scores.values.max(axis=1)[x.targets >= 0] for x in named])
    if not len(called):
        return False
    level = np.quantile(called, 0.95 if fit.by_clip else 0.5)

    def share(side: Sequence[Scored]) -> float:
        return float(np.mean(np.concatenate([x.scores.values.max(axis=1) >= level for x in side])))

    sure = np.concatenate([x.scores.values.max(axis=1)[x.targets == BACKGROUND] for x in named])
    stands_out = not len(sure) or np.mean(sure >= level) < _SUSPECT_SHARE * share(named) / 2
    return bool(stands_out) and share(presumed) > _SUSPECT_SHARE * share(named) > 0


def doubts_about(dataset: Dataset, groups: set[str]) -> list[str]:
    """The reasons why new recordings may score much worse than validation did."""
    calls = Counter(label.name for each in dataset.recordings for label in each.labels)
    heard_in = {(label.name, each.group) for each in dataset.recordings for label in each.labels}
    places = Counter(name for name, _ in heard_in)
    doubts = []
    if few := [name for name in dataset.classes if calls[name] < _FEW_CALLS]:
        doubts.append(f"There are under {_FEW_CALLS} calls of {some(few)}. Label more.")
    if len(groups) == 1:
        doubts.append("All calls come from one recording or group, so expect less at other places.")
    elif narrow := [name for name in dataset.classes if places[name] < _FEW_GROUPS]:
        doubts.append(
            f"The calls of {some(narrow)} come from under {_FEW_GROUPS} recordings or groups, "
            "so expect less at other places."
        )
    if dataset.clips and all(each.labels for each in dataset.recordings):
        doubts.append(
            "There was no audio without calls, so false alarms were counted on invented background "
            "alone. Add some from the site with --background."
        )
    return doubts


def check_data(dataset: Dataset, recipes: Sequence[Recipe]) -> None:
    """Refuse at once what training would trip over, or learn nonsense from."""
    if len(dataset.classes) > MAX_CLASSES:
        raise EarpostError(
            f"there are {len(dataset.classes)} classes ({some(dataset.classes)}), and the most "
            f"is {MAX_CLASSES}. Pick some with --label, or another column with --label-column."
        )
    spare_s = 0.0
    for each in dataset.recordings:
        spare = SpanSet(label.span for label in each.labels).removed_from(each.checked_spans)
        spare_s += total_s(spare)
    if spare_s < _LEAST_BACKGROUND_S and not dataset.clips:
        raise EarpostError(
            "the labels cover all the audio, and a detector must also hear what is no call. Add "
            "recordings without calls, or train a classifier on a folder for each class."
        )
    called = [each.path for each in dataset.recordings if each.labels]
    for band_hz in {recipe.band_hz for recipe in recipes}:
        if called and not any(quality.is_usable(probe(path), band_hz) for path in called):
            raise EarpostError(
                f"{called[0]}: {quality.band_problem(probe(called[0]), band_hz)}. "
                "Choose another preset or band, or give none."
            )
