"""Audio that a program already holds in memory."""

import numpy as np
from numpy.typing import ArrayLike

from earpost.io.audio.layout import excerpt_starts, made_finite
from earpost.io.audio.mixing import mix_weights
from earpost.io.audio.resampling import Block
from earpost_codegen.errors import EarpostError


def mono_floats(samples: ArrayLike, rate_hz: float) -> Block:
    """Mono samples with full scale at 1. The shorter axis of a 2-D array holds its channels."""
    given = np.asarray(samples)
    if given.ndim not in (1, 2) or not (given.dtype.kind == "f" or given.dtype in ("i2", "i4")):
        raise EarpostError(
            f"samples of type {given.dtype} and shape {given.shape} are not audio. Give floats "
            "from -1 to 1, int16 or int32, with one axis for time and at most one for channels."
        )
    full_scale = 1 if given.dtype.kind == "f" else -float(np.iinfo(given.dtype).min)
    floats: Block = np.multiply(given, 1 / full_scale, dtype=np.float32)
    if 2 * np.count_nonzero(np.abs(floats) > 1) > floats.size:
        raise EarpostError(
            "most of the samples lie beyond full scale, which is 1. "
            "Divide them by their own full scale, such as 32768."
        )
    floats = made_finite(floats)
    if floats.ndim == 1 or 1 in floats.shape or not floats.size:
        return floats.ravel()
    frames = floats if floats.shape[0] > floats.shape[1] else floats.T

    def excerpts(count: int, size: int) -> list[Block]:
        return [frames[first : first + size] for first in excerpt_starts(len(frames), count, size)]

    return frames @ mix_weights(excerpts, rate_hz)
