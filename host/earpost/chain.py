"""A recipe's stages as a whole: running the float reference, and quantizing it into a model."""

import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import takewhile

import numpy as np

from earpost.annotations import Detection
from earpost.dsp.arrays import Floats, Weights
from earpost.recipe import Recipe
from earpost.scoring.validation import Validation
from earpost.stages.base import Learner, Shape
from earpost.stages.pieces import EventPiece, whole_events
from earpost.stored_model import StoredModel
from earpost_codegen.errors import EarpostError
from earpost_codegen.image import IntegerModel, pack, pack_fields
from earpost_sim import kernel
from earpost_sim.stream import Stream


@dataclass(frozen=True)
class Chain:
    recipe: Recipe
    classes: tuple[str, ...]
    weights: Mapping[int, Weights]  #: by stage index, for the stages that have any

    @classmethod
    def of(cls, model: StoredModel) -> "Chain":
        """The float model inside a stored one."""
        return _checked_chain(model)

    @cached_property
    def shapes(self) -> list[Shape]:
        return self.recipe.shapes(len(self.classes))

    def streams(self, stream: Stream, start: int = 0, stop: int | None = None) -> Iterator[Stream]:
        """The float output of each stage from `start` to before `stop`, given `start`'s input."""
        for index in range(len(self.recipe.stages))[start:stop]:
            stream = self.recipe.stages[index].run(
                stream, self.shapes[index], self.weights.get(index, {})
            )
            yield stream

    def run(self, stream: Stream, start: int = 0, stop: int | None = None) -> Stream:
        """The last of `streams`."""
        for output in self.streams(stream, start, stop):
            stream = output
        return stream

    @property
    def entry(self) -> tuple[int, int]:
        """The stage at which resampled audio enters, and its `step`."""
        stage = entry_stage([stage.kind for stage in self.recipe.stages])
        return stage, self.shapes[stage].step

    @property
    def entry_rate_hz(self) -> float:
        return self.recipe.rate_hz / self.entry[1]

    def hear(self, audio: Floats, stop: int | None = None) -> Stream:
        """The float output of the stage before `stop`, for audio at `entry_rate_hz`."""
        stage, step = self.entry
        return self.run(Stream(audio, step), stage, stop)

    def detections(self, events: Stream) -> list[Detection]:
        """The float output of the last stage, in seconds, with each long sound as one event."""
        pieces = (
            EventPiece(start, start + length, int(label), score)
            for start, (label, score, length) in zip(
                events.at.tolist(), events.values.tolist(), strict=True
            )
        )
        rate_hz, cuts = self.recipe.rate_hz, self.recipe.stages[-1].cuts(self.shapes[-2])
        return [
            Detection(start / rate_hz, end / rate_hz, self.classes[label], score)
            for start, end, label, score in whole_events(pieces, cuts)
        ]

    def cycles(self) -> list[float]:
        """Each stage's estimate of its Cortex-M0+ cycles a second."""
        return [
            stage.cycles(self.shapes[index], self.weights.get(index, {}))
            for index, stage in enumerate(self.recipe.stages)
        ]

    def quantize(self, validation: Validation | None = None) -> StoredModel:
        records = tuple(
            stage.quantize(self.shapes[index], self.weights.get(index, {}))
            for index, stage in enumerate(self.recipe.stages)
        )
        cycles = min(round(sum(self.cycles())), 2**32 - 1)
        image = pack(IntegerModel(self.recipe.rate_hz, self.classes, records, cycles))
        kernel.inspect(image)
        arrays = {
            f"{index}/{name}": array
            for index, weights in self.weights.items()
            for name, array in weights.items()
        }
        return StoredModel(
            self.recipe.to_toml(),
            self.classes,
            self.recipe.band_hz,
            arrays,
            image,
            validation,
        )


@lru_cache(4)
def _checked_chain(model: StoredModel) -> Chain:
    """Weights suit their recipe if they run, and give tables of the sizes that the image has."""
    stages = model.recipe.stages
    chain = Chain(model.recipe, model.classes, {i: model.weights(i) for i in range(len(stages))})
    stored = model.integer.records
    try:
        again = chain.quantize().integer.records
        for stage, old, new in zip(stages, stored, again, strict=True):
            resized = isinstance(stage, Learner) and len(pack_fields(old)) != len(pack_fields(new))
            if old.kind != new.kind or resized:
                raise ValueError(f"the {stage.kind} stage differs")
        chain.run(Stream(np.zeros(model.recipe.rate_hz, np.float32)))
    except (ArithmeticError, LookupError, TypeError, ValueError, struct.error) as error:
        raise EarpostError(
            f"the model's recipe, weights and image do not belong together ({error}). "
            "Copy or train it again."
        ) from error
    return chain


def entry_stage(kinds: Sequence[str]) -> int:
    """The last of the leading decimators. It shapes the band's edge; those before it are flat,
    so a resampler can stand in for them."""
    leading = list(takewhile(lambda kind: kind in ("decimate", "halve"), kinds))
    return max(len(leading) - 1, 0)
