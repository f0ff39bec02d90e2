import csv
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from earpost.cli import cli
from earpost.detection import detect_file
from earpost.gateway.rows import StoredDetection
from earpost.gateway.store import Store
from earpost.io.dataset import load_dataset
from earpost.model import load_model
from earpost.recipe import load_recipe
from earpost.track.hearing import frame_blocks
from earpost.track.tracker import Tracker, TrackerTraining
from earpost.training import summary, train
from earpost_codegen.errors import EarpostError
from support.birds import RATE_HZ, SYLLABLE_S, onsets, sing, write_soloists, write_table
from support.detector import easy_scene, small_model

PNG = b"\x89PNG"


def earpost(*args):
    result = CliRunner().invoke(cli, list(map(str, args)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def rows_of(path):
    with path.open() as stream:
        return list(csv.DictReader(stream, delimiter="," if path.suffix == ".csv" else "\t"))


@pytest.fixture(scope="module")
def soloists(tmp_path_factory):
    return write_soloists(tmp_path_factory.mktemp("track") / "soloists")


@pytest.fixture(scope="module")
def model(soloists):
    path = soloists.with_name("birds.earpost")
    earpost("train", soloists, "--preset", "track", "-o", path)
    return path


@pytest.fixture(scope="module")
def duet(soloists):
    """A recording, and the onset and singer of each syllable. The first bird sings twice."""
    rng, path = np.random.default_rng(1), soloists.with_name("duet.wav")
    first, second = np.r_[onsets(rng, 0.5, 10), onsets(rng, 7, 6)], onsets(rng, 1.38, 10)
    audio = sing(rng, 10, (first, 3600, 0.2), (second, 4400, 0.08), ([5.7], 4000, 0.1))
    soundfile.write(path, audio, RATE_HZ)
    truth = [*((s, "1") for s in first), *((s, "2") for s in second), (5.7, "clutter")]
    return path, *zip(*sorted(truth), strict=True)


@pytest.mark.parametrize("options", [[], ["--greedy", "--no-picture"]])
def test_each_syllable_of_a_duet_goes_to_its_bird(model, duet, tmp_path, options):
    path, starts_s, birds = duet
    said = earpost("track", model, path, "-o", tmp_path / "out.txt", *options)
    rows = rows_of(tmp_path / "out.txt")
    assert "2 birds, at most 2 at once; 3 songs" in said
    assert tuple(row["Bird"] for row in rows) == birds
    assert [float(row["File Offset (s)"]) for row in rows] == pytest.approx(starts_s, abs=0.015)
    counts = [row["birds_singing"] for row in rows_of(tmp_path / "out.counts.csv")]
    assert "".join(counts) == "0121010"
    assert (tmp_path / "out.tracks.png").exists() == (not options)


def test_a_label_table_gives_the_syllables_and_keeps_its_times(model, duet, tmp_path):
    path, starts_s, birds = duet
    sloppy_s = starts_s + np.random.default_rng(2).uniform(-0.03, 0.03, len(starts_s))
    table = write_table(tmp_path / "boxes.txt", {path: sloppy_s})
    earpost("track", model, path, "--labels", table, "-o", tmp_path / "out.txt", "--no-picture")
    rows = rows_of(tmp_path / "out.txt")
    assert tuple(row["Bird"] for row in rows) == birds
    assert [float(row["File Offset (s)"]) for row in rows] == pytest.approx(sloppy_s, abs=1e-4)
    with pytest.raises(EarpostError, match="holds labels"):
        earpost("track", model, path, "-o", table)


def test_a_table_in_another_folder_labels_a_recording_given_by_its_bare_name(
    model, duet, tmp_path, monkeypatch
):
    path, starts_s, _ = duet
    table = tmp_path / "boxes.csv"
    rows = (f"{path.name},{start_s},{start_s + 0.15},chip\n" for start_s in starts_s)
    table.write_text("file,start_s,end_s,label\n" + "".join(rows))
    monkeypatch.chdir(path.parent)
    output = tmp_path / "out.txt"
    earpost("track", model, path.name, "--labels", table, "-o", output, "--no-picture")
    assert len(rows_of(output)) == len(starts_s)


def test_any_detector_gives_the_syllables(model, tmp_path):
    path, detector = tmp_path / "rumbles.wav", tmp_path / "rumble.earpost"
    soundfile.write(path, easy_scene(50).audio, 2000)
    small_model().save(detector)
    earpost("track", model, path, "--detector", detector, "-o", tmp_path / "o.txt", "--no-picture")
    expected = [each.start_s for each in detect_file(small_model(), path)]
    starts_s = [float(row["File Offset (s)"]) for row in rows_of(tmp_path / "o.txt")]
    assert expected
    assert starts_s == pytest.approx(expected, abs=1e-4)
    with pytest.raises(EarpostError, match="does not track"):
        Tracker.of(small_model())
    with pytest.raises(EarpostError, match="2000 Hz it lacks"):
        earpost("track", model, path, "-o", tmp_path / "o.txt")


def test_stored_detections_are_followed_by_rhythm(model, tmp_path):
    with Store(tmp_path / "posts.db") as store:
        for index in range(20):
            time = 1_800_000_000 + index // 2 * 0.35 + index % 2 * 0.16
            store.add(StoredDetection("hedge", time, SYLLABLE_S, "chip", 0.9, "serial"))
    earpost("track", model, "--db", tmp_path / "posts.db", "-o", tmp_path / "out.txt")
    rows = rows_of(tmp_path / "out.txt")
    assert [row["Bird"] for row in rows] == ["1", "2"] * 10
    assert rows[1]["Time (UTC)"] == "2027-01-15T08:00:00.160+00:00"


def test_silent_short_and_broken_files_stop_nothing(model, duet, tmp_path):
    soundfile.write(tmp_path / "silent.wav", np.zeros(RATE_HZ), RATE_HZ)
    soundfile.write(tmp_path / "short.wav", np.full(3, 0.5), RATE_HZ)
    (tmp_path / "broken.wav").write_text("not audio")
    with pytest.raises(EarpostError, match="1 file failed"):
        earpost("track", model, tmp_path, duet[0], "-o", tmp_path / "out.txt")
    assert len(rows_of(tmp_path / "out.txt")) == len(duet[1])
    assert [p.read_bytes()[:4] for p in (tmp_path / "out.tracks").iterdir()] == [PNG] * 3


def test_a_long_song_is_heard_whole_whatever_the_blocks_and_gain(model):
    rng, finder = np.random.default_rng(3), Tracker.of(load_model(model)).finder
    starts_s = onsets(rng, 0, 170)
    audio = sing(rng, starts_s[-1] + SYLLABLE_S + 0.001, (starts_s, 4000, 0.1))
    heard = list(frame_blocks(finder.framing, [audio]))
    whole = finder.find(heard)
    parts = finder.find(frame_blocks(finder.framing, np.array_split(audio / 64, 23)))
    assert len(heard) > 2
    assert [box.start_s for box in whole.boxes] == pytest.approx(starts_s, abs=0.015)
    assert parts.boxes == whole.boxes
    assert np.allclose(parts.events.features, whole.events.features, atol=1e-3)


def test_training_repeats_and_validates_on_other_recordings(model, soloists):
    again = train(load_dataset(soloists), load_recipe("track"))
    assert again.to_bytes() == model.read_bytes()
    assert "20 of 20 boxes" in summary(again)
    assert load_recipe("track").training_as(TrackerTraining) == TrackerTraining()


def test_one_box_is_enough(soloists):
    dataset = load_dataset(soloists)
    only = replace(dataset.recordings[0], labels=dataset.recordings[0].labels[:1])
    trained = train(replace(dataset, recordings=(only,)), load_recipe("track"))
    assert "about 10 syllables, 0.32 s apart.\nNot validated" in summary(trained)


def test_a_damaged_model_is_refused(model):
    sound = load_model(model)
    for name, array in sound.arrays.items():
        for damaged in (array[:-1], array * np.nan):
            with pytest.raises(EarpostError, match="Train it again"):
                Tracker.of(replace(sound, arrays={**sound.arrays, name: damaged}))


def test_the_experiments_print_and_draw(soloists, tmp_path):
    said = earpost("track-experiments", soloists, "--draws", 1, "-o", tmp_path).splitlines()
    ours, baseline = (
        [float(cell) for cell in line.split()[-6::2]]
        for line in said
        if line.startswith(("F_trans from audio", "F_trans baseline"))
    )
    assert ours[0] > 0.9
    assert ours[2] > baseline[2]
    assert [path.read_bytes()[:4] for path in tmp_path.iterdir()] == [PNG] * 2


def test_fine_modulation_is_drawn(duet, tmp_path):
    earpost("modulation", duet[0], "-o", tmp_path / "sweeps.png")
    assert (tmp_path / "sweeps.png").read_bytes().startswith(PNG)
    with pytest.raises(EarpostError, match=r"lasts 10\.0 s"):
        earpost("modulation", duet[0], "--start", 11, "-o", tmp_path / "sweeps.png")
