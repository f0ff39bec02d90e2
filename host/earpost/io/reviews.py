"""What a reviewer decided about one recording, and which of those decisions stand.

The review page (reports/templates/review_work.js) follows the same rules.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from math import ceil, log2
from typing import Generic, TypeVar

from earpost.annotations import Label, Span
from earpost.io.tables.cells import name_key
from earpost.io.tables.rows import Verdict

SAME_S = 0.002  #: tables round their times differently, by up to this much
_AT_ONCE = 4  #: this many labels may come between a label and its copy
_Thing = TypeVar("_Thing")


@dataclass(frozen=True, slots=True)
class Decision:
    """A reviewer's answer about one call that the page offered."""

    decided: str  #: when, in ISO 8601 and UTC, so that later ones sort later
    verdict: Verdict  #: accepted, rejected or undone
    label: Label  #: the call with the reviewer's corrections to its class and its edges
    offered_class: str  #: empty if that is not known, and then it matches every class
    offered_span: Span
    on_label: bool = False  #: the call was an existing label, and not a detection
    #: How many detections the call stands for, if it was drawn in a sample. Otherwise 0.
    sample_weight: float = 0.0

    @property
    def name(self) -> str:
        return self.label.name

    @property
    def span(self) -> Span:
        return self.label.span

    def is_about(self, span: Span, name: str, *, exactly: bool = False) -> bool:
        """Whether a call of that span and class is the one that was judged.

        Another threshold or model moves a detection's edges, so it need only mostly overlap.
        """
        names = (name_key(self.offered_class), name_key(self.name))
        if name and self.offered_class and name_key(name) not in names:
            return False
        if exactly:
            return same_span(self.offered_span, span)
        return mostly_overlap(self.offered_span, span)


def same_span(one: Span, other: Span) -> bool:
    return abs(one[0] - other[0]) < SAME_S and abs(one[1] - other[1]) < SAME_S


def mostly_overlap(one: Span, other: Span) -> bool:
    """Whether two spans share more than half of the shorter."""
    shared = min(one[1], other[1]) - max(one[0], other[0])
    return 2 * shared > min(one[1] - one[0], other[1] - other[0]) or same_span(one, other)


class ByTime(Generic[_Thing]):
    """Things that have spans, kept in order so that those near a time are quick to find."""

    def __init__(self, things: Iterable[_Thing], span_of: Callable[[_Thing], Span]) -> None:
        self.things = sorted(things, key=span_of)
        #: The start and place of each thing, by the power of two that bounds its length. Grouping
        #: by length keeps one long thing from widening the search among all the short ones.
        self._by_length: dict[float, list[tuple[float, int]]] = defaultdict(list)
        for place, (start, end) in enumerate(map(span_of, self.things)):
            self._by_length[2 ** ceil(log2(max(end - start, 1)))].append((start, place))

    def near(self, span: Span) -> list[_Thing]:
        """All those that touch `span`, and perhaps a few that end before it."""
        places = []
        for longest_s, starts in self._by_length.items():
            first = bisect_left(starts, (span[0] - longest_s - SAME_S,))
            last = bisect_left(starts, (span[1] + SAME_S,))
            places += [place for _, place in starts[first:last]]
        return [self.things[place] for place in sorted(places)]


class RecordingDecisions:
    """The decisions on one recording, from any number of tables in any order.

    `latest` holds the last decision on each call exactly as it was offered. `standing` holds those
    of them that were not undone, nor overruled by a later one on much the same call.
    """

    def __init__(self, decisions: Iterable[Decision] = ()) -> None:
        by_call: dict[tuple[str, Span], list[Decision]] = {}
        for each in sorted(decisions, key=lambda each: each.decided):
            by_call.setdefault((name_key(each.offered_class), each.offered_span), []).append(each)
        self.latest = [_with_weight(same[-1], same) for same in by_call.values()]
        nearby = ByTime(self.latest, lambda each: each.offered_span)
        self.standing = []
        for each in nearby.things:
            near = nearby.near(each.offered_span)
            if each.verdict != "undone" and not any(_overrules(other, each) for other in near):
                overruled = [other for other in near if _overrules(each, other)]
                self.standing.append(_with_weight(each, overruled))
        self._standing = ByTime(self.standing, lambda each: each.offered_span)

    def on(self, span: Span, name: str, *, exactly: bool = False) -> Decision | None:
        """The standing decision on a call."""
        about = [x for x in self._standing.near(span) if x.is_about(span, name, exactly=exactly)]
        return max(about, key=lambda each: each.decided, default=None)

    def applied_to(self, labels: Sequence[Label]) -> list[Label]:
        """The labels without those that were judged, and with the calls that were accepted."""
        if not self.standing:
            return list(labels)
        kept, corrected = [], set()
        for label in labels:
            # The page offers a point label at the length to which it was widened.
            decision = self.on(label.span, label.name, exactly=label.end_s > label.start_s)
            if not decision:
                kept.append(label)
            elif decision.verdict == "accepted":
                corrected.add(decision)
                start_s, end_s = decision.span
                kept.append(replace(label, start_s=start_s, end_s=end_s, name=decision.name))
        existing = ByTime(kept, lambda label: label.span)

        def is_labelled(call: Decision) -> bool:
            return not call.on_label and any(
                name_key(label.name) in ("", name_key(call.name))
                and mostly_overlap(label.span, call.offered_span)
                for label in existing.near(call.offered_span)
            )

        accepted = (each for each in self.standing if each.verdict == "accepted")
        return kept + [x.label for x in accepted if x not in corrected and not is_labelled(x)]


def _overrules(later: Decision, earlier: Decision) -> bool:
    return later.decided > earlier.decided and earlier.is_about(
        later.offered_span, later.offered_class, exactly=earlier.on_label
    )


def _with_weight(decision: Decision, earlier: Iterable[Decision]) -> Decision:
    """A call that was drawn in a sample stays in it when it is judged again on another page."""
    weight = decision.sample_weight or max((each.sample_weight for each in earlier), default=0.0)
    return decision if weight == decision.sample_weight else replace(decision, sample_weight=weight)


def distinct(labels: Iterable[Label]) -> tuple[Label, ...]:
    """A label that two tables hold, or one holds for two channels, counts once.

    Two animals that call at once in different bands stay two.
    """
    kept: list[Label] = []
    for label in sorted(labels, key=lambda x: (name_key(x.name), x.start_s, x.end_s)):
        is_far = kept and abs(label.start_s - kept[-1].start_s) >= SAME_S
        if is_far or not any(_repeats(label, other) for other in kept[-_AT_ONCE:]):
            kept.append(label)
    return tuple(kept)


def _repeats(label: Label, other: Label) -> bool:
    if not same_span(label.span, other.span) or name_key(label.name) != name_key(other.name):
        return False
    return not (label.high_hz and other.high_hz) or (
        max(label.low_hz or 0, other.low_hz or 0) < min(label.high_hz, other.high_hz)
    )
