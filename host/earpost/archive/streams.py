"""Finding a recorder's consecutive files, and sharing them out as sections of one stream.

A long stream is cut into sections of about an hour, so that it can use every core and be resumed.
The cuts depend on the files alone, so the result does not depend on the number of processes. Each
section is heard with some audio from either side, which brings the kernel to the state that it
would have had without the cut.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from itertools import accumulate, pairwise
from math import floor, lcm, prod
from pathlib import Path

from earpost.io.audio.reading import probe
from earpost.io.audio.recorder import read_clock, recorder_of
from earpost.stored_model import StoredModel
from earpost_codegen.errors import EarpostError
from earpost_codegen.image import unpack
from earpost_codegen.records import Record, leading_factors
from earpost_codegen.records.cascade import CascadeRecord
from earpost_codegen.records.narrow_net import NarrowNetRecord
from earpost_codegen.records.net import Geometry, NetRecord
from earpost_codegen.records.octaves import OctavesRecord
from earpost_sim.twin.octaves import SLICE

SECTION_S = 3600
BATCH_FRAMES = 2**22  #: some hundredths of a second of work
LEAD_IN_S = 120  #: long enough for the stages that follow the background to settle
LEAD_OUT_S = 45  #: long enough for a call that begins in the section to end and be reported
#: Clocks state whole seconds, so a file may begin this far from the end of the one before it,
SLACK_S = 0.9
SLACK_SHARE = 0.05  #: but no further than this share of that one's length


@dataclass(frozen=True)
class Outline:
    """What decides whether a recording goes on from another."""

    recorder: tuple[str, ...]  #: the same for all the files of one stream
    start: datetime | None
    frames: int
    rate_hz: int


@dataclass(frozen=True)
class Section:
    """Files that are heard in one piece of work, and their neighbours in the stream."""

    files: tuple[Path, ...]
    before: tuple[Path, ...] = ()
    after: tuple[Path, ...] = ()
    #: The frames to hear, counted from the start of the first neighbour; None for all of them.
    window: range | None = None

    @property
    def stream(self) -> tuple[Path, ...]:
        return (*self.before, *self.files, *self.after)


class SectionBatch(tuple[Section, ...]):
    """Sections that go to a process together, since a short one takes longer to send than to hear.
    It prints as its first file."""

    def __str__(self) -> str:
        return str(self[0].files[0])


def row_period_s(model: StoredModel) -> float:
    """The time after which the rows of every stage fall at the same places again."""
    return _row_period(model.integer.records) / model.integer.rate_hz


def _row_period(records: Sequence[Record]) -> int:
    period = prod(leading_factors(records))
    for record in records:
        if isinstance(record, NetRecord | NarrowNetRecord):
            layers = record.layers.reshape(record.depth, -1)
            period *= layers[:, Geometry._fields.index("row_step")].prod()
        elif isinstance(record, OctavesRecord):
            period *= SLICE * record.hop
        elif isinstance(record, CascadeRecord):
            period *= lcm(record.step, _row_period(unpack(record.detector.tobytes()).records))
        else:
            period *= getattr(record, "hop", 1)
    return int(period)


def outline_files(paths: Sequence[Path]) -> dict[Path, Outline]:
    """A file that cannot be read has no outline. It is reported when its turn comes to be heard."""
    outlines = {}
    for path in paths:
        with suppress(EarpostError):
            info = probe(path)
            clock = read_clock(path, info.header)
            form = (info.format, str(info.rate_hz), str(info.channels), path.suffix.lower())
            recorder = (*recorder_of(path, info.header), *form)
            start = clock.start if clock and info.frames else None
            outlines[path] = Outline(recorder, start, info.frames, info.rate_hz)
    return outlines


def plan_sections(
    files: Sequence[Path], outlines: Mapping[Path, Outline], period_s: float, zone: tzinfo | None
) -> list[Section]:
    """Sections that hold each file once, with those of a stream in order of time.

    The model's rows repeat every `period_s`.
    """
    sections = []
    by_recorder: dict[object, list[tuple[datetime, Path]]] = defaultdict(list)
    for path in files:
        outline = outlines.get(path)
        if outline and (start := outline.start):
            by_recorder[path.parent, outline.recorder, not start.tzinfo].append((start, path))
        else:
            sections.append(Section((path,)))
    for timed in by_recorder.values():
        for stream in _streams(sorted(timed), outlines, zone):
            sections += _sections(stream, outlines, period_s)
    return sections


def in_batches(sections: Sequence[Section], outlines: Mapping[Path, Outline]) -> list[SectionBatch]:
    """Batches that hold each section once. A file of unknown length goes alone."""
    batches: list[list[Section]] = []
    held = 0
    for section in sections:
        frames = sum(
            outlines[path].frames if path in outlines else BATCH_FRAMES for path in section.stream
        )
        if not batches or held + frames > BATCH_FRAMES:
            batches.append([])
            held = 0
        batches[-1].append(section)
        held += frames
    return list(map(SectionBatch, batches))


def _streams(
    timed: Sequence[tuple[datetime, Path]], outlines: Mapping[Path, Outline], zone: tzinfo | None
) -> list[list[Path]]:
    """Files that overlap in time are not from one recorder after all, and join nothing."""
    overlapping, joins = set(), set()
    for (start, path), (next_start, next_path) in pairwise(timed):
        duration_s = outlines[path].frames / outlines[path].rate_hz
        slack_s = min(SLACK_S, SLACK_SHARE * duration_s)
        gaps_s = [(next_start - start).total_seconds() - duration_s]
        if zone and not start.tzinfo:  # the recorder's clock may have changed to summer time
            first, second = (x.replace(tzinfo=zone).astimezone(UTC) for x in (start, next_start))
            gaps_s.append((second - first).total_seconds() - duration_s)
        if min(map(abs, gaps_s)) <= slack_s:
            joins.add(next_path)
        elif gaps_s[0] < -duration_s / 2:
            overlapping |= {path, next_path}
    streams: list[list[Path]] = []
    for _, path in timed:
        if path not in joins or {path, streams[-1][-1]} & overlapping:
            streams.append([])
        streams[-1].append(path)
    return streams


def _sections(
    stream: Sequence[Path], outlines: Mapping[Path, Outline], period_s: float
) -> Iterator[Section]:
    if len(stream) == 1:
        yield Section((stream[0],))
        return
    rate_hz = outlines[stream[0]].rate_hz
    edges = [0, *accumulate(outlines[path].frames for path in stream)]
    first = 0
    while first < len(stream):
        last = min(bisect_left(edges, edges[first] + SECTION_S * rate_hz), len(stream))
        # Beginning on a whole period puts the model's rows where they lie in the uncut stream.
        periods = max(0, floor((edges[first] / rate_hz - LEAD_IN_S) / period_s))
        start = round(periods * period_s * rate_hz)
        end = min(edges[last] + LEAD_OUT_S * rate_hz, edges[-1])
        earliest, latest = bisect_right(edges, start) - 1, bisect_left(edges, end)
        yield Section(
            tuple(stream[first:last]),
            tuple(stream[earliest:first]),
            tuple(stream[last:latest]),
            range(start - edges[earliest], end - edges[earliest]),
        )
        first = last
