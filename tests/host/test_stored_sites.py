"""A site that the first release left behind must open with the same meaning.

Never make the files in release-1 again to get a test to pass: users hold files like them. That
release's own commands, gateway and firmware wrote them, in a simulated site with the model
format-1/combined.earpost and keys that guard nothing.

- `north` (point to point) and `south` (LoRaWAN) were exported as UF2 files, whose settings are
  here. `office` was on a cable. The threshold of `north` was then set to 0.8 over its cable.
- The gateway stored their first calls, and calls.csv is what `earpost status` made of them. It
  alerted that `office` was quiet and that the battery of `north` was low. It stopped with one
  alert not yet sent.
- Each radio post then queued three falling calls, two rising ones and an outcome, and its flash is
  here. north.frame is the first frame that `north` sent to the stopped gateway.
"""

import shutil
from collections import Counter
from pathlib import Path

import pytest
from msgspec import structs

from earpost.boards.images import read_exported
from earpost.boards.keys import enrol, read_keys
from earpost.gateway.config import load_config
from earpost.gateway.store import Store
from earpost.model import load_model
from earpost.site.status import status
from earpost_codegen.boards.board import load_board
from earpost_codegen.emit_uf2 import flashed
from earpost_codegen.settings import NodeSettings
from earpost_sim.node.client import Client
from earpost_sim.rp2040 import BLANK_FLASH, Rp2040
from support.cli import earpost
from support.desk import GatewayDesk
from support.gateways import webhook
from support.posts import LoggedBoard
from support.radio.models.air import Air
from support.radio.models.hardware import RadioHardware
from support.radio.models.sx1262 import Sx1262
from support.radio.site import LORAWAN, P2P, Site, post_settings

MODEL = Path(__file__).with_name("format-1") / "combined.earpost"
STOPPED_S = 1400  #: after the simulation's start
SETTINGS_BYTES = 304
NODE_OFFSET = 256 * 1024  #: where that release kept a Pico's journal and queue


@pytest.fixture
def folder(tmp_path):
    copy = shutil.copytree(Path(__file__).with_name("release-1"), tmp_path / "site")
    (copy / "keys.toml").chmod(0o600)
    return copy


def test_the_store_gives_the_same_table_before_and_after_its_upgrade(folder):
    for _ in range(2):
        summary = status(folder / "calls.db", csv=folder / "now.csv")
        assert (folder / "now.csv").read_text() == (folder / "calls.csv").read_text()
        waiting = {each.output: each.alerts for each in summary.outbox}
        assert waiting == {"keeper": 1, "rangers": 1}
        troubles = {state.post.post: state.trouble for state in summary.posts}
        assert troubles["north"] == "low battery" and troubles["office"].startswith("quiet")
        Store(folder / "calls.db").close()


def test_the_gateway_sends_what_waited_and_repeats_no_alert(folder, monkeypatch):
    with webhook() as server:
        for output in ("rangers", "keeper"):
            monkeypatch.setenv(f"{output.upper()}_WEBHOOK", f"{server.url}/{output}")
        desk = GatewayDesk(folder, **structs.asdict(load_config(folder / "gateway.toml")))
        desk.at(STOPPED_S)
        desk.beat(STOPPED_S + 1, "north", battery_mv=3600)
    assert sorted((path, alert["text"]) for path, _, alert in server.requests) == [
        ("/keeper", "North gate has a charged battery, 3.60 V"),
        ("/keeper", "rising at North gate: 2 calls by 2027-01-15T08:11:56Z"),
        ("/rangers", "rising at North gate: 2 calls by 2027-01-15T08:11:56Z"),
    ]


@pytest.mark.parametrize(("name", "plan"), [("north", P2P), ("south", LORAWAN)])
def test_new_firmware_delivers_each_queued_call_once_under_the_old_key(folder, name, plan):
    exported = NodeSettings.unpack((folder / f"{name}.settings").read_bytes())
    assert post_settings(plan, folder / "keys.toml", name).radio.rstrip(b"\0") == exported.radio
    site = Site(folder, plan)
    site.run(STOPPED_S)
    stored = len(site.store.detections())
    if not plan.lorawan:
        with site.store.transaction():
            assert site.inbox.take_frame(b"\0\0" + (folder / "north.frame").read_bytes(), site.time)
    site.add_post(name, sectors=3, flash=(folder / f"{name}.flash").read_bytes())
    site.run(4 * 3600)  # LoRaWAN allows few messages an hour.
    calls = Counter()
    for label, count in site.store.query(
        "SELECT label, calls FROM detections WHERE id > ?", stored
    ):
        calls[label] += count
    assert calls == {"falling": 3, "rising": 2}
    assert site.store.query("SELECT post, stimulus, result FROM outcomes") == [(name, 1, 1)]
    assert site.store.counters(name).keys() <= {"duplicate"}


def test_a_new_export_keeps_the_keys_and_the_classes_of_the_post_in_the_field(folder):
    before = read_keys(folder / "keys.toml")
    enrol(folder / "keys.toml", "north", ["axe"], 0xAA)
    before["north"] = structs.replace(before["north"], models={"000000aa": ("axe",)})
    assert read_keys(folder / "keys.toml") == before


def test_new_firmware_obeys_the_old_settings_and_keeps_the_threshold(folder):
    hardware = RadioHardware(Sx1262(Air()), flash_sectors=5)
    hardware.flash[:] = (folder / "north.flash").read_bytes()
    settings = (folder / "north.settings").read_bytes()
    post = LoggedBoard(hardware, image=load_model(MODEL).image, block=settings)
    said = post.ask()
    assert (said.post, said.interval_s, said.faults) == ("north", 120, 0)
    assert said.self_test == said.self_test_expected != 0
    assert (said.threshold_q16, post.messages[-1].boot) == (52428, 2)


@pytest.mark.boards
def test_the_same_export_gives_the_same_settings_and_so_keeps_the_threshold(folder):
    rule = 'stimuli = 2\nfire_on = ["rising"]\nhours = ["06:00", "20:00"]\nutc_offset = "+01:00"'
    (folder / "rule.toml").write_text(rule)
    options = (
        "--post north --radio sx1262 --region EU868 --keys keys.toml --heartbeat 120 --alarm 9"
    )
    more = "--alarm-on rising --deterrent rule.toml --format uf2 -o north.uf2"
    earpost("export", MODEL, *options.split(), *more.split(), cwd=folder)
    settings = read_exported(folder / "north.uf2").settings.pack()
    assert settings[:SETTINGS_BYTES] == (folder / "north.settings").read_bytes()[:SETTINGS_BYTES]
    kept = BLANK_FLASH[:NODE_OFFSET] + (folder / "north.flash").read_bytes()
    flash = flashed((folder / "north.uf2").read_bytes(), kept.ljust(len(BLANK_FLASH), b"\xff"))
    with Rp2040(flash, load_board("pico").using("sx1262"), radio=Sx1262(Air())) as pico:
        assert Client(pico).ask().threshold_q16 == 52428
