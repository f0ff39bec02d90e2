"""A left-to-right Gaussian HMM for each class, between silences (Clemins and Johnson)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np
from msgspec import Meta

from earpost.dsp.arrays import Count, Floats, Positive, Weights, fixed
from earpost.learning.examples import Budget, Example
from earpost.stages.base import Learner, Shape
from earpost_codegen.records.hmm import HmmRecord
from earpost_sim.stream import Stream
from earpost_sim.twin.clip import MAX_ROWS, by_clip
from earpost_sim.twin.hmm import IN_BITS, UNFINISHED, leads_of

_Columns = Annotated[int, Meta(ge=0, le=255)]


def viterbi(clip: Floats, *, centres: Floats, deviations: Floats, stay: Floats) -> Floats:
    """The cost in nats of the best path to each state, of shape (classes, states).

    `centres` and `deviations` are (classes, states, columns), and `stay` is each state's chance
    of repeating. A difference counts up to 11.3 deviations.
    """
    z = np.abs(clip[:, None, None] - centres) / (deviations * np.sqrt(2))
    height, staying, entering = _costs(deviations, stay)
    arriving = np.where(np.arange(stay.shape[1]) < 2, 0, np.inf)
    for emission in height + (np.minimum(z, 8) ** 2).sum(axis=3):
        paths: Floats = arriving + emission
        arriving = paths + staying
        arriving[:, 1:] = np.minimum(arriving[:, 1:], paths[:, :-1] + entering[:, 1:])
    return paths


class Hmm(Learner, frozen=True, kw_only=True):
    """Emits one row for each clip: a score for each class, then any `peaks` and `means`."""

    states: Annotated[int, Meta(ge=1, le=32)] = 5
    columns: Count | None = None  #: how many leading columns to model; by default, all
    #: Pass on the peak, and the mean, of this many of the columns after the modelled ones.
    peaks: _Columns = 0
    means: _Columns = 0
    iterations: Count = 10  #: of Baum-Welch, at most
    #: How far each variance is drawn to that of all the clips, which guards against having few.
    tied: Annotated[float, Meta(ge=0, le=1)] = 0.0
    longest_s: Positive = 10.0  #: a longer stream is scored in pieces

    def output(self, source: Shape) -> Shape:
        self.require(
            source.width > 0 and source.step > 0 and source.q == 8 and source.bits <= IN_BITS,
            "needs evenly spaced rows of cepstra. Put it after a dct, voice or standardise stage",
        )
        needed = self._columns(source) + max(self.peaks, self.means)
        self.require(
            needed <= source.width and self._columns(source) <= 255,
            f"needs {needed} columns, and has {source.width}. Lower columns, peaks or means",
        )
        pooled = self.peaks + self.means
        return replace(
            source,
            kind="scores",
            width=source.classes + pooled,
            bits=max(source.bits, 15) if pooled else 15,
            step=0,
            hz=(),
            most_per_s=source.per_s / self._longest(source),
        )

    def fit(self, examples: Sequence[Example], source: Shape, budget: Budget, seed: int) -> Weights:
        from earpost.learning.baum_welch import fit_models

        calls: list[list[Floats]] = [[] for _ in range(source.classes)]
        for example in examples:
            cuts = np.flatnonzero(np.diff(example.targets)) + 1
            runs = np.split(example.rows[:, : self._columns(source)], cuts)
            for run, targets in zip(runs, np.split(example.targets, cuts), strict=True):
                if len(run) and targets[0] >= 0:
                    calls[targets[0]].append(run)
        return fit_models(calls, states=self.states, iterations=self.iterations, tied=self.tied)

    def run(self, stream: Stream, source: Shape, weights: Weights) -> Stream:
        def describe(clip: Floats) -> Floats:
            modelled, rest = np.hsplit(clip, [self._columns(source)])
            leads = leads_of(viterbi(modelled, **weights), UNFINISHED / 256) / len(clip)
            peaks, means = rest[:, : self.peaks].max(axis=0), rest[:, : self.means].mean(axis=0)
            return np.hstack([leads.clip(-128, 128), peaks, means])

        return by_clip(stream, self._longest(source), self.output(source).width, describe)

    def quantize(self, source: Shape, weights: Weights) -> HmmRecord:
        height, staying, entering = _costs(weights["deviations"], weights["stay"])
        return HmmRecord(
            self.states + 2,
            self._columns(source),
            self._longest(source),
            self.peaks,
            self.means,
            fixed(weights["centres"], 8, np.int32),
            fixed(1 / (weights["deviations"] * np.sqrt(2)), 12, np.uint16),
            fixed(np.stack([height - height.mean(), staying, entering], axis=2), 8, np.int16),
        )

    def cycles(self, source: Shape, weights: Weights) -> float:
        states = source.classes * (self.states + 2)
        each_state = 130 + 45 * self._columns(source)
        each_row = 300 + states * each_state + 25 * (self.peaks + self.means)
        each_clip = 300 + 40 * states + 300 * (source.classes + self.means)
        return source.per_s * (each_row + each_clip / self._longest(source))

    def _columns(self, source: Shape) -> int:
        return self.columns or source.width

    def _longest(self, source: Shape) -> int:
        return min(max(source.rows_in(self.longest_s), 1), MAX_ROWS)


def _costs(deviations: Floats, stay: Floats) -> tuple[Floats, Floats, Floats]:
    """For each state, in nats: its Gaussian's height, staying in it, and entering it."""
    leaving = -np.log1p(-stay[:, :-1])
    return np.log(deviations).sum(axis=2), -np.log(stay), np.pad(leaving, ((0, 0), (1, 0)))
