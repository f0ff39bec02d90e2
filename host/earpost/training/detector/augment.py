"""More to train on: varied copies of the user's excerpts, and copies among strangers.

A copy draws only on excerpts of its own group, so no fold hears any part of what tests it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import soxr
from numpy.random import Generator

from earpost.annotations import Label, Span, SpanSet
from earpost.dsp.arrays import Floats
from earpost.synth import channel
from earpost.synth.sound import Audio, add, fade, filtered, gain, high_pass, log_uniform, unit
from earpost.synth.strangers import stranger
from earpost.training.detector.excerpts import Excerpt

_STRANGER_ROWS = 64  #: the length of an invented sound, in the detector's rows


def varied(
    rng: Generator,
    excerpt: Excerpt,
    kin: Sequence[Excerpt],
    *,
    rate_hz: float,
    band_hz: Span,
    speed: float,
) -> tuple[Excerpt, Audio]:
    """`excerpt` as another recorder might have heard another day, with its audio at `rate_hz`.

    Calls from `kin`, the excerpts of its group, are laid over its background from further away.
    Then all is played up to `speed` (a share) faster or slower, through some microphone and gain.
    """
    audio = np.array(excerpt.load(rate_hz), np.float32)
    donors = [each for each in kin if each.labels]
    if donors:
        donor = donors[rng.integers(len(donors))]
        source = audio.copy() if donor is excerpt else donor.load(rate_hz)
        for index in rng.permutation(len(donor.labels))[: rng.integers(len(donor.labels) + 1)]:
            excerpt = _transplant(rng, audio, excerpt, source, donor, index, rate_hz, band_hz)
    stretch = log_uniform(rng, 1 / (1 + speed), 1 + speed)
    if speed:
        audio = soxr.resample(audio, rate_hz, rate_hz * stretch)
    if rng.random() < 0.5:
        audio = channel.microphone(rng, audio, rate_hz)
    return _stretched(excerpt, stretch), (audio * gain(rng.uniform(-20, 10))).clip(-1, 1)


def with_strangers(
    rng: Generator, excerpt: Excerpt, rate_hz: float, band_hz: Span, row_s: float
) -> Audio:
    """The excerpt's audio with invented sounds wherever they touch no call. `row_s` is the time
    between the detector's rows."""
    audio = np.array(excerpt.load(rate_hz), np.float32)
    in_band = filtered(audio, rate_hz, lambda hz: high_pass(hz, max(band_hz[0], 1), 2))
    floor = 1.5 * np.median(np.abs(in_band)) if len(audio) else 0.0
    length_s = _STRANGER_ROWS * row_s
    for start_s in np.arange(rng.uniform(0, length_s), excerpt.duration_s, 2 * length_s).tolist():
        if not _labels_in(excerpt, (start_s - length_s / 2, start_s + 1.5 * length_s)):
            sound = stranger(rng, round(length_s * rate_hz), rate_hz, band_hz, row_s)
            peak = floor * gain(rng.uniform(5, 40))
            add(audio, sound * (peak / (np.abs(sound).max() + 1e-20)), round(start_s * rate_hz))
    return audio.clip(-1, 1)


def _transplant(
    rng: Generator,
    audio: Audio,
    excerpt: Excerpt,
    source: Floats,
    donor: Excerpt,
    index: int,
    rate_hz: float,
    band_hz: Span,
) -> Excerpt:
    """Mix one of the donor's calls into `audio` at a random place, if that place is free."""
    call = donor.labels[index]
    length_s = call.end_s - call.start_s
    # The call's own background comes along. It fades slowly, so that its onset gives nothing away.
    margin_s = length_s * rng.uniform(0.5, 1.5)
    taken = (max(call.start_s - margin_s, 0), call.end_s + margin_s)
    by_s = rng.uniform(0, excerpt.duration_s) - call.start_s
    place = (taken[0] + by_s, taken[1] + by_s)
    piece = source[round(taken[0] * rate_hz) : round(taken[1] * rate_hz)]
    if (
        not len(piece)
        or _labels_in(donor, taken) > 1
        or _labels_in(excerpt, place) > 0
        or not (_is_checked(donor, taken) and _is_checked(excerpt, place))
    ):
        return excerpt
    if rng.random() < 0.5:
        corner_hz = band_hz[0] + (band_hz[1] - band_hz[0]) * rng.uniform(0.4, 1)
        piece = channel.distant(rng, piece, rate_hz, corner_hz)
    start = round(place[0] * rate_hz)
    under = audio[start : start + len(piece)]
    edge = margin_s * rate_hz
    sound = unit(piece - piece.mean()) * fade(len(piece), edge, edge)
    add(audio, sound * under.std() * gain(rng.uniform(0, 10)), start)
    moved = replace(call, start_s=call.start_s + by_s, end_s=call.end_s + by_s)
    return replace(excerpt, labels=(*excerpt.labels, moved))


def _labels_in(excerpt: Excerpt, span: Span) -> int:
    return sum(label.start_s < span[1] and span[0] < label.end_s for label in excerpt.labels)


def _is_checked(excerpt: Excerpt, span: Span) -> bool:
    """Whether all of `span` was checked for every class."""
    checked = SpanSet(x.span for x in excerpt.partly_checked).removed_from(excerpt.checked_spans)
    return any(start_s <= span[0] and span[1] <= end_s for start_s, end_s in checked)


def _stretched(excerpt: Excerpt, by: float) -> Excerpt:
    def spans(original: Sequence[Span]) -> tuple[Span, ...]:
        return tuple((start_s * by, end_s * by) for start_s, end_s in original)

    def labels(original: Sequence[Label]) -> tuple[Label, ...]:
        return tuple(Label(x.start_s * by, x.end_s * by, x.name) for x in original)

    return replace(
        excerpt,
        duration_s=excerpt.duration_s * by,
        labels=labels(excerpt.labels),
        partly_checked=labels(excerpt.partly_checked),
        checked=None if excerpt.checked is None else spans(excerpt.checked),
        rejected=spans(excerpt.rejected),
    )
