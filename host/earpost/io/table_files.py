"""Finding the label tables among a folder's files. One that looks like labels is read or named."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Unpack

from earpost.io.findings import Findings
from earpost.io.kinds import WORKBOOK, kind_of
from earpost.io.matching import RecordingIndex
from earpost.io.tables import NotLabelsError, Table, TableOptions, read_labels
from earpost.io.tables.reading import has_audio_suffix
from earpost.io.tables.rows import LikelyLabelsError
from earpost.io.tables.text import TextFile
from earpost.wording import some
from earpost_codegen.errors import EarpostError

TABLE_SUFFIXES = (".txt", ".csv", ".tsv", ".textgrid", ".xlsx", ".xls", ".ods")
_LABEL_NAME = re.compile("(?i)label|selection|annotation")
#: What the files of labelling programs hold, and a recording's other companions rarely do.
_LABEL_TEXT = re.compile(r"(?i)onset|begin|start|annot|label|segment|textgrid|\d[,;\s]+\d+\.\d")


@dataclass
class TableFiles:
    tables: list[Table] = field(default_factory=list)
    #: Why each file that probably holds labels was not read.
    suspects: dict[Path, str] = field(default_factory=dict)
    #: The same for the files that could, such as workbooks and tables that name recordings.
    possible: dict[Path, str] = field(default_factory=dict)


def read_tables(
    files: Iterable[Path],
    recordings: RecordingIndex,
    findings: Findings,
    **options: Unpack[TableOptions],
) -> TableFiles:
    """Read the `files` that have a table's suffix, a recording's name, or "label" in their name."""
    found = TableFiles()
    unread: dict[Path, EarpostError] = {}
    for path in files:
        is_namesake = recordings.has_namesake(path)
        is_table = path.suffix.lower() in TABLE_SUFFIXES
        if not (is_table or is_namesake or _LABEL_NAME.search(path.stem)):
            continue
        try:
            table = _read(path, recordings, options, is_namesake=is_namesake)
        except EarpostError as error:
            if is_table and not isinstance(error, NotLabelsError):
                findings.faults.append(str(error))
            else:
                unread[path] = error
            continue
        # An empty file is Audacity's table of no labels only if it is named for a recording.
        if table.rows or table.kind != "Audacity" or (is_table and is_namesake):
            found.tables.append(table)
            findings.notes += table.notes
        elif is_table and (path.suffix.lower() != ".txt" or _LABEL_NAME.search(path.stem)):
            found.suspects[path] = f"{path}: is empty. Save it again."
    # A workbook needs no mention if it was also saved as text.
    read = {table.path.with_suffix("") for table in found.tables}
    for path in [path for path in unread if path.suffix.lower() in TABLE_SUFFIXES]:
        if path.with_suffix("") in read and kind_of(path) == WORKBOOK:
            del unread[path]
    _account_for(unread, found, recordings, findings)
    return found


def _read(
    path: Path, recordings: RecordingIndex, options: TableOptions, *, is_namesake: bool
) -> Table:
    def is_recording(cell: str) -> bool:
        # A recording's own table may mention the longer file that the recording was cut from.
        return recordings.has(cell) or (not is_namesake and has_audio_suffix(cell))

    if path.suffix.lower() not in TABLE_SUFFIXES and _is_binary(path):
        raise NotLabelsError(f"{path}: is not text.")
    return read_labels(path, is_recording=is_recording, **options)


def _is_binary(path: Path) -> bool:
    """Text never holds two zero bytes running, even in UTF-16, unless it is very unusual."""
    with suppress(OSError), path.open("rb") as file:
        return b"\0\0" in file.read(1024)
    return True


def _account_for(
    unread: dict[Path, EarpostError],
    found: TableFiles,
    recordings: RecordingIndex,
    findings: Findings,
) -> None:
    """Name each file that was not read, and sort out those that may hold labels all the same."""
    namesakes: list[Path] = []
    others: list[Path] = []
    for path, error in unread.items():
        is_table, is_namesake = path.suffix.lower() in TABLE_SUFFIXES, recordings.has_namesake(path)
        kind = kind_of(path) if path.is_file() else "no file"
        text = "" if kind or _is_binary(path) else TextFile(path).head
        why = str(error)
        if not is_table:
            why = f"{path}: may hold labels, in a form that cannot be read. Export it as CSV."
        reads_like_labels = (is_namesake or not is_table) and _LABEL_TEXT.search(text)
        if is_table and _LABEL_NAME.search(path.stem):
            is_fault = path.suffix == ".txt" or not found.tables
            (findings.faults if is_fault else findings.notes).append(why)
        elif isinstance(error, LikelyLabelsError) or reads_like_labels:
            found.suspects[path] = why
        elif kind == WORKBOOK or any(map(recordings.has, set(re.split(r'[\t\n,;|"]+', text)))):
            found.possible[path] = why
        (namesakes if is_namesake else others).append(path)
    if namesakes:
        findings.notes.append(f"Not read, though named after recordings: {some(namesakes)}.")
    if others:
        findings.notes.append(f"Not label tables: {some(others)}.")
    if found.tables:
        findings.notes += list(found.suspects.values())[:3]
    else:
        findings.notes += [str(unread[path]) for path in others if path not in found.suspects][:3]
