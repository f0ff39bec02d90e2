"""An output through Apprise, which speaks SMS services, Telegram, WhatsApp, ntfy and e-mail."""

import logging
import os
import re
from functools import partial
from hashlib import sha256
from typing import Any
from urllib.parse import unquote

from earpost.gateway.config import Apprise
from earpost.gateway.credentials import is_local, secret
from earpost.gateway.outputs.sending import (
    ANSWER_WAIT_S,
    NotAcceptedError,
    Parcel,
    Sender,
    without_secrets,
)
from earpost_codegen.errors import EarpostError

try:
    import apprise
    from apprise.plugins import url_to_dict
except ImportError as error:
    raise EarpostError("phones need Apprise. Run: pip install 'earpost[phones]'") from error

# Apprise's own log may quote an address. Its reasons reach ours once their secrets are blanked.
logging.getLogger("apprise").propagate = False

_ASSET = apprise.AppriseAsset(
    app_id="earpost", app_desc="earpost", http_redirects=False, async_mode=False
)


def phones(output: Apprise, needed_by: str) -> dict[str, Sender]:
    """A sender for each recipient of each address, so that each is retried alone."""
    urls = (secret(output.url_env, needed_by) if output.url_env else output.url or "").split()
    if not urls:
        raise EarpostError(f"{needed_by}: the address is empty. Give one of Apprise's.")
    senders: dict[str, Sender] = {}
    for number, url in enumerate(urls, 1):
        parts = url_to_dict(url)  # type: ignore[no-untyped-call]
        if not parts:
            raise _unreadable(needed_by, number)
        targets = [*(parts.get("targets") or ()), *output.to]
        for target in targets or [None]:
            service = _service(parts | {"targets": [target]} if target else parts)
            if service is None or len(service) > 1:
                raise _unreadable(needed_by, number)
            _keep_private(service, output, needed_by)
            name = _recipient(parts["schema"], target, number)
            if name in senders:
                name += f" at address {number}"
            words = re.split("[/:@?&=,]", f"{url}/{unquote(url)}/{target}")
            secrets = [word for word in words if word not in name]
            senders[name] = partial(_notify, service, secrets)
    return senders


def _unreadable(needed_by: str, number: int) -> EarpostError:
    return EarpostError(
        f"{needed_by}: Apprise cannot read address {number} or one of its recipients. "
        "Compare it with that service's page in Apprise's manual."
    )


def _service(parts: dict[str, Any]) -> Any:
    service = apprise.Apprise.instantiate(dict(parts), asset=_ASSET)
    if service is not None:
        service.socket_read_timeout = max(service.socket_read_timeout, ANSWER_WAIT_S)
    return service


def _keep_private(service: Any, output: Apprise, needed_by: str) -> None:
    """Refuse a service's unencrypted form, or where that is allowed keep it from any proxy."""
    scheme = service.url(privacy=True).partition(":")[0]
    schemes = service.protocol if isinstance(service.protocol, tuple | list) else [service.protocol]
    plain = bool(service.secure_protocol) and scheme in schemes
    host = (service.host or "").strip("[]")
    if plain and not output.allow_plaintext and not is_local(host):
        raise EarpostError(
            f"{needed_by}: alerts would go to {host} unencrypted. Use {scheme}s://, or set "
            "allow_plaintext = true in the site's file."
        )
    if plain or is_local(host):  # Apprise takes its proxies from the environment alone.
        bypassed = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
        if bypassed != "*" and host not in bypassed.split(","):
            os.environ["no_proxy"] = f"{bypassed},{host}".lstrip(",")


def _recipient(scheme: str, target: str | None, number: int) -> str:
    """A number or an e-mail address names itself. Anything else, like a topic, may be secret."""
    if target is None:
        return f"{scheme} {number}"
    if re.fullmatch(r"[-+\d ()]+|[^@\s]+@[^@\s]+", target.strip()):
        return target.strip()
    return f"{scheme} {sha256(target.encode()).hexdigest()[:4]}"


def _notify(service: Any, secrets: list[str], parcel: Parcel) -> None:
    notifier = apprise.Apprise(service, asset=_ASSET)
    with notifier.notify(
        parcel.text, body_format=apprise.NotifyFormat.TEXT, log_level=logging.WARNING
    ) as result:
        if result:
            return
        said = " ".join(entry.message for entry in result.logs()) or "Apprise gave no reason"
    reason = without_secrets(said, secrets)
    # Apprise tells of a service that it could not reach only in these words.
    raise ConnectionError(reason) if "connection" in said.lower() else NotAcceptedError(reason)
