"""One decision for each clip or bout, smoothed over the order in which behaviours follow."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from earpost.dsp.arrays import NonNegative, Weights, fixed
from earpost.io.tables.cells import name_key
from earpost.stages.base import Shape, Stage
from earpost.stages.events import log2_odds_q8
from earpost.stages.pieces import Cuts, decision_cuts
from earpost_codegen.records.decide import LEAST, DecideRecord
from earpost_codegen.scores import to_q16
from earpost_sim.stream import Stream
from earpost_sim.twin.decide import EVIDENCE, MAX_COST, MAX_SCORE, MAX_TIME, stretches, verdict


class Decide(Stage, frozen=True, kw_only=True):
    """Its weights are `places`, `slope`, `offset` and `threshold`, which training sets.

    Each time says how long clear evidence must last to cause that change. Doubtful evidence has
    to last longer.
    """

    #: Behaviours in the order that they follow each other. If the classes include two of them,
    #: a change of class ends an event. Otherwise a bout is named as a whole.
    order: tuple[str, ...] = ()
    start_s: NonNegative = 0.0  #: to leave background
    next_s: NonNegative = 0.5  #: to move on to the next behaviour in `order`
    jump_s: NonNegative = 2.0  #: to change class in any other way
    gap_s: NonNegative = 2.0  #: to fall back to background
    longest_s: NonNegative = 10.0  #: a longer bout becomes several events
    join_pieces: bool = True  #: whether tables and scores make those events one again

    def output(self, source: Shape) -> Shape:
        self.require(
            source.width > 0 and source.q == 8 and source.bits <= 15,
            "needs a score for each class. Put it after a classifier",
        )
        self.require(
            source.width - source.classes in (0, 1),
            f"got {source.width} columns for {source.classes} classes. Put it after a classifier",
        )
        self.require(self.longest_s * source.rate_hz < MAX_TIME, "needs a shorter longest_s")
        return source.as_events(source.per_s)

    def places(self, classes: Sequence[str]) -> NDArray[np.int8]:
        """Each class's place in `order`, or -1."""
        known = {name_key(name): place for place, name in enumerate(self.order)}
        return np.array([known.get(name_key(name), -1) for name in classes], np.int8)

    def run(self, stream: Stream, source: Shape, weights: Weights) -> Stream:
        scores, ordered = stream.values[:, : source.classes], is_ordered(weights)
        loudness = stream.values[:, source.classes :].sum(axis=1)
        evidence = (256 * scores).clip(*EVIDENCE)
        costs, longest = self._costs_q8(source, weights), round(self.longest_s * source.rate_hz)
        events = []
        for stretch in stretches(stream, evidence, costs, longest, ordered):
            shares = np.exp2(loudness[stretch.rows] - loudness[stretch.rows].max())
            clipped = scores[stretch.rows].clip(-MAX_SCORE / 256, MAX_SCORE / 256)
            means = shares @ clipped / shares.sum()
            label, lead, call = verdict(stretch, means, ordered)
            score = max(expit(weights["slope"] * lead + weights["offset"]), 2 * LEAST)
            start = stretch.end - stretch.length
            events.append((start, label, score if call else LEAST, stretch.length))
        rows = np.array(events).reshape(-1, 4)
        rows = rows[rows[:, 2] >= weights["threshold"]]
        return Stream(rows[:, 1:], step=0, marks=rows[:, 0].astype(np.int64))

    def quantize(self, source: Shape, weights: Weights) -> DecideRecord:
        return DecideRecord(
            source.classes,
            int(is_ordered(weights)),
            log2_odds_q8(float(weights["slope"])),
            log2_odds_q8(float(weights["offset"])),
            to_q16(float(weights["threshold"])),
            round(self.longest_s * source.rate_hz),
            self._costs_q8(source, weights).ravel(),
        )

    def cuts(self, source: Shape) -> Cuts | None:
        return decision_cuts(round(self.longest_s * source.rate_hz)) if self.join_pieces else None

    def cycles(self, source: Shape, weights: Weights) -> float:
        states = len(self._costs_q8(source, weights))
        events = min(source.per_s, 1 / max(min(self.longest_s, self.next_s), 1e-3))
        return source.per_s * (350 + states * (260 + 55 * source.classes)) + 900 * events

    def _costs_q8(self, source: Shape, weights: Weights) -> NDArray[np.int32]:
        places = weights["places"] if is_ordered(weights) else np.zeros(1)
        follows = (places == places[:, None] + 1) & (places[:, None] >= 0)
        seconds = np.pad(np.where(follows, self.next_s, self.jump_s), ((1, 0), (1, 0)))
        seconds[0], seconds[:, 0] = self.start_s, self.gap_s * -EVIDENCE[0] / EVIDENCE[1]
        costs = fixed(np.minimum(seconds * source.per_s, MAX_COST / 256), 8, np.int32)
        return costs.reshape(seconds.shape)


def is_ordered(weights: Weights) -> bool:
    return "places" in weights and bool(np.count_nonzero(weights["places"] >= 0) >= 2)
