"""A serial port as a source: opening it, reading it, and waiting for it when it goes away."""

import logging
import threading

from earpost.boards.serial.port import SerialPort, port_error, reason
from earpost.gateway.sources.inbox import Inbox
from earpost.gateway.sources.serial import SerialSource

_RETRY_S = 0.5

log = logging.getLogger(__name__)


def read_port(
    inbox: Inbox, stop: threading.Event, *, name: str, baud: int, required: bool, once: bool
) -> None:
    """Feed the gateway until `stop`. A port that is `required` must be there at the start."""
    watch, complaint, connected = inbox.gateway.watch, "", False
    watch.down(name, "not opened yet", port=True)
    while not stop.is_set():
        source, lost = SerialSource(inbox, name), None
        try:
            with SerialPort(name, baud) as port:
                log.info("%s: connected", name)
                watch.up(name)
                complaint, connected = "", True
                while not stop.is_set():
                    port.write(source.receive(port.read()))
        except OSError as error:
            if required and not connected:
                raise port_error(name, error) from error
            lost = reason(error)
            watch.down(name, lost, port=True)
        while not source.close(lost):
            if stop.wait(_RETRY_S):
                raise inbox.unstored(name)
        if lost and once and connected:
            stop.set()
        elif lost and lost != complaint:
            log.warning("%s: %s. Waiting for it.", name, lost)
            complaint = lost
        stop.wait(_RETRY_S)
