"""Designing the decimate stage's filters. Frequencies are in cycles an input sample."""

from functools import cache

import numpy as np
import scipy  # It loads `signal` and `optimize` on first use, which takes half a second.

from earpost.dsp.arrays import Floats, fixed
from earpost_codegen.records.decimate import DecimateRecord
from earpost_sim.twin.decimate import cic_response, cic_shift, fir_response

ALIAS = 10 ** (-60.1 / 20)  #: the most that folds into the pass band
RIPPLE = 10 ** (0.099 / 20) - 1  #: the most that the pass band strays from flat

#: What the kernel's faster FIR loop takes: see device/kernel/loops/filters.h.
SHORT_PAIRS, SHORT_Q, SHORT_INNER, SHORT_OUTER_SUM = 13, 13, 3, 990
LONG_PAIRS, LONG_Q = 1024, 16


@cache
def design(factor: int, edge: float) -> DecimateRecord | None:
    """The cheapest filter that meets ALIAS and RIPPLE from 0 to `edge`, if any does."""
    cic = max(
        rate
        for rate in range(1, 9)
        if factor % rate == 0
        and (rate == 1 or _cic_gain(rate, 1 / rate - edge) < 0.9 * ALIAS * _cic_gain(rate, edge))
    )
    fir = factor // cic
    stride = 2 if (cic, fir) == (1, 2) else 1  # a half-band filter: every other tap is zero
    transition = 1 / fir - 2 * edge * cic
    fewest = max(int(0.9 / transition / stride), (fir + 1) // 2) if fir > 1 else 1
    for q, most, method in ((SHORT_Q, SHORT_PAIRS, _minimax), (LONG_Q, LONG_PAIRS, _remez)):
        pairs = fewest
        while pairs <= most:
            unity = 2 ** (q + cic_shift(cic)) / cic**4
            taps = fixed(unity * method(cic, fir, stride, pairs, edge), 0, np.int32)
            taps[0] = round(unity) - 2 * taps[1:].sum()
            record = DecimateRecord(cic, fir, stride, q, taps)
            runs = q == LONG_Q or np.abs(taps[SHORT_INNER + 1 :]).sum() <= SHORT_OUTER_SUM
            if runs and _meets_limits(response(record), factor, edge):
                return record
            pairs += 1 + pairs // 32
    return None


def response(record: DecimateRecord) -> Floats:
    """The impulse response of both sections together, at the input rate."""
    scale = 2.0 ** -(record.q + cic_shift(record.cic_factor))
    both: Floats = scipy.signal.upfirdn(
        cic_response(record.cic_factor), fir_response(record) * scale, up=record.cic_factor
    )
    return both


def _cic_gain(rate: int, frequency: float | Floats) -> Floats:
    gain: Floats = (np.sinc(rate * frequency) / np.sinc(frequency)) ** 4
    return gain


def _minimax(cic: int, fir: int, stride: int, pairs: int, edge: float) -> Floats:
    """The centre tap and those to one side of it, such that the two sections together stray least.
    A linear program, which is quick for a short filter only."""
    image = np.repeat(np.arange(cic * fir // 2 + 1), 101)
    frequency = image / (cic * fir) + np.resize(np.linspace(-edge, edge, 101), len(image))
    distance = np.append(0, 1 + stride * np.arange(pairs))
    counts = np.where(distance, 2, 1)
    gain = counts * np.cos(2 * np.pi * cic * np.outer(frequency, distance))
    gain *= _cic_gain(cic, frequency)[:, np.newaxis]
    wanted, limit = 1.0 * (image == 0), np.where(image == 0, RIPPLE, ALIAS)[:, np.newaxis]
    best = scipy.optimize.linprog(
        np.append(np.zeros(pairs + 1), 1),
        np.block([[gain, -limit], [-gain, -limit]]),
        np.append(wanted, -wanted),
        [np.append(counts, 0)],
        [1],
        bounds=(None, None),
    )
    half: Floats = best.x[:-1]
    return half


def _remez(cic: int, fir: int, stride: int, pairs: int, edge: float) -> Floats:
    """The same for a long filter: an equiripple low-pass, and three taps that lift the droop."""
    length = 3 + 2 * stride * (pairs - 1) - 2 * (cic > 1)
    bands = [0, edge * cic, 1 / fir - edge * cic, 0.5]
    weight = [1, 1 if stride == 2 else 4]
    taps = scipy.signal.remez(length, bands, [1, 0], weight=weight, grid_density=32)
    if cic > 1:
        at = 0.9 * edge
        lift = (1 / _cic_gain(cic, at) - 1) / (2 - 2 * np.cos(2 * np.pi * at * cic))
        taps = np.convolve(taps, [-lift, 1 + 2 * lift, -lift])
    side = taps[len(taps) // 2 :] / (1 if stride == 2 else taps.sum())
    return np.append(side[0], side[1::stride])


def _meets_limits(impulse: Floats, factor: int, edge: float) -> bool:
    points = 1 << (256 * len(impulse)).bit_length()
    gain = np.abs(np.fft.rfft(impulse, points))
    frequency = np.fft.rfftfreq(points)
    image = np.rint(frequency * factor)
    inside = np.abs(frequency - image / factor) <= edge + 1 / points
    return bool(
        np.abs(gain[inside & (image == 0)] - 1).max() <= RIPPLE
        and gain[inside & (image > 0)].max() <= ALIAS
    )
