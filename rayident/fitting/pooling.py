"""Sums of the best terms of many formulas, by forward selection."""

from collections.abc import Sequence

import numpy as np

from rayident.data.table.statistics import mean, roots_of
from rayident.expression.simplifying import summands, weighted_sum
from rayident.expression.tree import Tree, size
from rayident.fitting.tasks.task import terms_on
from rayident.problems.formulas.genome import TERM_OVERHEAD
from rayident.problems.formulas.least_squares import LeastSquares

_LEAST_NOVELTY = 1e-4  # of a term's variance that the chosen ones must leave, or they would cancel each other
_POWERS_OF_SIZE = (0.5, 1.0)  # by which a term's gain is divided; each gives one series of sums


def pooled_sums(formulas: Sequence[Tree], problem: LeastSquares, largest: int) -> list[Tree]:
    """Growing sums up to that size, without their coefficients."""
    terms, values = terms_on((part for formula in formulas for part in summands(formula)), problem.sample)
    roots = roots_of(problem.weights, values.shape[1])
    with np.errstate(all="ignore"):
        values = (values - mean(values, problem.weights)[:, None]) * roots
        values = np.nan_to_num(values / np.linalg.norm(values, axis=1, keepdims=True), posinf=0, neginf=0)
    target, sizes = problem.targets[0] * roots, np.array([size(term.times(1.0)) + TERM_OVERHEAD for term in terms])
    sums = []
    for power in _POWERS_OF_SIZE if terms else ():
        chosen: list[int] = []
        pulls, novelty, directions = (
            values @ (target / np.abs(target).max()),
            np.ones(len(terms)),
            np.zeros((0, len(terms))),
        )
        while (is_open := (novelty > _LEAST_NOVELTY) & (sizes + sizes[chosen].sum() < largest)).any():
            best = int(np.argmax(np.where(is_open, pulls**2 / novelty.clip(_LEAST_NOVELTY) / sizes**power, -1)))
            direction = (values @ values[best] - directions[:, best] @ directions) / np.sqrt(novelty[best])
            pulls = pulls - direction * pulls[best] / np.sqrt(novelty[best])
            novelty, directions = novelty - direction**2, np.vstack([directions, direction])
            novelty[best] = 0
            chosen.append(best)
            sums.append(weighted_sum(0.0, [1.0] * len(chosen), [terms[place] for place in chosen]))
    return sums
