"""The text of a file that may be a table."""

import logging
import re
import unicodedata
from functools import cached_property
from pathlib import Path

from earpost.io.kinds import WORKBOOK, kind_of
from earpost_codegen.errors import EarpostError

MAX_BYTES = 128 * 2**20
MAX_LINES = 2_000_000
HEAD_LENGTH = 2**16
#: Control characters, a terminal's colour codes, and characters of no width.
_INVISIBLE = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\ufeff\u200b](?:(?<=\x1b)\[[\d;]*m)?")


class NotLabelsError(EarpostError):
    """The file is something other than the table that was looked for."""


class TextFile:
    """`head` is the file's start, by which it can be turned down whatever its size."""

    def __init__(self, path: Path) -> None:
        from bs4.dammit import UnicodeDammit  # slow to load, and `detect` only writes tables

        if not path.is_file():
            raise NotLabelsError(f"{path}: is not a file.")
        if kind := kind_of(path):
            remedy = "Save it as CSV UTF-8" if kind == WORKBOOK else "Give a table of labels"
            raise NotLabelsError(f"{path}: is {kind}. {remedy}.")
        self.path, self._is_too_large = path, path.stat().st_size > MAX_BYTES
        logging.getLogger("bs4.dammit").disabled = True  # it warns of every empty file
        with path.open("rb") as file:
            data = file.read(HEAD_LENGTH if self._is_too_large else -1)
        decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
        self._text = decoded.unicode_markup or ""
        self.head = _plain(self._text[:HEAD_LENGTH])
        self.notes: list[str] = []
        if decoded.original_encoding == "windows-1252":
            doubt = "If its names look wrong, save it as UTF-8."
            self.notes.append(f"{path}: read as Windows-1252. {doubt}")

    @cached_property
    def whole(self) -> str:
        remedy = "Split it into several tables."
        if self._is_too_large:
            raise EarpostError(f"{self.path}: is over {MAX_BYTES >> 20} MB. {remedy}")
        self._text = _plain(self._text)
        if self._text.count("\n") > MAX_LINES:
            raise EarpostError(f"{self.path}: has over {MAX_LINES:,} lines. {remedy}")
        return self._text


def _plain(text: str) -> str:
    """The text with plain line ends, one form of each accent, and nothing invisible."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _INVISIBLE.sub("", unicodedata.normalize("NFC", text))
