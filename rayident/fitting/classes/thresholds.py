"""A classifier as a regression on the class's rank, cut where most training rows come out right."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from rayident.data.table.sample import Sample
from rayident.data.table.statistics import roots_of
from rayident.errors import InputError
from rayident.expression.evaluation import evaluate
from rayident.expression.simplifying import signed_terms
from rayident.expression.tree import Tree
from rayident.fitting.constants import Fitter, free_values, with_values
from rayident.fitting.linear import Basis, Coefficients, Matrix, shorten
from rayident.fitting.regression import fit_least_squares

_STEPS_OF_A_REFIT = 200


def fit_thresholds(basis: Basis, target: NDArray[Any], classes: int) -> Coefficients:
    rank = fit_least_squares(basis, target)
    cuts = _best_cuts(rank.apply(basis.terms)[0], target, classes, basis.shares)
    # Formula k gains on formula k - 1 by the rank minus their cut, so the largest one names the class.
    intercepts = np.append(0.0, np.cumsum(rank.intercepts[0] - cuts))
    return Coefficients(intercepts, np.arange(classes)[:, None] * rank.slopes)


def refit_thresholds(trees: Sequence[Tree], train: Sample) -> list[Tree]:
    """Their free constants. The first formula is 0. Formula k is an offset, and then k times the rank's terms."""
    estimate = Fitter(train, train.weights).fit(trees[1], _STEPS_OF_A_REFIT)
    if not estimate:
        raise InputError("A formula is undefined on some of these rows. Leave them out with --where.")
    (_, offset), *terms = signed_terms(estimate.tree)
    (ranks,) = evaluate([estimate.tree], train, len(train))
    cuts = _best_cuts(ranks, train.target, len(trees), roots_of(train.weights, len(train)) ** 2)
    offsets = np.cumsum(cast(float, offset) - cuts)

    def constants(rank: int) -> list[float]:
        found = [offsets[rank - 1]]
        for _, term in terms:
            values = free_values(term).tolist()
            found += [rank * value for value in values[:1]] + values[1:]
        return found

    return [trees[0], *(with_values(trees[rank], np.array(constants(rank))) for rank in range(1, len(trees)))]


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
