"""The network while it learns: a forward and a backward pass, with batch normalisation.

Each hidden layer's sums are normalised, multiplied by a gain and moved by a bias. All of that
folds into one matrix, which is what a model stores. Activations are (channels, bins, crops, rows).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from earpost.dsp.arrays import Floats
from earpost.learning.net.layers import CEILING, patches_of, pooled, taps
from earpost_codegen.records.net import Geometry

#: Gives a layer's matrix as the board will hold it.
Rounding = Callable[[Floats], Floats]

_FOLLOW = 0.03  #: how far each batch moves the running mean and deviation
_SMALLEST_VARIANCE = 1e-4


@dataclass
class Parameters:
    """One layer's. Each array but `filters` is a column with a value for each channel."""

    filters: Floats  #: (channels, taps)
    gain: Floats
    bias: Floats
    mean: Floats  #: of the filters' sums, over recent batches
    deviation: Floats
    batches: int = 0  #: how many those two have followed

    @classmethod
    def unfolded(cls, matrix: Floats) -> "Parameters":
        """Parameters that fold into `matrix`, with filters of length 1."""
        gain = np.linalg.norm(matrix[:, :-1], axis=1, keepdims=True) + np.float32(1e-6)
        zeros = np.zeros_like(gain)
        return cls(matrix[:, :-1] / gain, gain, matrix[:, -1:].copy(), zeros, zeros + 1)

    def folded(self) -> Floats:
        """A matrix of shape (channels, taps + 1), with the bias last."""
        scale = self.gain / self.deviation
        return np.hstack([scale * self.filters, self.bias - scale * self.mean])


@dataclass(frozen=True)
class Gradients:
    filters: Floats
    gain: Floats
    bias: Floats


@dataclass
class _Kept:
    """What a layer's backward pass needs of its forward pass."""

    shape: tuple[int, ...]  #: of the layer's input
    patches: Floats  #: (taps, positions)
    filters: Floats  #: as they were applied to the patches
    centred: Floats | None = None  #: the sums less their mean, where the batch normalised them
    deviation: Floats | None = None
    winners: Floats | None = None  #: which sums a pool kept
    passing: Floats | None = None  #: which activations lie between their limits


class LearningPass:
    """One batch through the network and back.

    With `normalising`, the hidden layers use the batch's own mean and deviation, and update the
    running ones. Otherwise they use their folded matrices, through `rounding` if there is one.
    """

    def __init__(
        self,
        layers: Sequence[Geometry],
        parameters: Sequence[Parameters],
        *,
        normalising: bool,
        rounding: Rounding | None = None,
    ) -> None:
        self._layers, self._parameters = layers, parameters
        self._normalising, self._rounding = normalising, rounding
        self._kept: list[_Kept] = []

    def forward(self, x: Floats) -> Floats:
        """The scores, of shape (classes, crops, rows)."""
        for index, (layer, own) in enumerate(zip(self._layers, self._parameters, strict=True)):
            hidden = index < len(self._layers) - 1
            kept = _Kept(x.shape, patches_of(layer, x), own.filters)
            self._kept.append(kept)
            if self._normalising and hidden:
                sums = _normalised(own, kept)
            else:
                matrix = self._rounding(own.folded()) if self._rounding else own.folded()
                kept.filters = matrix[:, :-1]
                sums = kept.filters @ kept.patches
                sums += matrix[:, -1:]
            peaks = pooled(layer, sums, x)
            if layer.pool > 1:
                pools = sums.reshape(*peaks.shape[:2], layer.pool, *peaks.shape[2:])
                kept.winners = pools == peaks[:, :, None]
            if hidden:
                x = peaks.clip(0, CEILING)
                kept.passing = x == peaks
        return peaks[:, 0]

    def backward(self, slope: Floats) -> list[Gradients]:
        """The gradient of each layer's parameters, given that of the scores."""
        gradients, slope = [], slope[:, None]
        for index in reversed(range(len(self._layers))):
            layer, own, kept = self._layers[index], self._parameters[index], self._kept[index]
            if kept.passing is not None:
                slope = slope * kept.passing
            spread = slope if kept.winners is None else slope[:, :, None] * kept.winners
            flat = spread.reshape(layer.channels, -1)
            bias = flat.sum(axis=1, keepdims=True)
            if kept.centred is None or kept.deviation is None:
                # The mean is held still here, so it is taken out of the patches as a constant.
                folded = (kept.patches @ flat.T).T
                along_filters = np.sum(folded * own.filters, axis=1, keepdims=True)
                gain = (along_filters - bias * own.mean) / own.deviation
                filters = folded * (own.gain / own.deviation)
                applied = kept.filters
            else:
                # The batch's mean and deviation moved with the sums, so their part is taken out.
                gain = np.vecdot(flat, kept.centred)[:, None] / kept.deviation
                kept.centred *= -gain / (kept.deviation * flat.shape[1])
                kept.centred += flat
                flat = kept.centred
                flat -= bias / flat.shape[1]
                scale = own.gain / kept.deviation
                filters, applied = scale * (kept.patches @ flat.T).T, scale * own.filters
            gradients.append(Gradients(filters, gain, bias))
            if index:
                below = _spread(layer, applied.T @ flat, kept.shape)
                slope = below + slope if layer.residual else below
        return gradients[::-1]


def _normalised(own: Parameters, kept: _Kept) -> Floats:
    centred = own.filters @ kept.patches
    mean = centred.mean(axis=1, keepdims=True)
    centred -= mean
    variance = np.vecdot(centred, centred)[:, None] / centred.shape[1]
    kept.centred, kept.deviation = centred, np.sqrt(variance + _SMALLEST_VARIANCE)
    own.batches += 1
    follow = max(_FOLLOW, 3 / (own.batches + 2))
    own.mean += follow * (mean - own.mean)
    own.deviation += follow * (kept.deviation - own.deviation)
    sums: Floats = centred * (own.gain / kept.deviation)
    sums += own.bias
    return sums


def _spread(layer: Geometry, patches: Floats, shape: tuple[int, ...]) -> Floats:
    """Add the gradient of each patch back to where it was read."""
    channels, bins, crops, rows = shape
    before, after = layer.margins
    padded = np.zeros((channels, bins, crops, before + rows + after), patches.dtype)
    out_rows = -(-rows // layer.row_step)
    parts = patches.reshape(-1, channels, layer.out_bins * layer.pool, crops, out_rows)
    for part, tap in zip(parts, taps(layer, rows), strict=True):
        padded[tap] += part
    return padded[..., before : before + rows]
