"""Reading one table of labels: finding its headings, its lines of data and its layout."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Unpack

from earpost.io.audio.reading import SUFFIXES
from earpost.io.tables import unheaded
from earpost.io.tables.body import Body
from earpost.io.tables.cells import Line, Sheet, find_sheet, words
from earpost.io.tables.columns import TIMES, candidates, is_timed, named_columns
from earpost.io.tables.layout import Layout
from earpost.io.tables.numbers import decimal_mark, is_number
from earpost.io.tables.parsing import RowParser
from earpost.io.tables.rows import Kind, LikelyLabelsError, Table, TableOptions
from earpost.io.tables.text import NotLabelsError, TextFile
from earpost.io.tables.verdicts import is_blank, is_outright
from earpost_codegen.errors import EarpostError

_DATE = re.compile(r"\d+[-/.]\w+[-/.]\d{2,4}\b(?!\.)")
_NAME_THEM = "Name those columns `start` and `end`, or give --column start=HEADING and end=HEADING."


def has_audio_suffix(name: str) -> bool:
    return name[name.rfind(".") :].lower() in SUFFIXES


def read_labels(
    path: Path,
    *,
    is_recording: Callable[[str], bool] = has_audio_suffix,
    **options: Unpack[TableOptions],
) -> Table:
    """A Raven, Audacity, Praat or spreadsheet table of labels, with times or by recording.

    `is_recording` says whether a cell names a recording, which is how the file column is known.
    """
    named = named_roles(options)
    file = TextFile(path)
    reader = _Reader(file, options.get("min_score"), is_recording)
    if unheaded.is_textgrid(file.head):
        return reader.unheaded("Praat", unheaded.textgrid_lines(file, named.get("label")), "\t")

    def roles(cells: Sequence[str]) -> set[str]:
        return set(candidates(cells, named))

    def has_several(cells: Sequence[str]) -> bool:
        return sum(map(bool, cells)) > 1

    sheet = find_sheet(
        file,
        lambda cells: is_timed(candidates(cells, named)),
        unheaded.is_audacity,
        lambda cells: len(roles(cells) & {"file", "path", "label"}) > 1,
        lambda cells: has_several(cells) and bool(roles(cells) & {"file", "path"}),
        has_several,
    )
    if sheet is None:
        raise _no_headings(path)
    if not sheet.top or unheaded.is_audacity(sheet.top[0]):
        _check_above_audacity(sheet)
        return reader.unheaded("Audacity", unheaded.audacity_lines(sheet), sheet.delimiter)
    return reader.headed(sheet, named)


def named_roles(options: TableOptions) -> dict[str, str]:
    """The heading that the user gave for each role. Options that make no sense are refused."""
    if unknown := options.keys() - TableOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    if not math.isfinite(options.get("min_score") or 0):
        raise EarpostError(f"min_score is {options['min_score']}. Give a finite number.")
    named = {role.lower(): heading for role, heading in (options.get("columns") or {}).items()}
    if label := options.get("label_column"):
        named["label"] = label
    named_columns([], named)
    return named


def _no_headings(path: Path) -> NotLabelsError:
    return NotLabelsError(
        f"{path}: has no heading row with a start time and an end time or duration. {_NAME_THEM}"
    )


def _check_above_audacity(sheet: Sheet) -> None:
    path = sheet.file.path
    for number, cells in enumerate(sheet.above, 1):
        start, end, *rest = [*cells, "", ""]
        if is_number(start) or (is_number(end) and (any(rest) or not start)):
            raise EarpostError(f"{path} line {number}: {cells[:2]} are not a start and an end.")
    # Under headings that mean nothing to us, two columns of numbers could be anything.
    if sheet.above and sum(map(bool, sheet.above[-1])) >= sum(map(bool, sheet.top[0])):
        raise _no_headings(path)


class _Reader:
    """Turns a file's lines into a table, once it is known where they begin."""

    def __init__(
        self, file: TextFile, min_score: float | None, is_recording: Callable[[str], bool]
    ) -> None:
        self.file, self.path = file, file.path
        self.min_score, self.is_recording = min_score, is_recording

    def unheaded(self, kind: Kind, lines: Iterable[Line], delimiter: str) -> Table:
        body = Body(self.path, unheaded.HEADINGS, {}, lines)
        # A syllable may well be called "n" or "0", so only plain verdicts are taken as such.
        names = set(body.column(unheaded.HEADINGS.index("label")))
        named = {"file": ""} if is_outright(names) else {"file": "", "label": "label"}
        table = self._table(body, named, delimiter)
        headings = {"score": "the fourth cell"} if "score" in table.headings else {}
        notes = tuple(self.file.notes)
        return replace(table, kind=kind, headings=headings, notes=notes, band_unit="hz")

    def headed(self, sheet: Sheet, named: Mapping[str, str]) -> Table:
        roles = candidates(sheet.top[0], named)
        if not is_timed(roles):
            if len(sheet.top) == 1 and roles.keys() >= {"file", "label"}:
                raise LikelyLabelsError(f"{self.path}: has headings and no rows. Save it again.")
            cells = set(chain(*sheet.top[1:]))
            if not any(has_audio_suffix(cell) or self.is_recording(cell) for cell in cells):
                raise _no_headings(self.path)
        try:
            lines = sheet.lines()
            _, headings = next(lines)
            table = self._table(Body(self.path, headings, named, lines), named, sheet.delimiter)
        except EarpostError as error:
            if is_timed(roles) or "label" in roles or isinstance(error, NotLabelsError):
                raise
            raise NotLabelsError(str(error)) from error
        raven = "selection" in roles or ["begin", "file"] in map(words, headings)
        kind: Kind = "Raven" if raven else "spreadsheet"
        return replace(table, kind=kind, notes=(*self.file.notes, *table.notes))

    def _table(self, body: Body, named: Mapping[str, str], delimiter: str) -> Table:
        given = named_columns(body.headings, named)
        layout = Layout(body, given, self.is_recording)
        columns = layout.columns
        if not layout.timed:
            self._check_by_recording(layout, named)
        for role in () if layout.is_review else sorted(named.keys() - given.keys()):
            absent = f"{self.path}: has no column {named[role]!r}"
            if role == "label" or role not in columns:
                raise EarpostError(f"{absent}. It has {', '.join(body.headings)}.")
            layout.notes.append(f"{absent}, so its {role} is {columns[role].heading!r}.")
        times = layout.indices(*TIMES) if layout.timed else []
        values = [cell for index in times for cell in body.counts[index] if not is_blank(cell)]
        if values and all(map(_DATE.match, values)):
            raise NotLabelsError(f"{self.path}: its times are dates. Give seconds into each file.")
        mark = None
        for indices in (times, times + layout.indices("low", "high")):
            mark = mark or decimal_mark(chain(*map(body.column, indices)), delimiter)
        files = layout.indices("file", "path")
        if any(body.counts) and not any(any(body.counts[index]) for index in files):
            columns.pop("file", None)
            columns.pop("path", None)
        return RowParser(layout, mark, self.min_score).table(body)

    def _check_by_recording(self, layout: Layout, named: Mapping[str, str]) -> None:
        """A table with no times labels whole recordings, unless it has times that we missed."""
        columns = layout.columns
        if not columns.keys() & {"file", "path"}:
            raise _no_headings(self.path)
        unclear = [columns[role] for role in ("start", "offset", "end") if role in columns]
        numbers = layout.spare_numbers()
        if len(numbers) + ("duration" in columns) > 1:
            unclear += numbers
        if unclear and named.get("start") != "":
            headings = " or ".join(repr(column.heading) for column in unclear[:4])
            raise LikelyLabelsError(
                f"{_no_headings(self.path)} If {headings} holds no times of calls, give"
                " --column start= to label whole recordings."
            )
        if not (columns.keys() & {"label", "guess", "verdict"} or layout.classes):
            raise _no_headings(self.path)
