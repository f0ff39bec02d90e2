"""Fitting a net to scenes that are mixed anew for every batch. This is how a recipe trains whose
`background` stage leads straight into a `narrow_net`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import joblib
import numpy as np
from numpy.random import Generator
from scipy.special import expit

from earpost.chain import Chain
from earpost.dsp.arrays import Floats, Weights
from earpost.learning.net.descent import descend
from earpost.learning.net.layers import context, forward, row_step
from earpost.learning.net.mixing import Ingredients, Mixer, Variety
from earpost.learning.net.narrow import rounded
from earpost.learning.net.sounds import Library, Picker
from earpost.parallel import cores
from earpost.progress import progress
from earpost.recipe import Recipe
from earpost.stages.background import Background
from earpost.stages.layered import input_maps, map_count, matrices_of, net, with_matrices
from earpost.stages.narrow_net import NarrowNet
from earpost.training.detector.listening import background_index, ingredients_of, net_index
from earpost_codegen.records.net import Geometry

_MOST_STRANGERS = 1200
_FOLD_SHARE = 0.4  #: of the final fit's steps
_LEAST_CROP_ROWS = 128
_FEW_STEPS = 300  #: a fit shorter than this is over before another process has started
#: What the net's inputs span, in log2 power: the level over the background, and the ridge map.
_LOWS, _HIGHS = (-2, -4), (11, 6)


def mixes(recipe: Recipe) -> bool:
    pairs = pairwise(recipe.stages)
    return any(isinstance(a, Background) and isinstance(b, NarrowNet) for a, b in pairs)


@dataclass(frozen=True)
class SceneTrainer:
    """With `learnt` weights of the same net, it tunes those. Otherwise it starts from nothing."""

    chain: Chain
    layers: Sequence[Geometry]
    library: Library
    variety: Variety
    steps: int
    seed: int = 0
    learnt: Weights | None = None
    rate: float | None = None  #: of learning, if not the usual one

    def fit_each(self, held_out: Sequence[Collection[str]]) -> list[Chain]:
        """One fit for each set of groups to leave out, as many at a time as there are cores."""
        # The fewer strangers a fit will draw, the fewer are invented for it.
        strangers = min(_MOST_STRANGERS, 40 + round(2 * self.variety.strangers * self.steps))
        ingredients = ingredients_of(self.chain, strangers, self.seed)
        jobs = min(cores(), len(held_out)) if self.steps >= _FEW_STEPS else 1
        # The last fit is usually the final one, which is the longest, so it starts first.
        fits = joblib.Parallel(jobs, return_as="generator")(
            joblib.delayed(self._fit)(groups, ingredients, self._steps_without(groups))
            for groups in reversed(held_out)
        )
        return list(progress(fits, f"Training {self.chain.recipe.name}", total=len(held_out)))[::-1]

    def _steps_without(self, left_out: Collection[str]) -> int:
        """From nothing, a fold takes fewer steps than the final fit. Its figures then err low."""
        shorter = round(_FOLD_SHARE * self.steps) if left_out and not self.learnt else self.steps
        return max(shorter, min(self.steps, _FEW_STEPS))

    def _fit(self, left_out: Collection[str], ingredients: Ingredients, steps: int) -> Chain:
        rng, picker = np.random.default_rng(self.seed), Picker(self.library, left_out)
        mixer = self._mixer(picker, ingredients, self.variety, rng)
        matrices = descend(
            self.layers,
            mixer.batch,
            rng,
            steps=steps,
            start=matrices_of(self.learnt or {}),
            rate=self.rate,
            rounding=rounded,
            review=partial(self._focus, picker, mixer),
        )
        weights = {net_index(self.chain): with_matrices(self._ranges(), matrices)}
        return replace(self.chain, weights={**self.chain.weights, **weights})

    def _mixer(
        self, picker: Picker, ingredients: Ingredients, variety: Variety, rng: Generator
    ) -> Mixer:
        ranges, step = self._ranges(), row_step(self.layers)
        rows = step * -(-max(sum(context(self.layers)), _LEAST_CROP_ROWS) // step)

        def hear(levels: Floats, tracked: Floats | None) -> Floats:
            return input_maps(self._above(np.ascontiguousarray(levels), tracked), ranges)

        return Mixer(picker, ingredients, variety, hear, rng, rows=rows, row_step=step)

    def _focus(self, picker: Picker, mixer: Mixer, matrices: Sequence[Floats]) -> None:
        """Score every row of the library against its own floor, and every invented stranger, so
        that the hardest are drawn more often."""
        auditions = np.array_split(mixer.auditions(), 20, axis=2)
        peaks = [forward(self.layers, matrices, x).max(axis=(0, 1, 3)) for x in auditions]
        mixer.focus(expit(np.concatenate(peaks)))
        library, weights = self.library, with_matrices(self._ranges(), matrices)
        chances = np.zeros(library.targets.shape, np.float32)
        for sound in picker.sounds:
            rows, floor = slice(library.starts[sound], library.ends[sound]), library.floors[sound]
            # Each row is heard as a stream of its own, so that the background stays at the floor.
            levels = np.log2(library.power[rows]) + floor
            above = self._above(levels[None], np.broadcast_to(floor, levels.shape))[0]
            scores = net(above, layers=self.layers, weights=weights)
            chances[rows] = expit(scores).repeat(row_step(self.layers), axis=0)[: len(above)]
        picker.focus(chances)

    def _above(self, levels: Floats, tracked: Floats | None) -> Floats:
        index = background_index(self.chain)
        stage = self.chain.recipe.stages[index]
        assert isinstance(stage, Background)
        return stage.apply(levels, self.chain.shapes[index], tracked)

    def _ranges(self) -> Weights:
        if self.learnt:
            return {end: self.learnt[end] for end in ("low", "high")}
        before, after = self.chain.shapes[background_index(self.chain) :][:2]
        is_ridge = np.arange(map_count(after)) // map_count(before)
        return {
            "low": np.array(_LOWS, np.float32)[is_ridge],
            "high": np.array(_HIGHS, np.float32)[is_ridge],
        }
