"""Synthesized inputs, from seeds that no training or tuning has used.

Each maker writes one input at a path, given a size as jobs.toml words it. Long audio repeats a few
scenes, and large folders hold links to a few files.
"""

import os
import time
from functools import cache

import numpy as np
import soundfile

from earpost.annotations import Label
from earpost.gateway.rows import StoredDetection
from earpost.gateway.store import Store
from earpost.io.dataset import load_dataset
from earpost.io.reviews import SAME_S
from earpost.io.tables import Entry, Selection, write_raven
from earpost.recipe import load_recipe
from earpost.synth import goose, impact, rumble
from earpost.training import train
from support import birds
from support.presets import full_size_model
from support.species import briefly_trained, species_folders, write_clips

SUFFIXES = {
    **dict.fromkeys(["model", "trained", "species"], ".earpost"),
    **dict.fromkeys(["rumbles", "geese", "blows"], ".wav"),
    "database": ".db",
    "site": ".toml",
}
SEED, SCENES, SCENE_S = 7_000_000, 20, 60
RATES_HZ = {rumble: 8000, goose: 16000, impact: 16000}


def count(size):
    """The number in a size, with hours as minutes."""
    number, unit, *_ = size.split()
    return int(number.replace(",", "")) * (60 if unit == "h" else 1)


@cache
def _scene(species, index, rate_hz, **options):
    return species.scene(SEED + index, duration_s=SCENE_S, rate_hz=rate_hz, **options)


def _write(path, parts, rate_hz):
    with soundfile.SoundFile(path, "w", rate_hz, 1, "PCM_16") as sound:
        for part in parts:
            sound.write((part.clip(-1, 1) * 32767).astype(np.int16))


def _recording(species, path, minutes, **options):
    rate_hz = RATES_HZ[species]
    scenes = (_scene(species, n % SCENES, rate_hz, **options) for n in range(minutes))
    _write(path, (scene.audio for scene in scenes), rate_hz)


def _folder(species, folder, files, rate_hz):
    """Recordings of a minute each. Returns their entries for a label table."""
    folder.mkdir()
    entries = []
    for index in range(files):
        scene, path = _scene(species, index % SCENES, rate_hz), folder / f"{index:04}.wav"
        if index < SCENES:
            _write(path, [scene.audio], rate_hz)
        else:
            os.link(folder / f"{index % SCENES:04}.wav", path)
        entries.append(Entry(path, SCENE_S, list(map(Selection, scene.labels))))
    return entries


def rumbles(path, size):
    _recording(rumble, path, count(size))


def geese(path, size):
    _recording(goose, path, count(size))


def blows(path, size):
    _recording(impact, path, count(size))


def card(folder, size):
    """As a recorder leaves it."""
    _folder(rumble, folder, count(size), 48000)


def season(folder, size):
    """Five sites, whose recorders each leave consecutive minutes."""
    entries = _folder(rumble, folder, count(size), 48000)
    for index, entry in enumerate(entries):
        site, minute = folder / f"site{index % 5}", index // 5
        site.mkdir(exist_ok=True)
        entry.path.rename(site / f"20240301_{minute // 60:02}{minute % 60:02}00.wav")


def labelled_rumbles(folder, size):
    write_raven(folder / "labels.txt", _folder(rumble, folder, count(size), RATES_HZ[rumble]))


def labelled_blows(folder, size):
    write_raven(folder / "labels.txt", _folder(impact, folder, count(size), RATES_HZ[impact]))


def long_table(folder, size):
    """Ten recordings, and a table with a label every few milliseconds."""
    entries, rows = _folder(rumble, folder, 10, RATES_HZ[rumble]), count(size)
    starts = (np.arange(rows // 10) * 500 / rows).tolist()
    selections = [
        Selection(Label(at, at + 2, f"call{n % 8}", 15, 90)) for n, at in enumerate(starts)
    ]
    write_raven(folder / "labels.txt", [Entry(x.path, SCENE_S, selections) for x in entries])


def with_background(folder, size):
    """Twenty labelled minutes, and recordings of an hour without a call."""
    entries = _folder(rumble, folder, SCENES, RATES_HZ[rumble])
    quiet = [folder / f"quiet{hour:02}.wav" for hour in range(count(size) // 60)]
    _recording(rumble, quiet[0], 60, calls_per_minute=0)
    for path in quiet[1:]:
        os.link(quiet[0], path)
    write_raven(folder / "labels.txt", entries + [Entry(path, 3600, []) for path in quiet])


def clips(folder, size):
    behaviours = list(goose.BEHAVIOURS)
    for index in range(count(size)):
        behaviour = behaviours[index % len(behaviours)]
        (folder / behaviour).mkdir(parents=True, exist_ok=True)
        clip = goose.clip(SEED + index, behaviour)
        _write(folder / behaviour / f"{index:04}.wav", [clip.audio], round(clip.rate_hz))


def examples(folder, size):
    """So many clips of one call, and as many of background."""
    write_clips(folder / "whoop", "whoop", count(size), SEED)
    write_clips(folder / "background", None, count(size), SEED)


def species(path, size):
    """The detector of two calls that is derived from so many clips of each."""
    briefly_trained(species_folders(path.with_suffix(""), count(size), SEED)).save(path)


def soloists(folder, size):
    birds.write_soloists(folder, count(size))


def _chorus(folder, singers, *, minutes=0, syllables=0):
    """chorus.wav and its labels.txt."""
    rng, voices = np.random.default_rng(SEED), []
    for pitch_hz in rng.uniform(3200, 5000, singers):
        songs = [birds.onsets(rng, 7 * n + rng.uniform(0.5, 4), 14) for n in range(8)]
        voices.append((np.concatenate(songs), pitch_hz, rng.uniform(0.02, 0.1)))
    starts = np.sort(np.concatenate([voice[0] for voice in voices]))
    starts = starts[np.diff(starts, prepend=0) > 2 * SAME_S]  # or they are read as one
    minutes = minutes or -(-syllables // len(starts))
    folder.mkdir()
    _write(folder / "chorus.wav", [birds.sing(rng, SCENE_S, *voices)] * minutes, birds.RATE_HZ)
    every = (SCENE_S * np.arange(minutes)[:, None] + starts).ravel()
    birds.write_table(folder / "labels.txt", {folder / "chorus.wav": every})


def duet(folder, size):
    _chorus(folder, 2, minutes=count(size))


def chorus(folder, size):
    """Fifteen birds, for as long as it takes them to sing so many syllables."""
    _chorus(folder, 15, syllables=count(size))


def database(path, size):
    """A week of ten posts."""
    rng = np.random.default_rng(SEED)
    times = time.time() - np.sort(rng.uniform(0, 7 * 86400, count(size)))[::-1]
    with Store(path) as store, store.transaction():
        for index, at in enumerate(times.tolist()):
            store.add(StoredDetection(f"post{index % 10}", at, 3.0, "rumble", 0.9, "serial"))


def site(path, size):
    """Radio posts, whose alerts go to a program that does nothing."""
    head = 'model = "rumble"\nradio = {region = "EU868"}\n'
    output = 'outputs.nowhere = {kind = "command", run = ["true"]}\n'
    path.write_text(head + output + "".join(f"[posts.p{n}]\n" for n in range(count(size))))


def model(path, preset):
    """As large as the preset allows, and fitted to noise."""
    full_size_model(preset).save(path)


def trained(path, preset):
    data = path.with_suffix("")
    if preset == "track":
        soloists(data, "4 files")
    elif preset == "rumble-2015":
        labelled_rumbles(data, "20 files")
    else:
        clips(data, "30 clips")
    train(load_dataset(data), load_recipe(preset)).save(path)
