"""Invented sounds of no species, for a detector to learn to ignore: runs of notes, knocks, bursts
and swells. They are drawn around a band and a time scale, so they suit any animal."""

import numpy as np
import scipy.signal
from numpy.random import Generator

from earpost.annotations import Span
from earpost.dsp.arrays import Floats
from earpost.synth.sound import (
    Audio,
    add,
    colour,
    fade,
    gain,
    harmonics,
    high_pass,
    log_uniform,
    low_pass,
    shaped_noise,
    unit,
    wander,
)


def stranger(rng: Generator, samples: int, rate_hz: float, band_hz: Span, hop_s: float) -> Audio:
    """One sound, or one repeated at some rhythm. Its parts last from a fraction of `hop_s`, which
    is the finest time that the detector tells apart, up to the whole of `samples`."""
    low_hz, high_hz = max(band_hz[0], band_hz[1] / 100), band_hz[1]
    hop = hop_s * rate_hz
    tonal = rng.random() < 0.5
    length = max(round(log_uniform(rng, min((2 if tonal else 0.5) * hop, samples), samples)), 16)
    if rng.random() < 0.5:
        centre_hz = log_uniform(rng, low_hz, high_hz)
    else:
        centre_hz = rng.uniform(low_hz, high_hz)
    make = _note if tonal else _noise
    parts = [make(rng, length, rate_hz, centre_hz, hop)]
    if 3 * length < samples:  # A short sound may alternate with others, as the notes of a song do.
        for _ in range(rng.choice([0, 0, 1, 3])):
            other_hz = min(centre_hz * log_uniform(rng, 0.6, 1.6), high_hz)
            parts.append(make(rng, round(length * rng.uniform(0.6, 1.4)), rate_hz, other_hz, hop))
    audio = np.zeros(samples, np.float32)
    period, jitter = length * log_uniform(rng, 1.05, 6), rng.choice([0.03, 0.2, 0.6])
    count = 1 if rng.random() < 0.25 else int(log_uniform(rng, 2, 60))
    at = rng.uniform(0, max(samples - (count - 1) * period - length, 0.1 * samples))
    for number in range(count):
        add(audio, parts[number % len(parts)] * gain(rng.normal(0, 2 + 6 * jitter)), round(at))
        at += period * np.exp(rng.normal(0, jitter))
    return _echoed(rng, audio, hop) if rng.random() < 0.4 else audio


def _note(rng: Generator, samples: int, rate_hz: float, pitch_hz: float, hop: float) -> Audio:
    """A tone with a slope, an arch, a wobble or a vibrato, and often with harmonics."""
    t = np.linspace(-0.5, 0.5, samples, dtype=np.float32)
    slope, arch, wobble, vibrato = rng.normal(0, [0.7, 1.5, 0.08, 0.08]) * (rng.random(4) < 0.5)
    octaves = slope * t + arch * t * t + wobble * wander(rng, samples, samples / rng.uniform(2, 8))
    octaves += vibrato * np.sin(t * samples / hop * 2 * np.pi / log_uniform(rng, 1, 16))
    count = rng.choice([1, 2, 4, 10, 30, 60])
    amplitudes = gain(rng.normal(0, 6, count) - rng.uniform(0, 12) * np.log2(np.arange(count) + 1))
    lowered = log_uniform(rng, 1, max(count / 3, 1))
    pitch = np.minimum(pitch_hz / lowered * np.exp2(octaves), 0.48 * rate_hz)
    tone = harmonics(rng, pitch, rate_hz, amplitudes)
    if rng.random() < 0.3:  # A hoarse voice.
        tone = tone * (1 + wander(rng, samples, rate_hz / pitch_hz * log_uniform(rng, 2, 10)))
    return tone * _envelope(rng, samples, hop)


def _noise(rng: Generator, samples: int, rate_hz: float, centre_hz: float, hop: float) -> Audio:
    """Noise of any colour, often held to a band around `centre_hz`."""
    if rng.random() < 0.4:  # Knocks, steps and crackles fill the whole spectrum.
        wide = colour(rng, rng.uniform(-6, 1), rng.uniform(0, 6))
        return shaped_noise(rng, samples, rate_hz, wide) * _envelope(rng, samples, hop)
    tint = colour(rng, rng.uniform(-6, 3), rng.uniform(0, 8))
    under, over = (log_uniform(rng, 1.05, 20) for _ in range(2))
    order = rng.uniform(1, 6)

    def response(hz: Floats) -> Floats:
        band = high_pass(hz, centre_hz / under, order) * low_pass(hz, centre_hz * over, order)
        return tint(hz) * band

    return shaped_noise(rng, samples, rate_hz, response) * _envelope(rng, samples, hop)


def _envelope(rng: Generator, samples: int, hop: float) -> Audio:
    rise, fall = (samples * log_uniform(rng, 0.01, 0.6) for _ in range(2))
    envelope = fade(samples, rise, fall)
    if rng.random() < 0.35:  # A knock, which dies away.
        decay_db = np.linspace(0, -rng.uniform(10, 50), samples)
        envelope = fade(samples, hop / 10, fall) * gain(decay_db)
    if rng.random() < 0.25:  # Pulses, as of a rattle or an engine.
        per_sample = np.float32(np.pi / hop / log_uniform(rng, 0.5, 10))
        phase = np.arange(samples, dtype=np.float32) * per_sample
        envelope *= np.abs(np.sin(phase)) ** np.float32(rng.uniform(1, 6))
    if rng.random() < 0.4:
        envelope *= gain(rng.uniform(2, 9) * wander(rng, samples, hop * log_uniform(rng, 0.5, 20)))
    return envelope


def _echoed(rng: Generator, audio: Audio, hop: float) -> Audio:
    length = max(round(hop * log_uniform(rng, 2, 30)), 2)
    tail = unit(rng.standard_normal(length, np.float32) * gain(np.linspace(0, -40, length)))
    tail *= gain(rng.uniform(-15, 5)) / np.float32(length**0.5)
    tail[0] = 1
    return np.asarray(scipy.signal.oaconvolve(audio, tail)[: len(audio)], np.float32)
