"""One-against-one SVMs walked as a directed graph, behind one that tells calls from background."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from earpost.dsp.arrays import Count, NonNegative, Weights, fixed
from earpost.learning.examples import BACKGROUND, Budget, Example
from earpost.stages.base import Learner, Shape
from earpost.stages.svm import Svm
from earpost_codegen.image import pack_fields
from earpost_codegen.records.dag import DagRecord
from earpost_sim.stream import Stream
from earpost_sim.twin.dag import differences, walk

_Power = Annotated[int, Meta(ge=-10, le=10)]
_SEARCH_ROWS = 400
_SEARCH_FOLDS = 5
_GATE_C = 2.0
_LEAST_VARIANCE = 0.1


class Dag(Learner, frozen=True, kw_only=True):
    """The weights of machine N are named `N/...`, in the order of dag.h.

    With `features`, a row is those features, the loudness if there is any, then what the
    background machine reads. `select` with `carry` lays cepstra out that way.
    """

    features: Count | None = None  #: by default, every machine reads the whole row
    #: A row louder than another by the usual spread within a clip counts 2^this times as much.
    loudness: NonNegative = 0.0
    #: If not 0, rows lead with an earlier classifier's score for each class, as an HMM's do.
    #: Each pair's margin gains this many times the log odds that those scores give.
    prior: Annotated[float, Meta(ge=0, le=1)] = 0.0
    c_log2: tuple[_Power, _Power] = (-10, 10)  #: the limits of the search, as powers of 2
    gamma_log2: tuple[_Power, _Power] = (-10, 10)
    search: Literal["climb", "exhaustive"] = "climb"
    vectors: Count = 200  #: at most, for each machine
    rows: Count = 1500  #: the most to train each machine on

    def output(self, source: Shape) -> Shape:
        self.require(
            bool(self.features or not self.loudness) and not (self.features and self.prior),
            "takes `features` with or without `loudness`, or else `prior`. Take one out",
        )
        self.require(
            self._gate_first(source) < source.width,
            f"needs more than {self._gate_first(source)} columns. Put a select stage with "
            "carry = true before it, or an hmm stage with peaks",
        )
        self.require(
            self.c_log2[0] <= self.c_log2[1] and self.gamma_log2[0] <= self.gamma_log2[1],
            "has an empty grid. Give the lower limit first",
        )
        for index in (0, 1):
            Svm().output(self._input_of(index, source)[1])
        return replace(source.as_scores(), width=source.classes + (self.loudness > 0))

    def fit(self, examples: Sequence[Example], source: Shape, budget: Budget, seed: int) -> Weights:
        pairs = [(first, last) for last in range(source.classes) for first in range(last)]
        share = Budget(
            budget.cycles_per_second / source.classes, budget.flash_bytes // (1 + len(pairs))
        )
        gain = self._loudness_gain(examples)
        weights = {"loudness": np.array(gain)}
        examples = [self._by_loudness(example, gain) for example in examples]
        for index, pair in enumerate([None, *pairs]):
            columns, shape = self._input_of(index, source)
            sides = [_two_sided(example, columns, pair) for example in examples]
            sides = [side for side in sides if len(side.rows)]
            c, gamma = self._search(sides, seed) if pair else (_GATE_C, 1 / shape.width)
            svm = Svm(c=c, gamma=gamma * shape.width, vectors=self.vectors, rows=self.rows)
            found = _fit_machine(svm, sides, shape, share, seed)
            trust, middle = self._trust(examples, pair) if pair and self.prior else (0.0, 0.0)
            found["bias"] = found["bias"] - np.float32(trust * middle)
            found |= {"c": np.array(c), "gamma": np.array(gamma), "trust": np.array(trust)}
            weights |= {f"{index}/{name}": array for name, array in found.items()}
        return weights

    def run(self, stream: Stream, source: Shape, weights: Weights) -> Stream:
        margins = [
            svm.run(Stream(stream.values[:, columns]), shape, own).values
            for svm, columns, shape, own in self._machines(source, weights)
        ]
        priors = differences(stream.values[:, : self._priors(source)])
        leads = (np.hstack(margins) + priors * _trusts(source, weights)).clip(-1, 1)
        loudness = stream.values[:, self.features :][:, : int(self.loudness > 0)]
        return stream.holding(np.hstack([walk(leads, 1 / 256), loudness * weights["loudness"]]))

    def quantize(self, source: Shape, weights: Weights) -> DagRecord:
        machines = [
            pack_fields(svm.quantize(shape, own))
            for svm, _, shape, own in self._machines(source, weights)
        ]
        return DagRecord(
            self._priors(source),
            self._input_of(1, source)[1].width,
            round(256 * float(weights["loudness"])),
            self._gate_first(source),
            fixed(np.cumsum([0, *map(len, machines)]), 0, np.int32),
            np.frombuffer(b"".join(machines), np.uint8),
            fixed(_trusts(source, weights), 8, np.int16),
        )

    def cycles(self, source: Shape, weights: Weights) -> float:
        gate, *pairs = (
            svm.cycles(shape, own) for svm, _, shape, own in self._machines(source, weights)
        )
        return gate + sum(sorted(pairs, reverse=True)[: source.classes - 1])

    def _priors(self, source: Shape) -> int:
        return source.classes if self.prior else 0

    def _gate_first(self, source: Shape) -> int:
        return self.features + (self.loudness > 0) if self.features else self._priors(source)

    def _input_of(self, index: int, source: Shape) -> tuple[slice, Shape]:
        """The columns that a machine reads, and their shape."""
        columns = slice(self._gate_first(source), None)
        if index and self.features:
            columns = slice(self.features)
        return columns, replace(source, classes=1, width=len(range(source.width)[columns]))

    def _machines(
        self, source: Shape, weights: Weights
    ) -> Iterator[tuple[Svm, slice, Shape, Weights]]:
        for index in range(_count(source)):
            columns, shape = self._input_of(index, source)
            own = {name: weights[f"{index}/{name}"] for name in ("vectors", "weights", "bias")}
            yield Svm(gamma=float(weights[f"{index}/gamma"]) * shape.width), columns, shape, own

    def _trust(self, examples: Sequence[Example], pair: tuple[int, int]) -> tuple[float, float]:
        """The factor for the difference of a pair's priors, and the difference that is even."""
        first, last = (
            np.concatenate([e.rows[e.targets == name][:, pair] @ [1, -1] for e in examples])
            for name in pair
        )
        if not len(first) or not len(last):
            return 0.0, 0.0
        odds = 2 * (first.mean() - last.mean()) / (first.var() + last.var() + _LEAST_VARIANCE)
        return round(256 * max(self.prior * odds, 0)) / 256, (first.mean() + last.mean()) / 2

    def _loudness_gain(self, examples: Sequence[Example]) -> float:
        if not self.loudness:
            return 0.0
        with_calls = (example for example in examples if (example.targets >= 0).any())
        spread = np.mean([example.rows[:, self.features].var() for example in with_calls])
        return float(np.clip(self.loudness / np.sqrt(spread + 1e-9), 1 / 256, 16))

    def _by_loudness(self, example: Example, gain: float) -> Example:
        """Half as many rows of calls, drawn as a decision will weigh them: quiet ones are mostly
        the gaps between calls."""
        calls = np.flatnonzero(example.targets >= 0)
        if not gain or not len(calls):
            return example
        level = example.rows[calls, self.features]
        shares = np.cumsum(np.exp2(gain * (level - level.max()), dtype=float))
        evenly = np.arange(0.5, len(calls), 2) / len(calls) * shares[-1]
        drawn = calls[np.searchsorted(shares, evenly)]
        kept = np.append(drawn, np.flatnonzero(example.targets == BACKGROUND))
        return _part(example, kept)

    def _search(self, sides: Sequence[Example], seed: int) -> tuple[float, float]:
        """C and gamma by five folds of whole groups, on a sample of the rows."""
        from earpost.learning.grid_search import grid_search

        is_fixed = self.c_log2[0] == self.c_log2[1] and self.gamma_log2[0] == self.gamma_log2[1]
        if is_fixed or not sides:
            return 2.0 ** self.c_log2[0], 2.0 ** self.gamma_log2[0]
        rng = np.random.default_rng(seed)
        positive = np.concatenate([side.targets for side in sides]) == 0
        groups = np.unique([side.group for side in sides], return_inverse=True)[1]
        shuffled = rng.permutation(groups.max() + 1)[groups]
        folds = np.repeat(shuffled, [len(side.rows) for side in sides])
        pools = (np.flatnonzero(positive == wanted) for wanted in (True, False))
        drawn = np.concatenate([rng.permutation(pool)[: _SEARCH_ROWS // 2] for pool in pools])
        c, gamma = grid_search(
            np.concatenate([side.rows for side in sides])[drawn],
            positive[drawn],
            folds[drawn] % _SEARCH_FOLDS,
            c_log2=self.c_log2,
            gamma_log2=self.gamma_log2,
            exhaustive=self.search == "exhaustive",
        )
        return 2.0**c, 2.0**gamma


def _count(source: Shape) -> int:
    return 1 + source.classes * (source.classes - 1) // 2


def _trusts(source: Shape, weights: Weights) -> NDArray[Any]:
    return np.array([weights[f"{index}/trust"] for index in range(_count(source))])


def _two_sided(example: Example, columns: slice, pair: tuple[int, int] | None) -> Example:
    """The rows of a pair of classes, the first as class 0; with no pair, all calls as class 0."""
    targets = example.targets
    positive = targets == pair[0] if pair else targets >= 0
    kept = positive | (targets == (pair[1] if pair else BACKGROUND))
    sides = np.where(positive, 0, BACKGROUND).astype(np.int8)
    return _part(replace(example, rows=example.rows[:, columns], targets=sides), kept)


def _part(example: Example, kept: NDArray[Any]) -> Example:
    hard = None if example.hard is None else example.hard[kept]
    return replace(example, rows=example.rows[kept], targets=example.targets[kept], hard=hard)


def _fit_machine(
    svm: Svm, sides: Sequence[Example], shape: Shape, budget: Budget, seed: int
) -> dict[str, NDArray[Any]]:
    """A machine that saw one side alone always names that side."""
    seen = {int(target) for side in sides for target in np.unique(side.targets)}
    if len(seen) == 2:
        return dict(svm.fit(sides, shape, budget, seed))
    return {
        "vectors": np.zeros((1, shape.width), np.float32),
        "weights": np.zeros((1, 1), np.float32),
        "bias": np.array([1 if 0 in seen else -1], np.float32),
    }
