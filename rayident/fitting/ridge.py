"""Ridge regression on all candidates, with its penalty chosen on the folds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rayident.data.preparation.folds import Folds
from rayident.data.table.sample import Sample
from rayident.data.table.statistics import RowWeights, mean, roots_of, spread
from rayident.expression.simplifying import Product, weighted_sum
from rayident.expression.tree import Tree, Variable
from rayident.fitting.cross_validation import Judge, best_correlated
from rayident.fitting.linear import Matrix, shorten

_PENALTIES = np.geomspace(1e-6, 1e5, 34)  # on standardised inputs, in rows
_TOLERANCE = 0.001  # of the residual: a coefficient keeps the digits that move an output by more


class Ridge(NamedTuple):
    penalty: float
    unseen: Matrix  # the outputs for the folds' rows by the models that left them out
    error: float  # of those, as a root mean square
    inputs: list[Variable]


class _Path:
    """The solutions for all penalties at once."""

    def __init__(self, values: Matrix, target: Matrix, weights: RowWeights) -> None:
        """`values` is (input, row)."""
        self.means, self.offset = mean(values, weights), float(mean(target, weights))
        self.spreads = np.where(np.ptp(values, axis=1) > 0, spread(values, weights), np.inf)
        roots = roots_of(weights, len(target))
        design = self.standard(values) * roots
        variances, self._directions = np.linalg.eigh(design @ design.T)
        self._variances = np.maximum(variances, 0)
        self._pulls = self._directions.T @ (design @ ((target - self.offset) * roots))

    def standard(self, values: Matrix) -> Matrix:
        return (values - self.means[:, None]) / self.spreads[:, None]

    def slopes(self, penalties: Matrix) -> Matrix:
        """By the standardised inputs, as (penalty, input)."""
        return self._pulls / (self._variances + penalties[:, None]) @ self._directions.T

    def outputs(self, values: Matrix, penalties: Matrix) -> Matrix:
        return self.offset + self.slopes(penalties) @ self.standard(values)


def cross_validate(folds: Folds, candidates: Sequence[Variable], weights: RowWeights) -> Ridge:
    sample, unit = folds.sample, float(spread(folds.sample.target))
    target = sample.target / unit
    picks = best_correlated(folds, candidates, sample.targets, weights)
    columns = {index: sample[candidates[index]] for index in np.unique(picks)}
    sums = np.zeros((len(_PENALTIES), len(sample)))
    for fold, is_left_out in enumerate(folds.is_left_out):
        values, own = np.array([columns[index] for index in picks[fold]]), folds.own(fold)
        path = _Path(values[:, own], target[own], None if weights is None else weights[own])
        sums[:, is_left_out] += path.outputs(values[:, is_left_out], _PENALTIES)
    unseen = folds.means_of_unseen(sums, mean(target, weights))
    errors = [*map(Judge(target, weights, folds.is_left_out).error, unseen)]
    best = int(np.argmin(errors))
    inputs = [candidates[index] for index in picks[-1]]
    return Ridge(float(_PENALTIES[best]), unseen[best] * unit, float(np.sqrt(errors[best]) * unit), inputs)


def fit_ridge(ridge: Ridge, sample: Sample, weights: RowWeights) -> Tree:
    path = _Path(np.array([sample[name] for name in ridge.inputs]), sample.target, weights)
    (effects,) = path.slopes(np.array([ridge.penalty]))
    tolerance = _TOLERANCE * ridge.error
    slopes = [*map(shorten, effects / path.spreads, tolerance / path.spreads)]
    intercept = shorten(path.offset - np.dot(slopes, path.means), tolerance)
    return weighted_sum(intercept, slopes, [Product((name,), ()) for name in ridge.inputs])
