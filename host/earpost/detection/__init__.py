"""Finding calls with the C kernel, so that what is reported is what a board would report."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from math import ceil, prod
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from earpost.annotations import Detection, Span, SpanSet
from earpost.chain import Chain, entry_stage
from earpost.detection.operating import at_operating_point
from earpost.dsp.arrays import Floats
from earpost.io.audio import quality
from earpost.io.audio.arrays import mono_blocks
from earpost.io.audio.formats import RATES_HZ, examine
from earpost.io.audio.layout import AudioLayout, DamagedError
from earpost.io.audio.reading import (
    AudioInfo,
    at_rate,
    channel_weights,
    describe,
    mono,
    probe,
    read,
)
from earpost.io.audio.resampling import Decoded, is_one_step
from earpost.progress import tell
from earpost.stages.pieces import EventPiece, cuts_of, whole_events
from earpost.stored_model import StoredModel
from earpost_codegen.errors import EarpostError
from earpost_codegen.records import leading_factors
from earpost_codegen.records.halve import HalveRecord
from earpost_codegen.scores import from_q16
from earpost_sim.kernel import Kernel
from earpost_sim.stream import Event, to_samples

#: Audio goes to the kernel in pieces that fit the cache. Larger ones are bound by fresh memory.
_PUSH_SAMPLES = 2**15
#: The half-band filter with this many pairs of taps has the shape of the resampler's short filter.
_PAIRS_LIKE_RESAMPLER = 5
_PIECE_S = 600  #: the float model hears this much of a recording at a time
_LEAD_S = 60  #: and this much more on each side, so that its state settles


def entry(model: StoredModel, source_hz: float | None = None) -> tuple[int, float]:
    """The stage at which resampled audio enters the kernel, and its sample rate there.

    That is the last decimator, which shapes the band's edge. It is the stage after that if
    resampling from `source_hz` gives the edge the same shape.
    """
    records = model.integer.records
    stage = entry_stage([record.kind for record in records])
    rate_hz, last = model.integer.rate_hz / prod(leading_factors(records[:stage])), records[stage]
    is_alike = isinstance(last, HalveRecord) and len(last.taps) == _PAIRS_LIKE_RESAMPLER
    if stage and is_alike and source_hz and is_one_step(source_hz, rate_hz / 2):
        return stage + 1, rate_hz / 2
    return stage, rate_hz


@dataclass
class Hearing:
    """What came of hearing one recording."""

    info: AudioInfo
    #: For each model, those that begin in it. One may end in the next recording of its stream.
    detections: list[list[Detection]]
    silences: list[Span] = field(default_factory=list)  #: long stretches of digital silence
    remarks: list[str] = field(default_factory=list)  #: on its silences and its channels

    @property
    def is_silent(self) -> bool:
        return bool(self.silences) and not SpanSet(self.silences).removed_from(self.info.stretches)


def detect_file(
    model: StoredModel,
    path: str | Path,
    *,
    threshold: float | None = None,
    channel: int | None = None,
) -> list[Detection]:
    """The calls in a recording of any length, in constant memory.

    Any part of it that is damaged, or is digital silence, is named on standard error.
    """
    model = at_operating_point(model, threshold=threshold)
    return detect_file_each([model], Path(path), channel=channel)[0]


def detect_file_each(
    models: Sequence[StoredModel], path: Path, *, channel: int | None = None
) -> list[list[Detection]]:
    """`detect_file` for one model at several thresholds, which decodes the recording only once."""
    (hearing,) = detect_stream(models, [path], channel=channel)
    damage = [quality.damage(hearing.info)] if hearing.info.damaged else []
    tell(f"{path}: {remark}." for remark in [*damage, *hearing.remarks])
    return hearing.detections


def detect_stream(
    models: Sequence[StoredModel],
    paths: Sequence[Path],
    *,
    channel: int | None = None,
    window: range | None = None,
) -> list[Hearing]:
    """Hear recordings of one format as one stream, or only the `window` of its frames.

    The `models` may differ only in their thresholds. The kernel starts afresh after each gap that a
    trigger or damage has left.
    """
    try:
        return _hear(models, [examine(path) for path in paths], channel, window)
    except DamagedError:
        return _hear(models, [examine(path, thorough=True) for path in paths], channel, window)


def _hear(
    models: Sequence[StoredModel],
    layouts: Sequence[AudioLayout],
    channel: int | None,
    window: range | None,
) -> list[Hearing]:
    hearings = [Hearing(describe(layout), [[] for _ in models]) for layout in layouts]
    if problem := quality.unusable_band(hearings[0].info, models[0].band_hz):
        raise EarpostError(f"{layouts[0].path}: {problem}")
    own_hz = hearings[0].info.rate_hz
    _, rate_hz = entry(models[0], own_hz)
    edges = [0, *accumulate(layout.frames for layout in layouts)]

    def decoded(start: int, end: int) -> Iterator[Decoded]:
        for index in range(bisect_right(edges, start) - 1, bisect_left(edges, end)):
            at = max(start - edges[index], 0)
            count = min(end, edges[index + 1]) - edges[index] - at
            for block in mono(layouts[index], at, count, channel, own_hz / rate_hz):
                hearings[index].silences += quality.constant_spans(block, at, own_hz)
                at += len(block)
                yield block

    for start, end in _unbroken(layouts, edges, window or range(edges[-1])):
        by_model = _detect_resampled(models, decoded(start, end), end - start, own_hz)
        for number, detections in enumerate(by_model):
            for found in detections:
                index = bisect_right(edges, min(start + found.start_s * own_hz, end - 1)) - 1
                by_s, latest_s = (start - edges[index]) / own_hz, (end - edges[index]) / own_hz
                hearings[index].detections[number].append(_moved(found, by_s, latest_s))
    for layout, hearing in zip(layouts, hearings, strict=True):
        _add_remarks(hearing, layout, channel)
    return hearings


def _unbroken(
    layouts: Sequence[AudioLayout], edges: Sequence[int], window: range
) -> list[tuple[int, int]]:
    """The stretches of frames in the `window` that hold audio. Each layout begins at its edge."""
    parts = SpanSet(
        (edge + part.position, edge + part.end)
        for edge, layout in zip(edges, layouts, strict=False)
        for part in layout.parts
    )
    inside = SpanSet([(window.start, window.stop)]).kept_of(parts.spans)
    return [(int(start), int(end)) for start, end in inside]


def _add_remarks(hearing: Hearing, layout: AudioLayout, channel: int | None) -> None:
    """Short silences are forgotten here, unless the recording holds nothing else."""
    least_s = 0 if hearing.is_silent else quality.LEAST_SILENCE_S
    spans = SpanSet(hearing.silences).spans
    hearing.silences = [(start_s, end_s) for start_s, end_s in spans if end_s - start_s >= least_s]
    if hearing.silences:
        hearing.remarks.append(f"holds digital silence, so {quality.not_heard(hearing.silences)}")
    if channel is None and layout.channels > 1 and layout.frames:
        for index in np.flatnonzero(channel_weights(layout) == 0):
            hearing.remarks.append(f"channel {index + 1} only hisses, and is left out of the mix")


def detect_samples(model: StoredModel, samples: ArrayLike, rate_hz: float) -> list[Detection]:
    """The calls in an array of samples: floats from -1 to 1, or signed integers of their type's
    whole range. Channels, along either axis, are mixed as a recording's are."""
    if not RATES_HZ[0] <= rate_hz <= RATES_HZ[1]:
        raise EarpostError(f"rate_hz is {rate_hz}. Give {RATES_HZ[0]} to {RATES_HZ[1]:,}.")
    if problem := quality.unusable_band(AudioInfo(round(rate_hz), 0, 1), model.band_hz):
        raise EarpostError(f"the samples cannot be used: {problem}")
    mixed, count = mono_blocks(samples, rate_hz)
    return _detect_resampled([model], mixed, count, rate_hz)[0]


def _detect_resampled(
    models: Sequence[StoredModel], blocks: Iterable[Decoded], count: int, source_hz: float
) -> list[list[Detection]]:
    stage, rate_hz = entry(models[0], source_hz)
    audio = at_rate(blocks, count, source_hz, rate_hz, lower_half=stage > 0)
    return _run_kernels(models, audio, stage, rate_hz)


def detect_blocks(model: StoredModel, audio: Iterable[Floats]) -> list[Detection]:
    """The calls in one stream of mono audio from -1 to 1, at the rate that `entry(model)` gives."""
    return _run_kernels([model], audio, *entry(model))[0]


def _run_kernels(
    models: Sequence[StoredModel], audio: Iterable[Floats], stage: int, rate_hz: float
) -> list[list[Detection]]:
    kernels = [Kernel(model.image, entry_stage=stage) for model in models]
    count = 0
    for block in audio:
        if block.ndim != 1 or block.dtype.kind != "f":
            raise EarpostError(
                f"audio must be mono floats from -1 to 1, not {block.dtype} of shape {block.shape}."
            )
        for at in range(0, len(block), _PUSH_SAMPLES):
            samples = to_samples(block[at : at + _PUSH_SAMPLES])
            for kernel in kernels:
                kernel.push(samples)
        count += len(block)
    for kernel in kernels:
        kernel.flush()
    return [
        detections_of(model, kernel.events, count / rate_hz)
        for model, kernel in zip(models, kernels, strict=True)
    ]


def detect_reference(model: StoredModel, path: Path) -> list[Detection]:
    """`detect_file` by the float model. It hears a long recording in overlapping pieces."""
    chain = Chain.of(model)
    duration_s = probe(path).duration_s
    found = []
    for start_s in range(0, ceil(duration_s), _PIECE_S):
        from_s = max(start_s - _LEAD_S, 0)
        length_s = start_s - from_s + _PIECE_S + _LEAD_S
        audio = read(path, chain.entry_rate_hz, start_s=from_s, duration_s=length_s)
        found += [
            _moved(each, from_s, duration_s)
            for each in chain.detections(chain.hear(audio))
            if start_s <= from_s + each.start_s < start_s + _PIECE_S
        ]
    return sorted(found)


def detections_of(
    model: StoredModel, events: Iterable[Event], duration_s: float
) -> list[Detection]:
    """The kernel's events in seconds, held inside the recording. The pieces into which the kernel
    cuts a long sound are made one event."""
    cuts = cuts_of(model.integer.records[-1], model.recipe_toml)
    pieces = (
        EventPiece(x.start, x.start + x.length, x.label, from_q16(x.score_q16)) for x in events
    )
    rate_hz = model.integer.rate_hz
    found = []
    for start, end, label, score in whole_events(pieces, cuts):
        length = end - start
        end_s = min(end / rate_hz, duration_s)
        start_s = start / rate_hz if start / rate_hz < end_s else max(end_s - length / rate_hz, 0)
        found.append(Detection(start_s, end_s, model.classes[label], score))
    return sorted(found)


def _moved(found: Detection, by_s: float, latest_s: float) -> Detection:
    return replace(
        found, start_s=max(0.0, found.start_s + by_s), end_s=min(found.end_s + by_s, latest_s)
    )
