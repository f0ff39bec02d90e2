"""Logistic regression, forest, k nearest neighbours, naive Bayes and AdaBoost."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from sklearn.datasets import make_blobs
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from earpost.learning.examples import Budget, Example
from earpost.stages import stage_type
from earpost.stages.bands import Bands
from earpost.stages.base import Shape
from earpost.stages.fft import Fft
from earpost.stages.frame import Frame
from earpost.stages.standardise import Standardise
from earpost_codegen.image import pack_fields
from earpost_sim.stream import Stream, to_samples
from support.classifiers import classifier_chain, two_tones
from support.emulated import assert_target_equals_twin
from support.presets import busy_audio, fitted_model
from support.stages import assert_c_equals_twin, block_sizes, chain_of, signals, twin_and_reference

SOURCE = Shape(16000, step=1600, width=4, q=8, bits=11, kind="features")
PEERS = {
    "logistic": LogisticRegression(),
    "forest": RandomForestClassifier(
        50, max_depth=10, max_leaf_nodes=130, min_samples_leaf=2, random_state=0
    ),
    "knn": KNeighborsClassifier(9),
    "bayes": GaussianNB(),
    "adaboost": AdaBoostClassifier(DecisionTreeClassifier(max_depth=2), random_state=0),
}
each_kind = pytest.mark.parametrize("kind", PEERS)


@cache
def fitted(kind):
    return classifier_chain(stage_type(kind)())


def blobs():
    rows, targets = make_blobs(600, 4, centers=2, center_box=(-1.5, 1.5), random_state=3)
    return Example(np.rint(256 * rows).astype(np.float32) / 256, (targets - 1).astype(np.int8), "a")


@each_kind
def test_decisions_are_those_of_scikit_learn(kind):
    stage, example = stage_type(kind)(), blobs()
    rows = example.rows + np.random.default_rng(0).normal(0, 0.3, (600, 4)).astype(np.float32)
    weights = stage.fit([example], SOURCE, Budget(1e9, 10**6), 0)
    ours = stage.run(Stream(rows), SOURCE, weights).values[:, 0] > 0
    # A forest draws other rows when it is given weights, even equal ones.
    equal = {"sample_weight": np.ones(len(rows))} if kind == "forest" else {}
    theirs = PEERS[kind].fit(example.rows, example.targets, **equal).predict(rows) == 0
    assert 0.1 < theirs.mean() < 0.9
    assert np.mean(ours == theirs) >= 0.97


@pytest.mark.parametrize("kind", ["forest", "knn", "adaboost"])
def test_a_budget_is_kept(kind):
    stage = stage_type(kind)()
    small = stage.fit([blobs()], SOURCE, Budget(1e9, 600), 0)
    assert len(pack_fields(stage.quantize(SOURCE, small))) < 800
    assert stage.cycles(SOURCE, stage.fit([blobs()], SOURCE, Budget(1e5, 10**6), 0)) < 1.6e5


@each_kind
@settings(max_examples=8)
@given(signals(2000), block_sizes())
def test_c_equals_twin(kind, samples, sizes):
    assert_c_equals_twin(fitted(kind).quantize(), samples, sizes)


@each_kind
def test_m0_equals_twin(kind):
    assert_target_equals_twin("m0", fitted(kind).quantize(), to_samples(two_tones(2, seconds=2)[0]))


@pytest.mark.parametrize("kind", ["forest", "adaboost"])
def test_the_m0s_quicker_walk_for_one_class_equals_the_twin(kind):
    front = Frame(length_s=0.064, hop_s=0.064), Fft(size=64), Bands(bands=10), Standardise()
    model = fitted_model(chain_of(*front, stage_type(kind)(trees=7), rate_hz=1000).recipe)
    scores = assert_target_equals_twin("m0", model, to_samples(busy_audio(1000, 3)))[-1].values
    assert len(np.unique(scores)) > 3


@each_kind
def test_integer_and_float_name_the_same_classes(kind):
    audio, targets = two_tones(seed=1, seconds=30)
    integer, reference = (
        np.where(scores.max(axis=1) > 0, scores.argmax(axis=1), -1)
        for scores in twin_and_reference(fitted(kind), audio)
    )
    assert np.mean(reference == targets[25::25][: len(reference)]) > 0.85
    assert np.mean((integer == reference)[(integer >= 0) | (reference >= 0)]) >= 0.98
