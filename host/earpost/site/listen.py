"""`earpost listen`: a thread for each source and each recipient, around one gateway."""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from contextlib import suppress
from functools import partial
from pathlib import Path

from earpost.boards.keys import Keys, load_keys
from earpost.boards.serial import BAUD
from earpost.gateway.config import Broker, Config, EarthRanger, load_config
from earpost.gateway.database import StoreError
from earpost.gateway.gateway import Gateway
from earpost.gateway.names import check_labels, check_posts, unknown_labels
from earpost.gateway.outputs.courier import Courier
from earpost.gateway.outputs.recipients import recipients
from earpost.gateway.rows import News
from earpost.gateway.sources.inbox import Inbox
from earpost.gateway.sources.ports import read_port
from earpost.gateway.store import Store
from earpost.io.overwriting import check_output
from earpost.site.choices import models_of
from earpost.site.page import PageWriter
from earpost.stored_model import StoredModel
from earpost.wording import counted
from earpost_codegen.errors import EarpostError

TICK_S = 0.5
_LAST_WAIT_S = 5  # how long an interrupted gateway waits for an output that is being sent to

log = logging.getLogger(__name__)


def listen(
    db: str | Path,
    sources: Sequence[str] = (),
    *,
    config: str | Path | None = None,
    models: Sequence[StoredModel] = (),
    keys: Path | None = None,
    html: str | Path | None = None,
    announce: Callable[[News], object] = lambda news: None,
    baud: int = BAUD,
    once: bool = False,
    stop: threading.Event | None = None,
) -> None:
    """Serve serial ports and mqtt:// addresses, and those in the site's file, until `stop`.

    A port in `sources` must be there at the start; one in the file `config` is waited for. With
    `once`, the first port to go away ends it. Each board's self-test is compared with the twin's
    for the `models` given. `html` is a status page to keep fresh. `announce` is called with each
    row that is stored.
    """
    site = load_config(Path(config)) if config else Config()
    stop = stop or threading.Event()
    readers = _readers(site, sources, baud, once)
    post_keys, everyone = load_keys(keys), recipients(site)
    models = [*models, *(models_of(site, Path(config)) if config else ())]
    if html:
        check_output(Path(html), [Path(db)])
    names: dict[str, list[str]] = {}
    for recipient in everyone:
        names.setdefault(recipient.output, []).append(recipient.name)
    with Store(db, announce=announce) as store:
        try:
            _check_names(site, store, post_keys, models)
        except EarpostError as error:
            raise EarpostError(f"{config}: {error}") from error
        gateway = Gateway(store, site, models=models, recipients=names)
        inbox = Inbox(gateway, post_keys)
        couriers = [Courier(gateway, recipient) for recipient in everyone]
        page = PageWriter(store.path, Path(html)) if html else None
        jobs = [partial(read, inbox, stop) for read in readers]
        if page:
            jobs.append(partial(page.keep, gateway, stop))
        try:
            _serve(gateway, jobs, couriers, stop, once=once)
        finally:
            with suppress(StoreError):
                gateway.close()
            if page:
                page.write()


def _readers(
    site: Config, sources: Sequence[str], baud: int, once: bool
) -> list[Callable[[Inbox, threading.Event], None]]:
    addresses = [source for source in dict.fromkeys(sources) if "://" in source]
    readers: list[Callable[[Inbox, threading.Event], None]] = [
        partial(read_port, name=port, baud=baud, required=port in sources, once=once)
        for port in dict.fromkeys([*site.ports, *sources])
        if port not in addresses
    ]
    brokers = [*site.brokers, *(Broker(url=address) for address in addresses)]
    if brokers:
        from earpost.gateway.broker import Connection  # It says how to install the MQTT extra.
        from earpost.gateway.sources.mqtt import subscribe

        connections = [Connection(broker) for broker in brokers]
        names = [connection.name for connection in connections]
        for number, connection in enumerate(connections, 1):
            if names.count(connection.name) > 1:  # Each fails apart, so each needs its own name.
                connection.name += f" (broker {number})"
            readers.append(partial(subscribe, connection=connection))
    if not readers:
        raise EarpostError("nothing to listen to. Name a serial port or an mqtt:// address.")
    return readers


def _check_names(site: Config, store: Store, keys: Keys, models: Sequence[StoredModel]) -> None:
    heard = {post.post for post in store.posts() if post.heard is not None}
    known = heard | set(keys.posts)
    for name, place in site.posts.items():
        if site.radio and place.radio and not place.retired and name not in known:
            raise EarpostError(
                f"[posts.{name}] has no key in {keys.path}. Check its name, run `earpost export "
                "--site`, or copy the key file from where that was run."
            )
    check_posts(site, known)
    classes = {name for model in models for name in model.classes} | keys.classes()
    if classes and any(unknown_labels(site, classes)):
        stored = store.query("SELECT DISTINCT label FROM detections")
        check_labels(site, classes | {label for (label,) in stored})
    for name, output in site.outputs.items():
        if isinstance(output, EarthRanger) and not (output.health_event_type or output.only):
            log.warning("output %s has no health_event_type, so it is not told of faults.", name)


def _serve(
    gateway: Gateway,
    jobs: Sequence[Callable[[], None]],
    couriers: list[Courier],
    stop: threading.Event,
    *,
    once: bool,
) -> None:
    """Run each job and courier in a thread, and apply the rules, until `stop` or an error."""
    judged = threading.Event()  # It is set once the last reports have had their alerts raised.
    reading = [_start(job) for job in jobs]
    sending = [_start(partial(_deliver, courier, judged)) for courier in couriers]
    try:
        while not stop.is_set() and not wait(reading + sending, TICK_S, FIRST_EXCEPTION).done:
            gateway.tick()
    finally:
        stop.set()
        wait(reading)
        gateway.tick()
        judged.set()
        wait(sending, None if once else _LAST_WAIT_S)
    for job in reading + sending:
        if job.done():
            job.result()
    with suppress(StoreError):
        [(waiting,)] = gateway.store.query("SELECT count(*) FROM outbox")
        if waiting:
            log.warning("%s will be sent at the next start.", counted(waiting, "waiting message"))


def _deliver(courier: Courier, judged: threading.Event) -> None:
    while not judged.wait(TICK_S):
        courier.deliver()
    courier.deliver()


def _start(job: Callable[[], None]) -> Future[None]:
    """Unlike a pool's thread, this one cannot keep the program from ending."""
    future: Future[None] = Future()

    def run() -> None:
        try:
            job()
        except Exception as error:
            future.set_exception(error)
        else:
            future.set_result(None)

    threading.Thread(target=run, daemon=True).start()
    return future
