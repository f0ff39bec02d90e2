"""The last step of docs/set-up-a-site.md, on a virtual post that has heard elephants."""

import shlex

import pytest
import soundfile

from earpost.gateway.store import read_detections
from earpost.io.dataset import load_dataset
from earpost.synth import rumble
from support.cli import earpost
from support.gateways import running
from support.manual import ROOT, blocks

pytestmark = pytest.mark.system


def test_the_pages_collect_line_fetches_a_clip_of_each_call_that_was_reported(tmp_path):
    typed = "".join(text for _, text in blocks(ROOT / "docs/set-up-a-site.md", "console"))
    [line] = [line for line in typed.splitlines() if line.startswith("earpost collect")]
    _, command, _, *options = shlex.split(line)
    soundfile.write(
        tmp_path / "night.wav", rumble.scene(1, duration_s=120, rate_hz=8000).audio, 8000
    )
    post = ("simulate", "rumble", "--name", "north", "--flash", "flash.bin")
    with running(*post, "night.wav", "--speed", 200, cwd=tmp_path) as board:
        earpost(
            "listen", board.stdout.readline().strip(), "--db", "calls.db", "--once", cwd=tmp_path
        )
        assert board.wait(90) == 0
    with running(*post, cwd=tmp_path) as board:
        earpost(command, board.stdout.readline().strip(), *options, cwd=tmp_path)

    clips, reported = tmp_path / options[-1], read_detections(tmp_path / "calls.db")
    lengths_s = [
        x.end_s - x.start_s for each in load_dataset(clips).recordings for x in each.labels
    ]
    assert len(reported) >= 2
    assert all(pytest.approx(call.duration_s, abs=0.01) in lengths_s for call in reported)
    earpost("review", "rumble", clips, "-o", "review.html", cwd=tmp_path)
    assert next(clips.glob("north_*.wav")).name in (tmp_path / "review.html").read_text()
