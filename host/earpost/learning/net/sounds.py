"""The sounds from which training scenes are mixed, as rows of power in bands."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, uniform_filter

from earpost.dsp.arrays import Floats
from earpost.learning.net.descent import ABSENT, SOMEWHERE

_FLOOR_QUANTILE = 0.4
_SUSPECT_QUANTILE = 0.25  #: background that outscores this share of the calls may be a call
_SUSPECT_ROWS = 192  #: around such a row, no crop of background is drawn
_MOST_SUSPECT = 0.25  #: with more of the background than this in doubt, the net is what is wrong
_DEEPEST = 24  #: the floor lies at most this far under the peak, in log2 power (72 dB)


@dataclass(frozen=True, eq=False)
class Sound:
    """A stretch of one recording, at the input of the stage that tracks the background."""

    levels: Floats  #: (rows, bands), in log2 power
    targets: NDArray[np.int8]  #: (rows, classes), each from ABSENT to PRESENT
    group: str = ""
    hard: NDArray[np.bool_] | None = None  #: the rows that a person rejected on review
    weight: float = 1.0  #: how often its rows are drawn, relative to those of other sounds


class Choice:
    """Draws rows at random, each as often as its weight says."""

    def __init__(self, rows: NDArray[np.intp], weights: Floats) -> None:
        self._rows, self._totals = rows, np.cumsum(weights, dtype=float)

    def __bool__(self) -> bool:
        return bool(len(self._rows))

    def draw(self, rng: Generator, count: int) -> NDArray[np.intp]:
        places = np.searchsorted(self._totals, rng.random(count) * self._totals[-1])
        drawn: NDArray[np.intp] = self._rows[places]
        return drawn


class Library:
    """Sounds laid end to end, each as power over its own steady floor, so that any two can be
    mixed at a known ratio."""

    def __init__(self, sounds: Sequence[Sound]) -> None:
        lengths = np.array([len(sound.levels) for sound in sounds])
        self.ends = np.cumsum(lengths)
        self.starts = self.ends - lengths
        self.groups = [sound.group for sound in sounds]
        self.weights = np.array([sound.weight for sound in sounds])
        self.floors = np.array([steady_floor(sound.levels) for sound in sounds], np.float32)
        self.owner = np.repeat(np.arange(len(sounds), dtype=np.int32), lengths)
        self.targets = np.concatenate([sound.targets for sound in sounds])
        self.hard = np.zeros(len(self.targets), bool)
        self.power = np.empty((len(self.targets), self.floors.shape[1]), np.float32)
        #: How far the loudest thing near each row stands over the floor.
        self.loudness_db = np.empty(len(self.targets), np.float32)
        for index, sound in enumerate(sounds):
            rows = slice(self.starts[index], self.ends[index])
            np.exp2(sound.levels - self.floors[index], out=self.power[rows], dtype=np.float32)
            peaks = uniform_filter(self.power[rows], (3, 2)).max(axis=1)
            self.loudness_db[rows] = 10 * np.log10(np.maximum(maximum_filter1d(peaks, 5), 1))
            self.hard[rows] = False if sound.hard is None else sound.hard


class Picker:
    """Chooses the rows of a library around which crops are cut, but none of `left_out` groups.

    `calls` draws calls, `quiet` draws background with extra weight on the most call-like of it,
    and `loud` draws the background's loudest moments.
    """

    def __init__(self, library: Library, left_out: Collection[str] = ()) -> None:
        self.library = library
        self.sounds = np.flatnonzero([group not in left_out for group in library.groups])
        self._usable = np.isin(library.owner, self.sounds)
        absent = library.targets == ABSENT
        # A rejection speaks of one class alone, and leaves the others unknown.
        rejected = library.hard & absent.any(axis=1) & (library.targets < SOMEWHERE).all(axis=1)
        self._labelled_quiet = np.flatnonzero(self._usable & (absent.all(axis=1) | rejected))
        self._quiet = self._labelled_quiet
        loudness = library.loudness_db.astype(float) ** 2 + 1
        self._weigh(np.broadcast_to(loudness[:, None], library.targets.shape))

    def focus(self, chances: Floats) -> None:
        """Weigh the rows by a net's `chances` of shape (rows, classes), in place of their loudness.
        That finds the calls within clips, and the hardest of the background."""
        self._quiet = self._labelled_quiet[~self._unlabelled_calls(chances)[self._labelled_quiet]]
        self._weigh(np.sqrt(chances) + 1e-6)

    def _unlabelled_calls(self, chances: Floats) -> NDArray[np.bool_]:
        """The rows near background that sounds more like a call than many labelled calls do. People
        miss some calls, and a net that was drilled on those would unlearn the species."""
        library = self.library
        called = library.targets >= SOMEWHERE
        peaks = np.maximum.reduceat(chances * called, library.starts)[self.sounds]
        levels = [np.quantile(x[x > 0], _SUSPECT_QUANTILE) if x.any() else 1 for x in peaks.T]
        over = (chances > np.maximum(levels, 0.5)) & (library.targets == ABSENT)
        suspect = np.zeros(len(over), bool)
        for sound in np.unique(library.owner[over.any(axis=1) & ~library.hard]):
            rows = slice(library.starts[sound], library.ends[sound])
            suspect[rows] = maximum_filter1d(over[rows].any(axis=1), _SUSPECT_ROWS)
        few = suspect[self._labelled_quiet].sum() < _MOST_SUSPECT * len(self._labelled_quiet)
        spared: NDArray[np.bool_] = suspect & ~library.hard & few
        return spared

    def _weigh(self, likeness: Floats) -> None:
        by_class = [self._calls_of(index, column) for index, column in enumerate(likeness.T)]
        rows, weights = zip(*by_class, strict=True)
        self.calls = Choice(np.concatenate(rows), np.concatenate(weights))
        even = self._weights(self._quiet)
        loudness = self.library.loudness_db[self._quiet].astype(float) ** 2 + 1
        self.loud = Choice(self._quiet, even * loudness**2)
        parts = [even, even * likeness[self._quiet].max(axis=1), self.library.hard[self._quiet]]
        self.quiet = Choice(self._quiet, np.sum([x / max(x.sum(), 1e-9) for x in parts], axis=0))

    def _calls_of(self, index: int, likeness: Floats) -> tuple[NDArray[np.intp], Floats]:
        """The rows of one class's calls, with weights that give each call its turn."""
        targets = self.library.targets[:, index]
        rows = np.flatnonzero(self._usable & (targets >= SOMEWHERE))
        owner = self.library.owner[rows]
        starts = (np.diff(rows, prepend=-2) > 1) | (np.diff(owner, prepend=-1) > 0)
        call = np.cumsum(starts) - 1
        weight = np.where(targets[rows] == SOMEWHERE, likeness[rows], 1.0)
        weight /= np.bincount(call, weight)[call]
        # Calls in one recording are much alike, and a rare class needs more than its share. So
        # recordings and classes both count as the square root of the calls that they hold.
        weight *= self._weights(rows) / np.bincount(owner, weight)[owner] ** 0.5
        return rows, weight / weight.sum() ** 0.5

    def _weights(self, rows: NDArray[np.intp]) -> Floats:
        weights: Floats = self.library.weights[self.library.owner[rows]]
        return weights


def steady_floor(levels: Floats) -> Floats:
    """The level of each band between sounds."""
    sample = levels[:: 1 + len(levels) // 400].astype(np.float32)
    floor = np.quantile(sample, _FLOOR_QUANTILE, axis=0)
    limited: Floats = np.maximum(floor, levels.max() - _DEEPEST)
    return limited
