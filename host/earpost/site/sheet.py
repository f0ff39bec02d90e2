"""The sheet that goes with a site's images: which goes where, and what to expect of each."""

import re
from pathlib import Path
from typing import NamedTuple

from earpost.boards.post import Post
from earpost.boards.power import BATTERY_MAH
from earpost.detection.operating import expectation
from earpost.gateway.config import Config, PostChoices
from earpost.gateway.sources.frames import ACK_BYTES
from earpost.stored_model import StoredModel
from earpost.wording import counted, printable
from earpost_codegen.image import model_id
from earpost_codegen.radio.regions import airtime_ms
from earpost_codegen.radio.settings import LORAWAN_VERSION, RadioPlan

_DAY_S = 86400


class SheetEntry(NamedTuple):
    name: str
    post: Post
    model: StoredModel | None  #: None for the receiver
    choices: PostChoices
    radio: RadioPlan | None

    @property
    def stem(self) -> str:
        """The name without the marks that some file system forbids or treats specially."""
        return re.sub(r'[\s<>:"/\\|?*.]+', "-", self.name).strip("-") or "post"

    @property
    def image(self) -> str:
        """The name of its file or folder."""
        return f"{self.stem}/" if self.post.fit.micropython else f"{self.stem}.uf2"


def sheet(site: Config, entries: list[SheetEntry], radio: RadioPlan | None, keys: Path) -> str:
    posts = [entry for entry in entries if entry.model]
    lines = [f"{site.name or 'The site'}: {counted(len(posts), 'post')}"]
    for entry in entries:
        lines += ["", entry.image]
        lines += [f"  {name:<9}{text}" for name, text in _facts(site, entry).items()]
    lines.append("")
    models = {model_id(entry.post.image): entry.model for entry in posts if entry.model}
    lines += [f"Model {number:08x}. {expectation(model)}" for number, model in models.items()]
    if radio:
        lines += _radio_lines(radio, sum(entry.radio is not None for entry in posts), keys)
    lines.append("Currents are estimates, not measurements.")
    lines.append("Put each image on its board with `earpost flash IMAGE`, and label the board.")
    return "\n".join(map(printable, lines)) + "\n"


def _facts(site: Config, entry: SheetEntry) -> dict[str, str]:
    board = entry.post.fit.board.name
    if entry.model is None:
        return {"goes to": "the gateway's USB port", "board": board}
    place, choices = site.posts[entry.name], entry.choices
    position = "" if place.latitude is None else f", at {place.latitude}, {place.longitude}"
    battery_mah = choices.battery_mah or BATTERY_MAH
    power = entry.post.power(radio=entry.radio, battery_mah=battery_mah)
    battery = f"{power.battery_days:.0f} days on {battery_mah:g} mAh, at {power.current_ma:.1f} mA"
    return {
        "goes to": f"{place.name or entry.name}{position}",
        "board": f"{board}, reporting {'by radio' if entry.radio else 'over its cable'}",
        "model": f"{entry.model.name} ({model_id(entry.post.image):08x})",
        "listens": f"{choices.hours}, {site.zone} time" if choices.hours else "all day",
        "battery": battery,
    }


def _radio_lines(radio: RadioPlan, posts: int, keys: Path) -> list[str]:
    beats = _DAY_S / radio.health_interval_s
    lines = [
        f"Radio: {radio.describe()}.",
        f"A post's {beats:.0f} health messages take {beats * radio.airtime_ms / 1000:.1f} s of "
        f"airtime a day, and leave it {radio.messages_per_day - beats:,.0f} messages for calls.",
    ]
    if radio.lorawan:
        lines.append(
            f"Register each post as LoRaWAN {LORAWAN_VERSION}; see `earpost radio credentials`."
        )
    else:
        reply_ms = airtime_ms(ACK_BYTES, radio.spreading, radio.bandwidth_khz)
        replies = 1000 * _DAY_S / (radio.budget.cost * reply_ms)
        lines.append(
            f"The receiver may answer {replies:,.0f} messages a day, of which the posts' health "
            f"takes {posts * beats:,.0f}."
        )
    return [*lines, f"The posts' keys are in {keys}. The gateway needs that file; back it up."]
