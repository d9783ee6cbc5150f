"""Least squares on centred sums of products, by a square-root-free Cholesky elimination."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.compiled.blocks import add_products, aligned_zeros, load, repeat, store
from rayident.compiled.cache import routine

_LANES = 16
# A term is ignored if what the earlier ones leave of it is below these shares of its variance, which bounds the
# conditioning, or of its mean square, where nothing but float32 rounding is left.
_LEAST_SHARE_OF_VARIANCE, _LEAST_SHARE_OF_SQUARE = 1e-6, 1e-10


class System(NamedTuple):
    matrix: NDArray[np.float64]  # a row for each term: with the later terms, with the targets, then room for an inverse
    least_pivots: NDArray[np.float64]
    worth: NDArray[np.float64]


def new_system(most_terms: int, targets: int) -> System:
    width = -(-(2 * most_terms + targets) // _LANES) * _LANES
    return System(aligned_zeros((most_terms, width), np.float64), *np.zeros((2, most_terms)))


@routine
def clear_row(system: System, term: int, width: int) -> None:
    for column in range(0, width, _LANES):
        store(system.matrix, term * system.matrix.shape[1] + column, repeat(0.0, _LANES))


@routine
def least_pivot(variance: float, square: float) -> float:
    return max(_LEAST_SHARE_OF_VARIANCE * variance, _LEAST_SHARE_OF_SQUARE * square)


@routine
def eliminate(system: System, terms: int, targets: int, width: int, undamped: int, damping: float) -> float:
    """Eliminate within the first `width` columns, and return the sum of squares that the terms explain.

    The coefficients of all but the first `undamped` terms are held back by `damping`.
    """
    matrix, stride = system.matrix, system.matrix.shape[1]
    explained = 0.0
    for term in range(terms):
        if not matrix[term, term] > system.least_pivots[term]:
            continue
        if term >= undamped:
            matrix[term, term] *= 1 + damping
        inverse = 1 / matrix[term, term]
        for target in range(terms, terms + targets):
            explained += matrix[term, target] ** 2 * inverse
        for column in range(0, width, _LANES):
            pivot_row = load(matrix, term * stride + column, _LANES)
            for later in range(term + 1, terms):
                factor, at = repeat(-matrix[term, later] * inverse, _LANES), later * stride + column
                store(matrix, at, add_products(load(matrix, at, _LANES), factor, pivot_row))
    return explained


@routine
def back_substitute(system: System, terms: int, targets: int) -> None:
    """After `eliminate`, turn the targets' columns into the terms' coefficients."""
    matrix = system.matrix
    for term in range(terms - 1, -1, -1):
        for target in range(terms, terms + targets):
            rest = matrix[term, target]
            for later in range(term + 1, terms):
                if matrix[later, target]:
                    rest -= matrix[term, later] * matrix[later, target]
            matrix[term, target] = rest / matrix[term, term] if matrix[term, term] > system.least_pivots[term] else 0.0


@routine
def weigh_terms(system: System, terms: int, targets: int) -> float:
    """Like `eliminate`, and also find each term's `worth`: how much less the others explain without it."""
    matrix, identity = system.matrix, terms + targets
    for term in range(terms):
        matrix[term, identity + term] = 1.0
    explained = eliminate(system, terms, targets, identity + terms, terms, 0.0)
    for term in range(terms):
        system.worth[term] = 0.0
        if not matrix[term, term] > system.least_pivots[term]:
            continue
        for target in range(terms, identity):
            coefficient = inverse_diagonal = 0.0
            for later in range(term, terms):
                if matrix[later, later] > system.least_pivots[later]:
                    entry = matrix[later, identity + term] / matrix[later, later]
                    coefficient += entry * matrix[later, target]
                    inverse_diagonal += entry * matrix[later, identity + term]
            system.worth[term] += coefficient**2 / inverse_diagonal
    return explained
