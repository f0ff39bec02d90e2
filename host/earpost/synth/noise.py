"""Weather and other noises. Each maker takes `(rng, samples, rate_hz)` and gives unit RMS."""

import numpy as np
from numpy.random import Generator

from earpost.synth.sound import (
    Audio,
    add,
    colour,
    fade,
    filtered,
    gain,
    harmonics,
    high_pass,
    log_uniform,
    low_pass,
    shaped_noise,
    unit,
    wander,
)


def ambience(rng: Generator, samples: int, rate_hz: float) -> Audio:
    """The steady floor of a site, from white to brown, slowly swelling."""
    floor = shaped_noise(rng, samples, rate_hz, colour(rng, rng.uniform(-7, 1), rng.uniform(0, 4)))
    swell_db = rng.uniform(0, 2) * wander(rng, samples, rng.uniform(2, 20) * rate_hz)
    return unit(floor * gain(swell_db))


def wind(rng: Generator, samples: int, rate_hz: float) -> Audio:
    """Gusts on the microphone: strongest at the lowest frequencies."""
    corner_hz, order = log_uniform(rng, 5, 70), rng.uniform(1, 3)
    air = shaped_noise(rng, samples, rate_hz, lambda hz: low_pass(hz, corner_hz, order))
    gusts = rng.uniform(2, 8) * wander(rng, samples, log_uniform(rng, 0.7, 6) * rate_hz)
    return unit(air * gain(gusts + rng.uniform(0, 4) * wander(rng, samples, 0.15 * rate_hz)))


def rain(rng: Generator, samples: int, rate_hz: float) -> Audio:
    """A hiss, and drops that strike the housing."""
    struck = rng.random(samples, np.float32) < log_uniform(rng, 0.5, 40) / rate_hz
    drops = np.zeros(samples, np.float32)
    drops[struck] = rng.laplace(size=np.count_nonzero(struck))
    hiss = rng.standard_normal(samples, np.float32) * gain(rng.uniform(-15, 5))
    return unit(filtered(unit(drops) + hiss, rate_hz, colour(rng, rng.uniform(-2, 6), 4)))


def thunder(rng: Generator, samples: int, rate_hz: float) -> Audio:
    """A clap that rolls away."""
    corner_hz, order = log_uniform(rng, 40, 250), rng.uniform(1, 3)
    roll = shaped_noise(
        rng, samples, rate_hz, lambda hz: low_pass(hz, corner_hz, order) * high_pass(hz, 15, 1)
    )
    db = np.linspace(0, -rng.uniform(10, 30), samples) + 4 * wander(rng, samples, 0.3 * rate_hz)
    return unit(roll * gain(db) * fade(samples, rng.uniform(0, 0.2) * samples, samples / 3))


def rush(rng: Generator, samples: int, rate_hz: float) -> Audio:
    """Noise of any colour, steady or uneven: water, leaves, a passing animal, distant traffic."""
    tint = colour(rng, rng.uniform(-8, 10), rng.uniform(1, 7))
    swell = rng.uniform(0, 5) * wander(rng, samples, log_uniform(rng, 0.08, 3) * rate_hz)
    return unit(shaped_noise(rng, samples, rate_hz, tint) * gain(swell))


def knocks(rng: Generator, samples: int, rate_hz: float) -> Audio:
    """Steps, branches and handling: short thumps that may ring, alone or in a loose rhythm."""
    audio = np.zeros(samples, np.float32)
    gap_s, decay_s = log_uniform(rng, 0.12, 3), log_uniform(rng, 0.01, 0.2)
    t = np.arange(round(5 * decay_s * rate_hz) + 1) / rate_hz
    ring = np.sin(2 * np.pi * min(log_uniform(rng, 20, 400), 0.4 * rate_hz) * t)
    ring *= rng.choice([0, 0, 1, 4])
    start = 0
    while start < samples:
        thump = (rng.standard_normal(len(t)) + ring) * np.exp(-t / decay_s)
        add(audio, thump * gain(rng.normal(0, 4)), start)
        start += round(gap_s * rng.uniform(0.6, 1.4) * rate_hz) + 1
    return unit(filtered(audio, rate_hz, colour(rng, rng.uniform(-9, 6), 4)))


def voice(rng: Generator, samples: int, rate_hz: float) -> Audio:
    """People, cattle, dogs and doves: syllables with a fundamental of 85 Hz or more."""
    audio = np.zeros(samples, np.float32)
    pitch_hz, syllable_s = log_uniform(rng, 100, 320), log_uniform(rng, 0.12, 1.5)
    start = 0
    while start < samples:
        length = round(syllable_s * rng.uniform(0.5, 1.5) * rate_hz) + 1
        contour = pitch_hz * np.exp(0.08 * wander(rng, length, length / 2))
        amplitudes = gain(rng.normal(0, 5, 30)) / np.arange(1, 31)
        tone = harmonics(rng, np.maximum(contour, 85), rate_hz, amplitudes)
        add(audio, tone * fade(length, length / 5, length / 3), start)
        start += length + round(log_uniform(rng, 0.05, 1.5) * rate_hz)
    return unit(audio + 0.1 * audio * rng.standard_normal(samples, np.float32))
