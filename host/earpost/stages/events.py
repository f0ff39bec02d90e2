"""Turning each row's class scores into events with a start, an end and a calibrated score."""

from collections.abc import Mapping

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import expit

from earpost.dsp.arrays import Floats, NonNegative, Positive, Weights
from earpost.stages.base import Shape, Stage
from earpost.stages.pieces import Cuts, event_cuts
from earpost_codegen.records.events import EventsRecord
from earpost_codegen.scores import to_q16
from earpost_sim.stream import Stream
from earpost_sim.twin.events import MAX_SMOOTH, Formed, Timing, form_events

MAX_SLOPE = 40.0  #: of a calibration; a steeper one would not fit the kernel's record


def log2_odds_q8(log_odds: float) -> int:
    """Natural log odds as the kernel holds them."""
    return round(256 * float(np.log2(np.e)) * log_odds)


def chance(log_odds: Floats, knee: float) -> Floats:
    """The score for some log odds. Those further from 0 than `knee` count for a quarter beyond it,
    so that a board's 16-bit scores still rank the surest and the most doubtful events."""
    inner = np.clip(log_odds, -knee, knee)
    scores: Floats = expit(inner + (log_odds - inner) / 4)
    return scores


def events(
    scores: Stream,
    *,
    smooth: int,
    timing: Timing,
    hold: float,
    slope: float,
    offset: float,
    threshold: float,
    knee: float = np.inf,
) -> Formed:
    """Rows of (class, score, length), each at its start, for scores of shape (rows, classes).

    An event lasts while the best smoothed score stays at `hold` or above. Its score is
    chance(slope peak + offset), and it is kept if that reaches `threshold`.
    """
    means = uniform_filter1d(scores.values.astype(float), smooth, axis=0, mode="nearest")
    best = means.max(axis=1)
    chances = chance(slope * best + offset, knee)
    active = (best >= hold) | (chances >= threshold)
    return form_events(
        scores, means.argmax(axis=1), chances, active, threshold, timing, smooth // 2
    )


class EventForming(Stage, frozen=True, kw_only=True):
    """What the stages `events` and `polyphonic` share. The weights of either are `hold`, `slope`,
    `offset` and `threshold`, which training sets."""

    smooth_s: NonNegative = 0.0  #: scores are averaged over this long
    join_s: NonNegative = 0.0  #: a gap up to this long does not end an event
    shortest_s: NonNegative = 0.0
    longest_s: Positive = 10.0  #: a board reports a longer sound in pieces
    join_pieces: bool = True  #: whether tables and scores make those pieces one event
    #: How far an event reaches before its first row and after its last; by default, half a row.
    before_s: NonNegative | None = None
    after_s: NonNegative | None = None

    def output(self, source: Shape) -> Shape:
        self.require(
            source.width == source.classes and source.q == 8 and source.bits <= 15,
            "needs a score for each class. Put it after a classifier",
        )
        self.require(
            source.step > 0 or (self.smooth_s == self.join_s == 0 and bool(self.after_s)),
            "cannot smooth or join rows that come from a trigger, and needs after_s for them",
        )
        self.require(
            self.smooth(source) <= MAX_SMOOTH and max(self.timing(source)) < 2**28,
            f"cannot smooth over {MAX_SMOOTH} rows, or hold an event for hours. Shorten its times",
        )
        self.require(
            self.shortest_s <= self.longest_s,
            "would report nothing, with shortest_s over longest_s",
        )
        return source.as_events(source.per_s)

    def smooth(self, source: Shape) -> int:
        """The odd number of rows nearest to `smooth_s`."""
        return 2 * int(self.smooth_s * source.per_s / 2) + 1

    def timing(self, source: Shape) -> Timing:
        rate, step = source.rate_hz, source.step
        before = step // 2 if self.before_s is None else round(self.before_s * rate)
        after = step - step // 2 if self.after_s is None else round(self.after_s * rate)
        return Timing(
            join=step + round(self.join_s * rate),
            shortest=round(self.shortest_s * rate),
            longest=max(round(self.longest_s * rate), before + after),
            before=before,
            after=after,
        )

    def rule(self, source: Shape, levels: Mapping[str, float]) -> EventsRecord:
        smooth = self.smooth(source)
        return EventsRecord(
            smooth=smooth,
            inverse_q14=round(2**14 / smooth),
            hold_q8=round(256 * levels["hold"]),
            slope_q8=log2_odds_q8(levels["slope"]),
            offset_q8=log2_odds_q8(levels["offset"]),
            threshold_q16=to_q16(levels["threshold"]),
            **self.timing(source)._asdict(),
        )

    def cuts(self, source: Shape) -> Cuts | None:
        return event_cuts(self.timing(source)) if self.join_pieces else None


class Events(EventForming, frozen=True, kw_only=True):
    """One event at a time: each row belongs to its best class, and the classes share weights."""

    def run(self, stream: Stream, source: Shape, weights: Weights) -> Stream:
        smooth, timing = self.smooth(source), self.timing(source)
        return events(stream, smooth=smooth, timing=timing, **_levels(weights)).events

    def quantize(self, source: Shape, weights: Weights) -> EventsRecord:
        return self.rule(source, _levels(weights))

    def cycles(self, source: Shape, weights: Weights) -> float:
        each_row = 750 if source.step else 900
        return source.per_s * (each_row + source.width * (50 + 12 * self.smooth(source)))


def _levels(weights: Weights) -> dict[str, float]:
    return {name: float(value) for name, value in weights.items()}
