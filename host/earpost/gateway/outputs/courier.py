"""Taking the waiting alerts to one recipient, in order.

A gateway that is killed just after sending an alert sends it again, so each carries an id.
"""

import logging
import math
from contextlib import suppress
from dataclasses import replace

from earpost.gateway.database import StoreError
from earpost.gateway.gateway import Gateway
from earpost.gateway.outputs.recipients import Recipient
from earpost.gateway.outputs.sending import NotAcceptedError
from earpost.gateway.rows import Alert, Delivery, StoredPost

LONGEST_RETRY_S = 60
LONGEST_RETRY_AFTER_S = 3600  #: the most that a server can make a courier wait
#: An alert that a working output has failed so often may be one that it cannot digest, so the
#: alerts behind it are then tried too.
SUSPECT_AFTER = 10
_BATCH = 20

log = logging.getLogger(__name__)


class Courier:
    """Each recipient has one, so a recipient that fails or is slow delays nobody else."""

    def __init__(self, gateway: Gateway, recipient: Recipient) -> None:
        self._gateway, self._recipient = gateway, recipient
        self._unwritten: dict[str, Delivery] = {}  # results that the store could not yet take
        self._told: set[str] = set()  # the alerts that were sent from memory
        self._failures = 0
        self._due = -math.inf  # on the steady clock

    def deliver(self) -> None:
        """Send what waits, until something fails. After a failure it does nothing for a while."""
        self._write()
        if self._gateway.steady() >= self._due and self._send_held():
            with suppress(StoreError):
                while self._send_next():
                    pass

    def _send_held(self) -> bool:
        """Send the alerts that the store could not take. Returns whether none failed."""
        outbox, (output, name, _) = self._gateway.outbox, self._recipient
        for alert in outbox.held:
            if alert.uuid in self._told or (output, name) not in outbox.addressees(alert):
                continue
            if self._send(alert, StoredPost(alert.post), Delivery(alert.uuid, output, name)):
                return False
            self._told.add(alert.uuid)
        return True

    def _send_next(self) -> bool:
        """Returns whether an alert has left the outbox."""
        queue = self._queue(1)
        if not queue:
            return False
        error = self._attempt(*queue[0])
        answered = isinstance(error, NotAcceptedError) and not error.retry_after_s
        suspect = answered and queue[0][1].attempts >= SUSPECT_AFTER
        if suspect and (behind := self._queue(_BATCH)[1:]):
            error = self._attempt(*min(behind, key=lambda pair: pair[1].attempts))
        return error is None

    def _queue(self, length: int) -> list[tuple[Alert, Delivery]]:
        output, name, _ = self._recipient
        stored = self._gateway.outbox.waiting(output, name, length + len(self._unwritten))
        known = [(alert, self._unwritten.get(alert.uuid, delivery)) for alert, delivery in stored]
        return [(alert, delivery) for alert, delivery in known if delivery.state == "waiting"]

    def _attempt(self, alert: Alert, delivery: Delivery) -> OSError | None:
        gateway = self._gateway
        if gateway.outbox.out_of_date(alert, delivery):
            self._write(replace(delivery, state="withdrawn", time=gateway.clock(), error=None))
            return None
        posts = gateway.store.select(StoredPost, "WHERE post = ?", alert.post)
        return self._send(alert, posts[0] if posts else StoredPost(alert.post), delivery)

    def _send(self, alert: Alert, post: StoredPost, delivery: Delivery) -> OSError | None:
        """Returns the error, if the alert must be tried again."""
        clock = self._gateway.clock
        delivery = replace(delivery, attempts=delivery.attempts + 1)
        try:
            self._recipient.send(alert, post)
        except OSError as error:
            if not (isinstance(error, NotAcceptedError) and error.final):
                self._put_off(delivery, error)
                return error
            log.warning("output %s refused an alert: %s", delivery.addressee, error)
            self._write(replace(delivery, state="refused", time=clock(), error=str(error)))
        else:
            self._write(replace(delivery, state="delivered", time=clock(), error=None))
        self._failures = 0
        return None

    def _put_off(self, delivery: Delivery, error: OSError) -> None:
        if not self._failures:
            reason = str(error).rstrip(".")
            log.warning("output %s: %s. Its alerts wait.", delivery.addressee, reason)
        self._failures += 1
        asked_s = error.retry_after_s if isinstance(error, NotAcceptedError) else 0
        backoff_s = min(1 << min(self._failures, 8), LONGEST_RETRY_S)
        self._due = self._gateway.steady() + max(backoff_s, min(asked_s, LONGEST_RETRY_AFTER_S))
        self._write(replace(delivery, error=str(error)))

    def _write(self, result: Delivery | None = None) -> None:
        """Store the results so far. While the store fails, they are kept here."""
        if result:
            self._unwritten[result.alert] = result
        if self._unwritten:
            with suppress(StoreError):
                with self._gateway.store.transaction():
                    for delivery in self._unwritten.values():
                        self._gateway.store.put(delivery)
                self._unwritten.clear()
