"""Times and frequencies as people type them and spreadsheets save them."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping

_CELL = re.compile(r"([+-]?[\d.,:' ]*\d[.,]?(?:e[+-]?\d+)?) ?([a-z]*)", re.ASCII)
_LONGEST = 50  #: a cell of this many characters is no number
_GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


class LineError(Exception):
    """What is wrong with a line of a table. Whoever catches it adds the file and the line."""


def _parts(cell: str) -> re.Match[str] | None:
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).translate({0x2212: "-", 0x2019: "'"})
    return _CELL.fullmatch(cell.lower().removeprefix("'")) if len(cell) < _LONGEST else None


def _is_plain(cell: str, mark: str) -> bool:
    """Whether the cell holds only digits and at most one decimal mark, as nearly all do."""
    return cell.replace(mark, "", 1).isdecimal() and len(cell) < _LONGEST


def is_number(cell: str) -> bool:
    return _is_plain(cell, ".") or bool(_parts(cell))


def decimal_mark(cells: Iterable[str], delimiter: str) -> str | None:
    """The decimal mark that a table's numbers use, or None if they do not show which it is.

    A mark that is not followed by exactly three digits cannot be grouping thousands.
    """
    doubtful, commas, whole = set(), False, False
    for match in filter(None, map(_parts, cells)):
        number = match[1]
        marks = re.findall("[.,]", number)
        if _GROUPED.fullmatch(number):
            doubtful.add(marks[0])
        elif marks and marks.count(marks[-1]) == 1:
            if marks[-1] == ".":
                return "."
            commas = True
        whole |= not marks
    if commas:
        return ","
    if "," not in doubtful:
        return None if doubtful and whole and delimiter == ";" else "."
    return "," if doubtful == {","} and (delimiter == ";" or not whole) else None


def parse_number(cell: str, mark: str | None, unit: str, units: Mapping[str, float]) -> float:
    """A cell's value in seconds or hertz. The ValueError's text says what is wrong with it."""
    if mark and unit in units and _is_plain(cell, mark):
        return float(cell.replace(",", ".")) * units[unit]
    match = _parts(cell)
    if not match:
        raise ValueError("is not a number. Give seconds from the start of the recording")
    unit = match[2] or unit
    if unit not in units:
        raise ValueError(f"is in {unit!r}. Give seconds from the start of the recording")
    *larger, last = re.sub("[' ]", "", match[1]).split(":")
    value = _decimal(last, mark)
    if larger:
        if len(larger) > 2 or not all(map(str.isdigit, larger)) or value >= 60:
            raise ValueError("is not a time. Write seconds, M:SS or H:MM:SS")
        return value + sum(int(part) * 60**place for place, part in enumerate(larger[::-1], 1))
    return value * units[unit]


def plain_number(cell: str, mark: str | None, heading: str) -> float:
    """The value of a cell that has no unit, such as a score."""
    try:
        return parse_number(cell, mark, "", {"": 1.0})
    except ValueError as error:
        raise LineError(f"{heading} {cell[:40]!r} is not a number.") from error


def _decimal(text: str, mark: str | None) -> float:
    marks = re.findall("[.,]", text)
    if _GROUPED.fullmatch(text):
        if mark is None:
            raise ValueError("could hold decimals or thousands. Save it without digit grouping")
        text = text if marks[0] == mark else text.replace(marks[0], "")
    elif len(marks) > 1:
        grouped = re.fullmatch(r"\d{1,3}([.,])\d{3}(?:\1\d{3})?(?:(?!\1)[.,]\d*)?", text)
        if not grouped or set(marks) == {mark}:
            raise ValueError(
                "has several decimal marks: a spreadsheet took the decimals for thousands."
                " Use the table as it was first saved"
            )
        text = text.replace(grouped[1], "")
    value = float(text.replace(",", "."))
    if not math.isfinite(value):
        raise ValueError("is too large")
    return value
