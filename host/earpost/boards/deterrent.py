"""A user's file for the deterrent rule, turned into its part of a board's settings."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from earpost.boards.classes import class_mask
from earpost.boards.hours import read_hours, read_zone
from earpost_codegen.errors import EarpostError
from earpost_codegen.settings import MAX_PER_HOUR, MAX_STIMULI, Deterrent
from earpost_codegen.toml import read_toml


class _DeterrentFile(Struct, kw_only=True, forbid_unknown_fields=True):
    stimuli: Annotated[int, Meta(ge=1, le=MAX_STIMULI)]
    fire_on: Annotated[tuple[str, ...], Meta(min_length=1)]
    success_on: tuple[str, ...] = ()
    failure_on: tuple[str, ...] | None = None
    pulse_s: Annotated[float, Meta(ge=0.05, le=60)] = 2
    echo_s: Annotated[float, Meta(ge=0.25, le=60)] = 1
    watch_s: Annotated[float, Meta(ge=1, le=3600)] = 30
    gap_s: Annotated[float, Meta(ge=0, le=3600)] = 60
    per_hour: Annotated[int, Meta(ge=1, le=MAX_PER_HOUR)] = 6
    failures: Annotated[int, Meta(ge=1, le=1000)] = 2
    rest_h: Annotated[float, Meta(ge=0, le=720)] = 6
    hours: tuple[str, str] | None = None
    utc_offset: str | None = None


def load_deterrent(path: Path, classes: Sequence[str]) -> Deterrent:
    """`classes` are the model's."""
    file = read_toml(path, _DeterrentFile, example="docs/deterrent.md")
    try:
        fire_on = class_mask(file.fire_on, classes)
        success_on = class_mask(file.success_on, classes)
        failure_on = fire_on if file.failure_on is None else class_mask(file.failure_on, classes)
        from_s, until_s = _hours(file)
        if success_on & (fire_on | failure_on):
            raise EarpostError("a class in success_on also fires it or shows failure. Choose one.")
    except EarpostError as error:
        raise EarpostError(f"{path}: {error}") from error
    return Deterrent(
        stimuli=file.stimuli,
        fire_on=fire_on,
        success_on=success_on,
        failure_on=failure_on,
        pulse_ms=round(1000 * file.pulse_s),
        echo_ms=round(1000 * file.echo_s),
        watch_ms=round(1000 * file.watch_s),
        gap_ms=round(1000 * file.gap_s),
        per_hour=file.per_hour,
        failures=file.failures,
        rest_ms=round(3600_000 * file.rest_h),
        from_s=from_s,
        until_s=until_s,
    )


def _hours(file: _DeterrentFile) -> tuple[int, int]:
    if file.hours is None:
        return 0, 0
    if not file.utc_offset:
        raise EarpostError('hours need their zone. Add one, such as utc_offset = "+01:00".')
    zone = read_zone(file.utc_offset)
    # Listening hours are widened to cover summer time, but a horn must not sound outside its own.
    if zone.utcoffset(None) is None:
        raise EarpostError(f'a post knows no summer time. Give {zone} as an offset, like "+01:00".')
    return read_hours("-".join(file.hours)).in_utc(zone)
