from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from earpost.annotations import Label
from earpost.chain import Chain
from earpost.learning.examples import BACKGROUND
from earpost.learning.net.descent import ABSENT, UNKNOWN
from earpost.learning.net.sounds import Library, Picker
from earpost.learning.sampling import balanced_sample
from earpost.recipe import load_recipe
from earpost.stages.events import Events
from earpost.stages.polyphonic import Polyphonic
from earpost.training.detector.calibration import calibrate
from earpost.training.detector.examples import hear
from earpost.training.detector.excerpts import Excerpt
from earpost.training.detector.held_out import HeldOut, Scored
from earpost.training.detector.listening import levels_of, sound_of
from earpost.training.detector.settings import DetectorTraining
from earpost_sim.stream import Stream

CHAIN = Chain(load_recipe("rumble-2015"), ("rumble",), {})


def test_a_score_is_the_chance_that_its_event_is_a_call():
    """A bump of raw scores with a peak of x is a call with a chance of sigmoid(2 (x - 3))."""
    rng, shape = np.random.default_rng(0), CHAIN.shapes[-2]
    peaks = rng.uniform(0, 6, 600)
    is_call = rng.random(len(peaks)) < expit(2 * (peaks - 3))
    scores = np.full((len(peaks), 20), -1.0)
    scores[:, 6:14] = peaks[:, None]
    targets = np.full(scores.shape, BACKGROUND, np.int8)
    targets[is_call, 6:14] = 0
    first_rows = 20 * np.flatnonzero(is_call) + 6
    labels = tuple(Label(x / shape.per_s, (x + 8) / shape.per_s, "rumble") for x in first_rows)
    excerpt = Excerpt(None, scores.size / shape.per_s, "", labels)
    scored = Scored(excerpt, Stream(scores.reshape(-1, 1), shape.step), targets.ravel())
    weights = calibrate(HeldOut(CHAIN, [scored]))
    tried = np.array([2, 3, 4])
    chances = expit(weights["slope"] * tried + weights["offset"])
    assert chances == pytest.approx(expit(2 * (tried - 3)), abs=0.08)


def test_rows_rejected_on_review_are_all_trained_on_and_weigh_more():
    audio = np.random.default_rng(0).normal(0, 0.01, round(120 * CHAIN.entry_rate_hz))
    excerpt = Excerpt(None, 120, "", (Label(10, 14, "rumble"),), rejected=((60, 63),))
    heard = hear(CHAIN, excerpt, audio, DetectorTraining())
    times_s = heard.stream.at / CHAIN.recipe.rate_hz
    rejected = heard.example.rows[(times_s >= 60) & (times_s <= 63)]
    sample = balanced_sample([heard.example], most=100, seed=0)
    drawn = np.isin(sample.rows[:, 0], rejected[:, 0])
    ordinary = ~drawn & (sample.targets == BACKGROUND)
    assert drawn.sum() == len(rejected) > 10
    assert sample.weights[drawn].min() > 2 * sample.weights[ordinary].max()


def test_each_class_has_its_own_calibration_so_that_a_score_means_the_same_for_all():
    """The second class's raw scores run 3 higher than the first's for the same chance."""
    recipe = replace(CHAIN.recipe, stages=(*CHAIN.recipe.stages[:-1], Polyphonic()))
    chain, rng = Chain(recipe, ("low", "high"), {}), np.random.default_rng(0)
    peaks = rng.uniform(-6, 6, (1500, 2))
    scored = []
    for row, called in zip(peaks, rng.random(peaks.shape) < expit(peaks), strict=True):
        labels = tuple(Label(0, 1, name) for name in np.array(chain.classes)[called])
        scores = Stream((row + np.array([0, 3]))[None], chain.shapes[-2].step)
        scored.append(Scored(Excerpt(None, 1, "", labels, by_clip=True), scores, np.zeros(1)))
    weights = calibrate(HeldOut(chain, scored))
    for raw in (-1.5, 0, 1.5):
        chances = expit(weights["slope"] * np.array([raw, raw + 3]) + weights["offset"])
        assert chances == pytest.approx(expit(raw), abs=0.08)
    assert weights["threshold"].shape == (2,)


@pytest.mark.parametrize("kind", [Events, Polyphonic])
@pytest.mark.parametrize("seed", range(4))
def test_held_out_excerpts_get_the_detections_that_each_would_get_alone(kind, seed):
    rng = np.random.default_rng(seed)
    stage = kind(smooth_s=0.5, join_s=0.3, shortest_s=0.9, longest_s=3, before_s=0.6)
    chain = Chain(replace(CHAIN.recipe, stages=(*CHAIN.recipe.stages[:-1], stage)), ("a", "b"), {})
    source, scored = chain.shapes[-2], []
    for rows in [0, *rng.integers(200, size=30)]:
        scores = Stream(rng.normal(size=(rows, 2)).cumsum(axis=0), source.step, source.step // 2)
        scored.append(Scored(Excerpt(None, 100, ""), scores, np.zeros(rows)))
    levels = {"hold": 0.5, "slope": 1.0, "offset": -1.0, "threshold": rng.uniform(0.2, 0.8)}
    weights = {name: np.array(value) for name, value in levels.items()}
    held, count = HeldOut(chain, scored), 0
    for each, (_, together) in zip(scored, held.detections(weights), strict=True):
        alone = chain.detections(stage.run(each.scores, source, weights))
        assert [(x.span, x.name) for x in together] == [(x.span, x.name) for x in alone]
        assert [x.score for x in together] == pytest.approx([x.score for x in alone])
        count += len(alone)
    assert count > 10


def test_a_rejection_is_taught_as_no_call_of_its_own_class_alone():
    chain = Chain(load_recipe("rumble"), ("frog", "owl"), {})
    labels = (Label(2, 4, "frog"), Label(6, 8, "owl"))
    judged = {"rejected": ((20, 23),), "partly_checked": (Label(20, 23, "owl"),)}
    excerpt = Excerpt(None, 30, "", labels, **judged)
    audio = np.random.default_rng(0).normal(0, 0.01, round(30 * chain.entry_rate_hz))
    sound = sound_of(chain, excerpt, levels_of(chain, audio))
    assert {tuple(row) for row in sound.targets[sound.hard][1:-1]} == {(UNKNOWN, ABSENT)}
    drawn = Picker(Library([sound])).quiet.draw(np.random.default_rng(0), 300)
    assert sound.hard[drawn].mean() > 0.3
