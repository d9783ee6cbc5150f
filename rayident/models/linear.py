"""Weighted sums of terms, fitted in float64 on the user's own values."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.data.statistics import spread

Matrix = NDArray[np.float64]
_LEAST_EIGENVALUE = 1e-13


class Weights(NamedTuple):
    intercepts: Matrix  # (output,)
    slopes: Matrix  # (output, term)

    def apply(self, values: Matrix) -> Matrix:
        return self.slopes @ values + self.intercepts[:, None]


class Basis:
    """Uncorrelated mixtures of the terms with mean 0 and variance 1, on which every fit is well conditioned."""

    def __init__(self, values: Matrix) -> None:
        """`values` is (term, row)."""
        self.terms, self.means = values, values.mean(axis=1)
        self.spreads = np.where(values.min(axis=1) < values.max(axis=1), spread(values), np.inf)
        standard = (values - self.means[:, None]) / self.spreads[:, None]
        variances, directions = np.linalg.eigh(standard @ standard.T / values.shape[1])
        kept = variances > _LEAST_EIGENVALUE
        self._mixing = (directions[:, kept] / np.sqrt(variances[kept])).T
        self.values = self._mixing @ standard

    def least_squares(self, targets: Matrix) -> tuple[Matrix, Matrix]:
        """The coefficients of the mixtures as (output, mixture), and the residuals."""
        residuals = targets - targets.mean(axis=1, keepdims=True)
        coefficients = np.zeros((len(targets), len(self.values)))
        for _ in range(2):  # the second round makes up for rounding in the mixtures
            step = residuals @ self.values.T / targets.shape[1]
            coefficients, residuals = coefficients + step, residuals - step @ self.values
        return coefficients, residuals

    def weights(self, offsets: Matrix, coefficients: Matrix, tolerance: float) -> Weights:
        """The same sums over the terms themselves, in as few digits as move no output by more than `tolerance`."""
        slopes = coefficients @ self._mixing / self.spreads
        slopes = np.vectorize(shorten, otypes=[float])(slopes, tolerance / self.spreads)
        return Weights(np.vectorize(shorten)(offsets - slopes @ self.means, tolerance), slopes)


def shorten(number: float, tolerance: float) -> float:
    return round(float(number), -math.floor(math.log10(tolerance))) + 0.0 if 0 < tolerance < math.inf else number
