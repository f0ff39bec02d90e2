"""What the classifiers that judge one standardised row at a time have in common."""

from collections.abc import Sequence

from earpost.dsp.arrays import Count, Weights
from earpost.learning.examples import Budget, Example
from earpost.learning.sampling import TrainingRows, balanced_sample
from earpost.stages.base import Learner, Shape
from earpost.stages.standardise import is_standardised

MAX_WIDTH = 255


class RowClassifier(Learner, frozen=True, kw_only=True):
    rows: Count = 6000  #: the most rows to train on

    def output(self, source: Shape) -> Shape:
        self.require(
            is_standardised(source) and source.width <= MAX_WIDTH,
            f"needs up to {MAX_WIDTH} standardised features. Put a standardise stage before it",
        )
        return source.as_scores()

    def fit(self, examples: Sequence[Example], source: Shape, budget: Budget, seed: int) -> Weights:
        sample = balanced_sample(examples, most=self.rows, seed=seed)
        return self.fit_rows(sample, source, budget, seed)

    def fit_rows(self, sample: TrainingRows, source: Shape, budget: Budget, seed: int) -> Weights:
        raise NotImplementedError
