"""What a folder's tables, taken together, say of each of its recordings."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from earpost.annotations import BACKGROUND_NAMES, Label, Recording, SpanSet
from earpost.io.audio.reading import AudioInfo
from earpost.io.coverage import EVERY_CLASS
from earpost.io.decisions import ReviewedRecordings, decisions_in
from earpost.io.findings import Findings
from earpost.io.matching import RecordingIndex, shared_folders
from earpost.io.plausibility import RowsByRecording, fit_rows, may_run_on
from earpost.io.reviews import Decision, RecordingDecisions, distinct
from earpost.io.tables import Row, Table
from earpost.io.tables.cells import name_key
from earpost.wording import some
from earpost_codegen.errors import EarpostError

DETECTIONS_SUFFIX = ".earpost.txt"  #: Audacity's tables have no column to say who made them
_CLASSIFY_HEADINGS = {"file": "file", "label": "label", "score": "score"}


def is_detections(table: Table) -> bool:
    """Whether earpost wrote the table, and nobody has added verdicts to it."""
    marked = "detector" in table.headings or table.path.name.endswith(DETECTIONS_SUFFIX)
    return (marked or table.headings == _CLASSIFY_HEADINGS) and "verdict" not in table.headings


@dataclass
class RecordingRows:
    """What the tables say of one recording."""

    rows: list[Row] = field(default_factory=list)  #: all but the decisions
    decisions: list[Decision] = field(default_factory=list)
    #: The stretches that partial tables speak of, each named after the class that it is about.
    judged: list[Label] = field(default_factory=list)
    complete: bool = False  #: a table covers all of it, so what is not labelled is background
    presumed: bool = False  #: it is complete only because a table covers its folder

    def add(self, table: Table, rows: Sequence[Row]) -> None:
        self.rows += rows
        if not table.partial:
            return
        # A verdict is on one class. A table of windows or of ones and zeros speaks of them all.
        by_class = "verdict" in table.headings and "classes" not in table.headings
        for row in rows:
            if row.verdict != "unjudged":
                name = row.label.name if by_class and row.verdict != "checked" else EVERY_CLASS
                self.judged.append(Label(*row.label.span, name))

    @cached_property
    def reviewed(self) -> RecordingDecisions:
        return RecordingDecisions(self.decisions)

    def doubts(self) -> list[Label]:
        return [row.label for row in self.rows if row.verdict == "unjudged"]

    def applied_to(self, recording: Recording) -> tuple[Recording, int]:
        """The recording with its labels and their corrections, and how many were repeats."""
        given = [*recording.labels, *(row.label for row in self.rows if not row.verdict)]
        labels = self.reviewed.applied_to(given)
        rejected = {row.label.span for row in self.rows if row.verdict == "rejected"}
        rejected |= {each.span for each in self.reviewed.standing if each.verdict == "rejected"}
        if rejected:
            calls = SpanSet(x.span for x in labels if name_key(x.name) not in BACKGROUND_NAMES)
            rejected = {span for span in rejected if not calls.overlaps(span)}
        kept = distinct(labels)
        labelled = replace(
            recording,
            labels=kept,
            rejected=tuple(sorted(rejected)),
            presumed_background=self.presumed,
        )
        return labelled, len(labels) - len(kept)


class Labelling:
    """Gathers the rows about each recording. `describe` gives None for one that cannot be read."""

    def __init__(
        self,
        audio: Sequence[Path],
        index: RecordingIndex,
        describe: Callable[[Path], AudioInfo | None],
        findings: Findings,
    ) -> None:
        self.by_recording: dict[Path, RecordingRows] = defaultdict(RecordingRows)
        self._audio, self._index, self._describe, self._findings = audio, index, describe, findings
        self._by_folder: dict[Path, list[Path]] = defaultdict(list)
        for path in audio:
            self._by_folder[path.parent].append(path)

    def add_labels(self, tables: Sequence[Table]) -> None:
        neighbours = Counter(table.path.parent for table in tables)
        folders: set[Path] = set()
        for table in tables:
            try:
                folders |= self._add_table(table, alone=neighbours[table.path.parent] == 1)
            except EarpostError as error:
                self._findings.faults.append(str(error))
        for path in self._audio:
            if path.parent in folders and path not in self.by_recording:
                self.by_recording[path] = RecordingRows(complete=True, presumed=True)

    def add_reviews(self, tables: Sequence[Table]) -> None:
        """Call this after `add_labels`."""
        if not tables:
            return
        labelled = {path: own.rows for path, own in self.by_recording.items() if not own.presumed}
        finder = ReviewedRecordings(self._audio, tables, labelled)
        for place, table in enumerate(tables):
            try:
                found = self._fitted(table, finder.rows_by_recording(table, self._findings))
            except EarpostError as error:
                self._findings.faults.append(str(error))
                continue
            for path, rows in found.items():
                own = self.by_recording[path]
                own.add(table, [row for row in rows if not row.review])
                own.decisions += decisions_in(rows, place)
                # A recording that holds a call, or was brought in from an archive, is not one that
                # the folder's table left out for having none.
                if own.presumed and any(_shows_unlabelled(row, path) for row in rows):
                    own.complete = own.presumed = False

    def _add_table(self, table: Table, *, alone: bool) -> set[Path]:
        """Add a table's rows, and give the folders of which it covers every recording."""
        namesake = self._index.named_by(table.path)
        names = list(dict.fromkeys([*(row.file for row in table.rows), *table.quiet]))
        if table.names_files:
            found = self._index.find_all(names, table.path)
            if missing := [name for name in names if name not in found]:
                self._findings.lose(
                    f"{table.path}: left out the rows of missing audio: {some(missing)}."
                )
        else:
            beside = self._by_folder.get(table.path.parent, [])
            if not (own := namesake or (beside[0] if alone and len(beside) == 1 else None)):
                self._findings.lose(
                    f"{table.path}: left out, as it names no recording. Name it after its"
                    " recording, or give it a `file` column."
                )
                return set()
            found = {"": own}
        rows: RowsByRecording = defaultdict(list)
        for row in table.rows:
            if path := found.get(row.file):
                rows[path].append(row)
        for path, own_rows in self._fitted(table, rows).items():
            self.by_recording[path].add(table, own_rows)
        covered = {found[name] for name in table.quiet if name in found}
        if not table.partial:
            covered.update(found.values())
            covered.update([namesake] if namesake and (found or not names) else [])
        for path in covered:
            self.by_recording[path].complete = True
        # A table about a single recording, among other such tables, says nothing of the rest.
        if table.partial or namesake or not table.names_files or not (alone or len(names) > 1):
            return set()
        return {path.parent for path in covered} if names else {table.path.parent}

    def _fitted(self, table: Table, rows: RowsByRecording) -> RowsByRecording:
        paths = list(rows)
        if may_run_on(table) and len(paths) > 1:
            folders = sorted({path.parent for path in paths})
            paths = [*(path for folder in folders for path in self._by_folder[folder]), *paths]
        infos = {path: info for path in paths if (info := self._describe(path))}
        readable = {path: own for path, own in rows.items() if path in infos}
        fit_rows(table, readable, infos, self._findings)
        return readable


def _shows_unlabelled(row: Row, path: Path) -> bool:
    return row.verdict == "accepted" or not shared_folders(row.file, path)
