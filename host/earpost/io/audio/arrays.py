"""Audio that a program already holds in memory."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from earpost.io.audio.layout import excerpt_starts, made_finite
from earpost.io.audio.mixing import mix_weights
from earpost.io.audio.reading import BLOCK_SAMPLES
from earpost.io.audio.resampling import Block
from earpost_codegen.errors import EarpostError

_JUDGED_FRAMES = 2**20  #: this many, evenly spread, show whether the samples are scaled


def mono_blocks(samples: ArrayLike, rate_hz: float) -> tuple[Iterator[Block], int]:
    """Blocks of mono samples with full scale at 1, and the number of samples in all. The shorter
    axis of a 2-D array holds its channels. No copy is made of the whole."""
    given = np.asarray(samples)
    if given.ndim not in (1, 2) or not (given.dtype.kind == "f" or given.dtype in ("i2", "i4")):
        raise EarpostError(
            f"samples of type {given.dtype} and shape {given.shape} are not audio. Give floats "
            "from -1 to 1, int16 or int32, with one axis for time and at most one for channels."
        )
    full_scale = 1 if given.dtype.kind == "f" else -float(np.iinfo(given.dtype).min)
    if not given.size:
        return iter(()), 0
    table = np.atleast_2d(given)
    frames = table if table.shape[0] > table.shape[1] else table.T

    def floats(part: slice) -> Block:
        return made_finite(np.multiply(frames[part], 1 / full_scale, dtype=np.float32))

    def excerpts(count: int, size: int) -> list[Block]:
        return [floats(np.s_[at : at + size]) for at in excerpt_starts(len(frames), count, size)]

    if np.mean(np.abs(floats(np.s_[:: 1 + len(frames) // _JUDGED_FRAMES])) > 1) > 0.5:
        raise EarpostError(
            "most of the samples lie beyond full scale, which is 1. "
            "Divide them by their own full scale, such as 32768."
        )
    blocks = (floats(np.s_[at : at + BLOCK_SAMPLES]) for at in range(0, len(frames), BLOCK_SAMPLES))
    if frames.shape[1] == 1:
        return (block[:, 0] for block in blocks), len(frames)
    weights = mix_weights(excerpts, rate_hz)
    return (block @ weights for block in blocks), len(frames)
