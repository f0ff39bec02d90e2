"""`earpost listen --html`: keeping the status page fresh."""

import logging
import math
import threading
import time
from pathlib import Path

from earpost.gateway.gateway import Gateway
from earpost.gateway.overview import overview
from earpost.gateway.store import Store
from earpost.reports.status import write_status_page
from earpost_codegen.errors import EarpostError

PAGE_EVERY_S = 60
PAGE_DAYS = 30
_LOOK_EVERY_S = 2

log = logging.getLogger(__name__)


class PageWriter:
    """It has its own connection to the store, so that no alert waits for the page."""

    def __init__(self, db: Path, path: Path) -> None:
        self._db, self._path = db, path
        self._complaint = ""

    def write(self) -> None:
        try:
            with Store(self._db, read_only=True) as store:
                write_status_page(store, overview(store, time.time(), PAGE_DAYS), self._path)
            self._complaint = ""
        except (EarpostError, OSError) as error:
            if str(error) != self._complaint:
                log.warning("%s", error)
            self._complaint = str(error)

    def keep(self, gateway: Gateway, stop: threading.Event) -> None:
        """Write it each minute, and within seconds of a new alert."""
        written, seen = -math.inf, None
        while not stop.wait(_LOOK_EVERY_S):
            if gateway.outbox.raised != seen or gateway.steady() - written >= PAGE_EVERY_S:
                written, seen = gateway.steady(), gateway.outbox.raised
                self.write()
