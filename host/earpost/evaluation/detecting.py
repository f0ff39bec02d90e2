"""Running a detector over labelled recordings, for either way of scoring it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from earpost.annotations import Detection, Label, Recording
from earpost.detection import detect_file_each, detect_reference
from earpost.detection.operating import with_threshold
from earpost.io.tables.cells import name_key
from earpost.parallel import in_parallel
from earpost.scoring.events import within
from earpost.scoring.presence import RANKING_THRESHOLD, Presence
from earpost.scoring.validation import PresenceFigures
from earpost.stored_model import StoredModel


@dataclass(frozen=True)
class DetectorRun:
    model: StoredModel
    #: These keep only the labels of the model's classes, spelt as the model spells them.
    recordings: tuple[Recording, ...]
    found: Sequence[list[Detection]]  #: in each recording
    ranked: Sequence[list[Detection]]  #: the same at a low threshold, where a ranking can matter
    reference: bool

    def presence(self) -> PresenceFigures | None:
        truths = list(map(_classes_in, self.recordings))
        presence = Presence.of(self.model.classes, truths, self.found, self.ranked)
        return presence.figures([each.group for each in self.recordings])


def run_detector(
    model: StoredModel, recordings: Sequence[Recording], *, reference: bool
) -> DetectorRun:
    return run_detectors([model], recordings, reference=reference)[0]


def run_detectors(
    models: Sequence[StoredModel], recordings: Sequence[Recording], *, reference: bool
) -> list[DetectorRun]:
    """One model at several thresholds. The kernel's runs share one decoding of each recording."""
    own = tuple(_respelt(each, models[0].classes) for each in recordings)
    all_alike = len(set(map(_classes_in, own))) < 2
    ranking = [] if all_alike else [with_threshold(models[0], RANKING_THRESHOLD)]

    def detect(each: Recording) -> list[list[Detection]]:
        if reference:
            by_model = [detect_reference(model, each.path) for model in [*models, *ranking]]
        else:
            by_model = detect_file_each([*models, *ranking], each.path)
        return [within(found, each.checked, each.partly_checked) for found in by_model]

    results = in_parallel(detect, own, "Detecting")
    ranked = [by_model[-1] for by_model in results]
    return [
        DetectorRun(model, own, [by_model[number] for by_model in results], ranked, reference)
        for number, model in enumerate(models)
    ]


def _classes_in(recording: Recording) -> frozenset[str]:
    return frozenset(label.name for label in recording.labels)


def _respelt(recording: Recording, classes: Sequence[str]) -> Recording:
    spelt = {name_key(name): name for name in classes}

    def renamed(label: Label) -> Label:
        return replace(label, name=spelt.get(name_key(label.name), label.name))

    return replace(
        recording,
        labels=tuple(label for label in map(renamed, recording.labels) if label.name in classes),
        partly_checked=tuple(map(renamed, recording.partly_checked)),
    )
