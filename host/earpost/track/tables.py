"""Tracks as a Raven table, and the number of birds singing as a spreadsheet."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from earpost.io.results import writing_results
from earpost.io.tables import Entry, Selection, spreadsheet_text, write_raven
from earpost.io.tables.writing import write_rows
from earpost.stored_model import StoredModel
from earpost.track.flow import CLUTTER
from earpost.track.sources import TrackedSource


def write_tracks(path: Path, model: StoredModel, results: Sequence[TrackedSource]) -> None:
    """A row for each syllable. `Bird` is a number or `clutter`; birds and songs count from 1 in
    each recording."""
    stored = any(result.origin is not None for result in results)
    columns = ["Bird", "Song", *["Time (UTC)"] * stored, "Detector"]
    entries = (Entry(r.path, r.duration_s, list(_selections(r, model))) for r in results)
    with writing_results():
        write_raven(path, entries, columns)


def write_counts(path: Path, results: Sequence[TrackedSource]) -> None:
    """A row for each moment at which the number of birds in mid-song changes."""
    rows = [["file", "time_s", "birds_singing"]]
    for result in results:
        name = spreadsheet_text(result.path.as_posix())
        times_s, counts = result.tracking.singing()
        changes = {0.0: 0} | dict(zip(times_s.tolist(), counts.tolist(), strict=True))
        rows += [[name, f"{time_s:.3f}", str(count)] for time_s, count in changes.items()]
    with writing_results():
        write_rows(path, rows)


def _selections(result: TrackedSource, model: StoredModel) -> Iterator[Selection]:
    tracking, detector = result.tracking, spreadsheet_text(model.recipe.name)
    rows = zip(tracking.syllables.boxes, tracking.birds, tracking.songs, strict=True)
    for box, bird, song in sorted(rows, key=lambda row: row[0].start_s):
        extra = {"Bird": "clutter", "Detector": detector}
        if bird != CLUTTER:
            extra |= {"Bird": str(bird + 1), "Song": str(song + 1)}
        if result.origin is not None:
            when = datetime.fromtimestamp(result.origin + box.start_s, UTC)
            extra["Time (UTC)"] = when.isoformat(timespec="milliseconds")
        if not box.high_hz:
            box = replace(box, low_hz=model.band_hz[0], high_hz=model.band_hz[1])
        yield Selection(box, extra)
