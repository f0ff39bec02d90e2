"""The papers' own tests. They are replications, never the estimate: all but by-day put clips of
one recording on both sides."""

from dataclasses import replace
from typing import TypeAlias

import numpy as np

from earpost.learning.examples import IGNORED
from earpost.progress import progress
from earpost.scoring.confusion import Confusion
from earpost.scoring.validation import ConfusionFigures
from earpost.training.clips.fitting import UNCALIBRATED, Fitted, Fitter, PaperTest
from earpost_codegen.errors import EarpostError

_Pairs: TypeAlias = list[tuple[str, str]]

TITLES = {
    "by-day": "trained on the first half of the groups, tested on each decision in the rest",
    "mixed-folds": "five folds of single decisions, mixed across recordings",
    "leave-one-out": "each clip left out in turn, its group's other clips kept in",
}
_FOLDS = 5


def replicate(fitter: Fitter, test: PaperTest) -> ConfusionFigures:
    fitter = replace(fitter, variants=[replace(variant, copies=()) for variant in fitter.variants])
    pairs = {"by-day": _by_day, "mixed-folds": _mixed, "leave-one-out": _one_out}[test](fitter)
    return Confusion.of([truth for truth, _ in pairs], [name for _, name in pairs]).figures()


def _by_day(fitter: Fitter) -> _Pairs:
    groups = sorted({clip.group for clip in fitter.clips if clip.label != fitter.background_name})
    later = set(groups[len(groups) // 2 :])
    earlier = {clip.label for clip in fitter.clips if clip.group not in later}
    if missing := sorted(set(fitter.variants[0].chain.classes) - earlier):
        raise EarpostError(
            f"the by-day test trains on the first half of the groups, which hold no {missing[0]}. "
            "Name each clip's day in groups.csv."
        )
    fitted = fitter.fit(later)
    tested = (index for index, clip in enumerate(fitter.clips) if clip.group in later)
    return [pair for index in tested for pair in _decisions(fitter, fitted, index)]


def _mixed(fitter: Fitter) -> _Pairs:
    rng, pairs = np.random.default_rng(fitter.seed), []
    folds = [rng.integers(_FOLDS, size=len(e.rows)) for e in fitter.variants[0].examples]
    for fold in progress(range(_FOLDS), "Testing in mixed folds"):
        variants = []
        for variant in fitter.variants:
            examples = [
                replace(e, targets=np.where(own == fold, np.int8(IGNORED), e.targets))
                for e, own in zip(variant.examples, folds, strict=True)
            ]
            variants.append(replace(variant, examples=examples))
        fitted = replace(fitter, variants=variants).fit()
        for index in range(len(fitter.clips)):
            decisions = _decisions(fitter, fitted, index)
            if decisions and len(decisions) != len(folds[index]):
                raise EarpostError(
                    "mixed-folds needs a decision for each row, which an HMM does not make."
                )
            pairs += [
                pair for pair, own in zip(decisions, folds[index], strict=False) if own == fold
            ]
    return pairs


def _one_out(fitter: Fitter) -> _Pairs:
    variants = [
        replace(
            variant, examples=[replace(e, group=str(i)) for i, e in enumerate(variant.examples)]
        )
        for variant in fitter.variants
    ]
    fitter, pairs = replace(fitter, variants=variants), []
    for index, clip in enumerate(progress(fitter.clips, "Leaving each clip out")):
        fitted = fitter.fit({str(index)})
        verdict = fitted.verdict(fitted.scores(index), UNCALIBRATED, fitter.background_name)
        pairs.append((clip.label, verdict.label))
    return pairs


def _decisions(fitter: Fitter, fitted: Fitted, index: int) -> _Pairs:
    """The truth and the class of each row of a clip of calls, before any smoothing."""
    classes, truth = fitted.chain.classes, fitter.clips[index].label
    winners = fitted.scores(index).values[:, : len(classes)].argmax(axis=1)
    return [(truth, classes[winner]) for winner in winners if truth in classes]
