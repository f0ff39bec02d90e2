"""The intact runs of pages in an Ogg file, and the time at which each belongs.

The decoder stops after the first of several chained streams, and passes over damaged pages without
counting their time. Each page has a checksum and says where its audio ends, so both can be mended.
"""

import struct
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from mmap import mmap
from pathlib import Path
from typing import NamedTuple

import soundfile

from earpost.io.audio.layout import AudioLayout, Part, Slice, join, mapped, stated_layout

FIRST_PAGE, LAST_PAGE = 2, 4  #: bits of a page's flags
OPUS_RATE_HZ = 48000  #: Opus counts its granules at this rate, whatever the audio's
MOST_WASTED = 16  #: the search ends once false pages add up to this many times the file's size
_HEAD = struct.Struct("<5xBqIIIB")
#: Ogg's checksum is zlib's with the bits of each byte in the opposite order.
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class _Page(NamedTuple):
    start: int
    end: int
    flags: int
    granule: int  #: the samples up to the end of this page; -1 if no packet ends on it
    serial: int
    number: int


def read_layout(path: Path) -> AudioLayout | None:
    """None for anything but an Ogg file that holds one stream at a time."""
    with mapped(path) as data:
        pages = list(_pages(data)) if data[:4] == b"OggS" else []
    if len(pages) < 2 or pages[1].flags & FIRST_PAGE:
        return None
    streams = [[pages[0]]]
    for page in pages[1:]:
        last = streams[-1][-1]
        if page.serial != last.serial or page.number <= last.number:
            streams.append([])
        streams[-1].append(page)
    files = [_read_stream(path, streams[0])]
    for stream in streams[1:]:
        try:
            files.append(_read_stream(path, stream))
        except soundfile.LibsndfileError:  # its headers are damaged
            frames = _frames(max(page.granule for page in stream), files[0])
            files.append(replace(files[0], frames=frames, parts=()))
    if len(files) == 1 and pages[-1].number - pages[0].number == len(pages) - 1:
        return replace(stated_layout(path), cut=files[0].cut)
    return join(files)


def _read_stream(path: Path, pages: Sequence[_Page]) -> AudioLayout:
    """Each run of pages is decoded after a copy of the headers, and placed by where it ends."""
    heading = len(list(takewhile(lambda page: page.granule <= 0, pages))) or 1
    headers = range(pages[0].start, pages[heading - 1].end)
    layout = stated_layout(path, Slice((range(pages[0].start, pages[-1].end),)))
    runs: list[list[_Page]] = []
    for page in pages[heading:]:
        if not runs or page.number != runs[-1][-1].number + 1:
            runs.append([])
        runs[-1].append(page)
    parts: list[Part] = []
    origin = 0  # a stream need not count from zero
    for run in runs:
        from_start = run[0].number == pages[0].number + heading
        if len(run) < 2 and not from_start:  # the decoder cannot tell where a lone page begins
            continue
        source = Slice((headers, range(run[0].start, run[-1].end)))
        frames = stated_layout(path, source).frames
        end = _frames(max(page.granule for page in run), layout)
        origin = end - frames if from_start else origin
        if (parts[-1].end if parts else 0) <= end - origin - frames:
            parts.append(Part(end - origin - frames, frames, source))
    frames = max(0, _frames(max(page.granule for page in pages), layout) - origin)
    return replace(layout, frames=frames, parts=tuple(parts), cut=not pages[-1].flags & LAST_PAGE)


def _frames(granule: int, layout: AudioLayout) -> int:
    return granule * layout.rate_hz // OPUS_RATE_HZ if layout.subtype == "OPUS" else granule


def _pages(data: mmap) -> Iterator[_Page]:
    """The pages whose checksums are right."""
    start = wasted = 0
    while 0 <= (start := data.find(b"OggS\0", start)) <= len(data) - _HEAD.size:
        flags, granule, serial, number, checksum, segments = _HEAD.unpack_from(data, start)
        body = start + _HEAD.size + segments
        end = body + sum(data[start + _HEAD.size : body])
        if _checksum(data[start : start + 22] + bytes(4) + data[start + 26 : end]) == checksum:
            yield _Page(start, end, flags, granule, serial, number)
            start = end
        elif (wasted := wasted + end - start) > MOST_WASTED * len(data):
            return
        else:
            start += 1


def _checksum(page: bytes) -> int:
    mirrored = zlib.crc32(page.translate(_MIRRORED), 0xFFFFFFFF) ^ 0xFFFFFFFF
    return int.from_bytes(mirrored.to_bytes(4, "little").translate(_MIRRORED))
