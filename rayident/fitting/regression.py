"""The coefficients and constants of a regression, under any loss."""

from collections.abc import Callable

import numpy as np

from rayident.data.table.sample import Sample
from rayident.data.table.statistics import mean, root_mean_square, spread
from rayident.data.table.suspects import wild_rows
from rayident.expression.tree import Tree
from rayident.fitting.constants import Fitter, Response, respond
from rayident.fitting.linear import Basis, Coefficients, Matrix
from rayident.fitting.losses import Loss

# A coefficient keeps the digits that move an output by more than these shares.
_TOLERANCE_OF_RESIDUAL, _TOLERANCE_OF_SPREAD = 0.003, 1e-12
REWEIGHTINGS = 12  # each costs a fit, and the weights have settled by then


def fit_least_squares(basis: Basis, target: Matrix) -> Coefficients:
    factors, residuals = basis.least_squares(target[None])
    tolerance = _TOLERANCE_OF_RESIDUAL * root_mean_square(residuals[0], basis.weights)
    tolerance += _TOLERANCE_OF_SPREAD * spread(target, basis.weights)
    return basis.coefficients(mean(target[None], basis.weights), factors, tolerance)


def fit_by_loss(basis: Basis, target: Matrix, loss: Loss) -> Coefficients:
    """By iteratively reweighted least squares, starting from the median."""
    if not loss.is_reweighted:
        return fit_least_squares(basis, target)
    weights = np.array(loss.weights_near(np.full(len(target), np.median(target)), target, basis.weights))
    for values in basis.terms:  # a wild value would pull the first fit through its row, and leave no residual to show
        weights[wild_rows(values)] = 0
    coefficients = fit_least_squares(Basis(basis.terms, weights), target)
    for _ in range(REWEIGHTINGS - 1):
        near = loss.weights_near(coefficients.apply(basis.terms)[0], target, basis.weights)
        coefficients = fit_least_squares(Basis(basis.terms, near), target)
    return coefficients


def fit_constants(
    tree: Tree,
    loss: Loss,
    sample: Sample,
    steps: int,
    reweightings: int,
    response: Callable[[Tree, Sample], Response] = respond,
) -> Tree | None:
    """Its free ones, with weights near the formula as it stands, so many times. None if it is undefined on a row."""
    weights = sample.weights
    for _ in range(reweightings if loss.is_reweighted else 1):
        if loss.is_reweighted:
            with np.errstate(all="ignore"):
                weights = loss.weights_near(response(tree, sample).outputs(), sample.target, sample.weights)
        estimate = Fitter(sample, weights, response).fit(tree, steps)
        if not estimate:
            return None
        tree = estimate.tree
    return tree
