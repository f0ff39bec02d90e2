"""Teaching a detector the sounds of a site, from audio that holds no calls.

The audio is split in two. A net is tuned on each half, among rehearsed calls, and scores the other
half. Those scores set the threshold and pick out the sounds that may be real calls after all. The
final net is then tuned on everything but those sounds.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from earpost.annotations import Dataset, total_s
from earpost.chain import Chain
from earpost.detection.operating import threshold_of
from earpost.io.audio.reading import AudioPaths
from earpost.learning.net.descent import SOMEWHERE, TUNING_RATE
from earpost.learning.net.mixing import Variety
from earpost.learning.net.narrow import rounded
from earpost.learning.net.sounds import Library, Sound
from earpost.model import Model
from earpost.scoring.events import Tally
from earpost.stages.layered import matrices_of, with_matrices
from earpost.stages.narrow_net import NarrowNet
from earpost.stored_model import StoredModel
from earpost.training.detector.listening import net_index
from earpost.training.detector.rehearsal import rehearsal_sounds
from earpost.training.detector.scenes import SceneTrainer, mixes
from earpost.training.detector.settings import DetectorTraining
from earpost.training.detector.site_audio import HALVES, SiteAudio, listen_at_site
from earpost.training.detector.site_check import SiteCheck, Suspect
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
_SYNTHETIC_HOURS = 4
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
    site, known = SiteAudio.of(model, recordings, seed), _known_sounds(chain, seed)
    halves = _tuned(chain, known, site.taught({}), [{half} for half in HALVES], steps, seed)
    before = SiteCheck.of(dict.fromkeys(HALVES, chain), site.heard, known)
    after = SiteCheck.of(dict(zip(HALVES, halves, strict=True)), site.heard, known)
    last = len(chain.recipe.stages) - 1
    old_tally = before.tally(chain.weights[last])
    # The net has trained on the calls that it carries, so losing any of those means losing more
    # new ones. Synthesized calls are new to it, and show the cost as it is.
    may_lose = _MOST_LOST if chain.recipe.training.get("synthesizer") else 0
    events = after.operating_point(chain.weights[last], old_tally.recall, may_lose)
    suspects = after.suspects(events)
    (final,) = _tuned(chain, known, site.taught(suspects), [set()], steps, seed)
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


def _known_sounds(chain: Chain, seed: int) -> list[Sound]:
    """The calls and background that the model carries, and those that its recipe synthesizes."""
    settings = chain.recipe.training_as(DetectorTraining)
    hours = min(settings.synthetic_hours, _SYNTHETIC_HOURS)
    settings = DetectorTraining(synthesizer=settings.synthesizer, synthetic_hours=hours)
    sounds = rehearsal_sounds(chain.weights[net_index(chain)])
    sounds += synthesized(chain, settings, seed + 1, partial(listen_at_site, chain))
    # Sorting puts the calls of each class together, so that both halves get some of each.
    sounds.sort(key=lambda sound: (sound.targets >= SOMEWHERE).any(axis=0).tolist())
    return [replace(sound, group=HALVES[index % 2]) for index, sound in enumerate(sounds)]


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
