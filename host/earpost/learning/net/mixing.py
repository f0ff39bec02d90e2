"""Mixing new scenes for every batch, from calls, backgrounds and strangers.

Sounds are mixed as power in bands, which costs far less than mixing audio. Arrays here have the
shape (crops, rows, bands), and powers are ratios to the scene's steady floor.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from earpost.dsp.arrays import DB_PER_LOG2, Floats
from earpost.learning.net.descent import ABSENT, SOMEWHERE, UNKNOWN, Batch
from earpost.learning.net.sounds import Choice, Picker

_BATCH_ROWS = 1536  #: in all the crops of a batch
_BATCHES = 4  #: mixed at a time, so that the background tracker's loop over rows costs little
_LOUDEST_DB = 65  #: of a stranger, over the noise
_AUDIBLE_DB = 10  #: a call that ends up less than this over the noise teaches nothing


@dataclass(frozen=True)
class Variety:
    """How scenes are drawn. The first seven are shares of them."""

    calls: float = 0.5  #: cut around a call
    alone: float = 0.2  #: with no sound behind
    second_call: float = 0.2  #: with a call in the sound behind, too
    strangers: float = 0.6  #: of those with no call; those with one get a third as many
    distant: float = 0.3  #: with an echo
    elsewhere: float = 0.3  #: set in a quieter place that has another spectrum
    other_recorder: float = 0.3  #: with a rugged spectrum, or one that is cut off at the top
    real_strangers: float = 0.3  #: the share of strangers that are taken from the background
    pitch: float = 0.06  #: the most that it moves, as a share
    speed: float = 0.15
    noisier_db: float = 10  #: the most noise that is added to a loud call, over its own floor
    doubt: float = 0.0  #: the chance that a stranger happens to be a call of any one class


@dataclass(frozen=True)
class Ingredients:
    """What scenes need besides recordings. Each array is (rows, bands)."""

    hz: tuple[float, ...]  #: of each band
    noise: Floats  #: the power of steady noise
    #: When two sounds of power A and B are added, their power is A + B + sqrt(A B) times this.
    interference: Floats
    strangers: Floats  #: (strangers, rows, bands), each with a peak of 1


@dataclass(frozen=True)
class _Crops:
    power: Floats
    targets: NDArray[np.int8]  #: (crops, rows, classes)
    inside: NDArray[np.bool_]  #: (crops, rows): where the recording lasts
    floor: Floats  #: (crops, bands), in log2 power
    loudness_db: Floats  #: of the moment that each crop was drawn around


class Mixer:
    """`hear` turns levels of shape (rows, crops, bands) into the net's input maps. It is also given
    the background that has been tracked up to each crop, or None where the crops start a stream."""

    def __init__(
        self,
        picker: Picker,
        ingredients: Ingredients,
        variety: Variety,
        hear: Callable[[Floats, Floats | None], Floats],
        rng: Generator,
        *,
        rows: int,
        row_step: int,
    ) -> None:
        self._picker, self._library = picker, picker.library
        self._ingredients, self._variety = ingredients, variety
        self._hear, self._rng = hear, rng
        self._rows, self._step = rows, row_step
        usual = float(np.median((self._library.ends - self._library.starts)[picker.sounds]))
        self._clip_rows = row_step * max(int(min(usual, rows) / row_step), 1)
        self._clip_share = 0.35 if usual < 4 * rows else 0.1
        #: Each band's place among them all, from 0 for the lowest to 1.
        self._heights = np.argsort(np.argsort(ingredients.hz)) / len(ingredients.hz)
        self._mixed: list[Batch] = []
        self.focus(np.ones(len(ingredients.strangers)))

    def focus(self, chances: Floats) -> None:
        """Draw half of the invented strangers by their `chances` of being taken for a call."""
        weights = np.sqrt(chances) + 1e-6
        self._stranger = Choice(np.arange(len(weights)), weights + weights.mean())

    def auditions(self) -> Floats:
        """The net's input for each invented stranger in turn, over steady noise."""
        stock, rng = self._ingredients.strangers, self._rng
        gains = (10 ** rng.uniform(1, 4.5, (len(stock), 1, 1))).astype(np.float32)
        power = stock * gains + self._stock(self._ingredients.noise, *stock.shape[:2])
        floor = self._library.floors[rng.choice(self._picker.sounds, len(stock))]
        return self._hear((np.log2(power) + floor[:, None]).transpose(1, 0, 2), floor)

    def batch(self) -> Batch:
        if not self._mixed:
            for _ in range(3):
                self._mixed += self._batches(as_clips=self._rng.random() < self._clip_share)
            self._mixed = [self._mixed[i] for i in self._rng.permutation(len(self._mixed))]
        return self._mixed.pop()

    def _batches(self, *, as_clips: bool) -> Iterator[Batch]:
        """With `as_clips`, scenes are heard as short files are, by a tracker that knows nothing of
        the background yet. Otherwise they are heard as on a post."""
        rows = self._clip_rows if as_clips else self._rows
        each = max(round(_BATCH_ROWS / rows), 2)
        crops = each * _BATCHES
        front = self._part(crops, rows, self._variety.calls, overhang=0.0 if as_clips else 0.3)
        # Beyond its ends, a recording either goes on as steady noise or stops.
        goes_on = self._some(crops, 0.5)
        noise = self._stock(self._ingredients.noise, crops, rows)
        np.copyto(front.power, noise * goes_on[:, None, None], where=~front.inside[..., None])
        self._echo(front.power)

        back = self._part(crops, rows, self._variety.second_call, overhang=0.0)
        ratio = self._ratio(front, back)
        bare = self._some(crops, self._variety.alone) & (goes_on | front.inside.all(axis=1))
        ratio[bare] = 0
        heard = back.inside & (self._some(crops, 0.75) & ~bare)[:, None]
        np.copyto(back.power, noise[::-1], where=~heard[..., None])
        power = self._added(front.power, back.power * ratio[:, None])
        under_db = 10 * np.log10(1 + 1 / np.maximum(np.median(ratio, axis=1), 1e-6))
        faint = (back.loudness_db - under_db < _AUDIBLE_DB)[:, None, None]
        behind = np.where(faint, np.minimum(back.targets, UNKNOWN), back.targets)
        targets = np.maximum(front.targets, behind * heard[..., None])

        with_call = (targets >= SOMEWHERE).any(axis=(1, 2))
        strange = self._rng.random(crops) < self._variety.strangers / (1 + 2 * with_call)
        top_db = np.where(with_call, np.clip(front.loudness_db, 5, 30), _LOUDEST_DB)[strange]
        power[strange] += self._strangers(top_db, rows) * (1 + ratio[strange][:, None])

        floor = (front.floor + self._tilt_db(crops, 4) / DB_PER_LOG2).astype(np.float32)
        levels = np.log2(np.maximum(power, 1e-4, out=power), out=power)
        self._rerecord(levels, floor, with_call)
        levels += floor[:, None]
        # The tracker has settled on both sounds, or else the one in front has only just begun.
        settled = goes_on | bare | (front.inside[:, 0] & self._some(crops, 0.5))
        tracked = floor + np.log2(np.maximum(ratio + settled[:, None], 1e-4))
        maps = self._hear(levels.transpose(1, 0, 2), None if as_clips else tracked)
        targets = maximum_filter1d(targets, self._step, axis=1)[:, :: self._step].transpose(2, 0, 1)
        for first in range(0, crops, each):
            own = slice(first, first + each)
            yield Batch(maps[:, :, own], targets[:, own], self._variety.doubt * strange[own])

    def _ratio(self, front: _Crops, back: _Crops) -> Floats:
        """For each crop and band, the floor of the sound behind over that of the one in front."""
        crops = len(front.floor)
        # The louder a call is, the more noise it can bear and still be heard.
        most_db = np.clip(front.loudness_db - _AUDIBLE_DB - 4, 0, self._variety.noisier_db)
        ratio_db = self._rng.uniform(-8, most_db)[:, None] + self._tilt_db(crops, 4)
        other_db = DB_PER_LOG2 * (back.floor - front.floor)
        other_db -= np.quantile(other_db, 0.8, axis=1, keepdims=True)
        other_db = other_db.clip(-25, 6) - self._rng.uniform(0, 15, (crops, 1))
        ratio_db = np.where(self._some(crops, self._variety.elsewhere)[:, None], other_db, ratio_db)
        return np.asarray(10 ** (ratio_db / 10), np.float32)

    def _part(self, crops: int, rows: int, call_share: float, *, overhang: float) -> _Crops:
        picker = self._picker
        centres = (picker.quiet or picker.calls).draw(self._rng, crops)
        if picker.calls:
            called = np.flatnonzero(self._some(crops, call_share))
            centres[called] = picker.calls.draw(self._rng, len(called))
        return self._cut(centres, rows, overhang=overhang)

    def _cut(
        self, centres: NDArray[np.intp], rows: int, *, overhang: float, vary: float = 1
    ) -> _Crops:
        """Crops around these rows of the library, each at another speed and pitch. A crop may
        hang over the end of a long sound by the share `overhang`, and holds all of a short one."""
        rng, library, crops = self._rng, self._library, len(centres)
        owner = library.owner[centres]
        starts, ends = library.starts[owner], library.ends[owner]
        speed = np.exp(vary * self._variety.speed * rng.uniform(-1, 1, crops))
        span = rows * speed
        slack = overhang * span * (ends - starts > span)
        earliest, latest = np.minimum(starts, ends - span), np.maximum(starts, ends - span)
        first = np.clip(
            centres - rng.uniform(0.15, 0.85, crops) * span, earliest - slack, latest + slack
        )
        places = np.floor(first[:, None] + (np.arange(rows) + 0.5) * speed[:, None]).astype(np.intp)
        inside = (places >= starts[:, None]) & (places < ends[:, None])
        places = places.clip(starts[:, None], ends[:, None] - 1)
        targets = library.targets[places] * inside[..., None]
        pitch = np.exp(vary * self._variety.pitch * rng.uniform(-1, 1, crops))
        power = library.power[places] @ self._transposing(pitch)
        return _Crops(power, targets, inside, library.floors[owner], library.loudness_db[centres])

    def _transposing(self, pitch: Floats) -> Floats:
        """For each crop, the matrix that moves its bands by a ratio of pitch."""
        hz = np.array(self._ingredients.hz)
        sources = np.empty((len(pitch), len(hz)), np.float32)
        for run in np.split(np.arange(len(hz)), np.flatnonzero(np.diff(hz) <= 0) + 1):
            sources[:, run] = np.interp(hz[run] / pitch[:, None], hz[run], run)
        distance = np.abs(np.arange(len(hz), dtype=np.float32)[:, None] - sources[:, None])
        # Sharing a band between two evenly would blur it, so the nearer takes more than its share.
        matrices: Floats = np.clip(1.5 - 2 * distance, 0, 1)
        return matrices

    def _strangers(self, top_db: Floats, rows: int) -> Floats:
        """Invented sounds, and loud moments of the background, at up to these levels."""
        rng, stock, crops = self._rng, self._ingredients.strangers, len(top_db)
        firsts = rng.integers(stock.shape[1], size=(crops, 1))
        speeds = np.exp(rng.uniform(-0.3, 0.3, (crops, 1)))
        places = (firsts + np.arange(rows) * speeds).astype(np.intp) % stock.shape[1]
        stretched = stock[self._stranger.draw(rng, crops)[:, None], places]
        power: Floats = stretched @ self._transposing(np.exp(rng.uniform(-0.2, 0.2, crops)))
        if self._picker.loud:
            real = np.flatnonzero(self._some(crops, self._variety.real_strangers))
            part = self._cut(self._picker.loud.draw(rng, len(real)), rows, overhang=0.3, vary=2)
            usable = part.inside & (part.targets == ABSENT).all(axis=2)
            excess = np.maximum(part.power - 2, 0) * usable[..., None]
            # Raising a faint sound by much would raise its own noise with it.
            top_db = top_db.copy()
            top_db[real] = np.minimum(top_db[real], part.loudness_db + 10)
            power[real] = excess * 10 ** (-part.loudness_db / 10)[:, None, None]
        lowest_db = np.minimum(top_db, 8)
        level_db = lowest_db + (top_db - lowest_db) * rng.random(crops) ** 1.5
        level_db = level_db[:, None] + self._tilt_db(crops, 6)
        power *= (10 ** (level_db / 10)).astype(np.float32)[:, None]
        return power

    def _rerecord(self, levels: Floats, floor: Floats, with_call: NDArray[np.bool_]) -> None:
        """Give some crops a rugged floor, and some a cut-off as a codec or a lower sample rate
        leaves. Both upset the background tracker at the start of a file."""
        rng, (crops, bands) = self._rng, floor.shape
        rugged = self._some(crops, self._variety.other_recorder)[:, None]
        bumps = uniform_filter1d(rng.standard_normal((crops, bands)), 2)
        floor += bumps * rng.uniform(0, 3, (crops, 1)) * rugged
        for crop in np.flatnonzero(self._some(crops, self._variety.other_recorder / 2)):
            height = self._heights - rng.uniform(0.9 if with_call[crop] else 0.5, 1)
            floor[crop, height > 0] -= rng.uniform(5, 20)
            levels[crop][:, height > 0] *= rng.choice([0, 1])
            edge = np.abs(height) < 1 / bands  # A codec lets these bands through now and then.
            levels[crop][:, edge] *= rng.uniform(1, 2.5)

    def _echo(self, power: Floats) -> None:
        """Make some of the crops sound as they would from further away in a wood."""
        chosen = np.flatnonzero(self._some(len(power), self._variety.distant))
        lag = np.arange(power.shape[1], dtype=np.float32)
        lag = lag[:, None] - lag
        decay = np.exp(self._rng.uniform(0, 2, (len(chosen), 1, 1))).astype(np.float32)
        share = self._rng.uniform(0.05, 0.5, (len(chosen), 1, 1)).astype(np.float32)
        tail = np.exp(-np.minimum(np.abs(lag) / decay, 30)) * (lag > 0) * (share / decay)
        power[chosen] += tail @ np.maximum(power[chosen] - 3, 0)

    def _added(self, one: Floats, other: Floats) -> Floats:
        total: Floats = np.sqrt(one * other)
        total *= self._stock(self._ingredients.interference, *one.shape[:2])
        total += one
        total += other
        return total

    def _stock(self, stock: Floats, crops: int, rows: int) -> Floats:
        """For each crop, a run of rows from a random place in `stock`."""
        firsts = self._rng.integers(len(stock) - rows, size=(crops, 1))
        runs: Floats = stock[firsts + np.arange(rows)]
        return runs

    def _tilt_db(self, crops: int, spread_db: float) -> Floats:
        """For each crop, a smooth random curve over the bands."""
        waves = np.cos(np.pi * np.arange(1, 4)[:, None] * self._heights) / np.arange(1, 4)[:, None]
        curves: Floats = self._rng.normal(0, spread_db / 1.5, (crops, 3)) @ waves
        return curves

    def _some(self, crops: int, share: float) -> NDArray[np.bool_]:
        return self._rng.random(crops) < share
