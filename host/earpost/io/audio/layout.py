"""Where a recording's audio lies in its file, and how to decode it.

libsndfile does all the decoding. For a file that is cut, damaged or joined from several, it is
given one intact part at a time, and the layout says when in the recording each part belongs.
"""

import io
import mmap
import os
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import numpy as np
import soundfile
from numpy.typing import NDArray

from earpost.io.audio.resampling import Block, Decoded, as_floats
from earpost.wording import length
from earpost_codegen.errors import EarpostError

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

LOUDEST = 2.0**15  #: times full scale; a float sample beyond it would overflow what follows
LONGEST_PATH = 1000  #: in bytes; libsndfile cannot open a file by a longer one


class DamagedError(EarpostError):
    """A recording stopped decoding before the end that its layout gives."""


class Slice(NamedTuple):
    """Bytes of a file that the decoder is given as if they were a whole file."""

    ranges: tuple[range, ...]
    padding: int = 0  #: zero bytes that follow them


class Part(NamedTuple):
    """A stretch of audio that decodes without a break. All three counts are in frames."""

    position: int  #: where it begins in the recording
    frames: int
    source: Slice | None = None  #: None for the whole file
    skip: int = 0  #: where it begins in the decoder's output

    @property
    def end(self) -> int:
        return self.position + self.frames


@dataclass(frozen=True, eq=False)
class AudioLayout:
    path: Path
    rate_hz: int  #: as the decoder gives it, before any time expansion
    channels: int
    container: str  #: libsndfile's name for the format. A slice of a WAV is bare samples.
    subtype: str  #: libsndfile's name for the coding of the samples
    frames: int
    #: In order. What they do not cover is damaged, or was dropped by the recorder's trigger.
    parts: tuple[Part, ...]
    header: str = ""  #: the metadata that tells of the recorder and its clock
    cut: bool = False  #: the file's stated length was wrong, as after a power loss
    missing_frames: int = 0  #: what a compressed file that is cut lacks of its stated length
    joined: bool = False  #: it is several files, one after another
    triggered: bool = False
    trusted: bool = False  #: its length was taken from its header, and decoding may disprove it
    trimmed_s: float = 0.0  #: skipped at the start of an MP3, which some programs play

    def decode(self, first: int, frames: int, step: int) -> Iterator[Decoded]:
        """Up to `step` frames at a time, as (frames, channels), with silence between the parts."""
        at, end = first, first + frames
        index = bisect_right(self.parts, first, key=lambda part: part.end)
        while index < len(self.parts) and self.parts[index].position < end:
            part = self.parts[index]
            yield from self._silence(part.position - at, step)
            at, stop = max(at, part.position), min(end, part.end)
            try:
                with self.open(part.source) as decoder:
                    if skip := part.skip + at - part.position:
                        decoder.seek(skip)
                    while at < stop:
                        count = min(stop - at, step)
                        # Asking for a frame beyond the end fails if another file follows.
                        beyond = self.trusted and at + count == self.frames
                        block = decoder.take(count + beyond)[:count]
                        if not len(block) or decoder.channels != self.channels:
                            raise self._damaged(at)
                        at += len(block)
                        yield block
            except soundfile.LibsndfileError as error:
                raise self._damaged(at) from error
            index += 1
        yield from self._silence(end - at, step)

    def excerpts(self, count: int, frames: int) -> Iterator[Block]:
        """Up to `count` stretches spread over the recording, as (frames, channels) of floats."""
        # A short recording is read whole, and MP3's decoder complains aloud after a seek.
        if self.frames <= count * frames or self.container == "MP3":
            for block in self.decode(0, min(self.frames, count * frames), count * frames):
                yield from np.split(as_floats(block), range(frames, len(block), frames))
            return
        for first in excerpt_starts(self.frames, count, frames):
            yield from map(as_floats, self.decode(first, min(frames, self.frames - first), frames))

    @contextmanager
    def open(self, source: Slice | None) -> Iterator["AudioDecoder"]:
        bare = source and self.container == "WAV"
        form = (self.rate_hz, self.channels, self.subtype, "LITTLE", "RAW") if bare else ()
        with open_decoder(self.path, source, *form) as decoder:
            yield decoder

    def _silence(self, frames: int, step: int) -> Iterator[Decoded]:
        kind = np.int16 if self.subtype == "PCM_16" else np.float32
        for done in range(0, frames, step):
            yield np.zeros((min(step, frames - done), self.channels), kind)

    def _damaged(self, frame: int) -> DamagedError:
        lost = length((self.frames - frame) / self.rate_hz)
        return DamagedError(
            f"{self.path}: cannot be read past {frame / self.rate_hz:.1f} s, so {lost} of it is not"
            " heard. Copy it again."
        )


def excerpt_starts(frames: int, count: int, each: int) -> range:
    """Where up to `count` stretches of `each` frames begin, if they are spread over `frames`."""
    return range(0, frames, max(each, -(-frames // count)))


def join(files: Sequence[AudioLayout]) -> AudioLayout:
    """Files that follow one another as one recording. Any that differ from the first in their
    rate, channels or coding keep their time, and are not heard."""
    first = files[0]
    parts, frames = [], 0
    for file in files:
        if all(getattr(file, x) == getattr(first, x) for x in ("rate_hz", "channels", "subtype")):
            parts += [part._replace(position=frames + part.position) for part in file.parts]
        frames += file.frames * first.rate_hz // file.rate_hz
    return replace(
        first,
        frames=frames,
        parts=tuple(parts),
        cut=any(file.cut for file in files),
        missing_frames=sum(file.missing_frames for file in files),
        joined=len(files) > 1,
    )


def stated_layout(path: Path, source: Slice | None = None) -> AudioLayout:
    """The layout of an intact file, as the decoder states it."""
    with open_decoder(path, source) as decoder:
        return AudioLayout(
            path,
            decoder.samplerate,
            decoder.channels,
            decoder.format,
            decoder.subtype,
            decoder.frames,
            (Part(0, decoder.frames, source),),
            decoder.comment,
        )


class AudioDecoder(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """If this is true, soundfile seeks after each read, which slows FLAC and damages MP3."""
        return False

    def take(self, frames: int) -> Decoded:
        if self.subtype == "PCM_16":  # NumPy converts several times faster than libsndfile
            whole: NDArray[np.int16] = self.read(frames, "int16", always_2d=True)
            return whole
        block: Block = self.read(frames, "float32", always_2d=True)
        return block if self.subtype.startswith("PCM") else made_finite(block)


def made_finite(block: Block) -> Block:
    """The block, mended in place. Floats may hold anything, and so may a damaged codec's output,
    and one NaN would spoil every filter's state."""
    if not np.abs(block).max(initial=0) <= LOUDEST:
        np.nan_to_num(block, copy=False, posinf=1.0, neginf=-1.0)
        block.clip(-LOUDEST, LOUDEST, out=block)
    return block


@contextmanager
def open_decoder(path: Path, source: Slice | None = None, *form: object) -> Iterator[AudioDecoder]:
    """`form` describes bare samples, in the order of soundfile's arguments."""
    if not source and len(bytes(path)) > LONGEST_PATH:
        source = Slice((range(path.stat().st_size),))
    with ExitStack() as stack:
        file: object = path if os.name == "nt" else bytes(path)
        if source:
            whole = stack.enter_context(path.open("rb", buffering=0))
            file = io.BufferedReader(_SliceFile(whole, source))
        yield stack.enter_context(AudioDecoder(file, "r", *form))


def mapped(path: Path) -> mmap.mmap:
    """The bytes of a file, which can be searched without holding them in memory."""
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


class _SliceFile(io.RawIOBase):
    def __init__(self, file: BinaryIO, source: Slice) -> None:
        self._file, self._ranges = file, source.ranges
        self._size = sum(map(len, source.ranges)) + source.padding
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)[: max(0, self._size - self._position)]
        inside = self._position
        for span in self._ranges:
            if inside < len(span):
                self._file.seek(span[inside])
                data = self._file.read(min(len(view), len(span) - inside))
                break
            inside -= len(span)
        else:
            data = bytes(len(view))
        view[: len(data)] = data
        self._position += len(data)
        return len(data)
