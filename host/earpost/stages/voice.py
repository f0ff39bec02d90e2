"""A voice's cepstra with its fundamental and harmonic structure, corrected for steady noise."""

from dataclasses import asdict, replace
from typing import Annotated

import numpy as np
from msgspec import Meta

from earpost.dsp.arrays import DB_PER_LOG2, Count, Floats, Positive, Weights, fixed
from earpost.stages.bands import Filters, quantize_filters
from earpost.stages.base import Shape
from earpost.stages.dct import Dct, dct
from earpost_codegen.records import Uint16s
from earpost_codegen.records.voice import VoiceRecord
from earpost_sim.stream import Stream
from earpost_sim.twin.bands import BITS
from earpost_sim.twin.voice import comb, noise_floor

PITCH_STEP = 5 / 256  #: octaves between candidates
_Decibels = Annotated[float, Meta(ge=0, le=150)]


def denoise(energies: Floats, *, rise: float, most: float) -> Floats:
    """Subtract each band's tracked noise from its power, by up to `most`. All are in log2."""
    left = 1 - np.exp2(noise_floor(energies, rise) - energies)
    clean: Floats = np.maximum(energies + np.log2(np.maximum(left, 2**-most)), 0)
    return clean


def pitch(levels: Floats, *, pitches_q4: Uint16s) -> Floats:
    """The fundamental in octaves above the first candidate, and its salience: (frames, 2)."""
    sums = comb(levels, pitches_q4)
    return np.column_stack([sums.argmax(axis=1) * PITCH_STEP, sums.max(axis=1) / 8])


class Voice(Filters, frozen=True, kw_only=True):
    """A row is `coefficients` cepstra, the pitch and its salience, then for each band its energy,
    that less the mean of all bands, and its tonality: how far its power lies in lines."""

    coefficients: Count = 10
    range_db: _Decibels = 60.0  #: levels count down to this far under a frame's loudest bin
    noise_db: Annotated[float, Meta(ge=0, le=40)] = 6.0  #: the most to take out; 0 for none
    noise_rise_db_s: _Decibels = 1.0  #: how fast the noise floor may rise
    pitch_low_hz: Positive | None = None  #: by default `low_hz`, or the least that the bins resolve
    pitch_high_hz: Positive | None = None  #: by default, a third of `high_hz`

    def output(self, source: Shape) -> Shape:
        self.require(
            source.width == len(source.hz) > 1 and source.hz[0] == 0 and source.bits <= BITS,
            "takes levels from 0 Hz up. Put it after a level stage, with the FFT's low_hz at 0",
        )
        self.require(
            len(self.pitches_hz(source)) > 0, "has no pitch to try. Widen its range of pitches"
        )
        bits = self._dct.output(self._energies(source)).bits
        return replace(
            source, kind="features", width=self.coefficients + 2 + 3 * self.bands, bits=bits, hz=()
        )

    def pitches_hz(self, source: Shape) -> Floats:
        low_hz, high_hz = self.edges_hz(source)
        lowest = max(self.pitch_low_hz or max(low_hz, 6 * source.hz[1]), source.hz[1])
        highest = min(self.pitch_high_hz or max(high_hz / 3, 2 * lowest), source.hz[-1])
        pitches: Floats = lowest * np.exp2(np.arange(0, np.log2(highest / lowest), PITCH_STEP))
        return pitches

    def run(self, stream: Stream, source: Shape, weights: Weights) -> Stream:
        record, filters = self.quantize(source, weights), self._means(source).T
        lowest = stream.values.max(axis=1, keepdims=True, initial=0) - self.range_db / DB_PER_LOG2
        levels = np.maximum(stream.values, lowest)
        energies = np.log2(np.exp2(levels) @ filters)
        clean = denoise(energies, rise=record.rise_q8 / 256, most=self.noise_db / DB_PER_LOG2)
        columns = [
            dct(clean, first=0, coefficients=self.coefficients),
            pitch(levels, pitches_q4=record.pitches_q4),
            clean,
            clean - clean.mean(axis=1, keepdims=True),
            energies - levels @ filters,
        ]
        return stream.holding(np.hstack(columns))

    def quantize(self, source: Shape, weights: Weights) -> VoiceRecord:
        decibels = [self.range_db, self.noise_rise_db_s / source.per_s, self.noise_db]
        range_q8, rise_q8, most_q8 = np.rint(256 * np.minimum(np.array(decibels) / DB_PER_LOG2, 64))
        return VoiceRecord(
            **asdict(quantize_filters(self._means(source), 0.0)),
            range_q8=int(range_q8),
            rise_q8=int(rise_q8),
            most_noise_q8=int(most_q8),
            pitch_step_q8=round(256 * PITCH_STEP),
            pitches_q4=fixed(self.pitches_hz(source) / source.hz[1], 4, np.uint16),
            **asdict(self._dct.quantize(self._energies(source), {})),
        )

    def cycles(self, source: Shape, weights: Weights) -> float:
        terms = int(np.count_nonzero(self.filters(source)[0]))
        pitches = len(self.pitches_hz(source))
        each = 25 * source.width + 55 * terms + 700 * self.bands + 200 * pitches
        return source.per_s * each + self._dct.cycles(self._energies(source), {})

    @property
    def _dct(self) -> Dct:
        return Dct(coefficients=self.coefficients)

    def _energies(self, source: Shape) -> Shape:
        return replace(source, width=self.bands, bits=BITS)

    def _means(self, source: Shape) -> Floats:
        filters = self.filters(source)[0]
        means: Floats = filters / filters.sum(axis=1, keepdims=True)
        return means
