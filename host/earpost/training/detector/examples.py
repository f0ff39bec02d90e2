"""From excerpts to the rows that a detector's learners see, each with its target."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil

import numpy as np

from earpost.chain import Chain
from earpost.dsp.arrays import Floats
from earpost.learning.examples import BACKGROUND, IGNORED, Example
from earpost.parallel import in_parallel
from earpost.stages.layered import Layered
from earpost.training.detector.augment import varied, with_strangers
from earpost.training.detector.excerpts import Excerpt, during, unchecked
from earpost.training.detector.settings import DetectorTraining
from earpost.training.detector.synthetic import synthesized
from earpost.training.folds import learners
from earpost_sim.stream import Stream

_MOST_COPIES = 20  #: the most varied copies of one excerpt; more would teach nothing new
_STRANGERS_S = 3600  #: the most audio to lay strangers into
_STRANGER_COPIES = 6  #: the most of one excerpt
_TRIGGER_ROW_S = 0.02  #: the time scale of strangers for a recipe whose rows come from a trigger


@dataclass(frozen=True)
class ExcerptRows:
    """An excerpt as it enters the first learner."""

    excerpt: Excerpt
    stream: Stream
    example: Example


def gather(
    chain: Chain, excerpts: Sequence[Excerpt], settings: DetectorTraining, seed: int
) -> tuple[list[ExcerptRows], list[Example]]:
    """The excerpts as heard, for validation, and all the examples to train on."""

    def listen(excerpt: Excerpt) -> ExcerptRows:
        return hear(chain, excerpt, excerpt.load(chain.entry_rate_hz), settings)

    heard = in_parallel(listen, excerpts, "Listening")
    extra = _copies(chain, excerpts, settings, seed)
    extra += _among_strangers(chain, excerpts, settings, seed)
    extra += synthesized(chain, settings, seed, partial(_synthetic_example, chain, settings))
    return heard, [each.example for each in heard] + extra


def _copies(
    chain: Chain, excerpts: Sequence[Excerpt], settings: DetectorTraining, seed: int
) -> list[Example]:
    """Varied copies of the excerpts. Their total length is set by the recipe, so memory does not
    grow with the recordings."""
    kin = defaultdict(list)
    for excerpt in excerpts:
        kin[excerpt.group].append(excerpt)
    wanted = 3600 * settings.augment_hours / sum(excerpt.duration_s for excerpt in excerpts)
    count = round(min(wanted, _MOST_COPIES) * len(excerpts))
    order = np.random.default_rng(seed).permutation(len(excerpts))

    def copy(index: int) -> Example:
        original = excerpts[order[index % len(order)]]
        excerpt, audio = varied(
            np.random.default_rng([seed, index]),
            original,
            kin[original.group],
            rate_hz=chain.entry_rate_hz,
            band_hz=chain.recipe.band_hz,
            speed=settings.augment_speed,
        )
        return _compact(chain, hear(chain, excerpt, audio, settings).example)

    return in_parallel(copy, range(count), "Varying the recordings")


def _among_strangers(
    chain: Chain, excerpts: Sequence[Excerpt], settings: DetectorTraining, seed: int
) -> list[Example]:
    """Copies of some excerpts with invented sounds laid between their calls."""
    usual_s = float(np.mean([excerpt.duration_s for excerpt in excerpts]))
    count = min(_STRANGER_COPIES * len(excerpts), ceil(_STRANGERS_S / usual_s)) * settings.strangers
    order = np.random.default_rng([seed, 2]).permutation(len(excerpts))
    row_s = next(x.step for x in chain.shapes if x.kind != "audio") / chain.recipe.rate_hz

    def copy(index: int) -> Example:
        excerpt = excerpts[order[index % len(order)]]
        rng = np.random.default_rng([seed, 2, index])
        audio = with_strangers(
            rng, excerpt, chain.entry_rate_hz, chain.recipe.band_hz, row_s or _TRIGGER_ROW_S
        )
        return _compact(chain, hear(chain, excerpt, audio, settings).example)

    return in_parallel(copy, range(count), "Inventing strangers")


def _synthetic_example(
    chain: Chain, settings: DetectorTraining, excerpt: Excerpt, audio: Floats
) -> Example:
    return _compact(chain, replace(hear(chain, excerpt, audio, settings).example, synthetic=True))


def _compact(chain: Chain, example: Example) -> Example:
    """A net keeps only 8 bits of each value, so half precision costs it nothing."""
    first = learners(chain.recipe)[0]
    source = chain.shapes[first]
    if isinstance(chain.recipe.stages[first], Layered) and source.bits - source.q <= 8:
        return replace(example, rows=example.rows.astype(np.float16))
    return example


def hear(chain: Chain, excerpt: Excerpt, audio: Floats, settings: DetectorTraining) -> ExcerptRows:
    """`audio` is the excerpt's, at the chain's entry rate."""
    stream = chain.hear(audio, learners(chain.recipe)[0])
    stream = stream.holding(np.array(stream.values, np.float32))
    times_s = stream.at / chain.recipe.rate_hz
    targets = np.full(len(times_s), BACKGROUND, np.int8)
    # A row has one target for all classes, so a rejection of any class makes it background.
    rejected = during(times_s, excerpt.rejected)
    for name in chain.classes:
        targets[unchecked(times_s, excerpt, name) & ~rejected] = IGNORED
    spans = [(label.start_s, label.end_s) for label in excerpt.labels]
    targets[during(times_s, spans, settings.edge_s)] = IGNORED
    # A call shorter than a row still gets one, and a trigger need only be near its call.
    row_s = stream.step / chain.recipe.rate_hz
    for label, (start_s, end_s) in zip(excerpt.labels, spans, strict=True):
        slack_s = max(row_s - (end_s - start_s), 0) / 2 if row_s else chain.recipe.collar_s / 2
        targets[during(times_s, [(start_s, end_s)], slack_s)] = chain.classes.index(label.name)
    hard = rejected & (targets == BACKGROUND)
    return ExcerptRows(excerpt, stream, Example(stream.values, targets, excerpt.group, hard))
