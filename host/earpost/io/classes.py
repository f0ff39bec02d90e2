"""From the names that people gave their labels to the classes of a dataset."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from statistics import median

from earpost.annotations import BACKGROUND_NAMES, Label, Recording
from earpost.io.coverage import EVERY_CLASS, only_judged, without_doubts
from earpost.io.findings import Findings
from earpost.io.labelling import RecordingRows
from earpost.io.tables.cells import name_key
from earpost.io.tables.verdicts import is_unsure
from earpost.wording import counted, some

UNNAMED = "call"  #: the class of labels that have none
POINT_S = 1.0  #: the length given to a point label when no other label of its class has one


def name_classes(
    source: Path,
    recordings: Sequence[Recording],
    wanted: Sequence[str],
    rows: Mapping[Path, RecordingRows],
    findings: Findings,
) -> list[Recording]:
    """The recordings with one spelling for each class, with only the `wanted` classes, and with
    the time that their `rows` have checked for those classes.

    Labels of other classes, and those that say "background", are dropped, so their time becomes
    background. Rows that may or may not be calls have their time taken out of what is checked.
    """
    counts = Counter(label.name for recording in recordings for label in recording.labels)
    classes = _spellings(source, counts, wanted, findings)
    judged = _judged_classes(rows, classes, counts)
    several = len(set(classes.values()) - {""}) > 1

    def may_be_call(label: Label) -> bool:
        return not label.name or is_unsure(label.name) or name_key(label.name) in classes

    named, doubt_count = [], 0
    for recording in recordings:
        labels = []
        doubts = [label.span for label in rows[recording.path].doubts() if may_be_call(label)]
        for label in recording.labels:
            if name := classes.get(name_key(label.name)):
                labels.append(label if name == label.name else replace(label, name=name))
            elif is_unsure(label.name) or (not label.name and "" not in classes):
                doubts.append(label.span)
        labels.sort(key=attrgetter("start_s", "end_s", "name"))
        recording = replace(recording, labels=tuple(labels))
        if recording.path in judged:
            recording = only_judged(recording, judged[recording.path])
        if doubts:
            recording = without_doubts(recording, doubts)
        named.append(recording if several else replace(recording, partly_checked=()))
        doubt_count += len(doubts)
    if doubt_count:
        findings.notes.append(
            f"Left out the time of {counted(doubt_count, 'row')} that may or may not be a call:"
            " unjudged, unsure, under the least score, or with no class."
        )
    return named


def _judged_classes(
    rows: Mapping[Path, RecordingRows], classes: Mapping[str, str], labelled: Iterable[str]
) -> dict[Path, list[Label]]:
    """For each recording that no table covers, its judged stretches under their classes' names.

    Those of classes that are not wanted are left out, since a wanted one may have called then.
    """
    judged = {path: list(own.judged) for path, own in rows.items() if not own.complete}
    for path, stretches in judged.items():
        for decision in rows[path].reviewed.standing:
            stretches.append(Label(*decision.span, decision.name))
            # If the table does not say what was offered, an unwanted sound is background for all.
            if decision.offered_class or name_key(decision.name) not in classes:
                stretches.append(Label(*decision.span, decision.offered_class))
    keys = {name_key(each.name) for stretches in judged.values() for each in stretches}
    names = dict.fromkeys(BACKGROUND_NAMES, EVERY_CLASS) | dict(classes) | {"": EVERY_CLASS}
    if (keys - {""}).isdisjoint([*classes, *map(name_key, labelled)]):
        # The detector that was reviewed has its own word for the calls that are labelled here.
        names = dict.fromkeys(keys, EVERY_CLASS)
    return {
        path: [
            Label(*each.span, names[name_key(each.name)])
            for each in stretches
            if name_key(each.name) in names
        ]
        for path, stretches in judged.items()
    }


def _spellings(
    source: Path, counts: Counter[str], wanted: Sequence[str], findings: Findings
) -> dict[str, str]:
    """The class for each `name_key` that is kept. Labels with no name have the key "", which is
    absent if nobody knows their class, and gives "" if their class is not wanted."""
    asked = {name_key(name): name for name in wanted}
    found: dict[str, str] = {}
    respelt = []
    for name in sorted(counts, key=lambda name: (-counts[name], not name.islower(), name)):
        key = name_key(name)
        is_class = key in asked or not (key in BACKGROUND_NAMES or is_unsure(name))
        if name and is_class and found.setdefault(key, name) != name:
            respelt.append(f"{name!r} as {found[key]!r}")
    if respelt:
        findings.notes.append(f"Read {some(respelt)}.")
    classes = dict(asked or found)
    if found and classes.keys().isdisjoint(found):
        findings.faults.append(
            f"{source}: has no label {some(map(repr, wanted))}. It has {some(found.values())}."
            " Rename those, or name another column with --label-column."
        )
    # Labels with no name belong to the only class there is.
    candidates = list(found or asked)
    if counts[""] and len(candidates) <= 1:
        classes[""] = classes.get(candidates[0], "") if candidates else UNNAMED
        if found and classes[""]:
            unnamed = counted(counts[""], "label")
            findings.notes.append(f"Read {unnamed} with no class as {classes['']!r}.")
    return classes


def widen_points(recordings: list[Recording], findings: Findings) -> list[Recording]:
    """Give each label of no length the median length of its class."""
    labels = [label for recording in recordings for label in recording.labels]
    with_points = {label.name for label in labels if label.end_s == label.start_s}
    if not with_points:
        return recordings
    lengths = defaultdict(list)
    for label in labels:
        if label.end_s > label.start_s:
            lengths[label.name].append(label.end_s - label.start_s)
    usual = {name: median(lengths[name] or [POINT_S]) for name in sorted(with_points)}
    findings.notes += [f"Widened the point labels of {n!r} to {s:.2f} s." for n, s in usual.items()]

    def widen(label: Label, end_s: float) -> Label:
        if label.end_s > label.start_s:
            return label
        half = usual[label.name] / 2
        return replace(
            label, start_s=max(0, label.start_s - half), end_s=min(end_s, label.end_s + half)
        )

    return [
        replace(each, labels=tuple(widen(label, each.duration_s) for label in each.labels))
        for each in recordings
    ]
