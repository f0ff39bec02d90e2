"""Uplinks that wait while the store is locked or full. The Things Stack would not repeat them."""

import logging
import math
import zlib
from collections import deque
from collections.abc import Callable

from earpost.gateway.database import StoreError
from earpost.gateway.sources.inbox import Inbox
from earpost.gateway.sources.spool import Spool
from earpost.gateway.sources.uplinks import ServerUplink, parse_uplink

MOST_UPLINKS = 200_000  #: over three months of 20 posts; beyond it the oldest are lost
_RETRY_S = 1

log = logging.getLogger(__name__)


class UplinkBacklog:
    """The uplinks of one broker, which are stored in the order in which they came."""

    def __init__(self, inbox: Inbox, broker: str) -> None:
        self._inbox, self._broker = inbox, broker
        self._waiting: deque[tuple[ServerUplink, Callable[[], object]]] = deque(maxlen=MOST_UPLINKS)
        self._due = -math.inf
        db = inbox.gateway.store.path
        self._spool = Spool(db.with_name(f"{db.name}-uplinks-{zlib.crc32(broker.encode()):08x}"))
        self._waiting += ((uplink, lambda: None) for uplink in self._spool.found)

    def add(self, document: bytes, stored: Callable[[], object] = lambda: None) -> None:
        """`stored` is called after the commit. Raises ValueError for what is no real uplink."""
        uplink = parse_uplink(document, self._inbox.gateway.clock())
        self._waiting.append((uplink, stored))
        self.store()
        if self._waiting:
            self._spool.add(uplink)

    def store(self) -> None:
        """Store what waits, unless the store has just failed."""
        steady = self._inbox.gateway.steady
        while self._waiting and steady() >= self._due:
            uplink, stored = self._waiting[0]
            try:
                self._inbox.take_uplink(uplink, self._broker)
            except StoreError:
                self._due = steady() + _RETRY_S
                return
            self._waiting.popleft()
            if not self._waiting:
                self._spool.clear()
            stored()

    def close(self) -> None:
        """Make a last try, and raise an error if any uplink would be lost."""
        self._due = -math.inf
        self.store()
        if not self._spool.complete:
            raise self._inbox.unstored(self._broker)
        if self._waiting:
            log.warning("%s keeps the last uplinks for the next start.", self._spool.path)
