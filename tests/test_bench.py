"""The benchmark is run by hand, so these keep it in step with the product."""

import re

import click
import pytest

import earpost
from bench import inputs
from bench.host import LISTING
from earpost.cli import cli

JOBS = LISTING.jobs


def test_every_command_has_a_row():
    timed = set(re.findall(r"earpost ([\w-]+)", "\n".join(job.command for job in JOBS.values())))
    assert set(cli.list_commands(click.Context(cli))) <= timed


def test_every_call_of_the_api_has_a_row():
    timed = set(re.findall(r"(\w+)\(", " ".join(job.call for job in JOBS.values())))
    functions = {name for name in earpost.__all__ if name.islower()}
    methods = {name for name in vars(earpost.Model) if not name.startswith("_")} - {"of"}
    assert functions | methods <= timed


@pytest.mark.parametrize("name", JOBS)
def test_a_row_names_only_what_exists(name):
    job = JOBS[name]
    exec("\n".join(re.findall(r"^from earpost.*", job.setup, re.M)), {})
    makers = set(re.findall(r"{(\w+)", job.command + job.setup + job.call)) - {"count"}
    assert makers <= set(vars(inputs))
