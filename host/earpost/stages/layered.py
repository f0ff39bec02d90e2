"""What the two kinds of net share: their layers, their inputs and their float reference.

The weights of either are `low` and `high`, which give the range of each input map, and a matrix
for each layer, named `layer0`, `layer1` and so on.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import NDArray

from earpost.dsp.arrays import Count, Floats, Weights, fixed
from earpost.learning.examples import Budget, Example
from earpost.learning.net.crops import Cropper, CropSource, MappedExample
from earpost.learning.net.descent import TUNING_RATE, descend
from earpost.learning.net.layers import (
    ACTIVATION_Q,
    CEILING,
    Layer,
    context,
    forward,
    lay_out,
    row_step,
)
from earpost.stages.base import Learner, Shape
from earpost_codegen.records.net import Geometry
from earpost_sim.stream import Stream

DEFAULT_LAYERS = (
    Layer(channels=8, rows=3, bins=5, bin_step=2, pool=2),
    Layer(channels=16, rows=3, row_step=2, bins=3, pool=2),
    Layer(channels=24),
    Layer(channels=24, rows=3),
    Layer(channels=24, rows=3, spacing=2),
    Layer(channels=24, rows=3, spacing=4),
)
_BLOCK = 1024  #: scores computed at a time, so that memory does not grow with the recording


def net(rows: Floats, *, layers: Sequence[Geometry], weights: Weights) -> Floats:
    """Scores of shape (rows / row_step, classes), as log odds."""
    matrices, step = matrices_of(weights), row_step(layers)
    before, after = (-(-reach // step) for reach in context(layers))
    scores = np.empty((-(-len(rows) // step), layers[-1].channels), np.float32)
    for first in range(0, len(scores), _BLOCK):
        lead = min(before, first)
        block = input_maps(rows[(first - lead) * step : (first + _BLOCK + after) * step], weights)
        peaks = forward(layers, matrices, block[:, :, None])
        scores[first : first + _BLOCK] = peaks[:, 0, 0, lead : lead + _BLOCK].T
    return scores.clip(-128, 128)


def matrices_of(weights: Weights) -> list[Floats]:
    return [weights[f"layer{i}"] for i in range(sum(name.startswith("layer") for name in weights))]


def with_matrices(ranges: Weights, matrices: Sequence[Floats]) -> Weights:
    return {**ranges, **{f"layer{index}": matrix for index, matrix in enumerate(matrices)}}


def input_maps(rows: Floats, weights: Weights) -> Floats:
    """(channels, bins, rows), with each channel's `low` at 0 and its `high` at CEILING. Many
    streams at once, as (rows, streams, columns), give (channels, bins, streams, rows)."""
    columns = np.array(rows.T, np.float32, order="C")
    maps = columns.reshape(len(weights["low"]), -1)
    maps -= weights["low"][:, None]
    maps *= (CEILING / (weights["high"] - weights["low"]))[:, None]
    return maps.clip(0, CEILING, out=maps).reshape(len(maps), -1, *columns.shape[1:])


def input_ranges(examples: Sequence[Example], source: Shape) -> Weights:
    """The values that the bytes of each input channel should span. Calls raise a level, so the
    span of levels reaches much further above their mean than below it."""
    stride = 1 + sum(len(example.rows) for example in examples) // 5000
    sample = np.concatenate([example.rows[::stride] for example in examples], dtype=np.float32)
    maps = sample.reshape(len(sample), map_count(source), -1)
    mean = maps.mean(axis=(0, 2), dtype=float)
    spread = np.maximum(maps.std(axis=(0, 2), dtype=float), 2.0**-source.q)
    below = 1.5 if source.hz else 4
    low, high = (
        np.ldexp(np.rint(np.ldexp(mean + reach * spread, source.q)), -source.q)
        for reach in (-below, 8 - below)
    )
    return {"low": low.astype(np.float32), "high": high.astype(np.float32)}


def map_count(source: Shape) -> int:
    """Rows with frequencies hold a map for each repeat of them. Other columns share no weights."""
    return source.hz.count(source.hz[0]) if len(source.hz) == source.width else source.width


def input_scales(
    weights: Weights, source: Shape, greatest: int, bits: int = 15
) -> NDArray[np.int32]:
    """For each input map, the `ep_byte_scale` that takes its range to the bytes 0..greatest.
    A range of more than `bits` bits is shifted down first, which keeps the gain precise."""
    low, high = (fixed(weights[end], source.q, np.int32).astype(int) for end in ("low", "high"))
    shift = np.maximum(np.frexp(high - low)[1] - bits, 0)
    gain = (greatest << 16) // ((high - low) >> shift)
    return fixed(np.column_stack([low, high, shift, gain]), 0, np.int32)


def _mapped(example: Example, ranges: Weights) -> MappedExample:
    maps = np.rint(input_maps(example.rows, ranges) * 2**ACTIVATION_Q).astype(np.uint8)
    notable = example.targets >= 0
    if example.hard is not None:
        notable |= example.hard
    return MappedExample(maps, example.targets, np.flatnonzero(notable))


class Layered(Learner, frozen=True, kw_only=True):
    #: The hidden layers. By default DEFAULT_LAYERS, thinned until they fit the board.
    layers: Annotated[tuple[Layer, ...], msgspec.Meta(max_length=15)] | None = None
    steps: Count = 2000  #: batches from random weights, on synthesized scenes if there are any
    #: Further batches after such scenes.
    tuning_steps: Annotated[int, msgspec.Meta(ge=0, le=2**20)] = 500
    rehearse: bool = True  #: whether two thirds of their crops still come from the scenes
    #: A built-in model whose weights stand in for `steps` on scenes, if its net is like this one.
    start: str | None = None

    def output(self, source: Shape) -> Shape:
        self.require(
            min(source.width, source.q) > 0,
            "takes rows of levels or features. Put it after such a stage",
        )
        self.require(
            source.step > 0 or all(each.rows == each.row_step == 1 for each in self.hidden()),
            "sees one row at a time after a trigger. Give it layers without rows or row_step",
        )
        step = source.step * row_step(self.laid_out(source))
        return replace(source.as_scores(), step=step)

    def fit(self, examples: Sequence[Example], source: Shape, budget: Budget, seed: int) -> Weights:
        return next(self.fit_folds(examples, [()], source, budget, seed))

    def fit_folds(
        self,
        examples: Sequence[Example],
        held_out: Sequence[Collection[str]],
        source: Shape,
        budget: Budget,
        seed: int,
        learnt: Weights | None = None,
    ) -> Iterator[Weights]:
        """Synthesized scenes are learnt once, and each fold tunes those weights."""
        layers, rng = self.affordable(source, budget), np.random.default_rng(seed)
        examples = [example for example in examples if len(example.rows)]
        scenes = [example for example in examples if example.synthetic]
        recorded = [example for example in examples if not example.synthetic]
        learnt = learnt if scenes and learnt else {}
        ranges = (
            {end: learnt[end] for end in ("low", "high")}
            if learnt
            else input_ranges(scenes or recorded, source)
        )
        mapped = [(example.group, _mapped(example, ranges)) for example in recorded]
        shared = [CropSource([_mapped(example, ranges) for example in scenes])] if scenes else []
        start = matrices_of(learnt)
        if scenes and not learnt:
            batches = Cropper(layers, shared, rng).batch
            start = descend(layers, batches, rng, steps=self.steps, rounding=self.rounded)
        for groups in held_out:
            kept = [example for group, example in mapped if group not in groups]
            matrices = start
            if kept:
                rng = np.random.default_rng([seed, 1])
                sources = [CropSource(kept), *shared * 2 * self.rehearse]
                matrices = descend(
                    layers,
                    Cropper(layers, sources, rng).batch,
                    rng,
                    steps=self.tuning_steps if scenes else self.steps,
                    start=start,
                    # A built-in model has learnt more than a few recordings can replace.
                    rate=TUNING_RATE / 2 if learnt else None,
                    rounding=self.rounded,
                )
            yield with_matrices(ranges, matrices)

    def run(self, stream: Stream, source: Shape, weights: Weights) -> Stream:
        layers = self.fitted_layers(source, weights)
        scores = net(stream.values, layers=layers, weights=weights)
        return Stream(scores, stream.step * row_step(layers), stream.first, stream.marks)

    def hidden(self) -> tuple[Layer, ...]:
        return DEFAULT_LAYERS if self.layers is None else self.layers

    def laid_out(self, source: Shape, channels: Sequence[int] = ()) -> list[Geometry]:
        """The hidden layers, with other `channels` if given, and the one that gives the scores."""
        layers = [*self.hidden(), Layer(channels=source.classes)]
        for index, count in enumerate(channels):
            layers[index] = msgspec.structs.replace(layers[index], channels=count)
        return lay_out(layers, map_count(source), source.width // map_count(source))

    def fitted_layers(self, source: Shape, weights: Weights) -> list[Geometry]:
        return self.laid_out(source, [len(matrix) for matrix in matrices_of(weights)])

    def cycles(self, source: Shape, weights: Weights) -> float:
        return self.layer_cycles(self.fitted_layers(source, weights), source)

    def layer_cycles(self, layers: Sequence[Geometry], source: Shape) -> float:
        raise NotImplementedError

    def table_bytes(self, layers: Sequence[Geometry]) -> int:
        raise NotImplementedError

    def rounded(self, matrix: Floats) -> Floats:
        """A layer's matrix as the board holds it, where that differs enough to matter."""
        return matrix

    def affordable(self, source: Shape, budget: Budget) -> list[Geometry]:
        """The recipe's layers, or else the default ones with as many channels as fit `budget`."""
        if self.layers is not None:
            return self.laid_out(source)
        for eighths in range(8, 1, -1):
            layers = self.laid_out(source, [x.channels * eighths // 8 for x in DEFAULT_LAYERS])
            quick = self.layer_cycles(layers, source) <= budget.cycles_per_second
            if quick and self.table_bytes(layers) <= budget.flash_bytes:
                break
        return layers
