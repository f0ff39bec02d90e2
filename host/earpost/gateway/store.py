"""The gateway's store: its posts, their detections and health, and the alerts."""

import json
from collections.abc import Callable
from dataclasses import fields, replace
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

from earpost.gateway.database import Database
from earpost.gateway.rows import (
    Alert,
    Heartbeats,
    News,
    Note,
    Row,
    StoredDetection,
    StoredHealth,
    StoredOutcome,
    StoredPost,
    quiet_after_s,
)
from earpost.gateway.wording import condition
from earpost_codegen.errors import EarpostError
from earpost_sim.node.messages import MicrophoneState

SAME_CALL_S = 2.0  #: how far two links may disagree on the time of one call

R = TypeVar("R", bound=Row)


class Store(Database):
    """`announce` gets each new row once it is committed."""

    def __init__(
        self,
        path: str | Path,
        *,
        read_only: bool = False,
        announce: Callable[[News], object] = lambda news: None,
    ) -> None:
        self._announce = announce
        self._news: list[News] = []
        super().__init__(path, read_only=read_only)

    def _ended(self, committed: bool) -> None:
        added, self._news = self._news, []
        for news in added if committed else ():
            self._announce(news)

    def select(self, kind: type[R], clauses: str = "", *values: object, view: str = "") -> list[R]:
        """The rows of one kind, narrowed by SQL `clauses` with a `?` for each value."""
        columns = ", ".join(field.name for field in fields(kind))
        make: Callable[..., R] = kind
        rows = self.query(f"SELECT {columns} FROM {view or kind.table} {clauses}", *values)
        return [make(*row) for row in rows]

    def put(self, row: Row) -> None:
        """Write a row in place of any that has its key."""
        cells = vars(row)
        marks = ", ".join("?" * len(cells))
        self.query(
            f"REPLACE INTO {row.table} ({', '.join(cells)}) VALUES ({marks})", *cells.values()
        )

    def add(self, news: News) -> None:
        """Store a row. Each link knows its own repeats; one that came by another is left out."""
        with self.transaction():
            if not isinstance(news, Alert):  # An alert may be about a broker or the store.
                self._know(news.post)
            if self._came_by_another_link(news):
                self.count(news.post, "duplicate")
                return
            self.put(news)
            self._news.append(news)
            if isinstance(news, StoredDetection):
                self.query(
                    "REPLACE INTO repeats SELECT id, post, time, calls FROM summary_repeats "
                    "WHERE post = ? AND end >= ? AND +time <= ? AND calls > 0",
                    news.post,
                    news.time - SAME_CALL_S,
                    news.time + SAME_CALL_S,
                )

    def _came_by_another_link(self, news: News) -> bool:
        value: str | int
        if isinstance(news, StoredDetection) and news.kind == "call":
            same, value = "kind = 'call' AND label = ?", news.label
        elif isinstance(news, StoredOutcome):
            same, value = "result = ?", news.result
        else:
            return False
        near = self.query(
            f"SELECT rowid FROM {news.table} WHERE post = ? AND time BETWEEN ? AND ? "
            f"AND link != ? AND {same} ORDER BY abs(time - ?)",
            news.post,
            news.time - SAME_CALL_S,
            news.time + SAME_CALL_S,
            news.link,
            value,
            news.time,
        )
        # A stored row stands for one row of each other link, so that close calls stay apart.
        for (row,) in near:
            if self.state(news.post, key := f"paired/{news.table}/{row}/{news.link}") is None:
                self.set_state(news.post, key, "")
                return True
        return False

    def set_health(self, health: StoredHealth, *, restarted: bool = False) -> None:
        """Keep the newest heartbeat, and add it to the post's listening time and battery trend."""
        with self.transaction():
            self._know(health.post)
            before = self.health(health.post)
            if before:
                if not restarted:
                    self._extend_listening(before, health)
                # Neither a reboot nor the end of the listening hours mends a microphone.
                resting = health.microphone == MicrophoneState.RESTING
                if health.microphone == MicrophoneState.UNKNOWN or (resting and before.deaf):
                    health = replace(health, microphone=before.microphone)
            self.put(health)
            if health.battery_mv:
                hour = int(health.time // 3600)
                sql = "INSERT OR IGNORE INTO batteries VALUES (?, ?, ?)"
                self.query(sql, health.post, hour, health.battery_mv)
            if (ill := condition(health)) != condition(before):
                self.add(Note(health.post, health.time, "health", ill or "well again"))

    def _extend_listening(self, before: StoredHealth, health: StoredHealth) -> None:
        """Count the time between two heartbeats, unless the post was deaf, silent or restarted."""
        gap_s = health.time - before.time
        restarted = health.uptime_s is not None and health.uptime_s < gap_s - SAME_CALL_S
        if before.listening and 0 < gap_s <= quiet_after_s(before) and not restarted:
            sql = "UPDATE OR REPLACE listening SET end = ? WHERE post = ? AND end = ?"
            self.query(sql, health.time, health.post, before.time)
            sql = "INSERT OR IGNORE INTO listening VALUES (?, ?, ?)"
            self.query(sql, health.post, before.time, health.time)

    def health(self, post: str) -> StoredHealth | None:
        return next(iter(self.select(StoredHealth, "WHERE post = ?", post)), None)

    def heartbeats(self) -> Heartbeats:
        """Every post, in the order of `posts`."""
        latest = {health.post: health for health in self.select(StoredHealth)}
        return {post: latest.get(post.post) for post in self.posts()}

    def _know(self, post: str) -> None:
        self.query("INSERT OR IGNORE INTO posts (post) VALUES (?)", post)

    def heard(
        self,
        post: str,
        time: float,
        link: str,
        rssi: float | None = None,
        snr: float | None = None,
        *,
        via: str = "",
    ) -> None:
        """Note a post's last word, and the port, receiver or broker `via` which it came."""
        self._know(post)
        self.set_state(post, "via", via)
        self.query(
            "UPDATE posts SET heard = ?, link = ?, rssi = ?, snr = ? WHERE post = ?",
            time,
            link,
            rssi,
            snr,
            post,
        )

    def place(
        self, post: str, name: str | None, latitude: float | None, longitude: float | None
    ) -> None:
        self._know(post)
        self.query(
            "UPDATE posts SET name = ?, latitude = ?, longitude = ? WHERE post = ?",
            name,
            latitude,
            longitude,
            post,
        )

    def forget(self, post: str) -> None:
        """Remove a post of which nothing is stored but its place."""
        self.query(
            "DELETE FROM posts WHERE post = ?1 AND heard IS NULL "
            "AND NOT EXISTS (SELECT 1 FROM detections WHERE post = ?1) "
            "AND NOT EXISTS (SELECT 1 FROM counters WHERE post = ?1)",
            post,
        )

    def posts(self) -> list[StoredPost]:
        return self.select(StoredPost, "ORDER BY coalesce(name, post)")

    def count(self, post: str, name: str, change: int = 1) -> None:
        """Add to a counter, such as `missed` or `forged`. A late arrival takes from `missed`."""
        self._know(post)
        self.query(
            "INSERT INTO counters VALUES (?, ?, ?) "
            "ON CONFLICT (post, name) DO UPDATE SET value = value + excluded.value",
            post,
            name,
            change,
        )

    def counters(self, post: str) -> dict[str, int]:
        sql = "SELECT name, value FROM counters WHERE post = ? AND value != 0 ORDER BY name"
        return dict(self.query(sql, post))

    def state(self, post: str, key: str) -> str | None:
        """What a link or a rule keeps about a post. The gateway's own is under the post ''."""
        rows = self.query("SELECT value FROM state WHERE post = ? AND key = ?", post, key)
        return str(rows[0][0]) if rows else None

    def states(self, key: str) -> dict[str, str]:
        """The value of one key for every post at which it is not empty."""
        sql = "SELECT post, value FROM posts CROSS JOIN state USING (post) WHERE key = ?"
        return {post: value for post, value in self.query(sql, key) if value}

    def set_state(self, post: str, key: str, value: str) -> None:
        if self.state(post, key) != value:  # Needless writes would wear out a memory card.
            self.query("REPLACE INTO state VALUES (?, ?, ?)", post, key, value)

    def troubles(self) -> dict[tuple[str, str], str]:
        """The state of each fault that has not cleared, by its subject and its rule."""
        rows = self.query(
            "SELECT post, key, value FROM state WHERE key GLOB 'rule/*' AND value != ''"
        )
        return {(post, key.removeprefix("rule/")): value for post, key, value in rows}

    def calls_between(self, post: str, edges: list[float]) -> list[int]:
        """The calls from each of some times to the next. A summary counts at its start."""
        total = (
            "(SELECT total(calls) FROM {} WHERE post = ?1 "
            "AND time >= json_extract(value, '$[0]') AND time < json_extract(value, '$[1]'))"
        )
        sql = f"SELECT {total.format('detections')} - {total.format('repeats')} FROM json_each(?2)"
        spans = json.dumps(list(pairwise(edges)))
        return [round(calls) for (calls,) in self.query(sql, post, spans)]

    def detections(self, *, post: str | None = None) -> list[StoredDetection]:
        """In order of time. `post` is a post's own name or the name of its place."""
        if post is None:
            return self.select(StoredDetection, "ORDER BY time, id")
        known = self.posts()
        found = [each.post for each in known if post in (each.post, each.name)]
        if not found:
            names = ", ".join(each.title for each in known) or "none"
            raise EarpostError(f"{self.path}: has no post {post!r}. Its posts: {names}.")
        return self.select(StoredDetection, "WHERE post = ? ORDER BY time, id", found[0])


def read_detections(db: str | Path, *, post: str | None = None) -> list[StoredDetection]:
    """The detections in a store, in order of time. `listen` may be writing to it."""
    with Store(db, read_only=True) as store:
        return store.detections(post=post)
