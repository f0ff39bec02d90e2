"""Narrow nets with random weights, and what a net costs on a board."""

from dataclasses import replace

import numpy as np

from earpost.learning.examples import BACKGROUND, Example
from earpost.learning.net.layers import Layer, context, row_step
from earpost.recipe import load_recipe
from earpost.stages.background import Background
from earpost.stages.bands import Bands
from earpost.stages.fft import Fft
from earpost.stages.frame import Frame
from earpost.stages.layered import Layered, input_ranges
from earpost.stages.level import Level
from earpost.stages.narrow_net import NarrowNet
from earpost_codegen.image import pack
from earpost_codegen.records.rows import RowsRecord
from earpost_sim import twin
from earpost_sim.cross.compiler import M0
from earpost_sim.cross.cycles import CycleCounter
from earpost_sim.cross.harness import EmulatedKernel
from earpost_sim.stream import Stream, to_samples
from support.presets import EVENT_LEVELS, busy_audio
from support.stages import chain_of

FRONT = (
    Frame(length_s=0.128, hop_s=0.064),
    Fft(size=128),
    Level(),
    Background(neighbours=3, ridge=True),
)
#: Between them, these layers take every path through the loops.
LAYERS = (
    Layer(channels=8, rows=3, bins=4, pool=2),
    Layer(channels=8, rows=3, ahead=2, spacing=2, bins=1, residual=True),
    Layer(channels=19, rows=2, row_step=2, spacing=3, ahead=0, bins=5, pool=3),
    Layer(channels=16, rows=3, bins=3, bin_step=2),
    Layer(channels=9, rows=3, spacing=2),
)
BIRD_LAYERS = (
    Layer(channels=16, rows=4, row_step=2, bins=4, bin_step=2),
    Layer(channels=24, rows=3, bins=3, bin_step=2),
    Layer(channels=32, rows=3, row_step=2, bins=3, bin_step=2),
    Layer(channels=48),
    *(Layer(channels=48, rows=3, spacing=spacing, residual=True) for spacing in (1, 2, 4)),
)


def with_narrow_net(front, hidden, *, rate_hz, classes=2, loudness=1, dense=False):
    """The stages of `front` and a net. About half of its activations are 0, or none if `dense`."""
    stage = NarrowNet(layers=tuple(hidden))
    chain = chain_of(*front, stage, rate_hz=rate_hz, classes=map(str, range(classes)))
    source, rng = chain.shapes[len(front)], np.random.default_rng(0)
    rows = chain.run(Stream(busy_audio(rate_hz, 6)), stop=len(front)).values
    weights = dict(input_ranges([Example(rows, np.full(len(rows), BACKGROUND), "")], source))
    for index, layer in enumerate(stage.laid_out(source)):
        matrix = rng.normal(0, loudness * (2 / layer.taps) ** 0.5, (layer.channels, layer.taps))
        matrix -= matrix.mean(axis=1, keepdims=True)
        bias = rng.normal(0, 0.1, layer.channels)
        if dense:
            matrix, bias = matrix / 10, bias + (0.5 if layer.residual else 3)
        weights[f"layer{index}"] = np.column_stack([matrix, bias]).astype(np.float32)
    return replace(chain, weights={len(front): weights})


def small_net(hidden=LAYERS, **options):
    return with_narrow_net(FRONT, hidden, rate_hz=500, **options)


def bird_net(**options):
    """The largest kind of net that `train` makes: 48 bands every 11 ms, and twelve classes."""
    front = Frame(length_s=0.016, hop_s=0.011), Fft(size=256), Bands(bands=48, scale="mel")
    background = Background(neighbours=3, ridge=True)
    return with_narrow_net((*front, background), BIRD_LAYERS, rate_hz=16000, classes=12, **options)


def as_detector(chain, last, **levels):
    """The model that `chain` makes with a stage that forms events."""
    own = {name: np.array(value) for name, value in (EVENT_LEVELS | levels).items()}
    recipe = replace(chain.recipe, stages=(*chain.recipe.stages, last))
    weights = chain.weights | {len(chain.recipe.stages): own}
    return replace(chain, recipe=recipe, weights=weights).quantize()


def rumble_net(**options):
    """The layers and front end of the `rumble` preset."""
    *front, net, _ = load_recipe("rumble").stages
    return with_narrow_net(front, net.layers, rate_hz=16000, classes=1, **options)


def net_cost(model):
    """(products a second, counted Cortex-M0+ cycles a product, estimated ones) for a model's net.
    The emulator runs that stage alone, on the rows that the twin gives it for busy audio."""
    stages, records = model.recipe.stages, model.integer.records
    index = next(index for index, stage in enumerate(stages) if isinstance(stage, Layered))
    source, weights = model.recipe.shapes(len(model.classes))[index], model.weights(index)
    layers = stages[index].fitted_layers(source, weights)
    # Every layer has begun to run after `ahead` rows.
    ahead, count = context(layers)[1], 8 * row_step(layers)
    audio = busy_audio(model.integer.rate_hz, 2 + int((ahead + count) / source.per_s))
    rows = twin.run(replace(model.integer, records=records[:index]), to_samples(audio))[-1].values
    rows = np.resize(rows, (ahead + count, source.width)).astype(np.int32)
    alone = RowsRecord(source.width, source.bits, source.step or 1), records[index]
    emulated = EmulatedKernel(M0, pack(replace(model.integer, records=alone)), traced=False)
    emulated.push(rows[:ahead].ravel())
    counter = CycleCounter(emulated.machine)
    emulated.push(rows[ahead:].ravel())
    products = products_per_row(layers)
    estimate = stages[index].cycles(source, weights) / source.per_s
    return (
        products * source.per_s,
        counter.stages[1].total() / count / products,
        estimate / products,
    )


def products_per_row(layers):
    """The products of a weight and an input that each input row causes."""
    return sum(
        layer.out_bins * layer.pool * layer.channels * layer.taps / row_step(layers[: index + 1])
        for index, layer in enumerate(layers)
    )
