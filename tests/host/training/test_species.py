"""Training with no preset, from labels by clip."""

import numpy as np
import pytest
import soundfile

from earpost.annotations import Dataset
from earpost.chain import Chain
from earpost.detection.operating import thresholds_of
from earpost.io.dataset import load_dataset
from earpost.recipe import load_recipe
from earpost.training import summary, train
from earpost.training.call_traits import call_traits
from earpost.training.choice import recipes_to_try, task_of
from earpost.training.detector.listening import net_index
from earpost.training.detector.rehearsal import rehearsal_sounds
from earpost.training.recordings import with_background, without_slow_recordings
from earpost_codegen.errors import EarpostError
from support.detector import easy_folder
from support.species import (
    CALL_S,
    RATE_HZ,
    briefly_trained,
    sounding,
    species_folders,
    species_model,
    write_clips,
)


def heard(model, calls, duration_s=60):
    audio = sounding(np.random.default_rng(5), duration_s, calls)
    return model.detect(audio, rate_hz=RATE_HZ)


def test_the_band_and_the_length_of_a_call_are_found_from_clips(tmp_path):
    write_clips(tmp_path / "peep", "peep", 10)
    write_clips(tmp_path / "background", None, 10)
    traits = call_traits(load_dataset(tmp_path))
    assert 700 < traits.band_hz[0] < 1150 < 1500 < traits.band_hz[1] < 2600
    assert CALL_S / 4 < traits.call_s < 1.5 * CALL_S and not traits.steady


def test_folders_give_a_detector_unless_every_clip_is_one_of_several_classes(tmp_path):
    def task(**options):
        dataset = load_dataset(tmp_path, **options)
        return task_of(dataset, recipes_to_try(dataset)[0])

    for name in ("whoop", "peep"):
        write_clips(tmp_path / name, name, 4)
    assert (task(), task(labels=["peep"])) == ("classify", "detect")
    write_clips(tmp_path / "background", None, 4)
    assert task() == "detect"


def test_a_detector_from_clips(tmp_path):
    """One test, since each process that needs the model has to train it."""
    model = species_model()
    calls = [(10, "whoop"), (20, "hum"), (30, "peep"), (45, "whoop"), (45, "peep")]
    found = heard(model, calls)
    wanted = sorted((name, start_s) for start_s, name in calls if name != "hum")
    assert sorted(call.name for call in found) == [name for name, _ in wanted]
    for call, (_, start_s) in zip(sorted(found, key=lambda x: x.name), wanted, strict=True):
        assert call.start_s < start_s + CALL_S and start_s < call.end_s < start_s + 3

    unseen = species_folders(tmp_path, 10, seed=1)
    tested = model.evaluate(unseen).as_dict()["f1"]
    assert tested >= 0.9 and abs(model.validation.f1 - tested) <= 0.1
    assert {row.label for row in model.classify(unseen / "peep")} == {"peep"}
    assert not model.verify(unseen / "whoop/1_0.wav").problem
    assert set(thresholds_of(model)) == {"whoop", "peep"}
    assert "cannot be trusted" in summary(model) and "under 30 calls" in summary(model)

    kept = rehearsal_sounds(model.weights(net_index(Chain.of(model))))
    assert np.sum([sound.targets.any(axis=0) for sound in kept], axis=0).tolist() == [12, 12]


@pytest.mark.system
def test_a_folder_of_ten_examples_is_enough(tmp_path):
    model = briefly_trained(write_clips(tmp_path / "whoop", "whoop", 10), steps=200)
    found = heard(model, [(10, "whoop"), (25, "peep"), (40, "whoop")])
    assert [round(call.start_s, -1) for call in found] == [10, 40]
    assert "no audio without calls" in summary(model)


def test_audio_that_the_user_adds_is_background(tmp_path):
    dataset = load_dataset(write_clips(tmp_path / "whoop", "whoop", 3))
    added = with_background(dataset, write_clips(tmp_path / "night", None, 2))
    assert [len(each.labels) for each in added.recordings] == [1, 1, 1, 0, 0]
    with pytest.raises(EarpostError, match="is labelled whoop, so it is no background"):
        with_background(dataset, tmp_path)


def test_recordings_in_which_a_table_marks_a_call_are_no_background(tmp_path, caplog):
    easy_folder(tmp_path, range(2))
    write_clips(tmp_path / "first night", None, 2)
    write_clips(tmp_path / "second night", None, 1)
    added = with_background(Dataset((), ()), tmp_path).recordings
    assert [each.path.parent.name for each in added] == [*["first night"] * 2, "second night"]
    assert "2 recordings in which a table marks a call" in caplog.text


@pytest.mark.parametrize(("name", "left_out"), [("peep", True), ("whoop", False)])
def test_one_slow_recording_is_left_out_if_it_would_narrow_the_band(
    tmp_path, caplog, name, left_out
):
    write_clips(tmp_path / name, name, 13)
    write_clips(tmp_path / name, name, 1, seed=1, rate_hz=2000 if left_out else 4000)
    write_clips(tmp_path / "background", None, 6)
    kept = without_slow_recordings(load_dataset(tmp_path), None)
    assert len(kept.recordings) == 20 - left_out
    assert ("1_0.wav" in caplog.text) == left_out


@pytest.mark.parametrize("hold_calls", [True, False])
def test_recordings_that_no_label_names_are_left_out_if_they_hold_calls(
    tmp_path, caplog, hold_calls
):
    easy_folder(tmp_path, range(9))
    table = tmp_path / "labels.txt"
    unnamed = [f"scene_0{index}.wav" for index in range(5, 9)]
    rows = table.read_text().splitlines(keepends=True)
    table.write_text("".join(row for row in rows if not any(name in row for name in unnamed)))
    for name in () if hold_calls else unnamed:
        soundfile.write(tmp_path / name, np.random.default_rng(0).normal(0, 0.01, 60_000), 2000)
    model = train(tmp_path, load_recipe("rumble-2015").changed("svm", vectors=40, rows=600))
    assert ("Left out the 4 recordings" in caplog.text) == hold_calls
    assert model.validation.hours == pytest.approx((5 if hold_calls else 9) * 30 / 3600, abs=1e-4)
