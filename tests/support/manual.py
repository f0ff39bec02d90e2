"""The manual's pages and examples, and synthesized stand-ins for the files that they name."""

import re
import shutil
from pathlib import Path

import numpy as np
import soundfile

from earpost.synth import goose, impact, village
from earpost.synth.folder import write_scenes
from earpost_codegen.sources import DEVICE
from support import birds, species
from support.cli import earpost
from support.flocks import glide_folders, goose_model
from support.gateways import running
from support.surveys import write_season

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

_FROM_THE_DEMO = {
    "recordings": "train",
    "my_recordings": "test",
    "my_labelled_folder": "train",
    "kept-aside": "test",
}


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.S | re.M)
    on_host = [(language, text) for language, text in found if "from machine import" not in text]
    return [(language, text) for language, text in on_host if language in languages]


def write_stand_ins(folder):
    earpost("demo", cwd=folder)
    for name, source in _FROM_THE_DEMO.items():
        shutil.copytree(folder / "demo" / source, folder / name)
    shutil.copy(folder / "demo/test/scene_00.wav", folder / "kept-aside/one.wav")
    shutil.copy(folder / "demo/model.earpost", folder)

    for name, seeds in {"chopping": range(6), "other-site": range(6, 8)}.items():
        write_scenes(folder / name, (impact.scene(s, duration_s=30, rate_hz=22050) for s in seeds))

    write_season(folder / "season")

    (folder / "quiet-nights").mkdir()
    for seed in range(4):
        night = village.scene(seed, duration_s=60, rate_hz=2000, calls_per_minute=0)
        soundfile.write(folder / f"quiet-nights/{seed}.wav", night.audio, 2000)

    for name, count in {"examples": 12, "more-examples": 6}.items():
        species.write_clips(folder / name / "whoop", "whoop", count, seed=count)
        species.write_clips(folder / name / "background", None, count, seed=count)
    (folder / "forest").mkdir()
    forest = species.sounding(np.random.default_rng(0), 60, [(12, "whoop"), (40, "whoop")])
    soundfile.write(folder / "forest/dawn.wav", forest, species.RATE_HZ)

    glide_folders(folder / "calls/train", range(8))
    glide_folders(folder / "calls/test", range(8, 12))
    shutil.copytree(folder / "calls/test/rising", folder / "new-clips")

    with running("simulate", "rumble", folder / "demo/test", "--speed", 200) as board:
        earpost("listen", board.stdout.readline().strip(), "--db", folder / "calls.db", "--once")

    goose_model().save(folder / "geese.earpost")
    write_scenes(folder / "field", [goose.scene(0, duration_s=40)])
    shutil.copy(DEVICE / "boards/pico.toml", folder / "my-board.toml")
    (folder / "deterrent.toml").write_text(blocks(ROOT / "docs/deterrent.md", "toml")[0][1])

    birds.write_soloists(folder / "chiffchaff", 7)
    rng = np.random.default_rng(0)
    duet = [(birds.onsets(rng, at_s, 12), hz, 0.1) for at_s, hz in [(0.5, 3600), (2.1, 4500)]]
    soundfile.write(folder / "dawn.wav", birds.sing(rng, 8, *duet), birds.RATE_HZ)
