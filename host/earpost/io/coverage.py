"""Which time of a recording was checked, and for which classes.

Only checked time is taught as background, and only there can a detection be a false alarm.
"""

from collections.abc import Sequence
from dataclasses import replace

from earpost.annotations import Label, Recording, Span, SpanSet
from earpost.io.plausibility import OVERHANG_S

EVERY_CLASS = ""  #: the name of a judged stretch in which the calls of all classes are labelled


def only_judged(recording: Recording, judged: Sequence[Label]) -> Recording:
    """The recording with no time checked but the `judged` stretches, each for its own class."""
    unjudged = SpanSet(each.span for each in judged).removed_from(recording.checked_spans)
    checked = recording.checked
    if any(end - start > OVERHANG_S for start, end in unjudged):
        checked = SpanSet(unjudged).removed_from(recording.checked_spans)
    for_all = SpanSet(each.span for each in judged if each.name == EVERY_CLASS)
    partly_checked = {
        Label(*span, each.name) for each in judged for span in for_all.removed_from([each.span])
    }
    return replace(recording, checked=checked, partly_checked=tuple(sorted(partly_checked)))


def without_doubts(recording: Recording, doubts: Sequence[Span]) -> Recording:
    """The recording without the time that may or may not hold a call.

    Where a label overlaps such time, the label stands, and says nothing of the other classes.
    """
    labels, doubtful = recording.labels, SpanSet(doubts)
    unlabelled = SpanSet(label.span for label in labels).removed_from(doubts)
    partly_checked = {
        Label(*span, label.name) for label in labels for span in doubtful.kept_of([label.span])
    }
    return replace(
        recording,
        checked=SpanSet(unlabelled).removed_from(recording.checked_spans),
        partly_checked=tuple(sorted(partly_checked.union(recording.partly_checked))),
    )
