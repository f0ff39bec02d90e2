"""A survey's observations from a scan of recordings, and from the reviews of its detections."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, tzinfo
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from earpost.annotations import SpanSet
from earpost.archive.design import local_start
from earpost.archive.hearing import ScannedRecording
from earpost.archive.scan import Scan
from earpost.archive.sites import Sites
from earpost.archive.tables import detector_name
from earpost.detection.operating import thresholds_of
from earpost.io.decisions import Decisions
from earpost.io.tables.cells import name_key
from earpost.stored_model import StoredModel
from earpost.surveys.observations import (
    Columns,
    Listening,
    Observations,
    Seconds,
    TimedDetections,
    in_natural_order,
    offset_of,
    offsets_at,
    texts,
    time_texts,
    wall_times,
)
from earpost.surveys.precision import measure_precision
from earpost.wording import counted, length, some
from earpost_codegen.image import model_id

_NOT_HEARD = ScannedRecording(np.nan, ())
_FIELDS = np.dtype([("start_s", float), ("end_s", float), ("score", float), ("label", np.int64)])


@dataclass(frozen=True)
class _Verdicts:
    """What the reviews say of each detection."""

    right: NDArray[np.float64]  #: 1, 0 or NaN for one that nobody judged
    weight: NDArray[np.float64]  #: how many detections it stands for in a sample, or 0
    rejected: NDArray[np.bool_]
    label: NDArray[np.int64]  #: its class after review, among `names`
    names: list[str]  #: the model's classes, and then any others that reviewers gave


def observe_recordings(
    model: StoredModel,
    found: Scan,
    sites: Sites,
    decisions: Decisions,
    zone: tzinfo | None,
    recorder_zone: tzinfo | None = None,
) -> Observations:
    paths = list(sites.of)
    recordings = [found.heard.get(path, _NOT_HEARD) for path in paths]
    names = in_natural_order([*sites.of.values(), *sites.listed])
    numbers = {name: number for number, name in enumerate(names)}
    site = np.array([numbers[name] for name in sites.of.values()], np.int64)
    start, offset = _starts(paths, recordings, zone, recorder_zone)
    files = texts([path.as_posix() for path in paths])

    classes = {name: number for number, name in enumerate(model.classes)}
    every = (each for recording in recordings for each in recording.detections)
    made = np.fromiter(((x.start_s, x.end_s, x.score, classes[x.name]) for x in every), _FIELDS)
    owner = np.repeat(np.arange(len(paths)), [len(each.detections) for each in recordings])
    verdicts = _verdicts(model, paths, recordings, decisions, made["label"])
    precision, precision_notes = measure_precision(
        model.classes, made["label"], made["score"], verdicts.right, verdicts.weight
    )

    stands = ~verdicts.rejected
    made, owner, label = made[stands], owner[stands], verdicts.label[stands]
    confirmed = ~np.isnan(verdicts.right[stands])
    instant = start[owner] + made["start_s"]
    own_offset = offsets_at(instant, zone, offset[owner])
    counts = ~np.isnan(instant) & (label < len(classes))
    calls = TimedDetections(
        site[owner[counts]],
        label[counts],
        wall_times(instant, own_offset)[counts],
        np.ones(np.count_nonzero(counts), np.int64),
        confirmed[counts],
    )
    detections = {
        "site": texts(names)[site[owner]],
        "file": files[owner],
        "start_s": made["start_s"].round(4),
        "end_s": made["end_s"].round(4),
        "label": texts(verdicts.names)[label],
        "score": made["score"].round(6),
        "local_time": time_texts(instant, own_offset),
        "standing": texts(["unjudged", "confirmed"])[confirmed.astype(int)],
        "detector": np.broadcast_to(texts([detector_name(model)]), len(made)),
    }
    duration_s = np.array([each.duration_s for each in recordings])
    effort = {
        "site": texts(names)[site],
        "file": files,
        "local_start": time_texts(start, offset),
        "duration_s": duration_s.round(3),
        "heard_s": np.nan_to_num(duration_s - [each.unheard_s for each in recordings]).round(3),
        "detections": np.bincount(owner, minlength=len(paths)),
        "note": texts([_note(found, path, at) for path, at in zip(paths, start, strict=True)]),
    }
    notes = [*sites.notes, *_clock_notes(effort, start, offset, zone), *decisions.notes]
    if others := verdicts.names[len(classes) :]:
        notes.append(f"Calls that were relabelled as {some(others)} are in detections.csv only.")
    return Observations(
        names,
        model.classes,
        sites.listed,
        zone,
        _listening(recordings, site, start, offset),
        calls,
        effort,
        detections,
        precision,
        _method(model, found, verdicts),
        [*notes, *precision_notes, *found.remarks()],
        found.failures,
    )


def _starts(
    paths: Sequence[Path],
    recordings: Sequence[ScannedRecording],
    zone: tzinfo | None,
    recorder_zone: tzinfo | None,
) -> tuple[Seconds, Seconds]:
    """Each recording's first instant and its offset. Both are NaN if it has no clock time."""
    starts, offsets = np.full((2, len(paths)), np.nan)
    for index, (path, recording) in enumerate(zip(paths, recordings, strict=True)):
        if start := local_start(path, recording.header, zone, recorder_zone):
            starts[index] = (start if start.tzinfo else start.replace(tzinfo=UTC)).timestamp()
            offsets[index] = offset_of(start)
    return starts, offsets


def _listening(
    recordings: Sequence[ScannedRecording], site: NDArray[np.int64], start: Seconds, offset: Seconds
) -> Listening:
    """A triggered recorder was listening during the silences that it dropped, so they count."""
    stretches = [
        (index, start_s, end_s)
        for index, recording in enumerate(recordings)
        if recording.duration_s > 0 and not np.isnan(start[index])
        for start_s, end_s in SpanSet(recording.unheard).removed_from([(0, recording.duration_s)])
    ]
    places, starts_s, ends_s = np.array(stretches, float).reshape(-1, 3).T
    owner = places.astype(np.int64)
    return Listening(site[owner], start[owner] + starts_s, start[owner] + ends_s, offset[owner])


def _verdicts(
    model: StoredModel,
    paths: Sequence[Path],
    recordings: Sequence[ScannedRecording],
    decisions: Decisions,
    label: NDArray[np.int64],
) -> _Verdicts:
    count = len(label)
    verdicts = _Verdicts(
        np.full(count, np.nan),
        np.zeros(count),
        np.zeros(count, bool),
        label.copy(),
        [*model.classes],
    )
    numbers = {name_key(name): number for number, name in enumerate(model.classes)}
    first = 0
    for path, recording in zip(paths, recordings, strict=True):
        reviewed = recording.detections if path in decisions.by_recording else ()
        for index, detection in enumerate(reviewed, first):
            if decision := decisions.on(path, detection):
                accepted = decision.verdict == "accepted"
                name = decision.name if accepted and decision.name else detection.name
                if name_key(name) not in numbers:
                    numbers[name_key(name)] = len(verdicts.names)
                    verdicts.names.append(name)
                verdicts.label[index] = numbers[name_key(name)]
                verdicts.right[index] = accepted and verdicts.label[index] == label[index]
                verdicts.rejected[index] = not accepted
                verdicts.weight[index] = decision.sample_weight
        first += len(recording.detections)
    return verdicts


def _note(found: Scan, path: Path, start: float) -> str:
    """What a row of the effort table says of its recording."""
    phrases = ["has no clock time"] if np.isnan(start) else []
    if path in found.failed:
        phrases.append(found.failed[path].partition(f"{path.name}: ")[2])
    return "; ".join([*phrases, *found.heard.get(path, _NOT_HEARD).remarks])


def _clock_notes(
    effort: Columns, start: Seconds, offset: Seconds, zone: tzinfo | None
) -> list[str]:
    notes = []
    heard = effort["heard_s"] > 0
    if (untimed := np.isnan(start) & heard).any():
        notes.append(
            f"No clock time is known for {counted(int(untimed.sum()), 'recording')}"
            f" ({length(effort['heard_s'][untimed].sum())},"
            f" {counted(effort['detections'][untimed].sum(), 'detection')}), which activity and"
            f" histories therefore leave out: {some(effort['file'][untimed])}."
        )
    timed = np.flatnonzero(heard & ~untimed)
    stated = np.unique(offset[timed])
    if not zone and (len(stated) > 1 or 0 in stated):
        clocks = "state different zones" if len(stated) > 1 else "are in UTC"
        notes.append(f"The recorders' clocks {clocks}. Give --zone to count by local time.")
    order = timed[np.lexsort((start[timed], effort["site"][timed]))]
    early_s = (start + effort["duration_s"])[order[:-1]] - start[order[1:]]
    same_site = effort["site"][order[:-1]] == effort["site"][order[1:]]
    if len(overlapping := order[1:][same_site & (early_s > 5)]):
        notes.append(
            "These overlap in time with another recording of their site, and both count:"
            f" {some(effort['file'][overlapping])}. If the recorders ignored a change to summer"
            " time, give their offset as --recorder-zone."
        )
    return notes


def _method(model: StoredModel, found: Scan, verdicts: _Verdicts) -> list[str]:
    thresholds = ", ".join(f"{at:.5g} for {name}" for name, at in thresholds_of(model).items())
    channel = f"channel {found.channel} of " if found.channel else ""
    sentences = [
        f"Calls were detected in {channel}{counted(len(found.heard), 'recording')} with the model"
        f" {model.name} (id {model_id(model.image):08x}), in the band {model.band_hz[0]:g} to"
        f" {model.band_hz[1]:g} Hz. The least score was {thresholds}."
    ]
    if judged := np.count_nonzero(~np.isnan(verdicts.right)):
        sentences.append(
            f"Of {counted(len(verdicts.right), 'detection')}, {judged:,} were reviewed, and the"
            f" {np.count_nonzero(verdicts.rejected):,} that were rejected are left out."
        )
    else:
        sentences.append("No detection was reviewed, so the counts include false alarms.")
    return sentences
