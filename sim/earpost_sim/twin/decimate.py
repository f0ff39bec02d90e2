import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earpost_codegen.records.decimate import DecimateRecord
from earpost_sim.stream import Stream
from earpost_sim.twin.fixed import Ints, round_shift


def cic_shift(factor: int) -> int:
    """The bits by which a fourth-order CIC filter grows."""
    return (factor**4 - 1).bit_length()


def cic_response(factor: int) -> Ints:
    triangle = np.convolve(np.ones(factor, np.int64), np.ones(factor, np.int64))
    return np.convolve(triangle, triangle).astype(np.int64)


def fir_response(record: DecimateRecord) -> Ints:
    side = np.zeros(1 + record.stride * (len(record.taps) - 2), np.int64)
    side[:: record.stride] = record.taps[1:]
    return np.concatenate([side[::-1], record.taps[:1], side])


def decimate(record: DecimateRecord, stream: Stream) -> Stream:
    step = stream.step * record.factor
    if not len(stream.values):
        return Stream(stream.values, step, stream.first)
    cic, fir = cic_response(record.cic_factor), fir_response(record)
    held = np.pad(stream.values, len(cic) // 2 + record.cic_factor * (len(fir) // 2), "edge")
    line = round_shift(_filter(held >> cic_shift(record.cic_factor), cic, record.cic_factor), 11)
    full = 1 << (12 + record.q)
    audio = (_filter(line, fir, record.fir_factor) >> 8).clip(-full, full - 1) << (19 - record.q)
    return Stream(audio, step, stream.first)


def _filter(values: Ints, response: Ints, factor: int) -> Ints:
    windows = sliding_window_view(values, len(response))[::factor]
    sums: Ints = np.einsum("ij,j->i", windows, response)
    return sums
