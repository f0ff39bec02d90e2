"""What a user chooses for a post, turned into its settings."""

from collections.abc import Iterable
from datetime import tzinfo
from pathlib import Path
from typing import NamedTuple

from earpost.boards.batteries import DEFAULT_BATTERY, battery_kind
from earpost.boards.classes import class_mask
from earpost.boards.deterrent import load_deterrent
from earpost.boards.hours import read_hours, read_zone
from earpost.boards.radio import RadioChoice
from earpost.stored_model import StoredModel
from earpost_codegen.boards.board import RadioKind
from earpost_codegen.errors import EarpostError
from earpost_codegen.image import model_id
from earpost_codegen.settings import ALL_CLASSES, Deterrent, NodeSettings


class PostPlan(NamedTuple):
    """All that `make_post` and `export` need to know of a post, except its board."""

    model: StoredModel | None
    settings: NodeSettings
    radio: RadioKind | None


def plan_post(
    model: StoredModel | None,
    *,
    name: str = "",
    heartbeat_s: int = NodeSettings.heartbeat_s,
    alarm_s: int = NodeSettings.alarm_ms // 1000,
    alarm_on: Iterable[str] = (),
    deterrent: str | Path | None = None,
    radio: RadioChoice | None = None,
    hours: str | None = None,
    zone: str | tzinfo | None = None,
    battery: str = DEFAULT_BATTERY,
    evidence: bool = True,
) -> PostPlan:
    """Plan a post, or without a model a receiver.

    `alarm_on` names the classes that raise the alarm pin, which by default all do. `deterrent` is
    a TOML file. With a `radio`, the post gets a key in the key file if it has none there.
    `hours`, such as "18:00-06:00", are those in which it listens, in the time of `zone`. `battery`
    is one of `earpost.boards.batteries.BATTERIES`. With `evidence` it keeps clips of its calls.
    """
    if model is None and not (radio and radio.receiver):
        raise EarpostError("only a receiver needs no model. Name a MODEL.")
    classes = model.classes if model else ()
    if hours and not zone:
        raise EarpostError("hours need their zone. Add one, such as --zone Africa/Nairobi.")
    listen_from_s, listen_until_s = read_hours(hours).in_utc(read_zone(zone)) if hours else (0, 0)
    cell = battery_kind(battery)
    settings = NodeSettings(
        name=name.strip(),
        heartbeat_s=heartbeat_s,
        alarm_ms=1000 * alarm_s,
        alarm_on=class_mask(alarm_on, classes) or ALL_CLASSES,
        deterrent=load_deterrent(Path(deterrent), classes) if deterrent else Deterrent(),
        listen_from_s=listen_from_s,
        listen_until_s=listen_until_s,
        low_battery_mv=cell.low_mv,
        empty_battery_mv=cell.empty_mv,
        evidence=evidence,
    )
    if radio is None:
        return PostPlan(model, settings, None)
    running = model_id(model.image) if model and model.image else None
    return PostPlan(model, radio.apply(settings, classes, running), radio.plan.part)
