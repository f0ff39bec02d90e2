"""Hearing one section of a stream, and what is kept of each recording in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from earpost.annotations import Detection, Span, SpanSet, total_s
from earpost.archive.streams import LEAD_OUT_S, Section, SectionBatch
from earpost.detection import Hearing, detect_stream
from earpost.io.audio import quality
from earpost.stored_model import StoredModel
from earpost.wording import length
from earpost_codegen.errors import EarpostError


@dataclass(frozen=True)
class ScannedRecording:
    """The result for one recording."""

    duration_s: float
    #: Those that begin in it. One may end in the next file of its stream, after `duration_s`.
    detections: tuple[Detection, ...]
    header: str = ""
    remarks: tuple[str, ...] = ()
    dropped_s: float = 0.0  #: the silences that the recorder's trigger left out
    unheard: tuple[Span, ...] = ()  #: the stretches that are damaged or are digital silence
    fault: str = ""  #: why it counts as a failure, although some of it may have been heard
    #: If it begins a section: the sounds that began before it and were still going on.
    carried: tuple[Detection, ...] = ()

    @property
    def unheard_s(self) -> float:
        return total_s(self.unheard)


def hear_batch(
    model: StoredModel, batch: SectionBatch, *, channel: int | None
) -> dict[Path, ScannedRecording]:
    heard: dict[Path, ScannedRecording] = {}
    for section in batch:
        heard |= _hear_section(model, section, channel)
    return heard


def _hear_section(
    model: StoredModel, section: Section, channel: int | None
) -> dict[Path, ScannedRecording]:
    hearings = detect_stream([model], section.stream, channel=channel, window=section.window)
    own = zip(section.files, hearings[len(section.before) :], strict=False)
    recordings = {path: _scanned(model, hearing) for path, hearing in own}
    carried, before_s = [], 0.0
    for hearing in reversed(hearings[: len(section.before)]):
        before_s += hearing.info.duration_s
        carried += [
            replace(each, start_s=each.start_s - before_s, end_s=each.end_s - before_s)
            for each in hearing.detections[0]
            if each.end_s > before_s
        ]
    first = section.files[0]
    return recordings | {first: replace(recordings[first], carried=tuple(carried))}


def finish_long_sounds(
    results: dict[Path, ScannedRecording | EarpostError], sections: Sequence[Section]
) -> None:
    """Give its true end to each sound that outlasted the audio which its own section heard."""
    previous = {
        path: before
        for section in sections
        for before, path in pairwise([*section.before[-1:], *section.files])
    }
    for section in sections:
        first = results[section.files[0]]
        if isinstance(first, ScannedRecording):
            for sound in first.carried:
                if sound.end_s > LEAD_OUT_S / 2:
                    _lengthen(sound, section.files[0], previous, results)


def _lengthen(
    sound: Detection,
    path: Path,
    previous: Mapping[Path, Path],
    results: dict[Path, ScannedRecording | EarpostError],
) -> None:
    """If the last detection of its class before `path` runs into `sound`, give it that end."""
    before_s = 0.0
    while path in previous:
        path = previous[path]
        recording = results[path]
        if not isinstance(recording, ScannedRecording):
            return
        before_s += recording.duration_s
        if own := [each for each in recording.detections if each.name == sound.name]:
            last = own[-1]
            if last.end_s - before_s > sound.start_s:
                score = max(last.score, sound.score)
                whole = replace(last, end_s=sound.end_s + before_s, score=score)
                detections = tuple(whole if x is last else x for x in recording.detections)
                results[path] = replace(recording, detections=detections)
            return


def _scanned(model: StoredModel, hearing: Hearing) -> ScannedRecording:
    info = hearing.info
    remarks = [*quality.remarks(info), *hearing.remarks]
    if problem := quality.band_problem(info, model.band_hz):
        remarks.append(f"{problem}; expect missed calls")
    fault = ""
    if hearing.is_silent:
        fault = f"holds only digital silence, so its {length(info.duration_s)} is not heard."
        fault += " Check the recorder's microphone and card."
    elif info.damaged:
        remarks.remove(quality.damage(info))
        fault = f"{quality.damage(info)}. Copy it again."
    gaps = SpanSet(info.stretches).removed_from([(0.0, info.duration_s)])
    return ScannedRecording(
        info.duration_s,
        tuple(hearing.detections[0]),
        info.header,
        tuple(remarks),
        0.0 if info.damaged else total_s(gaps),
        SpanSet([*info.damaged, *hearing.silences]).spans,
        fault,
    )
