"""Labels, detections and the recordings that they belong to. Times are seconds into a file."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import TypeAlias

Span: TypeAlias = tuple[float, float]

#: A label or a folder with one of these names holds no calls. The first is earpost's own word.
BACKGROUND_NAMES = (
    *("background", "noise", "silence", "sil", "ambient", "ambience"),
    *("nocall", "no call", "no calls", "no_call", "none", "nothing", "empty"),
    *("negative", "negatives", "absent"),
)


class SpanSet:
    """The time that some spans cover. Its `spans` are sorted, and no two of them touch."""

    def __init__(self, spans: Iterable[Span]) -> None:
        joined: list[Span] = []
        for start, end in sorted(spans):
            if joined and start <= joined[-1][1]:
                joined[-1] = (joined[-1][0], max(joined[-1][1], end))
            else:
                joined.append((start, end))
        self.spans = tuple(joined)

    def holds(self, time: float) -> bool:
        index = bisect_right(self.spans, time, key=lambda each: each[0])
        return index > 0 and time <= self.spans[index - 1][1]

    def overlaps(self, span: Span) -> bool:
        index = bisect_right(self.spans, span[0], key=lambda each: each[1])
        return index < len(self.spans) and self.spans[index][0] < span[1]

    def removed_from(self, spans: Iterable[Span]) -> tuple[Span, ...]:
        """The parts of `spans` that lie outside this set."""
        left = []
        for start, end in spans:
            index = bisect_right(self.spans, start, key=lambda each: each[1])
            while index < len(self.spans) and self.spans[index][0] < end:
                left.append((start, self.spans[index][0]))
                start, index = self.spans[index][1], index + 1
            left.append((start, end))
        return tuple((start, end) for start, end in left if end > start)

    def kept_of(self, spans: Sequence[Span]) -> tuple[Span, ...]:
        """The parts of `spans` that lie inside this set."""
        return SpanSet(self.removed_from(spans)).removed_from(spans)


def total_s(spans: Iterable[Span]) -> float:
    return sum(end - start for start, end in spans)


@dataclass(frozen=True, order=True, slots=True)
class Label:
    start_s: float
    end_s: float
    name: str
    low_hz: float | None = None
    high_hz: float | None = None

    @property
    def span(self) -> Span:
        return self.start_s, self.end_s


@dataclass(frozen=True, order=True)
class Detection:
    start_s: float
    end_s: float
    name: str
    score: float  #: calibrated, from 0 to 1

    @property
    def span(self) -> Span:
        return self.start_s, self.end_s


@dataclass(frozen=True)
class Recording:
    path: Path
    name: str  #: its path inside the data folder
    duration_s: float
    group: str  #: recordings of one group never fall on both sides of a validation split
    labels: tuple[Label, ...] = ()
    #: The stretches in which every call is labelled, or None if that holds for the whole recording.
    #: Time outside them may hold calls, so it is never used as background.
    checked: tuple[Span, ...] | None = None
    rejected: tuple[Span, ...] = ()  #: detections that a reviewer judged to be false
    #: True if no row names it, and it counts as background only because a table covers its folder.
    presumed_background: bool = False
    #: The exceptions to `checked`. In the time of these, only the classes that they name were
    #: judged: where a reviewer rejected an owl, a frog may be calling.
    partly_checked: tuple[Label, ...] = ()

    @property
    def checked_spans(self) -> tuple[Span, ...]:
        return ((0.0, self.duration_s),) if self.checked is None else self.checked


def checked_for(
    name: str, checked: Iterable[Span] | None, partly_checked: Sequence[Label]
) -> tuple[Span, ...]:
    """The stretches of `checked` in which every call of one class is labelled. As in a
    `Recording`, None stands for all time."""
    own = SpanSet(each.span for each in partly_checked if each.name == name)
    others = own.removed_from(each.span for each in partly_checked)
    return SpanSet(others).removed_from([(-inf, inf)] if checked is None else checked)


@dataclass(frozen=True)
class Dataset:
    recordings: tuple[Recording, ...]
    classes: tuple[str, ...]  #: sorted, and without the background
    #: True for labels by clip. A label then says only that the call is somewhere in its span, which
    #: is the whole recording, and a recording with no label is background. Recordings that a review
    #: added have shorter labels, and only what was judged of them is `checked`.
    clips: bool = False
    notes: tuple[str, ...] = ()  #: what was left out, and why
    background: str = BACKGROUND_NAMES[0]  #: what the user's folder calls the background
