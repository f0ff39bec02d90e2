"""Running a detector over labelled recordings, for either way of scoring it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from earpost.annotations import Detection, Label, Recording
from earpost.detection import detect_file, detect_reference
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
    reference: bool

    def presence(self) -> PresenceFigures | None:
        """This runs the detector again at a low threshold, unless no ranking could matter."""
        truths = [{label.name for label in each.labels} for each in self.recordings]
        ranked = self.found
        if any(truth != truths[0] for truth in truths):
            lenient = with_threshold(self.model, RANKING_THRESHOLD)
            ranked = _detections(lenient, self.recordings, self.reference, "Ranking")
        presence = Presence.of(self.model.classes, truths, self.found, ranked)
        return presence.figures([each.group for each in self.recordings])


def run_detector(
    model: StoredModel, recordings: Sequence[Recording], *, reference: bool
) -> DetectorRun:
    spelt = {name_key(name): name for name in model.classes}

    def respelt(label: Label) -> Label:
        return replace(label, name=spelt.get(name_key(label.name), label.name))

    renamed = [
        replace(
            each,
            labels=tuple(respelt(label) for label in each.labels if name_key(label.name) in spelt),
            partly_checked=tuple(map(respelt, each.partly_checked)),
        )
        for each in recordings
    ]
    found = _detections(model, renamed, reference, "Detecting")
    return DetectorRun(model, tuple(renamed), found, reference)


def _detections(
    model: StoredModel, recordings: Sequence[Recording], reference: bool, title: str
) -> list[list[Detection]]:
    def detect(each: Recording) -> list[Detection]:
        found = detect_reference(model, each.path) if reference else detect_file(model, each.path)
        return within(found, each.checked, each.partly_checked)

    return in_parallel(detect, recordings, title)
