"""Fitting the network's weights to batches of crops."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import expit
from threadpoolctl import threadpool_limits

from earpost.dsp.arrays import Floats
from earpost.learning.net.passes import Gradients, LearningPass, Parameters, Rounding
from earpost_codegen.records.net import Geometry

#: What is known of one class in one row. Where sounds are mixed, the greatest of these holds.
#: SOMEWHERE marks a run of rows that holds a call, though nobody said in which of them.
ABSENT, UNKNOWN, SOMEWHERE, PRESENT = range(4)

RATE = 0.03
TUNING_RATE = 0.008
_MOMENTUM = 0.9
_DECAY = 0.05
_NORMALISED_SHARE = 0.9  #: of the steps; the rest use the weights as the board will round them
_ROW_WEIGHT = 0.5  #: of the loss on each row of a timed call, against that on the whole call
_REVIEWS = (0.25, 0.55)  #: as shares of the steps


@dataclass(frozen=True)
class Batch:
    maps: Floats  #: (channels, bins, crops, rows), as the first layer sees them
    targets: NDArray[np.int8]  #: (classes, crops, rows of scores)
    #: For each crop, the chance that what is marked ABSENT is a call of any one class after all.
    doubts: Floats | float = 0.0


def loss(
    scores: Floats, targets: NDArray[np.int8], doubts: Floats | float = 0.0
) -> tuple[float, Floats]:
    """The loss for each crop and its gradient, for `scores` of shape (classes, crops, rows).

    A detector reports a call if any one row scores well, so the cross-entropy is taken on the
    summed odds of each call's rows, and of each crop's rows that hold no call. Where a call's
    times are known, each of its rows is also asked to score well.
    """
    odds = np.exp(scores.clip(-30, 30), dtype=float)
    quiet = odds * (targets == ABSENT)
    false_odds = quiet.sum(axis=2, keepdims=True)
    doubt = np.reshape(doubts, (-1, 1)) * (false_odds > 0)
    above_zero = np.maximum(false_odds, 1e-300)
    total = np.sum(np.log1p(false_odds) - doubt * np.log(above_zero))
    slope = quiet / (1 + false_odds) - doubt * (quiet / above_zero)
    called = targets >= SOMEWHERE
    if called.any():
        starts = np.diff(called, prepend=False) & called
        call = np.cumsum(starts[called]) - 1
        # A crop with many calls of one class counts for more, but not in proportion.
        calls_in_crop = np.maximum(starts.sum(axis=2, keepdims=True), 1)
        weight = np.broadcast_to(calls_in_crop**-0.5, odds.shape)[called]
        sums, rows = np.bincount(call, odds[called])[call], np.bincount(call)[call]
        each = _ROW_WEIGHT * (targets[called] == PRESENT) / rows
        total += weight @ (np.log1p(1 / sums) / rows + each * np.logaddexp(0, -scores[called]))
        whole_call = odds[called] / (sums * (1 + sums))
        slope[called] = -weight * (whole_call + each * expit(-scores[called]))
    crops = scores.shape[1]
    return float(total / crops), (slope / crops).astype(scores.dtype)


def descend(
    layers: Sequence[Geometry],
    next_batch: Callable[[], Batch],
    rng: Generator,
    *,
    steps: int,
    start: Sequence[Floats] = (),
    rate: float | None = None,
    rounding: Rounding | None = None,
    review: Callable[[Sequence[Floats]], None] | None = None,
) -> list[Floats]:
    """Each layer's matrix after `steps` batches, from random weights or else from `start`.

    `review` is shown the matrices a few times along the way, so that it can pick harder crops.
    """
    parameters = [Parameters.unfolded(matrix) for matrix in start or _initial(layers, rng)]
    optimisers = [_Optimiser(own) for own in parameters]
    rate = rate or (TUNING_RATE if start else RATE)
    reviews = {round(share * steps) for share in _REVIEWS} | ({0} if start else set())
    # More threads are no faster on matrices this small, and would change the order of the sums.
    with threadpool_limits(1):
        for done in range(steps):
            if review and done in reviews:
                review([own.folded() for own in parameters])
            late = done >= _NORMALISED_SHARE * steps
            learning = LearningPass(
                layers,
                parameters,
                normalising=not (start or late),
                rounding=rounding if late else None,
            )
            batch = next_batch()
            _, slope = loss(learning.forward(batch.maps), batch.targets, batch.doubts)
            size = rate * min(1, (done + 1) / 30, (steps - done) / (0.7 * steps))
            for optimiser, gradients in zip(optimisers, learning.backward(slope), strict=True):
                optimiser.step(gradients, size)
    return [rounding(own.folded()) if rounding else own.folded() for own in parameters]


def _initial(layers: Sequence[Geometry], rng: Generator) -> list[Floats]:
    matrices: list[Floats] = []
    for layer in layers:
        filters = rng.normal(0, layer.taps**-0.5, (layer.channels, layer.taps))
        filters *= 0.5 if layer.residual else 1
        matrices.append(np.pad(filters, [(0, 0), (0, 1)]).astype(np.float32))
    matrices[-1][:, -1] = -5
    return matrices


class _Optimiser:
    """Moves one layer's filters by Muon (Jordan et al. 2024), and its gains and biases by Adam."""

    def __init__(self, own: Parameters) -> None:
        self._own = own
        self._velocity = np.zeros_like(own.filters)
        self._means = np.zeros((2, *own.gain.shape), np.float32)
        self._squares = np.zeros_like(self._means)
        self._steps = 0

    def step(self, gradients: Gradients, size: float) -> None:
        own = self._own
        self._velocity *= _MOMENTUM
        self._velocity += gradients.filters
        direction = _orthogonal(_MOMENTUM * self._velocity + gradients.filters)
        own.filters -= size * (direction + _DECAY * own.filters)

        self._steps += 1
        both = np.stack([gradients.gain, gradients.bias])
        self._means += 0.1 * (both - self._means)
        self._squares += max(0.01, 1 / self._steps) * (both * both - self._squares)
        gain, bias = 0.5 * size * self._means / (np.sqrt(self._squares) + 1e-8)
        own.gain -= gain
        own.bias -= bias


def _orthogonal(direction: Floats) -> Floats:
    """`direction` with all its singular values set to 1, so that rare patterns are learnt as fast
    as common ones."""
    powers, axes = np.linalg.eigh((direction @ direction.T).astype(float))
    whiten = axes / np.sqrt(powers.clip(0) + 1e-6 * powers[-1] + 1e-30) @ axes.T
    orthogonal: Floats = whiten.astype(np.float32) @ direction
    return orthogonal
