"""The net's training pass, against finite differences and against the reference."""

import numpy as np
import pytest

from earpost.learning.net.descent import ABSENT, PRESENT, SOMEWHERE, UNKNOWN, loss
from earpost.learning.net.layers import CEILING, Layer, forward, lay_out
from earpost.learning.net.passes import LearningPass, Parameters

LAYERS = lay_out(
    [
        Layer(channels=3, rows=3, row_step=2, bins=3, bin_step=2, pool=2),
        Layer(channels=4, rows=2),
        Layer(channels=4, rows=3, spacing=2, residual=True),
        Layer(channels=2),
    ],
    2,
    11,
)


def random_parameters(rng):
    return [
        Parameters(
            rng.normal(0, 0.4, (layer.channels, layer.taps)),
            *rng.uniform(0.5, 1.5, (4, layer.channels, 1)),
        )
        for layer in LAYERS
    ]


@pytest.mark.parametrize("normalising", [False, True])
def test_gradients_match_finite_differences(normalising):
    rng = np.random.default_rng(0)
    parameters, maps = random_parameters(rng), rng.uniform(0, CEILING, (2, 11, 2, 15))
    targets = rng.integers(4, size=(2, 2, 4)).astype(np.int8).repeat(2, axis=2)

    def run():
        learning = LearningPass(LAYERS, parameters, normalising=normalising)
        return learning, *loss(learning.forward(maps), targets, np.array([0, 0.1]))

    learning, _, slope = run()
    for own, gradients in zip(parameters, learning.backward(slope), strict=True):
        for name in ("filters", "gain", "bias"):
            values, gradient = getattr(own, name), getattr(gradients, name)
            assert np.abs(gradient).max() > 1e-4
            for place in np.ndindex(values.shape):
                values[place] += 1e-6
                higher = run()[1]
                values[place] -= 2e-6
                lower = run()[1]
                values[place] += 1e-6
                assert gradient[place] == pytest.approx((higher - lower) / 2e-6, abs=1e-5)


def test_settled_batch_normalisation_folds_into_the_references_matrices():
    rng = np.random.default_rng(0)
    parameters, maps = random_parameters(rng), rng.uniform(0, CEILING, (2, 11, 3, 20))
    for _ in range(600):
        scores = LearningPass(LAYERS, parameters, normalising=True).forward(maps)
    folded = forward(LAYERS, [own.folded() for own in parameters], maps)[:, 0]
    assert folded == pytest.approx(scores, abs=1e-3)


def test_one_good_row_is_enough_for_a_clip_and_not_for_a_timed_call():
    scores = np.array([[[-9.0, 9.0, -9.0]]])

    def cost(target):
        return loss(scores, np.full(scores.shape, target, np.int8))[0]

    assert cost(SOMEWHERE) < 0.001 and cost(UNKNOWN) == 0
    assert cost(PRESENT) > 1 and cost(ABSENT) == pytest.approx(9, abs=0.01)
