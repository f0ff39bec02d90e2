"""The text that a person gets for an alert, from the site's own templates."""

import re
from datetime import datetime, tzinfo
from string import Formatter

from msgspec import Struct, field

from earpost.gateway.rows import Alert, StoredPost
from earpost.io.tables.cells import name_key
from earpost_codegen.errors import EarpostError

FIELDS = ("text", "name", "post", "label", "calls", "score", "time", "date", "map")
SMS_CHARACTERS = 160


class Texts(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A template for each kind of alert. A kind without one keeps earpost's own English."""

    calls: str | None = None
    moved: str | None = None  #: by default, that of `calls`
    quiet: str | None = None
    deaf: str | None = None
    battery: str | None = None
    outage: str | None = None
    recovered: str | None = None
    daily: str | None = None
    labels: dict[str, str] = field(default_factory=dict)  #: what to call each class


def check_template(template: str) -> None:
    """Refuse anything in braces but the plain name of a field."""
    try:
        parts = list(Formatter().parse(template))
    except ValueError as error:
        raise EarpostError(f"the text {template!r} has a stray brace. Double it.") from error
    for _, name, form, conversion in parts:
        if name is not None and (name not in FIELDS or form or conversion):
            fields = ", ".join(f"{{{each}}}" for each in FIELDS)
            raise EarpostError(f"the text {template!r} has an unknown {{{name}}}. Use {fields}.")


def render(alert: Alert, post: StoredPost, texts: Texts, zone: tzinfo, *, for_phone: bool) -> str:
    """Without a template, a phone gets the alert's own text and a map link, cut to fit one SMS."""
    link = ""
    if post.latitude is not None:
        link = f"https://maps.google.com/?q={post.latitude:.5f},{post.longitude:.5f}"
    template = getattr(texts, alert.kind, None)
    if alert.of_calls or alert.kind == "test":
        template = template or texts.calls
    if not template and for_phone:
        return _one_sms(alert.text, post.title, link if alert.label else "")
    if not template:
        return alert.text
    local = datetime.fromtimestamp(alert.time, zone)
    labels = {name_key(name): word for name, word in texts.labels.items()}
    text = template.format(
        text=_plain(alert.text),
        name=_plain(post.title),
        post=_plain(post.post),
        label=labels.get(name_key(alert.label or "")) or _plain(alert.label or ""),
        calls=alert.calls or "",
        score="" if alert.score is None else f"{alert.score:.2f}",
        time=f"{local:%H:%M}",
        date=f"{local:%Y-%m-%d}",
        map=link,
    ).strip()
    return f"TEST {text}" if alert.kind == "test" else text


def _one_sms(text: str, name: str, link: str) -> str:
    """A long name is shortened first, so that the time and the link stay whole."""
    tail = f" {link}" if link else ""
    room = SMS_CHARACTERS - len(tail)
    if len(text) > room:
        text = text.replace(name, name[: max(len(name) - len(text) + room, 12)], 1)
    return _plain(text[:room]) + tail


def _plain(text: str) -> str:
    """Control characters could steer a modem. The joiners of scripts such as Sinhala must stay."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
