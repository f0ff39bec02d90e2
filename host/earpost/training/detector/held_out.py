"""The scores that excerpts got from fits that had not heard them, and the events in those scores.
Both a detector's threshold and its validation figures come from these."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d
from scipy.special import logit

from earpost.annotations import Detection
from earpost.chain import Chain
from earpost.dsp.arrays import Floats, Weights
from earpost.learning.examples import BACKGROUND, IGNORED
from earpost.learning.net.descent import ABSENT, SOMEWHERE
from earpost.learning.net.sounds import Sound
from earpost.scoring.events import overlap, within
from earpost.stages.events import EventForming
from earpost.stages.polyphonic import LOG_KNEE
from earpost.training.detector.excerpts import Excerpt
from earpost.training.detector.listening import background_index, levels_of
from earpost_sim.stream import Stream

_LOWEST_SCORE = -128  #: no raw score lies under this


@dataclass(frozen=True)
class Scored:
    """An excerpt with a classifier's raw scores, and the class that each row of them should get."""

    excerpt: Excerpt
    scores: Stream
    targets: NDArray[np.int8]


@dataclass(frozen=True)
class HeldOut:
    """`chain` is the final fit, and `scored` comes from the fits of its `folds`."""

    chain: Chain
    scored: Sequence[Scored]
    folds: int = 1
    least_cut: float = -np.inf  #: no threshold is set under this raw score

    @property
    def by_clip(self) -> bool:
        return self.scored[0].excerpt.by_clip

    @property
    def events_stage(self) -> EventForming:
        stage = self.chain.recipe.stages[-1]
        assert isinstance(stage, EventForming)
        return stage

    @cached_property
    def labelled(self) -> NDArray[np.bool_]:
        """(excerpts, classes): whether the excerpt has a label of the class."""
        names = [{label.name for label in each.excerpt.labels} for each in self.scored]
        return np.array([[name in own for name in self.chain.classes] for own in names])

    @cached_property
    def peaks(self) -> Floats:
        """(excerpts, classes): the best smoothed raw score in the time that somebody checked."""
        smooth, peaks = self.events_stage.smooth(self.chain.shapes[-2]), []
        for each in self.scored:
            means = uniform_filter1d(each.scores.values, smooth, axis=0, mode="nearest")
            peaks.append(means[each.targets != IGNORED].max(axis=0, initial=_LOWEST_SCORE))
        return np.array(peaks, float)


def scored_sounds(chain: Chain, heard: Iterable[tuple[Excerpt, Sound]]) -> list[Scored]:
    """Score each sound as if it were a file of its own."""
    no_rows, scored = levels_of(chain, np.zeros(0)), []
    for excerpt, sound in heard:
        levels = no_rows.holding(np.asarray(sound.levels, np.float32))
        scores = chain.run(levels, background_index(chain), -1)
        known = sound.targets[:: scores.step // levels.step]
        surest = known.max(axis=1)
        others = np.where(surest == ABSENT, BACKGROUND, IGNORED)
        targets = np.where(surest >= SOMEWHERE, known.argmax(axis=1), others)
        scored.append(Scored(excerpt, scores, targets.astype(np.int8)))
    return scored


def detections_in(scored: Iterable[Scored], chain: Chain, events: Weights) -> list[list[Detection]]:
    """Each excerpt's detections, when the chain's last stage has the weights `events`."""
    stage, source, lowest = chain.recipe.stages[-1], chain.shapes[-2], _lowest_active(events)
    return [
        _counted(each.excerpt, chain.detections(stage.run(each.scores, source, events)))
        if each.scores.values.max(initial=-np.inf) >= lowest
        else []
        for each in scored
    ]


def _counted(excerpt: Excerpt, detections: Sequence[Detection]) -> list[Detection]:
    """Those in checked time. In a labelled clip, only the best of the clip's class counts."""
    found = within(detections, excerpt.checked)
    for label in excerpt.labels if excerpt.by_clip else ():
        own = [x for x in found if x.name == label.name and overlap(x.span, label.span)]
        if own:
            best = max(own, key=lambda x: x.score)
            found = [x for x in found if x not in own]
            found.append(replace(best, start_s=label.start_s, end_s=label.end_s))
    return found


def _lowest_active(events: Weights) -> float:
    """A raw score under which no event can start."""
    log_odds = logit(events["threshold"])
    # Beyond its knee a score falls four times more slowly, so this errs low.
    log_odds -= 3 * np.maximum(-log_odds - LOG_KNEE, 0)
    cut = (log_odds - events["offset"]) / events["slope"]
    return float(np.min(np.minimum(events["hold"], cut)))
