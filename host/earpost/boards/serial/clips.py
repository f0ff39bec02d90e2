"""A clip as it lies in a post's flash. device/node/evidence/shelf.h describes the layout."""

import io
import struct
import zlib
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import numpy as np
import soundfile
from numpy.typing import NDArray

from earpost.annotations import Detection
from earpost.boards.evidence import BLOCK_BYTES, BLOCK_SAMPLES
from earpost_codegen.scores import from_q16
from earpost_sim.node.wire import LONGEST_UPTIME_MS

SECTOR_BYTES = 4096

_HEAD = struct.Struct("<4s3I64s2q7I32sI")
HEAD_BYTES = _HEAD.size
_MAGIC = b"EPC1"
_CALL = struct.Struct("<iIHH")
_CALLS_BYTES = 8 * _CALL.size
_FRONT_PAGES = 2  # The head and the list of calls each take as much room as a block of audio.
_HIGHEST_HZ = 1_000_000
_IMA_ADPCM = 0x11
_GAIN_BYTE = 3


class ClipHead(NamedTuple):
    """`ep_clip_head`."""

    magic: bytes
    time: int
    group: int  #: 0 for background
    sector_count: int
    sector_list: bytes
    start_ms: int
    clock_ms: int
    utc_s: int
    boot: int
    session: int
    model_id: int
    rate_hz: int
    samples: int
    content_crc: int
    name: bytes
    crc: int

    @property
    def post(self) -> str:
        return self.name.rstrip(b"\0").decode(errors="replace")

    @property
    def duration_s(self) -> float:
        return self.samples / self.rate_hz

    def is_possible(self) -> bool:
        """Whether a post can have written these values."""
        room = (self.sector_count * SECTOR_BYTES // BLOCK_BYTES - _FRONT_PAGES) * BLOCK_SAMPLES
        return (
            self.sector_count <= len(self.sector_list) // 2
            and 0 < self.samples <= room
            and 0 < self.rate_hz <= _HIGHEST_HZ
            and max(abs(self.start_ms), abs(self.clock_ms)) <= LONGEST_UPTIME_MS
        )

    def ranges(self) -> list[tuple[int, int]]:
        """The offset and length of each piece of flash that the clip takes, in order."""
        total = (_FRONT_PAGES + ceil(self.samples / BLOCK_SAMPLES)) * BLOCK_BYTES
        sectors = struct.unpack_from(f"<{self.sector_count}H", self.sector_list)
        return [
            (sector * SECTOR_BYTES, min(SECTOR_BYTES, total - index * SECTOR_BYTES))
            for index, sector in enumerate(sectors)
        ]


@dataclass(frozen=True, eq=False)
class PostClip:
    head: ClipHead
    samples: NDArray[np.int32]  #: Q31
    #: Times count from the clip's start. A call may begin before the clip or end after it.
    calls: tuple[Detection, ...]


def read_head(data: bytes) -> ClipHead | None:
    """None if the bytes are not a whole head, as when the post has just given the clip up."""
    head = ClipHead._make(_HEAD.unpack_from(data))
    whole = head.magic == _MAGIC and head.crc == zlib.crc32(data[: HEAD_BYTES - 4])
    return head if whole and head.is_possible() else None


def read_clip(head: ClipHead, data: bytes) -> PostClip | None:
    """The clip in the bytes of `head.ranges()`, or None if they are damaged."""
    audio_at = _FRONT_PAGES * BLOCK_BYTES
    call_page, blocks = data[BLOCK_BYTES:audio_at], data[audio_at:]
    if zlib.crc32(blocks + call_page) != head.content_crc:
        return None
    return PostClip(head, _decode(blocks)[: head.samples], _calls(call_page, head.rate_hz))


def _calls(page: bytes, rate_hz: int) -> tuple[Detection, ...]:
    (count,) = struct.unpack_from("<I", page, _CALLS_BYTES)
    names = page[_CALLS_BYTES + 4 :]
    calls = []
    for start, length, score_q16, name_at in list(_CALL.iter_unpack(page[:_CALLS_BYTES]))[:count]:
        name = names[name_at:].partition(b"\0")[0].decode(errors="replace")
        start_s, end_s = start / rate_hz, (start + length) / rate_hz
        calls.append(Detection(start_s, end_s, name, from_q16(score_q16)))
    return tuple(calls)


def _decode(data: bytes) -> NDArray[np.int32]:
    """Put the blocks in a WAV file for libsndfile to decode, and then undo each one's gain."""
    blocks = np.frombuffer(data, np.uint8).reshape(-1, BLOCK_BYTES).copy()
    gain_bits = blocks[:, _GAIN_BYTE].astype(np.int32)
    blocks[:, _GAIN_BYTE] = 0
    form = struct.pack("<HHIIHHHH", _IMA_ADPCM, 1, 8000, 4055, BLOCK_BYTES, 4, 2, BLOCK_SAMPLES)
    wav = _chunk(b"RIFF", b"WAVE" + _chunk(b"fmt ", form) + _chunk(b"data", blocks.tobytes()))
    decoded = soundfile.read(io.BytesIO(wav), dtype="int32")[0].reshape(-1, BLOCK_SAMPLES)
    samples: NDArray[np.int32] = (decoded >> gain_bits[:, None]).ravel()
    return samples


def _chunk(name: bytes, content: bytes) -> bytes:
    return name + struct.pack("<I", len(content)) + content
