import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earpost.gateway.config import Battery, Calls, Deaf, Place, Quiet
from earpost.gateway.rows import Alert, StoredDetection, StoredHealth
from earpost_sim.node.messages import MicrophoneState
from support.gateways import START, gateway_at


class Site:
    def __init__(self, folder, rule, **config):
        self.now = START
        self.options = (folder, lambda: self.now), {"rules": {"rule": rule}, **config}
        self.restart()

    def restart(self):
        self.gateway = gateway_at(*self.options[0], **self.options[1])
        self.store = self.gateway.store

    def call(self, at, *, post="north", label="rumble", score=0.9, length=2, link="lora", **more):
        self.store.add(StoredDetection(post, START + at, length, label, score, link, **more))
        self.gateway.tick()

    def beat(self, at, microphone=MicrophoneState.OK, battery_mv=0):
        self.now = START + at
        self.store.heard("north", self.now, "lora")
        self.store.set_health(StoredHealth("north", self.now, microphone, 0, 100, battery_mv))
        self.gateway.tick()

    def at(self, at):
        self.now = START + at
        self.gateway.tick()

    def alerts(self):
        return [(alert.time - START, alert.kind) for alert in self.store.select(Alert)]


@pytest.mark.parametrize("order", list(itertools.permutations([0, 400, 600])))
def test_two_calls_in_five_minutes_alert_once_in_any_order_of_arrival(tmp_path, order):
    site = Site(tmp_path, Calls(calls=2, within_s=300))
    for at in order:
        site.call(at)
        site.restart()
    assert site.alerts() == [(600, "calls")]


@given(st.lists(st.integers(0, 3000), max_size=12), st.integers(1, 4))
def test_an_alert_is_raised_exactly_where_a_window_is_full(tmp_path_factory, times, calls):
    site = Site(tmp_path_factory.mktemp("site"), Calls(calls=calls, within_s=300, again_after_s=0))
    for at in times:
        site.call(at)
    full = {end for end in times if sum(end - 300 <= at <= end for at in times) >= calls}
    assert {at for at, _ in site.alerts()} <= full
    assert bool(site.alerts()) == bool(full)


@given(
    st.lists(st.integers(0, 3000), max_size=40), st.integers(1, 9), st.sampled_from([0, 100, 700])
)
def test_a_backlog_alerts_at_each_full_window_outside_a_pause(
    tmp_path_factory, times, calls, pause
):
    site = Site(tmp_path_factory.mktemp("site"), Calls(calls=calls, again_after_s=pause))
    for at in sorted(times):
        site.store.add(StoredDetection("north", START + at, 2, "rumble", 0.9, "lora"))
    site.at(3000)
    expected = []
    for end in sorted(times):
        full = sum(end - 300 <= at <= end for at in times) >= calls
        if full and all(end - at > pause for at in expected):
            expected.append(end)
    assert [at for at, _ in site.alerts()] == expected


def test_a_long_bout_alerts_again_only_after_the_pause(tmp_path):
    site = Site(tmp_path, Calls(again_after_s=300))
    for at in range(0, 700, 50):
        site.call(at)
    assert [at for at, _ in site.alerts()] == [0, 350]


def test_only_the_rules_posts_labels_and_scores_count(tmp_path):
    rule = Calls(calls=2, posts=("North gate",), labels=("Rumble",), min_score=0.8)
    site = Site(tmp_path, rule, posts={"north": Place(name="North gate")})
    site.call(0)
    site.call(1, post="south")
    site.call(2, post="south")
    site.call(3, label="axe")
    site.call(4, score=0.7)
    assert not site.alerts()
    assert site.store.counters("south") == {"outside every rule": 2}
    site.call(5)
    assert site.alerts() == [(5, "calls")]


@pytest.mark.parametrize(("length", "alerts"), [(100, 1), (7200, 0)])
def test_a_summary_counts_as_its_calls_spread_over_its_time(tmp_path, length, alerts):
    site = Site(tmp_path, Calls(calls=3))
    site.call(0, kind="summary", calls=4, length=length)
    assert len(site.alerts()) == alerts


def test_calls_that_come_by_two_links_count_once(tmp_path):
    site = Site(tmp_path, Calls(calls=4))
    for at in (0, 20, 40):
        site.call(at, link="serial")
    site.call(0.7)
    site.call(20, kind="summary", calls=2, length=20)
    assert not site.alerts()


def test_a_late_call_says_how_late(tmp_path):
    site = Site(tmp_path, Calls())
    site.call(-12 * 3600)
    assert site.store.select(Alert)[0].text.endswith("reported 12 h late")


def test_quiet_alerts_once_and_recovers_only_on_a_word(tmp_path):
    site = Site(tmp_path, Quiet())
    site.beat(0)
    for at in (249, 251, 900):
        site.at(at)
    site.restart()
    site.at(901)
    site.beat(1000)
    assert site.alerts() == [(251, "quiet"), (1000, "recovered")]


def test_the_gateways_own_outage_makes_no_post_quiet(tmp_path):
    site = Site(tmp_path, Quiet())
    site.beat(0)
    site.now += 50000
    site.restart()
    site.at(50200)
    assert not site.alerts()
    site.at(50300)
    assert site.alerts() == [(50300, "quiet")]


def test_a_listed_post_that_never_speaks_is_quiet(tmp_path):
    site = Site(tmp_path, Quiet(after_s=60), posts={"east": Place()})
    site.at(61)
    assert [alert.text for alert in site.store.select(Alert)] == ["east was never heard"]


def test_deaf(tmp_path):
    site = Site(tmp_path, Deaf())
    for at, state in enumerate(["OK", "FLAT", "UNKNOWN", "FLAT", "OK"]):
        site.beat(at, MicrophoneState[state])
    assert site.alerts() == [(1, "deaf"), (4, "recovered")]


def test_a_battery_at_the_limit_alerts_once(tmp_path):
    site = Site(tmp_path, Battery(below_v=3.4))
    for at, battery_mv in enumerate([0, 3410, 3390, 3420, 3380, 3900]):
        site.beat(at, battery_mv=battery_mv)
    assert site.alerts() == [(2, "battery"), (5, "recovered")]
