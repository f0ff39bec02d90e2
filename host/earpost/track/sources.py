"""Tracking a recording, or a board's stored detections, whatever gives the syllables."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from threadpoolctl import threadpool_limits

from earpost.annotations import Dataset, Label
from earpost.detection import detect_file
from earpost.gateway.rows import StoredDetection
from earpost.gateway.store import read_detections
from earpost.io.audio.reading import probe
from earpost.io.dataset import read_folder
from earpost.io.output import full_path
from earpost.progress import progress
from earpost.stored_model import StoredModel
from earpost.track.hearing import frame_blocks_of_file
from earpost.track.syllables import timed
from earpost.track.tracker import Tracker, Tracking
from earpost.wording import counted
from earpost_codegen.errors import EarpostError


@dataclass(frozen=True)
class TrackedSource:
    path: Path  #: the recording; for stored detections, the post's name
    duration_s: float
    tracking: Tracking
    channel: int | None = None
    origin: float | None = None  #: for stored detections, the UTC epoch second of time 0

    def __str__(self) -> str:
        tracking = self.tracking
        most = int(tracking.singing()[1].max(initial=0))
        return (
            f"{self.path}: {counted(tracking.bird_count, 'bird')}, at most {most} at once; "
            f"{counted(tracking.song_count, 'song')}; {counted(len(tracking.songs), 'syllable')}, "
            f"{(tracking.songs < 0).sum()} of them clutter."
        )


@dataclass(frozen=True)
class TrackingRun:
    results: list[TrackedSource] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  #: what was left out
    failures: list[str] = field(default_factory=list)  #: why each bad file could not be tracked


def track_file(
    tracker: Tracker,
    path: Path,
    *,
    boxes: Sequence[Label] | None = None,
    greedy: bool = False,
    channel: int | None = None,
) -> TrackedSource:
    """The birds of a recording of any length. Its syllables are `boxes`, or else are found by
    cross-correlation."""
    finder, info = tracker.finder, probe(path)
    if boxes is None and info.rate_hz / 2 < sum(finder.framing.band_hz) / 2:
        raise EarpostError(
            f"{path}: at {info.rate_hz} Hz it lacks most of the song, which reaches "
            f"{finder.framing.band_hz[1]:.0f} Hz. Record at twice that or more."
        )
    blocks = frame_blocks_of_file(finder.framing, path, channel)
    with threadpool_limits(1):  # the products are small, so further threads only spin
        syllables = finder.find(blocks) if boxes is None else finder.measure(blocks, boxes)
    return TrackedSource(path, info.duration_s, tracker.follow(syllables, greedy=greedy), channel)


def track_files(
    tracker: Tracker,
    files: Sequence[Path],
    *,
    source: StoredModel | Path | None = None,
    greedy: bool = False,
    channel: int | None = None,
) -> TrackingRun:
    """Syllables come from the `source`: a detector, a label table or a folder of tables, or by
    default the tracker's templates. A bad file stops nothing unless all are bad."""
    run, labelled = TrackingRun(), {}
    if isinstance(source, Path):
        dataset = _labels(source, files)
        labelled = {each.path: each.labels for each in dataset.recordings}
        run.notes.extend(dataset.notes)
    for path in progress(files, "Tracking"):
        try:
            boxes: Sequence[Label] | None = labelled.get(full_path(path))
            if isinstance(source, StoredModel):
                lead_s = tracker.finder.framing.lead_s(path)
                boxes = [
                    Label(d.start_s + lead_s, d.end_s + lead_s, d.name, *source.band_hz)
                    for d in detect_file(source, path, channel=channel)
                ]
            elif source and boxes is None:
                raise EarpostError(f"{path}: {source} says nothing of it. Add its syllables.")
            result = track_file(tracker, path, boxes=boxes, greedy=greedy, channel=channel)
            run.results.append(result)
        except EarpostError as error:
            run.failures.append(str(error))
    if not run.results:
        raise EarpostError(run.failures[0] if files else "no recordings were given.")
    return run


def _labels(tables: Path, audio: Sequence[Path]) -> Dataset:
    # Tables are matched with recordings by their folders, so all paths must be given alike.
    found = read_folder(full_path(tables), audio=list(map(full_path, audio)))
    if found.faults:
        raise EarpostError(found.faults[0])
    if found.dataset.clips or not found.dataset.recordings:
        why = " ".join(found.dataset.notes[:1]) or "Check the names in its file column."
        raise EarpostError(f"{tables}: labels none of these recordings. {why}")
    return found.dataset


def track_stored(
    tracker: Tracker, db: Path, *, post: str | None = None, greedy: bool = False
) -> TrackingRun:
    """The birds at each post of a `listen` database, by rhythm alone."""
    stored = read_detections(db, post=post)
    by_post: dict[str, list[StoredDetection]] = defaultdict(list)
    for each in stored:
        if each.kind == "call":
            by_post[each.post].append(each)
    if not by_post:
        whose = f" from {post!r}" if post else ""
        raise EarpostError(f"{db}: holds no single calls{whose}. Record some with `listen`.")
    results = []
    for name, calls in sorted(by_post.items()):
        origin = min(call.time for call in calls)
        boxes = [Label(c.time - origin, c.time - origin + c.duration_s, c.label) for c in calls]
        tracking = tracker.follow(timed(boxes), greedy=greedy)
        duration_s = max(box.end_s for box in boxes)
        results.append(TrackedSource(Path(name), duration_s, tracking, origin=origin))
    joined = sum(each.calls for each in stored if each.kind != "call")
    note = f"Left out {counted(joined, 'call')} that came in summaries, without times of their own."
    return TrackingRun(results, [note] * bool(joined))
