"""Tuning a recipe's front end to a band."""

from dataclasses import replace
from math import ceil, floor

import numpy as np
from msgspec.structs import replace as with_settings

from earpost.annotations import Span
from earpost.recipe import Recipe
from earpost.stages.aggregate import Aggregate
from earpost.stages.bands import Bands, Filters
from earpost.stages.base import Stage
from earpost.stages.decimate import WIDEST, Decimate
from earpost.stages.fft import Fft
from earpost.stages.frame import MAX_LENGTH, Frame
from earpost.stages.halve import Halve, decimators
from earpost.stages.hmm import Hmm
from earpost.stages.pool import Pool
from earpost.training.folds import Allowance, learners
from earpost_codegen.errors import EarpostError

CAPTURE_RATES_HZ = (16_000, 24_000, 32_000, 48_000, 96_000, 192_000, 384_000)
LOWEST_HZ = 10.0
_FRONT_SHARE = 0.6  # the share of the allowed cycles that the stages before the classifier get
_HOP_FACTORS = (1, 1.25, 1.5, 2, 2.5, 3, 4, 6, 8)
_LEAST_FRAME = 128  # samples
_FLAT = 0.42  # the widest passband, as a share of the sample rate; wider ones cost too much


def follows_band(recipe: Recipe) -> bool:
    """Whether the recipe leaves its filters' edges to `band_hz`."""
    return any(isinstance(s, Filters) and s.low_hz is s.high_hz is None for s in recipe.stages)


def with_band(recipe: Recipe, band_hz: Span) -> Recipe:
    """The recipe for calls in this band, and no other."""
    if not any(isinstance(stage, Filters) for stage in recipe.stages) or recipe.task != "classify":
        raise EarpostError(
            f"{recipe.name} cannot be moved to another band. "
            "Copy it with `earpost recipe` and edit its stages."
        )
    stages = (
        with_settings(s, low_hz=None, high_hz=None) if isinstance(s, Filters) else s
        for s in recipe.stages
    )
    training = {**recipe.training, "fit_band": "never"}
    return replace(recipe, band_hz=band_hz, training=training, stages=tuple(stages))


def check_band(band_hz: Span) -> None:
    """Refuse a band that no capture rate can hold."""
    low_hz, high_hz = band_hz
    if not 0 <= low_hz < high_hz <= WIDEST * CAPTURE_RATES_HZ[-1] or high_hz < LOWEST_HZ:
        raise EarpostError(
            f"{low_hz:g} to {high_hz:g} Hz is no band that earpost can hear. Give the lower edge "
            f"first, and an upper one of {LOWEST_HZ:g} to {WIDEST * CAPTURE_RATES_HZ[-1]:,.0f} Hz."
        )


def tuned(recipe: Recipe, band_hz: Span, clip_s: float) -> Recipe:
    """The recipe with its rate, decimation, frames, FFT and filters set for a band, and for
    clips that are usually `clip_s` long."""
    low_hz, high_hz = band_hz
    check_band(band_hz)
    rate_hz = next(r for r in (recipe.rate_hz, *CAPTURE_RATES_HZ) if high_hz <= WIDEST * r)
    factor = min(2 ** floor(np.log2(WIDEST * rate_hz / high_hz) + 1e-9), 128)
    sample_hz = rate_hz / factor
    frame = next(stage for stage in recipe.stages if isinstance(stage, Frame))
    states = max((stage.states + 3 for stage in recipe.stages if isinstance(stage, Hmm)), default=1)
    stretch = min(1, clip_s / (frame.length_s + (states - 1) * frame.hop_s))
    length = np.clip(stretch * frame.length_s * sample_hz, _LEAST_FRAME, MAX_LENGTH)
    stretch = length / sample_hz / frame.length_s

    def retuned(stage: Stage) -> Stage:
        if isinstance(stage, Frame):
            return with_settings(stage, length_s=scaled(stage.length_s), hop_s=scaled(stage.hop_s))
        if isinstance(stage, Aggregate):
            return with_settings(stage, window_s=scaled(stage.window_s), hop_s=scaled(stage.hop_s))
        if isinstance(stage, Pool):
            return with_settings(stage, block_s=min(stage.block_s, round(clip_s / 6, 6)))
        if isinstance(stage, Fft):
            size = max(2 ** ceil(np.log2(round(length))), min(stage.size, 512))
            lowest_hz = low_hz if any(isinstance(s, Bands) for s in recipe.stages) else 0.0
            return with_settings(stage, size=size, low_hz=lowest_hz, high_hz=high_hz)
        if isinstance(stage, Filters):
            return with_settings(stage, low_hz=low_hz, high_hz=high_hz)
        return stage

    def scaled(seconds: float) -> float:
        return float(f"{seconds * stretch:.6g}")

    pass_hz = min(high_hz, _FLAT * sample_hz)
    lowering = decimators(rate_hz, factor, pass_hz)
    rest = [retuned(stage) for stage in recipe.stages if not isinstance(stage, Decimate | Halve)]
    return replace(recipe, band_hz=band_hz, rate_hz=rate_hz, stages=(*lowering, *rest))


def affordable(recipe: Recipe) -> Recipe:
    """Short frames come so often that the hop may have to grow, to leave the classifier room."""
    allowed = _FRONT_SHARE * recipe.training.get("cycles_per_second", Allowance().cycles_per_second)
    frame = next(stage for stage in recipe.stages if isinstance(stage, Frame))
    for factor in _HOP_FACTORS:
        slower = recipe.changed("frame", hop_s=float(f"{frame.hop_s * factor:.6g}"))
        front = zip(slower.stages[: learners(slower)[0]], slower.shapes(), strict=False)
        if sum(stage.cycles(source, {}) for stage, source in front) <= allowed:
            return slower
    return recipe
