"""The synthesized scenes that a recipe asks to be trained on."""

import logging
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from math import ceil
from pkgutil import iter_modules
from typing import TypeVar

import soxr

from earpost import synth
from earpost.chain import Chain
from earpost.dsp.arrays import Floats
from earpost.parallel import in_parallel
from earpost.synth import Scene
from earpost.training.detector.excerpts import Excerpt
from earpost.training.detector.settings import DetectorTraining
from earpost_codegen.errors import EarpostError

_SCENE_S = 60.0
_GROUP = "\0synthetic"  #: the group of synthesized scenes, which no file name can equal

T = TypeVar("T")


def synthesized(
    chain: Chain, settings: DetectorTraining, seed: int, take: Callable[[Excerpt, Floats], T]
) -> list[T]:
    """What `take` makes of each scene of the recipe's synthesizer, and of its audio."""
    if settings.synthesizer is None:
        return []
    make, sound = _synthesizer(settings.synthesizer)
    named = [name for name in chain.classes if sound in name.lower()]
    suited = named or chain.classes
    if len(suited) > 1:
        logging.getLogger(__name__).warning(
            f"Training without synthesized scenes: calls could be any of {', '.join(suited)}. "
            f"To use them, give one class alone a name with {sound!r} in it."
        )
        return []

    def scene(index: int) -> T:
        # Small seeds are left to tests and demonstrations, which must not have been trained on.
        made = make((seed + 1 << 32) + index, duration_s=_SCENE_S, rate_hz=chain.entry_rate_hz)
        labels = tuple(replace(label, name=suited[0]) for label in made.labels)
        return take(excerpt_of(replace(made, labels=labels)), made.audio)

    return in_parallel(
        scene, range(ceil(3600 * settings.synthetic_hours / _SCENE_S)), "Synthesizing"
    )


def excerpt_of(scene: Scene, group: str = _GROUP) -> Excerpt:
    def load(rate_hz: float) -> Floats:
        if rate_hz == scene.rate_hz:
            return scene.audio
        resampled: Floats = soxr.resample(scene.audio, scene.rate_hz, rate_hz)
        return resampled

    return Excerpt(load, len(scene.audio) / scene.rate_hz, group, scene.labels)


def _synthesizer(name: str) -> tuple[Callable[..., Scene], str]:
    """The `scene` function of the module `earpost.synth.<name>`, and the `NAME` of its sound."""
    names = [each.name for each in iter_modules(synth.__path__)]
    modules = {each: import_module(f"{synth.__name__}.{each}") for each in names}
    known = {each: module for each, module in modules.items() if hasattr(module, "scene")}
    if name not in known:
        raise EarpostError(f"no synthesizer {name!r} in [training]. Try: {', '.join(known)}.")
    return known[name].scene, known[name].NAME
