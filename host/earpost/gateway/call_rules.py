"""The rules on calls. All that they know is in the store, so a restart changes nothing."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import TypeAlias
from uuid import uuid4

from earpost.gateway.config import Calls, Config
from earpost.gateway.names import covers, names_label
from earpost.gateway.rows import MIXED, Alert, StoredDetection, StoredPost
from earpost.gateway.store import SAME_CALL_S, Store
from earpost.gateway.wording import moment, span
from earpost.wording import counted

LATE_S = 300
AT_ONCE_S = 60  #: neighbours that begin to hear within this time hear the herd at one place
_EARTH_RADIUS_KM = 6371

#: The detections in a window, each with how many of its calls lie there.
_Heard: TypeAlias = list[tuple[StoredDetection, int]]


class CallRule:
    """One rule of the kind `calls`. Use it inside a transaction."""

    def __init__(self, store: Store, config: Config, name: str, rule: Calls) -> None:
        self.name, self.rule = name, rule
        self._store, self._config = store, config
        self._posts = {post.post: post for post in store.posts() if covers(config, rule, post)}

    def counts(self, detection: StoredDetection) -> bool:
        """Whether a detection is of the rule's posts and classes, and scores enough."""
        if detection.post not in self._posts or detection.kind == "lone":
            return False
        scores_enough = detection.kind == "merged" or detection.score >= self.rule.min_score
        return scores_enough and names_label(self.rule, detection.label)

    def alert_for(self, new: StoredDetection, now: float) -> Alert | None:
        """The alert that a detection calls for, if any. It must be one that `counts`."""
        if self.rule.across_posts:
            return self._follow_herd(new, now)
        pause_s, last_end = self.rule.pause_s, new.latest + self.rule.within_s
        earlier = self._alerts(new, new.time - pause_s, last_end + pause_s)
        paused = [time for post, time in earlier if post == new.post]
        if any(last_end - pause_s <= time <= new.time + pause_s for time in paused):
            return None  # Every window that holds the new call ends within that alert's pause.
        window = self._first_full_window(new, [new.post], paused)
        return self._alert("calls", new, *window, now) if window else None

    def _follow_herd(self, new: StoredDetection, now: float) -> Alert | None:
        """One alert opens an encounter, and each post that the herd then reaches adds an update.

        The store keeps each post's latest call of an encounter. At any place, the encounter is over
        once no post nearby has heard a call for the rule's pause.
        """
        key, pause_s = f"herd/{self.name}/{new.label}", self.rule.pause_s
        here = self._posts[new.post]
        neighbours = {
            name
            for name, post in self._posts.items()
            if _distance_km(here, post) <= self.rule.within_km
        }
        hearing = self._alerted(new, new.latest, pause_s)
        for post, latest in self._store.states(key).items():
            if new.time - pause_s <= float(latest) <= new.latest + pause_s:
                hearing.add(post)
        alert, told = None, {new.post}
        if not hearing & neighbours:
            window = self._first_full_window(new, sorted(neighbours))
            if window is None:
                return None
            time, heard = window
            alert = self._alert("calls", new, time, heard, now)
            told |= {each.post for each, _ in heard}
        elif new.post not in hearing and not self._alerted(new, new.time, AT_ONCE_S) & neighbours:
            if not self._in_hours(new, new.latest):
                return None
            alert = self._alert("moved", new, new.latest, [(new, new.calls)], now)
        for post in told:
            self._store.set_state(post, key, str(new.latest))
        return alert

    def _in_hours(self, new: StoredDetection, time: float) -> bool:
        """A call of uncertain time may have been within the hours, so it alerts."""
        return new.uncertain or self._config.in_hours(self.rule, time)

    def _alerted(self, new: StoredDetection, time: float, within_s: float) -> set[str]:
        """The posts at which this rule has raised an alert of this class near a time."""
        return {post for post, _ in self._alerts(new, time - within_s, time + within_s)}

    def _alerts(self, new: StoredDetection, start: float, end: float) -> list[tuple[str, float]]:
        """The post and time of each alert of this class that this rule has raised in a period."""
        # After this computer's clock was set back, the times of earlier alerts come round again.
        first = 0 if new.link == "lorawan" else int(self._store.state("", "set back") or 0)
        return self._store.query(
            "SELECT post, time FROM alerts WHERE rule = ? AND time BETWEEN ? AND ? "
            "AND ? IN (label, ?) AND +rowid > ?",
            self.name,
            start,
            end,
            new.label,
            MIXED,
            first,
        )

    def _first_full_window(
        self, new: StoredDetection, posts: list[str], paused: Sequence[float] = ()
    ) -> tuple[float, _Heard] | None:
        """The end of the first window that has enough calls, and those calls.

        Calls may arrive late and out of order, so every window that holds the new one is tried,
        unless it ends within the rule's pause of a time in `paused`.
        """
        within_s = self.rule.within_s
        start, end = new.time - within_s, new.latest + within_s
        clauses = "WHERE post = ? AND time + duration_s >= ? AND +time <= ? AND label = ?"
        near = [
            each
            for post in posts
            for each in self._store.select(
                StoredDetection, clauses, post, start, end, new.label, view="distinct_detections"
            )
            if self.counts(each)
        ]
        ends = sorted({each.latest for each in near if new.time <= each.latest <= end})
        if not ends:
            return None
        for time, most in zip(ends, _most_calls(near, ends, within_s), strict=True):
            resting = any(abs(time - alerted) <= self.rule.pause_s for alerted in paused)
            if resting or most < self.rule.calls or not self._in_hours(new, time):
                continue
            counts = ((each, _calls_within(each, time - within_s, time)) for each in near)
            heard = [(each, calls) for each, calls in counts if calls]
            if _distinct_calls(heard) >= self.rule.calls:
                return time, heard
        return None

    def _alert(
        self, kind: str, new: StoredDetection, time: float, heard: _Heard, now: float
    ) -> Alert:
        place, calls = self._posts[new.post].title, _distinct_calls(heard)
        when = moment(time, self._config.zone)
        text = f"{new.label} at {place}: {counted(calls, 'call')} by {when}"
        if kind == "moved":
            text = f"{new.label} now at {place}, {when}"
        if new.uncertain:
            text += " (time uncertain)"
        if now - time > LATE_S:
            text += f", reported {span(now - time)} late"
        return Alert(
            uuid=str(uuid4()),
            post=new.post,
            time=time,
            rule=self.name,
            kind=kind,
            text=text,
            raised=now,
            label=new.label,
            calls=calls,
            score=max(each.score for each, _ in heard),
            uncertain=new.uncertain,
        )


def _most_calls(near: list[StoredDetection], ends: list[float], within_s: float) -> list[int]:
    """A bound on the calls in the window before each of `ends`: those of the detections that have
    begun by its end, less those of the detections that were over before its start."""
    starts, started = zip(*sorted((each.time, each.calls) for each in near), strict=True)
    lasts, over = zip(*sorted((each.latest, each.calls) for each in near), strict=True)
    total_started, total_over = [0, *accumulate(started)], [0, *accumulate(over)]
    return [
        total_started[bisect_right(starts, end)] - total_over[bisect_left(lasts, end - within_s)]
        for end in ends
    ]


def _calls_within(detection: StoredDetection, start: float, end: float) -> int:
    """The calls of a summary are taken to be evenly spread."""
    step_s = (detection.latest - detection.time) / max(detection.calls - 1, 1)
    if not step_s or detection.calls == 1:
        return detection.calls if start <= detection.latest <= end else 0
    first = max(0, -((detection.time - start) // step_s))
    last = detection.calls - 1 if end >= detection.latest else (end - detection.time) // step_s
    return max(0, int(last - first) + 1)


def _distinct_calls(heard: _Heard) -> int:
    """What several posts heard at the same moment is one call."""
    total, previous = 0, None
    for each, calls in sorted(heard, key=lambda pair: pair[0].time):
        echo = previous and previous.post != each.post and each.time - previous.time <= SAME_CALL_S
        total += calls - 1 if echo else calls
        previous = each
    return total


def _distance_km(a: StoredPost, b: StoredPost) -> float:
    """A post without a position is taken to be beside every other."""
    if a.latitude is None or a.longitude is None or b.latitude is None or b.longitude is None:
        return 0
    east = math.remainder(b.longitude - a.longitude, 360) * math.cos(math.radians(a.latitude))
    return _EARTH_RADIUS_KM * math.radians(math.hypot(east, b.latitude - a.latitude))
