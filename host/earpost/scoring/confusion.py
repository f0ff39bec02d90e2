"""Confusion matrices, and the figures that the papers derive from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from msgspec.structs import asdict
from numpy.random import Generator
from numpy.typing import NDArray

from earpost.dsp.arrays import Floats
from earpost.scoring.intervals import bootstrap
from earpost.scoring.validation import ClipFigures, ConfusionFigures
from earpost.wording import aligned, counted

MEASURES = ("accuracy", "precision", "sensitivity", "f1")


@dataclass(frozen=True, eq=False)
class Confusion:
    classes: tuple[str, ...]
    counts: NDArray[np.int64]  #: a row for each true class, a column for each predicted one

    @classmethod
    def of(cls, truths: Sequence[str], predictions: Sequence[str]) -> Self:
        classes = tuple(sorted({*truths, *predictions}))
        counts = np.zeros((len(classes), len(classes)), np.int64)
        for truth, prediction in zip(truths, predictions, strict=True):
            counts[classes.index(truth), classes.index(prediction)] += 1
        return cls(classes, counts)

    @classmethod
    def from_figures(cls, figures: ConfusionFigures) -> Self:
        return cls(tuple(figures.classes), np.array(figures.confusion, np.int64))

    @property
    def accuracy(self) -> float:
        return float(self.counts.trace() / self.counts.sum())

    @property
    def balanced_accuracy(self) -> float:
        """The mean sensitivity of the classes that occur."""
        totals = self.counts.sum(axis=1)
        return float(np.mean(self.counts.diagonal()[totals > 0] / totals[totals > 0]))

    @property
    def chance(self) -> float:
        """The balanced accuracy of guessing."""
        return 1 / int(np.count_nonzero(self.counts.sum(axis=1)))

    def measures(self, name: str) -> dict[str, float | None]:
        """`MEASURES` of one class against the rest; None where one has no denominator."""
        index, total = self.classes.index(name), self.counts.sum()
        hits = self.counts[index, index]
        true, named = self.counts[index].sum(), self.counts[:, index].sum()
        ratios = [
            (total - true - named + 2 * hits, total),
            (hits, named),
            (hits, true),
            (2 * hits, true + named),
        ]
        return {m: float(a / b) if b else None for m, (a, b) in zip(MEASURES, ratios, strict=True)}

    def figures(self) -> ConfusionFigures:
        return ConfusionFigures(
            classes=list(self.classes),
            confusion=self.counts.tolist(),
            accuracy=self.accuracy,
            balanced_accuracy=self.balanced_accuracy,
            chance=self.chance,
            per_class={name: self.measures(name) for name in self.classes},
        )

    def table(self) -> list[list[str]]:
        """A heading, then for each true class its counts and its measures."""
        heading = ["true \\ predicted", *self.classes, *(m.replace("f1", "F1") for m in MEASURES)]
        return [heading] + [
            [
                name,
                *map(str, row),
                *("-" if v is None else f"{v:.2f}" for v in self.measures(name).values()),
            ]
            for name, row in zip(self.classes, self.counts, strict=True)
        ]

    def text(self) -> str:
        return aligned(self.table())


def interval(
    truths: Sequence[str], predictions: Sequence[str], groups: Sequence[str]
) -> tuple[float, float]:
    """A 95% interval for balanced accuracy, by a Bayesian bootstrap of groups and of their clips.

    Each class gets one more, imagined clip that is right only as often as a guess, so that a few
    lucky clips do not look certain.
    """
    names, label = np.unique(truths, return_inverse=True)
    members = label[:, None] == np.arange(len(names))
    right = np.array(truths) == np.array(predictions)

    def balanced_accuracy(weights: Floats, rng: Generator) -> Floats:
        shape, guess = (len(weights), len(names)), 1 / len(names)
        lucky, unlucky = rng.gamma(guess, size=shape), rng.gamma(1 - guess, size=shape)
        hits = (weights * right) @ members + lucky
        means: Floats = np.mean(hits / (weights @ members + lucky + unlucky), axis=1)
        return means

    low, high = bootstrap(balanced_accuracy, groups)
    return float(low), float(high)


def judge(
    truths: Sequence[str], predictions: Sequence[str], groups: Sequence[str], *, luck: float = 0.0
) -> ClipFigures:
    """The figures of some named clips, with the interval that their groups allow. `luck` widens
    that on both sides, for any chance that the clips themselves do not show."""
    confusion = Confusion.of(truths, predictions)
    low, high = interval(truths, predictions, groups)
    low, high = max(low - luck, 0.0), min(high + luck, 1.0)
    score = confusion.balanced_accuracy
    return ClipFigures(
        **asdict(confusion.figures()),
        clips=len(truths),
        groups=len(set(groups)),
        interval=(min(low, score), max(high, score)),
        better_than_chance=low > confusion.chance,
    )


def headline(figures: ClipFigures) -> str:
    """The figures of `judge` in words."""
    low, high = figures.interval
    words = (
        f"Balanced accuracy {figures.balanced_accuracy:.3f} "
        f"(95% interval {low:.2f} to {high:.2f}; chance is {figures.chance:.2f}) "
        f"on {counted(figures.clips, 'clip')} in {counted(figures.groups, 'group')}."
    )
    if figures.better_than_chance or figures.chance == 1:
        return words
    return f"{words}\nThis is no better than chance, as far as these clips can show."
