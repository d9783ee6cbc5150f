"""Fit the constants inside a formula in float64, and say how well the data determine them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from rayident.data.table.sample import Sample
from rayident.data.table.statistics import RowWeights, root_mean_square, roots_of
from rayident.expression.calculus import derivative_by
from rayident.expression.evaluation import evaluate_flat
from rayident.expression.postfix import Nodes, flatten
from rayident.expression.tree import Free, Tree, variables, walk, with_leaves
from rayident.fitting.linear import Matrix

MOST_ROWS_TO_REFIT = 100_000  # more would take long, and settle no further digit
_ROUNDING = 1e-12  # of the target's magnitude
_LEAST_SINGULAR_VALUE = 1e-9


class Estimate(NamedTuple):
    tree: Tree
    values: Matrix  # of its free constants, from left to right
    error: float  # the root mean square, and never less than rounding
    effects: Matrix  # on that, of a unit change in each constant
    standard_errors: Matrix  # inf for a constant that others can make up for


class Response(NamedTuple):
    """A formula on the rows of a sample. The functions see changes to its nodes."""

    nodes: Nodes
    outputs: Callable[[], Matrix]
    slopes: Callable[[Sequence[int]], Matrix]  # by the constants at these places, as (constant, row)


def respond(tree: Tree, sample: Sample) -> Response:
    names = variables(tree)
    nodes, inputs = flatten(tree, names, np.float64), [sample[name] for name in names]
    return Response(
        nodes,
        lambda: evaluate_flat([nodes], inputs, len(sample))[0],
        lambda places: partials(nodes, places, inputs, len(sample)),
    )


def partials(nodes: Nodes, places: Sequence[int], inputs: Sequence[Matrix], rows: int) -> Matrix:
    """By the leaves at these places, and 0 where there is none."""
    slopes = evaluate_flat([derivative_by(nodes, place) for place in places], inputs, rows)
    slopes[~np.isfinite(slopes)] = 0
    return slopes


def free_places(tree: Tree) -> list[int]:
    return [place for place, node in enumerate(walk(tree)) if isinstance(node, Free)]


def free_values(*trees: Tree) -> Matrix:
    """Of their free constants, from left to right."""
    return np.array([node for tree in trees for node in walk(tree) if isinstance(node, Free)], float)


class Fitter:
    """Weighted nonlinear least squares on one sample."""

    def __init__(
        self, sample: Sample, weights: RowWeights, response: Callable[[Tree, Sample], Response] = respond
    ) -> None:
        self.sample, self.rows, self._target, self._respond = sample, len(sample), sample.target, response
        roots = roots_of(weights, self.rows)
        self.unit = float(root_mean_square(self._target * roots))
        self._scales = roots / self.unit

    def error(self, tree: Tree) -> float:
        """As it stands; NaN if it is undefined on a row."""
        with np.errstate(all="ignore"):
            return _size_of(self._residuals(self._respond(tree, self.sample))) * self.unit

    def fit(self, tree: Tree, most_steps: int) -> Estimate | None:
        """Only the `Free` constants move. None if the formula is undefined on a row."""
        response, places = self._respond(tree, self.sample), free_places(tree)

        def residuals(values: Matrix) -> Matrix:
            response.nodes["value"][places] = values
            return self._residuals(response)

        def slopes(values: Matrix) -> Matrix:
            response.nodes["value"][places] = values
            return (response.slopes(places) * self._scales).T

        with np.errstate(all="ignore"):
            values = response.nodes["value"][places]
            if not np.isfinite(np.square(residuals(values)).sum()):
                return None
            values = _descend(residuals, slopes, values, most_steps)
            error, jacobian = _size_of(residuals(values)), slopes(values)
            effects = root_mean_square(jacobian.T)
            errors = error * _leverages(jacobian / np.where(effects, effects, 1)) / effects
        errors *= np.sqrt(self.rows / max(self.rows - len(places), 1))
        return Estimate(with_values(tree, values), values, error * self.unit, effects * self.unit, errors)

    def _residuals(self, response: Response) -> Matrix:
        return (response.outputs() - self._target) * self._scales


def _size_of(residuals: Matrix) -> float:
    return max(float(root_mean_square(residuals)), _ROUNDING)


def _descend(
    residuals: Callable[[Matrix], Matrix], slopes: Callable[[Matrix], Matrix], start: Matrix, most_steps: int
) -> Matrix:
    if not (len(start) and most_steps):
        return start
    limits = {"max_nfev": most_steps, "ftol": 1e-9, "xtol": 1e-14, "gtol": None}
    return least_squares(residuals, start, slopes, x_scale="jac", **limits).x


def with_values(tree: Tree, values: Matrix) -> Tree:
    remaining = iter(values.tolist())
    return with_leaves(tree, lambda leaf: Free(next(remaining)) if isinstance(leaf, Free) else leaf)


def _leverages(jacobian: Matrix) -> Matrix:
    """The roots of the diagonal of the inverse of JᵀJ."""
    if not jacobian.size:
        return np.zeros(0)
    _, singular, directions = np.linalg.svd(np.linalg.qr(jacobian, "r"), full_matrices=False)
    least = _LEAST_SINGULAR_VALUE * max(singular[0], 1)
    is_loose = (np.abs(directions[singular < least]) > 1e-4).any(axis=0)
    return np.where(
        is_loose, np.inf, np.linalg.norm(directions[singular >= least] / singular[singular >= least, None], axis=0)
    )
