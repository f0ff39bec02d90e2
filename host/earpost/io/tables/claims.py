"""What a line of a table says of each class: that it called, that it did not, or neither."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import cast

from earpost.io.tables.cells import name_key
from earpost.io.tables.columns import Column
from earpost.io.tables.layout import REVIEW_WORDS, Layout
from earpost.io.tables.numbers import LineError, plain_number
from earpost.io.tables.rows import Row, Verdict
from earpost.io.tables.verdicts import Answer, is_blank, is_outright
from earpost_codegen.errors import EarpostError

#: A row that scores under this share of the least score is background, and not just doubtful.
BACKGROUND_SHARE = 0.2
_VERDICTS: dict[Answer, Verdict] = {"present": "", "absent": "rejected", "unknown": "unjudged"}


def class_name(cell: str) -> str:
    return "" if is_blank(cell) else " ".join(cell.split())


class Claims:
    """`of` takes a line's cells in the `columns`, and gives each class that the line speaks of with
    what it says of it. `mark` is the table's decimal mark."""

    def __init__(self, layout: Layout, mark: str | None, min_score: float | None) -> None:
        self._layout, self._roles, self._mark = layout, layout.columns, mark
        if layout.classes_are_scores and min_score is None:
            raise EarpostError(
                f"{layout.path}: seems to hold a score for each class in each piece of audio."
                " Give --min-score to say which pieces are calls, or --column label= if all are."
            )
        scored = layout.classes_are_scores or ("score" in self._roles and not layout.is_review)
        self._min_score = min_score if scored else None
        judging = [] if layout.classes_are_scores else list(layout.classes.values())
        if "verdict" in self._roles and not layout.is_review:
            judging.append(self._roles["verdict"])
        self._answers = {column: layout.answers(column) for column in judging}
        self.columns = [
            *map(self._roles.get, ("label", "guess", "verdict")),
            None if self._min_score is None else self._roles.get("score"),
            *layout.classes.values(),
        ]
        self.of = lru_cache(1024)(self._claims)  # most lines repeat a few classes and verdicts

    def are_partial(self, rows: Iterable[Row]) -> bool:
        """A detector's judged candidates leave out the calls that it missed. A table of windows,
        or of ones and zeros, says itself which time is background."""
        layout = self._layout
        if "verdict" in self._roles and "score" in self._roles and self._min_score is None:
            return True
        answers = (self._answers.get(column, ()) for column in layout.classes.values())
        lists_background = layout.windows or (layout.classes and not any(map(is_outright, answers)))
        has_background = (row.verdict in ("checked", "rejected") for row in rows)
        return bool(lists_background) and any(has_background)

    def notes_on(self, rows: Iterable[Row]) -> list[str]:
        """How to take a detector's word for the rows that nobody has judged."""
        if self._min_score is not None or not any(row.verdict == "unjudged" for row in rows):
            return []
        opening = f"{self._layout.path}: has rows that nobody has confirmed."
        if "score" in self._roles:
            return [f"{opening} --min-score takes those that score enough."]
        if guess := self._roles.get("guess"):
            return [f"{opening} --label-column {guess.heading!r} takes them all."]
        return []

    def _claims(self, cells: Sequence[str]) -> list[tuple[str, Verdict]]:
        label, guess, verdict, score, *by_class = cells
        name, roles = class_name(label), self._roles
        if self._layout.is_review:
            word = name_key(verdict)
            if word and word not in REVIEW_WORDS:
                raise LineError(f"Review is {word!r}. Write accepted, rejected or checked.")
            return [(name, cast(Verdict, word))]
        judged = _VERDICTS[self._answers[roles["verdict"]][verdict]] if "verdict" in roles else None
        if by_class and not judged:
            columns = zip(self._layout.classes.items(), by_class, strict=True)
            claims = [(name, self._in_column(column, cell)) for (name, column), cell in columns]
            return [claim for claim in claims if claim[1] != "checked"] or [("", "checked")]
        if "guess" in roles:
            if name:
                return [(name, judged or "")]
            if "label" in roles and not judged and self._min_score is None:
                return [("", "unjudged" if judged is None else judged)]
            name = class_name(guess)
        if self._min_score is not None and judged in (None, "unjudged") and "score" in roles:
            return [(name, self._by_score(roles["score"], score))]
        return [(name, judged or "")]

    def _in_column(self, column: Column, cell: str) -> Verdict:
        if self._layout.classes_are_scores:
            return self._by_score(column, cell)
        answer = self._answers[column][cell]
        return "checked" if answer == "absent" else _VERDICTS[answer]

    def _by_score(self, column: Column, cell: str) -> Verdict:
        if is_blank(cell):
            return "unjudged"
        score, least = plain_number(cell, self._mark, column.heading), self._min_score or 0.0
        if score >= least:
            return ""
        return "checked" if score < BACKGROUND_SHARE * least else "unjudged"
