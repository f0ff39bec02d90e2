"""What a recording's header and name say of when and how it was made."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo

from earpost_codegen.errors import EarpostError

#: Unless it is configured otherwise, an AudioMoth blocks DC with a high-pass filter at this.
AUDIOMOTH_HIGH_PASS_HZ = 48.0
MOST_EXPANSION = 100

_DATE_TIME = r"(\d{4})\D?(\d\d)\D?(\d\d)\D?(\d\d)\D?(\d\d)\D?(\d\d)"
_OFFSET = r"Z|[+-]\d\d:?(?:00|30|45)"
#: A name with more digits after its time does not match, since they may be an excerpt's offset.
_NAME = re.compile(rf"(?<!\d){_DATE_TIME}(?:[._](\d{{3}})|\.(\d{{1,6}}))?\(?({_OFFSET})?\D*$")
#: A SoundTrap's names are its serial number, a dot, and the time with two digits for the year.
_SOUNDTRAP = re.compile(r"(?<=\d{3}\.)(\d{12})\D*$")
#: Frontier Labs' recorders put the time at which the file ends, and a position, after its start.
_AFTER_THE_TIME = re.compile(
    rf"_E\d{{8}}T\d{{6}}(\.\d+)?({_OFFSET})?|\[?[+-]?(?<!\d)\d\d?\.\d+[ _,+-]+\d{{1,3}}\.\d+\]?$"
)
_COMMENT = re.compile(r"Recorded at (\d\d:\d\d:\d\d \d\d/\d\d/\d{4}) \(UTC([+-]\d+(?::\d+)?)?\)")
_FILTER = re.compile(
    r"(Low|Band|High)-pass filter[a-z -]{1,60}([\d.]+)kHz(?: and ([\d.]+)kHz)?", re.IGNORECASE
)


@dataclass(frozen=True)
class Clock:
    start: datetime  #: without a zone when nothing states one
    source: str

    def at(self, offset_s: float) -> str:
        """The time in ISO 8601. Seconds are added in UTC, so a change of summer time is right."""
        zone, elapsed = self.start.tzinfo, timedelta(seconds=round(offset_s, 3))
        if zone:
            time = (self.start.astimezone(UTC) + elapsed).astimezone(zone)
        else:
            time = self.start + elapsed
        return time.isoformat(timespec="milliseconds")


def read_clock(path: Path, header: str, zone: tzinfo | None = None) -> Clock | None:
    """When a recording began. `zone` is for times that state none: a zone is never guessed."""
    best = None
    for clock in _clocks(path, header):
        if 1970 <= clock.start.year < 2200:
            if clock.start.tzinfo:
                return clock
            best = best or clock
    if not best:
        return None
    note = "zone given" if zone else "zone unknown"
    return Clock(best.start.replace(tzinfo=zone), f"{best.source}, {note}")


def parse_zone(text: str) -> tzinfo:
    """A zone by its name, or by its offset from UTC."""
    with suppress(ValueError):
        return _parse_offset(text.upper().removeprefix("UTC"))
    return ZoneInfo(text)


def as_zone(zone: str | tzinfo | None) -> tzinfo | None:
    """A zone that a user gave, in whichever form."""
    if not zone:
        return None
    if isinstance(zone, tzinfo):
        return zone
    try:
        return parse_zone(zone)
    except (ValueError, KeyError, OSError) as error:
        raise EarpostError(f"{zone!r} is no zone like Africa/Nairobi or +03:00.") from error


def _parse_offset(text: str) -> timezone:
    """A zone from `Z`, `+1`, `-3:30` or `+0545`; ValueError for anything else."""
    if text in ("", "Z"):
        return UTC
    match = re.fullmatch(r"([+-])(\d\d?):?([0-5]\d)?", text)
    if not match:
        raise ValueError(text)
    offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
    return timezone(-offset if match[1] == "-" else offset)


def _clocks(path: Path, header: str) -> Iterator[Clock]:
    """Each start time that the recording states, most trusted first, without impossible dates."""
    # An excerpt cut by OpenSoundscape keeps the recorder's comment, and has its own time here.
    excerpt = re.search(r'"recording_start_time": "([^"]+)', header)
    stamps = {
        "OpenSoundscape": excerpt[1] if excerpt else "",
        "GUANO": _field(header, "Timestamp"),
        "Wildlife Acoustics header": _field(header, "wamd Timestamp"),
    }
    for source, text in stamps.items():
        if not text:
            continue
        with suppress(ValueError):
            # Some recorders write an offset's hour as one digit, which ISO 8601 does not allow.
            padded = re.sub(r"(?<=:\d\d)([.\d]*) ?([+-])(?=\d(:|$))", r"\1\g<2>0", text)
            yield Clock(datetime.fromisoformat(padded), source)
    if match := _COMMENT.search(header):
        with suppress(ValueError):
            time = datetime.strptime(match[1], "%H:%M:%S %d/%m/%Y")
            yield Clock(time.replace(tzinfo=_parse_offset(match[2] or "")), "AudioMoth header")
    name = _timed_name(path)
    if match := _NAME.search(name):
        with suppress(ValueError):
            time = _time(match) + timedelta(seconds=float(f"0.{match[7] or match[8] or 0}"))
            zone = _parse_offset(match[9]) if match[9] else None
            yield Clock(time.replace(tzinfo=zone), "file name")
    if match := _SOUNDTRAP.search(name):
        with suppress(ValueError):
            yield Clock(datetime.strptime(match[1], "%y%m%d%H%M%S"), "file name")
    if match := re.search(f"Origination:{_DATE_TIME}", header):
        with suppress(ValueError):
            yield Clock(_time(match), "Broadcast Wave header")


def _timed_name(path: Path) -> str:
    name = path.stem
    return _AFTER_THE_TIME.sub("", name) if "." in name or "_E" in name else name


def _time(match: re.Match[str]) -> datetime:
    year, month, day, hour, minute, second = map(int, match.groups()[:6])
    return datetime(year, month, day, hour, minute, second)


def _field(header: str, key: str) -> str:
    """The value of a GUANO field, or "" if there is none."""
    match = key in header and re.search(rf"(?m)^[ \t]*{key}[ \t]*:(.*)", header)
    return match[1].strip("\0\t\r ") if match else ""


def _number(header: str, key: str) -> float:
    """The value of a GUANO field that is a positive number, or else 0."""
    match = re.fullmatch(r"\d{1,9}(\.\d*)?", _field(header, key))
    return float(match[0]) if match else 0.0


def recorder_of(path: Path, header: str) -> tuple[str, ...]:
    """What one recorder's files have in common: its serial number, and their names without the
    time. Names that hold no time may differ in their last number, or wholly if there is a serial.
    """
    audiomoth = re.search(r"by AudioMoth (\w+)|during deployment (\w+)", header)
    serial = _field(header, "Serial") or (audiomoth[0] if audiomoth else "")
    name = _timed_name(path)
    if match := _NAME.search(name) or _SOUNDTRAP.search(name):
        return serial, name[: match.start()], re.sub(r".*\d", "", match[0])
    return (serial,) if serial else (serial, re.sub(r"\d+(?=\D*$)", "", name))


def time_expansion(header: str, rate_hz: int) -> int:
    """How many times slower than life a recording with this rate in its header plays."""
    factor = round(_number(header, "TE"))
    already_true = _number(header, "Samplerate") == rate_hz
    return factor if 1 < factor <= MOST_EXPANSION and not already_true else 1


def stated_filter_hz(header: str) -> tuple[float, float]:
    """The band that the recorder's configured filter passed; everything, if there was none."""
    with suppress(ValueError):
        if match := _FILTER.search(header):
            edge_hz = 1000 * float(match[2])
            if match[1].lower() == "low":
                return 0.0, edge_hz
            return edge_hz, 1000 * float(match[3] or "inf")
    return 1000 * _number(header, "Filter HP"), 1000 * _number(header, "Filter LP") or float("inf")


def blocks_infrasound(header: str) -> bool:
    """Whether an AudioMoth made this, with no word that its 48 Hz filter was off."""
    return "AudioMoth" in header and not re.search(r"Recording Settings:.*\bD48\b", header)
