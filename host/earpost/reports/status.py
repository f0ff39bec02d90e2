"""The status page: one HTML file that fetches nothing, for a phone or a laptop."""

from base64 import b64encode
from collections import defaultdict
from datetime import datetime, time, timedelta, tzinfo
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from earpost.boards.hours import read_zone
from earpost.gateway.overview import Overview, problems
from earpost.gateway.rows import Alert, Delivery, StoredDetection, StoredPost
from earpost.gateway.store import Store
from earpost.gateway.wording import describe, moment, span
from earpost.reports.pages import write_page
from earpost.reports.site_map import site_map

MOST_NIGHTS = 62
MOST_ALERTS = 300
_SCRIPT = Path(__file__).with_name("templates") / "status.js"


class Night(NamedTuple):
    start: datetime  #: noon, local time
    calls: list[int | None]  #: in each hour; None for one that is yet to come


class BatteryTrend(NamedTuple):
    line: str  #: the points of an SVG polyline, 100 wide and 24 high
    first_v: float
    last_v: float


def write_status_page(store: Store, summary: Overview, path: Path) -> None:
    """The page tells where the animals are, so it is private. A group that the file has been
    shared with, such as a web server's, may go on reading it."""
    zone = read_zone(summary.zone)
    heard = _last_heard(store, summary)
    nights = _nights(store, summary, zone)
    [(alert_count,)] = store.query("SELECT count(*) FROM alerts WHERE raised >= ?", summary.since)
    script = _SCRIPT.read_text()
    write_page(
        path,
        "status.html",
        private=not path.is_file() or bool(path.stat().st_mode & 0o007),
        summary=summary,
        problems=problems(summary),
        heard=heard,
        chart=site_map(summary.in_use, heard[0][0].post if heard else None),
        nights=nights,
        busiest=max((calls or 0 for night in nights for calls in night.calls), default=0),
        alerts=_alerts(store, summary.since),
        alert_count=alert_count,
        trends=_battery_trends(store, summary),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        describe=describe,
        span=span,
        when=partial(moment, zone=summary.zone or "UTC"),
    )


def _last_heard(store: Store, summary: Overview) -> list[tuple[StoredPost, StoredDetection]]:
    """Each post's latest call, with the most recent first."""
    newest = "WHERE post = ? AND kind != 'lone' ORDER BY time + duration_s DESC LIMIT 1"
    heard = [
        (state.post, detection)
        for state in summary.in_use
        for detection in store.select(
            StoredDetection, newest, state.post.post, view="distinct_detections"
        )
    ]
    return sorted(heard, key=lambda pair: -pair[1].latest)


def _nights(store: Store, summary: Overview, zone: tzinfo) -> list[Night]:
    """The latest night comes first. Each runs from noon to noon, so that it is one row."""
    first, last = (
        (datetime.fromtimestamp(end, zone) - timedelta(hours=12)).date()
        for end in (summary.since, summary.now)
    )
    count = min((last - first).days + 1, MOST_NIGHTS)
    noon = datetime.combine(last - timedelta(days=count - 1), time(12), zone)
    edges = [(noon + timedelta(hours=hour)).timestamp() for hour in range(24 * count + 1)]
    by_post = [store.calls_between(state.post.post, edges) for state in summary.in_use]
    hours = [
        sum(calls[hour] for calls in by_post) or (None if edges[hour] > summary.now else 0)
        for hour in range(24 * count)
    ]
    return [
        Night(noon + timedelta(days=day), hours[24 * day : 24 * day + 24])
        for day in reversed(range(count))
    ]


def _alerts(store: Store, since: float) -> list[tuple[Alert, list[Delivery]]]:
    newest = "WHERE raised >= ? ORDER BY raised DESC, rowid DESC LIMIT ?"
    return [
        (alert, store.select(Delivery, "WHERE alert = ?", alert.uuid))
        for alert in store.select(Alert, newest, since, MOST_ALERTS)
    ]


def _battery_trends(store: Store, summary: Overview) -> dict[str, BatteryTrend]:
    """Every post's line has the same scale of time, and spans at least half a volt."""
    first_hour, hours = summary.since // 3600, max((summary.now - summary.since) / 3600, 1)
    readings: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for post, hour, volts in store.query(
        "SELECT post, avg(hour), avg(battery_mv) / 1000 FROM posts CROSS JOIN batteries "
        "USING (post) WHERE hour >= ?1 GROUP BY post, CAST((hour - ?1) / ?2 AS INTEGER) "
        "ORDER BY 1, 2",
        first_hour,
        24 if hours > 24 * 7 else 1,  # Whole days hide a solar panel's daily swing.
    ):
        readings[post].append((min((hour - first_hour) / hours, 1), volts))
    trends = {}
    for post, points in readings.items():
        low, high = min(volts for _, volts in points), max(volts for _, volts in points)
        scale = 20 / max(high - low, 0.5)
        line = " ".join(
            f"{100 * x:.1f},{12 - scale * (volts - (low + high) / 2):.1f}" for x, volts in points
        )
        trends[post] = BatteryTrend(line, points[0][1], points[-1][1])
    return trends
