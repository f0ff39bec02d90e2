"""Which column of a table plays which role, judged by its cells as well as by its heading."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import islice

from earpost.io.tables.body import Body
from earpost.io.tables.cells import name_key
from earpost.io.tables.columns import BOOKKEEPING, NOT_LABELS, SECONDS, TIMES, Column, is_timed
from earpost.io.tables.numbers import is_number, parse_number
from earpost.io.tables.verdicts import Answer, answer_of, answers_in, is_blank, is_outright
from earpost.wording import some
from earpost_codegen.errors import EarpostError

REVIEW_WORDS = ("accepted", "rejected", "checked", "undone")
#: Under these headings, "no" may mean only that nobody has looked yet.
_NOT_YET = ("confirmed", "validated", "verified")
#: A lone column of verdicts with one of these headings does not name a class.
_GENERIC = ("label", "labels", "class", "annotation", "annotations", "event", "sound", "tag")


class Layout:
    """The roles of a table's columns.

    `named` holds the roles that the user has settled. `is_recording` says whether a cell names one.
    """

    def __init__(
        self, body: Body, named: Mapping[str, object], is_recording: Callable[[str], bool]
    ) -> None:
        found, headings = body.found, body.headings
        self.path, self._cells, self._named = body.path, body.counts, named
        self.timed = is_timed(found)  #: otherwise each row is about a whole recording
        #: Whether the rows are of one length, as when a program has cut the recordings into pieces.
        self.windows = _are_windows(body)
        self.notes: list[str] = []
        self.columns = {role: self._likeliest(role, each) for role, each in found.items()}
        #: A column for each class, by the class's name, where the table has no column of labels.
        self.classes: dict[str, Column] = {}
        self.classes_are_scores = False
        taken = {column.index for columns in found.values() for column in columns}
        self._spare = [Column(i, text) for i, text in enumerate(headings) if i not in taken]
        self.is_review = self._is_review()
        if "file" not in named:
            self._choose_file([*found.get("file", ()), *found.get("path", ())], is_recording)
        if "score" in self.columns and not self._holds_numbers(self.columns["score"]):
            del self.columns["score"]
        if self.is_review:
            return
        if "verdict" not in named:
            self._choose_verdict(found.get("verdict", ()))
        if "label" not in named:
            self._choose_label(found.get("label", ()))

    def indices(self, *roles: str) -> list[int]:
        """The places of those of the roles that the table has."""
        return [self.columns[role].index for role in roles if role in self.columns]

    def answers(self, column: Column) -> dict[str, Answer]:
        """What each value in a column of verdicts means."""
        values = self._cells[column.index]
        given = {cell: answer for cell in values if (answer := answer_of(cell))}
        for cell in values.keys() - given.keys():
            if not is_blank(cell):
                raise EarpostError(
                    f"{self.path}: {cell[:40]!r} in the column {column.heading!r} is no verdict."
                    " Write yes, no or unsure, or give --column verdict= to ignore the column."
                )
        two_valued = len(given) == len(values) and "unknown" not in given.values()
        if column.key in _NOT_YET and two_valued and not is_outright(values):
            return {cell: "present" if given[cell] == "present" else "unknown" for cell in given}
        # Where a class's column is only ever ticked, a blank is how the table says no.
        ticked = column != self.columns.get("verdict") and "absent" not in given.values()
        blank: Answer = "absent" if ticked else "unknown"
        return dict.fromkeys(values, blank) | given

    def spare_numbers(self) -> list[Column]:
        """The columns of numbers whose meaning is not known."""
        classes = set(self.classes.values())
        unknown = (c for c in self._spare if c not in classes and not BOOKKEEPING.search(c.key))
        return list(filter(self._holds_numbers, unknown))

    def _is_review(self) -> bool:
        verdict = self.columns.get("verdict")
        if not verdict or verdict.key != "review":
            return False
        cells = self._cells[verdict.index]
        return "decided" in self.columns or any(name_key(cell) in REVIEW_WORDS for cell in cells)

    def _answers_in(self, column: Column) -> set[Answer]:
        return answers_in(self._cells[column.index])

    def _filled(self, column: Column) -> list[str]:
        return [cell for cell in self._cells[column.index] if not is_blank(cell)]

    def _holds_numbers(self, column: Column) -> bool:
        filled = self._filled(column)
        return 2 * sum(map(is_number, filled)) > len(filled)

    def _likeliest(self, role: str, columns: Sequence[Column]) -> Column:
        """The first column that holds anything, or for a time, any number."""
        holds = is_number if role in TIMES else bool
        if role in TIMES:  # A time with a unit is likelier than a time of day beside it.
            columns = sorted(columns, key=lambda column: not SECONDS.get(column.unit or "?"))
        return next((c for c in columns if any(map(holds, self._cells[c.index]))), columns[0])

    def _choose_file(self, known: Sequence[Column], is_recording: Callable[[str], bool]) -> None:
        """Where the column with a file's heading names no recording and another does, take that."""

        def names_recordings(column: Column) -> bool:
            names = list(islice(filter(None, self._cells[column.index]), 1000))
            # Row numbers would match recordings that are called 1.wav and 2.wav.
            may_be_number = column in known or re.search("file|rec|item|clip|wav", column.key)
            return any(is_recording(n) for n in names if may_be_number or not is_number(n))

        chosen = [self.columns[role] for role in ("file", "path") if role in self.columns]
        if any(map(names_recordings, chosen)):
            return
        if better := next(filter(names_recordings, [*known, *self._spare]), None):
            self.columns.pop("path", None)
            self.columns["file"] = better
            self._spare = [column for column in self._spare if column != better]

    def _choose_verdict(self, known: Sequence[Column]) -> None:
        """Take the first column with a verdict's heading in which most cells are verdicts."""
        self.columns.pop("verdict", None)
        for column in known:
            filled = self._filled(column)
            if filled and 2 * sum(answer_of(cell) is not None for cell in filled) >= len(filled):
                self.columns["verdict"] = column
                return

    def _choose_label(self, known: Sequence[Column]) -> None:
        filled = [column for column in known if self._filled(column)]
        flags = [column for column in filled if self._is_flag(column)]
        names = sorted((c for c in filled if c not in flags), key=self._holds_numbers)
        flags += [c for c in self._spare if self._answers_in(c) and not BOOKKEEPING.search(c.key)]
        if names:
            self.columns["label"] = names[0]
        elif "guess" not in self.columns and (filled or flags or not known):
            self.columns.pop("label", None)
            self._choose_among_unknown(flags)
        if not self.classes and "verdict" not in self.columns and "verdict" not in self._named:
            self._verdict_beside_label(flags, known)

    def _is_flag(self, column: Column) -> bool:
        """Whether a column with a label's heading holds verdicts, as one of 0 and 1 does."""
        return "absent" in self._answers_in(column) or is_outright(self._cells[column.index])

    def _verdict_beside_label(self, flags: Sequence[Column], labels: Sequence[Column]) -> None:
        for column in flags:
            if is_outright(self._cells[column.index]):
                self.columns["verdict"] = column
                return
        for column in flags:
            if self._answers_in(column) >= {"present", "absent"} and column.key != "annotation":
                heading = repr(column.heading)
                question = f"{self.path}: the column {heading} may say which rows are calls."
                remedy = f"If it does, give --column verdict={heading}"
                if column in labels:
                    raise EarpostError(f"{question} {remedy}. If not, give --column verdict=.")
                self.notes.append(f"{question} It was ignored. {remedy}.")

    def _choose_among_unknown(self, flags: list[Column]) -> None:
        """With no heading for the class, find a column for each class, or the one of text."""
        timed = any(role in self.columns for role in TIMES if role != "duration")
        texts = [c for c in self._spare if timed and not self._answers_in(c) and self._is_text(c)]
        denying = [column for column in flags if "absent" in self._answers_in(column)]
        outright = [column for column in flags if is_outright(self._cells[column.index])]
        ticked_here_and_there = len(flags) == 1 and "" in self._cells[flags[0].index]
        may_be_remarks = texts or ticked_here_and_there or "verdict" in self.columns
        if may_be_remarks and not (denying or self.windows):
            flags = []
        if texts and (self.windows or len(outright) > 1) and flags:
            texts = []
        elif texts and flags == outright:
            flags = []  # This is the verdict on the class that the text gives.
        if len(texts) + bool(flags) > 1:
            raise EarpostError(
                f"{self.path}: the class could be in"
                f" {' or '.join(repr(column.heading) for column in [*texts, *flags[:1]])}."
                " Name the right one with --label-column, or remove the others."
            )
        if texts:
            self.columns["label"] = texts[0]
            self.notes.append(f"{self.path}: took the column {texts[0].heading!r} for the class.")
            return
        if self.windows and "selection" not in self.columns and not denying:
            flagged = set(flags)
            scores = [column for column in self.spare_numbers() if column not in flagged]
            self.classes_are_scores = bool(scores)
            flags += scores
        self.classes = {" ".join(column.heading.split()): column for column in flags}
        if len(flags) == 1 and flags[0].key in _GENERIC:
            self.classes = {"": flags[0]}
        if flags:
            headings = some(repr(column.heading) for column in flags)
            self.notes.append(f"{self.path}: read which rows are calls from {headings}.")

    def _is_text(self, column: Column) -> bool:
        counts = self._cells[column.index]
        texts = sum(count for cell, count in counts.items() if cell and not is_number(cell))
        return 2 * texts > counts.total() and not NOT_LABELS.search(column.key)


def _are_windows(body: Body) -> bool:
    """Whether the first rows are pieces of one length, most of which follow on one another."""

    def times(role: str) -> list[float]:
        cells = islice(body.column(body.found[role][0].index), 50)
        return [parse_number(cell.replace(",", "."), ".", "", SECONDS) for cell in cells]

    with suppress(ValueError, KeyError):
        starts, ends = times("start"), times("end")
        lengths = Counter(round(end - start, 2) for start, end in zip(starts, ends, strict=True))
        following = sum(starts[i - 1] < starts[i] <= ends[i - 1] for i in range(1, len(starts)))
        return len(starts) > 1 and min(max(lengths.values()), following) >= len(starts) / 2
    return False
