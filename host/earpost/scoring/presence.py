"""Scoring recording by recording: a class is present where it has at least one detection.

This needs no times, so it suits labels that only say which species a recording holds.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from earpost.annotations import Detection
from earpost.dsp.arrays import Floats
from earpost.scoring.intervals import around, bootstrap, drawn_ratios
from earpost.scoring.validation import ClassPresence, Measures, PresenceFigures

#: Detections down to this score rank the recordings for average precision.
RANKING_THRESHOLD = 0.001
MEASURES = ("precision", "recall", "f1", "average_precision")


@dataclass(frozen=True, eq=False)
class Presence:
    """The arrays have a row for each recording and a column for each class."""

    classes: tuple[str, ...]
    holds: NDArray[np.bool_]  #: what the labels say
    detected: NDArray[np.bool_]  #: what the model says at its threshold
    scores: Floats  #: the best score at any threshold, or 0

    @classmethod
    def of(
        cls,
        classes: Sequence[str],
        truths: Iterable[Collection[str]],
        found: Iterable[Sequence[Detection]],
        ranked: Iterable[Sequence[Detection]],
    ) -> Self:
        """For each recording, `truths` names its classes, `found` has its detections at the
        model's threshold, and `ranked` has those at `RANKING_THRESHOLD`."""

        def best(detections: Sequence[Detection], name: str) -> float:
            return max((x.score for x in detections if x.name == name), default=0.0)

        return cls(
            tuple(classes),
            np.array([[name in truth for name in classes] for truth in truths]),
            np.array([[any(x.name == name for x in each) for name in classes] for each in found]),
            np.array([[best(each, name) for name in classes] for each in ranked]),
        )

    def measures(self) -> Floats:
        """A row of `MEASURES` for each class that some recording holds."""
        once = np.ones((1, len(self.holds)))
        found, missed, false = (count[0] for count in self._counts(once))
        precision = found / np.maximum(found + false, 1)
        f1 = 2 * found / (2 * found + missed + false)
        average_precision = self._precision_sums(once)[0] / (found + missed)
        return np.column_stack([precision, found / (found + missed), f1, average_precision])

    def figures(self, groups: Sequence[str]) -> PresenceFigures | None:
        """The measures with their intervals, or None if no recording holds any class."""
        if not self.holds.any():
            return None
        measured, ends = self.measures(), bootstrap(self._drawn_measures, groups)
        by_class = {}
        for row, column in enumerate(self._occurring):
            holds, detected = self.holds[:, column], self.detected[:, column]
            by_class[self.classes[column]] = ClassPresence(
                **msgspec.structs.asdict(_measures(measured[row], ends[:, row])),
                present=int(holds.sum()),
                found=int(np.sum(holds & detected)),
                false=int(np.sum(~holds & detected)),
            )
        means = msgspec.structs.asdict(_measures(measured.mean(axis=0), ends[:, -1]))
        return PresenceFigures(**means, recordings=len(self.holds), by_class=by_class)

    @property
    def _occurring(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.holds.any(axis=0))

    def _counts(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """Found, missed and false, of shape (draws, classes), with each recording weighted."""
        holds, detected = self.holds[:, self._occurring], self.detected[:, self._occurring]
        found, missed, false = holds & detected, holds & ~detected, ~holds & detected
        return weights @ found, weights @ missed, weights @ false

    def _precision_sums(self, weights: Floats) -> Floats:
        """For each class, the precision at the score of each recording that holds it, summed."""
        sums = []
        for column in self._occurring:
            order = np.argsort(-self.scores[:, column])
            falling = -self.scores[order, column]
            holders = np.flatnonzero(self.holds[order, column])
            last_tied = np.searchsorted(falling, falling[holders], "right") - 1
            own = weights[:, order[holders]]
            hits = own.cumsum(axis=1)[:, np.searchsorted(holders, last_tied, "right") - 1]
            sums.append(np.sum(own * hits / weights[:, order].cumsum(axis=1)[:, last_tied], axis=1))
        return np.column_stack(sums)

    def _drawn_measures(self, weights: Floats, rng: Generator) -> Floats:
        """For each draw of a bootstrap, the measures of each class and then their means."""
        found, missed, false = self._counts(weights)
        # Half an imagined recording of each class ranks last, so that no ranking looks certain.
        present, last = found + missed, rng.gamma(0.5, size=found.shape)
        last_precision = (present + last) / (weights.sum(axis=1, keepdims=True) + last)
        ranking = (self._precision_sums(weights) + last * last_precision) / (present + last)
        by_class = np.dstack([drawn_ratios(found, missed, false, rng), ranking])
        return np.concatenate([by_class, by_class.mean(axis=1, keepdims=True)], axis=1)


def _measures(values: Floats, ends: Floats) -> Measures:
    precision, recall, f1, average_precision = np.round(values, 4).tolist()
    return Measures(
        precision=precision,
        recall=recall,
        f1=f1,
        average_precision=average_precision,
        intervals={name: around(values[i], ends[:, i]) for i, name in enumerate(MEASURES)},
    )
