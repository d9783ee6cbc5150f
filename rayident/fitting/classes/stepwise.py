"""Ever larger classifiers from a pool of terms. Each class takes only the terms that pay for their size."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.fitting.classes.logistic import (
    Fit,
    Singles,
    fit_at,
    from_the_shares,
    minimise,
    newton_step,
    whitener,
)
from rayident.fitting.linear import Matrix
from rayident.problems.formulas.genome import INTERCEPT_SIZE, TERM_OVERHEAD

_RIDGE = 0.03
_MOST_STEPS = 40
_SHARE_TO_JOIN_A_STEP = 0.5  # of the best term's worth. Classes grow side by side, so more of them take no more steps
_LEAST_NOVELTY = 1e-3  # of a term's variance that the class's own must leave, or they would cancel each other


class Limits(NamedTuple):
    sizes: NDArray[np.int64]  # of the terms, without their coefficients
    largest: int  # of one class's formula
    most_terms: int  # likewise
    price: float  # the share of the root of the loss that a unit of size must save
    least_gain: float  # and what it must take off the summed loss beyond that
    may_have_terms: NDArray[np.bool_]  # of each class


def grow(design: Singles, counts: Singles, limits: Limits) -> Iterator[Matrix]:
    """The factors after each step, as (class, row of the design)."""
    sizes, squares = np.append(0, limits.sizes), np.square(design)
    factors = from_the_shares(counts, len(design))
    fit = fit_at(factors, design, counts)
    is_used, is_barred = np.zeros(factors.shape, bool), np.zeros(factors.shape, bool)
    is_used[:, 0], is_barred[~limits.may_have_terms] = True, True
    for _ in range(_MOST_STEPS):
        # A term that another class has brought in is printed once, and then costs only its name.
        is_shared = is_used.sum(axis=0) > is_used
        costs = TERM_OVERHEAD + np.where(is_shared, 1, sizes)
        worth = _gains(design, squares, counts, fit, is_used) / costs
        bar = 2 * limits.price * fit.loss + limits.least_gain
        room = limits.largest - INTERCEPT_SIZE - is_used[:, 1:] @ (limits.sizes + TERM_OVERHEAD)
        room[is_used[:, 1:].sum(axis=1) >= limits.most_terms] = 0
        offers = np.where(is_used | is_barred | (sizes + TERM_OVERHEAD > room[:, None]), 0, worth)
        held = np.where(is_used & (sizes > 0), worth, np.inf)  # later terms may have made one useless
        idle = np.flatnonzero(held.min(axis=1) < bar)
        if not ((best := offers.max()) > bar or len(idle)):
            return
        is_used[idle, held[idle].argmin(axis=1)], is_barred[idle, held[idle].argmin(axis=1)] = False, True
        for own in np.argsort(-offers.max(axis=1), kind="stable"):
            term = offers[own].argmax()
            if offers[own, term] > max(_SHARE_TO_JOIN_A_STEP * best, bar):
                is_used[own, term], offers[:, term] = True, 0
        fit = _refitted(design, counts, fit.factors, is_used)
        yield fit.factors


def _refitted(design: Singles, counts: Singles, start: Matrix, is_used: NDArray[np.bool_]) -> Fit:
    columns, factors = is_used.any(axis=0), np.zeros(start.shape)
    fit = minimise(design[columns], counts, (start * is_used)[:, columns], is_used[:, columns], _RIDGE)
    factors[:, columns] = fit.factors
    return fit._replace(factors=factors)


def _gains(design: Singles, squares: Singles, counts: Singles, fit: Fit, is_used: NDArray[np.bool_]) -> Matrix:
    """By a parabola: what each class would gain by a new term, or lose without one of its own."""
    excess, bends = newton_step(fit.shares, counts)
    pulls = excess @ design.T
    wholes, gains = bends @ squares.T, np.zeros(is_used.shape)
    for own, used in enumerate(is_used):
        mixing, weighted = whitener(design[used], bends[own], _RIDGE), design[used] * bends[own]
        overlaps = mixing @ (weighted @ design.T)
        novel = wholes[own] - np.square(overlaps).sum(axis=0)
        pull = pulls[own] - (mixing @ pulls[own, used]) @ overlaps
        gains[own] = np.where(novel > _LEAST_NOVELTY * wholes[own], pull**2 / (novel.clip(0) + _RIDGE), 0) / 2
        gains[own, used] = fit.factors[own, used] ** 2 / np.square(mixing).sum(axis=0) / 2
    return gains
