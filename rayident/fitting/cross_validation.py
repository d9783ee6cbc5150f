"""What the models of all folds show about the rows that they never saw."""

import sys
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.data.table.statistics import RowWeights, mean, root_mean_square, roots_of
from rayident.fitting.linear import Matrix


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


def compare(outputs: Matrix, others: Matrix, target: Matrix, weights: RowWeights) -> Comparison:
    """Row by row, so the noise that both meet does not count as doubt."""
    residuals = (np.array([outputs, others]) - target) * roots_of(weights, len(target))
    squares = np.square(residuals / root_mean_square(residuals)[:, None].clip(sys.float_info.min))
    own, other = np.log(root_mean_square(residuals).clip(sys.float_info.min))
    return Comparison(float(other - own), float(np.std(squares[0] - squares[1]) / (2 * np.sqrt(len(target)))))
