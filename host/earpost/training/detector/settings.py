"""The `[training]` table of a detector's recipe."""

from typing import Annotated

from msgspec import Meta

from earpost.dsp.arrays import NonNegative, Positive
from earpost.training.folds import Allowance


class DetectorTraining(Allowance, frozen=True, kw_only=True):
    edge_s: NonNegative = 0.5  #: rows this near a call, and outside it, are not background
    #: Long recordings are cut into excerpts of about this length.
    excerpt_s: Annotated[float, Meta(ge=1, le=3600)] = 120.0
    hours: Positive = 4.0  #: the most audio with calls to train on, and the most without
    augment_hours: NonNegative = 0.0  #: of varied copies of the recordings
    #: Copies play up to this share faster or slower, which also moves their pitch.
    augment_speed: Annotated[float, Meta(ge=0, le=1)] = 0.0
    synthesizer: str | None = None  #: a module of `earpost.synth`, such as "rumble"
    synthetic_hours: Annotated[float, Meta(ge=0, le=200)] = 0.0  #: of its scenes
    strangers: bool = True  #: whether to train against invented sounds of no species too
