"""The scores that excerpts got from fits that had not heard them, and the events in those scores.
Both a detector's threshold and its validation figures come from these."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from earpost.annotations import Detection
from earpost.chain import Chain
from earpost.dsp.arrays import Floats, Weights
from earpost.learning.examples import BACKGROUND, IGNORED
from earpost.learning.net.descent import ABSENT, SOMEWHERE
from earpost.learning.net.sounds import Sound
from earpost.scoring.events import overlap, within
from earpost.stages.events import EventForming
from earpost.training.detector.excerpts import Excerpt
from earpost.training.detector.listening import background_index, levels_of
from earpost_sim.stream import Stream

_LOWEST_SCORE = -128  #: no raw score lies under this
#: In samples. No excerpt is as long as a slot, and no event is as long as the lead before it.
_SLOT, _LEAD = 2**40, 2**30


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
        pairs = zip(self._smoothed, self.scored, strict=True)
        checked = (scores[each.targets != IGNORED] for scores, each in pairs)
        return np.array([scores.max(axis=0, initial=_LOWEST_SCORE) for scores in checked])

    def detections(self, events: Weights) -> list[tuple[Excerpt, list[Detection]]]:
        """Each excerpt with its detections, when the events stage has these weights."""
        stage, source = self.events_stage, self.chain.shapes[-2]
        formed = msgspec.structs.replace(stage, smooth_s=0).run(self._all_scores, source, events)
        owners, starts = np.divmod(formed.at, _SLOT)
        # No event reaches back before the start of its excerpt.
        starts -= _LEAD
        formed.values[:, 2] += np.minimum(starts, 0)
        kept = np.flatnonzero(formed.values[:, 2] >= stage.timing(source).shortest)
        kept = kept[np.argsort(owners[kept], kind="stable")]
        by_excerpt = np.split(kept, np.searchsorted(owners[kept], range(1, len(self.scored))))
        found = []
        for each, rows in zip(self.scored, by_excerpt, strict=True):
            own = Stream(formed.values[rows], step=0, marks=np.maximum(starts[rows], 0))
            detections = _counted(each.excerpt, self.chain.detections(own)) if len(rows) else []
            found.append((each.excerpt, detections))
        return found

    @cached_property
    def _smoothed(self) -> list[Floats]:
        rows = self.events_stage.smooth(self.chain.shapes[-2])
        scores = (each.scores.values.astype(float) for each in self.scored)
        return [uniform_filter1d(each, rows, axis=0, mode="nearest") for each in scores]

    @cached_property
    def _all_scores(self) -> Stream:
        """The smoothed scores of all excerpts as one stream, each in a slot of time of its own.
        One run of the events stage over that is far quicker than a run for each short clip."""
        times = [index * _SLOT + _LEAD + each.scores.at for index, each in enumerate(self.scored)]
        step = self.chain.shapes[-2].step
        return Stream(np.concatenate(self._smoothed), step, marks=np.concatenate(times))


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


def _counted(excerpt: Excerpt, detections: Sequence[Detection]) -> list[Detection]:
    """Those in checked time. In a labelled clip, only the best of the clip's class counts."""
    found = within(detections, excerpt.checked, excerpt.partly_checked)
    for label in excerpt.labels if excerpt.by_clip else ():
        own = [x for x in found if x.name == label.name and overlap(x.span, label.span)]
        if own:
            best = max(own, key=lambda x: x.score)
            found = [x for x in found if x not in own]
            found.append(replace(best, start_s=label.start_s, end_s=label.end_s))
    return found
