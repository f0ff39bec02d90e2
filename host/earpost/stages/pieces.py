"""Joining the pieces into which a board cuts a long sound.

A board ends an event at `longest_s`, so that its alert does not wait for the sound to end. In
tables and scores, those pieces are one event again.
"""

import tomllib
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

from earpost_codegen.image import unpack
from earpost_codegen.records import Record
from earpost_codegen.records.cascade import CascadeRecord
from earpost_codegen.records.decide import LEAST, DecideRecord
from earpost_codegen.records.events import EventsRecord
from earpost_codegen.records.polyphonic import PolyphonicRecord
from earpost_sim.twin.events import Timing, timing_of


class EventPiece(NamedTuple):
    """An event with its times in capture-rate samples, and its score from 0 to 1."""

    start: float
    end: float
    label: int
    score: float


class Cuts(NamedTuple):
    """How to tell that an event carries on from the last one of its class, in samples."""

    gap: int  #: it starts at most this long after that one ends
    apart: int  #: and more than this long after that one starts, which shows that it was cut
    averaged: bool  #: whether a score is a mean over its event, and not a peak


def event_cuts(timing: Timing) -> Cuts:
    reach = timing.before + timing.after
    # An event at the very start of a stream may have lost its `before`, so that is allowed for.
    return Cuts(timing.join - reach, timing.longest - reach - timing.before, averaged=False)


def decision_cuts(longest: int) -> Cuts:
    return Cuts(0, longest - 1, averaged=True)


def cuts_of(record: Record, recipe_toml: str) -> Cuts | None:
    """`Stage.cuts` of a stored model, from its last record and its recipe. This builds no stages,
    since they would load SciPy, which detection does not need."""
    settings = _last_stage(recipe_toml)
    if isinstance(record, CascadeRecord):
        return cuts_of(unpack(record.detector.tobytes()).records[-1], settings["detector"])
    if not settings.get("join_pieces"):  # A model from before this setting keeps them apart.
        return None
    if isinstance(record, PolyphonicRecord):
        record = record.by_class()[0]
    if isinstance(record, EventsRecord):
        return event_cuts(timing_of(record))
    return decision_cuts(record.longest) if isinstance(record, DecideRecord) else None


@cache
def _last_stage(recipe_toml: str) -> dict[str, Any]:
    settings: dict[str, Any] = tomllib.loads(recipe_toml)["stage"][-1]
    return settings


def whole_events(pieces: Iterable[EventPiece], cuts: Cuts | None) -> list[EventPiece]:
    """The events in order of their starts, with the pieces of each long sound made one."""
    events: list[EventPiece] = []
    # For each class, its last piece and the place in `events` of the event that holds it.
    latest: dict[int, tuple[EventPiece, int]] = {}
    for piece in sorted(pieces):
        before, place = latest.get(piece.label, (None, 0))
        if cuts and before and _carries_on(piece, before, cuts):
            events[place] = _extended(events[place], piece, cuts)
        else:
            place = len(events)
            events.append(piece)
        latest[piece.label] = piece, place
    return events


def _carries_on(piece: EventPiece, before: EventPiece, cuts: Cuts) -> bool:
    if cuts.averaged and min(piece.score, before.score) <= LEAST:
        return False  # One of the two is a classifier's background, which is no part of a call.
    return piece.start - before.end <= cuts.gap and piece.start - before.start > cuts.apart


def _extended(event: EventPiece, piece: EventPiece, cuts: Cuts) -> EventPiece:
    score = max(event.score, piece.score)
    if cuts.averaged:
        share = (piece.end - piece.start) / (piece.end - event.start)
        score = event.score + share * (piece.score - event.score)
    return event._replace(end=piece.end, score=score)
