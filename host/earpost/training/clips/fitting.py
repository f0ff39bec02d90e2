"""A recipe's features for a set of clips, and chains fitted to any part of them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self, TypeAlias

import numpy as np
from msgspec import Meta

from earpost.chain import Chain
from earpost.detection.clips import Verdict, verdict_of
from earpost.dsp.arrays import Floats, Weights
from earpost.io.clips import Clip
from earpost.learning.examples import BACKGROUND, Example
from earpost.learning.separation import Scatter
from earpost.parallel import in_parallel
from earpost.recipe import Recipe
from earpost.stages.bands import Filters
from earpost.stages.decide import Decide
from earpost.synth.clips import altered, background
from earpost.training.folds import Allowance, fit_chains, learners
from earpost_codegen.errors import EarpostError
from earpost_codegen.records.decide import LEAST
from earpost_sim.stream import Stream

K_CHOICES = (0.5, 0.75, 0.88, 0.95, 0.98)
UNCALIBRATED: Weights = {
    "slope": np.array(1.0),
    "offset": np.array(0.0),
    "threshold": np.array(LEAST),
}
_BACKGROUNDS = 120
_BACKGROUND_S = 4.0  # at most
_MOST_COPIES = 1500

PaperTest: TypeAlias = Literal["by-day", "mixed-folds", "leave-one-out"]
_Heard: TypeAlias = tuple[Stream, Example]


class ClassifierTraining(Allowance, frozen=True, kw_only=True):
    """The `[training]` table of a classifier."""

    #: When to put a band found in the clips in the place of `band_hz`.
    fit_band: Literal["never", "if-missed", "always"] = "never"
    fit_k: bool = False  #: choose Greenwood's k by how well it sets the classes apart
    synthetic_background: bool = False  #: also learn to keep quiet on wind, rain and engines
    #: Altered copies of each clip for the classifier; fewer where there are many clips.
    copies: Annotated[int, Meta(ge=0, le=50)] = 0
    #: A preset to train as well, in the same band, and to keep if its estimate is clearly better.
    alternative: str = ""
    paper_tests: tuple[PaperTest, ...] = ("mixed-folds",)
    replicate: bool = False  #: run `paper_tests` as well


@dataclass(frozen=True)
class Variant:
    """One front end, with the rows that enter its first learner."""

    chain: Chain
    streams: Sequence[Stream]  #: one for each clip
    examples: Sequence[Example]  #: the same, then any synthesized background
    copies: Sequence[Example]  #: of the clips, altered

    def separation(self, left_out: Collection[str]) -> float:
        calls = [e for e in self.examples if e.group not in left_out and (e.targets >= 0).any()]
        rows = np.concatenate([e.rows[e.targets >= 0] for e in calls])
        targets = np.concatenate([e.targets[e.targets >= 0] for e in calls])
        return Scatter.of(rows, targets).separation()


@dataclass(frozen=True)
class Fitted:
    chain: Chain
    streams: Sequence[Stream]

    def scores(self, clip: int) -> Stream:
        """What the classifier makes of a clip."""
        return self.chain.run(self.streams[clip], learners(self.chain.recipe)[0], -1)

    def calibrated(self, levels: Weights) -> Chain:
        last = len(self.chain.recipe.stages) - 1
        return replace(
            self.chain, weights={**self.chain.weights, last: {**self.chain.weights[last], **levels}}
        )

    def verdict(self, scores: Stream, levels: Weights, background_name: str | None) -> Verdict:
        chain = self.calibrated({**levels, "threshold": np.array(LEAST)})
        events = chain.run(scores, len(chain.recipe.stages) - 1)
        return verdict_of(chain.detections(events), background_name)


@dataclass(frozen=True)
class Fitter:
    clips: Sequence[Clip]
    background_name: str | None
    variants: Sequence[Variant]
    allowance: Allowance
    seed: int

    @classmethod
    def hearing(
        cls,
        clips: Sequence[Clip],
        recipe: Recipe,
        background_name: str | None,
        settings: ClassifierTraining,
        seed: int,
    ) -> Self:
        """Run the front end over the clips; with `fit_k`, once for each of `K_CHOICES`."""
        classes = tuple(sorted({clip.label for clip in clips} - {background_name}))
        chains, fork = _chains(recipe, classes, settings.fit_k)
        rate_hz, first = chains[0].entry_rate_hz, learners(recipe)[0]
        usual_s = min(float(np.median([clip.duration_s for clip in clips])), _BACKGROUND_S)
        copies = min(settings.copies, _MOST_COPIES // len(clips))

        def hear(audio: Floats, target: int, group: str, synthetic: bool) -> list[_Heard]:
            shared, heard = chains[0].hear(audio, fork), []
            for stream in (chain.run(shared, fork, first) for chain in chains):
                rows = stream.values.astype(np.float32)
                targets = np.full(len(rows), target, np.int8)
                heard.append((stream.holding(rows), Example(rows, targets, group, None, synthetic)))
            return heard

        def hear_clip(index: int) -> list[list[_Heard]]:
            clip, rng = clips[index], np.random.default_rng([seed, index])
            audio = clip.audio(rate_hz)
            target = classes.index(clip.label) if clip.label in classes else BACKGROUND
            versions = [audio, *(altered(rng, audio, rate_hz) for _ in range(copies))]
            return [hear(each, target, clip.group, each is not audio) for each in versions]

        def hear_background(index: int) -> list[_Heard]:
            audio = background(seed, index, duration_s=usual_s, rate_hz=rate_hz)
            return hear(audio, BACKGROUND, f"\0synthesized {index}", True)

        heard = in_parallel(hear_clip, range(len(clips)), "Listening")
        backgrounds = range(_BACKGROUNDS if settings.synthetic_background else 0)
        quiet = in_parallel(hear_background, backgrounds, "Synthesizing")
        originals = [versions[0] for versions in heard]
        altered_copies = [each for versions in heard for each in versions[1:]]
        variants = [
            Variant(
                chain,
                streams=[each[index][0] for each in originals],
                examples=[each[index][1] for each in originals + quiet],
                copies=[each[index][1] for each in altered_copies],
            )
            for index, chain in enumerate(chains)
        ]
        return cls(clips, background_name, variants, settings, seed)

    def fit(self, left_out: Collection[str] = ()) -> Fitted:
        """Everything that learns from labels, Greenwood's k included, without some groups."""
        examples = [e for e in self.variants[0].examples if e.group not in left_out]
        if not any((example.targets >= 0).any() for example in examples):
            raise EarpostError(
                f"{self.variants[0].chain.recipe.name} heard no call. Try another preset."
            )
        best = max(self.variants, key=lambda variant: variant.separation(left_out))
        early: list[Example] = []
        late = [*best.copies]
        for example in best.examples:
            # Features are for telling classes apart, so background should not choose or scale them.
            quiet = len(best.chain.classes) > 1 and (example.targets == BACKGROUND).any()
            (late if quiet else early).append(example)
        fits = fit_chains(best.chain, early, [left_out], self.allowance, self.seed, late=late)
        return Fitted(next(fits), best.streams)


def _chains(recipe: Recipe, classes: tuple[str, ...], fit_k: bool) -> tuple[list[Chain], int]:
    """The chains to choose from, and the stage at which they part."""
    decide, fork, recipes = recipe.stages[-1], learners(recipe)[0], [recipe]
    assert isinstance(decide, Decide)
    for index, stage in enumerate(recipe.stages[:fork]):
        if fit_k and len(classes) > 1 and isinstance(stage, Filters) and stage.scale == "greenwood":
            choices = dict.fromkeys([stage.k, *K_CHOICES])
            fork, recipes = index, [recipe.changed(stage.kind, k=k) for k in choices]
    weights = {len(recipe.stages) - 1: {**UNCALIBRATED, "places": decide.places(classes)}}
    return [Chain(each, classes, weights) for each in recipes], fork
