"""Halving the sample rate with a half-band filter, in which every other tap is zero."""

from dataclasses import replace

import numpy as np

from earpost.dsp.arrays import Floats, Positive, Weights
from earpost.stages.base import Shape, Stage
from earpost.stages.decimate import MAX_FACTOR, Decimate
from earpost_codegen.records import Int32s
from earpost_codegen.records.halve import HalveRecord
from earpost_sim.stream import Stream
from earpost_sim.twin.halve import SHORT_PAIRS, tap_q

#: The taps at distances 1, 3, 5 and so on, by the widest band that they pass, as a share of the
#: output rate. Each filter is an equiripple design, rounded by a search that keeps aliases 60 dB
#: down. Stored models rely on these very numbers.
FILTERS = {
    0.124: (291, -35),
    0.214: (306, -60, 10),
    0.281: (1257, -309, 96, -20),
    0.321: (1272, -347, 136, -48, 11),
    0.349: (1282, -371, 167, -75, 29, -8),
    0.369: (1287, -387, 187, -96, 46, -19, 6),
    0.385: (1291, -397, 203, -112, 61, -31, 13, -4),
    0.400: (1293, -405, 214, -125, 74, -42, 22, -10, 3),
    0.408: (1296, -410, 222, -135, 84, -52, 30, -16, 8, -3),
    0.418: (1297, -415, 229, -144, 94, -61, 39, -24, 13, -7, 3),
    0.422: (1298, -417, 233, -149, 100, -67, 45, -29, 18, -10, 5, -3),
    0.428: (1298, -420, 237, -154, 105, -73, 51, -34, 22, -14, 8, -4, 2),
    0.434: (1300, -422, 240, -158, 111, -79, 56, -40, 27, -18, 12, -7, 4, -2),
}
WIDEST_HALF_BAND = max(FILTERS)
_LEAST_OUTPUTS, _LONGEST_WAIT = 16, 1024  #: how halve.c gathers its outputs into blocks
_LEAST_CIC_FACTOR = 8  #: below this factor, halvings always cost less than a decimate stage
_BATCH = 2**14  #: outputs made at a time, so that their inputs stay in the cache


def half_band_response(taps: Int32s) -> Floats:
    """The whole impulse response, with its zeros and its centre."""
    side = np.zeros(2 * len(taps) - 1)
    side[::2] = np.ldexp(taps, -tap_q(len(taps)))
    return np.concatenate([side[::-1], [0.5], side])


def halve(audio: Floats, *, taps: Int32s) -> Floats:
    """Every other sample of `audio` filtered without delay, its end samples held."""
    if not len(audio):
        return audio
    response = half_band_response(taps).astype(audio.dtype)
    padded = np.pad(audio, len(response) // 2, "edge")
    filtered = np.zeros_like(audio[::2])
    for first in range(0, len(filtered), _BATCH):
        sums = filtered[first : first + _BATCH]
        for place in np.flatnonzero(response):
            sums += response[place] * padded[2 * first + place :: 2][: len(sums)]
    return filtered


class Halve(Stage, frozen=True, kw_only=True):
    #: Flat to 0.01 dB and free of aliases to 60 dB up to here. By default 0.4 of the output rate.
    pass_hz: Positive | None = None

    def output(self, source: Shape) -> Shape:
        self.require(source.kind == "audio", "takes audio. Put it before the frames")
        self.require(
            self._edge(source) <= WIDEST_HALF_BAND,
            f"cannot pass {self.pass_hz} Hz at {source.per_s / 2:g} samples a second. Lower "
            f"pass_hz to {WIDEST_HALF_BAND * source.per_s / 2:g}, or use a decimate stage",
        )
        step = 2 * source.step
        block = max(source.block, min(_LEAST_OUTPUTS * step, _LONGEST_WAIT))
        return replace(source, step=step, block=block)

    def run(self, stream: Stream, source: Shape, weights: Weights) -> Stream:
        audio = halve(stream.values, taps=self.quantize(source, weights).taps)
        return Stream(audio, 2 * stream.step, stream.first)

    def quantize(self, source: Shape, weights: Weights) -> HalveRecord:
        narrowest = min(edge for edge in FILTERS if edge >= self._edge(source))
        return HalveRecord(np.array(FILTERS[narrowest], np.int32))

    def cycles(self, source: Shape, weights: Weights) -> float:
        pairs = len(self.quantize(source, weights).taps)
        if pairs <= SHORT_PAIRS:
            each_output, each_block = 5 + 6.0 * pairs, 330
        else:
            each_output, each_block = 24 + 6.1 * pairs, 300
        return 1.03 * (source.per_s / 2 * each_output + source.rate_hz / source.block * each_block)

    def _edge(self, source: Shape) -> float:
        return round(2 * self.pass_hz / source.per_s, 9) if self.pass_hz else 0.4


def decimators(rate_hz: int, factor: int, pass_hz: float) -> list[Stage]:
    """The cheapest stages that divide `rate_hz` by `factor` and keep the band up to `pass_hz`:
    halvings, after one decimate stage where that saves cycles or the factor needs it."""
    plans: list[list[Stage]] = []
    for halvings in range(factor.bit_length()):
        rest, remainder = divmod(factor, 2**halvings)
        stages: list[Stage] = [Halve(pass_hz=pass_hz)] * halvings
        if remainder or (halvings == 0 and factor % 2 == 0):
            continue  # `detect` enters at the last stage, which should take few samples
        if rest == 1:
            plans.append(stages)
        elif rest % 2 or _LEAST_CIC_FACTOR <= rest <= MAX_FACTOR:
            plans.append([Decimate(factor=rest, pass_hz=pass_hz), *stages])
    return min(plans, key=lambda stages: _cycles(stages, Shape(rate_hz)))


def _cycles(stages: list[Stage], source: Shape) -> float:
    total = 0.0
    for stage in stages:
        output = stage.output(source)
        total += stage.cycles(source, {})
        source = output
    return total
