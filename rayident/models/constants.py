"""Fit the constants inside a formula in float64, and say how well the data determine them."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from rayident.data.sample import Sample
from rayident.data.statistics import RowWeights, root_mean_square
from rayident.expression.calculus import derivative_by
from rayident.expression.evaluation import evaluate_flat
from rayident.expression.postfix import flatten
from rayident.expression.tree import Free, Tree, variables, walk, with_leaves
from rayident.models.linear import Matrix

_ROUNDING = 1e-12  # of the target's magnitude
_LEAST_SINGULAR_VALUE = 1e-9


class Estimate(NamedTuple):
    tree: Tree
    values: Matrix  # of its free constants, from left to right
    miss: float  # the root mean square, and never less than rounding
    effects: Matrix  # on that, of a unit change in each constant
    standard_errors: Matrix  # inf for a constant that others can make up for


class Fitter:
    def __init__(self, sample: Sample, weights: RowWeights) -> None:
        self.sample, self.rows, self._target = sample, len(sample), sample.target
        roots = np.ones(self.rows) if weights is None else np.sqrt(weights / weights.mean())
        self._unit = float(root_mean_square(self._target * roots))
        self._scales = roots / self._unit

    def fit(self, tree: Tree, most_steps: int) -> Estimate | None:
        """Only the `Free` constants move. None if the formula is undefined on a row."""
        names = variables(tree)
        nodes, inputs = flatten(tree, names, np.float64), [self.sample[name] for name in names]
        places = [place for place, node in enumerate(walk(tree)) if isinstance(node, Free)]

        def misses(values: Matrix) -> Matrix:
            nodes["value"][places] = values
            return (evaluate_flat([nodes], inputs, self.rows)[0] - self._target) * self._scales

        def slopes(values: Matrix) -> Matrix:
            nodes["value"][places] = values
            derivatives = evaluate_flat([derivative_by(nodes, place) for place in places], inputs, self.rows)
            return np.nan_to_num(derivatives * self._scales, posinf=0, neginf=0).T

        with np.errstate(all="ignore"):
            values = nodes["value"][places]
            if not np.isfinite(np.square(misses(values)).sum()):
                return None
            if places and most_steps:
                limits = {"max_nfev": most_steps, "ftol": 1e-9, "xtol": 1e-14, "gtol": None}
                values = least_squares(misses, values, slopes, x_scale="jac", **limits).x
            miss, jacobian = max(float(root_mean_square(misses(values))), _ROUNDING), slopes(values)
            effects = root_mean_square(jacobian.T)
            errors = miss * _leverages(jacobian / np.where(effects, effects, 1)) / effects
        errors *= np.sqrt(self.rows / max(self.rows - len(places), 1))
        return Estimate(with_values(tree, values), values, miss * self._unit, effects * self._unit, errors)


def with_values(tree: Tree, values: Matrix) -> Tree:
    remaining = iter(values.tolist())
    return with_leaves(tree, lambda leaf: Free(next(remaining)) if isinstance(leaf, Free) else leaf)


def _leverages(jacobian: Matrix) -> Matrix:
    """The roots of the diagonal of the inverse of JᵀJ."""
    if not jacobian.size:
        return np.zeros(0)
    _, singular, directions = np.linalg.svd(jacobian, full_matrices=False)
    least = _LEAST_SINGULAR_VALUE * max(singular[0], 1)
    is_loose = (np.abs(directions[singular < least]) > 1e-4).any(axis=0)
    return np.where(
        is_loose, np.inf, np.linalg.norm(directions[singular >= least] / singular[singular >= least, None], axis=0)
    )
