"""Scoring detections against labels, event by event.

Labels are widened by a collar, and those that then touch form a bout. A detection is true when
it overlaps a label and at least half of it lies in that label's bout; it finds the labels that it
overlaps. True detections beyond one for each label found are false. Any other detection counts as
one false alarm for every 10 s of its length, rounded up, so that a long one cannot hide many.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from math import ceil
from typing import Any, NamedTuple

from msgspec.structs import asdict

from earpost.annotations import Detection, Label, Span, SpanSet, checked_for
from earpost.scoring.validation import EventFigures

FALSE_ALARM_S = 10.0


@dataclass(frozen=True)
class Tally:
    """Calls, calls found and false alarms in some seconds of audio. The counts are fractional
    where a sample of the audio was scored and stands for the rest."""

    calls: float = 0
    found: float = 0
    false: float = 0
    seconds: float = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.calls + other.calls,
            self.found + other.found,
            self.false + other.false,
            self.seconds + other.seconds,
        )

    def __mul__(self, by: float) -> "Tally":
        return Tally(self.calls * by, self.found * by, self.false * by, self.seconds * by)

    @property
    def recall(self) -> float:
        return self.found / max(1, self.calls)

    @property
    def precision(self) -> float:
        return self.found / max(1, self.found + self.false)

    @property
    def f1(self) -> float:
        return 2 * self.found / max(1, self.calls + self.found + self.false)

    @property
    def false_per_hour(self) -> float:
        return 3600 * self.false / self.seconds if self.seconds else 0.0

    def figures(self) -> EventFigures:
        """The counts and their ratios, rounded as a model file stores them."""
        return EventFigures(
            calls=round(self.calls),
            found=round(self.found),
            false=round(self.false),
            hours=round(self.seconds / 3600, 6),
            recall=round(self.recall, 4),
            precision=round(self.precision, 4),
            f1=round(self.f1, 4),
            false_per_hour=round(self.false_per_hour, 3),
        )

    def as_dict(self) -> dict[str, Any]:
        return asdict(self.figures())

    @classmethod
    def of(cls, figures: EventFigures) -> "Tally":
        return cls(figures.calls, figures.found, figures.false, 3600 * figures.hours)

    def __str__(self) -> str:
        return (
            f"found {self.found:.0f} of {self.calls:.0f} calls ({self.recall:.0%}), "
            f"{self.false:.0f} false ({self.false_per_hour:.1f} an hour), F1 {self.f1:.3f}"
        )


class Step(NamedTuple):
    """What one more detection adds, as the threshold comes down to its score."""

    detection: Detection
    found: tuple[int, ...]  #: indices of the sorted labels that no better detection has found
    #: The change in the count of false alarms. It is negative where this detection finds so many
    #: labels that better detections in the same bout no longer outnumber the labels found.
    false: int


@dataclass(frozen=True)
class Matching:
    """The labels of one recording as found or missed, and its detections as true or false."""

    found: tuple[Label, ...]
    missed: tuple[Label, ...]
    true: tuple[Detection, ...]
    false: tuple[Detection, ...]
    steps: tuple[Step, ...]

    def tally(self, seconds: float, name: str | None = None) -> Tally:
        """The counts of one class, or of all."""
        found, missed = (
            sum(name in (None, label.name) for label in labels)
            for labels in (self.found, self.missed)
        )
        false = sum(step.false for step in self.steps if name in (None, step.detection.name))
        return Tally(found + missed, found, false, seconds)


def sweep(labels: Iterable[Label], detections: Iterable[Detection], collar_s: float) -> list[Step]:
    """The detections from the highest score down. Each class is matched on its own."""
    labels = sorted(labels)
    bouts = _bouts(labels, collar_s)
    steps = []
    for detection in sorted(detections, key=lambda detection: -detection.score):
        span, own = detection.span, bouts.get(detection.name, [])
        # A bout that holds half of a detection holds its middle.
        index = bisect_right(own, sum(span) / 2, key=lambda bout: bout.start_s) - 1
        hits = own[index].hits(span, labels) if index >= 0 else []
        if hits:
            steps.append(Step(detection, *own[index].claim(hits)))
        else:
            steps.append(Step(detection, (), max(1, ceil((span[1] - span[0]) / FALSE_ALARM_S))))
    return steps


def match(labels: Iterable[Label], detections: Iterable[Detection], collar_s: float) -> Matching:
    """Match detections to labels. Where a bout has more detections than labels found, those that
    score lowest are the false ones."""
    labels = sorted(labels)
    steps = sorted(sweep(labels, detections, collar_s))
    found = {index for step in steps for index in step.found}
    return Matching(
        tuple(label for index, label in enumerate(labels) if index in found),
        tuple(label for index, label in enumerate(labels) if index not in found),
        tuple(step.detection for step in steps if step.false <= 0),
        tuple(step.detection for step in steps if step.false > 0),
        tuple(steps),
    )


def overlap(a: Span, b: Span) -> float:
    return max(0.0, min(a[1], b[1]) - max(a[0], b[0]))


def within(
    detections: Iterable[Detection],
    checked: Sequence[Span] | None,
    partly_checked: Sequence[Label] = (),
) -> list[Detection]:
    """The detections whose middle somebody checked for their class, as a `Recording` tells it.
    The others are neither true nor false."""

    @cache
    def spans_of(name: str) -> SpanSet:
        return SpanSet(checked_for(name, checked, partly_checked))

    return [each for each in detections if spans_of(each.name).holds(sum(each.span) / 2)]


@dataclass
class _Bout:
    """Labels whose collars touch. `members` and `reached` hold indices of the sorted labels."""

    start_s: float
    end_s: float
    members: list[int] = field(default_factory=list)
    latest_ends: list[float] = field(default_factory=list)  #: of the members up to each one
    reached: set[int] = field(default_factory=set)
    claims: int = 0

    def claim(self, hits: list[int]) -> tuple[tuple[int, ...], int]:
        """Count one more true detection. Returns the labels that it is the first to find, and the
        change in the number by which the bout's detections exceed its labels found."""
        surplus = max(0, self.claims - len(self.reached))
        new = tuple(index for index in hits if index not in self.reached)
        self.reached.update(new)
        self.claims += 1
        return new, max(0, self.claims - len(self.reached)) - surplus

    def hits(self, span: Span, labels: Sequence[Label]) -> list[int]:
        if overlap(span, (self.start_s, self.end_s)) < (span[1] - span[0]) / 2:
            return []
        first = bisect_right(self.latest_ends, span[0])
        last = bisect_right(self.members, span[1], key=lambda index: labels[index].start_s)
        return [i for i in self.members[first:last] if overlap(span, labels[i].span) > 0]


def _bouts(labels: Sequence[Label], collar_s: float) -> dict[str, list[_Bout]]:
    bouts: dict[str, list[_Bout]] = {}
    for index, label in enumerate(labels):
        own = bouts.setdefault(label.name, [])
        if not own or label.start_s - collar_s > own[-1].end_s:
            own.append(_Bout(label.start_s - collar_s, label.end_s + collar_s))
        bout = own[-1]
        bout.end_s = max(bout.end_s, label.end_s + collar_s)
        bout.members.append(index)
        bout.latest_ends.append(max([label.end_s, *bout.latest_ends[-1:]]))
    return bouts
