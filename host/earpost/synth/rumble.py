"""Elephant rumbles among engines and weather. docs/rumble.md gives the sources of the ranges."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import numpy as np
import soxr
from numpy.random import Generator

from earpost.annotations import Label
from earpost.dsp.arrays import Floats
from earpost.synth import channel, machines, noise
from earpost.synth.scene import Scene
from earpost.synth.sound import (
    Audio,
    Response,
    add,
    fade,
    filtered,
    gain,
    harmonics,
    log_uniform,
    low_pass,
    shaped_noise,
    unit,
    wander,
)
from earpost_codegen.errors import EarpostError

Maker: TypeAlias = Callable[[Generator, int, float], Audio]

NAME = "rumble"
BAND_HZ = (10.0, 250.0)
_RATE_HZ = 1000.0  #: sounds are made at this rate or less, then resampled
_SOUND_M_PER_S = 350.0

#: Each noise: its maker, its starts a minute, and its shortest and longest time in seconds.
NOISES: tuple[tuple[Maker, float, float, float], ...] = (
    (machines.generator, 0.15, 15, 120),
    (machines.car, 0.22, 15, 80),
    (machines.working_engine, 0.55, 18, 70),
    (machines.aircraft, 0.12, 20, 100),
    (machines.motor, 0.1, 8, 60),
    (machines.motor, 0.6, 2, 8),
    (machines.hum, 0.02, 60, 300),
    (noise.wind, 0.25, 3, 100),
    (noise.rain, 0.1, 5, 100),
    (noise.thunder, 0.15, 2, 12),
    (noise.rush, 0.2, 10, 60),
    (noise.rush, 1.2, 0.6, 8),
    (noise.knocks, 0.6, 0.5, 12),
    (noise.voice, 0.3, 1, 10),
)


def _contour(rng: Generator, samples: int, rate_hz: float, excited: bool) -> Audio:
    """A fundamental that arches or dips, leans and wavers."""
    t = np.linspace(0, 1, samples, dtype=np.float32)
    arch = np.sin(np.pi * t ** log_uniform(rng, 0.5, 1.8)).clip(0) ** rng.uniform(0.6, 1.5)
    reach = log_uniform(rng, 0.15, 0.6) if excited else log_uniform(rng, 0.04, 0.45)
    shape = reach * (rng.uniform(-0.6, 1) * (arch - 0.7) + rng.normal(-0.1, 0.45) * (t - 0.5))
    shape += reach * rng.uniform(0, 0.3) * wander(rng, samples, rng.uniform(0.3, 1.2) * rate_hz)
    jitter = log_uniform(rng, 0.003, 0.055)
    shape += jitter * wander(rng, samples, log_uniform(rng, 0.04, 0.2) * rate_hz)
    # Short calls tend to be higher, because many of them come from calves.
    typical_hz = (24 if excited else 18) * (samples / rate_hz / 3.5) ** -0.25
    centre_hz = np.clip(rng.lognormal(np.log(typical_hz), 0.25), 10, 42)
    return np.asarray(centre_hz * np.exp(shape), np.float32)


def _vocal_tract(rng: Generator, excited: bool) -> Response:
    """The resonances of a tube closed at one end: about 2 m by the trunk, 0.7 m by the mouth."""
    oral = rng.random() < (0.75 if excited else 0.15)
    length_m = log_uniform(rng, 0.38, 1.0) if oral else rng.uniform(1.6, 3.2)
    formants = np.array([1, 3, 5, 7]) * _SOUND_M_PER_S / (4 * length_m) * rng.lognormal(0, 0.12, 4)
    widths = np.sqrt(formants) * rng.uniform(0.8, 3, 4)
    peaks = gain(rng.normal(0, 5, 4) - rng.uniform(0, 10) * np.arange(4))
    floor = rng.uniform(0.02, 0.3)

    def response(hz: Floats) -> Floats:
        resonances = peaks / (1 + ((hz[:, None] - formants) / widths) ** 2)
        total: Floats = resonances.sum(axis=1) + floor * low_pass(hz, formants[0], 1)
        return total

    return response


def call(rng: Generator, samples: int, rate_hz: float, *, excited: bool = False) -> Audio:
    """One rumble as it leaves the animal, at unit RMS. An excited one is higher, sweeps further
    and mostly leaves by the mouth."""
    pitch_hz, tract = _contour(rng, samples, rate_hz, excited), _vocal_tract(rng, excited)
    source = np.zeros(samples, np.float32)
    for _ in range(2):
        tone = harmonics(rng, pitch_hz, rate_hz, gain(rng.normal(0, 4, 50)))
        source += tone * gain(3 * wander(rng, samples, rng.uniform(0.4, 2) * rate_hz))
    breath = rng.standard_normal(samples, np.float32) * gain(rng.uniform(-28, 0))
    envelope = fade(samples, rng.uniform(0.05, 0.4) * samples, rng.uniform(0.05, 0.45) * samples)
    # The upper harmonics come with the effort, so they start later and end sooner.
    dull = filtered(source, rate_hz, lambda hz: low_pass(hz, 60, 2))
    effort = envelope ** rng.uniform(0, 2)
    voiced = dull + effort * (source - dull + breath)
    return unit(filtered(voiced * envelope, rate_hz, tract))


def _bout(rng: Generator, rate_hz: float, easy: bool) -> Audio:
    """A call, or a few that overlap or follow at once, as the microphone would meet them."""
    excited = not easy and rng.random() < 0.22
    chances = [0.5, 0.3, 0.2] if excited else [0.8, 0.15, 0.05]
    calls = 1 if easy else rng.choice([1, 2, 3], p=chances)
    typical_s = (2.1 if excited else 3.9) / calls**0.3
    sound, start = np.zeros(round(11 * rate_hz), np.float32), 0
    end = 0
    for _ in range(calls):
        length_s = np.clip(rng.lognormal(np.log(typical_s), 0.55), 2.5 if easy else 0.9, 10)
        samples = round(length_s * rate_hz)
        if start + samples > len(sound):
            break
        add(sound, call(rng, samples, rate_hz, excited=excited) * gain(rng.uniform(-8, 0)), start)
        end = max(end, start + samples)
        start += round(samples * rng.uniform(0.2, 1.3))
    sound = sound[:end]
    if easy:
        return sound
    if rng.random() < 0.5:
        sound = channel.reverberant(rng, sound, rate_hz, rng.uniform(0.2, 1.5))[:end]
    if rng.random() < 0.55:
        sound = channel.distant(rng, sound, rate_hz, log_uniform(rng, 80 if excited else 30, 200))
    if rng.random() < 0.3:  # the animal moves as it calls
        stir = noise.wind if rng.random() < 0.85 else noise.rush
        sound = unit(sound) + stir(rng, end, rate_hz) * gain(rng.uniform(-20, -2))
    return sound * fade(end, 0.1 * rate_hz, 0.2 * rate_hz)


def background(rng: Generator, samples: int, rate_hz: float, noisiness: float) -> Audio:
    audio = noise.ambience(rng, samples, rate_hz)
    for maker, per_minute, least_s, most_s in NOISES:
        # Sounds may have begun before the scene did.
        lead = round(most_s * rate_hz)
        for _ in range(rng.poisson(noisiness * per_minute * (samples + lead) / rate_hz / 60)):
            length = round(log_uniform(rng, least_s, most_s) * rate_hz)
            start = int(rng.integers(-lead, samples))
            if start + length > 0:
                rise = min(log_uniform(rng, 0.05, 10) * rate_hz, length / 3)
                fall = min(log_uniform(rng, 0.05, 10) * rate_hz, length / 3)
                sound = maker(rng, length, rate_hz) * fade(length, rise, fall)
                add(audio, sound * gain(rng.triangular(-14, 0, 20)), start)
    return audio


def _lines_that_carry(hz: Floats) -> Floats:
    """How much a harmonic at each frequency counts towards making a call noticeable. Only the
    low harmonics of a far call reach the microphone, so a high one must be louder to count."""
    return np.interp(hz, [10, 15, 70, 130, 220, 240], [0, 1, 1, 0.65, 0.55, 0])


def add_calls(
    rng: Generator,
    audio: Audio,
    rate_hz: float,
    calls_per_minute: float,
    easy: bool,
    weight: Response = _lines_that_carry,
) -> Iterator[Label]:
    """Mix calls into `audio`, each at a random height above what lies under it. The height is
    that of the call's best harmonic, after `weight`."""
    if not calls_per_minute:
        return
    pause_s = max(60 / calls_per_minute - 7, 0.5)
    # A clip that was cut around a call may begin with it, or inside it.
    cut = not easy and rng.random() < 0.35
    start = round((rng.uniform(-0.8, 1.5) if cut else rng.exponential(pause_s)) * rate_hz)
    while start < len(audio):
        sound = _bout(rng, rate_hz, easy)
        end = start + len(sound)
        low, high = max(start, 0), min(end, len(audio))
        if high - low >= (1 if easy else 0.7) * len(sound):
            sound = sound[low - start : high - start]
            wanted_db = rng.uniform(22, 32) if easy else rng.triangular(6, 12, 32)
            found_db = channel.prominence_db(sound, audio[low:high], rate_hz, weight)
            audio[low:high] += sound * gain(wanted_db - found_db)
            yield Label(low / rate_hz, high / rate_hz, NAME, *BAND_HZ)
        start = end + round((3 + rng.exponential(pause_s)) * rate_hz)


def mishap(rng: Generator, audio: Audio, rate_hz: float, labels: Sequence[Label]) -> Audio:
    """Now and then a recorder hums, overloads, or drops out between calls."""
    if rng.random() < 0.08:
        audio = audio + machines.hum(rng, len(audio), rate_hz) * gain(rng.triangular(-15, -5, 60))
    if rng.random() < 0.03:
        limit = np.quantile(np.abs(audio), rng.uniform(0.5, 0.99))
        audio = audio.clip(-limit, limit)
    if rng.random() < 0.05:
        edges = [0, *(s for x in labels for s in (x.start_s, x.end_s)), len(audio) / rate_hz]
        gap = np.reshape(edges, (-1, 2))[rng.integers(len(labels) + 1)] * rate_hz
        low, high = np.sort(rng.uniform(gap[0], gap[1], 2)).astype(int)
        audio[low:high] *= rng.choice([0, 0.03])
    return audio


def scene(
    seed: int,
    *,
    duration_s: float,
    rate_hz: float,
    calls_per_minute: float = 3.0,
    noisiness: float = 1.0,
    easy: bool = False,
) -> Scene:
    """A labelled recording of rumbles, from close and rich down to one faint line.

    `noisiness` scales how often engines, weather and other noises come; 0 leaves the ambience.
    `easy` gives single loud calls, and a quarter of the noises.
    """
    if not (duration_s > 0 and rate_hz >= 200 and calls_per_minute >= 0 and noisiness >= 0):
        raise EarpostError(
            f"Cannot make a scene of {duration_s} s at {rate_hz} Hz with {calls_per_minute} calls "
            f"a minute and noisiness {noisiness}. Ask for 200 Hz or more, and nothing negative."
        )
    rng = np.random.default_rng(seed)
    made_hz = min(rate_hz, _RATE_HZ)
    samples = max(int(np.ceil(duration_s * made_hz)), 1)
    audio = background(rng, samples, made_hz, noisiness * (0.25 if easy else rng.uniform(0.3, 1.7)))
    labels = tuple(add_calls(rng, audio, made_hz, calls_per_minute, easy))
    audio = unit(channel.microphone(rng, audio, made_hz))
    if not easy:
        audio = mishap(rng, audio, made_hz, labels)
    if made_hz != rate_hz:
        audio = soxr.resample(np.pad(audio, (0, 1)), made_hz, rate_hz)
        # Without a floor of its own, the band above the sounds would be digital silence.
        audio += 0.03 * shaped_noise(rng, len(audio), rate_hz, lambda hz: low_pass(hz, 500, 0.5))
    peak = gain(rng.uniform(-20, -6) if easy else rng.uniform(-55, -3))
    audio *= peak / max(np.abs(audio).max(), 1)
    return Scene(audio[: round(duration_s * rate_hz)], rate_hz, labels)
