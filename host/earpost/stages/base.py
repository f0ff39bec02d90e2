"""What every stage of a recipe provides: its float reference and its quantizer."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

from earpost.dsp.arrays import Floats, Weights
from earpost.learning.examples import Budget, Example
from earpost.stages.pieces import Cuts
from earpost_codegen.errors import EarpostError
from earpost_codegen.records import Record
from earpost_sim.stream import Stream

#: What a stream holds. Frames are rows of samples, and features are rows of any other real values.
StreamKind: TypeAlias = Literal["audio", "frames", "spectra", "features", "scores", "events"]


@dataclass(frozen=True)
class Shape:
    """What is known of a stream before any audio flows."""

    rate_hz: int  #: the capture rate, in which `step` counts
    classes: int = 1
    step: int = 1  #: 0 where rows come irregularly
    width: int = 0  #: 0 for audio
    q: int = 31  #: the integer stream is the float one times 2^q
    bits: int = 31  #: integer values lie within +-2^bits; never less than the C's plan finds
    hz: tuple[float, ...] = ()  #: the frequency of each bin or band, where columns have one
    sample_hz: float = 0.0  #: the rate of the audio that rows were cut from
    taper: str = ""  #: the window of complex spectra whose frames fill the transform
    most_per_s: float = 0.0  #: the most rows a second, where they come irregularly
    kind: StreamKind = "audio"
    block: int = 256  #: the capture-rate samples that one block of audio spans on a board

    @property
    def per_s(self) -> float:
        """Samples or rows a second, at worst."""
        return self.rate_hz / self.step if self.step else self.most_per_s

    def rows_in(self, seconds: float) -> int:
        return round(seconds * self.per_s)

    def as_scores(self) -> Self:
        """The shape of a classifier's output for this input: a score in Q8 for each class."""
        return replace(self, kind="scores", width=self.classes, q=8, bits=15, hz=())

    def as_events(self, most_per_s: float) -> Self:
        """The shape of the events formed from this input: a class, a score in Q16 and a length."""
        return replace(
            self, kind="events", width=3, step=0, q=0, bits=30, hz=(), most_per_s=most_per_s
        )


class Stage(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The fields of a subclass are the settings of a `[[stage]]` table in a recipe."""

    @property
    def kind(self) -> str:
        return type(self).__module__.rpartition(".")[2]

    def output(self, source: Shape) -> Shape:
        """The shape of the output. Raises EarpostError if the settings do not suit `source`."""
        raise NotImplementedError

    def run(self, stream: Stream, source: Shape, weights: Weights) -> Stream:
        """The float reference, on a whole stream. Gives as many rows as the kernel does."""
        raise NotImplementedError

    def quantize(self, source: Shape, weights: Weights) -> Record:
        raise NotImplementedError

    def cycles(self, source: Shape, weights: Weights) -> float:
        """An upper estimate of Cortex-M0+ cycles a second, which a test compares with a count."""
        raise NotImplementedError

    def decode(self, values: NDArray[np.int64], source: Shape) -> Floats:
        """Integer output in the units of the float reference."""
        output = self.output(source)
        return np.ldexp(values, [0, -16, 0] if output.kind == "events" else -output.q)

    def cuts(self, source: Shape) -> Cuts | None:
        """How a stage that forms events cuts a long sound into pieces."""
        return None

    def require(self, condition: bool, problem: str) -> None:
        if not condition:
            raise EarpostError(f"the {self.kind} stage {problem}.")


class Learner(Stage, frozen=True, kw_only=True):
    """A stage with weights. A classifier emits a score for each class, in Q8 within +-2^15:
    higher is likelier, and about 0 is the border with background."""

    def fit(self, examples: Sequence[Example], source: Shape, budget: Budget, seed: int) -> Weights:
        raise NotImplementedError

    def fit_folds(
        self,
        examples: Sequence[Example],
        held_out: Sequence[Collection[str]],
        source: Shape,
        budget: Budget,
        seed: int,
        learnt: Weights | None = None,
    ) -> Iterator[Weights]:
        """One fit for each set of groups to leave out. A learner may share work between them,
        and may start from the `learnt` weights of the same stage in another model."""
        for groups in held_out:
            kept = [example for example in examples if example.group not in groups]
            yield self.fit(kept, source, budget, seed)
