"""Model files of format 1 must go on opening, and on giving the events that they gave.

Never make these files again to get a test to pass: users hold files like them. They are the
models of `support.models`, trained on synthesized audio, and `narrow` is a built-in rumble model
with the halve, octaves and narrow_net stages. The audio here depends on no code of ours.
"""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from earpost.detection import detect_reference
from earpost.model import load_model
from earpost.track.sources import track_file
from earpost.track.tracker import Tracker
from earpost.verification import verify_on
from earpost_sim.kernel import Kernel
from earpost_sim.targets import target
from support.recordings import save

STORED = Path(__file__).with_name("format-1")


def audio(rate_hz, duration_s, calls):
    """16-bit faint noise, with each of `calls`: its start and its samples."""
    samples = np.random.RandomState(0).normal(0, 0.001, duration_s * rate_hz)
    for start_s, call in calls:
        samples[round(start_s * rate_hz) :][: len(call)] += call
    return np.rint(2**15 * samples).astype(np.int16)


def rumble(from_hz, to_hz):
    phase = 2 * np.pi * np.cumsum(np.geomspace(from_hz, to_hz, 48_000)) / 16_000
    return 0.05 * np.hanning(48_000) ** 0.25 * sum(0.7**n * np.sin(n * phase) for n in range(7))


def rumbles():
    return audio(16_000, 20, [(3, rumble(18, 25)), (12, rumble(25, 18))])


def events(model):
    kernel = Kernel(model.image)
    kernel.push(rumbles().astype(np.int32) << 16)
    kernel.flush()
    return [list(event) for event in kernel.events]


def syllables(model, folder):
    """The onset in milliseconds and the bird of each syllable of one song."""
    time_s = np.arange(3600) / 24_000
    phase = 2 * np.pi * np.cumsum(4000 + 3000 * np.exp(-time_s / 0.012)) / 24_000
    chip = 0.1 * np.minimum(time_s / 0.003, 1) * (1 - time_s / 0.15) * np.sin(phase)
    song = audio(24_000, 4, [(0.5 + 0.35 * n, chip) for n in range(8)])
    found = track_file(Tracker.of(model), save(folder / "song.wav", song, 24_000)).tracking
    pairs = zip(found.syllables.boxes, found.birds, strict=True)
    return [[round(1000 * box.start_s), int(bird)] for box, bird in pairs]


def expected(name):
    return json.loads((STORED / "events.json").read_text())[name]


@pytest.mark.parametrize("name", ["detector", "classifier", "combined", "narrow"])
def test_a_stored_model_gives_its_events_and_agrees_with_its_float_weights(name, tmp_path):
    model = load_model(STORED / f"{name}.earpost")
    assert events(model) == expected(name) != []
    assert not verify_on(
        model, [save(tmp_path / "a.wav", rumbles(), 16_000)], target("host")
    ).problem


@pytest.mark.parametrize("name", ["detector", "classifier", "combined"])
def test_a_model_from_before_pieces_were_joined_still_reports_each_piece(name, tmp_path):
    model = load_model(STORED / f"{name}.earpost")
    samples = audio(16_000, 40, [(1 + 1.5 * n, rumble(18, 25)) for n in range(24)])
    path = save(tmp_path / "bout.wav", samples, 16_000)
    pieces = model.detect(path)
    assert len(pieces) == len(detect_reference(model, path)) >= 3
    assert max(each.end_s - each.start_s for each in pieces) < 10.1


def test_a_stored_tracker_follows_its_bird(tmp_path):
    found = syllables(load_model(STORED / "tracker.earpost"), tmp_path)
    assert np.array(found) == pytest.approx(np.array(expected("tracker")), rel=0.005)


@pytest.mark.parametrize("name", ["detector", "classifier", "combined", "tracker", "narrow"])
def test_a_stored_models_validation_figures_are_read_whole(name):
    def manifest(source):
        return json.loads(zipfile.ZipFile(source).read("model.json"))

    path = STORED / f"{name}.earpost"
    assert manifest(io.BytesIO(load_model(path).to_bytes())) == manifest(path)
