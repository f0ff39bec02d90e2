"""The lines of a table that hold data, gathered so that they can be gone through again quickly."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice, repeat
from pathlib import Path

from earpost.io.tables.cells import Line, at_width, words
from earpost.io.tables.columns import TIMES, UNITS, Column, candidates, is_timed
from earpost.io.tables.numbers import is_number
from earpost_codegen.errors import EarpostError

MAX_CELLS = 30_000_000
MAX_COLUMNS = 20_000
_DISTINCT = 1000  #: this many different values are enough to tell what a column holds
_BATCH_LINES = 500
_TOTAL = re.compile(r"(?i)(grand |sub)?(totals?|sum|mean|average):?")


class Body:
    """The `lines` without totals, comments, repeated headings and a row of units.

    `found` holds the columns that may play each role, with their units. `counts` says how often
    each value occurs in each column, but counting stops in a column of many values.
    """

    def __init__(
        self, path: Path, headings: list[str], named: Mapping[str, str], lines: Iterable[Line]
    ) -> None:
        if len(headings) > MAX_COLUMNS:
            raise EarpostError(f"{path}: has over {MAX_COLUMNS:,} columns. Keep those you need.")
        self.path, self.headings = path, headings
        self.found = candidates(headings, named)
        self.counts: list[Counter[str]] = [Counter() for _ in headings]
        self.numbers: list[int] = []  #: of the lines in the file
        #: Each column in pieces, with NUL between the cells of a piece. A string for each cell
        #: would take ten times the memory.
        self._pieces: list[list[str]] = [[] for _ in headings]
        data = self._data(lines, named)
        while batch := list(islice(data, _BATCH_LINES)):
            numbers, rows = zip(*batch, strict=True)
            self.numbers += numbers
            for index, cells in enumerate(zip(*rows, strict=True)):
                self._pieces[index].append("\0".join(cells))
                if len(self.counts[index]) < _DISTINCT:
                    self.counts[index].update(cells)

    def column(self, index: int) -> Iterator[str]:
        return chain.from_iterable(piece.split("\0") for piece in self._pieces[index])

    def cells(self, columns: Iterable[Column | None]) -> Iterator[tuple[str, ...]]:
        """Each line's cells in the `columns`. None gives empty cells, without end."""
        chosen = (self.column(each.index) if each else repeat("") for each in columns)
        return zip(*chosen, strict=False)

    def _data(self, lines: Iterable[Line], named: Mapping[str, str]) -> Iterator[Line]:
        path, width = self.path, len(self.headings)
        times = [self.found[role][0].index for role in TIMES if role in self.found]
        for count, (number, cells) in enumerate(lines, 1):
            if count * width > MAX_CELLS:
                raise EarpostError(f"{path}: has over {MAX_CELLS:,} cells. Split it up.")
            if len(cells) != width:
                cells = at_width(cells, width, path, number)
            first = cells[0] or next(filter(None, cells))
            if _TOTAL.fullmatch(first):
                continue
            if times and (cells[times[0]][:1].isdigit() or any(is_number(cells[i]) for i in times)):
                yield number, cells
            elif cells == self.headings or first[0] == "#" or not any(map(words, cells)):
                continue
            elif times and is_timed(candidates(cells, named)):
                raise EarpostError(
                    f"{path} line {number}: a table with other columns begins here."
                    " Save each in its own file."
                )
            elif times and all(cells[i] and "".join(words(cells[i])) in UNITS for i in times):
                self._take_units(["".join(words(cell)) for cell in cells])
            else:
                yield number, cells

    def _take_units(self, units: Sequence[str]) -> None:
        for columns in self.found.values():
            columns[:] = [replace(each, unit=units[each.index] or each.unit) for each in columns]
