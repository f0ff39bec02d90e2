"""Setting the events stage from held-out scores: how far an event reaches, what its score means,
and the threshold. A cut is a threshold that is given as a raw score."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from earpost.dsp.arrays import Floats, Weights
from earpost.learning.examples import BACKGROUND
from earpost.stages.events import chance
from earpost.stages.polyphonic import LOG_KNEE, Polyphonic
from earpost.training.detector.held_out import HeldOut
from earpost.training.detector.outcomes import Outcomes, platt
from earpost_codegen.errors import EarpostError

_HOLDS = 12  #: how many levels are tried as the score that keeps an event going
#: Blurs the threshold by this share of the way from background to calls, so luck cannot set it.
_SOFTNESS = 0.04
_EXTENT_WEIGHT = 0.02  #: among levels of equal F1, prefer events that fit their labels
#: The other classes' evidence counts for as much as this many calls of a class's own.
_BORROWED_CALLS = 30
#: With no times to go by, an event lasts until it has fallen this share of the way to background.
_CLIP_HOLD = 0.3
_MANY_CLIPS = 30  #: with calls; from this many on, the best cut is taken as it is
_MOSTLY_ABSENT = 0.5


@dataclass(frozen=True)
class _Evidence:
    """What a threshold is judged by."""

    hold: float  #: the raw score that keeps an event going
    gap: float  #: between the raw scores of background and of calls
    outcomes: list[Outcomes]  #: at that hold; the first sets what a score means
    at_lowest_hold: Outcomes


def calibrate(held: HeldOut) -> Weights:
    """The weights of the events stage that give the best F1. If that stage keeps the classes
    apart, each has its own calibration and threshold."""
    evidence = _by_clip(held) if held.by_clip else _by_event(held)
    hold, gap, outcomes = evidence.hold, evidence.gap, evidence.outcomes
    apart = isinstance(held.events_stage, Polyphonic)
    classes = len(held.chain.classes) if apart else 1
    slope, offset = platt(outcomes[0], evidence.at_lowest_hold, hold, gap, classes=classes)
    cuts = _cuts(outcomes[0], max(hold, held.least_cut))
    judged = outcomes if apart else [each.pooled() for each in outcomes]
    f1 = np.mean([each.soft_f1(cuts, _SOFTNESS * gap) for each in judged], axis=0)
    if not apart:
        return _levels(hold, slope[0], offset[0], expit(slope[0] * cuts[f1.argmax()] + offset[0]))
    # A class with few calls cannot place its own threshold, so it leans on the others'.
    counts = held.labelled.sum(axis=0)
    merit = counts * f1 + _BORROWED_CALLS * f1.mean(axis=1, keepdims=True)
    merit /= counts + _BORROWED_CALLS
    # New calls vary more than a few clips do, so the lowest of the good cuts is taken.
    slack = max(1 / counts.sum() - 1 / _MANY_CLIPS, 0) if held.by_clip else 0
    cut = cuts[np.argmax(merit >= merit.max(axis=0) - slack, axis=0)]
    holds = cut - _CLIP_HOLD * (cut - hold) if held.by_clip else np.full(len(cut), hold)
    return _levels(holds, slope, offset, chance(slope * cut + offset, LOG_KNEE))


def _by_event(held: HeldOut) -> _Evidence:
    """For labels with times. Several holds are tried, and the events of the best are kept."""
    best = np.concatenate([each.scores.values.max(axis=1) for each in held.scored])
    targets = np.concatenate([each.targets for each in held.scored])
    calls, rest = best[targets >= 0], best[targets == BACKGROUND]
    if not len(calls) or not len(rest):
        raise EarpostError(
            f"{held.chain.recipe.name} heard {len(calls)} rows of calls and {len(rest)} of "
            "background, and needs both. Add labelled calls, or audio without them."
        )
    top = float(np.quantile(calls, 0.6))
    gap = max(top - float(np.median(rest)), 0.05)
    holds = np.linspace(min(np.quantile(rest, 0.8), top - gap / 2), top, _HOLDS).tolist()
    tried = {hold: Outcomes.of_events(held, hold) for hold in holds}

    def merit(hold: float) -> float:
        outcomes, inside = tried[hold].pooled(), np.sum(calls >= hold)
        extent = 2 * inside / (len(calls) + inside + np.sum(rest >= hold))
        f1 = outcomes.soft_f1(_cuts(outcomes, max(hold, held.least_cut)), _SOFTNESS * gap)
        return float(f1.max() + _EXTENT_WEIGHT * extent)

    hold = max(holds, key=merit)
    # Where many recordings lack a class, getting each recording right matters as well.
    others = [Outcomes.of_excerpts(held)] if held.labelled.mean() < _MOSTLY_ABSENT else []
    return _Evidence(hold, gap, [tried[hold], *others], tried[holds[0]])


def _by_clip(held: HeldOut) -> _Evidence:
    """For labels that give no times. Each clip is one trial for each class."""
    calls, rest = held.peaks[held.labelled], held.peaks[~held.labelled]
    gap = max(float(np.quantile(calls, 0.6) - np.median(rest)), 0.05)
    clips = Outcomes.of_excerpts(held).balanced()
    return _Evidence(float(np.median(rest)), gap, [clips], clips)


def _cuts(outcomes: Outcomes, lowest: float) -> Floats:
    return np.linspace(lowest, outcomes.peaks.max(initial=lowest), 100)


def _levels(hold: ArrayLike, slope: ArrayLike, offset: ArrayLike, threshold: ArrayLike) -> Weights:
    threshold = np.clip(threshold, 0.001, 0.999)
    levels = {"hold": hold, "slope": slope, "offset": offset, "threshold": threshold}
    return {name: np.array(np.round(np.array(value, float), 4)) for name, value in levels.items()}
