"""Who is blamed when something fails, and what is said of it afterwards."""

import errno
import sqlite3
from contextlib import closing

import pytest

from earpost.gateway.config import Battery, Config, Daily, Place
from earpost.gateway.history import read_history
from earpost.gateway.overview import as_text
from earpost.gateway.sources.backlog import UplinkBacklog
from earpost.gateway.store import Store
from earpost_codegen.errors import EarpostError
from earpost_codegen.radio import message
from earpost_sim.node.messages import Fault
from support.desk import GatewayDesk
from support.gateways import START, radio_payload, things_stack

POSTS = [f"post-{number}" for number in range(200)]
RULES = Config().rules


def test_a_broker_outage_is_one_alert_and_hides_no_dead_post(tmp_path):
    desk = GatewayDesk(tmp_path)
    desk.beat(0, *POSTS, via="broker")
    desk.gateway.watch.down("broker", "Connection refused")
    desk.at(10, 40, 5000)
    assert set(desk.verdicts().values()) == {"not known"}
    desk.restart()
    desk.gateway.watch.down("broker", "no answer yet")
    desk.at(5001)
    desk.gateway.watch.up("broker")
    desk.at(5002)
    for at in (5100, 5200, 5300):
        desk.beat(at, *POSTS[1:], via="broker")
    assert desk.told() == [("broker", "outage"), ("broker", "recovered"), ("post-0", "quiet")]
    assert desk.sent[0].text == "broker cannot be reached: Connection refused"


def test_a_broker_that_answers_but_hears_no_post_is_one_alert(tmp_path):
    desk = GatewayDesk(tmp_path)
    for number in range(5):
        desk.beat(20 * number, POSTS[number], via="broker")
    desk.at(*range(100, 900, 10))
    desk.restart()
    desk.at(901)
    desk.beat(910, POSTS[2], via="broker")
    desk.at(1000)
    assert desk.told() == [("broker", "outage"), ("broker", "recovered")]


@pytest.mark.parametrize("faults", [None, Fault.RADIO], ids=["unplugged", "radio failing"])
def test_a_failed_receiver_is_one_alert(tmp_path, faults):
    desk = GatewayDesk(tmp_path)
    desk.store.set_state("receiver", "receiver", "yes")
    desk.beat(0, "receiver", link="serial", via="port")
    desk.beat(1, "north", "south", via="receiver")
    if not faults:
        desk.gateway.watch.down("port", "gone", port=True)
    for at in range(51, 1000, 100):
        if faults:
            desk.beat(at, "receiver", link="serial", via="port", faults=faults)
        desk.at(at)
    desk.gateway.watch.up("port")
    desk.beat(1000, "receiver", link="serial", via="port")
    assert desk.told() == [("receiver", "outage"), ("receiver", "recovered")]


@pytest.mark.parametrize("step_s", [-3 * 86400, 3 * 86400])
def test_a_step_of_the_clock_neither_hides_nor_invents_a_quiet_post(tmp_path, step_s):
    desk = GatewayDesk(tmp_path)
    desk.beat(0, "north", "south")
    desk.clock_error = step_s
    desk.at(10)
    assert desk.verdicts() == {"north": "ok", "south": "ok"}
    for at in (100, 200, 300):
        desk.beat(at, "north")
    assert desk.told() == [("south", "quiet")]


def test_after_an_outage_calls_go_first_and_only_what_still_holds_is_said(tmp_path):
    desk = GatewayDesk(tmp_path)
    desk.beat(0, "told", microphone="FLAT")
    desk.offline = True
    for at, microphone in enumerate(["FLAT", "OK", "SATURATED"], 1):
        desk.beat(at, "dead", microphone=microphone)
    desk.beat(4, "mended", microphone="FLAT")
    desk.beat(5, "mended", "told")
    desk.call(6, "first")
    desk.call(7, "second")
    desk.offline = False
    desk.at(100)
    assert desk.told()[1:] == [
        ("first", "calls"),
        ("second", "calls"),
        ("dead", "deaf"),
        ("told", "recovered"),
    ]
    assert "saturated" in desk.sent[3].text
    assert [each.state for each in desk.deliveries()].count("withdrawn") == 4


@pytest.mark.parametrize("fault", ["locked", "full"])
def test_a_failing_store_loses_no_uplink_and_people_are_told(tmp_path, fault):
    desk, acknowledged = GatewayDesk(tmp_path), []
    desk.store.query("PRAGMA busy_timeout = 0")
    backlog = UplinkBacklog(desk.inbox, "broker")
    with closing(sqlite3.connect(desk.store.path, isolation_level=None)) as other:
        if fault == "locked":
            other.execute("BEGIN IMMEDIATE")
        else:
            desk.store.query("PRAGMA max_page_count = 1")
        for number in range(140):
            desk.at(number)
            uplink = things_stack(f"{number:016x}", radio_payload(message.Call), desk.clock())
            backlog.add(uplink, lambda: acknowledged.append(len(desk.store.detections())))
        assert fault in desk.sent[-1].text
    desk.store.query("PRAGMA max_page_count = 100000")
    for at in (150, 160, 170):
        desk.at(at)
        backlog.store()
    assert acknowledged == list(range(1, 141))
    assert [row.time - START for row in desk.store.detections()] == list(range(140))
    assert [alert.time - START for alert in desk.sent if alert.of_calls] == list(range(140))
    assert [alert.kind for alert in desk.sent if not alert.of_calls] == ["outage", "recovered"]


def uplinks_to_a_locked_store(desk, count):
    """The backlog that holds them."""
    backlog = UplinkBacklog(desk.inbox, "broker")
    desk.store.query("PRAGMA busy_timeout = 0")
    for number in range(count):
        payload = radio_payload(message.Call, number=number)
        backlog.add(things_stack("0a" * 8, payload, START + number))
    return backlog


def test_uplinks_that_wait_for_the_store_outlast_a_restart(tmp_path):
    desk = GatewayDesk(tmp_path)
    with Store(desk.store.path) as other, other.transaction():
        uplinks_to_a_locked_store(desk, 30)
        [spool] = tmp_path.glob("calls.db-uplinks-*")
        spool.write_bytes(spool.read_bytes().rstrip(b"\0")[:-9])  # The power fails in a write.
        UplinkBacklog(desk.inbox, "broker").close()
    assert not desk.store.detections() and not spool.stat().st_mode & 0o77
    for _ in range(2):
        desk.restart()
        UplinkBacklog(desk.inbox, "broker").store()
        assert [row.time - START for row in desk.store.detections()] == list(range(29))
    assert desk.store.counters("0a" * 8) == {}


def test_uplinks_that_can_be_kept_nowhere_end_listen_with_an_error(tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    desk = GatewayDesk(tmp_path)
    with Store(desk.store.path) as other, other.transaction():
        backlog = uplinks_to_a_locked_store(desk, 1)
        with pytest.raises(EarpostError, match="were not stored"):
            backlog.close()


def test_a_resting_post_is_well_and_is_not_counted_as_listening(tmp_path):
    desk = GatewayDesk(tmp_path)
    states = "OK OK RESTING RESTING RESTING OK OK FLAT RESTING OK OK"
    for step, microphone in enumerate(states.split()):
        desk.beat(100 * step, microphone=microphone)
    desk.restart()
    desk.beat(5000)
    desk.beat(5100)
    assert [(alert.kind, alert.time - START) for alert in desk.sent] == [
        ("deaf", 700),
        ("recovered", 900),
    ]
    [post] = read_history(desk.store.path).posts
    spans = [(start - START, end - START) for start, end in post.listening]
    assert spans == [(0, 200), (500, 700), (900, 1000), (5000, 5100)]


def test_status_shows_each_active_alert_and_blames_no_post_for_a_stopped_gateway(tmp_path):
    desk = GatewayDesk(tmp_path, rules=RULES | {"battery": Battery(below_v=3.4)})
    desk.beat(0, "silent")
    for at in (0, 150, 300):
        desk.beat(at, "low", battery_mv=3300)
        desk.beat(at, "says so", battery_mv=3500, faults=Fault.BATTERY)
        desk.beat(at, "well", battery_mv=4000)
    expected = {"silent": "quiet for 5 min", "low": "low battery", "says so": "low battery"}
    assert desk.verdicts() == expected | {"well": "ok"}
    assert ("says so", "battery") in desk.told()
    desk.elapsed = 90_000
    assert desk.verdicts()["well"] == "not known"
    assert as_text(desk.overview()).startswith("earpost listen has not been running since")


def test_a_post_that_stops_to_spare_its_cell_says_so(tmp_path):
    desk = GatewayDesk(tmp_path)
    desk.beat(0, battery_mv=3300, faults=Fault.BATTERY)
    desk.beat(1, battery_mv=3000, microphone="RESTING", faults=Fault.BATTERY | Fault.EMPTY)
    assert desk.texts()[1] == "north has stopped listening to spare its battery, 3.00 V"
    assert desk.verdicts() == {"north": "low battery, not listening"}


def test_a_misspelt_post_leaves_the_store_with_its_table(tmp_path):
    desk = GatewayDesk(tmp_path, posts={"nroth": Place()})
    desk.at(90_000)
    desk.restart(posts={})
    desk.beat(90_001)
    assert desk.verdicts() == {"north": "ok"}


def test_the_daily_message_comes_once_at_its_local_time(tmp_path):
    rules = {"day": Daily(at="7:30"), "deaf": RULES["deaf"]}
    desk = GatewayDesk(tmp_path, name="Mlima", zone="+03:00", rules=rules)
    for at in range(0, 2 * 86400, 1800):
        desk.beat(at, microphone="FLAT" if at > 100_000 else "OK")
        if at == 3600:
            desk.call(at)
        desk.restart()
    assert [alert.text for alert in desk.sent if alert.kind == "daily"] == [
        "Mlima, 07:30 on 16 Jan: all is well. 1 of 1 post working, 1 call in 24 h.",
        "Mlima, 07:30 on 17 Jan: 0 of 1 post working, 0 calls in 24 h. "
        "north: microphone dead or unplugged",
    ]


def test_the_daily_message_keeps_its_local_time_on_the_day_that_summer_time_begins(tmp_path):
    desk = GatewayDesk(tmp_path, zone="Europe/Oslo", rules={"day": Daily()})
    desk.at(*range(71 * 86400, 72 * 86400 + 3600, 1800))
    assert desk.texts()[0].startswith("earpost, 07:00 on 28 Mar")
