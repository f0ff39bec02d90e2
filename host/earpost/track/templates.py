"""Templates cut from labelled boxes, and their cross-correlation with a spectrogram."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import maximum_filter1d

from earpost.annotations import Label
from earpost.dsp.arrays import Floats
from earpost.track.flow import Indices
from earpost.track.hearing import SYLLABLE_FRAMES, FrameBlock, Framing
from earpost_codegen.errors import EarpostError

FRAMES = 18  #: a template holds the first part of a syllable; the rest is often under another
LEAD = 4  #: of those frames, how many come before the sound
SLACK = 16  #: how far a box may start from where the others would have it
_APART = 6  #: the fewest frames between two syllables
_CONTRAST = 0.02  #: added to a patch's variance, so that faint ripples do not correlate
_LEAST_BINS = 8
_BEFORE = 2 * SLACK + LEAD  #: the frames cut before a box
_MOST_BOXES = 2000  #: more add nothing to the templates


def band_of(box: Label, otherwise_hz: tuple[float, float]) -> tuple[float, float]:
    """A box's own band, if its table gave one."""
    return (box.low_hz or 0, box.high_hz) if box.high_hz else otherwise_hz


def framing_for(boxes: Sequence[Label], rate_hz: int, band_hz: tuple[float, float]) -> Framing:
    """Frames and a band to suit these syllables. `band_hz` serves for boxes that give none."""
    duration_s = float(np.median([box.end_s - box.start_s for box in boxes]))
    lows_hz, highs_hz = zip(*(band_of(box, band_hz) for box in boxes), strict=True)
    low_hz, high_hz = np.percentile(lows_hz, 5), np.percentile(highs_hz, 95)
    length = scipy.fft.next_fast_len(int(np.clip(duration_s * rate_hz / 16, 16, 2**16)), real=True)
    first = int(low_hz * length / rate_hz)
    bins = min(int(high_hz * length / rate_hz) + 3, length // 2) - first
    if bins < _LEAST_BINS:
        raise EarpostError(
            f"boxes of {duration_s:g} s from {low_hz:.0f} to {high_hz:.0f} Hz are too small for "
            f"templates at {rate_hz} Hz. Box whole syllables, or change rate_hz in the recipe."
        )
    return Framing(rate_hz, length, round(length * 16 / SYLLABLE_FRAMES), first, bins)


def cut(
    framing: Framing, blocks: Iterable[FrameBlock], boxes: Sequence[Label]
) -> list[tuple[Label, Floats]]:
    """The rise around the start of each box of one recording."""
    starts = np.array([round(box.start_s / framing.hop_s) for box in boxes], np.intp)
    cuts = []
    for block in blocks:
        for index in np.flatnonzero(block.owns(starts)).tolist():
            row = starts[index] - block.first - _BEFORE
            cuts.append((boxes[index], block.rise[row : row + 2 * _BEFORE + 2 * FRAMES].copy()))
    return cuts


def lateness_s(framing: Framing, cuts: Sequence[tuple[Label, Floats]]) -> float:
    """How long after their sounds the boxes start, on average."""
    firsts = _aligned(np.stack([rise for _, rise in cuts]))[1]
    return float(_BEFORE - LEAD - firsts.mean()) * framing.hop_s


@dataclass(frozen=True)
class Templates:
    patches: Floats  #: (templates, FRAMES, bins), each of mean 0 and norm 1
    labels: Indices  #: the class of each
    boxes: Floats  #: (templates, 4): start and end in seconds from its first frame; low, high Hz

    @classmethod
    def fit(
        cls,
        framing: Framing,
        cuts: Sequence[tuple[Label, Floats]],
        classes: Sequence[str],
        *,
        count: int,
        seed: int,
    ) -> Self:
        """Line the cuts up, and average like with like into about `count` templates."""
        from sklearn.cluster import KMeans

        cuts = cuts[:: -(-len(cuts) // _MOST_BOXES)]
        patches, firsts = _aligned(np.stack([rise for _, rise in cuts]))
        # Labellers differ in where a box starts, so all templates share the mean of them all.
        start_s = (_BEFORE - firsts.mean()) * framing.hop_s
        spans_s = [(start_s, start_s + box.end_s - box.start_s) for box, _ in cuts]
        boxes = np.hstack([spans_s, [band_of(box, framing.band_hz) for box, _ in cuts]])
        names = np.array([classes.index(box.name) for box, _ in cuts])
        clusters = []
        for label in np.unique(names):
            members = np.flatnonzero(names == label)
            points = patches[members].reshape(len(members), -1)
            kinds = min(max(count // len(classes), 1), len({p.tobytes() for p in points}))
            kind = KMeans(kinds, n_init=1, random_state=seed).fit_predict(points)
            clusters += [members[kind == k] for k in np.unique(kind)]
        return cls(
            _normalised(np.stack([patches[members].mean(axis=0) for members in clusters])),
            names[[members[0] for members in clusters]],
            np.stack([np.median(boxes[members], axis=0) for members in clusters]),
        )

    def correlate(self, rise: Floats) -> Floats:
        """(templates, frames): the correlation of each with the patch that starts at each frame."""
        count, bins = len(rise) - FRAMES + 1, rise.shape[1]
        products = (self.patches.reshape(-1, bins) @ rise.T).reshape(-1, FRAMES, len(rise))
        scores = sum(products[:, lag, lag : lag + count] for lag in range(FRAMES))
        mean, square = (
            np.convolve(values.mean(axis=1), np.full(FRAMES, 1 / FRAMES), "valid")
            for values in (rise, rise**2)
        )
        correlation: Floats = scores / np.sqrt(FRAMES * bins * (square - mean**2 + _CONTRAST))
        return correlation


def peaks(scores: Floats, threshold: float) -> Indices:
    """The frames at which a template starts that fits better than any near it."""
    best = scores.max(axis=0)
    return np.flatnonzero((best >= threshold) & (best == maximum_filter1d(best, 2 * _APART + 1)))


def _aligned(rises: Floats) -> tuple[Floats, Indices]:
    """From each cut, the patch that best agrees with the others, and its first frame."""
    each = np.arange(len(rises))
    windows = sliding_window_view(rises, FRAMES, axis=1).swapaxes(2, 3)
    # Start from where the mean of the cuts first gets loud, which need not be where boxes start.
    loudness = rises.mean(axis=(0, 2))[_BEFORE - SLACK : _BEFORE + FRAMES]
    centre = _BEFORE - SLACK - LEAD + int(np.argmax(loudness >= 0.4 * loudness.max()))
    choices = windows[:, centre - SLACK : centre + SLACK + 1]
    norms = np.stack([choices[:, k].std(axis=(1, 2)) for k in range(2 * SLACK + 1)], axis=1)
    shifts = np.full(len(rises), SLACK)
    for _ in range(5):
        consensus = _normalised(_normalised(choices[each, shifts]).mean(axis=0))
        shifts = (np.einsum("nsfb,fb->ns", choices, consensus) / (norms + 1e-3)).argmax(axis=1)
    return _normalised(choices[each, shifts]), centre - SLACK + shifts


def _normalised(patches: Floats) -> Floats:
    centred = patches - patches.mean(axis=(-2, -1), keepdims=True)
    unit: Floats = centred / (np.linalg.norm(centred, axis=(-2, -1), keepdims=True) + 1e-9)
    return unit
