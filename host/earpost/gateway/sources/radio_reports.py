"""Storing what a radio message says, once it is known to be genuine and new."""

from dataclasses import dataclass, replace
from typing import Literal

from earpost.gateway.rows import MIXED, Note, StoredDetection, StoredHealth, StoredOutcome
from earpost.gateway.store import Store
from earpost.wording import counted
from earpost_codegen.radio import message
from earpost_codegen.radio.message import Call, Dropped, Events, Merged, Outcome, Summary

_ROW_KINDS: dict[type[Events], Literal["call", "summary", "merged"]] = {
    Call: "call",
    Summary: "summary",
    Merged: "merged",
}


@dataclass(frozen=True)
class Arrival:
    claimed: str  #: the name in the key file, under which the post's numbering is kept
    post: str  #: the same, unless another board has that name
    via: str
    time: float
    link: str
    rssi: float | None
    snr: float | None
    boot: int  #: the same in every repeat of the first health message after a reboot


def store_health(store: Store, arrival: Arrival, health: message.Health) -> None:
    before = store.health(arrival.post)
    if before and arrival.link == "lorawan" and 0 <= before.time - arrival.time < health.interval_s:
        return  # A server delivered it twice, or late.
    model_id = store.state(arrival.post, "model")
    store.set_health(
        StoredHealth(
            arrival.post,
            arrival.time,
            microphone=health.microphone,
            faults=health.faults,
            interval_s=health.interval_s,
            battery_mv=health.battery_mv,
            level_db=health.level_db,
            model=f"{int(model_id):08x}" if model_id else None,
            waiting=health.waiting,
        ),
        restarted=health.restarted,
    )


def store_events(
    store: Store, arrival: Arrival, events: Events, label: str, model_id: int | None, new: int
) -> None:
    """`new` is fewer than the message's calls where it overlaps one whose reply was lost."""
    post, time = arrival.post, arrival.time - events.age_s
    if isinstance(events, Dropped):
        store.count(post, "dropped", new)
        text = f"{counted(new, 'detection')} dropped: the post could not keep the record in flash"
        store.add(Note(post, arrival.time, "gap", text))
        return
    if isinstance(events, Outcome):
        store.add(
            StoredOutcome(
                post,
                time,
                events.stimulus,
                events.result,
                arrival.link,
                rested=events.rested,
                calls=events.calls,
                label=label,
                uncertain=events.uncertain,
            )
        )
        return
    row = StoredDetection(
        post,
        time,
        duration_s=events.length_s if isinstance(events, Call) else events.span_s,
        label=label,
        score=0 if isinstance(events, Merged) else events.score,
        link=arrival.link,
        kind=_ROW_KINDS[type(events)],
        calls=new,
        uncertain=events.uncertain,
        model=None if model_id is None else f"{model_id:08x}",
        rssi=arrival.rssi,
        snr=arrival.snr,
    )
    if isinstance(events, Merged):
        store.count(post, "merged", new)
    if not isinstance(events, Call) and events.mixed and new > 1:  # only one's class is known
        store.add(replace(row, label=MIXED, calls=new - 1))
        row = replace(row, calls=1)
    store.add(row)
