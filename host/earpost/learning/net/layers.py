"""Convolutions over time and frequency.

Activations have the shape (channels, bins, crops, rows), so that every copy runs along time.
Each layer sees zeros before the first row and after the last, as the kernel's do.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import msgspec
import numpy as np

from earpost.dsp.arrays import Floats
from earpost_codegen.records.net import Geometry

ACTIVATION_Q = 5  #: activations are bytes in this format on the board
CEILING = 255 / 2**ACTIVATION_Q

_Small = Annotated[int, msgspec.Meta(ge=1, le=64)]


class Layer(
    msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True
):
    channels: _Small
    rows: _Small = 1  #: taps in time
    ahead: Annotated[int, msgspec.Meta(ge=0)] | None = None  #: taps in the future; by default half
    spacing: _Small = 1  #: input rows between taps
    row_step: _Small = 1  #: input rows between outputs
    bins: Annotated[int, msgspec.Meta(ge=0, le=1024)] = 0  #: taps in frequency; 0 for all
    bin_step: _Small = 1
    pool: _Small = 1  #: neighbouring outputs of which the greatest is kept
    residual: bool = False  #: whether the input is added to the sums, before they are clipped


def lay_out(layers: Sequence[Layer], channels: int, bins: int) -> list[Geometry]:
    """Fit `layers` to an input. Kernels and pools shrink where it is too narrow for them."""
    laid = []
    for layer in layers:
        taps = min(layer.bins or bins, bins)
        places = (bins - taps) // layer.bin_step + 1
        pool = min(layer.pool, places)
        ahead = layer.rows // 2 if layer.ahead is None else min(layer.ahead, layer.rows - 1)
        geometry = Geometry(
            in_channels=channels,
            in_bins=bins,
            channels=layer.channels,
            out_bins=places // pool,
            rows=layer.rows,
            ahead=ahead,
            spacing=layer.spacing,
            row_step=layer.row_step,
            bins=taps,
            bin_step=layer.bin_step,
            pool=pool,
            residual=int(layer.residual),
        )
        laid.append(geometry)
        channels, bins = geometry.channels, geometry.out_bins
    return laid


def row_step(layers: Sequence[Geometry]) -> int:
    """Input rows between scores."""
    return math.prod(layer.row_step for layer in layers)


def context(layers: Sequence[Geometry]) -> tuple[int, int]:
    """How many input rows a score depends on before its own, and after."""
    reach = [np.multiply(layer.margins, row_step(layers[:i])) for i, layer in enumerate(layers)]
    before, after = np.sum(reach, axis=0).tolist()
    return before, after


def taps(layer: Geometry, rows: int) -> Iterator[tuple[Any, ...]]:
    """For each tap, by frequency and then time, what it reads of the padded input."""
    span = layer.out_bins * layer.pool * layer.bin_step
    for low in range(layer.bins):
        bins = slice(low, low + span, layer.bin_step)
        for row in range(0, layer.rows * layer.spacing, layer.spacing):
            yield np.s_[:, bins, :, row : row + rows : layer.row_step]


def patches_of(layer: Geometry, x: Floats) -> Floats:
    """What each of the layer's sums reads of `x`, in the shape (taps, sums of one channel)."""
    rows = x.shape[-1]
    before, after = layer.margins
    padded = np.zeros((*x.shape[:3], before + rows + after), x.dtype)
    padded[..., before : before + rows] = x
    return np.stack([padded[tap] for tap in taps(layer, rows)]).reshape(layer.taps, -1)


def pooled(layer: Geometry, sums: Floats, x: Floats) -> Floats:
    """The layer's output before it is clipped, from its input `x` and its `sums`, which have a row
    for each channel."""
    pools = sums.reshape(layer.channels, layer.out_bins, layer.pool, x.shape[2], -1)
    peaks: Floats = pools.max(axis=2) if layer.pool > 1 else pools[:, :, 0]
    if layer.residual:
        peaks += x
    return peaks


def forward(layers: Sequence[Geometry], matrices: Sequence[Floats], x: Floats) -> Floats:
    """The last layer's output. A layer's matrix is (channels, taps + 1), with the bias last. What
    one layer passes to the next is clipped to 0..CEILING."""
    for index, (layer, matrix) in enumerate(zip(layers, matrices, strict=True)):
        if index:
            x = x.clip(0, CEILING, out=x)
        sums = matrix[:, :-1] @ patches_of(layer, x)
        sums += matrix[:, -1:]
        x = pooled(layer, sums, x)
    return x
