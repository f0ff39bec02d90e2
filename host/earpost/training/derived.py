"""The recipe for a species with no preset. Every setting follows from the calls' traits."""

from dataclasses import replace
from math import ceil, floor, log2
from typing import Any

from earpost.annotations import Dataset, Span
from earpost.chain import Chain
from earpost.learning.net.layers import Layer
from earpost.recipe import Recipe
from earpost.stages.background import Background
from earpost.stages.bands import Bands
from earpost.stages.base import Stage
from earpost.stages.decimate import WIDEST
from earpost.stages.fft import Fft
from earpost.stages.frame import MAX_LENGTH, Frame
from earpost.stages.halve import decimators
from earpost.stages.narrow_net import NarrowNet
from earpost.stages.polyphonic import Polyphonic
from earpost.training.band import CAPTURE_RATES_HZ, check_band
from earpost.training.call_traits import CallTraits

_LEAST_STEPS_BY_CLIP, _LEAST_STEPS_TIMED, _MOST_STEPS = 500, 1700, 5000
_STEPS_A_CLASS, _STEPS_A_CALL = 300, 4
_MOST_CALLS = 300  #: of a class; any more add no steps
_FLAT = 0.4  #: the widest passband of a decimated stream, as a share of its rate
_CYCLES = (7.5e6, 16e6)  #: what a Pico runs in a second at 12 MHz, and at 24
_MOST_ROWS = 400_000  #: with calls, and again without; this bounds training's memory
_MANY_CLASSES = 5  #: these need finer bands to be told apart


def detector_recipe(dataset: Dataset, traits: CallTraits, *, exact_band: bool = False) -> Recipe:
    """A net on the spectrogram over its background. It also hears a margin around the band, where
    other sounds give themselves away, unless the user asked for an `exact_band`."""
    low_hz, high_hz = traits.band_hz
    check_band(traits.band_hz)
    # High calls are quick and low calls are slow, so the pitch tempers the measured length.
    centre_hz = (max(low_hz, high_hz / 10) * high_hz) ** 0.5
    hop_s = (0.6 / centre_hz**0.5 * traits.call_s / (5 if dataset.clips else 9)) ** 0.5
    if dataset.clips:
        hop_s = min(hop_s, traits.longest_s / 48)
    rate_hz = next(rate for rate in CAPTURE_RATES_HZ if high_hz <= WIDEST * rate)
    heard_hz = traits.band_hz if exact_band else _with_margins(traits, rate_hz)
    plain = rate_hz == CAPTURE_RATES_HZ[0] and len(dataset.classes) < _MANY_CLASSES
    longest_hop_s = traits.call_s / (4 if dataset.clips else 8)
    while True:  # The hop grows until the model fits a slow clock, unless the call would blur.
        recipe = _recipe(dataset, traits, rate_hz, heard_hz, hop_s)
        cycles = sum(Chain(recipe, dataset.classes, {}).cycles())
        if cycles <= _CYCLES[0 if plain else 1] or hop_s > longest_hop_s:
            training = {**recipe.training, "cycles_per_second": short(2 * cycles)}
            return replace(recipe, training=training)
        hop_s *= 1.05


def _with_margins(traits: CallTraits, rate_hz: int) -> Span:
    """Half an octave to an octave more at the top, whichever needs no faster sample rate, and at
    least three octaves in all."""
    low_hz, high_hz = traits.band_hz
    flat_hz = _FLAT * rate_hz / _decimation(rate_hz, 1.4 * high_hz)
    top_hz = min(max(1.4 * high_hz, min(2 * high_hz, flat_hz)), traits.top_hz, WIDEST * rate_hz)
    return short(min(low_hz / 1.4, top_hz / 8)), float(floor(top_hz))


def _decimation(rate_hz: int, high_hz: float) -> int:
    return 1 << min(max(floor(log2(_FLAT * rate_hz / high_hz) + 1e-9), 0), 7)


def _recipe(
    dataset: Dataset, traits: CallTraits, rate_hz: int, heard_hz: Span, hop_s: float
) -> Recipe:
    low_hz, high_hz = heard_hz
    factor = _decimation(rate_hz, high_hz)
    sample_hz = rate_hz / factor
    hop = max(round(hop_s * sample_hz), 4)
    hop_s = hop / sample_hz
    bands = 64 if len(dataset.classes) >= _MANY_CLASSES or hop_s > 0.08 else 48
    # A frame spans two hops or more, and is long enough to tell neighbouring bands apart.
    length = min(max(2 * hop, round(1.2 * bands * sample_hz / (high_hz - low_hz))), MAX_LENGTH)
    size: Any = max(2 ** ceil(log2(length / 1.4)), 64)
    stages: tuple[Stage, ...] = (
        *decimators(rate_hz, factor, min(high_hz, _FLAT * sample_hz)),
        Frame(length_s=min(length, size) / sample_hz, hop_s=hop_s),
        Fft(size=size, low_hz=low_hz, high_hz=high_hz, remove_mean=True),
        Bands(bands=bands, hearing_low_hz=short(high_hz / 30), floor_db=-150),
        Background(
            db_per_s=short(min(0.05 / hop_s, 3)),
            settle_db=10,
            pull_s=short(512 * hop_s),
            neighbours=3,
            ridge=traits.steady,
        ),
        NarrowNet(layers=_layers(48 if len(dataset.classes) > 1 else 32), steps=_steps(dataset)),
        _events(dataset, traits, hop_s),
    )
    training = {
        "folds": 3,
        "edge_s": short(max(traits.call_s / 6, 4 * hop_s)),
        "excerpt_s": short(min(max(1000 * hop_s, 10), 120)),
        "hours": short(min(_MOST_ROWS * hop_s / 3600, 8)),
    }
    collar_s = 1.0 if dataset.clips else short(min(max(traits.call_s, 0.1), 1))
    return Recipe("spectrogram net", traits.band_hz, "detect", rate_hz, collar_s, training, stages)


def _layers(width: int) -> tuple[Layer, ...]:
    """Three layers slide over time and frequency. The rest have `width` channels, and no bins."""
    return (
        Layer(channels=16, rows=4, row_step=2, bins=4, bin_step=2),
        Layer(channels=24, rows=3, bins=3, bin_step=2),
        Layer(channels=32, rows=3, row_step=2, bins=3, bin_step=2),
        Layer(channels=width),
        *(Layer(channels=width, rows=3, spacing=spacing, residual=True) for spacing in (1, 2, 4)),
    )


def _steps(dataset: Dataset) -> int:
    """In cross-validation, a net had learnt all that a few clips of one class can teach after some
    800 steps. More classes, and more calls of each, go on paying for longer. So do recordings with
    timed labels, whose long background holds more sounds to reject."""
    classes = len(dataset.classes)
    calls = min(sum(len(each.labels) for each in dataset.recordings) // classes, _MOST_CALLS)
    least = _LEAST_STEPS_BY_CLIP if dataset.clips else _LEAST_STEPS_TIMED
    return min(least + _STEPS_A_CLASS * classes + _STEPS_A_CALL * calls, _MOST_STEPS)


def _events(dataset: Dataset, traits: CallTraits, hop_s: float) -> Polyphonic:
    if dataset.clips:
        # The net marks only the most telling moments of a call, so an event reaches beyond them.
        reach_s, join_s = short(12 * hop_s), short(min(traits.longest_s / 2, 3))
        return Polyphonic(
            join_s=join_s, before_s=reach_s, after_s=reach_s, longest_s=max(10, 4 * reach_s)
        )
    return Polyphonic(
        smooth_s=short(max(traits.call_s / 2.5, 10 * hop_s)),
        join_s=short(traits.call_s / 4),
        longest_s=short(min(max(2 * traits.longest_s, 2 * traits.call_s), 30)),
    )


def short(value: float) -> float:
    """To two figures, since people read the recipe."""
    return float(f"{value:.2g}")
