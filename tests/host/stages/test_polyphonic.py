import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import label

from earpost.detection import detect_samples
from earpost.detection.operating import threshold_of, thresholds_of, with_threshold
from earpost.recipe import load_recipe
from earpost.stages.base import Shape
from earpost.stages.polyphonic import Polyphonic
from earpost_sim.node.messages import DetectionReport
from earpost_sim.node.wire import Command
from earpost_sim.stream import Stream, to_samples
from earpost_sim.twin import run_stage
from support.emulated import assert_target_equals_twin, needs_gcc
from support.nets import as_detector, with_narrow_net
from support.posts import CLASSES, RATE_HZ, LoggedBoard, tone_chain, tones
from support.presets import busy_audio
from support.stages import assert_c_equals_twin, block_sizes, signals

SOURCE = Shape(1000, classes=3, step=100, width=3, q=8, bits=15, kind="scores")
STAGE = Polyphonic(smooth_s=0.1, shortest_s=0.15)
DUET = tones(3, (1, "landing"), (1.1, "flushing"))


def both_forms(stage, scores, **levels):
    """The events of the float reference, and those of the twin in the same units."""
    weights = {name: np.array(value) for name, value in levels.items()}
    rows = Stream(np.rint(256 * scores).astype(int), 100, 50)
    twin = run_stage(stage.quantize(SOURCE, weights), rows)
    reference = stage.run(rows.holding(rows.values / 256), SOURCE, weights)
    return reference, twin.holding(stage.decode(twin.values, SOURCE))


def duet_model(**levels):
    """The middle class is silenced, since its bin hears both of its neighbours."""
    return tone_chain(STAGE, offset=[-13, -50, -13], **levels).quantize()


def test_each_class_has_the_events_that_its_own_column_and_levels_give():
    scores = np.random.default_rng(0).integers(-6, 6, (300, 3)) + 0.5
    holds, slopes, offsets = [0, 2, -1], [1, 0.5, 0.8], [-2, 0, -1]
    thresholds, expected = [0.5, 0.9, 0.6], set()
    for index, column in enumerate(scores.T):
        chances = 1 / (1 + np.exp(-(slopes[index] * column + offsets[index])))
        runs, count = label(column >= holds[index])
        for rows in (np.flatnonzero(runs == run + 1) for run in range(count)):
            if chances[rows].max() >= thresholds[index]:
                expected.add((100 * rows[0], index, 100 * len(rows)))
    levels = {"hold": holds, "slope": slopes, "offset": offsets, "threshold": thresholds}
    reference, twin = both_forms(Polyphonic(), scores, **levels)
    assert set(zip(twin.at, twin.values[:, 0], twin.values[:, 2], strict=True)) == expected
    np.testing.assert_allclose(twin.values, reference.values, atol=0.002)


def test_scores_stay_in_order_far_past_where_a_16_bit_sigmoid_is_flat():
    peaks = np.arange(-10.0, 19)
    scores = np.full((2 * len(peaks), 3), -100.0)
    scores[::2, 0] = peaks
    for found in both_forms(Polyphonic(), scores, hold=0, slope=1, offset=0, threshold=0.001):
        assert len(found.values) == len(peaks)
        assert (np.diff(found.values[:, 1]) > 0).all()


@settings(max_examples=40)
@given(
    st.builds(
        Polyphonic,
        smooth_s=st.sampled_from([0, 0.08, 0.6]),
        join_s=st.sampled_from([0, 0.05, 0.7]),
        shortest_s=st.sampled_from([0, 0.1]),
        longest_s=st.sampled_from([0.1, 0.2, 10]),
    ),
    st.lists(st.floats(0, 1), min_size=3, max_size=3),
    signals(12_000),
    block_sizes(),
)
def test_the_c_equals_the_twin(stage, shares, samples, sizes):
    shares = np.array(shares)
    chain = tone_chain(stage, hold=8 + 20 * shares, slope=1 - shares / 2, threshold=shares[::-1])
    assert_c_equals_twin(chain.quantize(), samples + tones(3)[: len(samples)] // 2, sizes)


def test_rows_from_a_trigger_each_give_an_event_for_every_class_that_passes():
    chain = with_narrow_net(load_recipe("axe").stages[:5], [], rate_hz=16000)
    model = as_detector(chain, Polyphonic(after_s=0.2), slope=0.1, threshold=0.01)
    *_, scores, events = assert_c_equals_twin(model, to_samples(busy_audio(16000, 3)))
    assert events.values[:, 0].tolist() == [0, 1] * len(scores.values) != []


def test_one_threshold_overrides_that_of_every_class():
    model = duet_model(threshold=[0.5, 0.25, 0.9999])

    def names(model):
        return [each.name for each in detect_samples(model, DUET, RATE_HZ)]

    assert list(thresholds_of(model).values()) == pytest.approx([0.5, 0.25, 0.9999], abs=1e-4)
    assert (threshold_of(model), names(model)) == (0.25, ["landing"])
    assert thresholds_of(with_threshold(model, 0.5)) == dict.fromkeys(CLASSES, 0.5)
    assert names(with_threshold(model, 0.5)) == ["landing", "flushing"]


def test_a_board_keeps_each_threshold_until_it_is_given_one_for_all():
    post = LoggedBoard(image=duet_model(threshold=[0.5, 0.5, 0.9999]).image)
    for threshold_q16 in (0, 2**15, 0):
        post.ask(Command.THRESHOLD, threshold_q16)
        post.play(DUET)
    heard = [found.class_name for found in post.said(DetectionReport)]
    assert heard == ["landing", "landing", "flushing", "landing"]


@needs_gcc
def test_the_m0_equals_the_twin():
    assert len(assert_target_equals_twin("m0", duet_model(), DUET)[-1].values) == 2
