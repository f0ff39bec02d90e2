"""Zones and hours of the day as a user writes them, and the same hours in a post's UTC."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from typing import NamedTuple

from earpost.io.audio.recorder import as_zone
from earpost_codegen.errors import EarpostError

_DAY_S = 86400
_TIME = re.compile(r"\s*(\d\d?)(?:[:.h]([0-5]\d)?)?\s*", re.IGNORECASE)
_UNTIL = re.compile(r"-|\N{EN DASH}|\N{EM DASH}|to", re.IGNORECASE)


class Hours(NamedTuple):
    """A part of each day, which starts so long after local midnight and may run past the next."""

    from_s: int
    length_s: int

    def hold(self, time: float, zone: tzinfo) -> bool:
        """Whether a time lies within these hours, which follow the zone's summer time."""
        local = datetime.fromtimestamp(time, zone)
        return (3600 * local.hour + 60 * local.minute - self.from_s) % _DAY_S < self.length_s

    def in_utc(self, zone: tzinfo) -> tuple[int, int]:
        """The start and end in seconds after midnight UTC. Equal times mean all day.

        A post knows no summer time. In a zone that has it, the hours are widened so that they cover
        the local ones all through the coming year.
        """
        now = datetime.now(zone)
        offsets = ((now + timedelta(weeks=week)).utcoffset() for week in range(53))
        offsets_s = {round((offset or timedelta()).total_seconds()) for offset in offsets}
        length_s = self.length_s + max(offsets_s) - min(offsets_s)
        if length_s >= _DAY_S:
            return 0, 0
        from_s = (self.from_s - max(offsets_s)) % _DAY_S
        return from_s, (from_s + length_s) % _DAY_S


def read_zone(zone: str | tzinfo | None) -> tzinfo:
    """A zone by its name or its offset. Without one, it is UTC."""
    return as_zone(zone.strip() if isinstance(zone, str) else zone) or UTC


def read_time_of_day(text: str) -> int:
    """A time such as "07:00", in seconds after midnight."""
    seconds = _seconds(text)
    if seconds is None:
        raise EarpostError(f'{text!r} is no time of day. Write one like "07:00".')
    return seconds


def read_hours(text: str) -> Hours:
    """Hours such as "18:00-06:00"."""
    first, *others = _UNTIL.split(text, maxsplit=1)
    from_s, until_s = _seconds(first), _seconds("".join(others))
    if from_s is None or until_s is None:
        raise EarpostError(f"the hours {text!r} cannot be read. Write them like 18:00-06:00.")
    if from_s == until_s:
        raise EarpostError(
            f"the hours {text!r} begin and end at the same time. Leave them out for all day."
        )
    return Hours(from_s % _DAY_S, (until_s - from_s) % _DAY_S or _DAY_S)


def hours_a_day(text: str) -> float:
    return read_hours(text).length_s / 3600


def _seconds(text: str) -> int | None:
    match = _TIME.fullmatch(text)
    if not match:
        return None
    seconds = 3600 * int(match[1]) + 60 * int(match[2] or 0)
    return seconds if seconds <= _DAY_S else None
