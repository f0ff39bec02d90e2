"""Making the built-in model from synthesized scenes: `make model`.

The scenes are mixed as audio, and not in bands as a user's recordings are. There is no shortage of
them, and what comes and goes together in a scene is exactly what the net has to learn.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from earpost.chain import Chain
from earpost.detection.operating import at_operating_point, expectation
from earpost.dsp.arrays import Floats, Weights
from earpost.learning.net.descent import ABSENT, PRESENT, UNKNOWN, Batch, descend
from earpost.learning.net.layers import forward, row_step
from earpost.learning.net.narrow import ACTIVATION_STEP, rounded
from earpost.learning.net.sounds import Choice, Sound
from earpost.parallel import in_parallel
from earpost.recipe import Recipe, load_recipe
from earpost.stages.background import Background
from earpost.stages.layered import input_maps, with_matrices
from earpost.stages.narrow_net import NarrowNet
from earpost.stored_model import StoredModel
from earpost.synth import village
from earpost.synth.sound import Audio, log_uniform
from earpost.training.detector.excerpts import Excerpt, no_audio
from earpost.training.detector.figures import validation_of
from earpost.training.detector.held_out import HeldOut, scored_sounds
from earpost.training.detector.listening import background_index, net_index, sound_of
from earpost.training.detector.synthetic import excerpt_of
from earpost.training.detector.trainer import calibrated
from earpost.training.packaged_sounds import packaged_sounds
from earpost_sim.stream import Stream

#: The threshold gives this many false alarms an hour in the scenes that validate the model. Their
#: sounds are made to be like calls, so a real village gives fewer.
FALSE_ALARMS_PER_HOUR = 8.0
_HELD_OUT = "synthesized scenes"
_SCENE_S = 120
_FIRST_SEED = 2**40  #: small seeds are left to tests, and those from 2^32 to a user's training
#: What the net's inputs span, in log2 power: the level over the background, and the ridge map.
_RANGES: Weights = {"low": np.array([-2.5, -3], "f4"), "high": np.array([10.5, 7], "f4")}
_CROPS, _CROP_ROWS = 12, 80
_CALL_SHARE, _MINED_SHARE = 0.4, 0.3  #: of the crops; the rest lie anywhere
_CLIP_SHARE = 0.1  #: of the batches: short crops, heard with no knowledge of the background


def built_in_recipe() -> Recipe:
    """The preset, with more scenes and steps than a user would wait for."""
    recipe = load_recipe("rumble").changed("narrow_net", start=None, steps=16_000)
    return replace(recipe, training={**recipe.training, "synthetic_hours": 60})


@dataclass(frozen=True)
class SceneMaker:
    chain: Chain
    recordings: Sequence[Audio]

    def scenes(self, first_seed: int, hours: float, **rates: float) -> list[tuple[Excerpt, Sound]]:
        """Scenes as they enter the background stage. Their audio is not kept."""
        index, rate_hz = background_index(self.chain), village.RATE_HZ

        def make(seed: int) -> tuple[Excerpt, Sound]:
            scene = village.scene(
                seed, duration_s=_SCENE_S, rate_hz=rate_hz, recordings=self.recordings, **rates
            )
            audio = Stream(scene.audio, round(self.chain.recipe.rate_hz / rate_hz))
            levels = self.chain.run(audio, index - 1, index)
            excerpt = replace(excerpt_of(scene, str(seed)), load=no_audio)
            halved = levels.holding(levels.values.astype(np.float16))
            return excerpt, sound_of(self.chain, excerpt, halved, edge_s=1.0)

        count = round(3600 * hours / _SCENE_S)
        return in_parallel(make, range(first_seed, first_seed + count), "Synthesizing")


class SceneCrops:
    """Batches of crops from scenes of one length: around calls, around the sounds that the net so
    far finds most like calls, and anywhere."""

    def __init__(self, chain: Chain, sounds: Sequence[Sound], rng: Generator) -> None:
        index = background_index(chain)
        tracker, net = chain.recipe.stages[index : index + 2]
        assert isinstance(tracker, Background) and isinstance(net, NarrowNet)
        self.layers, self.steps = net.laid_out(chain.shapes[index + 1]), net.steps
        self._tracker, self._source, self._rng = tracker, chain.shapes[index], rng
        self._levels = np.array([sound.levels for sound in sounds])
        self._targets = np.array([sound.targets[:, 0] for sound in sounds])
        parts = np.array_split(self._levels, 1 + len(sounds) // 50)
        self._maps = np.concatenate([self._heard(part) for part in parts])
        calls = np.flatnonzero(self._targets == PRESENT)
        self._calls = Choice(calls, np.ones(len(calls)))
        self._anywhere = Choice(np.arange(self._targets.size), np.ones(self._targets.size))
        self._mined = self._anywhere

    def mine(self, matrices: Sequence[Floats]) -> None:
        parts = np.array_split(self._maps, 1 + len(self._maps) // 4)
        scores = [forward(self.layers, matrices, _inputs(part))[0, 0] for part in parts]
        chances = expit(np.concatenate(scores)).repeat(row_step(self.layers), axis=1)
        quiet = np.flatnonzero(self._targets == ABSENT)
        self._mined = Choice(quiet, chances[:, : self._targets.shape[1]].ravel()[quiet] ** 0.7)

    def batch(self) -> Batch:
        rng, step, length = self._rng, row_step(self.layers), self._targets.shape[1]
        as_clips = rng.random() < _CLIP_SHARE
        rows = step * int(log_uniform(rng, 8, _CROP_ROWS) / step) if as_clips else _CROP_ROWS
        calls, mined, rest = rng.multinomial(
            min(_CROPS * _CROP_ROWS // rows, 32),
            [_CALL_SHARE, _MINED_SHARE, 1 - _CALL_SHARE - _MINED_SHARE],
        )
        draws = ((self._calls, calls), (self._mined, mined), (self._anywhere, rest))
        scenes, centres = np.divmod(np.concatenate([x.draw(rng, n) for x, n in draws]), length)
        firsts = (centres - rows * rng.uniform(0.2, 0.8, len(centres))).clip(0, length - rows)
        crops = scenes[:, None], firsts.astype(int)[:, None] + np.arange(rows)
        targets = self._targets[crops][:, ::step]
        # A call that only touches a crop cannot be told from anything else.
        glimpsed = np.sum(targets == PRESENT, axis=1) < 3
        glimpsed &= (targets[:, 0] == PRESENT) | (targets[:, -1] == PRESENT)
        targets[glimpsed[:, None] & (targets == PRESENT)] = UNKNOWN
        if as_clips:
            return Batch(_inputs(self._heard(self._levels[crops])), targets[None])
        # Near a crop's ends the net lacks the context that it would have on a post.
        targets[firsts > 0, :6] = targets[:, -4:] = UNKNOWN
        return Batch(_inputs(self._maps[crops]), targets[None])

    def _heard(self, levels: Floats) -> Floats:
        """(scenes, rows, maps, bins) in bytes, for levels of shape (scenes, rows, bands)."""
        streams = np.ascontiguousarray(levels.transpose(1, 0, 2), np.float32)
        maps = input_maps(self._tracker.apply(streams, self._source, None), _RANGES)
        in_bytes: Floats = np.rint(maps / ACTIVATION_STEP).astype(np.uint8)
        return in_bytes.transpose(2, 3, 0, 1)


def _inputs(maps: Floats) -> Floats:
    inputs: Floats = np.ascontiguousarray(maps.transpose(2, 3, 0, 1)) * np.float32(ACTIVATION_STEP)
    return inputs


def fitted(chain: Chain, sounds: Sequence[Sound]) -> Chain:
    rng = np.random.default_rng(0)
    crops = SceneCrops(chain, sounds, rng)
    matrices = descend(
        crops.layers,
        crops.batch,
        rng,
        steps=crops.steps,
        rounding=rounded,
        review=crops.mine,
    )
    return replace(chain, weights={net_index(chain): with_matrices(_RANGES, matrices)})


def validated(chain: Chain, scenes: Sequence[tuple[Excerpt, Sound]]) -> StoredModel:
    """The model with its scores and threshold set on scenes that no weight was fitted to."""
    held = HeldOut(chain, scored_sounds(chain, scenes))
    best_f1 = calibrated(held, _HELD_OUT).model
    model = at_operating_point(best_f1, false_alarms_per_hour=FALSE_ALARMS_PER_HOUR)
    events = model.weights(len(chain.recipe.stages) - 1)
    return replace(model, validation=validation_of(held, events, held_out=_HELD_OUT))


def built_in_model(recipe: Recipe, recordings: Sequence[Audio], *, hours: float = 8) -> StoredModel:
    """Train on the recipe's hours of scenes, and validate on `hours` of less crowded ones."""
    maker = SceneMaker(Chain(recipe, (village.NAME,), {}), recordings)
    taught = maker.scenes(_FIRST_SEED, recipe.training["synthetic_hours"])
    chain = fitted(maker.chain, [sound for _, sound in taught])
    held_out = maker.scenes(2 * _FIRST_SEED, hours, calls_per_minute=1, episodes_per_minute=3)
    return validated(chain, held_out)


if __name__ == "__main__":
    made = built_in_model(built_in_recipe(), packaged_sounds(Path(sys.argv[2]), village.RATE_HZ))
    made.save(Path(sys.argv[1]))
    print(expectation(made))
