"""Frames to and from a board: the other end of device/node/link.c."""

import secrets
import struct
import zlib
from collections.abc import Callable
from enum import IntEnum
from functools import partial

from cobs import cobs

from earpost_sim.node.messages import (
    Audio,
    Body,
    ClipList,
    DetectionReport,
    FlashPiece,
    Message,
    OutcomeReport,
    Radio,
    Status,
    TraceStatus,
)
from earpost_sim.stream import Event

SIMULATED = b"SIM\0"  #: begins the id of a board whose clock may run at any speed
VERSION = 1
BACKLOG = 64  #: the reports that a board can send again
WRAP = 2**32
LONGEST_UPTIME_MS = 2**40  #: 35 years. A much later time would overflow a date.

_HEADER = struct.Struct("<HHI8sIIq")
_LONGEST_FRAME = 512
_CRC_RESIDUE = 0x2144DF1C  # Any content followed by its own CRC-32 has this CRC-32.


class Command(IntEnum):
    """`ep_command_type`, which gives the meaning of each one's value and extra."""

    STATUS = 64
    CLOCK = 65
    THRESHOLD = 66
    RECALL = 67
    RECORD = 68
    TRACE = 69
    FEED = 70
    TRANSMIT = 71
    CLIPS = 72
    READ = 73
    ERASE = 74

    def frame(self, value: int = 0, extra: int = 0, *, token: int = 0, data: bytes = b"") -> bytes:
        content = struct.pack("<HHIII", VERSION, self, token, value, extra) + data
        encoded: bytes = cobs.encode(content + struct.pack("<I", zlib.crc32(content)))
        return b"\0" + encoded.replace(b"\x7d", b"\x7d\x5d").replace(b"\x03", b"\x7d\x23") + b"\0"


def new_token() -> int:
    """A number by which to know the answer to a command."""
    return 1 + secrets.randbelow(WRAP - 1)


def clock_fields(utc_s: float) -> tuple[int, int]:
    """The value and extra of `Command.CLOCK`."""
    return divmod(round(1000 * utc_s), 1000)


def ahead(counter: int, of: int) -> int:
    """How far a counter that wraps has run past another; negative if it is behind."""
    return (counter - of + WRAP // 2) % WRAP - WRAP // 2


class Decoder:
    """Finds the messages in a stream of bytes, however it is split and whatever else it holds."""

    def __init__(self) -> None:
        self.damaged = 0  #: stretches of noise, and frames that were cut or altered
        self.other_version: int | None = None  #: set by a valid frame of another protocol version
        self._partial = b""

    def feed(self, data: bytes) -> list[Message]:
        *frames, partial = (self._partial + data).split(b"\0")
        self._partial = partial[:_LONGEST_FRAME]
        messages = [self._decode(frame) for frame in frames if frame]
        self.damaged += messages.count(None)
        return [message for message in messages if message]

    def _decode(self, frame: bytes) -> Message | None:
        try:
            content = cobs.decode(frame)
            if zlib.crc32(content) != _CRC_RESIDUE:
                return None
            version, kind, sequence, board, boot, session, uptime_ms = _HEADER.unpack_from(content)
            if version != VERSION:
                self.other_version = version
                return None
            body = _BODIES[kind](content[_HEADER.size : -4])
        except (cobs.DecodeError, struct.error, KeyError, ValueError):
            return None
        start_ms = body.start_ms if isinstance(body, DetectionReport | OutcomeReport) else 0
        if max(abs(uptime_ms), abs(start_ms)) > LONGEST_UPTIME_MS:
            return None
        return Message(sequence, board.hex(), boot, session, uptime_ms, body)


def _fields(layout: str, payload: bytes, *, names: int) -> list[int | str]:
    """The numbers at the start of a payload, and the texts after them."""
    *texts, _ = payload[struct.calcsize(layout) :].decode(errors="replace").split("\0")
    if len(texts) != names:
        raise ValueError(f"{len(texts)} names where {names} belong")
    return [*struct.unpack_from(layout, payload), *texts]


def _detection(payload: bytes, *, lone: bool) -> DetectionReport:
    return DetectionReport._make([*_fields("<IIqIHH", payload, names=2), lone])


def _audio(payload: bytes) -> Audio:
    audio = Audio(struct.unpack_from("<I", payload)[0], payload[4:])
    if len(audio.data) % 3:
        raise ValueError("the last sample is cut short")
    return audio


def _trace_status(payload: bytes) -> TraceStatus:
    token, state, samples, events, _, *checksums = struct.unpack(f"<{len(payload) // 4}I", payload)
    return TraceStatus(token, state, samples, events, tuple(checksums))


def _clip_list(payload: bytes) -> ClipList:
    token, sectors, clips, erasing = struct.unpack_from("<4I", payload)
    heads = tuple(head for (head,) in struct.iter_unpack("<H", payload[16:]))
    return ClipList(token, sectors, clips, erasing, heads)


def _event(payload: bytes) -> Event:
    start, length, score_q16, label = struct.unpack("<qIHH", payload)
    return Event(start, length, label, score_q16)


_BODIES: dict[int, Callable[[bytes], Body]] = {
    1: lambda payload: Status._make(_fields("<7IHHhBBI3Ii3I", payload, names=1)),
    2: partial(_detection, lone=False),
    3: lambda payload: OutcomeReport._make(_fields("<IIq4BI", payload, names=2)),
    4: _audio,
    5: _trace_status,
    6: _event,
    7: Radio,
    8: partial(_detection, lone=True),
    9: _clip_list,
    10: lambda payload: FlashPiece(struct.unpack_from("<I", payload)[0], payload[4:]),
}
