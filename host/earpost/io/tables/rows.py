"""What a table of labels holds once it is read, and the options for reading it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, TypedDict

from earpost.annotations import Label, Span
from earpost.io.tables.text import NotLabelsError

#: A row with no verdict is a call. A `checked` row marks a stretch in which every call is labelled.
#: An `unjudged` one may or may not be a call. Only the review page writes `accepted` and `undone`.
Verdict = Literal["", "accepted", "rejected", "checked", "unjudged", "undone"]
Kind = Literal["Raven", "Audacity", "Praat", "spreadsheet"]


class LikelyLabelsError(NotLabelsError):
    """The table gives no labels, but seems meant to: its headings are not known, or it is empty."""


class TableOptions(TypedDict, total=False):
    """The keywords with which `load_dataset`, `train`, `evaluate` and others read tables."""

    label_column: str | None  #: the heading of the column of classes
    #: The heading for each role, such as {"start": "t0", "low": "f1:kHz"}. "" means no column.
    columns: Mapping[str, str] | None
    min_score: float | None  #: the least score at which another detector's row is a call


class ReviewCells(NamedTuple):
    """What the review page adds to a row. Earlier versions of the page gave only the time."""

    decided: str = ""  #: the time, in ISO 8601
    fingerprint: str = ""  #: of the recording's content
    offered_class: str = ""
    offered_span: Span | None = None
    on_label: bool = False  #: an existing label was offered, and not a detection
    sample_weight: float = 0.0


class Row(NamedTuple):
    line: int
    file: str  #: the recording as the table names it; empty if it does not
    label: Label  #: its name is empty where the table gives none
    verdict: Verdict = ""
    review: ReviewCells | None = None  #: only on the decisions in a review table


@dataclass(frozen=True, eq=False)
class Table:
    path: Path
    kind: Kind
    rows: tuple[Row, ...]
    headings: dict[str, str]  #: the column that was taken for each role
    quiet: tuple[str, ...] = ()  #: recordings that are listed as holding no calls
    notes: tuple[str, ...] = ()
    band_unit: str = ""  #: "hz" or "khz", if the table says which its frequencies are in
    by_recording: bool = False  #: it has no times, so each row is about a whole recording
    partial: bool = False  #: it says nothing of the time outside its rows
    is_review: bool = False  #: it holds decisions, as the review page saves them

    @property
    def names_files(self) -> bool:
        return "file" in self.headings or "path" in self.headings
