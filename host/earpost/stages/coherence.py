"""Contour enhancement by the structure tensor (Zeppelzauer, Hensman and Stoeger 2015)."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from msgspec import Meta
from scipy.ndimage import correlate1d

from earpost.dsp.arrays import Floats, Weights
from earpost.stages.base import Shape, Stage
from earpost_codegen.records.coherence import CoherenceRecord
from earpost_sim.stream import Stream
from earpost_sim.twin.coherence import cell_sums, gradients, spread

_BINOMIAL = np.array([1, 4, 6, 4, 1]) / 16
_FLAT = 2.0**-6  #: added to the tensor's trace, so that flat regions have no coherence

Small = Annotated[int, Meta(ge=1, le=8)]


def coherence_map(level: Floats, *, span: int, cell_frames: int, cell_bins: int) -> Floats:
    """(l1 - l2) / (l1 + l2), from 0 to 1, for `level` of shape (frames, bins) in log2 power.

    The products of the gradients are summed in cells and smoothed over five cells each way with
    a binomial kernel, which is a Gaussian one cell wide.
    """
    along, across = gradients(level, span)

    def smoothed(product: Floats) -> Floats:
        cells = cell_sums(product, cell_frames, cell_bins)
        for axis in (0, 1):
            cells = correlate1d(cells, _BINOMIAL, axis, mode="constant")
        return cells

    tt, ff, tf = smoothed(along * along), smoothed(across * across), smoothed(along * across)
    cells = np.hypot(tt - ff, 2 * tf) / (tt + ff + _FLAT)
    return spread(cells, cell_frames, cell_bins, level.shape)


def coherence(level: Floats, *, span: int, cell_frames: int, cell_bins: int) -> Floats:
    """`level`, which is never negative, weighted by 1 + coherence."""
    found = coherence_map(level, span=span, cell_frames=cell_frames, cell_bins=cell_bins)
    return level * (1 + found)


class Coherence(Stage, frozen=True, kw_only=True):
    span: Small = 1  #: the time gradient is taken between this many frames before and after
    cell_frames: Small = 4
    cell_bins: Small = 2

    def output(self, source: Shape) -> Shape:
        self.require(
            source.width > 1 and source.step > 0 and source.q == 8 and source.bits <= 14,
            "needs a spectrogram. Put it after a level stage",
        )
        self.require(
            self.cell_frames * self.cell_bins <= 16,
            f"has cells of {self.cell_frames} x {self.cell_bins}. Keep them to 16 points",
        )
        return replace(source, bits=15)

    def run(self, stream: Stream, source: Shape, weights: Weights) -> Stream:
        if not len(stream.values):
            return stream
        weighted = coherence(
            stream.values, span=self.span, cell_frames=self.cell_frames, cell_bins=self.cell_bins
        )
        return stream.holding(weighted)

    def quantize(self, source: Shape, weights: Weights) -> CoherenceRecord:
        return CoherenceRecord(self.span, self.cell_frames, self.cell_bins)

    def cycles(self, source: Shape, weights: Weights) -> float:
        each_bin = 43 if self.cell_bins == 2 else 37 + 30 / self.cell_bins
        each_cell = 240 / self.cell_frames
        return source.per_s * (1100 + source.width * (each_bin + each_cell / self.cell_bins))
