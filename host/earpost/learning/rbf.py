"""Sums of Gaussian kernels: the float reference, the cost on a board, and the quantizer."""

import numpy as np

from earpost.dsp.arrays import Floats, fixed
from earpost.learning.examples import Budget
from earpost_codegen.records import Int8s, Int16s, Int32s
from earpost_sim.twin.rbf import GROUP, MAX_VECTORS


def rbf(rows: Floats, *, vectors: Floats, gamma: float) -> Floats:
    """exp(-gamma |row - vector|^2), of shape (rows, vectors)."""
    norms = (rows**2).sum(axis=1, keepdims=True) + (vectors**2).sum(axis=1)
    distances = norms - 2 * rows @ vectors.T
    kernels: Floats = np.exp(-gamma * np.maximum(distances, 0))
    return kernels


def on_grid(vectors: Floats) -> Floats:
    """Vectors as a board stores them, so that weights are fitted to those very vectors."""
    return (fixed(vectors, 4, np.int8).reshape(vectors.shape) / 16).astype(np.float32)


def vector_cycles(width: int, functions: int) -> float:
    """The cost of one vector for one row."""
    return 56 + 4.1 * width + 14 * functions


def affordable_vectors(width: int, rows_per_s: float, functions: int, budget: Budget) -> int:
    by_cycles = budget.cycles_per_second / (rows_per_s * vector_cycles(width, functions))
    by_flash = budget.flash_bytes / (width + 4 + 2 * functions)
    return max(GROUP, int(min(by_cycles, by_flash, MAX_VECTORS)) // GROUP * GROUP)


def quantize_vectors(vectors: Floats, gamma: float) -> tuple[int, int, Int8s, Int32s]:
    """The fields of `ep_rbf_record`."""
    grid = fixed(_filled(vectors), 4, np.int8).reshape(-1, GROUP, vectors.shape[1])
    norms = fixed((grid.astype(float) ** 2).sum(axis=2), 8, np.int32)
    gamma_q20 = int(fixed(gamma * np.log2(np.e), 20, np.int32)[0])
    return len(norms), max(1, gamma_q20), grid.transpose(0, 2, 1).ravel(), norms


def quantize_weights(weights: Floats) -> tuple[int, Int16s]:
    """For `weights` of shape (vectors, functions): the shift that takes `ep_rbf_sum` to Q8, and
    the table."""
    q = int(np.clip(np.floor(np.log2(32767 / max(np.abs(weights).max(), 1e-3))), 5, 30))
    return q + 15 - 12 - 8, fixed(_filled(weights).T, q, np.int16)


def _filled(rows: Floats) -> Floats:
    return np.pad(rows, ((0, -len(rows) % GROUP), (0, 0)))
