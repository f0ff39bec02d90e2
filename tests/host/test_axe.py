"""Both axe presets: on synthesized scenes, and on the recordings of data/axe."""

from dataclasses import replace

import numpy as np
import pytest

from earpost.detection import detect_file, detect_reference
from earpost.evaluation import evaluate
from earpost.io.audio.reading import find_audio
from earpost.io.dataset import load_dataset
from earpost.recipe import load_recipe
from earpost.scoring.confusion import Confusion
from earpost.synth import impact
from earpost.synth.folder import write_scenes
from earpost.training import train
from earpost.training.choice import CLASSIFIERS, with_classifier
from earpost.training.detector.trainer import trials
from earpost.verification import verify_on
from earpost_sim.node.hardware import ALARM_PIN
from earpost_sim.node.messages import DetectionReport
from earpost_sim.stream import to_samples
from earpost_sim.targets import target
from support.posts import LoggedBoard

#: Tables 3 and 4 of the paper: TP, FN, TN, FP; then accuracy, recall, precision and F1 in percent.
PUBLISHED = {
    "forest": ((293, 1, 649, 9), (98.95, 99.66, 97.02, 98.32)),
    "knn": ((288, 6, 639, 19), (97.37, 97.96, 93.81, 95.84)),
    "svm": ((289, 5, 605, 53), (93.91, 98.30, 84.50, 90.88)),
    "adaboost": ((293, 1, 650, 8), (99.05, 99.66, 97.34, 98.49)),
    "bayes": ((290, 4, 623, 35), (95.90, 98.64, 89.23, 93.70)),
    "logistic": ((291, 3, 656, 2), (99.47, 98.98, 99.32, 99.15)),
}


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_the_papers_confusion_matrices_give_its_figures(classifier):
    (hits, misses, rejections, false), figures = PUBLISHED[classifier]
    found = Confusion(("axe", "other"), np.array([[hits, misses], [false, rejections]]))
    ours = [found.measures("axe")[x] for x in ("accuracy", "sensitivity", "precision", "f1")]
    assert 100 * np.array(ours) == pytest.approx(figures, abs=0.006)


def from_scenes(folder, scenes):
    """The descriptors of a blow and an SVM, having heard nothing but synthesized scenes."""
    made = (impact.scene(seed, duration_s=60, rate_hz=16000) for seed in range(scenes))
    write_scenes(folder, made)
    recipe = with_classifier(load_recipe("axe"), "svm")
    recipe = replace(recipe, training={"edge_s": 0.1, "folds": 3})
    return train(folder, recipe)


@pytest.fixture(scope="module")
def small_model(tmp_path_factory):
    return from_scenes(tmp_path_factory.mktemp("scenes"), 6)


def test_a_scene_depends_on_its_seed_alone():
    first, again, other = (impact.scene(seed, duration_s=5, rate_hz=8000) for seed in (1, 1, 2))
    assert np.array_equal(first.audio, again.audio)
    assert first.labels == again.labels != other.labels


def test_blows_are_told_from_their_confusers_at_another_site(small_model, tmp_path):
    write_scenes(tmp_path, [impact.scene(x, duration_s=40, rate_hz=16000) for x in (100, 101)])
    assert evaluate(small_model, load_dataset(tmp_path)).tally().f1 > 0.75


@pytest.mark.parametrize(("gap_s", "alarm"), [((2.5, 3.5), True), ((10, 10), False)])
def test_a_post_raises_its_alarm_for_chopping_and_not_for_lone_blows(small_model, gap_s, alarm):
    options = {"gap_s": gap_s, "blow_share": 1, "over_db": (25, 30)}
    post = LoggedBoard(image=small_model.image)
    post.play(to_samples(impact.scene(7, duration_s=31, rate_hz=16000, **options).audio))
    assert len(post.said(DetectionReport)) >= 3
    assert bool(post.hardware.pins.get(ALARM_PIN)) == alarm


@pytest.fixture(scope="module")
def data(shared):
    return shared / "data" / "axe"


def agreement(model, paths):
    """Of the blows that the integer or the float model reports, how many both do, of how many."""
    integer, reference = (
        {(path, round(x.start_s, 4)) for path in paths for x in detect(model, path)}
        for detect in (detect_file, detect_reference)
    )
    return len(integer & reference), len(integer | reference)


def assert_faithful(model, data):
    paths = find_audio([data / "train", data / "test"])
    both, either = agreement(model, paths)
    print(f"{model.recipe.name}: {both} of {either} decisions agree")
    assert both >= 0.98 * either > 0
    assert verify_on(model, paths[:1], target("m0"), seconds=3).problem is None


@pytest.mark.realdata
def test_descriptors_find_real_blows_having_heard_only_synthesized_ones(data, tmp_path):
    model = from_scenes(tmp_path, 30)
    tally = evaluate(model, load_dataset(data / "train")).tally()
    print(tally)
    assert tally.f1 >= 0.7


@pytest.mark.accuracy
def test_axe_on_recordings_that_it_has_not_heard(data):
    model = train(load_dataset(data / "train"), load_recipe("axe"))
    assert evaluate(model, load_dataset(data / "test"), collar_s=0.2).tally().f1 >= 0.78
    assert_faithful(model, data)


@pytest.mark.accuracy
def test_axe_paper_with_each_classifier_does_what_its_float_model_does(data):
    recipes = [with_classifier(load_recipe("axe-paper"), kind) for kind in CLASSIFIERS]
    for model in (each.model for each in trials(load_dataset(data / "train"), recipes, 0)):
        assert_faithful(model, data)
