"""A text table as lines of cells, however a spreadsheet saved it."""

import csv
import re
import unicodedata
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import TypeAlias

from earpost.io.tables.text import TextFile
from earpost_codegen.errors import EarpostError

HEAD_LINES = 100  #: the heading row is looked for in this many lines
DELIMITERS = "\t;,|"

Line: TypeAlias = tuple[int, list[str]]  #: its number in the file, and its cells


class Sheet:
    """A table that begins after `skipped` lines of a file. `above` holds the cells of those lines
    and `top` those of the table's first few, by which a file can be turned down."""

    def __init__(self, file: TextFile, skipped: int, delimiter: str) -> None:
        self.file, self.skipped, self.delimiter = file, skipped, delimiter
        split = [_cells(text, delimiter) for text in _first_lines(file)]
        self.above = split[:skipped]
        self.top = list(filter(any, split[skipped:]))

    def lines(self) -> Iterator[Line]:
        """The lines that are not blank."""
        if self.delimiter == "\t" and '"' in self.file.whole:
            try:
                deque(self._split(quoted=True), maxlen=0)
            except EarpostError:  # Raven and Audacity write a quotation mark as it was typed.
                return self._split(quoted=False)
        return self._split(quoted=True)

    def _split(self, *, quoted: bool) -> Iterator[Line]:
        texts = map(itemgetter(0), re.finditer(r".*\n|.+", self.file.whole))
        reader = csv.reader(
            islice(texts, self.skipped, None),
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=self.delimiter == "\t",
        )
        number = self.skipped + 1
        try:
            for cells in reader:
                last = self.skipped + reader.line_num
                if last > number and any(_holds_row(cell, self.delimiter) for cell in cells):
                    raise csv.Error("a quotation mark is never closed")
                if any(cells := _tidy(cells)):
                    yield number, cells
                number = last + 1
        except csv.Error as error:
            raise EarpostError(
                f"{self.file.path} line {number}: {error}. Mend its quotation marks."
            ) from error


def find_sheet(file: TextFile, *beginnings: Callable[[Sequence[str]], bool]) -> Sheet | None:
    """The table from its first row on; None if no row passes one of the tests in `beginnings`."""
    head = _first_lines(file)
    if not "".join(head).strip():
        return Sheet(file, 0, "\t")
    for begins in beginnings:
        for skipped, text in enumerate(head):
            for delimiter in DELIMITERS:
                if begins(_cells(text, delimiter)):
                    return Sheet(file, skipped, delimiter)
    return None


def read_headed(path: Path, is_heading: Callable[[Sequence[str]], bool]) -> list[Line]:
    """A small table's heading row and the lines under it, all of one width; or else nothing."""
    sheet = find_sheet(TextFile(path), is_heading)
    lines = list(sheet.lines()) if sheet and sheet.top else []
    if not lines or not is_heading(headings := lines[0][1]):
        return []
    return [(number, at_width(cells, len(headings), path, number)) for number, cells in lines]


def at_width(cells: list[str], width: int, path: Path, number: int) -> list[str]:
    """The cells of the line `number`, as many as the table has headings."""
    if any(cells[width:]):
        raise EarpostError(
            f"{path} line {number}: has {len(cells)} cells under {width} headings."
            " Put quotation marks around text or decimals that hold the separator."
        )
    return cells[:width] + [""] * (width - len(cells))


def _first_lines(file: TextFile) -> list[str]:
    return file.head.split("\n", HEAD_LINES)[:HEAD_LINES]


def _cells(line: str, delimiter: str) -> list[str]:
    return _tidy(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))


def _holds_row(cell: str, delimiter: str) -> bool:
    parts = cell.partition("\n")[2].split(delimiter)
    return sum(bool(re.fullmatch(r"[\d.,:]+", part.strip())) for part in parts) >= 2


def _tidy(cells: list[str]) -> list[str]:
    """The cells without stray spaces, and without the apostrophe that guards a formula."""
    cells = list(map(str.strip, cells))
    if "'" not in "".join(cells):
        return cells
    return [cell[1:] if cell[:1] == "'" and is_formula(cell) else cell for cell in cells]


def is_formula(text: str) -> bool:
    return text.lstrip("' \t\r\n").startswith(("=", "+", "-", "@"))


def words(heading: str) -> list[str]:
    """A heading's words in lower case: `Begin Time (s)` and `beginTime_s` give the same."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", unicodedata.normalize("NFKC", heading))
    return re.findall(r"[^\W_]+", spaced.casefold())


@lru_cache(4096)
def name_key(name: str) -> str:
    """What is left of a class or group name without its case and stray marks."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")
