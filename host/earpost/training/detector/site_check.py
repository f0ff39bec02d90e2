"""Measuring a detector by its false alarms at a site and by the rehearsed calls that it finds."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import find_objects, label
from scipy.special import expit, logit

from earpost.annotations import Detection, Label
from earpost.chain import Chain
from earpost.dsp.arrays import Weights
from earpost.learning.net.descent import SOMEWHERE
from earpost.learning.net.sounds import Sound
from earpost.scoring.events import Tally, overlap
from earpost.scoring.validation import DetectorValidation, OperatingPoint
from earpost.training.detector.excerpts import Excerpt, no_audio
from earpost.training.detector.held_out import HeldOut, scored_sounds
from earpost.training.detector.listening import background_index

GOAL_PER_HOUR = 1.0
MOST_SUSPECTS = 10
_SHIFTS = np.arange(-4, 4, 1 / 16)  #: of the thresholds, in log odds


@dataclass(frozen=True)
class Suspect(Detection):
    file: str


@dataclass(frozen=True)
class SiteCheck:
    """Each method takes the weights of the events stage."""

    site: HeldOut
    calls: HeldOut

    @classmethod
    def of(
        cls,
        chains: Mapping[str, Chain],
        site: Sequence[tuple[Excerpt, Sound]],
        known: Sequence[Sound],
    ) -> Self:
        """Score every sound by the chain that is named after its group."""
        chain = next(iter(chains.values()))
        called = [(_labelled(chain, x), x) for x in known if (x.targets >= SOMEWHERE).any()]

        def scored(heard: Sequence[tuple[Excerpt, Sound]]) -> HeldOut:
            parts = (
                scored_sounds(fit, (pair for pair in heard if pair[1].group == group))
                for group, fit in chains.items()
            )
            return HeldOut(chain, [each for part in parts for each in part])

        return cls(scored(site), scored(called))

    def tally(self, events: Weights, name: str | None = None) -> Tally:
        """The counts of one class, or of all."""
        total = Tally()
        for excerpt, found in self.site.detections(events):
            false = sum(name in (None, x.name) for x in found)
            total += Tally(false=false, seconds=excerpt.checked_s) * excerpt.weight
        for excerpt, found in self.calls.detections(events):
            for call in (x for x in excerpt.labels if name in (None, x.name)):
                heard = any(x.name == call.name and overlap(x.span, call.span) for x in found)
                total += Tally(calls=1, found=heard)
        return total

    def operating_point(self, events: Weights, old_recall: float, may_lose: float) -> Weights:
        """Move every class's threshold by the same log odds. Start from the highest that keeps
        `old_recall`, and go on up to meet the goal for false alarms, for as long as that loses no
        more than the share `may_lose` of the calls."""

        def shifted(index: int) -> Weights:
            threshold = expit(logit(events["threshold"]) + _SHIFTS[min(index, len(_SHIFTS) - 1)])
            return {**events, "threshold": np.array(np.round(threshold, 4).clip(0.001, 0.999))}

        def last_with(recall: float) -> int:
            fewer = bisect_left(indices, True, key=lambda i: self.tally(shifted(i)).recall < recall)
            return max(fewer - 1, 0)

        def is_quiet(index: int) -> bool:
            return self.tally(shifted(index)).false_per_hour <= GOAL_PER_HOUR

        indices = range(len(_SHIFTS))
        # Rehearsed calls are often all found over a wide range, which is no reason to go up.
        lowest = min(last_with(old_recall), int(np.searchsorted(_SHIFTS, 0)))
        highest = last_with(old_recall - may_lose)
        return shifted(bisect_left(indices, True, lowest, highest, key=is_quiet))

    def suspects(self, events: Weights) -> dict[Suspect, Excerpt]:
        """The best-scoring detections at the site, each with the excerpt that holds it."""
        found = {}
        for excerpt, detections in self.site.detections(events):
            for x in detections:
                start_s, end_s = excerpt.start_s + x.start_s, excerpt.start_s + x.end_s
                found[Suspect(max(start_s, 0), end_s, x.name, x.score, excerpt.file)] = excerpt
        best = sorted(found, key=lambda suspect: -suspect.score)[:MOST_SUSPECTS]
        return {suspect: found[suspect] for suspect in best}

    def validation(self, events: Weights) -> DetectorValidation:
        grid = np.round(expit(np.arange(-3, 7, 0.25)), 4).tolist()
        curve = []
        for threshold in sorted({*grid, float(events["threshold"].min())}):
            figures = self.tally({**events, "threshold": np.array(threshold)}).figures()
            curve.append(OperatingPoint(threshold, figures.recall, figures.false_per_hour))
        classes = self.site.chain.classes
        return DetectorValidation(
            **self.tally(events).as_dict(),
            by_class={name: self.tally(events, name).figures() for name in classes},
            curve=curve,
            folds=2,
            held_out="the site's audio, with rehearsed calls",
        )


def _labelled(chain: Chain, sound: Sound) -> Excerpt:
    """An excerpt with no audio, whose labels are the runs of rows that hold each call."""
    row_s = 1 / chain.shapes[background_index(chain)].per_s
    labels = [
        Label(rows.start * row_s, (rows.stop + 1) * row_s, name)
        for name, targets in zip(chain.classes, sound.targets.T, strict=True)
        for (rows,) in find_objects(label(targets >= SOMEWHERE)[0])
    ]
    return Excerpt(no_audio, len(sound.levels) * row_s, sound.group, tuple(labels))
