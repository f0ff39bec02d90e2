"""Lowering the sample rate: a fourth-order CIC filter where one will do, then a symmetric FIR."""

from dataclasses import replace
from typing import Annotated

import numpy as np
import scipy  # It loads `signal` on first use, which spares the halve stage half a second.
from msgspec import Meta

from earpost.dsp import antialias
from earpost.dsp.arrays import Floats, Positive, Weights
from earpost.stages.base import Shape, Stage
from earpost_codegen.records.decimate import DecimateRecord
from earpost_sim.stream import Stream

WIDEST = 0.475  #: the widest pass band, as a share of the output rate
MAX_FACTOR = 64


def decimate(audio: Floats, *, factor: int, response: Floats) -> Floats:
    """Every `factor`th sample of `audio` filtered without delay, its end samples held."""
    if not len(audio):
        return audio
    delay = len(response) // 2
    lead = -2 * delay % factor
    padded = np.pad(audio, (delay + lead, delay), "edge")
    filtered: Floats = scipy.signal.upfirdn(response.astype(audio.dtype), padded, down=factor)
    return filtered[(2 * delay + lead) // factor :][: -(-len(audio) // factor)]


class Decimate(Stage, frozen=True, kw_only=True):
    factor: Annotated[int, Meta(ge=2, le=MAX_FACTOR)]
    #: Flat to 0.1 dB and free of aliases to 60 dB up to here. By default 0.4 of the output rate.
    pass_hz: Positive | None = None

    def output(self, source: Shape) -> Shape:
        self.require(source.kind == "audio", "takes audio. Put it before the frames")
        widest_hz = WIDEST * source.per_s / self.factor
        self.require(
            (self.pass_hz or 0) <= widest_hz,
            f"cannot pass {self.pass_hz} Hz at {source.per_s / self.factor:g} samples a second. "
            f"Lower the factor, or pass_hz to {widest_hz:g}",
        )
        return replace(source, step=source.step * self.factor)

    def run(self, stream: Stream, source: Shape, weights: Weights) -> Stream:
        response = antialias.response(self.quantize(source, weights))
        audio = decimate(stream.values, factor=self.factor, response=response)
        return Stream(audio, stream.step * self.factor, stream.first)

    def quantize(self, source: Shape, weights: Weights) -> DecimateRecord:
        edge = self.pass_hz / source.per_s if self.pass_hz else 0.4 / self.factor
        record = antialias.design(self.factor, max(edge, 0.02 / self.factor))
        self.require(record is not None, "needs too long a filter. Use two stages, or less pass_hz")
        assert record
        return record

    def cycles(self, source: Shape, weights: Weights) -> float:
        record = self.quantize(source, weights)
        pairs = len(record.taps) - 1
        fir = 36 + 9.2 * pairs if record.q == antialias.SHORT_Q else 55 + 17.5 * pairs
        blocks_per_s = source.rate_hz / source.block
        line = 7 + 21 / record.cic_factor if record.cic_factor > 1 else 7
        moving = 2.4 * 2 * record.stride * pairs
        return 1.05 * (source.per_s * (line + fir / self.factor) + blocks_per_s * (550 + moving))
