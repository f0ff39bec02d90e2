"""How the site and its posts are doing, for `earpost status`, its page and the daily message."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import TypeVar

from earpost.gateway.rows import (
    TWIN_MARK,
    Alert,
    Note,
    StoredDetection,
    StoredHealth,
    StoredOutcome,
    StoredPost,
    addressee,
    quiet_after_s,
)
from earpost.gateway.store import Store
from earpost.gateway.wording import condition, describe, facts, moment, result, span
from earpost.wording import counted, printable, some
from earpost_sim.node.messages import DeterrentResult, Fault

LATEST = 5
PULSE_LOST_S = 120  #: A gateway that has not written to its store for so long is not running.
_FAR_FUTURE = 1e12

N = TypeVar("N", Note, Alert)


@dataclass(frozen=True)
class PostState:
    post: StoredPost
    health: StoredHealth | None
    trouble: str  #: empty for a post that is well
    facts: dict[str, str]
    counters: dict[str, int]
    calls: int  #: in the period
    detections: list[StoredDetection]  #: the latest, newest first
    alerts: list[Alert]
    notes: list[Note]
    retired: bool
    receiver: bool
    cut_off: bool  #: The gateway cannot hear it now, so nobody knows whether it is well.

    @property
    def verdict(self) -> str:
        if self.retired:
            return "retired"
        return self.trouble or ("not known" if self.cut_off else "ok")


@dataclass(frozen=True)
class Waiting:
    output: str  #: with its recipient, if it has several
    alerts: int
    error: str | None


@dataclass(frozen=True)
class Overview:
    since: float
    now: float
    posts: list[PostState]  #: those in trouble first
    outbox: list[Waiting]
    troubles: list[str]  #: of the gateway itself, its sources and its outputs
    name: str | None
    zone: str | None

    @property
    def in_use(self) -> list[PostState]:
        return [state for state in self.posts if not (state.retired or state.receiver)]


def overview(store: Store, now: float, days: float = 7) -> Overview:
    since, zone = now - days * 86400, store.state("", "zone") or None
    posts = store.heartbeats()
    pulse, _, pulse_state = (store.state("", "pulse") or "").partition(" ")
    if pulse:
        last_run, lost_s = float(pulse), float(PULSE_LOST_S)
    else:  # The gateway of a version 1 store left no sign of life but its posts' words.
        last_run = min(max((post.heard or 0 for post in posts), default=0), now)
        lost_s = min(map(quiet_after_s, posts.values()), default=0)
    running = pulse_state != "stopped" and now - last_run <= lost_s
    faults = _standing_alerts(store)
    outages = {alert.post: alert.text for alert in faults if alert.kind == "outage"}
    troubles = [*outages.values(), *_refusals(store, now)]
    if not running and last_run:
        troubles.insert(0, f"earpost listen has not been running since {moment(last_run, zone)}")
    if unnamed := store.state("", "unnamed"):
        troubles.append(unnamed)
    states = []
    for post, health in posts.items():
        kinds = {alert.kind for alert in faults if alert.post == post.post}
        if not pulse and last_run - (post.heard or 0) > quiet_after_s(health):
            kinds.add("quiet")
        state = _state(store, post, health, since, now, zone)
        trouble = "" if state.retired else _trouble(post, health, kinds, now)
        cut_off = not running or store.state(post.post, "via") in outages
        states.append(replace(state, trouble=trouble, cut_off=cut_off))
    states.sort(key=lambda state: (state.retired, not state.trouble))
    sql = "SELECT output, recipient, count(*), max(error) FROM outbox GROUP BY 1, 2"
    waiting = [
        Waiting(addressee(output, recipient), alerts, error)
        for output, recipient, alerts, error in store.query(sql)
    ]
    return Overview(since, now, states, waiting, troubles, store.state("", "name") or None, zone)


def _standing_alerts(store: Store) -> list[Alert]:
    """The latest alert about each fault that has not cleared."""
    latest = "WHERE post = ? AND rule = ? ORDER BY rowid DESC LIMIT 1"
    return [alert for key in store.troubles() for alert in store.select(Alert, latest, *key)]


def _refusals(store: Store, now: float) -> list[str]:
    return [
        f"{output} refused {counted(alerts, 'alert')} in the last 24 h ({error})"
        for output, alerts, error in store.query(
            "SELECT output, count(*), max(error) FROM deliveries "
            "WHERE state = 'refused' AND time >= ? GROUP BY output",
            now - 86400,
        )
    ]


def _trouble(post: StoredPost, health: StoredHealth | None, kinds: set[str], now: float) -> str:
    """What the post reports, and what the `kinds` of its standing alerts say."""
    if post.heard is None:
        return "never heard"
    faults = health.faults if health else 0
    ills = []
    if "quiet" in kinds:
        ills.append(f"quiet for {span(now - post.heard)}")
    if "outage" in kinds:
        ills.append("not working")
    if reported := condition(health):
        ills.append(reported)
    if "battery" in kinds or faults & Fault.BATTERY:
        ills.append("low battery")
    if faults & Fault.EMPTY:
        ills.append("not listening")
    if TWIN_MARK in post.post:
        ills.append("shares its name with another board")
    return ", ".join(ills)


def _latest(store: Store, kind: type[N], post: StoredPost) -> list[N]:
    return store.select(kind, "WHERE post = ? ORDER BY time DESC LIMIT ?", post.post, LATEST)


def _state(
    store: Store,
    post: StoredPost,
    health: StoredHealth | None,
    since: float,
    now: float,
    zone: str | None,
) -> PostState:
    counters = store.counters(post.post)
    [calls] = store.calls_between(post.post, [since, _FAR_FUTURE])
    rows = {}
    if post.heard is not None:
        signal = "" if post.rssi is None else f", {post.rssi:.0f} dBm"
        signal += "" if post.snr is None else f", SNR {post.snr:.0f} dB"
        when = f"{moment(post.heard, zone)}, {span(now - post.heard)} ago"
        rows["last word"] = f"{when}, by {post.link}{signal}"
    if post.latitude is not None:
        rows["position"] = f"{post.latitude}, {post.longitude}"
    rows |= facts(health) if health else {}
    rows["counted"] = ", ".join(f"{value} {name}" for name, value in counters.items())
    rows["deterrent"] = _outcomes(store, post, since)
    rows["calls"] = f"{calls} in {span(now - since)}"
    newest = "WHERE post = ? ORDER BY time + duration_s DESC LIMIT ?"
    return PostState(
        post=post,
        health=health,
        trouble="",
        facts={name: text for name, text in rows.items() if text},
        counters=counters,
        calls=calls,
        detections=store.select(
            StoredDetection, newest, post.post, LATEST, view="distinct_detections"
        ),
        alerts=_latest(store, Alert, post),
        notes=_latest(store, Note, post),
        retired=bool(store.state(post.post, "retired")),
        receiver=bool(store.state(post.post, "receiver")),
        cut_off=False,
    )


def _outcomes(store: Store, post: StoredPost, since: float) -> str:
    outcomes = store.select(StoredOutcome, "WHERE post = ? AND time >= ?", post.post, since)
    tally: Counter[str] = Counter()
    outcomes.sort(key=lambda each: (each.result >= DeterrentResult.LIMITED, result(each)))
    for outcome in outcomes:
        tally[result(outcome)] += outcome.calls
    return "; ".join(f"{text} ({times})" for text, times in tally.items())


def waiting_text(waiting: Waiting) -> str:
    error = f" ({waiting.error})" if waiting.error else ""
    return f"{counted(waiting.alerts, 'alert')} not yet delivered to {waiting.output}{error}"


def problems(summary: Overview) -> list[str]:
    """All that needs a person, with the gateway's own troubles first."""
    undelivered = [waiting_text(waiting) for waiting in summary.outbox if waiting.error]
    ill = [
        f"{state.post.title}: {state.trouble}"
        for state in summary.posts
        if state.trouble and not (state.receiver and summary.troubles)
    ]
    return [*summary.troubles, *undelivered, *ill]


def daily_text(summary: Overview) -> str:
    posts, found = summary.in_use, problems(summary)
    working = sum(state.verdict == "ok" for state in posts)
    calls = counted(sum(state.calls for state in posts), "call")
    figures = f"{working} of {counted(len(posts), 'post')} working, {calls} in 24 h"
    start = f"{summary.name or 'earpost'}, {moment(summary.now, summary.zone)}:"
    return f"{start} {figures}. {some(found)}" if found else f"{start} all is well. {figures}."


def as_text(summary: Overview) -> str:
    lines = [*summary.troubles, *map(waiting_text, summary.outbox)]
    for state in summary.posts:
        alias = f" ({state.post.post})" if state.post.name else ""
        lines += ["", f"{state.post.title}{alias}: {state.trouble.upper() or state.verdict}"]
        lines += [f"  {name:<12}{text}" for name, text in state.facts.items()]
        for each in state.detections:
            lines.append(f"    {moment(each.latest, summary.zone)}  {describe(each)}")
    return "\n".join(map(printable, lines)).strip() or "No post has been heard yet."
