"""A small convolutional network, with weights shared across frequency and context on both sides."""

from collections.abc import Sequence
from math import prod

import numpy as np

from earpost.dsp.arrays import Weights, fixed
from earpost.learning.net.layers import ACTIVATION_Q, row_step
from earpost.stages.base import Shape
from earpost.stages.layered import Layered, input_scales, matrices_of
from earpost_codegen.records.net import Geometry, NetRecord


class Net(Layered, frozen=True, kw_only=True):
    def output(self, source: Shape) -> Shape:
        self.require(
            not any(layer.residual for layer in self.hidden()),
            "has no residual layers. Use the narrow_net stage for those",
        )
        return super().output(source)

    def quantize(self, source: Shape, weights: Weights) -> NetRecord:
        layers = self.fitted_layers(source, weights)
        shifts, biases, tables = [], [], []
        for layer, whole in zip(layers, matrices_of(weights), strict=True):
            matrix, bias = whole[:, :-1], whole[:, -1]
            reach = 256 * np.abs(matrix).sum(axis=1) + np.abs(bias) * 2**ACTIVATION_Q
            q = int(np.log2(min(32767 / (np.abs(matrix).max() + 0.1), 2**28 / (reach.max() + 1))))
            shifts.append(q + ACTIVATION_Q - (8 if layer is layers[-1] else ACTIVATION_Q))
            biases.append(fixed(bias, q + ACTIVATION_Q, np.int32) + (1 << shifts[-1] >> 1))
            channels, taps = layer.padded_shape
            padded = np.pad(matrix, [(0, channels - layer.channels), (0, taps - layer.taps)])
            tables.append(fixed(padded, q, np.int16))
        return NetRecord(
            depth=len(layers),
            layers=fixed([layer[:-1] for layer in layers], 0, np.int32),
            scales=input_scales(weights, source, greatest=255, bits=12),
            shifts=fixed(shifts, 0, np.int32),
            biases=np.concatenate(biases),
            weights=np.concatenate(tables),
        )

    def layer_cycles(self, layers: Sequence[Geometry], source: Shape) -> float:
        total = source.per_s * (400 + 30 * source.width + 60 * layers[0].in_channels)
        for index, layer in enumerate(layers):
            channels, taps = layer.padded_shape
            sums = 9 * channels + layer.pool * (80 + channels * (13 + 4.7 * taps))
            copies = layer.in_channels * (12 * layer.in_bins + 30 * (layer.in_bins > 1))
            each_bin = 80 + sums + 22 * layer.channels
            each = 500 + layer.rows * (60 + copies) + layer.out_bins * each_bin
            total += source.per_s / row_step(layers[: index + 1]) * each
        return total

    def table_bytes(self, layers: Sequence[Geometry]) -> int:
        return sum(2 * prod(layer.padded_shape) + 4 * layer.channels + 64 for layer in layers)
