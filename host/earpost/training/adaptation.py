"""Teaching a detector the sounds of a site, from audio that holds no calls.

The audio is split in two. A net is tuned on each half, among rehearsed calls, and scores the other
half. Those scores set the threshold and pick out the sounds that may be real calls after all. The
final net is then tuned on everything but those sounds.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from earpost.annotations import Dataset, Recording, Span, total_s
from earpost.chain import Chain
from earpost.detection import detect_file
from earpost.detection.operating import threshold_of
from earpost.dsp.arrays import Floats
from earpost.io.audio.reading import AudioPaths
from earpost.learning.net.descent import SOMEWHERE, TUNING_RATE, UNKNOWN
from earpost.learning.net.mixing import Variety
from earpost.learning.net.narrow import rounded
from earpost.learning.net.sounds import Library, Sound
from earpost.model import Model
from earpost.parallel import in_parallel
from earpost.scoring.events import Tally, overlap
from earpost.stages.layered import matrices_of, with_matrices
from earpost.stages.narrow_net import NarrowNet
from earpost.stored_model import StoredModel
from earpost.training.detector.excerpts import Excerpt, during, excerpts_of
from earpost.training.detector.listening import background_index, levels_of, net_index, sound_of
from earpost.training.detector.rehearsal import rehearsal_sounds
from earpost.training.detector.scenes import SceneTrainer, mixes
from earpost.training.detector.settings import DetectorTraining
from earpost.training.detector.site_check import SiteCheck, Suspect
from earpost.training.detector.site_scenes import SLOT_S, SOUNDS_A_SCENE, site_scene
from earpost.training.detector.synthetic import synthesized
from earpost.training.recordings import with_background
from earpost.wording import length
from earpost_codegen.errors import EarpostError

STEPS = 400
#: How far the weights go from the old net's to the tuned one's. Stopping short keeps the faint
#: calls that tuning forgets, and nearly all that it learnt (Wortsman and others 2022).
_TUNED_SHARE = 0.7
LEAST_AUDIO_S = 120
_MOST_LOST = 0.03  #: the share of calls that may be given up for fewer false alarms
_EXCERPT_S = 60
_HOURS = 2  #: the most audio with detections to train on, and the most without
_SYNTHETIC_HOURS = 4
_MOST_SCENES = 150  #: for each half
_USES = 3  #: how many scenes an excerpt is laid into, if there is room
_HALVES = ("first half", "second half")
#: Synthesized scenes were varied as audio. Varying them again in bands would blur their lines.
_AS_SYNTHESIZED = Variety(
    calls=0.45,
    alone=0.8,
    second_call=0,
    strangers=0.05,
    distant=0,
    elsewhere=0,
    other_recorder=0,
    pitch=0,
    speed=0,
    noisier_db=0,
)


@dataclass(frozen=True, repr=False)
class Adaptation:
    """The adapted model, and both models' figures on audio that the tuning had not heard. The
    calls in those figures are rehearsed ones, and the false alarms are the site's."""

    model: Model
    before: Tally
    after: Tally
    old_threshold: float
    #: The sounds most like calls, the likeliest first. They were not taught as background.
    suspects: tuple[Suspect, ...]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """A row for each of `suspects`."""
        return (vars(suspect) for suspect in self.suspects)

    def __repr__(self) -> str:
        lines = [
            f"On {length(self.after.seconds)} of the site's audio, each half held out in turn:"
        ]
        for name, tally, threshold in (
            ("before", self.before, self.old_threshold),
            ("after", self.after, threshold_of(self.model)),
        ):
            lines.append(
                f"  {name:6}  {tally.false:.0f} false alarms ({tally.false_per_hour:.1f} an hour) "
                f"and {tally.recall:.0%} of the rehearsed calls found, at threshold {threshold:.3f}"
            )
        if self.after.false > self.before.false:
            lines.append("Adapting did not help here. Keep the old model, or give more audio.")
        if self.suspects:
            lines.append("Listen to these, which are most like calls and were not taught against:")
            lines += [
                f"  {x.file} at {x.start_s:.1f} s: {x.name}, score {x.score:.2f}"
                for x in self.suspects
            ]
        return "\n".join(lines)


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


def _spans_in(excerpt: Excerpt, spared: Mapping[Suspect, Excerpt]) -> list[Span]:
    own = (suspect for suspect, holder in spared.items() if holder is excerpt)
    return [(x.start_s - excerpt.start_s - 1, x.end_s - excerpt.start_s + 1) for x in own]


def _unknown_during(sound: Sound, spans: Sequence[Span], row_s: float) -> Sound:
    inside = during(row_s * np.arange(len(sound.targets), dtype=float), spans)
    return replace(sound, targets=np.where(inside[:, None], np.int8(UNKNOWN), sound.targets))


def adapt(
    model: StoredModel, audio: AudioPaths, *, seed: int = 0, steps: int = STEPS
) -> Adaptation:
    """Tune a detector against the sounds in `audio`, which should hold few calls or none.

    The threshold is the one that finds as many calls as before. It is raised towards one false
    alarm an hour for as long as that loses no stored call, or 3 synthesized ones in 100.
    """
    chain = _adaptable(model)
    recordings = with_background(Dataset((), ()), audio).recordings
    audio_s = sum(total_s(each.checked_spans) for each in recordings)
    if audio_s < LEAST_AUDIO_S:
        raise EarpostError(
            f"there is only {length(audio_s)} of audio, too little to tune on one half and test on "
            f"the other. Give {length(LEAST_AUDIO_S)} at the least, and better a few nights."
        )
    excerpts = _halved(_excerpts(model, recordings, seed))
    own = in_parallel(partial(_listen, chain), excerpts, "Listening")
    site = [pair for pair in zip(excerpts, own, strict=True) if len(pair[1].levels)]
    scenes = _scenes(chain, [excerpt for excerpt, _ in site], seed)
    known = _known_sounds(chain, seed)

    def tuned(left_out: Sequence[set[str]], spared: Mapping[Suspect, Excerpt]) -> list[Chain]:
        row_s = 1 / chain.shapes[background_index(chain)].per_s
        taught = [_unknown_during(sound, _spans_in(x, spared), row_s) for x, sound in site]
        taught += [scene.sparing(spared, row_s) for scene in scenes]
        return _tuned(chain, known, taught, left_out, steps, seed)

    halves = dict(zip(_HALVES, tuned([{half} for half in _HALVES], {}), strict=True))
    before = SiteCheck.of(dict.fromkeys(_HALVES, chain), site, known)
    after = SiteCheck.of(halves, site, known)
    last = len(chain.recipe.stages) - 1
    old_tally = before.tally(chain.weights[last])
    # The net has trained on the calls that it carries, so losing any of those means losing more
    # new ones. Synthesized calls are new to it, and show the cost as it is.
    may_lose = _MOST_LOST if chain.recipe.training.get("synthesizer") else 0
    events = after.operating_point(chain.weights[last], old_tally.recall, may_lose)
    suspects = after.suspects(events)
    (final,) = tuned([set()], suspects)
    adapted = replace(final, weights={**final.weights, last: events})
    return Adaptation(
        model=Model.of(adapted.quantize(after.validation(events))),
        before=old_tally,
        after=after.tally(events),
        old_threshold=threshold_of(model),
        suspects=tuple(suspects),
    )


def _adaptable(model: StoredModel) -> Chain:
    if model.task == "detect" and mixes(model.recipe):
        chain = Chain.of(model)
        stored = rehearsal_sounds(chain.weights[net_index(chain)])
        if stored or model.recipe.training.get("synthesizer"):
            return chain
    raise EarpostError(
        f"this {model.name} model holds no calls to rehearse, as older models and those without a "
        "streaming net do not. Train it again from its labelled folder, and give the site's audio "
        "with --background. For elephants, adapt the built-in model, `rumble`."
    )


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
    seconds, halved = dict.fromkeys(_HALVES, 0.0), []
    for run in runs:
        half = min(_HALVES, key=seconds.__getitem__)
        seconds[half] += sum(excerpt.duration_s for excerpt in run)
        halved += [replace(excerpt, group=half) for excerpt in run]
    return halved


def _listen(chain: Chain, excerpt: Excerpt, audio: Floats | None = None) -> Sound:
    """What the model reported is not marked as hard, because it may be a real call."""
    levels = levels_of(chain, excerpt.load(chain.entry_rate_hz) if audio is None else audio)
    return sound_of(chain, replace(excerpt, rejected=()), levels, edge_s=1.0)


def _scenes(chain: Chain, excerpts: Sequence[Excerpt], seed: int) -> list[_SiteScene]:
    """Scenes of the site's sounds, each from one half alone."""
    rng, plans = np.random.default_rng(seed), []
    for half in _HALVES:
        own = [excerpt for excerpt in excerpts if excerpt.group == half]
        order = np.concatenate([rng.permutation(len(own)) for _ in range(_USES)])
        for first in range(0, len(order), SOUNDS_A_SCENE)[:_MOST_SCENES]:
            sources = [own[index] for index in order[first : first + SOUNDS_A_SCENE]]
            plans.append((own[rng.integers(len(own))], sources))

    def make(number: int) -> _SiteScene:
        bed, sources = plans[number]
        scene_rng = np.random.default_rng([seed, number])
        audio, spans = site_scene(scene_rng, bed, sources, chain.entry_rate_hz)
        sound = _listen(chain, replace(bed, checked=None), audio)
        return _SiteScene(sound, list(zip(sources, spans, strict=True)))

    return in_parallel(make, range(len(plans)), "Laying the sounds into scenes")


def _known_sounds(chain: Chain, seed: int) -> list[Sound]:
    """The calls and background that the model carries, and those that its recipe synthesizes."""
    settings = chain.recipe.training_as(DetectorTraining)
    hours = min(settings.synthetic_hours, _SYNTHETIC_HOURS)
    settings = DetectorTraining(synthesizer=settings.synthesizer, synthetic_hours=hours)
    sounds = rehearsal_sounds(chain.weights[net_index(chain)])
    sounds += synthesized(chain, settings, seed + 1, partial(_listen, chain))
    # Sorting puts the calls of each class together, so that both halves get some of each.
    sounds.sort(key=lambda sound: (sound.targets >= SOMEWHERE).any(axis=0).tolist())
    return [replace(sound, group=_HALVES[index % 2]) for index, sound in enumerate(sounds)]


def _tuned(
    chain: Chain,
    known: Sequence[Sound],
    site: Sequence[Sound],
    left_out: Sequence[set[str]],
    steps: int,
    seed: int,
) -> list[Chain]:
    """A tuned chain for each set of groups to leave out. However much there is of either, the
    site's sounds and the known ones are drawn equally often."""
    index = net_index(chain)
    net, learnt = chain.recipe.stages[index], chain.weights[index]
    assert isinstance(net, NarrowNet)
    weight = sum(len(x.levels) for x in known) / max(sum(len(x.levels) for x in site), 1)
    library = Library([*known, *(replace(sound, weight=weight) for sound in site)])
    layers = net.fitted_layers(chain.shapes[index], learnt)
    variety = _AS_SYNTHESIZED if chain.recipe.training.get("synthesizer") else Variety()
    trainer = SceneTrainer(chain, layers, library, variety, steps, seed, learnt, TUNING_RATE / 2)

    def blended(fit: Chain) -> Chain:
        pairs = zip(matrices_of(learnt), matrices_of(fit.weights[index]), strict=True)
        matrices = [rounded(old + _TUNED_SHARE * (new - old)) for old, new in pairs]
        return replace(chain, weights={**chain.weights, index: with_matrices(learnt, matrices)})

    return list(map(blended, trainer.fit_each(left_out)))
