"""`earpost export --site`: every post's image and the receiver's, from the site's one file."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from msgspec import structs

from earpost.boards.keys import ExportedModel, default_path, enrol_all, read_keys
from earpost.boards.planning import plan_post
from earpost.boards.post import Post, make_post
from earpost.boards.radio import RadioChoice
from earpost.detection.operating import at_operating_point
from earpost.gateway.config import Config, PostChoices, SiteRadio, load_config
from earpost.gateway.names import check_labels, check_posts
from earpost.io.folder import write_folder
from earpost.site.choices import beside, choices_of
from earpost.site.sheet import SheetEntry, sheet
from earpost.stored_model import StoredModel, read_model
from earpost_codegen.errors import EarpostError
from earpost_codegen.image import model_id
from earpost_codegen.radio.settings import Identity, RadioPlan

SHEET = "sheet.txt"
RECEIVER = "receiver"
DEFAULT_BOARD = "pico"

#: The keys of the site's file that stand for options, where the two differ by more than spelling.
_KEYS = {
    "radio": "kind",
    "frequency": "frequency_mhz",
    "power": "power_dbm",
    "tcxo": "tcxo_v",
    "airtime-per-day": "airtime_per_day_s",
    "bout-gap": "bout_gap_s",
    "summary-every": "summary_s",
    "health-every": "health_s",
}


def export_site(config: str | Path, folder: str | Path, *, keys: Path | None = None) -> str:
    """Write an image for each post that is not retired, one for the receiver, and a sheet.

    Returns the sheet, which says what goes where. An image is a UF2 file for an RP2040, and
    otherwise a folder for MicroPython. Either all are written or none, and all are private.
    """
    path, keys_path = Path(config), keys or default_path()
    site = load_config(path)
    with _about(path, "[radio]"):
        radio = _radio_plan(site.radio) if site.radio else None
    entries = _posts(path, site, radio)
    if site.radio and radio and not radio.lorawan:
        with _about(path, "the receiver"):
            entries.append(_receiver(path, radio, site.radio.receiver_board or site.board))
    with _about(path):
        _check_names(site, entries, read_keys(keys_path))
    entries = _with_keys(entries, keys_path)

    text = sheet(site, entries, radio, keys_path)
    files = {SHEET: text.encode()}
    for entry in entries:
        contents = entry.post.contents
        if isinstance(contents, bytes):
            files[entry.image] = contents
        else:
            files |= {entry.image + name: data for name, data in contents.items()}
    write_folder(Path(folder), files, private=files.keys())
    return text


@contextmanager
def _about(path: Path, part: str = "") -> Iterator[None]:
    """Make an error name its part of the file, and that file's keys in place of options."""
    try:
        yield
    except EarpostError as error:
        text = re.sub(
            r"(?<!\S)--([a-z][a-z-]*)",
            lambda option: _KEYS.get(option[1], option[1].replace("-", "_")),
            str(error),
        )
        raise EarpostError(f"{path}: {part}: {text}" if part else f"{path}: {text}") from error


def _radio_plan(radio: SiteRadio) -> RadioPlan:
    given: dict[str, Any] = {
        key: value
        for key, value in structs.asdict(radio).items()
        if value is not None and key not in ("kind", "region", "receiver_board")
    }
    return RadioPlan(radio.kind.lower(), radio.region.upper(), **given)  # type: ignore[arg-type]


def _posts(path: Path, site: Config, radio: RadioPlan | None) -> list[SheetEntry]:
    """Each post without its key. Posts with the same choices are fitted to their board once."""
    fitted = cache(partial(_unnamed_post, path, site.zone))
    entries = []
    for name, choices in choices_of(site).items():
        own_radio = radio if site.posts[name].radio else None
        with _about(path, f"[posts.{name}]"):
            if name != name.strip() or not name:
                raise EarpostError(
                    "a name may not be empty, or begin or end with a space. Change it."
                )
            model, post = fitted(choices, own_radio)
            post = replace(post, settings=replace(post.settings, name=name))
        entries.append(SheetEntry(name, post, model, choices, own_radio))
    if not entries:
        raise EarpostError(f"{path}: has no posts to export. Add a table such as [posts.north].")
    return entries


def _unnamed_post(
    path: Path, zone: str | None, choices: PostChoices, radio: RadioPlan | None
) -> tuple[StoredModel, Post]:
    if not choices.model:
        raise EarpostError('has no model. Add one at the top, such as model = "rumble".')
    model = at_operating_point(
        read_model(beside(path, choices.model)),
        threshold=choices.threshold,
        false_alarms_per_hour=choices.false_alarms_per_hour,
        recall=choices.recall,
    )
    keys = ("heartbeat_s", "alarm_s", "alarm_on", "hours", "battery", "evidence")
    given = {key: value for key in keys if (value := getattr(choices, key)) is not None}
    deterrent = path.parent / choices.deterrent if choices.deterrent else None
    settings = plan_post(model, zone=zone, deterrent=deterrent, **given).settings
    if radio:
        settings = replace(settings, radio=radio.pack(Identity()))
    board = beside(path, choices.board or DEFAULT_BOARD)
    return model, make_post(model, board, settings=settings, radio=radio.part if radio else None)


def _receiver(path: Path, radio: RadioPlan, board: str | None) -> SheetEntry:
    plan = plan_post(None, name=RECEIVER, radio=RadioChoice(radio, receiver=True))
    board = beside(path, board or DEFAULT_BOARD)
    post = make_post(None, board, settings=plan.settings, radio=plan.radio)
    return SheetEntry(RECEIVER, post, None, PostChoices(), radio)


def _check_names(site: Config, entries: list[SheetEntry], keyed: Collection[str]) -> None:
    owners: dict[str, SheetEntry] = {}
    for entry in entries:
        owner = owners.setdefault(entry.stem.casefold(), entry)
        if owner is not entry:
            raise EarpostError(
                f"{owner.name!r} and {entry.name!r} would have the same file name. Rename a post."
            )
    check_posts(site, {*keyed, *(entry.name for entry in entries if not entry.model)})
    check_labels(site, {name for entry in entries if entry.model for name in entry.model.classes})


def _with_keys(entries: list[SheetEntry], keys_path: Path) -> list[SheetEntry]:
    """Give each radio post its key. The key file is written once, after every check has passed."""
    models = {
        entry.name: ExportedModel(entry.model.classes, model_id(entry.post.image))
        for entry in entries
        if entry.model and entry.radio
    }
    keys = enrol_all(keys_path, models) if models else {}

    def keyed(entry: SheetEntry) -> SheetEntry:
        if not (entry.model and entry.radio):
            return entry
        identity = keys[entry.name].identity(entry.name, lorawan=entry.radio.lorawan)
        settings = replace(entry.post.settings, radio=entry.radio.pack(identity))
        return entry._replace(post=replace(entry.post, settings=settings))

    return list(map(keyed, entries))
