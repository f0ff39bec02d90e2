"""A detector's score on recordings with timed labels, or with no calls."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from numpy.random import Generator

from earpost.annotations import Dataset, Recording, checked_for, total_s
from earpost.detection.operating import threshold_of
from earpost.dsp.arrays import Floats
from earpost.evaluation.detecting import DetectorRun, run_detectors
from earpost.io.tables.cells import name_key
from earpost.scoring.events import Matching, Tally, match
from earpost.scoring.intervals import Interval, around, bootstrap, drawn_ratios, rate_interval
from earpost.scoring.validation import PresenceFigures
from earpost.stored_model import StoredModel
from earpost.wording import counted, length, some
from earpost_codegen.errors import EarpostError


@dataclass(frozen=True)
class ScoredRecording:
    recording: Recording
    matching: Matching

    def tally(self, name: str | None = None) -> Tally:
        spans = self.recording.checked_spans
        if name is not None:
            spans = checked_for(name, spans, self.recording.partly_checked)
        return self.matching.tally(total_s(spans), name)


@dataclass(frozen=True, repr=False)
class Evaluation:
    dataset: Dataset
    results: Sequence[ScoredRecording]
    classes: tuple[str, ...]
    threshold: float
    collar_s: float
    _run: DetectorRun

    @property
    def reference(self) -> bool:
        """Whether the float model was scored, and not the kernel."""
        return self._run.reference

    def tally(self, name: str | None = None) -> Tally:
        """The counts of one class, or of all."""
        return sum((result.tally(name) for result in self.results), Tally())

    def intervals(self, name: str | None = None) -> dict[str, Interval]:
        """95% intervals for the figures of `tally`. With no calls, only false alarms have one."""
        tallies, total = [each.tally(name) for each in self.results], self.tally(name)
        groups = [each.recording.group for each in self.results]
        rate = rate_interval([x.false for x in tallies], [x.seconds for x in tallies], groups)
        if not total.calls:
            return {"false_per_hour": rate}
        counts = np.array([(x.found, x.calls - x.found, x.false) for x in tallies])
        recording, outcome = np.nonzero(counts)

        def ratios(weights: Floats, rng: Generator) -> Floats:
            found, missed, false = (weights @ (outcome == column) for column in range(3))
            return drawn_ratios(found, missed, false, rng)

        ends = bootstrap(ratios, [groups[index] for index in recording], counts[recording, outcome])
        return {
            "precision": around(total.precision, ends[:, 0]),
            "recall": around(total.recall, ends[:, 1]),
            "f1": around(total.f1, ends[:, 2]),
            "false_per_hour": rate,
        }

    @cached_property
    def presence(self) -> PresenceFigures | None:
        """The figures recording by recording, with average precision. None if there is no call."""
        return self._run.presence()

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """A row of figures for each class."""
        return ({"label": name, **self._figures(name)} for name in self.classes)

    def as_dict(self) -> dict[str, Any]:
        return {
            **self._figures(None),
            "threshold": round(self.threshold, 4),
            "collar_s": self.collar_s,
            "by_class": {name: self._figures(name) for name in self.classes},
            "presence": msgspec.to_builtins(self.presence),
            "by_recording": {each.recording.name: each.tally().as_dict() for each in self.results},
        }

    def __repr__(self) -> str:
        total = self.tally()
        lines = [
            f"{counted(len(self.results), 'recording')}, {length(total.seconds)}, "
            f"threshold {self.threshold:.2f}, collar {self.collar_s:g} s:",
            f"  {self._words(None)}",
        ]
        if len(self.classes) > 1:
            lines += [f"  {name}: {self._words(name)}" for name in self.classes]
        if self.presence:
            lines.append(self.presence.text())
        return "\n".join(lines)

    def _figures(self, name: str | None) -> dict[str, Any]:
        """Average precision needs a ranking of like things, so it is that of the recordings."""
        by_class = self.presence.by_class if self.presence else {}
        ranked = self.presence if name is None else by_class.get(name)
        return {
            **self.tally(name).as_dict(),
            "average_precision": ranked and ranked.average_precision,
            "intervals": self.intervals(name),
        }

    def _words(self, name: str | None) -> str:
        tally, intervals = self.tally(name), self.intervals(name)
        low, high = intervals.pop("false_per_hour")
        if not tally.calls:
            return f"no calls, and {false_alarm_words(tally, (low, high))}"
        ratios = ", ".join(
            f"{measure.replace('f1', 'F1')} {least:.2f} to {most:.2f}"
            for measure, (least, most) in intervals.items()
        )
        return f"{tally}\n    95% intervals: {ratios}, {low:.1f} to {high:.1f} false an hour"


def false_alarm_words(tally: Tally, interval: Interval) -> str:
    return (
        f"{counted(round(tally.false), 'false alarm')}: {tally.false_per_hour:.2f} an hour "
        f"(95% interval {interval[0]:.2f} to {interval[1]:.2f})"
    )


def evaluate_events(
    model: StoredModel, dataset: Dataset, *, collar_s: float | None = None, reference: bool = False
) -> Evaluation:
    """Score the C kernel or, with `reference`, the float model. The collar is the recipe's.

    Labels of classes that the model does not have count as background.
    """
    return evaluate_each([model], dataset, collar_s=collar_s, reference=reference)[0]


def evaluate_each(
    models: Sequence[StoredModel],
    dataset: Dataset,
    *,
    collar_s: float | None = None,
    reference: bool = False,
) -> list[Evaluation]:
    """`evaluate_events` for one model at several thresholds, in one pass over the recordings."""
    model = models[0]
    collar = model.collar_s if collar_s is None else collar_s
    if not collar >= 0:
        raise EarpostError(f"a collar of {collar:g} s is no slack. Give 0 or more.")
    thresholds, known = list(map(threshold_of, models)), set(map(name_key, model.classes))
    if dataset.classes and known.isdisjoint(map(name_key, dataset.classes)):
        raise EarpostError(
            f"the model finds {some(model.classes)}, and the labels are {some(dataset.classes)}. "
            "Rename them, or give another model."
        )
    evaluations = []
    runs = run_detectors(models, dataset.recordings, reference=reference)
    for run, threshold in zip(runs, thresholds, strict=True):
        results = [
            ScoredRecording(recording, match(recording.labels, found, collar))
            for recording, found in zip(run.recordings, run.found, strict=True)
        ]
        evaluations.append(Evaluation(dataset, results, model.classes, threshold, collar, run))
    return evaluations
