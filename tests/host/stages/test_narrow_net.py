from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earpost.learning.net.costs import flash_bytes
from earpost.learning.net.layers import Layer, forward, lay_out
from earpost.learning.net.narrow import rounded
from earpost.recipe import load_recipe
from earpost.stages.layered import matrices_of
from earpost.stages.net import Net
from earpost.stages.polyphonic import Polyphonic
from earpost_codegen.errors import EarpostError
from earpost_codegen.image import pack, pack_fields
from earpost_sim import kernel
from earpost_sim.stream import to_samples
from support.emulated import assert_estimates_hold, assert_target_equals_twin, needs_gcc
from support.nets import (
    FRONT,
    LAYERS,
    as_detector,
    bird_net,
    net_cost,
    rumble_net,
    small_net,
    with_narrow_net,
)
from support.presets import busy_audio
from support.stages import (
    assert_c_equals_twin,
    block_sizes,
    chain_of,
    signals,
    snr_db,
    twin_and_reference,
)

layers = st.builds(
    Layer,
    channels=st.sampled_from([1, 3, 8, 8, 13, 16]),
    rows=st.integers(1, 4),
    ahead=st.none() | st.integers(0, 3),
    spacing=st.integers(1, 3),
    row_step=st.integers(1, 3),
    bins=st.integers(0, 6),
    bin_step=st.integers(1, 3),
    pool=st.integers(1, 3),
)


@st.composite
def nets(draw):
    hidden = []
    for layer in draw(st.lists(layers, max_size=4)):
        hidden.append(layer)
        if draw(st.booleans()):
            timing = {"rows": layer.rows, "ahead": layer.ahead, "spacing": layer.spacing}
            hidden.append(Layer(channels=layer.channels, bins=1, residual=True, **timing))
    return hidden


def at_the_bound(sign):
    """A model whose second layer fills a lane, since every input to it is at the ceiling."""
    filled = small_net([Layer(channels=16, bins=3), Layer(channels=8, bins=9)])
    weights = filled.weights[4]
    weights["layer0"][:, -1] = 1000
    weights["layer1"][:, :-1] = 0
    weights["layer1"][:, [0, 5, 71, 72, 100, 143]] = sign * np.resize([0.05, 0.05, -0.05], (8, 1))
    weights["layer1"][:, -1] = 4
    return filled.quantize()


@settings(max_examples=40)
@given(nets(), st.sampled_from([1, 2, 11]), st.sampled_from([1, 5]), signals(2500), block_sizes())
def test_the_c_equals_the_twin(hidden, classes, loudness, samples, sizes):
    model = small_net(hidden, classes=classes, loudness=loudness).quantize()
    assert_c_equals_twin(model, samples, sizes)


@needs_gcc
@pytest.mark.parametrize("options", [{}, {"loudness": 5}, {"dense": True}], ids=str)
@pytest.mark.parametrize("target", ["m0", "rv32"])
def test_a_board_equals_the_twin(target, options):
    assert_target_equals_twin(
        target, small_net(**options).quantize(), to_samples(busy_audio(500, 3))
    )


@needs_gcc
@pytest.mark.parametrize("sign", [1, -1])
def test_a_lane_that_is_filled_to_its_bound_does_not_overflow(sign):
    model, samples = at_the_bound(sign), to_samples(busy_audio(500, 1))
    second = model.integer.records[-1].weights[16 * 8 :][: 8 * 144].astype(int) - 128
    assert set(np.abs(second.reshape(2, 72, 8).sum(axis=1)).flat) == {32767 // 127}
    assert_c_equals_twin(model, samples)
    assert_target_equals_twin("m0", model, samples)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_kernel_refuses_weights_one_step_past_the_bound(sign):
    model = at_the_bound(sign).integer
    *front, record = model.records
    weights = record.weights.copy()
    weights[16 * 8 + 8] = 128 + sign
    with pytest.raises(EarpostError, match="do not fit together"):
        kernel.inspect(pack(replace(model, records=(*front, replace(record, weights=weights)))))


def test_it_takes_single_rows_after_a_trigger():
    hidden = [Layer(channels=16, bins=3, pool=2), Layer(channels=24)]
    model = with_narrow_net(load_recipe("axe").stages[:5], hidden, rate_hz=16000).quantize()
    scores = assert_c_equals_twin(model, to_samples(busy_audio(16000, 3)))[-1]
    assert len(scores.values) >= 3


def test_the_twin_stays_close_to_the_reference_and_closer_with_rounded_weights():
    exact, audio = small_net(LAYERS[:3], classes=12), busy_audio(500, 30)
    integer, reference = twin_and_reference(exact, audio)
    matrices = {f"layer{i}": rounded(each) for i, each in enumerate(matrices_of(exact.weights[4]))}
    _, aware = twin_and_reference(replace(exact, weights={4: exact.weights[4] | matrices}), audio)
    assert snr_db(integer, aware) > snr_db(integer, reference) + 3 > 23


@pytest.mark.parametrize("taps", [5, 32, 72, 144, 160, 216, 1000])
def test_rounding_keeps_each_channel_within_27_db_whatever_its_size(taps):
    sizes = np.logspace(-4, 2, 24)[:, None]
    matrix = np.random.default_rng(taps).normal(size=(24, taps + 1)) * sizes
    assert snr_db(rounded(matrix) / sizes, matrix / sizes) > 27
    assert not rounded(0 * matrix).any()


def test_a_residual_layer_adds_its_input_at_the_same_time_and_bin():
    (layer,) = lay_out([Layer(channels=2, rows=3, spacing=2, bins=1, residual=True)], 2, 5)
    x = np.random.default_rng(0).uniform(size=(2, 5, 1, 9))
    assert np.array_equal(forward([layer], [np.zeros((2, 7))], x), x)


def test_a_residual_layer_that_changes_shape_or_is_in_the_wide_net_is_refused():
    with pytest.raises(EarpostError, match=r"layer 2 residual.*channels = 8"):
        small_net([Layer(channels=8), Layer(channels=9, residual=True)])
    with pytest.raises(EarpostError, match="narrow_net"):
        chain_of(*FRONT, Net(layers=LAYERS), rate_hz=500).recipe.shapes()


def test_the_size_in_flash_is_known_from_the_layers():
    net = small_net()
    record_bytes = len(pack_fields(net.quantize().integer.records[-1]))
    assert flash_bytes(net.recipe.stages[-1].laid_out(net.shapes[4])) == record_bytes - 36


@needs_gcc
@pytest.mark.boards
@pytest.mark.parametrize(
    ("net", "dense", "budget"),
    [(rumble_net, True, 2.6), (bird_net, True, 2.5), (bird_net, False, 2.2)],
)
def test_a_product_keeps_to_its_budget_of_cycles(net, dense, budget):
    _, counted, estimate = net_cost(net(dense=dense).quantize())
    assert counted <= budget
    assert counted <= estimate <= 1.25 * counted


@needs_gcc
@pytest.mark.boards
@pytest.mark.parametrize("hidden", [LAYERS, LAYERS[:1], ()], ids=len)
def test_the_estimates_hold_when_everything_is_clipped(hidden):
    net = small_net(hidden, dense=True, classes=11)
    weights = net.weights[4]
    weights |= {"low": weights["low"] - 100, "high": weights["high"] - 100}
    for matrix in matrices_of(weights)[:-1]:
        matrix[:, -1] = 100
    assert_estimates_hold(as_detector(net, Polyphonic(smooth_s=0.5), slope=0.01))


@pytest.mark.boards
def test_the_esp32s_module_equals_the_twin():
    model = as_detector(small_net(), Polyphonic(), threshold=0.01)
    events = assert_target_equals_twin("xtensa", model, to_samples(busy_audio(500, 3)))[-1]
    assert set(events.values[:, 0]) == {0, 1}
