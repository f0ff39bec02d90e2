"""Outputs that post JSON: a webhook, and EarthRanger."""

import json
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener, getproxies

from earpost.gateway.config import EarthRanger, Webhook
from earpost.gateway.credentials import is_local, require_privacy, secret, split_url
from earpost.gateway.outputs.sending import (
    ANSWER_WAIT_S,
    NotAcceptedError,
    Parcel,
    Sender,
    without_secrets,
)
from earpost_codegen.errors import EarpostError

#: These replies fault the alert itself. After any other, the server or the token may be mended.
_FINAL = (400, 409, 413, 415, 422)


class _NoRedirects(HTTPRedirectHandler):
    """Following a redirect would drop the body, and hand the token to the host that it names."""

    def redirect_request(self, *_: Any) -> None:
        return None


class _Endpoint:
    """Checks its address and token at once, and not when the first alert is due."""

    def __init__(self, output: Webhook | EarthRanger, needed_by: str) -> None:
        url = secret(output.url_env, needed_by) if output.url_env else output.url or ""
        parts = split_url(url, ("http", "https"), needed_by)
        if not output.allow_plaintext:  # An alert is a secret too: it tells where the animals are.
            require_privacy(parts, needed_by)
        self.url = quote(parts.geturl(), safe="%/:?&=@+,;$!*'()[]#")
        self._headers = {"Content-Type": "application/json", "User-Agent": "earpost"}
        self._secrets = re.split("[/?&=]", f"{parts.path}?{parts.query}")
        if output.token_env:
            token = secret(output.token_env, needed_by)
            if not token.isascii():
                raise EarpostError(f"{needed_by}: {output.token_env} is not ASCII. Copy it again.")
            self._headers["Authorization"] = f"Bearer {token}"
            self._secrets.append(token)
        # A proxy may carry only TLS, which it cannot read, and nothing meant for this computer.
        proxy = None if is_local(parts.hostname) else getproxies().get("https")
        self._opener = build_opener(_NoRedirects, ProxyHandler({"https": proxy} if proxy else {}))

    def post(self, uuid: str, body: dict[str, Any], *, repeat_is_conflict: bool = False) -> None:
        headers = self._headers | {"Idempotency-Key": uuid}
        request = Request(self.url, json.dumps(body).encode(), headers)
        try:
            self._opener.open(request, timeout=ANSWER_WAIT_S).close()
        except HTTPError as reply:
            with reply:
                if not (repeat_is_conflict and reply.code == HTTPStatus.CONFLICT):
                    raise self._not_accepted(reply) from None
        except HTTPException as error:  # Its text may quote the address.
            raise ConnectionError(f"the answer is not HTTP ({type(error).__name__})") from None

    def _not_accepted(self, reply: HTTPError) -> NotAcceptedError:
        reason = f"HTTP {reply.code} {reply.reason}"
        with suppress(OSError, HTTPException):
            reason += " " + reply.read(4096).decode(errors="replace")
        return NotAcceptedError(
            without_secrets(reason, self._secrets),
            final=reply.code in _FINAL,
            retry_after_s=_retry_after_s(reply.headers.get("Retry-After", "").strip()),
        )


def _retry_after_s(header: str) -> float:
    """The header holds a number of seconds or a date."""
    with suppress(ValueError, OverflowError):
        if header.isdigit():
            return int(header)
        return parsedate_to_datetime(header).timestamp() - time.time()
    return 0


def webhook(output: Webhook, needed_by: str) -> Sender:
    endpoint = _Endpoint(output, needed_by)
    return lambda parcel: endpoint.post(parcel.alert.uuid, parcel.document())


def earthranger(output: EarthRanger, needed_by: str) -> Sender:
    endpoint = _Endpoint(output, needed_by)
    site = re.sub(r"(?<!/)/api(/.*)?$", "", endpoint.url).rstrip("/")
    endpoint.url = f"{site}/api/v1.0/activity/events"
    return lambda parcel: endpoint.post(
        parcel.alert.uuid, _event(output, parcel), repeat_is_conflict=bool(output.eventsource)
    )


def _event(output: EarthRanger, parcel: Parcel) -> dict[str, Any]:
    alert = parcel.alert
    details = {key: value for key, value in parcel.document().items() if value is not None}
    health_type = output.health_event_type or output.event_type  # Only a test needs the second.
    event = {
        "event_type": output.event_type if alert.of_calls else health_type,
        "title": details.pop("text"),
        "time": details.pop("time"),
        "priority": output.priority if alert.of_calls else 0,
        "event_details": details,
    }
    if "latitude" in details:
        event["location"] = {key: details.pop(key) for key in ("latitude", "longitude")}
    if output.eventsource:
        event |= {"eventsource": output.eventsource, "external_event_id": alert.uuid}
    return event
