"""A fine spectrum of the lowest quarter of the band, beside quick levels of the whole band.

A low call needs a long window, which hides quick changes, and a spectrum that fine would cost too
much over a wide band. Yet what tells other sounds from such a call is often quick, or higher up.
"""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from earpost.dsp.arrays import Floats, NonNegative, Positive, Weights
from earpost.dsp.spectra import frame
from earpost.stages.base import Shape, Stage
from earpost.stages.fft import Fft
from earpost.stages.halve import FILTERS, halve
from earpost.stages.level import Level
from earpost_codegen.image import pack_fields
from earpost_codegen.records import Int32s
from earpost_codegen.records.octaves import OctavesRecord
from earpost_sim.stream import Stream
from earpost_sim.twin.octaves import BITS, MAX_SLICES, SLICE, rows_of

_BAND_CENTRES = (1 / 16, 3 / 16, 3 / 8)  #: as shares of the sample rate


def split(audio: Floats, taps: Int32s) -> tuple[Floats, Floats]:
    """The low and the high half of the band, each at half the rate and late by the filter's lag."""
    late, count = np.pad(audio, (2 * len(taps) - 2, 0), "edge"), len(audio) // 2
    low = halve(late, taps=taps)[:count]
    return low, late[::2][:count] - low


class Octaves(Stage, frozen=True, kw_only=True):
    """Rows are log2 power: the bins, and then for each of three bands its level in every slice of
    64 samples. The bands are the lowest quarter, the second quarter and the upper half."""

    length_s: Positive  #: of a frame; this and the hop are rounded to whole slices
    hop_s: Positive
    size: Literal[64, 128, 256, 512, 1024]  #: of the FFT, which runs at a quarter of the rate
    low_hz: NonNegative = 0.0
    high_hz: NonNegative | None = None  #: by default, an eighth of the sample rate
    paired_hz: NonNegative | None = None  #: from here up, only the greater of two bins is kept
    floor_db: Annotated[float, Meta(ge=-160, le=0)] = -150.0

    def output(self, source: Shape) -> Shape:
        self.require(source.kind == "audio", "takes audio. Put it after the decimators")
        slices, hop = self._slices(source)
        self.require(
            1 <= hop <= slices <= MAX_SLICES and source.step <= 256,
            f"needs hop_s no longer than length_s, both from {SLICE / source.per_s:g} to "
            f"{MAX_SLICES * SLICE / source.per_s:g} s, and a decimation of at most 256",
        )
        bins_hz, singles = self._spectra(source).hz, self._single_bins(source)
        hz = (
            *bins_hz[:singles],
            *bins_hz[singles + 1 :: 2],
            *(share * source.per_s for share in _BAND_CENTRES for _ in range(hop)),
        )
        step = source.step * hop * SLICE
        return replace(
            source,
            kind="features",
            width=len(hz),
            step=step,
            q=8,
            bits=BITS,
            hz=hz,
            sample_hz=source.per_s,
        )

    def run(self, stream: Stream, source: Shape, weights: Weights) -> Stream:
        record = self.quantize(source, weights)
        audio = stream.values[: len(stream.values) // SLICE * SLICE]
        audio = np.pad(audio, (0, max(record.slices * SLICE - len(audio), 0)))
        half, top = split(audio, record.first_taps)
        low, middle = split(half, record.second_taps)
        frames = frame(low, length=record.slices * SLICE // 4, hop=record.hop * SLICE // 4)
        spectra = self._fft.run(Stream(frames), self._frames(source), {})
        bins = Level(floor_db=self.floor_db).run(spectra, self._spectra(source), {}).values
        powers = [band.reshape(len(audio) // SLICE, -1).var(axis=1) for band in (low, middle, top)]
        # A full-scale sine has a variance of a half.
        bands = [np.log2(np.maximum(2 * each * 10 ** (-self.floor_db / 10), 1)) for each in powers]
        return rows_of(record, stream, bins, bands)

    def quantize(self, source: Shape, weights: Weights) -> OctavesRecord:
        slices, hop = self._slices(source)
        return OctavesRecord(
            slices=slices,
            hop=hop,
            single_bins=self._single_bins(source),
            floor_q8=Level(floor_db=self.floor_db).quantize(source, {}).floor_q8,
            first_taps=np.array(FILTERS[0.281], np.int32),
            second_taps=np.array(FILTERS[0.400], np.int32),
            fft=np.frombuffer(pack_fields(self._fft.quantize(self._frames(source), {})), np.uint8),
        )

    def cycles(self, source: Shape, weights: Weights) -> float:
        frames, spectra = self._frames(source), self._spectra(source)
        each_row = 600 + 3 * frames.width + 40 * len(spectra.hz)
        slicing = source.per_s / SLICE * 6500 + source.rate_hz / 256 * 200
        return slicing + self._fft.cycles(frames, {}) + frames.per_s * each_row

    @property
    def _fft(self) -> Fft:
        return Fft(size=self.size, low_hz=self.low_hz, high_hz=self.high_hz, remove_mean=True)

    def _slices(self, source: Shape) -> tuple[int, int]:
        """The slices in a frame, and between frames."""
        return source.rows_in(self.length_s / SLICE), source.rows_in(self.hop_s / SLICE)

    def _frames(self, source: Shape) -> Shape:
        slices, hop = self._slices(source)
        width, step = slices * SLICE // 4, source.step * hop * SLICE
        return replace(source, kind="frames", width=width, step=step, sample_hz=source.per_s / 4)

    def _spectra(self, source: Shape) -> Shape:
        return self._fft.output(self._frames(source))

    def _single_bins(self, source: Shape) -> int:
        return sum(self.paired_hz is None or hz < self.paired_hz for hz in self._spectra(source).hz)
