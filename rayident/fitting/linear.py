"""Weighted sums of terms, fitted in float64 on the user's own values."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.data.table.statistics import RowWeights, mean, spread

Matrix = NDArray[np.float64]
_LEAST_EIGENVALUE = 1e-13


class Coefficients(NamedTuple):
    intercepts: Matrix  # (output,)
    slopes: Matrix  # (output, term)

    @property
    def are_finite(self) -> bool:
        return bool(np.isfinite(self.intercepts).all() and np.isfinite(self.slopes).all())

    def apply(self, values: Matrix) -> Matrix:
        return self.slopes @ values + self.intercepts[:, None]


class Basis:
    """Uncorrelated mixtures of the terms with mean 0 and variance 1, on which every fit is well conditioned."""

    def __init__(self, values: Matrix, weights: RowWeights = None) -> None:
        """`values` is (term, row)."""
        self.terms, self.weights, self.means = values, weights, mean(values, weights)
        self.shares = np.full(values.shape[1], 1 / values.shape[1]) if weights is None else weights / weights.sum()
        self.spreads = np.where(values.min(axis=1) < values.max(axis=1), spread(values, weights), np.inf)
        standard = (values - self.means[:, None]) / self.spreads[:, None]
        variances, directions = np.linalg.eigh(standard * self.shares @ standard.T)
        kept = variances > _LEAST_EIGENVALUE
        self._mixing = (directions[:, kept] / np.sqrt(variances[kept])).T
        self.values = self._mixing @ standard

    def least_squares(self, targets: Matrix) -> tuple[Matrix, Matrix]:
        """The factors of the mixtures as (output, mixture), and the residuals."""
        residuals = targets - mean(targets, self.weights)[:, None]
        factors = np.zeros((len(targets), len(self.values)))
        for _ in range(2):  # the second round makes up for rounding in the mixtures
            step = residuals * self.shares @ self.values.T
            factors, residuals = factors + step, residuals - step @ self.values
        return factors, residuals

    def coefficients(self, offsets: Matrix, factors: Matrix, tolerance: float) -> Coefficients:
        """The same sums over the terms themselves, in as few digits as move no output by more than `tolerance`."""
        with np.errstate(over="ignore", invalid="ignore"):  # a model whose coefficients overflow is dropped later
            slopes = factors @ self._mixing / self.spreads
            slopes = np.vectorize(shorten, otypes=[float])(slopes, tolerance / self.spreads)
            return Coefficients(np.vectorize(shorten)(offsets - slopes @ self.means, tolerance), slopes)


def shorten(number: float, tolerance: float) -> float:
    return round(float(number), -math.floor(math.log10(tolerance))) + 0.0 if 0 < tolerance < math.inf else number
