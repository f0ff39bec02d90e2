"""Syllables from audio or from a list, each with the features that the renewal model follows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from earpost.annotations import Label
from earpost.ddm import atom_power, fit_ridges
from earpost.dsp.arrays import Floats
from earpost.track.flow import Indices
from earpost.track.hearing import FrameBlock, Framing
from earpost.track.renewal import SyllablePoints
from earpost.track.scoring import match_onsets
from earpost.track.templates import LEAD, SLACK, Templates, peaks

#: Levels are natural logs of power, pitch is in octaves, and sweeps are asinh(bins a frame length).
FEATURES = ("correlation", "level", "treble", "echo", "pitch", "attack sweep", "mean sweep")
CORRELATION = FEATURES.index("correlation")
SWEEPS = [FEATURES.index("attack sweep"), FEATURES.index("mean sweep")]
_LEVEL, _TREBLE = FEATURES.index("level"), FEATURES.index("treble")
_ATTACK, _BODY, _SPAN = LEAD + 8, LEAD + 14, LEAD + 20  #: frames from a template's start
_SNAP_THRESHOLD = 0.4  #: a listed syllable is moved to a peak of at least this correlation


@dataclass(frozen=True)
class Syllables:
    boxes: tuple[Label, ...]  #: in the order of the events
    events: SyllablePoints
    level: float  #: of the median syllable, over which the features' levels are given


@dataclass(frozen=True)
class Finder:
    framing: Framing
    templates: Templates
    classes: tuple[str, ...]
    threshold: float

    def find(self, blocks: Iterable[FrameBlock]) -> Syllables:
        """The syllables of a recording, by spectrogram cross-correlation."""
        boxes, times_s, features = [], [], []
        for block in blocks:
            scores = self.templates.correlate(block.rise)
            rows = peaks(scores, self.threshold)
            rows = rows[block.owns(block.first + rows + LEAD)]
            features.append(self._describe(block, rows, scores[:, rows].max(axis=0)))
            times_s.append((block.first + rows) * self.framing.hop_s)
            last_s = (block.end - 1) * self.framing.hop_s if block.last else np.inf
            kinds = scores[:, rows].argmax(axis=0)
            for at_s, kind in zip(times_s[-1].tolist(), kinds, strict=True):
                start_s, end_s, low_hz, high_hz = self.templates.boxes[kind].tolist()
                start_s, end_s = (min(max(at_s + s, 0), last_s) for s in (start_s, end_s))
                name = self.classes[self.templates.labels[kind]]
                boxes.append(Label(start_s, end_s, name, low_hz, high_hz))
        return _gathered(boxes, np.concatenate(times_s), np.concatenate(features))

    def measure(self, blocks: Iterable[FrameBlock], boxes: Sequence[Label]) -> Syllables:
        """Syllables that somebody or something else found, described from the audio.

        A box is seldom drawn to the millisecond, so each takes its time from the correlation peak
        nearest to it. The boxes stay as they are, and how well they correlate does not count.
        """
        hop_s, start_s = self.framing.hop_s, self.templates.boxes[0, 0]
        times_s = np.array([box.start_s for box in boxes]) - start_s
        frames = np.rint(times_s / hop_s).astype(np.intp)
        features = np.zeros((len(boxes), len(FEATURES)))
        for block in blocks:
            inside = frames.clip(0, block.end - 1 if block.last else None)
            owned = np.flatnonzero(block.owns(inside))
            if not len(owned):
                continue
            rows = inside[owned] - block.first
            tops = peaks(self.templates.correlate(block.rise), _SNAP_THRESHOLD)
            matches = match_onsets(tops * hop_s, rows * hop_s, within_s=SLACK * hop_s)
            snapped = matches >= 0
            rows[snapped] = tops[matches[snapped]]
            times_s[owned[snapped]] = (block.first + rows[snapped]) * hop_s
            features[owned] = self._describe(block, rows, np.full(len(rows), np.nan))
        return _gathered(boxes, times_s, features)

    def _describe(self, block: FrameBlock, rows: Indices, scores: Floats) -> Floats:
        """The FEATURES of the syllables whose templates start at these rows."""
        frames = rows[:, None] + np.arange(_SPAN)
        least = 1e-3 * block.background
        # Power that was there before the syllable belongs to another bird or to an echo, so it is
        # subtracted. Bins that do not rise are weighted down for the same reason.
        earlier = rows[:, None] + np.arange(LEAD - 10, LEAD - 3)
        before = block.power[earlier].mean(axis=1, keepdims=True)
        added = np.maximum(block.power[frames] - np.maximum(before, block.background), least)
        rising = np.minimum(block.rise[frames], 1)
        bins = self.framing.bins
        spectrum = (added * rising + least)[:, LEAD - 2 :].sum(axis=1)
        octaves = np.log2(1 + self.framing.first_bin + np.arange(bins))
        high = added[:, :, bins // 2 :].sum(axis=2)
        return np.column_stack(
            [
                scores,
                2 * np.log(np.sqrt(added[:, LEAD - 2 : _BODY]).sum(axis=(1, 2))),
                np.log(spectrum[:, 2 * bins // 3 :].sum(axis=1)),
                np.log(high[:, _ATTACK:].sum(axis=1) / high[:, :_ATTACK].sum(axis=1)),
                np.sqrt(spectrum) @ octaves / np.sqrt(spectrum).sum(axis=1),
                *_sweeps(block, frames[:, LEAD - 3 :]),
            ]
        )


def timed(boxes: Sequence[Label]) -> Syllables:
    """Syllables without their audio, which can be followed by rhythm alone."""
    features = np.full((len(boxes), len(FEATURES)), np.nan)
    return _gathered(boxes, np.array([box.start_s for box in boxes]), features)


def without_sweeps(events: SyllablePoints) -> SyllablePoints:
    features = events.features.copy()
    features[:, SWEEPS] = np.nan
    return replace(events, features=features)


def _sweeps(block: FrameBlock, frames: Indices) -> tuple[Floats, Floats]:
    """The slope of the rising ridge, weighted by its amplitude: at first, and its size overall."""
    needed, places = np.unique(frames, return_inverse=True)
    spectra = block.spectra[needed]
    power = atom_power(spectra)
    fresh = power * (np.minimum(block.rise[needed, 1:-2], 1) + 0.01)
    slopes = fit_ridges(spectra, power, np.arange(len(needed)), fresh.argmax(axis=1))[1]
    slopes, weights = np.arcsinh(slopes)[places], np.sqrt(fresh.max(axis=1))[places] + 1e-12
    attack = slice(7)
    return (
        (slopes * weights)[:, attack].sum(axis=1) / weights[:, attack].sum(axis=1),
        (np.abs(slopes) * weights).sum(axis=1) / weights.sum(axis=1),
    )


def _gathered(boxes: Sequence[Label], times_s: Floats, features: Floats) -> Syllables:
    """In time order, with levels over the recording's median, so that its gain does not matter."""
    level = float(np.median(features[:, _LEVEL])) if len(boxes) else 0.0
    features[:, [_LEVEL, _TREBLE]] -= level
    order = np.argsort(times_s, kind="stable")
    events = SyllablePoints(times_s[order], features[order])
    return Syllables(tuple(boxes[index] for index in order), events, level)
