"""What the mixer needs, heard through a recipe's front end: the recordings, invented strangers
and plain noise, all as the levels that enter the stage that tracks the background."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import uniform_filter1d

from earpost.chain import Chain
from earpost.dsp.arrays import Floats
from earpost.learning.net.descent import ABSENT, PRESENT, SOMEWHERE, UNKNOWN
from earpost.learning.net.mixing import Ingredients
from earpost.learning.net.sounds import Sound, steady_floor
from earpost.parallel import in_parallel
from earpost.synth.strangers import stranger
from earpost.training.detector.excerpts import Excerpt, during, unchecked
from earpost.training.folds import learners
from earpost_sim.stream import Stream

_STRANGER_ROWS = 128
_NOISE_ROWS = 16_384
_LOUDNESS = 0.01  #: of invented audio, which puts it well over any recipe's lowest level


def background_index(chain: Chain) -> int:
    """The index of the background stage, which stands just before the net."""
    return net_index(chain) - 1


def net_index(chain: Chain) -> int:
    return learners(chain.recipe)[0]


def levels_of(chain: Chain, audio: Floats) -> Stream:
    """`audio` is at the chain's entry rate."""
    stream = chain.hear(np.asarray(audio, np.float32), background_index(chain))
    return stream.holding(np.asarray(stream.values, np.float32))


def sound_of(chain: Chain, excerpt: Excerpt, levels: Stream, *, edge_s: float = 0.0) -> Sound:
    """An excerpt's levels with their targets. Rows just outside a call, up to `edge_s` from it,
    teach nothing."""
    times_s, row_s = levels.at / chain.recipe.rate_hz, levels.step / chain.recipe.rate_hz
    targets = np.full((len(times_s), len(chain.classes)), ABSENT, np.int8)
    called = SOMEWHERE if excerpt.by_clip else PRESENT
    for index, name in enumerate(chain.classes):
        spans = [label.span for label in excerpt.labels if label.name == name]
        targets[unchecked(times_s, excerpt, name), index] = UNKNOWN
        targets[during(times_s, spans, edge_s), index] = UNKNOWN
        targets[during(times_s, spans, row_s / 2), index] = called
    return Sound(levels.values, targets, excerpt.group, during(times_s, excerpt.rejected))


def listen(chain: Chain, excerpt: Excerpt, audio: Floats | None = None, *, edge_s: float) -> Sound:
    """An excerpt as a sound. Its `audio` is loaded unless it is given, at the entry rate."""
    levels = levels_of(chain, excerpt.load(chain.entry_rate_hz) if audio is None else audio)
    return sound_of(chain, excerpt, levels, edge_s=edge_s)


def ingredients_of(chain: Chain, strangers: int, seed: int) -> Ingredients:
    source = chain.shapes[background_index(chain)]
    rate_hz, row_s = chain.entry_rate_hz, 1 / source.per_s

    def power(audio: Floats) -> Floats:
        powers: Floats = np.exp2(levels_of(chain, _LOUDNESS * audio).values)
        return powers

    noise_rows = min(_NOISE_ROWS, 1024 + 16 * strangers)  # A brief training needs little noise.
    samples = round(noise_rows * row_s * rate_hz)
    noises = np.random.default_rng(seed).standard_normal((2, samples), np.float32)
    one, other, both = power(noises[0]), power(noises[1]), power(noises.sum(axis=0))
    floor = np.exp2(steady_floor(np.log2(one)))

    def invented(index: int) -> Floats:
        rng, length = np.random.default_rng([seed, index]), round(_STRANGER_ROWS * row_s * rate_hz)
        rows = power(stranger(rng, length, rate_hz, chain.recipe.band_hz, row_s)) / floor
        peaking_at_one: Floats = rows / max(rows.max(), 1e-6)
        return peaking_at_one

    return Ingredients(
        hz=source.hz,
        noise=one / floor,
        interference=(both - one - other) / (np.sqrt(one) * np.sqrt(other)),
        strangers=np.array(in_parallel(invented, range(strangers), "Inventing strangers")),
    )


def stand_in_backgrounds(sounds: Sequence[Sound]) -> list[Sound]:
    """Background for clips that came with none: each clip's quietest rows, and the clip turned
    upside down and backwards. Both keep the recorder's texture and lose the call."""
    made = []
    for sound in sounds:
        floor = steady_floor(sound.levels)
        above = sound.levels - floor
        loudness = uniform_filter1d(np.exp2(above).mean(axis=1), 9)
        quiet = np.flatnonzero(loudness <= np.quantile(loudness, 0.3))
        parts = [above[np.resize(quiet, len(above))]]
        spectrum = np.exp2(above).mean(axis=0)
        spectrum -= spectrum.mean()
        # A call that looks the same upside down must not be taught as background.
        if spectrum @ spectrum[::-1] < 0.3 * (spectrum @ spectrum):
            parts.append(above[::-1, ::-1])
        absent = np.full_like(sound.targets, ABSENT)
        made += [replace(sound, levels=part + floor, targets=absent) for part in parts]
    return made
