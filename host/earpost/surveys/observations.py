"""What was heard, where and when, from whichever source.

A time is an instant, in seconds since 1970 in UTC, with its offset from UTC in seconds. A time in
no known zone is counted as if it were in UTC, and its offset is NaN.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

#: Columns by their headings, as `pandas.DataFrame` takes them. NaN and None stand for NA.
Columns: TypeAlias = dict[str, NDArray[Any]]
Seconds: TypeAlias = NDArray[np.float64]

QUARTER_S = 900  #: every zone's hours begin, and its clocks change, on a quarter of an hour of UTC


@dataclass(frozen=True)
class Listening:
    """The stretches that were heard and have a clock time."""

    site: NDArray[np.int64]
    start: Seconds
    end: Seconds
    offset: Seconds  #: at its start


@dataclass(frozen=True)
class TimedDetections:
    """The detections that stand and have a clock time."""

    site: NDArray[np.int64]
    label: NDArray[np.int64]
    wall: Seconds  #: the instant with its offset added
    count: NDArray[np.int64]  #: more than 1 for a post's summary of a bout
    confirmed: NDArray[np.bool_]


@dataclass(frozen=True)
class Observations:
    #: `listening` and `calls` give sites and classes by their places in these two lists.
    sites: Sequence[str]
    classes: Sequence[str]
    positions: dict[str, tuple[float, float] | None]
    zone: tzinfo | None  #: without one, each stretch keeps its own offset
    listening: Listening
    calls: TimedDetections
    effort: Columns
    detections: Columns
    precision: Columns
    method: list[str]  #: sentences on where the detections came from
    notes: list[str] = field(default_factory=list)
    failures: Sequence[str] = ()


def offsets_at(instants: Seconds, zone: tzinfo | None, stated: Seconds) -> Seconds:
    """Each instant's offset in `zone`. Without a zone, the offsets are those `stated`."""
    if zone is None:
        return stated
    known = ~np.isnan(instants)
    quarters, places = np.unique(instants[known] // QUARTER_S, return_inverse=True)
    times = (datetime.fromtimestamp(quarter * QUARTER_S, zone) for quarter in quarters.tolist())
    offsets = np.full(len(instants), np.nan)
    offsets[known] = np.array([offset_of(time) for time in times])[places]
    return offsets


def offset_of(time: datetime) -> float:
    offset = time.utcoffset()
    return np.nan if offset is None else offset.total_seconds()


def wall_times(instants: Seconds, offsets: Seconds) -> Seconds:
    return instants + np.nan_to_num(offsets)


def time_texts(instants: Seconds, offsets: Seconds) -> NDArray[np.object_]:
    """ISO 8601 to the millisecond, with the offset where it is known. NaN gives None."""
    column = np.full(len(instants), None)
    known = np.flatnonzero(~np.isnan(instants))
    distinct, kinds = np.unique(offsets[known], return_inverse=True)
    for kind, offset_s in enumerate(distinct.tolist()):
        suffix, own = _offset_text(offset_s), known[kinds == kind]
        for part in np.array_split(own, len(own) // 2**16 + 1):
            wall_ms = np.rint(1000 * wall_times(instants[part], offsets[part])).astype("M8[ms]")
            column[part] = [text + suffix for text in np.datetime_as_string(wall_ms).tolist()]
    return column


def _offset_text(offset_s: float) -> str:
    if np.isnan(offset_s):
        return ""
    hours, minutes = divmod(round(abs(offset_s) / 60), 60)
    return f"{'-' if offset_s < 0 else '+'}{hours:02}:{minutes:02}"


def texts(values: Sequence[str | None]) -> NDArray[np.object_]:
    """A column of text. Its cells share the strings, so a million rows take 8 MB."""
    return np.array(values, dtype=object)


def in_natural_order(names: Iterable[str]) -> list[str]:
    """Each name once, sorted so that "site 2" comes before "site 10"."""

    def key(name: str) -> tuple[str, str]:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name

    return sorted(set(names), key=key)
