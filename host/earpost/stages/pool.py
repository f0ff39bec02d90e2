"""A clip's band energies summed up in one row, for calls that are over in a moment."""

from dataclasses import asdict, replace
from functools import partial

import numpy as np

from earpost.dsp.arrays import Count, Floats, Positive, Weights
from earpost.stages.base import Shape, Stage
from earpost.stages.dct import Dct, dct
from earpost_codegen.records.pool import PoolRecord
from earpost_sim.stream import Stream
from earpost_sim.twin.bands import BITS
from earpost_sim.twin.clip import MAX_ROWS, blocks_of, by_clip


def pool(clip: Floats, *, block: int, coefficients: int) -> Floats:
    """The cepstra of each band's peak, of its peak over the mean of all bands, and of its mean.

    `clip` is (frames, bands) of log energy. Peaks are those of means over `block` frames.
    """
    means = blocks_of(clip, block).mean(axis=1)
    contrasts = means - means.mean(axis=1, keepdims=True)
    spectra = np.array([means.max(axis=0), contrasts.max(axis=0), clip.mean(axis=0)])
    return dct(spectra, first=0, coefficients=coefficients).ravel()


class Pool(Stage, frozen=True, kw_only=True):
    coefficients: Count = 12  #: of each of the three spectra
    block_s: Positive = 0.3
    longest_s: Positive = 10.0  #: a longer stream is summed up in pieces

    def output(self, source: Shape) -> Shape:
        self.require(
            0 < source.width <= 256 and source.step > 0 and source.bits <= BITS,
            "needs up to 256 log energies a row. Put it after a bands stage",
        )
        cepstra = self._dct.output(replace(source, bits=BITS + 1))
        most_per_s = source.per_s / _rows(source, self.longest_s)
        return replace(cepstra, width=3 * self.coefficients, step=0, most_per_s=most_per_s)

    def run(self, stream: Stream, source: Shape, weights: Weights) -> Stream:
        block, longest = _rows(source, self.block_s), _rows(source, self.longest_s)
        describe = partial(pool, block=block, coefficients=self.coefficients)
        return by_clip(stream, longest, 3 * self.coefficients, describe)

    def quantize(self, source: Shape, weights: Weights) -> PoolRecord:
        transform = self._dct.quantize(replace(source, bits=BITS + 1), {})
        return PoolRecord(
            _rows(source, self.block_s), _rows(source, self.longest_s), **asdict(transform)
        )

    def cycles(self, source: Shape, weights: Weights) -> float:
        each_block = 400 + 300 * source.width
        each_clip = 3 * self._dct.cycles(source, {}) / source.per_s + 300 * source.width
        block, longest = _rows(source, self.block_s), _rows(source, self.longest_s)
        shares = each_block / block + each_clip / longest
        return source.per_s * (120 + 24 * source.width + shares)

    @property
    def _dct(self) -> Dct:
        return Dct(coefficients=self.coefficients)


def _rows(source: Shape, seconds: float) -> int:
    return min(max(source.rows_in(seconds), 1), MAX_ROWS)
