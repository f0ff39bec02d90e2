"""The manual's commands work. `sh` and `python` blocks are run as they stand, and `console` lines
that talk to a post are run against a virtual one. The rest need a service, a boot drive or
minutes of training, so only their options are checked here."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import click
import pytest

from earpost.cli import cli
from earpost.stages import STAGES, stage_type
from support.cli import earpost
from support.gateways import running
from support.manual import PAGES, ROOT, blocks, write_stand_ins

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def lines(page):
    """The words of each `console` line."""
    text = "".join(text for _, text in blocks(page, "console"))
    return [shlex.split(line, comments=True) for line in text.splitlines()]


def with_its_needs(page):
    needs_firmware = any(
        re.search("--format uf2|export --site", text) for _, text in blocks(page, "sh")
    )
    return pytest.param(page, id=page.name, marks=[pytest.mark.boards] * needs_firmware)


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    write_stand_ins(folder)
    return folder


@pytest.fixture
def desk(stand_ins, tmp_path, monkeypatch):
    """Work among the files that the manual names, with keys of the test's own."""
    monkeypatch.chdir(shutil.copytree(stand_ins, tmp_path / "desk"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("EARPOST_KEYS", str(tmp_path / "keys.toml"))


@pytest.mark.system
@pytest.mark.parametrize("page", [with_its_needs(p) for p in PAGES if blocks(p, "sh", "python")])
def test_examples_run(page, desk):
    for language, text in blocks(page, "sh", "python"):
        program = ["bash", "-euo", "pipefail"] if language == "sh" else [sys.executable]
        result = subprocess.run([*program, "-c", text], capture_output=True, text=True, timeout=600)
        assert result.returncode == 0, text + result.stderr


@pytest.mark.system
@pytest.mark.parametrize(
    "words",
    {
        tuple(words[1:]): None
        for page in PAGES
        for words in lines(page)
        if words[1] != "flash" and any(word.startswith("/dev/") for word in words)
    },
    ids=" ".join,
)
def test_examples_with_a_port_run_on_a_virtual_board(words, desk):
    listens = words[0] == "listen"
    model = "rumble" if "rumble" in words else "model.earpost"
    simulate = ("simulate", model, "kept-aside/one.wav", "--speed", 20, *["--loop"] * (not listens))
    with ExitStack() as boards:

        def port():
            return boards.enter_context(running(*simulate)).stdout.readline().strip()

        attached = [port() if word.startswith("/dev/") else word for word in words]
        earpost(*attached, *["--once"] * listens, timeout=120)


@each_page
def test_commands_that_need_hardware_or_a_checkout_exist(page):
    for program, *words in lines(page):
        if program == "make":
            subprocess.run(["make", "-n", *words], cwd=ROOT, check=True, capture_output=True)
        if program == "earpost":
            command = cli.get_command(click.Context(cli), words[0])
            options = {name for each in command.params for name in each.opts + each.secondary_opts}
            assert {word for word in words if re.match("--?[a-z]", word)} <= options, words


@each_page
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize("kind", STAGES)
def test_every_stage_is_listed_with_its_settings(kind):
    table = (ROOT / "docs" / "recipes.md").read_text().partition("## Stages")[2].splitlines()
    (row,) = (line for line in table if f"`{kind}`" in line.partition(" | ")[0] and line[0] == "|")
    listed = set(re.findall(r"`(\w+)`", row.split(" | ")[-1]))
    settings = set(stage_type(kind).__struct_fields__)
    for other in re.findall(r"those of `(\w+)`", row):
        listed = listed - {other} | settings & set(stage_type(other).__struct_fields__)
    # Only `earpost combine` writes a cascade, so users have no settings to look up.
    assert listed == (set() if kind == "cascade" else settings)
