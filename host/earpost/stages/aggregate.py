"""The mean and the spread of each column over a sliding window."""

from dataclasses import replace
from typing import Literal

import numpy as np

from earpost.dsp.arrays import Floats, Positive, Weights
from earpost.stages.base import Shape, Stage
from earpost_codegen.records.aggregate import AggregateRecord
from earpost_sim.stream import Stream
from earpost_sim.twin.aggregate import BITS, MAX_WINDOW, windowed, windows


def aggregate(rows: Floats, *, window: int, hop: int, deviation: bool) -> Floats:
    """Means, then variances or deviations: (rows, width) to (windows, 2 width).

    A stream shorter than the window gives one row.
    """
    cut = windows(rows, window, hop)
    variance = cut.var(axis=2)
    return np.hstack([cut.mean(axis=2), np.sqrt(variance) if deviation else variance])


class Aggregate(Stage, frozen=True, kw_only=True):
    window_s: Positive
    hop_s: Positive
    spread: Literal["variance", "deviation"] = "variance"

    def output(self, source: Shape) -> Shape:
        self.require(source.width > 0 and source.step > 0, "needs evenly spaced rows")
        window, hop = self._rows(source)
        self.require(
            hop <= window <= MAX_WINDOW and source.bits + window.bit_length() <= 30,
            f"cannot take windows of {window} rows every {hop}. Keep hop_s within window_s, and "
            f"the window under {min(MAX_WINDOW, 2 ** max(30 - source.bits, 0))} rows",
        )
        q = min(20, BITS - 1 - (source.bits - source.q))
        return replace(
            source,
            kind="features",
            width=2 * source.width,
            step=hop * source.step,
            q=q,
            bits=BITS,
            hz=(),
        )

    def run(self, stream: Stream, source: Shape, weights: Weights) -> Stream:
        window, hop = self._rows(source)
        deviation = self.spread == "deviation"
        rows = aggregate(stream.values, window=window, hop=hop, deviation=deviation)
        ceiling = 2.0 ** (BITS - self.output(source).q)
        return windowed(stream, np.minimum(rows, ceiling), window, hop)

    def quantize(self, source: Shape, weights: Weights) -> AggregateRecord:
        deviation = int(self.spread == "deviation")
        window, hop = self._rows(source)
        return AggregateRecord(window, hop, deviation, source.q, self.output(source).q)

    def cycles(self, source: Shape, weights: Weights) -> float:
        window, hop = self._rows(source)
        each_column = 480 + 17.5 * window + 200 * (self.spread == "deviation")
        return source.per_s * (150 + 250 / hop + source.width * (12 + each_column / hop))

    def _rows(self, source: Shape) -> tuple[int, int]:
        return max(1, source.rows_in(self.window_s)), max(1, source.rows_in(self.hop_s))
