"""Reading the tables that the review page saves, and finding the recordings that they are about."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from earpost.annotations import Detection, Label
from earpost.io.audio.reading import walk
from earpost.io.findings import Findings
from earpost.io.fingerprints import ContentIndex, fingerprint, on_this_computer
from earpost.io.matching import RecordingIndex, shared_folders, site_of, stem_of
from earpost.io.reviews import ByTime, Decision, RecordingDecisions, same_span
from earpost.io.tables import NotLabelsError, Row, Table, read_labels
from earpost.io.tables.cells import words
from earpost.io.tables.text import TextFile
from earpost.wording import some
from earpost_codegen.errors import EarpostError


@dataclass(frozen=True)
class Decisions:
    by_recording: Mapping[Path, RecordingDecisions]
    notes: tuple[str, ...] = ()

    def on(self, path: Path, call: Detection | Label) -> Decision | None:
        """The standing decision on a call in a recording, or None if it has none."""
        own = self.by_recording.get(path)
        return own.on(call.span, call.name) if own else None


def read_decisions(recordings: Sequence[Path], sources: Iterable[Path]) -> Decisions:
    """The decisions on `recordings` in the review tables among `sources` and in their folders."""
    paths: dict[Path, None] = {}
    for source in sources:
        if not source.exists():
            raise EarpostError(f"{source}: no such file or folder.")
        inside = (p for p in walk(source) if p.suffix.lower() in (".txt", ".csv", ".tsv"))
        paths |= dict.fromkeys(map(Path.resolve, inside if source.is_dir() else [source]))
    tables = [table for path in paths if (table := _review_table(path))]
    if not tables:
        return Decisions({})
    findings = Findings()
    found: dict[Path, list[Decision]] = defaultdict(list)
    finder, wanted = ReviewedRecordings(recordings, tables, {}), set(recordings)
    for place, table in enumerate(tables):
        for path, rows in finder.rows_by_recording(table, findings).items():
            if path in wanted:
                found[path] += decisions_in(rows, place)
    by_recording = {path: RecordingDecisions(own) for path, own in found.items()}
    return Decisions(by_recording, tuple(findings.notes))


def _review_table(path: Path) -> Table | None:
    with suppress(NotLabelsError):
        head = TextFile(path).head[:4096].lower()
        if "review" in words(head) and any(x in head for x in ("accepted", "rejected", "undone")):
            table = read_labels(path)
            return table if table.is_review else None
    return None


def decisions_in(rows: Iterable[Row], place: int) -> list[Decision]:
    """Decisions that were typed with no time count as older than all others, and among themselves
    follow the `place` of their table."""
    decisions = []
    for row in rows:
        if cells := row.review:
            label = row.label
            if row.verdict != "accepted":
                label = replace(label, name=label.name.removeprefix("not "))
            offered = cells.offered_class or ("" if row.verdict == "accepted" else label.name)
            decision = Decision(
                cells.decided or f"0000-{place:06}",
                row.verdict,
                label,
                offered,
                cells.offered_span or label.span,
                cells.on_label,
                cells.sample_weight,
            )
            decisions.append(decision)
    return decisions


class ReviewedRecordings:
    """Finds the recordings that review tables mean, among `recordings` or where they were reviewed.

    `labelled` gives the rows of those that other tables name.
    """

    def __init__(
        self,
        recordings: Sequence[Path],
        tables: Iterable[Table],
        labelled: Mapping[Path, Sequence[Row]],
    ) -> None:
        self._labelled = labelled
        self._by_content = ContentIndex(recordings)
        stems = {stem_of(name) for table in tables for name in _names_without_fingerprint(table)}
        namesakes = [path for path in recordings if stems and stem_of(path.name) in stems]
        self._as_given = {path.resolve(): path for path in namesakes}
        self._by_name = RecordingIndex(list(self._as_given))

    def rows_by_recording(self, table: Table, findings: Findings) -> dict[Path, list[Row]]:
        by_name = self._find_by_name(table)
        by_content: dict[tuple[str, str], Path | None] = {}
        rows: dict[Path, list[Row]] = defaultdict(list)
        missing: dict[str, None] = {}
        for row in table.rows:
            if row.review and row.review.fingerprint:
                key = row.review.fingerprint, row.file
                if key not in by_content:
                    by_content[key] = self._by_content.find(*key)
                path = by_content[key]
            else:
                path = by_name.get(row.file)
            if path:
                rows[path].append(row)
            else:
                missing[row.file] = None
        if missing:
            findings.lose(
                f"{table.path}: left out the decisions on {some(missing)}, which are missing or"
                " have changed. Connect their disk. If they are the recordings of those names here,"
                " delete the table's Begin Path and Fingerprint columns."
            )
        return rows

    def _find_by_name(self, table: Table) -> dict[str, Path]:
        """A row with no fingerprint has only a path, and every site may have a file of its name."""
        names, here = _names_without_fingerprint(table), table.path.resolve()
        namesakes = self._by_name.find_all(names, here)
        if not table.names_files and (own := self._by_name.named_by(here)):
            return {"": self._as_given[own]}
        moved = self._moved_folders(table, namesakes)
        found = {}
        for name in names:
            original, namesake = on_this_computer(name), namesakes.get(name)
            is_moved = not original and site_of(name) in moved
            if namesake and (is_moved or self._is_meant(name, original, namesake, here.parent)):
                found[name] = self._as_given[namesake]
            elif original:
                found[name] = original
        return found

    def _moved_folders(self, table: Table, namesakes: Mapping[str, Path]) -> set[str]:
        """The table's folders that are here under other names, as a row with a label's very times
        shows."""
        labels = {
            name: ByTime(self._labelled.get(self._as_given[path], ()), lambda row: row.label.span)
            for name, path in namesakes.items()
        }
        return {
            site_of(row.file)
            for row in table.rows
            if row.file in labels
            for near in labels[row.file].near(row.label.span)
            if same_span(near.label.span, row.label.span)
        }

    def _is_meant(self, name: str, original: Path | None, namesake: Path, folder: Path) -> bool:
        if original:
            return original == namesake or fingerprint(original) == fingerprint(namesake)
        if not site_of(name) or shared_folders(name, namesake):
            return True
        # With the original gone, a namesake passes for its copy only if it lies beside the table
        # and nothing else accounts for it.
        return namesake.parent == folder and self._as_given[namesake] not in self._labelled


def _names_without_fingerprint(table: Table) -> list[str]:
    if not table.names_files:
        return [table.path.name.partition(".")[0]]
    rows = (row for row in table.rows if not (row.review and row.review.fingerprint))
    return list(dict.fromkeys(row.file for row in rows))
