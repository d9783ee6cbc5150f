"""Ridge regression on all candidates, with its penalty chosen on the folds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.data.preparation.folds import Folds
from rayident.data.table.sample import Rows, Sample
from rayident.data.table.statistics import RowWeights, mean, roots_of, spread
from rayident.expression.simplifying import Product, weighted_sum
from rayident.expression.tree import Tree, Variable, call
from rayident.fitting.cross_validation import Judge
from rayident.fitting.linear import Matrix, shorten

MOST_INPUTS = 300  # of more, those that correlate best; the time grows with the square
_PENALTIES = np.geomspace(1e-6, 1e5, 34)  # on standardised inputs, in rows
_TERMS_IN_A_BRACKET = 100  # a longer sum would nest too deeply for the parser and for other languages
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
    """Of too many candidates, each fold picks its own, or the luckiest would pass for evidence."""
    sample, unit = folds.sample, float(spread(folds.sample.target))
    target = sample.target / unit
    picks = _best_correlated(sample, candidates, weights, np.vstack([~folds.is_left_out, np.ones(len(sample), bool)]))
    columns = {index: sample[candidates[index]] for index in np.unique(picks)}
    sums = np.zeros((len(_PENALTIES), len(sample)))
    for fold, is_left_out in enumerate(folds.is_left_out):
        values, own = np.array([columns[index] for index in picks[fold]]), folds.own(fold)
        path = _Path(values[:, own], target[own], None if weights is None else weights[own])
        sums[:, is_left_out] += path.outputs(values[:, is_left_out], _PENALTIES)
    counts = folds.is_left_out.sum(axis=0)
    unseen = np.where(counts > 0, sums / np.maximum(counts, 1), mean(target, weights))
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
    terms = [Product((name,), ()) for name in ridge.inputs]
    formula = weighted_sum(intercept, slopes[:_TERMS_IN_A_BRACKET], terms[:_TERMS_IN_A_BRACKET])
    for first in range(_TERMS_IN_A_BRACKET, len(terms), _TERMS_IN_A_BRACKET):
        bracket = slice(first, first + _TERMS_IN_A_BRACKET)
        formula = call("add", formula, weighted_sum(0.0, slopes[bracket], terms[bracket]))
    return formula


def _best_correlated(
    sample: Sample, candidates: Sequence[Variable], weights: RowWeights, counts: NDArray[np.bool_]
) -> Rows:
    """For each set of rows that `counts`, the places of the candidates, in their order."""
    if len(candidates) <= MOST_INPUTS:
        return np.tile(np.arange(len(candidates)), (len(counts), 1))
    shares = counts * (1.0 if weights is None else weights)
    shares /= shares.sum(axis=1, keepdims=True)
    pulls = shares * (sample.target - (shares @ sample.target)[:, None])
    strengths = np.empty((len(counts), len(candidates)))
    for index, name in enumerate(candidates):
        values = sample[name]
        strengths[:, index] = np.abs(pulls @ values) / (values.std() or np.inf)
    return np.sort(np.argsort(-strengths, axis=1, kind="stable")[:, :MOST_INPUTS], axis=1)
