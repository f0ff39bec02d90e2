"""The spectrum of each row of samples."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from earpost.dsp.arrays import Floats, NonNegative, Spectra, Weights, fixed
from earpost.dsp.spectra import fft
from earpost.stages.base import Shape, Stage
from earpost_codegen.records.fft import FftRecord
from earpost_sim.stream import Stream
from earpost_sim.twin.fft import LONG_SIZE, TWIDDLE_Q, spans, split_pairs


class Fft(Stage, frozen=True, kw_only=True):
    """The float rows are complex, one value for each of `Shape.hz`. The integer rows are an
    exponent, then re and im of each bin within +-2^15: a bin is (re + j im) 2^exponent."""

    size: Literal[64, 128, 256, 512, 1024, 2048, 4096]
    window: Literal["hann", "hamming"] = "hann"
    low_hz: NonNegative = 0.0
    high_hz: NonNegative | None = None  #: by default, half the sample rate
    remove_mean: bool = False

    def output(self, source: Shape) -> Shape:
        self.require(source.kind == "frames", "takes rows of samples. Put a frame stage before it")
        self.require(
            source.width <= self.size,
            f"of size {self.size} cannot hold {source.width} samples. Raise the size",
        )
        hz = tuple(index * source.sample_hz / self.size for index in self._bins(source))
        self.require(
            bool(hz),
            f"has no bin from {self.low_hz} to {self.high_hz} Hz. Its bins lie "
            f"{source.sample_hz / self.size:g} Hz apart, up to {source.sample_hz / 2:g} Hz",
        )
        taper = self.window if source.width == self.size else ""
        return replace(
            source, kind="spectra", width=1 + 2 * len(hz), q=0, bits=15, hz=hz, taper=taper
        )

    def run(self, stream: Stream, source: Shape, weights: Weights) -> Stream:
        spectra = fft(
            stream.values,
            window=self._window(source),
            size=self.size,
            bins=self._bins(source),
            remove_mean=self.remove_mean,
        )
        return stream.holding(spectra)

    def quantize(self, source: Shape, weights: Weights) -> FftRecord:
        points, bins, window = self.size // 2, self._bins(source), self._window(source)
        window = window / window.sum()
        gain_bits = _gain_bits(window, self.size)
        turns = [np.outer(range(1, span // 4), [2, 1, 3]).ravel() / span for span in spans(points)]
        pairs = np.array(split_pairs(points, bins.start, len(bins)))
        places = 8 * _places(points)
        offsets = places[pairs] | places[-pairs] << 16
        splits = np.column_stack([offsets, _rotations(pairs / self.size + 1 / 4)])
        return FftRecord(
            self.size,
            bins.start,
            len(bins),
            int(self.remove_mean),
            2 * len(spans(points)) - 31 - gain_bits,
            fixed(window, gain_bits + 13, np.uint16),
            fixed(_rotations(np.concatenate(turns)), 0, np.int32),
            fixed(splits, 0, np.int32),
        )

    def cycles(self, source: Shape, weights: Weights) -> float:
        points = self.size // 2
        pairs = split_pairs(points, self._bins(source).start, len(self._bins(source)))
        passes = len(spans(points))
        last_two = 30.2 if spans(points)[-1] == 16 else 25.8
        transform = points * (24 * (passes - 1) + last_two) + 42.5 * len(pairs)
        transform += 15 * self.size * (self.size >= LONG_SIZE)
        padded = min(max(3 * points // 4 - source.width // 2 - 3, 0), points // 4)
        zeros = 2 * (self.size - source.width) - 22 * padded
        samples = (16.5 + 3.8 * self.remove_mean) * source.width + zeros
        return 1.02 * source.per_s * (900 + transform + samples + 18 * len(self._bins(source)))

    def decode(self, values: NDArray[np.int64], source: Shape) -> NDArray[Any]:
        spectra: Spectra = (values[:, 1::2] + 1j * values[:, 2::2]) * 2.0 ** values[:, :1]
        return spectra

    def _bins(self, source: Shape) -> range:
        per_hz = self.size / source.sample_hz
        high = self.size if self.high_hz is None else int(self.high_hz * per_hz + 1e-9)
        return range(int(np.ceil(self.low_hz * per_hz - 1e-9)), min(high, self.size // 2) + 1)

    def _window(self, source: Shape) -> Floats:
        """Periodic, as in SciPy and librosa."""
        symmetric = np.hanning if self.window == "hann" else np.hamming
        return symmetric(source.width + 1)[:-1]


def _places(points: int) -> NDArray[np.int64]:
    """Where the kernel leaves each bin: at its index with the bits reversed, and inverted where
    they belong to a pass with twiddles."""
    reversed_bits = np.arange(points).reshape([2] * (points.bit_length() - 1)).T.ravel()
    return reversed_bits ^ (points - spans(points)[-1] // 4)


def _rotations(turns: Floats) -> NDArray[np.int32]:
    """For w = exp(-2 pi j turns) = c + j s: c + s, s - c and c, to rotate in three products."""
    cos = fixed(np.cos(2 * np.pi * turns), TWIDDLE_Q, np.int32)
    sin = fixed(-np.sin(2 * np.pi * turns), TWIDDLE_Q, np.int32)
    return np.column_stack([cos + sin, sin - cos, cos])


def _gain_bits(window: Floats, size: int) -> int:
    """The largest power of two by which to scale `window` so that, whatever the samples, every
    value that the kernel rotates stays under 2^18 and the rotation under 2^31."""
    pairs = np.pad(window, (0, size - len(window))).reshape(-1, 2)
    passes = spans(size // 2)
    bounds = [
        np.hypot(*pairs.reshape(-1, span // 4, 2).sum(axis=0).T).max() / 4**done
        for done, span in enumerate(passes)
    ]
    split = 2 * pairs.sum(axis=0).max() / 4 ** len(passes)
    # Samples come within 16/17 of 2^15, which leaves room for rounding.
    return int(np.floor(np.log2(min(8.2 / max(*bounds, split), 7.99 / window.max()))))
