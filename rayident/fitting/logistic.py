"""The coefficients and constants of a classifier, by the logistic loss."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from rayident.data.table.sample import Sample
from rayident.data.table.statistics import indicators, root_mean_square, roots_of
from rayident.errors import InputError
from rayident.expression.tree import Tree
from rayident.fitting.constants import free_places, free_values, respond, with_values
from rayident.fitting.linear import Basis, Coefficients, Matrix

_TOLERANCE_OF_LOGITS = 0.003  # a coefficient keeps the digits that move one by more
_RIDGE = 0.01  # keeps the coefficients finite when the classes can be separated
_ITERATIONS = {"maxiter": 150, "ftol": 1e-6}  # more only sharpen borders that are sharp already


def fit_logistic(basis: Basis, target: NDArray[Any], classes: int, sureness: float = 1.0) -> Coefficients:
    """One formula for each class. `sureness` is a factor on all of them."""
    weights = basis.shares * len(target)
    counts = indicators(target, classes, all_of_them=True) * weights
    design = np.vstack([np.ones(len(target)), basis.values])
    ridge = np.append(0, np.full(len(basis.values), _RIDGE))

    def loss(flat: Matrix) -> tuple[float, Matrix]:
        factors = flat.reshape(classes, -1)
        logs = log_softmax(factors @ design, axis=0)
        gradient = (np.exp(logs) * weights - counts) @ design.T + ridge * factors
        return (ridge * factors**2).sum() / 2 - np.vdot(logs, counts), gradient.ravel()

    start = np.zeros((classes, len(design)))
    start[:, 0] = np.log(counts.mean(axis=1))
    found = minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", options=_ITERATIONS).x
    found = sureness * found.reshape(start.shape)
    found -= found[start[:, 0].argmax()].copy()  # only differences count, so the commonest class gets the formula 0
    return basis.coefficients(found[:, 0], found[:, 1:], _TOLERANCE_OF_LOGITS)


def refit_logistic(trees: Sequence[Tree], train: Sample) -> list[Tree]:
    """Their free constants, with a ridge towards the old ones. Its cost is linear in the classes."""
    responses, places = [respond(tree, train) for tree in trees], [*map(free_places, trees)]
    weights = roots_of(train.weights, len(train)) ** 2
    counts = indicators(train.target, len(trees), all_of_them=True) * weights
    cuts, start = np.cumsum([*map(len, places)])[:-1], free_values(*trees)
    # Steps are taken in mixtures of each formula's constants that have unrelated effects of size 1.
    mixings = [_whitening(response.slopes(own)) for response, own in zip(responses, places, strict=True)]

    def constants(steps: Matrix) -> list[Matrix]:
        parts = zip(np.split(start, cuts), mixings, np.split(steps, cuts), strict=True)
        return [old + mixing @ step for old, mixing, step in parts]

    def loss(steps: Matrix) -> tuple[float, Matrix]:
        for response, own, values in zip(responses, places, constants(steps), strict=True):
            response.nodes["value"][own] = values
        logs = log_softmax([response.outputs() for response in responses], axis=0)
        parts = zip(responses, places, mixings, np.exp(logs) * weights - counts, strict=True)
        gradient = np.concatenate([(response.slopes(own) @ excess) @ mixing for response, own, mixing, excess in parts])
        return _RIDGE * (steps @ steps) / 2 - np.vdot(logs, counts), gradient + _RIDGE * steps

    with np.errstate(all="ignore"):
        if not np.isfinite(loss(np.zeros(len(start)))[0]):
            raise InputError("A formula is undefined on some of these rows. Leave them out with --where.")
        steps = minimize(loss, np.zeros(len(start)), jac=True, method="L-BFGS-B", options=_ITERATIONS).x
    return [with_values(tree, values) for tree, values in zip(trees, constants(steps), strict=True)]


def _whitening(slopes: Matrix) -> Matrix:
    """`slopes` is (constant, row). Mixtures without any effect become zero."""
    if not len(slopes):
        return np.zeros((0, 0))
    sizes = root_mean_square(slopes)
    scaled = slopes / np.where(sizes, sizes, 1)[:, None]
    variances, directions = np.linalg.eigh(scaled @ scaled.T / slopes.shape[1])
    return directions / np.sqrt(np.where(variances > 1e-12, variances, np.inf)) / np.where(sizes, sizes, 1)[:, None]
