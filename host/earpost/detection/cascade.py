"""A detector with a second stage: a classifier that names each call that the detector finds."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earpost.chain import Chain
from earpost.dsp.arrays import Positive, Weights
from earpost.recipe import parse_recipe
from earpost.stages.base import Learner, Shape, Stage
from earpost.stages.pieces import Cuts
from earpost_codegen.image import IntegerModel, pack
from earpost_codegen.records.cascade import CascadeRecord
from earpost_codegen.records.decide import LEAST
from earpost_codegen.records.rows import RowsRecord
from earpost_codegen.scores import to_q16
from earpost_sim.stream import Stream
from earpost_sim.twin.cascade import relabelled

_FILTERS_S = 0.2  #: an upper bound on the decimators' delay
_RELAY_CYCLES = 400  #: to pass a block of 256 samples to both kernels


class Cascade(Stage, frozen=True, kw_only=True):
    """`earpost combine` makes it. Its weights are `threshold`, and those of its two models,
    named `detector/INDEX/NAME` and `classifier/INDEX/NAME`."""

    detector: str  #: its recipe
    classifier: str
    longest_s: Positive = 10.0  #: of a longer call, this much of the end is classified
    wait_s: Positive = 10.0  #: the longest that the detector takes to report a call that has ended

    def output(self, source: Shape) -> Shape:
        self.require(source.kind == "audio" and source.step == 1, "must be a recipe's only stage")
        return source.as_events(1 / self.longest_s)

    def chains(self, source: Shape, weights: Weights) -> tuple[Chain, Chain]:
        """The detector, and the classifier with every stretch reported."""
        return (
            _chain(self.detector, "detector", 1, weights, weights["threshold"]),
            _chain(self.classifier, "classifier", source.classes, weights, np.array(LEAST)),
        )

    def run(self, stream: Stream, source: Shape, weights: Weights) -> Stream:
        detector, classifier = self.chains(source, weights)
        split = _split(classifier)
        max_rows = self._max_rows(classifier)
        rows = classifier.run(stream, 0, split)
        return relabelled(
            detector.run(stream),
            rows,
            _delay(classifier),
            max_rows,
            lambda call: classifier.run(call, split),
        )

    def quantize(self, source: Shape, weights: Weights) -> CascadeRecord:
        detector, classifier = self.chains(source, weights)
        split, records = _split(classifier), classifier.quantize().integer.records
        rows = classifier.shapes[split]
        self.require(rows.bits <= 30, "needs a classifier that hears all the time, with no trigger")
        head = RowsRecord(rows.width, rows.bits, rows.step)
        front = pack(IntegerModel(source.rate_hz, classifier.classes, records[:split]))
        back = pack(IntegerModel(source.rate_hz, classifier.classes, (head, *records[split:])))
        return CascadeRecord(
            threshold_q16=to_q16(float(weights["threshold"])),
            width=rows.width,
            step=rows.step,
            delay=_delay(classifier),
            max_rows=self._max_rows(classifier),
            capacity=self._max_rows(classifier) + rows.rows_in(self.wait_s) + 1,
            detector=np.frombuffer(detector.quantize().image, np.uint8),
            front=np.frombuffer(front, np.uint8),
            back=np.frombuffer(back, np.uint8),
        )

    def cuts(self, source: Shape) -> Cuts | None:
        detector = parse_recipe(self.detector)
        return detector.stages[-1].cuts(detector.shapes()[-2])

    def cycles(self, source: Shape, weights: Weights) -> float:
        parts = sum(sum(chain.cycles()) for chain in self.chains(source, weights))
        return parts + source.per_s / 256 * _RELAY_CYCLES

    def _max_rows(self, classifier: Chain) -> int:
        return max(classifier.shapes[_split(classifier)].rows_in(self.longest_s), 1)


def _chain(toml: str, part: str, classes: int, weights: Weights, threshold: NDArray[Any]) -> Chain:
    own: dict[int, dict[str, NDArray[Any]]] = defaultdict(dict)
    for key, array in weights.items():
        if key.startswith(f"{part}/"):
            _, index, name = key.split("/", 2)
            own[int(index)][name] = threshold if name == "threshold" else array
    recipe = parse_recipe(toml, f"the {part}'s recipe")
    return Chain(recipe, tuple(map(str, range(classes))), dict(own))


def _split(classifier: Chain) -> int:
    """The stage before which rows are stored: the first that learns, or that sums a clip up."""
    stages = zip(classifier.recipe.stages, classifier.shapes[1:], strict=True)
    return next(
        i for i, (stage, out) in enumerate(stages) if isinstance(stage, Learner) or not out.step
    )


def _delay(classifier: Chain) -> int:
    """How many samples after its own time a stored row is ready. That is half a frame, half of any
    window over the frames, and the delay of the filters."""
    silence = Stream(np.zeros(0, np.float32))
    rows = classifier.run(silence, 0, _split(classifier))
    return rows.first + round(_FILTERS_S * classifier.recipe.rate_hz)
