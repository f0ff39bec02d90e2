from dataclasses import replace

import numpy as np
import pytest

from earpost.annotations import Label
from earpost.chain import Chain
from earpost.model import load_model
from earpost.recipe import load_recipe
from earpost.synth import Scene
from earpost.training import train
from earpost.training.detector.augment import varied, with_strangers
from earpost.training.detector.examples import gather
from earpost.training.detector.settings import DetectorTraining
from earpost.training.detector.synthetic import excerpt_of
from earpost_codegen.errors import EarpostError
from support.detector import easy_folder

RATE_HZ = 1000
RECIPE = load_recipe("rumble")


def beeps(hz, group):
    """Forty seconds of noise with two labelled tones."""
    audio = np.random.default_rng(hz).normal(0, 0.001, 40 * RATE_HZ).astype(np.float32)
    for start in (5000, 25_000):
        audio[start : start + 1000] += 0.05 * np.sin(2 * np.pi * hz * np.arange(1000) / RATE_HZ)
    return excerpt_of(Scene(audio, RATE_HZ, (Label(5, 6, "beep"), Label(25, 26, "beep"))), group)


def copies(excerpt, speed):
    options = {"rate_hz": RATE_HZ, "band_hz": (10, 250), "speed": speed}
    return [
        varied(np.random.default_rng(seed), excerpt, [excerpt], **options) for seed in range(20)
    ]


def gathered(excerpts, classes=("beep",), recipe=RECIPE, **settings):
    training = DetectorTraining(**{"strangers": False} | settings)
    return gather(Chain(recipe, classes, {}), excerpts, training, 0)[1][len(excerpts) :]


def test_labels_follow_their_calls_through_every_change():
    made = copies(beeps(90, "a"), 0.2)
    assert max(len(excerpt.labels) for excerpt, _ in made) > 2
    for excerpt, audio in made:
        assert len(audio) == pytest.approx(excerpt.duration_s * RATE_HZ, abs=1)
        tone = np.exp(2j * np.pi * 90 * 40 / excerpt.duration_s * np.arange(len(audio)) / RATE_HZ)
        strength = np.abs(np.convolve(audio * tone, np.ones(300), "same"))
        distance = np.full(len(audio), np.inf)
        for label in excerpt.labels:
            middle = round((label.start_s + label.end_s) / 2 * RATE_HZ)
            assert strength[middle] > 6 * np.median(strength)
            distance = np.minimum(distance, np.abs(np.arange(len(audio)) - middle))
        assert strength[distance > 900].max() < 6 * np.median(strength)


def test_gain_and_pitch_vary():
    made = copies(beeps(90, "a"), 0.2)
    assert np.ptp([20 * np.log10(audio.std()) for _, audio in made]) > 15
    assert np.ptp([excerpt.duration_s for excerpt, _ in made]) > 8


def test_no_call_is_laid_over_audio_that_nobody_checked():
    partly = replace(beeps(90, "a"), checked=((0, 30),))
    assert max(label.end_s for excerpt, _ in copies(partly, 0) for label in excerpt.labels) < 30


def test_a_copy_holds_nothing_of_another_group():
    hz = np.array(RECIPE.shapes()[4].hz[:-24])
    for example in gathered([beeps(60, "60"), beeps(160, "160")], augment_hours=0.2):
        other = np.abs(hz - (220 - int(example.group))).argmin()
        assert example.rows[:, other].max() < 5.5


def test_copies_take_the_same_memory_however_long_the_recordings():
    few, many = ([beeps(90, str(index)) for index in range(count)] for count in (2, 20))
    assert len(gathered(few, augment_hours=0.1)) == len(gathered(many, augment_hours=0.1)) == 9


@pytest.mark.parametrize(
    ("name", "classes", "target"),
    [
        ("rumble", ("elephant",), 0),
        ("rumble", ("gun", "Low rumble"), 1),
        ("axe", ("saw", "Axe"), 1),
    ],
)
def test_synthesized_calls_take_the_users_class(name, classes, target):
    quiet = replace(beeps(90, "a"), labels=())
    recipe = load_recipe(name)
    synthesizer = recipe.training["synthesizer"]
    scenes = gathered([quiet], classes, recipe, synthesizer=synthesizer, synthetic_hours=0.05)
    assert all(example.synthetic and example.group != "a" for example in scenes)
    assert {int(t) for example in scenes for t in example.targets if t >= 0} == {target}


def test_scenes_are_left_out_with_a_warning_where_their_class_is_unclear(caplog):
    quiet = replace(beeps(90, "a"), labels=())
    assert not gathered([quiet], ("contact", "greeting"), synthesizer="rumble", synthetic_hours=1)
    assert "contact, greeting" in caplog.text


def test_an_unknown_synthesizer_is_named():
    with pytest.raises(EarpostError, match=r"'noise'.*Try: .*rumble"):
        gathered([beeps(90, "a")], synthesizer="noise")


def test_the_preset_starts_from_the_built_in_weights_only_where_they_fit(tmp_path):
    easy_folder(tmp_path, range(4))
    quick = RECIPE.changed("narrow_net", steps=2, tuning_steps=2)
    quick = replace(quick, training={"synthesizer": "rumble", "synthetic_hours": 0.03, "folds": 2})
    built_in = load_model("rumble").weights(5)["layer1"]

    def distance(recipe):
        return np.abs(train(tmp_path, recipe).weights(5)["layer1"] - built_in).max()

    assert distance(quick) < 0.01
    assert distance(quick.changed("octaves", low_hz=6, high_hz=229)) > 0.1


def test_strangers_are_laid_between_the_calls_as_background():
    excerpt = beeps(90, "a")
    audio = excerpt.load(RATE_HZ)
    added = with_strangers(np.random.default_rng(0), excerpt, RATE_HZ, (10, 250), 0.03) - audio
    assert np.abs(added).max() > 5 * audio[:4000].std()
    assert not added[5000:6000].any() and not added[25_000:26_000].any()
    assert DetectorTraining().strangers and len(gathered([excerpt], strangers=True)) == 6
