from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import correlate

from earpost.learning.examples import BACKGROUND, IGNORED, Budget, Example
from earpost.learning.net.layers import Layer, forward, lay_out
from earpost.stages import layered
from earpost.stages.background import Background
from earpost.stages.base import Shape
from earpost.stages.dct import Dct
from earpost.stages.fft import Fft
from earpost.stages.frame import Frame
from earpost.stages.level import Level
from earpost.stages.net import Net
from earpost_codegen.errors import EarpostError
from earpost_codegen.image import pack
from earpost_sim import kernel
from earpost_sim.stream import Stream
from support.emulated import assert_estimates_hold, assert_target_equals_twin, needs_gcc
from support.stages import assert_c_equals_twin, block_sizes, chain_of, signals, twin_and_reference

AMPLE = Budget(1e9, 10**6)
LAYERS = (
    Layer(channels=3, rows=3, bins=4, bin_step=2, pool=2),
    Layer(channels=4, rows=2, row_step=2, spacing=3, ahead=0, bins=2),
    Layer(channels=5, rows=3, spacing=2),
)
SPECTRA = Shape(
    100, classes=2, step=10, width=24, q=8, bits=15, hz=tuple(range(24)), kind="features"
)

layers = st.builds(
    Layer,
    channels=st.integers(1, 9),
    rows=st.integers(1, 4),
    ahead=st.none() | st.integers(0, 3),
    spacing=st.integers(1, 3),
    row_step=st.integers(1, 3),
    bins=st.integers(0, 6),
    bin_step=st.integers(1, 3),
    pool=st.integers(1, 3),
)


def chain(hidden=LAYERS, last=Background(neighbours=3, ridge=True), loudness=1):  # noqa: B008
    """A front end and a net with random weights."""
    front = Frame(length_s=0.128, hop_s=0.064), Fft(size=64), Level(), last
    empty = chain_of(*front, Net(layers=hidden, steps=1), rate_hz=500, classes=("a", "b"))
    rng = np.random.default_rng(0)
    rows = empty.run(Stream(rng.normal(0, 0.01, 3000)), stop=4).values
    example = Example(rows, np.full(len(rows), BACKGROUND, np.int8), "")
    weights = dict(empty.recipe.stages[4].fit([example], empty.recipe.shapes(2)[4], AMPLE, 0))
    weights["layer0"] = weights["layer0"] * loudness
    return replace(empty, weights={4: weights})


def blips(seed, *, synthetic=False):
    """Class 0 is a short line at any frequency, class 1 a click. A long line is background."""
    rng = np.random.default_rng(seed)
    rows, targets = rng.normal(size=(600, 24)), np.full(600, BACKGROUND, np.int8)
    for start in range(10, 570, 40):
        kind = rng.integers(3)
        length = (6, 2, 28)[kind]
        rows[start : start + length, slice(None) if kind == 1 else rng.integers(3, 18)] += 5
        if kind < 2:
            targets[start - 2 : start + length + 2] = IGNORED
            targets[start : start + length] = kind
    return Example(rows, targets, str(seed), synthetic=synthetic)


@settings(max_examples=40)
@given(st.lists(layers, max_size=4), st.sampled_from([1, 30]), signals(2500), block_sizes())
def test_the_c_equals_the_twin(hidden, loudness, samples, sizes):
    assert_c_equals_twin(chain(tuple(hidden), loudness=loudness).quantize(), samples, sizes)


@pytest.mark.parametrize("last", [Background(neighbours=3, ridge=True), Dct(coefficients=9)])
def test_the_twin_stays_close_to_the_reference(last):
    audio = np.random.default_rng(1).normal(0, 0.01, 8000)
    integer, reference = twin_and_reference(chain(last=last), audio)
    assert np.abs(integer - reference).mean() < 0.1 * reference.std(axis=0).min()


def test_a_layer_is_a_correlation_then_a_maximum():
    rng = np.random.default_rng(0)
    (layer,) = lay_out([Layer(channels=1, rows=3, bins=4, pool=2)], 2, 11)
    x, weights = rng.normal(size=(2, 11, 1, 9)), rng.normal(size=(1, 25))
    taps = weights[0, :-1].reshape(4, 3, 2).transpose(2, 0, 1)
    sums = correlate(np.pad(x[:, :, 0], [(0, 0), (0, 0), (1, 1)]), taps, "valid")[0]
    expected = sums.reshape(4, 2, 9).max(axis=1) + weights[0, -1]
    assert forward([layer], [weights], x)[0, :, 0] == pytest.approx(expected)


def test_scores_do_not_depend_on_how_the_reference_splits_a_recording(monkeypatch):
    audio = Stream(np.random.default_rng(1).normal(0, 0.01, 5000))
    whole = chain().run(audio).values
    monkeypatch.setattr(layered, "_BLOCK", 7)
    assert chain().run(audio).values == pytest.approx(whole, abs=1e-5)


def test_it_learns_two_classes_and_tells_a_short_line_from_a_long_one():
    stage = Net(steps=300)
    weights = stage.fit([blips(seed) for seed in range(40)], SPECTRA, AMPLE, 0)
    unseen = blips(99)
    scores = stage.run(Stream(unseen.rows, 10), SPECTRA, weights).values
    called = np.where(scores.max(axis=1) > 0, scores.argmax(axis=1), BACKGROUND)
    for target in (BACKGROUND, 0, 1):
        assert np.mean(called[unseen.targets[::2] == target] == target) > 0.85


def test_a_seed_fixes_the_weights_and_a_fold_ignores_what_it_leaves_out():
    stage = Net(layers=LAYERS, steps=5, tuning_steps=5)
    examples = [blips(0, synthetic=True), blips(1), blips(2)]
    without, whole = stage.fit_folds(examples, [{"2"}, ()], SPECTRA, AMPLE, 0)
    assert np.array_equal(without["layer0"], stage.fit(examples[:2], SPECTRA, AMPLE, 0)["layer0"])
    assert not np.array_equal(without["layer0"], whole["layer0"])
    assert not np.array_equal(whole["layer0"], stage.fit(examples, SPECTRA, AMPLE, 1)["layer0"])


def test_the_default_layers_are_thinned_to_fit_the_budget():
    stage = Net(steps=1)
    allowed = stage.cycles(SPECTRA, {}) / 2
    weights = stage.fit([blips(0)], SPECTRA, Budget(allowed, 10**6), 0)
    assert allowed / 2 < stage.cycles(SPECTRA, weights) <= allowed


def test_the_kernel_refuses_layers_that_do_not_fit_together():
    model = chain().quantize().integer
    *front, record = model.records
    for field in (0, 1, 2, 3, 5, 8, 9, 10):  # the others only change the timing
        changed = record.layers.copy()
        changed[field] += 5
        with pytest.raises(EarpostError):
            kernel.inspect(pack(replace(model, records=(*front, replace(record, layers=changed)))))


@needs_gcc
@pytest.mark.parametrize("hidden", [LAYERS, None])
def test_the_cycle_estimate_holds(hidden):
    assert_estimates_hold(chain(hidden).quantize())


@needs_gcc
@pytest.mark.parametrize("loudness", [1, 30])
def test_the_assembly_equals_the_twin(loudness):
    samples = np.random.default_rng(0).integers(-(2**26), 2**26, 1500, np.int32)
    assert_target_equals_twin("m0", chain(loudness=loudness).quantize(), samples)
