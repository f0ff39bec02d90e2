"""A folder of recordings with label tables, or a folder for each class, as a dataset."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

from earpost.annotations import BACKGROUND_NAMES, Dataset, Recording
from earpost.io.audio.reading import AudioInfo, is_audio, probe, walk
from earpost.io.class_folders import label_by_folder, top_folders
from earpost.io.classes import name_classes, widen_points
from earpost.io.findings import Findings
from earpost.io.kinds import WORKBOOK, kind_of, refuse_other_kinds
from earpost.io.labelling import Labelling, RecordingRows, is_detections
from earpost.io.matching import RecordingIndex
from earpost.io.table_files import TableFiles, read_tables
from earpost.io.tables import NotLabelsError, Table, TableOptions, read_labels
from earpost.io.tables.cells import name_key
from earpost.io.tables.groups import read_groups
from earpost.io.tables.reading import named_roles
from earpost.progress import tell
from earpost.wording import counted, some
from earpost_codegen.errors import EarpostError


@dataclass(frozen=True)
class FolderContents:
    """A dataset with what was read to make it, and the faults that `load_dataset` refuses."""

    dataset: Dataset
    audio: tuple[Path, ...]
    tables: tuple[Table, ...]  #: those that were used
    faults: tuple[str, ...]
    lost: tuple[str, ...]  #: those of the dataset's notes that tell of labels with no audio
    #: Whether any file holds labels or seems to, leaving aside earpost's own detections.
    has_labels: bool


def load_dataset(
    path: str | Path, *, labels: Sequence[str] = (), **options: Unpack[TableOptions]
) -> Dataset:
    """The labelled recordings in a folder, or those of one table.

    `labels` keeps only those classes, and makes the others background. `label_column` names the
    tables' column of classes, and `columns` any other, as in `{"start": "t0"}`. With `min_score`,
    the rows of another detector's table are calls if they score that much.
    """
    labels = [labels] if isinstance(labels, str) else labels
    found = read_folder(Path(path), labels=labels, **options)
    if found.faults:
        more = f" `earpost inspect` lists {len(found.faults) - 1} more." * (len(found.faults) > 1)
        raise EarpostError(found.faults[0] + more)
    if not found.dataset.recordings:
        why = found.dataset.notes[:3] or ["Add a label table, or a folder for each class."]
        raise EarpostError(f"{path}: has no labelled recordings. {' '.join(why)}")
    return found.dataset


def as_dataset(
    data: Dataset | str | Path, *, labels: Sequence[str] = (), **options: Unpack[TableOptions]
) -> Dataset:
    """A dataset as it is, or else the one at a path, with its notes told to the user."""
    if isinstance(data, Dataset):
        if labels or any(value not in (None, {}) for value in options.values()):
            raise EarpostError("a loaded dataset has its labels. Choose them in load_dataset.")
        return data
    dataset = load_dataset(data, labels=labels, **options)
    tell(dataset.notes)
    return dataset


def read_folder(
    path: Path,
    *,
    labels: Sequence[str] = (),
    audio: Sequence[Path] | None = None,
    reviews: bool = True,
    **options: Unpack[TableOptions],
) -> FolderContents:
    """Read a data folder or a single table, and list its faults where `load_dataset` would stop.

    `audio` gives the recordings, where they are not those under `path`'s folder; folders are then
    never taken for classes. With `reviews` false, review tables are passed over.
    """
    named_roles(options)
    if not path.exists():
        raise EarpostError(f"{path}: no such file or folder.")
    if is_audio(path) and path.is_file():
        raise EarpostError(f"{path}: is a recording. Give its folder, or its label table.")
    if path.is_file() and kind_of(path) != WORKBOOK:
        refuse_other_kinds(path, "labelled data")
    return _Folder(path, labels, audio).read(options, with_reviews=reviews)


class _Folder:
    def __init__(self, path: Path, wanted: Sequence[str], audio: Sequence[Path] | None) -> None:
        self.path, self.wanted, self.findings = path, wanted, Findings()
        self.root = path if path.is_dir() else path.parent
        self.files = walk(self.root) if audio is None or path.is_dir() else []
        self.audio = [file for file in self.files if is_audio(file)] if audio is None else audio
        self.may_be_classes = audio is None and path.is_dir()
        self.index = RecordingIndex(self.audio)
        self.infos: dict[Path, AudioInfo | None] = {}

    def read(self, options: TableOptions, *, with_reviews: bool) -> FolderContents:
        findings = self.findings
        files = self._table_files(options)
        only_detections = all(map(is_detections, files.tables))
        has_labels = bool(findings.faults or files.suspects) or not only_detections
        reviews = [table for table in files.tables if table.is_review and with_reviews]
        tables = self._label_tables([table for table in files.tables if not table.is_review])
        if options.get("min_score") is not None and not any("score" in t.headings for t in tables):
            findings.faults.append(
                f"{self.path}: no table has scores for --min-score. Give --column score=HEADING."
            )
        labelling = Labelling(self.audio, self.index, self._describe, findings)
        labelling.add_labels(tables)
        by_folder = not tables and self._folders_are_classes(files, reviews)
        clips = self._clips() if by_folder else {}
        rows = labelling.by_recording
        rows |= {path: RecordingRows(complete=True) for path in clips}
        labelling.add_reviews(reviews)
        recordings = self._labelled(rows, clips)
        if not by_folder and (tables or reviews):
            self._note_coverage(recordings, rows)
        by_clip = bool(clips) or any(table.by_recording for table in tables)
        return FolderContents(
            dataset=self._dataset(recordings, rows, by_clip=by_clip),
            audio=tuple(self.audio),
            tables=(*tables, *reviews),
            faults=tuple(findings.faults),
            lost=tuple(findings.lost),
            has_labels=has_labels,
        )

    def _dataset(
        self, recordings: list[Recording], rows: dict[Path, RecordingRows], *, by_clip: bool
    ) -> Dataset:
        names = (label.name for each in recordings for label in each.labels) if by_clip else ()
        quiet = (name for name in names if name_key(name) in BACKGROUND_NAMES)
        background = next(quiet, BACKGROUND_NAMES[0])
        recordings = name_classes(self.path, recordings, self.wanted, rows, self.findings)
        recordings = [each for each in recordings if each.labels or each.checked_spans]
        own = {path for path, each in rows.items() if each.complete or not each.decisions}
        recordings = self._grouped(widen_points(recordings, self.findings), own)
        classes = tuple(sorted({label.name for each in recordings for label in each.labels}))
        return Dataset(tuple(recordings), classes, by_clip, tuple(self.findings.notes), background)

    def _table_files(self, options: TableOptions) -> TableFiles:
        if self.path.is_dir():
            others = [file for file in self.files if not is_audio(file) and not _is_groups(file)]
            return read_tables(others, self.index, self.findings, **options)
        try:
            table = read_labels(self.path, is_recording=self.index.may_have, **options)
        except NotLabelsError as error:
            self.findings.faults.append(str(error))
            return TableFiles()
        self.findings.notes += table.notes
        return TableFiles([table])

    def _label_tables(self, tables: list[Table]) -> list[Table]:
        """People's tables come before earpost's own, and those with times before those without."""
        if not self.path.is_dir():
            return tables
        chosen = [table for table in tables if not is_detections(table)]
        has_background = not self._folders().isdisjoint(BACKGROUND_NAMES)
        if not chosen and not has_background:
            chosen = [table for table in tables if not table.by_recording]
        timed = [table for table in chosen if not table.by_recording]
        kept = set(timed if timed or has_background else chosen)
        for table in tables:
            if is_detections(table) and table in kept:
                note = "holds earpost's own detections; taken for labels, as there are no others"
            elif is_detections(table):
                note = "holds earpost's own detections; left out"
            elif not table.by_recording:
                continue
            elif table in kept:
                note = "gives no times, so each row labels a whole recording"
            else:
                other = "other tables do" if timed else "the folders give the classes"
                note = f"gives no times, and was left out, as {other}"
            self.findings.notes.append(f"{table.path}: {note}.")
        return [table for table in tables if table in kept]

    def _folders(self) -> set[str]:
        return top_folders(self.root, self.audio) if self.may_be_classes else set()

    def _folders_are_classes(self, files: TableFiles, reviews: Sequence[Table]) -> bool:
        """Folders are as often sites as classes, so any sign of other labels counts against it."""
        if not self.may_be_classes or self.findings.faults:
            return False
        folders = self._folders() or {name_key(self.root.resolve().name)}
        judged = {row.label.name.removeprefix("not ") for each in reviews for row in each.rows}
        if folders.intersection(map(name_key, [*BACKGROUND_NAMES, *self.wanted, *judged])):
            return True
        unread = files.suspects | (files.possible if len(folders) == 1 else {})
        if unread and not reviews:
            self.findings.faults.append(
                f"{next(iter(unread.values()))} If it holds no labels, name each folder that is a"
                " class with --label."
            )
        return not (unread or reviews)

    def _describe(self, path: Path) -> AudioInfo | None:
        """None, and a note, for a recording that cannot be used."""
        if path not in self.infos:
            self.infos[path] = None
            try:
                if not (info := probe(path)).frames:
                    raise EarpostError(f"{path}: it holds no samples.")
                self.infos[path] = info
            except EarpostError as error:
                self.findings.notes.append(f"Left out {error}")
        return self.infos[path]

    def _recording(self, path: Path) -> Recording | None:
        if not (info := self._describe(path)):
            return None
        name = (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()
        return Recording(path, name, info.duration_s, name, checked=info.recorded)

    def _clips(self) -> dict[Path, Recording]:
        readable = list(filter(None, map(self._recording, self.audio)))
        clips = label_by_folder(self.root, readable, self.wanted, self.findings)
        return {clip.path: clip for clip in clips}

    def _labelled(
        self, rows: dict[Path, RecordingRows], clips: dict[Path, Recording]
    ) -> list[Recording]:
        recordings, all_repeats = [], 0
        for path in sorted(rows, key=lambda path: path.parts):
            if bare := clips.get(path) or self._recording(path):
                recording, repeats = rows[path].applied_to(bare)
                recordings.append(recording)
                all_repeats += repeats
        if all_repeats:
            self.findings.notes.append(
                f"Left out {counted(all_repeats, 'label')} with another's class and times."
            )
        return recordings

    def _note_coverage(self, recordings: Sequence[Recording], covered: Collection[Path]) -> None:
        if self.path.is_dir() and (uncovered := [p for p in self.audio if p not in covered]):
            self.findings.notes.append(
                f"Left out, as no table covers them: {some(uncovered)}. If one holds no calls, an"
                " empty table named after it makes it background."
            )
        if presumed := [each.name for each in recordings if each.presumed_background]:
            self.findings.notes.append(
                f"Took {len(presumed):,} of {counted(len(recordings), 'recording')} as background,"
                f" as the table for their folder has no row for them: {some(presumed)}."
            )

    def _grouped(self, recordings: list[Recording], own: Collection[Path]) -> list[Recording]:
        """`own` must each have a row in groups.csv. Those that a review brought in need none."""
        groups: dict[Path, str] = {}
        faults = self.findings.faults
        for table in filter(_is_groups, self.files):
            try:
                pairs = read_groups(table)
                found = self.index.find_all((name for name, _ in pairs), table)
            except EarpostError as error:
                faults.append(str(error))
                continue
            for name, group in pairs:
                if name in found and groups.setdefault(found[name], group) != group:
                    faults.append(f"{table}: {name} is in two groups. Keep one of its rows.")
            under = (each for each in recordings if each.path.is_relative_to(table.parent))
            if absent := [x.name for x in under if x.path not in groups and x.path in own]:
                faults.append(
                    f"{table}: gives no group for {some(absent)}. Add a row for each,"
                    " or validation would mix them with their own group."
                )
        return [replace(each, group=groups.get(each.path, each.group)) for each in recordings]


def _is_groups(path: Path) -> bool:
    return path.name.lower() == "groups.csv"
