"""A class-weighted support vector machine with a Gaussian kernel, within a board's budget."""

import numpy as np
from numpy.typing import NDArray

from earpost.dsp.arrays import Count, Floats, Positive, Weights, fixed
from earpost.learning.examples import Budget
from earpost.learning.rbf import (
    affordable_vectors,
    on_grid,
    quantize_vectors,
    quantize_weights,
    rbf,
    vector_cycles,
)
from earpost.learning.sampling import TrainingRows
from earpost.stages.base import Shape
from earpost.stages.classifier import RowClassifier
from earpost_codegen.records.svm import SvmRecord
from earpost_sim.stream import Stream

_RIDGE = 1e-3


def svm(rows: Floats, *, vectors: Floats, gamma: float, weights: Floats, bias: Floats) -> Floats:
    """The margin of each class against all else: (rows, width) to (rows, classes)."""
    return rbf(rows, vectors=vectors, gamma=gamma) @ weights + bias


class Svm(RowClassifier, frozen=True, kw_only=True):
    c: Positive = 1.0
    gamma: Positive = 1.0  #: divided by the number of features
    vectors: Count = 200  #: at most; fewer if the board's budget says so

    def fit_rows(self, sample: TrainingRows, source: Shape, budget: Budget, seed: int) -> Weights:
        gamma = self.gamma / source.width
        support, weights, bias = _machines(sample, source.classes, self.c, gamma)
        vectors = on_grid(sample.rows[support])
        affordable = affordable_vectors(source.width, source.per_s, source.classes, budget)
        most = min(self.vectors, affordable)
        if len(vectors) > most:
            margins = svm(sample.rows, vectors=vectors, gamma=gamma, weights=weights, bias=bias)
            vectors, weights, bias = _reduce(sample, margins, vectors, gamma, most)
        return {
            "vectors": vectors,
            "weights": weights.astype(np.float32),
            "bias": bias.astype(np.float32),
        }

    def run(self, stream: Stream, source: Shape, weights: Weights) -> Stream:
        return stream.holding(svm(stream.values, gamma=self.gamma / source.width, **weights))

    def quantize(self, source: Shape, weights: Weights) -> SvmRecord:
        gamma = self.gamma / source.width
        count, gamma_q20, vectors_q4, norms_q16 = quantize_vectors(weights["vectors"], gamma)
        shift, table = quantize_weights(weights["weights"])
        bias_q8 = fixed(weights["bias"], 8, np.int32)
        return SvmRecord(count, gamma_q20, vectors_q4, norms_q16, shift, table, bias_q8)

    def cycles(self, source: Shape, weights: Weights) -> float:
        count = len(weights["vectors"]) + 3
        return source.per_s * (1000 + count * vector_cycles(source.width, source.classes))


def _machines(
    sample: TrainingRows, classes: int, c: float, gamma: float
) -> tuple[NDArray[np.intp], Floats, Floats]:
    """One exact machine for each class: the rows that support any, their weights, and biases."""
    from sklearn.svm import SVC

    weights, bias = np.zeros((len(sample.rows), classes), np.float32), np.full(classes, -1.0)
    for label, own in sample.against_the_rest(classes):
        machine = SVC(C=c, gamma=gamma, cache_size=300).fit(sample.rows, own, sample.weights)
        weights[machine.support_, label] = machine.dual_coef_[0]
        bias[label] = machine.intercept_[0]
    support = np.flatnonzero(weights.any(axis=1) | (np.arange(len(weights)) == 0))
    return support, weights[support], bias


def _reduce(
    sample: TrainingRows, margins: Floats, vectors: Floats, gamma: float, most: int
) -> tuple[Floats, Floats, Floats]:
    """The `most` vectors that best reproduce `margins`, by orthogonal least squares."""
    # Repeated rows, as digital silence gives, make the Gram matrix singular but for the ridge.
    # Single precision would round by more than the ridge, and the steps below would overflow.
    kernels = rbf(sample.rows, vectors=vectors, gamma=gamma).astype(float)
    centre, level = kernels.mean(axis=0), margins.mean(axis=0)
    kernels -= centre
    gram = kernels.T @ kernels + _RIDGE * np.eye(len(vectors))
    wanted = kernels.T @ (margins - level)
    left, norms = wanted.copy(), gram.diagonal().copy()
    basis = np.zeros((most, len(vectors)))
    chosen: list[int] = []
    for step in range(most):
        gains = (left**2).sum(axis=1) / norms
        gains[chosen] = -1
        best = int(np.argmax(gains))
        basis[step] = (gram[best] - basis[:step, best] @ basis[:step]) / np.sqrt(norms[best])
        left -= np.outer(basis[step], left[best] / np.sqrt(norms[best]))
        norms = np.maximum(norms - basis[step] ** 2, _RIDGE)
        chosen.append(best)
    weights = np.linalg.solve(gram[np.ix_(chosen, chosen)], wanted[chosen])
    return vectors[chosen], weights, level - centre[chosen] @ weights
