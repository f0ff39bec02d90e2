"""Radio messages into the gateway's store: refused, known already, or stored once."""

import logging
from dataclasses import replace

import msgspec

from earpost.boards.keys import Keys
from earpost.gateway.gateway import Gateway
from earpost.gateway.rows import Note
from earpost.gateway.sources import frames
from earpost.gateway.sources.numbering import Numbering
from earpost.gateway.sources.radio_reports import Arrival, store_events, store_health
from earpost.gateway.sources.twins import own_name
from earpost.gateway.sources.uplinks import ServerUplink
from earpost.gateway.store import Store
from earpost.wording import counted
from earpost_codegen.errors import EarpostError
from earpost_codegen.radio import message
from earpost_codegen.radio.message import Call, Message, Outcome

_SLACK_S = 30  # how far a server's clock and a post's ages may disagree

log = logging.getLogger(__name__)


class Inbox:
    """Feeds a gateway with radio messages. One that is damaged or forged is only counted."""

    def __init__(self, gateway: Gateway, keys: Keys) -> None:
        self.gateway = gateway
        self._keys = keys
        self.connected: dict[str, str] = {}  #: the board on each serial port that is open
        self._warned: set[tuple[str, str]] = set()

    def take_frame(self, data: bytes, now: float, *, receiver: str = "receiver") -> bytes | None:
        """Take what a receiver heard at `now`, and return the reply to transmit.

        Call it inside a transaction, and transmit the reply only after the commit.
        """
        store, frame = self.gateway.store, data[2:]  # The first two bytes describe the signal.
        address = frames.claimed_address(frame)
        if address is None:
            if not frame.startswith(frames.ACK):  # That would be another receiver's reply.
                store.count(receiver, "malformed")
            return None
        candidates = self._keys.at_address(address)
        for identity in candidates:
            if uplink := frames.open_uplink(frame, identity.key):
                arrival = Arrival(
                    claimed=identity.name,
                    post=identity.name,
                    via=receiver,
                    time=now,
                    link="lora",
                    rssi=-data[0] / 2,
                    snr=int.from_bytes(data[1:2], signed=True) / 4,
                    boot=uplink.position >> 16,
                )
                return self._accept(store, arrival, uplink)
        if candidates:
            self._refuse(store, candidates[0].name, "forged", "was altered, or has another key")
        else:
            self._refuse(store, receiver, "unknown", f"names no post in {self._keys.path}")
        return None

    def unstored(self, source: str) -> EarpostError:
        """The error with which a source ends if it still holds reports."""
        store = self.gateway.store
        return EarpostError(
            f"{store.path}: {store.failure}, so the last reports from {source} were not stored. "
            "Check the disk."
        )

    def _refuse(self, store: Store, post: str, counter: str, reason: str) -> None:
        store.count(post, counter)
        if (post, counter) not in self._warned:
            self._warned.add((post, counter))
            log.warning("%s: refused a message that %s. More are only counted.", post, reason)

    def _decode(self, store: Store, post: str, payload: bytes) -> Message | None:
        try:
            return message.decode(payload)
        except ValueError:
            self._refuse(store, post, "malformed", "this version of earpost cannot read")
            return None

    def _accept(self, store: Store, arrival: Arrival, uplink: frames.OpenedFrame) -> bytes | None:
        key = f"lora/{uplink.epoch:08x}"
        numbering = _recall(store, arrival.post, key)
        if uplink.position <= numbering.position:
            self._refuse(store, arrival.post, "replayed", "is a replay")
            return None
        content = self._decode(store, arrival.post, uplink.payload)
        if content is None:
            return None
        numbering.position = uplink.position
        post = own_name(store, arrival.claimed, "lora", f"{uplink.epoch:08x}", arrival.time)
        arrival = replace(arrival, post=post)
        number = uplink.number_high << message.NUMBER_BITS | content.number
        self._enter(store, arrival, content, number, numbering)
        store.set_state(arrival.claimed, key, msgspec.json.encode(numbering).decode())
        return uplink.acknowledgement(arrival.time)

    def take_uplink(self, up: ServerUplink, broker: str = "broker") -> None:
        """Store a LoRaWAN uplink."""
        with self.gateway.store.transaction():
            self._accept_uplink(self.gateway.store, up, broker)

    def _accept_uplink(self, store: Store, up: ServerUplink, broker: str) -> None:
        # An uplink on another port is another device's, or holds no message.
        if up.f_port != message.PORT or not up.payload:
            return
        post, time = self._keys.name_of(up.dev_eui) or up.device_name, up.time
        content = self._decode(store, post, up.payload)
        if content is None:
            return
        key = f"lorawan/{up.dev_eui}/{content.epoch}"
        numbering = _recall(store, post, key)
        if _count_began_again(numbering, content, time):
            numbering = Numbering()
        own = own_name(store, post, "lorawan", up.dev_eui, time)
        arrival = Arrival(post, own, broker, time, "lorawan", up.rssi, up.snr, int(time))
        missed = self._enter(store, arrival, content, numbering.nearest(content.number), numbering)
        store.count(own, "missed", missed)
        if missed > 0:
            text = f"{counted(missed, 'detection')} lost on the way, or still in the post's queue"
            store.add(Note(own, time, "gap", text))
        store.set_state(post, key, msgspec.json.encode(numbering).decode())

    def _enter(
        self, store: Store, arrival: Arrival, content: Message, number: int, numbering: Numbering
    ) -> int:
        """Store what is new. Returns the change in how many events have not arrived."""
        store.heard(
            arrival.post, arrival.time, arrival.link, arrival.rssi, arrival.snr, via=arrival.via
        )
        if isinstance(content, message.Running):
            numbering.note_model(number, content.model_id)
            store.set_state(arrival.post, "model", str(content.model_id))
            return 0
        if isinstance(content, message.Health):
            if content.restarted and numbering.boot != arrival.boot:
                numbering.boot = arrival.boot
                store.add(Note(arrival.post, arrival.time, "boot", "started"))
            store_health(store, arrival, content)
            numbering.settle(number)
            return numbering.reach(number, arrival.time)
        end = number + (1 if isinstance(content, Call | Outcome) else content.calls)
        used = numbering.reach(end, arrival.time)
        if new := numbering.fill(number, end):
            model_id = numbering.model_of(number)
            if not numbering.models and (reported := store.state(arrival.post, "model")):
                model_id = int(reported)  # The post's flash was erased, and it has not yet said.
            label = self._class_name(arrival.claimed, model_id, content.label)
            store_events(store, arrival, content, label, model_id, new)
        else:
            store.count(arrival.post, "duplicate")
        return used - new

    def _class_name(self, post: str, model_id: int | None, label: int) -> str:
        classes = self.gateway.classes.get(model_id or 0) or self._keys.classes_of(post, model_id)
        if not classes and model_id is not None and post in self._keys.posts:
            text = f"{post} runs model {model_id:08x}, whose classes {self._keys.path} lacks"
            self.gateway.store.set_state("", "unnamed", text)
            if (post, "model") not in self._warned:
                self._warned.add((post, "model"))
                log.warning("%s. Copy the key file from where the post was exported.", text)
        elif (post, "model") in self._warned:
            self._warned.remove((post, "model"))
            self.gateway.store.set_state("", "unnamed", "")
        return classes[label] if label < len(classes) else f"class {label}"


def _recall(store: Store, post: str, key: str) -> Numbering:
    return msgspec.json.decode(store.state(post, key) or "{}", type=Numbering)


def _count_began_again(numbering: Numbering, content: Message, time: float) -> bool:
    """Whether a post's flash was erased, so that it numbers its events from 0 again.

    A LoRaWAN message holds only three bits of the epoch, so one erase in eight leaves them as they
    were. It still shows: an event then has a lower number than one that was reported before it.
    """
    if isinstance(content, message.Running):  # It is sent again each day, with its old number.
        return False
    if isinstance(content, message.Health):
        if content.waiting:
            return False
    elif content.uncertain:
        return False
    else:
        time -= content.age_s
    used = numbering.nearest(content.number) < numbering.end
    return used and time > numbering.end_time + _SLACK_S
