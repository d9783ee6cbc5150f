"""What the models of all folds show about the rows that they never saw."""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.data.preparation.folds import Folds
from rayident.data.table.sample import Rows
from rayident.data.table.statistics import RowWeights, mean, root_mean_square, roots_of
from rayident.expression.tree import Variable
from rayident.fitting.linear import Matrix

MOST_INPUTS = 300  # of a linear contender; the time grows with the square


class Judge(NamedTuple):
    """Errors are weighted mean squares."""

    target: Matrix
    weights: RowWeights
    is_left_out: NDArray[np.bool_]  # (fold, row)

    def error(self, outputs: Matrix) -> float:
        return float(mean(np.square(outputs - self.target), self.weights))

    def errors_of_one(self, outputs: Matrix) -> tuple[float, float]:
        """Of a single fold's model on average: on its own rows, and on those left out."""
        squares = np.square(outputs - self.target)
        weights = np.ones(len(self.target)) if self.weights is None else self.weights
        own, left_out = (np.average(squares, weights=weights * rows) for rows in (~self.is_left_out, self.is_left_out))
        return float(own), float(left_out)


class Comparison(NamedTuple):
    """On the logarithm of the root mean square error."""

    gain: float
    doubt: float  # its standard error


def compare(residuals: Matrix, others: Matrix, weights: RowWeights) -> Comparison:
    """Row by row, so the noise that both meet does not count as doubt."""
    both = np.array([residuals, others]) * roots_of(weights, len(others))
    errors = root_mean_square(both).clip(sys.float_info.min)
    squares = np.square(both / errors[:, None])
    own, other = np.log(errors)
    return Comparison(float(other - own), float(np.std(squares[0] - squares[1]) / (2 * np.sqrt(len(others)))))


def best_correlated(folds: Folds, candidates: Sequence[Variable], targets: NDArray[Any], weights: RowWeights) -> Rows:
    """The places of a linear model's inputs among the candidates: for each fold, and last for all rows.

    Of too many candidates, each fold picks its own, or the luckiest would pass for evidence.
    """
    if len(candidates) <= MOST_INPUTS:
        return np.tile(np.arange(len(candidates)), (len(folds) + 1, 1))
    shares = np.vstack([~folds.is_left_out, np.ones(len(folds.sample))]) * (1.0 if weights is None else weights)
    shares /= shares.sum(axis=1, keepdims=True)
    means, strengths = shares @ targets.T, np.empty((len(shares), len(candidates)))
    for index, name in enumerate(candidates):
        values = folds.sample[name]
        weighted = shares * (values - values.mean()) / (values.std() or np.inf)
        covariances = weighted @ targets.T - means * weighted.sum(axis=1, keepdims=True)
        strengths[:, index] = root_mean_square(covariances)
    return np.sort(np.argsort(-strengths, axis=1, kind="stable")[:, :MOST_INPUTS], axis=1)
