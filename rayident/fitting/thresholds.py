"""A classifier as a regression on the class's rank, cut where most training rows come out right."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rayident.fitting.linear import Basis, Coefficients, Matrix, shorten
from rayident.fitting.regression import fit_least_squares


def fit_thresholds(basis: Basis, target: NDArray[Any], classes: int) -> Coefficients:
    rank = fit_least_squares(basis, target)
    cuts = _best_cuts(rank.apply(basis.terms)[0], target, classes, basis.shares)
    # Formula k gains on formula k - 1 by the rank minus their cut, so the largest one names the class.
    intercepts = np.append(0.0, np.cumsum(rank.intercepts[0] - cuts))
    return Coefficients(intercepts, np.arange(classes)[:, None] * rank.slopes)


def _best_cuts(values: Matrix, target: NDArray[Any], classes: int, shares: Matrix) -> Matrix:
    """The rising cuts between the classes that put most rows right, by dynamic programming."""
    levels, level_of = np.unique(values, return_inverse=True)
    rows_below = [
        np.append(0, np.bincount(level_of, (target == k) * shares / shares.max()).cumsum()) for k in range(classes)
    ]
    right, gains = rows_below[0], []
    for own in rows_below[1:]:
        gains.append(right - own)
        right = np.maximum.accumulate(gains[-1]) + own
    edges = np.concatenate([[levels[0] - 1], levels, [levels[-1] + 1]])
    cuts, place = [], len(levels)
    for gain in reversed(gains):
        place = int(gain[: place + 1].argmax())
        cuts.append(shorten((edges[place] + edges[place + 1]) / 2, (edges[place + 1] - edges[place]) / 4))
    return np.array(cuts[::-1])
