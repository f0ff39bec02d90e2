"""Batches of random crops from rows that were computed beforehand."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from earpost.learning.examples import IGNORED
from earpost.learning.net.descent import ABSENT, PRESENT, UNKNOWN, Batch
from earpost.learning.net.layers import ACTIVATION_Q, context, row_step
from earpost.synth.sound import log_uniform
from earpost_codegen.records.net import Geometry

_CROPS = 6  #: the crops in a batch
_CLIP_SHARE = 0.12  #: the share of batches that hold more and shorter crops, as clips are
_AIMED_SHARE = 0.3  #: the share of crops that are drawn around a call or a rejected detection


@dataclass(frozen=True)
class MappedExample:
    """An example as the first layer sees it."""

    maps: NDArray[np.uint8]  #: (channels, bins, rows)
    targets: NDArray[np.int8]
    notable: NDArray[np.intp]  #: the rows that hold a call or a rejected detection


class CropSource:
    """Examples to draw crops from. Calls may be rare, so some crops are drawn around them."""

    def __init__(self, examples: Sequence[MappedExample]) -> None:
        self._examples = examples
        self._rows = np.cumsum([len(example.targets) for example in examples])
        self._notable = np.cumsum([len(example.notable) for example in examples])

    def draw(self, rng: Generator, rows: int) -> tuple[MappedExample, slice]:
        aimed = self._notable[-1] > 0 and rng.random() < _AIMED_SHARE
        totals = self._notable if aimed else self._rows
        example = self._examples[int(np.searchsorted(totals, rng.integers(totals[-1]), "right"))]
        row = rng.choice(example.notable) if aimed else rng.integers(len(example.targets))
        start = int(max(min(row - rng.integers(rows), len(example.targets) - rows), 0))
        return example, slice(start, start + rows)


class Cropper:
    """Fills each batch with crops from each of its sources in turn."""

    def __init__(
        self, layers: Sequence[Geometry], sources: Sequence[CropSource], rng: Generator
    ) -> None:
        self._layers, self._sources, self._rng = layers, sources, rng

    def batch(self) -> Batch:
        rng, first = self._rng, self._layers[0]
        step, reach = row_step(self._layers), sum(context(self._layers))
        parts = int(log_uniform(rng, 3, 32)) if rng.random() < _CLIP_SHARE and reach else 1
        rows = step * -(-max(2 * reach, 48) // (step * parts))
        maps = np.zeros((first.in_channels, first.in_bins, _CROPS * parts, rows), np.float32)
        classes = np.full(maps.shape[2:], IGNORED, np.int8)
        for index in range(len(classes)):
            example, crop = self._sources[index % len(self._sources)].draw(rng, rows)
            length = len(example.targets[crop])
            maps[:, :, index, :length] = example.maps[..., crop]
            classes[index, :length] = example.targets[crop]
        maps *= 2.0**-ACTIVATION_Q
        classes = classes[:, ::step]
        called = classes == np.arange(self._layers[-1].channels)[:, None, None]
        targets = np.where(called, PRESENT, np.where(classes == IGNORED, UNKNOWN, ABSENT))
        if not reach:  # The rows have nothing to do with each other, so each is a crop.
            maps = maps.reshape(*maps.shape[:2], -1, 1)
            targets = targets.reshape(len(targets), -1, 1)
        return Batch(maps, targets.astype(np.int8))
