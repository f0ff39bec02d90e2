"""What a narrow net costs on a board, from the sizes of its layers alone."""

from collections.abc import Sequence
from math import prod

from earpost.learning.net.layers import row_step
from earpost.learning.net.narrow import span_of
from earpost_codegen.records.narrow_net import GROUP, padded_shape
from earpost_codegen.records.net import Geometry


def cycles_per_row(layers: Sequence[Geometry]) -> float:
    """Cortex-M0+ cycles for each input row at worst, which is when no activation is 0 and every
    input and output has to be clipped. The constants were counted in the emulator."""
    first = layers[0]
    total = 250.0 + first.in_channels * (110 + 21 * first.in_bins)
    for index, layer in enumerate(layers):
        # A window is copied back once in eight rows.
        moving = 0.1 * layer.rows * layer.in_bins * layer.in_channels
        output = 350 + _row_cycles(layer, last=index == len(layers) - 1)
        total += (moving + output / layer.row_step) / row_step(layers[:index])
    return total


def _row_cycles(layer: Geometry, *, last: bool) -> float:
    channels, taps = padded_shape(layer)
    spans = -(-taps // span_of(layer.taps))
    sums = layer.pool * (15.65 * taps + 108 * spans - 32)
    # Whole groups have their outputs made in assembly, many bins at a time. The rest are made in C.
    whole = 0 if layer.residual or last else layer.channels // GROUP
    odd = channels // GROUP - whole
    in_assembly = 300 + layer.out_bins * (sums + 135 + 50 * layer.pool)
    in_c = 100 + layer.out_bins * (sums + 430 + 150 * layer.pool)
    return whole * in_assembly + odd * in_c


def flash_bytes(layers: Sequence[Geometry]) -> int:
    """The size of the net's tables in a model image."""
    tables = sum(prod(padded_shape(layer)) + 8 * padded_shape(layer)[0] + 56 for layer in layers)
    return tables + 16 * layers[0].in_channels
