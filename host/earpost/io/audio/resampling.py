"""Changing a stream's sample rate.

soxr shapes the band. Its cost goes by the input rate, so a rate many times too high is first
brought down by a short filter, which as a matrix product runs over twice as fast.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from math import ceil
from typing import TypeAlias

import numpy as np
import soxr
from numpy.typing import NDArray

Block: TypeAlias = NDArray[np.float32]
#: 16-bit samples stay whole numbers until the filter takes them, which saves two passes.
Decoded: TypeAlias = Block | NDArray[np.int16]

FACTORS = (6, 64)  #: the least factor for which the short filter saves time, and the greatest
REACH = 7  #: of the filter each way, in output samples: 100 dB from 0.25 to 0.75 of their rate
KAISER_BETA = 10.5
ROW = 8  #: outputs to a row of the matrix product
PHASES = 3  #: a row of output depends on the input of this many rows, which allows for `REACH`
#: BLAS does a product this small on one thread, so the result is the same in every process.
PRODUCT_SAMPLES = 3 * 2**14


def resample(
    blocks: Iterable[Decoded], from_hz: float, to_hz: float, *, lower_half: bool = False
) -> Iterator[Block]:
    """The same sound, without delay. The last block may run a sample or so past its end.

    With `lower_half`, it is true only up to a quarter of `to_hz`, which is all that a decimator
    keeps. The short filter can then do the whole job.
    """
    factor = min(int(from_hz / (to_hz if lower_half else 2 * to_hz)), FACTORS[1])
    if factor >= FACTORS[0] or (lower_half and is_one_step(from_hz, to_hz)):
        floats, from_hz = _decimate(blocks, factor), from_hz / factor
    else:
        floats = map(as_floats, blocks)
    if from_hz == to_hz:
        yield from floats
        return
    stream = soxr.ResampleStream(from_hz, to_hz, 1)
    yield from map(stream.resample_chunk, floats)
    yield stream.resample_chunk(np.empty(0, np.float32), last=True)


def is_one_step(from_hz: float, to_hz: float) -> bool:
    """Whether the short filter alone makes this change of rate, given `lower_half`."""
    return from_hz % to_hz == 0 and 2 <= from_hz / to_hz <= FACTORS[1]


def as_floats(block: Decoded) -> Block:
    return np.multiply(block, _full_scale(block), dtype=np.float32)


def _full_scale(block: Decoded) -> float:
    return 2.0**-15 if block.dtype == np.int16 else 1.0


@cache
def _matrix(factor: int, scale: float) -> Block:
    """The filter once for each output of a row, as columns of `PHASES * ROW * factor` inputs."""
    places = np.arange(-REACH * factor, REACH * factor + 1)
    taps = np.sinc(places / factor) * np.kaiser(len(places), KAISER_BETA)
    matrix = np.zeros((PHASES * ROW * factor, ROW), np.float32)
    for output in range(ROW):
        matrix[output * factor : output * factor + len(taps), output] = scale * taps / taps.sum()
    return matrix


def _decimate(blocks: Iterable[Decoded], factor: int) -> Iterator[Block]:
    """Filter the blocks, and keep one sample in `factor`.

    The samples wait in one buffer, `line`, because fresh memory for each block would take as long
    as the arithmetic.
    """
    width = PHASES * ROW * factor
    rows = PRODUCT_SAMPLES // width
    line = np.zeros(REACH * factor, np.float32)
    lead = fill = len(line)
    matrix = _matrix(factor, 1.0)
    for block in blocks:
        matrix = _matrix(factor, _full_scale(block))
        if fill + len(block) + 2 * width > len(line):
            line, held = np.empty(len(block) + 2 * PRODUCT_SAMPLES, np.float32), line[:fill]
            line[:fill] = held
        line[fill : fill + len(block)] = block
        fill += len(block)
        if (products := (fill - width) // (rows * width)) > 0:
            yield _filtered(line, matrix, products, rows)
            used = products * rows * width
            line[: fill - used] = line[used:fill]
            fill -= used
    if left := fill - lead:
        line[fill : fill + 2 * width] = 0
        yield _filtered(line, matrix, 1, ceil(left / width))[: ceil(left / factor)]


def _filtered(line: Block, matrix: Block, products: int, rows: int) -> Block:
    """The outputs for the start of `line`.

    The inputs of neighbouring rows overlap, which those of one matrix cannot do. The inputs of
    every third row lie end to end, so each of the three phases is a product of its own.
    """
    width = len(matrix)
    outputs = np.empty((products, rows, PHASES, ROW), np.float32)
    for phase in range(PHASES):
        inputs = line[phase * width // PHASES :][: products * rows * width]
        np.matmul(inputs.reshape(products, rows, width), matrix, out=outputs[:, :, phase])
    return outputs.ravel()
