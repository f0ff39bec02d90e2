"""A site's audio as `adapt` learns from it: a sample in two halves, and scenes of its sounds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from earpost.annotations import Recording, Span
from earpost.chain import Chain
from earpost.detection import detect_file
from earpost.dsp.arrays import Floats
from earpost.learning.net.descent import UNKNOWN
from earpost.learning.net.sounds import Sound
from earpost.parallel import in_parallel
from earpost.scoring.events import overlap
from earpost.stored_model import StoredModel
from earpost.training.detector.excerpts import Excerpt, during, excerpts_of
from earpost.training.detector.listening import listen, net_index
from earpost.training.detector.site_check import Suspect
from earpost.training.detector.site_scenes import SLOT_S, SOUNDS_A_SCENE, site_scene

HALVES = ("first half", "second half")
_EXCERPT_S = 60
_HOURS = 2  #: the most audio with detections to train on, and the most without
_MOST_SCENES = 150  #: for each half
_USES = 3  #: how many scenes an excerpt is laid into, if there is room


@dataclass(frozen=True)
class _SiteScene:
    sound: Sound
    pieces: Sequence[tuple[Excerpt, Span]]  #: where the sound in each slot came from

    def sparing(self, spared: Mapping[Suspect, Excerpt], row_s: float) -> Sound:
        """The scene, in which the slots that hold any of the `spared` sounds teach nothing."""
        slots = [
            (index * SLOT_S, (index + 1) * SLOT_S)
            for index, (source, piece) in enumerate(self.pieces)
            if any(overlap(piece, span) for span in _spans_in(source, spared))
        ]
        return _unknown_during(self.sound, slots, row_s)


@dataclass(frozen=True)
class SiteAudio:
    """Each sound's group is one of HALVES."""

    heard: Sequence[tuple[Excerpt, Sound]]
    scenes: Sequence[_SiteScene]
    row_s: float

    @classmethod
    def of(cls, model: StoredModel, recordings: Sequence[Recording], seed: int) -> Self:
        chain, excerpts = Chain.of(model), _halved(_excerpts(model, recordings, seed))
        sounds = in_parallel(partial(listen_at_site, chain), excerpts, "Listening")
        heard = [pair for pair in zip(excerpts, sounds, strict=True) if len(pair[1].levels)]
        scenes = _scenes(chain, [excerpt for excerpt, _ in heard], seed)
        return cls(heard, scenes, 1 / chain.shapes[net_index(chain)].per_s)

    def taught(self, spared: Mapping[Suspect, Excerpt]) -> list[Sound]:
        """The excerpts and the scenes as background, but for the `spared` sounds."""
        own = [_unknown_during(sound, _spans_in(x, spared), self.row_s) for x, sound in self.heard]
        return own + [scene.sparing(spared, self.row_s) for scene in self.scenes]


def _spans_in(excerpt: Excerpt, spared: Mapping[Suspect, Excerpt]) -> list[Span]:
    own = (suspect for suspect, holder in spared.items() if holder is excerpt)
    return [(x.start_s - excerpt.start_s - 1, x.end_s - excerpt.start_s + 1) for x in own]


def _unknown_during(sound: Sound, spans: Sequence[Span], row_s: float) -> Sound:
    inside = during(row_s * np.arange(len(sound.targets), dtype=float), spans)
    return replace(sound, targets=np.where(inside[:, None], np.int8(UNKNOWN), sound.targets))


def _excerpts(model: StoredModel, recordings: Sequence[Recording], seed: int) -> list[Excerpt]:
    """A bounded sample of the audio, in which the model's present false alarms are kept first."""

    def marked(recording: Recording) -> Recording:
        return replace(
            recording, rejected=tuple(x.span for x in detect_file(model, recording.path))
        )

    found = in_parallel(marked, recordings, "Detecting")
    return excerpts_of(found, length_s=_EXCERPT_S, hours=_HOURS, seed=seed)


def _halved(excerpts: Sequence[Excerpt]) -> list[Excerpt]:
    """Deal whole recordings to the two halves. A few long ones are each cut in the middle."""
    by_recording: dict[str, list[Excerpt]] = {}
    for excerpt in excerpts:
        by_recording.setdefault(excerpt.group, []).append(excerpt)
    runs = list(by_recording.values())
    if len(runs) < 6:
        runs = [part for run in runs for part in (run[: len(run) // 2], run[len(run) // 2 :])]
    seconds, halved = dict.fromkeys(HALVES, 0.0), []
    for run in runs:
        half = min(HALVES, key=seconds.__getitem__)
        seconds[half] += sum(excerpt.duration_s for excerpt in run)
        halved += [replace(excerpt, group=half) for excerpt in run]
    return halved


def listen_at_site(chain: Chain, excerpt: Excerpt, audio: Floats | None = None) -> Sound:
    """What the model reported is not marked as hard, because it may be a real call."""
    return listen(chain, replace(excerpt, rejected=()), audio, edge_s=1.0)


def _scenes(chain: Chain, excerpts: Sequence[Excerpt], seed: int) -> list[_SiteScene]:
    """Scenes of the site's sounds, each from one half alone."""
    rng, plans = np.random.default_rng(seed), []
    for half in HALVES:
        own = [excerpt for excerpt in excerpts if excerpt.group == half]
        order = np.concatenate([rng.permutation(len(own)) for _ in range(_USES)])
        for first in range(0, len(order), SOUNDS_A_SCENE)[:_MOST_SCENES]:
            sources = [own[index] for index in order[first : first + SOUNDS_A_SCENE]]
            plans.append((own[rng.integers(len(own))], sources))

    def make(number: int) -> _SiteScene:
        bed, sources = plans[number]
        scene_rng = np.random.default_rng([seed, number])
        audio, spans = site_scene(scene_rng, bed, sources, chain.entry_rate_hz)
        sound = listen_at_site(chain, replace(bed, checked=None), audio)
        return _SiteScene(sound, list(zip(sources, spans, strict=True)))

    return in_parallel(make, range(len(plans)), "Laying the sounds into scenes")
