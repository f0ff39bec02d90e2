"""Turning the lines of a table, whose layout is known, into rows."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from math import inf
from pathlib import PureWindowsPath

from earpost.annotations import BACKGROUND_NAMES, Label, Span
from earpost.io.tables.body import Body
from earpost.io.tables.cells import name_key
from earpost.io.tables.claims import Claims, class_name
from earpost.io.tables.columns import HERTZ, SECONDS, TIMES, Column
from earpost.io.tables.layout import Layout
from earpost.io.tables.numbers import LineError, is_number, parse_number, plain_number
from earpost.io.tables.rows import ReviewCells, Row, Table, Verdict
from earpost.io.tables.verdicts import is_blank
from earpost_codegen.errors import EarpostError

_FILE_ROLES = ("file", "path", "folder")
_REVIEW_ROLES = (
    *("decided", "fingerprint", "offered_class", "offered_as"),
    *("offered_start", "offered_end", "weight"),
)


class RowParser:
    """`mark` is the table's decimal mark. If it has no times, every label has the span (0, 0)."""

    def __init__(self, layout: Layout, mark: str | None, min_score: float | None) -> None:
        self.layout, self.columns, self.mark = layout, layout.columns, mark
        self.claims = Claims(layout, mark, min_score)
        self.names_files = "file" in self.columns or "path" in self.columns
        self._band = lru_cache(64)(self._new_band)  # a detector gives every row the same band

    def table(self, body: Body) -> Table:
        layout, columns = self.layout, self.columns
        rows, quiet = self._rows(body)
        if "selection" in columns and "view" in columns:
            rows = _one_for_each_selection(rows, body, columns["selection"], columns["view"])
        if not layout.timed:
            quiet = [row.file for row in rows]
            rows = list(self._by_recording(rows))
        headings = {role: column.heading for role, column in columns.items()}
        if layout.classes:
            role = "score" if layout.classes_are_scores else "classes"
            headings[role] = ", ".join(column.heading for column in layout.classes.values())
        return Table(
            layout.path,
            "spreadsheet",
            tuple(rows),
            headings,
            quiet=tuple(quiet),
            notes=(*layout.notes, *self.claims.notes_on(rows)),
            band_unit=columns["high"].unit if "high" in columns else "",
            by_recording=not layout.timed,
            partial=layout.is_review or (layout.timed and self.claims.are_partial(rows)),
            is_review=layout.is_review,
        )

    def _rows(self, body: Body) -> tuple[list[Row], list[str]]:
        """The rows, and the recordings that a line with no times lists as holding no call."""

        def cells(*roles: str) -> Iterator[tuple[str, ...]]:
            return body.cells(map(self.columns.get, roles))

        timed, is_review = self.layout.timed, self.layout.is_review
        rows, quiet = [], []
        for number, names, times, edges, claimed, reviewed in zip(
            body.numbers,
            cells(*_FILE_ROLES),
            cells(*TIMES),
            cells("low", "high"),
            body.cells(self.claims.columns),
            cells(*_REVIEW_ROLES),
            strict=False,
        ):
            try:
                file = _whole_name(*names)
                if timed and all(map(is_blank, times)):
                    _check_holds_no_call(self.claims.of(claimed))
                    quiet += [file] if file else []
                    continue
                if self.names_files and not file:
                    raise LineError("names no recording. Fill in the file on every row.")
                start_s, end_s = self._span(*times) if timed else (0.0, 0.0)
                low_hz, high_hz = self._band(*edges)
                for name, verdict in self.claims.of(claimed):
                    is_decision = is_review and verdict not in ("", "checked")
                    review = self._review_cells(reviewed) if is_decision else None
                    label = Label(start_s, end_s, name, low_hz, high_hz)
                    rows.append(Row(number, file, label, verdict, review))
            except LineError as error:
                raise EarpostError(f"{self.layout.path} line {number}: {error}") from error
        return rows, quiet

    def _number(self, role: str, cell: str, units: Mapping[str, float] = SECONDS) -> float:
        column = self.columns[role]
        try:
            return parse_number(cell, self.mark, column.unit, units)
        except ValueError as error:
            raise LineError(f"{column.heading} {cell[:40]!r} {error}.") from error

    def _span(self, start: str, end: str, offset: str, duration: str) -> Span:
        columns, seconds = self.columns, self._number
        start_s = seconds("offset", offset) if "offset" in columns else seconds("start", start)
        if "end" not in columns or ("start" not in columns and "duration" in columns):
            end_s = start_s + seconds("duration", duration)
        elif "offset" in columns and "start" in columns:
            end_s = start_s + seconds("end", end) - seconds("start", start)
        else:
            end_s = seconds("end", end)
        _check_span(start_s, end_s)
        return round(start_s, 9), round(end_s, 9)

    def _new_band(self, low: str, high: str) -> tuple[float | None, float | None]:
        if is_number(low) and is_number(high):
            # Audacity writes -1 for an edge that was not set.
            low_hz = max(self._number("low", low, HERTZ), 0.0)
            high_hz = self._number("high", high, HERTZ)
            if high_hz > low_hz:
                return low_hz, high_hz
        return None, None

    def _review_cells(self, cells: Sequence[str]) -> ReviewCells:
        decided, fingerprint, offered_class, offered_as, start, end, weight = cells
        span = None
        if start and end:
            span = self._number("offered_start", start), self._number("offered_end", end)
            _check_span(*span)
        stands_for = plain_number(weight, self.mark, "Sample Weight") if weight else 0.0
        if stands_for < 0:
            raise LineError(f"Sample Weight is {weight}. Use the table as the page saved it.")
        return ReviewCells(
            _decision_time(decided),
            sys.intern(fingerprint.lower()),
            class_name(offered_class),
            span,
            name_key(offered_as) == "label",
            stands_for,
        )

    def _by_recording(self, rows: Iterable[Row]) -> Iterator[Row]:
        """A cell may list several classes. A blank one says that the recording holds no call."""
        blank_is_background = "label" in self.columns or "guess" in self.columns
        for row in rows:
            if row.verdict in ("rejected", "checked"):
                continue
            names = [row.label.name] if self.layout.classes else re.split("[;,|]", row.label.name)
            for name in map(str.strip, names):
                if name or row.verdict or not blank_is_background:
                    yield row._replace(label=replace(row.label, name=name))


@lru_cache(4096)
def _whole_name(name: str, path: str, folder: str) -> str:
    """A recording's name, with as much of its path as the table gives."""
    if path and not path.endswith(name):  # Unless it has a suffix, this path is a folder's.
        return name if PureWindowsPath(path).suffix else f"{path}/{name}"
    if name and folder and not path and not is_blank(folder):
        return f"{folder}/{name}"
    return path or name


def _check_span(start_s: float, end_s: float) -> None:
    if not 0 <= start_s <= end_s < inf:
        raise LineError(
            f"runs from {start_s:g} s to {end_s:g} s. Give a start from 0 and an end after it."
        )


def _check_holds_no_call(claims: Iterable[tuple[str, Verdict]]) -> None:
    for name, verdict in claims:
        if name and not verdict and name_key(name) not in BACKGROUND_NAMES:
            raise LineError("has a label and no times. Give its start and end.")


def _decision_time(cell: str) -> str:
    """The time in UTC and in one form, because the times of decisions are compared as text."""
    if cell and not re.match(r"\d{4}-\d\d", cell):
        raise LineError(
            f"the time of the decision, {cell[:40]!r}, is not like 2027-03-01T04:05:06Z."
            " Use the table as the review page saved it."
        )
    with suppress(ValueError, OverflowError):
        time = datetime.fromisoformat(cell.upper())
        time = time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
        return f"{time.isoformat(timespec='milliseconds')}Z"
    return cell


def _one_for_each_selection(
    rows: list[Row], body: Body, selection: Column, view: Column
) -> list[Row]:
    """Raven lists a selection once for each view, and the waveform's has no frequencies."""
    if len(body.counts[view.index]) < 2:
        return rows
    cells = dict(zip(body.numbers, body.cells([selection, view]), strict=False))
    kept: list[Row] = []
    places: dict[object, int] = {}
    for row in rows:
        number, view_name = cells[row.line]
        key = number or row.line, row.file
        if key in places:
            first = kept[places[key]]
            names = {first.label.name, row.label.name} - {""}
            is_alike = first.label.span == row.label.span and first.verdict == row.verdict
            if is_alike and len(names) < 2:
                best = first if "waveform" in view_name.lower() else row
                kept[places[key]] = best._replace(label=replace(best.label, name="".join(names)))
                continue
        places[key] = len(kept)
        kept.append(row)
    return kept
