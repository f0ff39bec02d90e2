"""An MQTT broker as a source of LoRaWAN uplinks."""

import logging
import threading
from functools import partial
from hashlib import sha256
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from earpost.gateway.broker import Connection
from earpost.gateway.sources.backlog import UplinkBacklog
from earpost.gateway.sources.inbox import Inbox

THINGS_STACK = "v3/+/devices/+/up"
CHIRPSTACK = "application/+/device/+/event/up"
_LONGEST_RETRY_S = 30

log = logging.getLogger(__name__)


def subscribe(inbox: Inbox, stop: threading.Event, *, connection: Connection) -> None:
    """Store uplinks until `stop`, reconnecting as needed.

    The session outlives the process and a message is acknowledged after its commit, so a broker
    that is given uplinks at QoS 1 keeps them while the gateway is down.
    """
    watch, complaint, retry_s = inbox.gateway.watch, "", 1
    backlog = UplinkBacklog(inbox, connection.name)
    watch.down(connection.name, "no answer yet")
    unique = f"{inbox.gateway.identity} {connection.user} {connection.topic}".encode()
    name = f"earpost{sha256(unique).hexdigest()[:16]}"
    # The Things Stack's users are APPLICATION@TENANT, and it serves no topics but its own.
    topics = [THINGS_STACK] if "@" in connection.user else [THINGS_STACK, CHIRPSTACK]
    topics = [connection.topic] if connection.topic else topics

    def on_subscribe(_client: Client, _data: Any, _mid: int, reasons: Any, _more: Any) -> None:
        nonlocal complaint, retry_s
        if all(reason.is_failure for reason in reasons):
            raise ConnectionError(f"the broker refused the topic {topics[0]}")
        log.info("%s: connected", connection.name)
        watch.up(connection.name)
        complaint, retry_s = "", 1

    def on_message(client: Client, _data: Any, message: Any) -> None:
        try:
            backlog.add(message.payload, partial(client.ack, message.mid, message.qos))
        except ValueError as error:
            log.warning("%s: a message is left out (%s)", connection.name, error)
            client.ack(message.mid, message.qos)

    while not stop.is_set():
        client = Client(CallbackAPIVersion.VERSION2, name, clean_session=False, manual_ack=True)
        client.on_subscribe, client.on_message = on_subscribe, on_message
        try:
            connection.open(client, partial(client.subscribe, [(topic, 1) for topic in topics]))
            while not stop.is_set():
                if client.loop(0.2):
                    raise ConnectionError("the connection was lost")
                backlog.store()
        except OSError as error:
            watch.down(connection.name, error.strerror or str(error))
            if str(error) != complaint:
                log.warning("%s: %s. Trying again.", connection.name, error)
            complaint = str(error)
        finally:
            client.disconnect()
        stop.wait(retry_s)
        backlog.store()
        retry_s = min(2 * retry_s, _LONGEST_RETRY_S)
    backlog.close()
