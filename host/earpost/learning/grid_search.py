"""Choosing an SVM's C and gamma among powers of two, by cross-validation."""

from functools import cache, lru_cache
from itertools import product
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.svm import SVC

from earpost.dsp.arrays import Floats
from earpost.learning.rbf import rbf

Powers: TypeAlias = tuple[int, int]


def grid_search(
    rows: Floats,
    positive: NDArray[np.bool_],
    folds: NDArray[np.intp],
    *,
    c_log2: Powers,
    gamma_log2: Powers,
    exhaustive: bool,
) -> Powers:
    """The log2 of C and of gamma, within those limits, with the best balanced accuracy.

    Unless `exhaustive`, climb from C = 1 and gamma = 1 / width until no neighbour does better.
    Ties go to the point nearest that start.
    """
    limits = np.array([c_log2, gamma_log2]).T
    start = np.clip([0, -round(np.log2(rows.shape[1]))], *limits)
    tests = [folds == fold for fold in np.unique(folds)]
    tests = [test for test in tests if 0 < positive[~test].sum() < (~test).sum()]
    tested = np.sum(tests, axis=0, dtype=bool)
    if not tests or positive[tested].all() or not positive[tested].any():
        return int(start[0]), int(start[1])

    @lru_cache(3)
    def kernels(gamma: int) -> Floats:
        return rbf(rows.astype(float), vectors=rows.astype(float), gamma=2.0**gamma)

    @cache
    def merit(point: Powers) -> tuple[float, int]:
        right = np.zeros(len(rows), bool)
        for test in tests:
            train, gram = ~test, kernels(point[1])
            # Each class gets half of the total weight, however few rows it has.
            share = positive[train].mean()
            weights = 0.5 / np.where(positive[train], share, 1 - share)
            machine = SVC(C=2.0 ** point[0], kernel="precomputed")
            machine.fit(gram[np.ix_(train, train)], positive[train], weights)
            support = np.flatnonzero(train)[machine.support_]
            margins = gram[np.ix_(test, support)] @ machine.dual_coef_[0] + machine.intercept_
            right[test] = (margins > 0) == positive[test]
        accuracy = (right[tested & positive].mean() + right[tested & ~positive].mean()) / 2
        return round(float(accuracy), 2), -int(np.abs(point - start).sum())

    # Gamma changes slowest, so that each matrix of kernels is computed once.
    c_values = range(c_log2[0], c_log2[1] + 1)
    gamma_values = range(gamma_log2[0], gamma_log2[1] + 1)
    grid = [(c, gamma) for gamma, c in product(gamma_values, c_values)]
    with config_context(assume_finite=True, skip_parameter_validation=True):
        if exhaustive:
            return max(grid, key=merit)
        best = int(start[0]), int(start[1])
        for stride in (2, 1):
            previous = None
            while best != previous:
                near = (p for p in grid if _on_a_cross(p, best, stride))
                previous, best = best, max(near, key=merit)
        return best


def _on_a_cross(point: Powers, centre: Powers, stride: int) -> bool:
    """Whether `point` is the centre, or lies one stride from it along one axis."""
    shorter, longer = sorted(abs(a - b) for a, b in zip(point, centre, strict=True))
    return shorter == 0 and longer in (0, stride)
