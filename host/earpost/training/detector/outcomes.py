"""What a detector's raw scores would have led to in validation, and their calibration."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from earpost.dsp.arrays import Floats
from earpost.scoring.events import sweep
from earpost.stages.events import MAX_SLOPE
from earpost.training.detector.held_out import HeldOut

#: How many clips a user gives of each kind says little of how common a call is. So the clips
#: without a class weigh at most this much for each clip with it.
_QUIET_CLIPS_A_CALL = 4
_RAW_SLOPE = 1 / 32  #: keeps a raw score recoverable from its sigmoid
_OWN_SPREAD = 0.01  #: scales each class's own terms in the fit, and so holds them near 0


@dataclass(frozen=True)
class Outcomes:
    """An entry for each thing that could be reported: its raw peak and its class, the calls that
    it would find, the false alarms that it would raise, and how many it stands for."""

    peaks: Floats
    classes: NDArray[np.intp]
    found: Floats
    false: Floats
    weights: Floats
    calls: Floats  #: how many there are of each class

    @classmethod
    def of_excerpts(cls, held: HeldOut) -> Self:
        """One entry for each excerpt and class."""
        labelled, peaks = held.labelled, held.peaks.ravel()
        found, classes = labelled.ravel().astype(float), np.indices(labelled.shape)[1].ravel()
        return cls(peaks, classes, found, 1 - found, np.ones(len(peaks)), labelled.sum(axis=0))

    @classmethod
    def of_events(cls, held: HeldOut, hold: float | Floats) -> Self:
        """One entry for each event that lasts while the raw score stays at `hold` or above."""
        threshold = expit(_RAW_SLOPE * hold)
        levels = {"hold": hold, "slope": _RAW_SLOPE, "offset": 0.0, "threshold": threshold}
        raw = {name: np.asarray(value) for name, value in levels.items()}
        classes, collar_s = held.chain.classes, held.chain.recipe.collar_s
        rows, calls = [], np.zeros(len(classes))
        for excerpt, events in held.detections(raw):
            labels, weight = excerpt.labels, excerpt.weight
            np.add.at(calls, [classes.index(label.name) for label in labels], weight)
            for event, found, false in sweep(labels, events, collar_s):
                rows.append((event.score, classes.index(event.name), len(found), false, weight))
        scores, indices, founds, falses, weights = np.array(rows, float).reshape(-1, 5).T
        return cls(logit(scores) / _RAW_SLOPE, indices.astype(int), founds, falses, weights, calls)

    def pooled(self) -> Self:
        """The same outcomes as if of one class."""
        return replace(self, classes=0 * self.classes, calls=self.calls.sum(keepdims=True))

    def balanced(self) -> Self:
        quiet = np.bincount(self.classes, self.false * self.weights, len(self.calls))
        scale = np.minimum(_QUIET_CLIPS_A_CALL * self.calls / np.maximum(quiet, 1), 1)
        return replace(self, weights=self.weights * np.where(self.false, scale[self.classes], 1))

    def soft_f1(self, cuts: Floats, width: float) -> Floats:
        """(cuts, classes): the F1 at each raw threshold, blurred by `width`."""
        own = self.weights[:, None] * (self.classes[:, None] == np.arange(len(self.calls)))
        kept = expit((self.peaks - cuts[:, None]) / width)
        found, false = kept @ (own * self.found[:, None]), kept @ (own * self.false[:, None])
        f1: Floats = 2 * found / np.maximum(self.calls + found + false, 1e-9)
        return f1


def platt(
    chosen: Outcomes, lowest: Outcomes, hold: float, gap: float, *, classes: int
) -> tuple[Floats, Floats]:
    """For each class, the slope and offset that make a score the chance that its event is a call
    (Platt 1999). A class departs from the common line only as far as its own events justify.

    Events that peak under `hold` come from the lowest level tried, so that the fit sees both ends.
    """
    strong, weak = chosen.peaks >= hold, lowest.peaks < hold
    peaks = np.concatenate([chosen.peaks[strong], lowest.peaks[weak], [hold - gap, hold + gap]])
    true = np.concatenate([chosen.false[strong] <= 0, lowest.false[weak] <= 0, [False, True]])
    weights = np.concatenate([chosen.weights[strong], lowest.weights[weak], [1, 1]])
    of_class = np.concatenate([chosen.classes[strong], lowest.classes[weak], [-1, -1]])
    # Targets stop short of 0 and 1, or a clean separation would drive the slope to infinity.
    chance = np.where(true, 1 - 1 / (true.sum() + 2), 1 / ((~true).sum() + 2))
    height = (peaks - hold)[:, None] / gap
    own = _OWN_SPREAD * (of_class[:, None] == np.arange(classes)) * (classes > 1)
    fit = LogisticRegression(C=1e4, solver="newton-cholesky").fit(
        np.tile(np.hstack([height, own * height, own]), (2, 1)),
        np.repeat([1, 0], len(peaks)),
        np.concatenate([weights * chance, weights * (1 - chance)]),
    )
    own_slopes, own_offsets = _OWN_SPREAD * fit.coef_[0, 1:].reshape(2, classes)
    slopes = np.clip((fit.coef_[0, 0] + own_slopes) / gap, 0.1 / gap, MAX_SLOPE)
    return slopes, fit.intercept_[0] + own_offsets - slopes * hold
