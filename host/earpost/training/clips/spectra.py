"""Finding the band that the calls in a classifier's clips lie in."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil, floor, log10

import numpy as np
import scipy.signal

from earpost.annotations import Span
from earpost.dsp.arrays import Floats
from earpost.io.audio.reading import probe
from earpost.io.clips import Clip
from earpost.parallel import in_parallel
from earpost.stages.decimate import WIDEST
from earpost.training.band import CAPTURE_RATES_HZ, LOWEST_HZ

_TAILS = 0.002, 0.0005  #: the share of a class's energy that may lie under its band, and over it
_HELD = 0.2  #: a band with less than this share of a class's energy misses it
_OVER_QUIET = 3  #: the power of plain noise differs by up to this factor between frames
_SURVEYED = 60  #: the most clips of each class to measure
_SURVEY_S = 10.0


class CallSpectra:
    """How the energy of each class's calls is spread over frequency."""

    def __init__(self, clips: Sequence[Clip]) -> None:
        names = sorted({clip.label for clip in clips})
        by_class = [[clip for clip in clips if clip.label == name] for name in names]
        chosen = [clip for own in by_class for clip in own[:: ceil(len(own) / _SURVEYED)]]
        rates_hz = {path: probe(path).rate_hz for path in {clip.path for clip in clips}}
        rate_hz = min(max(rates_hz[clip.path] for clip in chosen), CAPTURE_RATES_HZ[-1])
        #: Every file reaches this high, so a class cannot be known by its recorder's rate.
        self.top_hz = WIDEST * min(rate_hz, *rates_hz.values())
        size = 2 ** ceil(np.log2(max(rate_hz / 8, 64)))
        shares = in_parallel(lambda clip: _call_spectrum(clip, rate_hz, size), chosen, "Surveying")
        labels = np.array([clip.label for clip in chosen])
        self._hz = np.fft.rfftfreq(size, 1 / rate_hz)
        means = np.array([np.mean(shares, axis=0, where=(labels == x)[:, None]) for x in names])
        self._below = np.cumsum(means, axis=1) / means.sum(axis=1, keepdims=True)

    def missed_by(self, band_hz: Span) -> bool:
        """Whether the band holds little of some class."""
        return any(np.ptp(np.interp(band_hz, self._hz, below)) < _HELD for below in self._below)

    def band_hz(self) -> Span:
        """The band that holds nearly all of every class, rounded outwards to two figures."""
        lows, highs = np.transpose(
            [self._hz[np.searchsorted(below, [_TAILS[0], 1 - _TAILS[1]])] for below in self._below]
        )
        high = min(_rounded(1.25 * max(*highs, 4 * LOWEST_HZ), up=True), self.top_hz)
        low = max(min(lows.min() / 1.25, high / 4), min(LOWEST_HZ, high / 4))
        return _rounded(low, up=False), high


def _call_spectrum(clip: Clip, rate_hz: float, size: int) -> Floats:
    """The power of the loudest quarter of the frames over that of the quietest, adding up to 1."""
    audio = replace(clip, duration_s=min(clip.duration_s, _SURVEY_S)).audio(rate_hz)
    length = min(size, max(len(audio) // 4, 2))
    audio = np.pad(audio, (0, max(length - len(audio), 0)))
    power = scipy.signal.spectrogram(audio, 1, "hann", length, length // 2, size)[2]
    ranked = power[:, np.argsort(power.sum(axis=0))].astype(float)
    quarter = ceil(ranked.shape[1] / 4)
    loud, quiet = ranked[:, -quarter:].mean(axis=1), ranked[:, :quarter].mean(axis=1)
    # A call that never pauses is in the quiet frames too, so a little of them always counts.
    excess = np.maximum(loud - _OVER_QUIET * quiet, 0.01 * loud) + 1e-30
    shares: Floats = excess / excess.sum()
    return shares


def _rounded(hz: float, *, up: bool) -> float:
    unit = 10.0 ** (floor(log10(hz)) - 1)
    return float(round((ceil if up else floor)(hz / unit) * unit, 3))
