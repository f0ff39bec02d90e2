"""What every synthesized sound is made of: random curves, spectra, harmonics and mixing."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from earpost.dsp.arrays import Floats

Audio: TypeAlias = NDArray[np.float32]
Response: TypeAlias = Callable[[Floats], Floats]  #: an amplitude gain for each frequency in Hz

_TABLE = 4096  #: samples in one period of a harmonic waveform


def gain(db: ArrayLike) -> Audio:
    return np.asarray(np.exp(np.asarray(db, np.float32) * np.float32(np.log(10) / 20)))


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def unit(audio: Floats) -> Audio:
    """`audio` scaled to an RMS of 1. Silence stays silent."""
    power = float(np.dot(audio, audio)) / max(len(audio), 1)
    return np.asarray(audio / (power**0.5 or 1.0), np.float32)


def wander(rng: Generator, samples: int, period: float) -> Audio:
    """A smooth random curve of about unit deviation, with a new turn each `period` samples."""
    period = max(round(period), 1)
    knots = rng.standard_normal(samples // period + 5, np.float32)
    # The curve starts anywhere in a period, and a short sound needs only a part of one.
    places = rng.integers(period) + np.arange(min(period, samples))
    t = (places % period).astype(np.float32) / period
    square, cube, rest = t * t, t * t * t, 1 - t
    spline = [rest * rest * rest, 3 * cube - 6 * square + 4, 1 + 3 * (t + square - cube), cube]
    periods = sliding_window_view(knots / 4, 4) @ np.stack(spline)
    curve = np.where(places < period, periods[:-1], periods[1:])
    return np.asarray(curve.ravel()[:samples], np.float32)


def fade(samples: int, rise: float, fall: float) -> Audio:
    """An envelope that rises from 0 to 1 over `rise` samples and falls back over `fall`."""
    t = np.arange(samples, dtype=np.float32) + 0.5
    ramp = np.minimum(np.minimum(t / max(rise, 1), t[::-1] / max(fall, 1)), 1)
    return np.asarray(ramp * ramp * (3 - 2 * ramp), np.float32)


def low_pass(hz: Floats, corner_hz: float, order: float) -> Floats:
    """The gain of a Butterworth filter."""
    response: Floats = (1 + np.minimum(hz / corner_hz, 1e3) ** (2 * order)) ** -0.5
    return response


def high_pass(hz: Floats, corner_hz: float, order: float) -> Floats:
    return low_pass(1 / np.maximum(hz, 1e-3), 1 / corner_hz, order)


def colour(rng: Generator, slope_db: float, ripple_db: float) -> Response:
    """A random response: a slope in dB an octave, with hills and dips about an octave wide."""
    octaves = np.arange(0, 18, 1 / 8)
    db = slope_db * (np.maximum(octaves, 3) - 6) + ripple_db * wander(rng, len(octaves), 5)
    return lambda hz: np.interp(hz, 2**octaves, gain(db)).astype(np.float32)


def _frequencies(size: int, rate_hz: float) -> Audio:
    return np.arange(size // 2 + 1, dtype=np.float32) * np.float32(rate_hz / size)


def filtered(audio: Floats, rate_hz: float, response: Response) -> Audio:
    """`audio` through a zero-phase filter that rings for less than a quarter of a second."""
    size = scipy.fft.next_fast_len(len(audio) + round(rate_hz / 4) + 1, real=True)
    spectrum = scipy.fft.rfft(audio, size) * response(_frequencies(size, rate_hz))
    return np.asarray(scipy.fft.irfft(spectrum, size)[: len(audio)], np.float32)


def shaped_noise(rng: Generator, samples: int, rate_hz: float, response: Response) -> Audio:
    """Gaussian noise of unit RMS with the spectrum of `response`."""
    size = scipy.fft.next_fast_len(max(samples, 2), real=True)
    white = rng.standard_normal(2 * (size // 2 + 1), np.float32).view(np.complex64)
    white[0] = 0
    return unit(scipy.fft.irfft(white * response(_frequencies(size, rate_hz)), size)[:samples])


def harmonics(rng: Generator, pitch_hz: Floats, rate_hz: float, amplitudes: Floats) -> Audio:
    """A tone of unit RMS that follows `pitch_hz`, with `amplitudes` from the fundamental up.
    Harmonics that would pass half the rate are left out."""
    kept = amplitudes[: min(int(rate_hz / 2 / pitch_hz.max()), _TABLE // 16)]
    phases = np.exp(2j * np.pi * rng.random(len(kept)))
    table = unit(scipy.fft.irfft(np.append(0, kept * phases), _TABLE))
    position = np.cumsum(pitch_hz, dtype=float) * (_TABLE / rate_hz)
    return np.asarray(table[position.astype(np.int64) & (_TABLE - 1)])


def add(audio: Audio, sound: Floats, start: int) -> None:
    """Mix `sound` into `audio` from sample `start`. Whatever hangs over an end is dropped."""
    low, high = max(start, 0), min(start + len(sound), len(audio))
    if low < high:
        audio[low:high] += sound[low - start : high - start]
