"""Training a detector: grouped cross-validation, a threshold from it, then the final fit."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

from earpost.annotations import Dataset
from earpost.boards.fitting import fit_summary
from earpost.chain import Chain
from earpost.detection.operating import threshold_of, thresholds_of
from earpost.progress import tell
from earpost.recipe import Recipe
from earpost.scoring.events import Tally
from earpost.scoring.validation import DetectorValidation
from earpost.stages.events import EventForming
from earpost.stored_model import StoredModel
from earpost.training.detector.calibration import calibrate
from earpost.training.detector.checks import check_data, doubts_about, presumed_hold_calls
from earpost.training.detector.excerpts import Excerpt, excerpts_of, split_in_time
from earpost.training.detector.figures import validation_of
from earpost.training.detector.fitting import fit_to_rows, fit_to_scenes
from earpost.training.detector.held_out import HeldOut
from earpost.training.detector.scenes import mixes
from earpost.training.detector.settings import DetectorTraining
from earpost.training.folds import grouped_folds, learners
from earpost.training.trial import Trial
from earpost.wording import counted
from earpost_codegen.errors import EarpostError
from earpost_sim.kernel import inspect

_PRESUMED = (
    "Left out the {} that no label names: they seem to hold as many calls as the labelled ones. "
    "Label them, or give audio that surely holds none with --background."
)


def trials(dataset: Dataset, recipes: Sequence[Recipe], seed: int) -> Iterator[Trial]:
    """A model of each recipe. Neighbours that differ only in their learners listen only once."""
    check_data(dataset, recipes)
    groups = {recording.group for recording in dataset.recordings if recording.labels}
    held_out = "stretches" if len(groups) == 1 else "recordings"
    for _, alike in groupby(recipes, lambda x: (x.stages[: learners(x)[0]], x.training)):
        batch = list(alike)
        excerpts = _excerpts(dataset, groups, batch[0].training_as(DetectorTraining), seed)
        for recipe, fit in zip(batch, _fits(excerpts, dataset.classes, batch, seed), strict=True):
            if presumed_hold_calls(fit):
                count = sum(recording.presumed_background for recording in dataset.recordings)
                tell([_PRESUMED.format(counted(count, "recording"))])
                named = [excerpt for excerpt in excerpts if not excerpt.presumed]
                fit = next(_fits(named, dataset.classes, [recipe], seed))
            yield calibrated(fit, held_out, doubts_about(dataset, groups))


def calibrated(held: HeldOut, held_out: str, doubts: Sequence[str] = ()) -> Trial:
    """The quantized model, with its threshold and figures. `held_out` says what the audio was."""
    chain, events = held.chain, calibrate(held)
    validation = validation_of(held, events, held_out=held_out, doubts=doubts)
    weights = {**chain.weights, len(chain.recipe.stages) - 1: events}
    return Trial(replace(chain, weights=weights).quantize(validation), validation.f1)


def summary(model: StoredModel, figures: DetectorValidation) -> str:
    info, (low_hz, high_hz) = inspect(model.image), model.band_hz
    lines = [
        f"{model.name}, tested in {figures.folds} folds on {figures.held_out} "
        "that it had not trained on:"
    ]
    if figures.presence:
        lines.append(figures.presence.text())
        lines.append(f"{figures.false_per_hour:.1f} false alarms an hour of these clips.")
    else:
        lines.append(f"  {Tally.of(figures)}")
        if len(model.classes) > 1:
            lines += [f"  {name}: {Tally.of(x)}" for name, x in figures.by_class.items()]
    if figures.doubts:
        lines.append(
            f"This estimate cannot be trusted on new recordings. {' '.join(figures.doubts)}"
        )
    thresholds = thresholds_of(model)
    own = ", ".join(f"{value:.2f} for {name}" for name, value in thresholds.items())
    lines += [
        f"Threshold {own if len(set(thresholds.values())) > 1 else f'{threshold_of(model):.2f}'}. "
        "Change it with --threshold, --false-alarms-per-hour or --recall; that needs no training.",
        f"Listens from {low_hz:g} to {high_hz:g} Hz. "
        f"Takes up to {info.cycles_per_second / 1e6:.1f} million cycles a second, "
        f"{info.memory_bytes / 1024:.0f} KB of RAM and {info.image_bytes / 1024:.0f} KB of flash.",
        fit_summary(info),
    ]
    return "\n".join(lines)


def _fits(
    excerpts: Sequence[Excerpt], classes: tuple[str, ...], recipes: Sequence[Recipe], seed: int
) -> Iterator[HeldOut]:
    for recipe in recipes:
        if not recipe.stages or not isinstance(recipe.stages[-1], EventForming):
            raise EarpostError(f"{recipe.name} does not end in an events stage, as detectors do.")
    folds = _folds(excerpts, classes, recipes[0].training_as(DetectorTraining), seed)
    blanks = [Chain(recipe, classes, {}) for recipe in recipes]
    if all(map(mixes, recipes)):
        return (fit_to_scenes(blank, excerpts, folds, seed) for blank in blanks)
    return fit_to_rows(blanks, excerpts, folds, seed)


def _excerpts(
    dataset: Dataset, groups: set[str], settings: DetectorTraining, seed: int
) -> list[Excerpt]:
    """`groups` are those with calls. A lone one is split in time, or nothing could be held out."""
    cut = partial(excerpts_of, dataset.recordings, hours=settings.hours, seed=seed)
    if dataset.clips:
        excerpts = [replace(each, by_clip=True) for each in cut(length_s=settings.excerpt_s)]
    elif len(groups) == 1:
        total_s = sum(each.duration_s for each in dataset.recordings if each.group in groups)
        excerpts = cut(length_s=min(settings.excerpt_s, total_s / settings.folds))
    else:
        excerpts = cut(length_s=settings.excerpt_s)
    return split_in_time(excerpts, min(groups), settings.folds) if len(groups) == 1 else excerpts


def _folds(
    excerpts: Sequence[Excerpt], classes: Sequence[str], settings: DetectorTraining, seed: int
) -> list[set[str]]:
    counts: dict[str, list[float]] = defaultdict(lambda: [0.0] * (len(classes) + 1))
    for excerpt in excerpts:
        counts[excerpt.group][-1] += excerpt.checked_s
        for label in excerpt.labels:
            counts[excerpt.group][classes.index(label.name)] += 1
    with_calls = sum(any(count[:-1]) for count in counts.values())
    if with_calls < 2:
        calls = sum(len(excerpt.labels) for excerpt in excerpts)
        raise EarpostError(
            f"too few labelled calls ({calls}) to train on some and test on others. "
            "Label at least ten, in several recordings."
        )
    return grouped_folds(counts, max(2, min(settings.folds, with_calls)), seed)
