"""What a detector's events stage achieves on the held-out scores, as its model file stores it."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from scipy.special import expit

from earpost.dsp.arrays import Weights
from earpost.scoring.events import Matching, Tally, match
from earpost.scoring.presence import Presence
from earpost.scoring.validation import DetectorValidation, OperatingPoint, PresenceFigures
from earpost.stages.events import chance
from earpost.stages.polyphonic import LOG_KNEE, Polyphonic
from earpost.training.detector.excerpts import Excerpt
from earpost.training.detector.held_out import HeldOut
from earpost.training.detector.outcomes import Outcomes

_Matchings: TypeAlias = list[tuple[Excerpt, Matching]]

_WIDEST_INTERVAL = 0.2  #: of F1; a wider one cannot place the true figure within 0.1
_WIDE = "Its F1 may lie anywhere from {:.2f} to {:.2f}. Add clips from more recordings or groups."
_THRESHOLDS = np.round(expit(np.arange(-4.5, 8, 0.125)), 4).tolist()


def validation_of(
    held: HeldOut, events: Weights, *, held_out: str, doubts: Sequence[str] = ()
) -> DetectorValidation:
    """The figures for these weights of the events stage. `held_out` says what the audio was."""
    matchings = _matchings(held, events)
    total = _tally(matchings)
    figures = total.as_dict()
    presence = _presence(held, matchings) if held.by_clip else None
    if presence:  # As in `evaluate`, labels by clip are scored as the mean over the classes.
        figures |= {name: getattr(presence, name) for name in ("precision", "recall", "f1")}
        low, high = presence.intervals["f1"]
        if high - low > _WIDEST_INTERVAL:
            doubts = [*doubts, _WIDE.format(low, high)]
    return DetectorValidation(
        **figures,
        by_class={name: _tally(matchings, name).figures() for name in held.chain.classes},
        curve=_curve(held, events, total),
        folds=held.folds,
        held_out=held_out,
        presence=presence,
        doubts=tuple(doubts),
    )


def _matchings(held: HeldOut, events: Weights) -> _Matchings:
    collar_s = held.chain.recipe.collar_s
    return [(each, match(each.labels, found, collar_s)) for each, found in held.detections(events)]


def _tally(matchings: _Matchings, name: str | None = None) -> Tally:
    """The counts of one class, or of all."""
    return sum((own.tally(each.checked_s, name) * each.weight for each, own in matchings), Tally())


def _presence(held: HeldOut, matchings: _Matchings) -> PresenceFigures | None:
    """The figures excerpt by excerpt, ranked by raw scores."""
    names = [{detection.name for detection in own.true + own.false} for _, own in matchings]
    detected = np.array([[name in own for name in held.chain.classes] for own in names])
    presence = Presence(held.chain.classes, held.labelled, detected, held.peaks)
    return presence.figures([each.excerpt.group for each in held.scored])


def _curve(held: HeldOut, events: Weights, total: Tally) -> list[OperatingPoint]:
    """Calls found against false alarms an hour, from the lowest threshold to the highest, when
    every class has that threshold."""
    classes = len(held.chain.classes)
    hold, slope, offset = (np.broadcast_to(events[x], classes) for x in ("hold", "slope", "offset"))
    knee = LOG_KNEE if isinstance(held.events_stage, Polyphonic) else np.inf
    outcomes = Outcomes.of_events(held, events["hold"])
    scores = chance(slope[outcomes.classes] * outcomes.peaks + offset[outcomes.classes], knee)
    points = []
    for index, threshold in enumerate(sorted({*_THRESHOLDS, float(events["threshold"].min())})):
        if threshold >= chance(slope * hold + offset, knee).max():
            kept = outcomes.weights * (scores >= threshold)
            found, false = float(kept @ outcomes.found), float(kept @ outcomes.false)
            tally = Tally(total.calls, found, false, total.seconds)
        elif index % 4 == 0:  # Events grow here, so each point needs a run of its own.
            tally = _tally(_matchings(held, {**events, "threshold": np.array(threshold)}))
        else:
            continue
        figures = tally.figures()
        points.append(OperatingPoint(threshold, figures.recall, figures.false_per_hour))
    return points
