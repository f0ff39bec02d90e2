"""The two ways to fit a detector's learners in folds. Each gives the final fit, and the scores of
every excerpt by a fit that did not hear it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from earpost.chain import Chain
from earpost.learning.examples import BACKGROUND, Example
from earpost.learning.net.descent import ABSENT
from earpost.learning.net.mixing import Variety
from earpost.learning.net.sounds import Library
from earpost.parallel import in_parallel
from earpost.progress import progress
from earpost.stages.classifier import RowClassifier
from earpost.stages.narrow_net import NarrowNet
from earpost.training.detector.examples import ExcerptRows, gather
from earpost.training.detector.excerpts import Excerpt, no_audio
from earpost.training.detector.held_out import HeldOut, Scored, scored_sounds
from earpost.training.detector.listening import (
    listen,
    net_index,
    stand_in_backgrounds,
)
from earpost.training.detector.rehearsal import rehearsal_weights
from earpost.training.detector.scenes import SceneTrainer
from earpost.training.detector.settings import DetectorTraining
from earpost.training.detector.synthetic import synthesized
from earpost.training.folds import budget_of, fit_chains, learners, learnt_weights

_SILENCE_S, _SILENT_ROWS = 20, 10
#: No threshold lies far under a raw score of 0, where the net gives even odds against strangers.
#: With this many excerpts of a class it may lie 1 under, and with more of them, less.
_LENIENT_EXAMPLES = 12
_LEAST_EXAMPLES = 8  #: fewer do not lower it any further
_ENOUGH_CALLS = 30  #: of a class; fewer are varied more
_SYNTHETIC_SHARE = 2  #: synthesized scenes are drawn this many times as often as recordings


def fit_to_rows(
    blanks: Sequence[Chain], excerpts: Sequence[Excerpt], folds: Sequence[set[str]], seed: int
) -> Iterator[HeldOut]:
    """Fit chains that differ only in their learners, to rows that are computed once."""
    settings = blanks[0].recipe.training_as(DetectorTraining)
    heard, examples = gather(blanks[0], excerpts, settings, seed)
    for blank in blanks:
        fits = fit_chains(blank, examples, [*folds, set()], settings, seed, late=_silence(blank))
        *chains, final = progress(fits, f"Training {blank.recipe.name}", total=len(folds) + 1)
        scored = [
            _scored_rows(chain, each)
            for chain, groups in zip(chains, folds, strict=True)
            for each in heard
            if each.excerpt.group in groups
        ]
        yield HeldOut(final, scored, folds=len(folds))


def fit_to_scenes(
    blank: Chain, excerpts: Sequence[Excerpt], folds: Sequence[set[str]], seed: int
) -> HeldOut:
    """Fit a chain whose recipe `mixes`."""
    settings, index = blank.recipe.training_as(DetectorTraining), net_index(blank)
    stage = blank.recipe.stages[index]
    assert isinstance(stage, NarrowNet)

    hear = partial(listen, blank, edge_s=settings.edge_s)
    sounds = in_parallel(hear, excerpts, "Listening")
    heard = [pair for pair in zip(excerpts, sounds, strict=True) if len(pair[1].levels)]
    if not any((sound.targets == ABSENT).all(axis=1).any() for sound in sounds):
        row_s = 1 / blank.shapes[index].per_s
        for sound in stand_in_backgrounds([sound for _, sound in heard]):
            stand_in = Excerpt(no_audio, row_s * len(sound.levels), sound.group)
            heard.append((replace(stand_in, by_clip=excerpts[0].by_clip), sound))
    sounds = [sound for _, sound in heard]
    if scenes := synthesized(blank, settings, seed, hear):
        ratio = sum(len(x.levels) for x in sounds) / sum(len(x.levels) for x in scenes)
        sounds += [replace(scene, weight=_SYNTHETIC_SHARE * ratio) for scene in scenes]
    learnt = learnt_weights(blank, index)
    *fits, final = SceneTrainer(
        blank,
        stage.affordable(blank.shapes[index], budget_of(blank, index, settings)),
        Library(sounds),
        _variety(excerpts, len(blank.classes), strangers=settings.strangers),
        stage.tuning_steps if learnt else stage.steps,
        seed,
        learnt,
    ).fit_each([*folds, set()])
    scored: list[Scored] = []
    for fit, groups in zip(fits, folds, strict=True):
        scored += scored_sounds(fit, (pair for pair in heard if pair[0].group in groups))
    weights = {**final.weights[index], **rehearsal_weights(sounds, seed)}
    chain = replace(final, weights={**final.weights, index: weights})
    # Validation holds few strangers, so it would often favour a threshold that lets them through.
    examples = max(_examples(excerpts, len(blank.classes)), _LEAST_EXAMPLES)
    least_cut = -_LENIENT_EXAMPLES / examples if settings.strangers else -np.inf
    return HeldOut(chain, scored, len(folds), least_cut)


def _examples(excerpts: Sequence[Excerpt], classes: int) -> float:
    """The number of excerpts that hold a class, on average."""
    return sum(len({label.name for label in excerpt.labels}) for excerpt in excerpts) / classes


def _variety(excerpts: Sequence[Excerpt], classes: int, *, strangers: bool) -> Variety:
    """A few examples show little of how a species varies. So the fewer there are, the more each
    is varied, and the less sure it is that an invented sound is not a call."""
    calls = sum(len(excerpt.labels) for excerpt in excerpts) / classes
    usual, spread = Variety(), float(np.clip(_ENOUGH_CALLS / calls, 1, 3))
    return replace(
        usual,
        pitch=spread * usual.pitch,
        speed=spread * usual.speed,
        strangers=usual.strangers * strangers,
        doubt=0.5 / (calls + 2) / classes,
    )


def _scored_rows(chain: Chain, heard: ExcerptRows) -> Scored:
    scores = chain.run(heard.stream, learners(chain.recipe)[0], -1)
    nearest = heard.stream.at.searchsorted(scores.at).clip(0, len(heard.stream.values) - 1)
    return Scored(heard.excerpt, scores, heard.example.targets[nearest])


def _silence(chain: Chain) -> list[Example]:
    """Rows of digital silence, as hard background. They lie far from all real rows, where a
    classifier of single rows would otherwise answer anything."""
    first, last = learners(chain.recipe)[0], learners(chain.recipe)[-1]
    if not isinstance(chain.recipe.stages[last], RowClassifier):
        return []
    audio = np.zeros(round(_SILENCE_S * chain.entry_rate_hz), np.float32)
    rows = chain.hear(audio, first).values[-_SILENT_ROWS:].astype(np.float32)
    return [Example(rows, np.full(len(rows), BACKGROUND, np.int8), "", np.ones(len(rows), bool))]
