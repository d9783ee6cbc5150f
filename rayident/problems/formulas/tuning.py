"""Levenberg-Marquardt on the constants inside terms.

The derivative of a term by a constant is just one more term. Least squares over both kinds gives the step: the
derivative's coefficient, divided by that of its term.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.compiled.cache import integer, routine
from rayident.expression.derivatives import derivative
from rayident.expression.postfix import CONSTANT, END, Nodes, copy_nodes
from rayident.problems.formulas.bank import MOST_TERMS
from rayident.problems.formulas.genome import NODE, find_terms
from rayident.problems.formulas.normal_equations import back_substitute, eliminate
from rayident.problems.formulas.sums import (
    Rungs,
    Workspace,
    error_at,
    extend_sums,
    lay_out,
    mean_square,
    set_up_system,
)

LONGEST_DERIVATIVE = 200
_LEAST_GAIN = 0.001


class Tuner(NamedTuple):
    extended: Nodes  # the genome's terms, then their derivatives
    trial: Nodes
    places: NDArray[np.int64]  # of the constant that each derivative belongs to
    owners: NDArray[np.int64]  # and its term


class TuningJob(NamedTuple):
    free_terms: int  # the constants of this many terms move, from the first on
    rung: int
    error: float  # at that rung, to begin with
    goal: float  # give up as soon as a step cannot get below it
    steps: int


def new_tuner(max_size: int) -> Tuner:
    extended = np.zeros(max_size + MOST_TERMS * LONGEST_DERIVATIVE, NODE)
    return Tuner(extended, np.zeros(max_size, NODE), *np.zeros((2, MOST_TERMS), np.int64))


@routine
def _gather(work: Workspace, rungs: Rungs, genome: Nodes, rung: int, needed: int) -> bool:
    count = lay_out(work, genome)[0]
    for each in range(rung + 1):
        if not extend_sums(work, rungs, genome, count, each, needed):
            return False
    return True


@routine
def _differentiate(work: Workspace, tuner: Tuner, genome: Nodes, free_terms: int) -> tuple[int, int]:
    """Fill the tuner. Returns the number of terms without the derivatives, and with them."""
    bounds, extended = work.terms.bounds, tuner.extended
    count = total = find_terms(genome, bounds)
    stop = copy_nodes(genome[: bounds[count]], extended, integer(0))
    for term in range(min(count, free_terms)):
        nodes = genome[bounds[term] : bounds[term + 1]]
        for index in range(len(nodes)):
            if nodes[index].code == CONSTANT and total < MOST_TERMS:
                length = derivative(nodes, index, extended[stop : stop + LONGEST_DERIVATIVE])
                if length > 1 or (length == 1 and extended[stop].code != CONSTANT):
                    tuner.places[total], tuner.owners[total] = bounds[term] + index, term
                    stop, total = stop + length, total + 1
    extended[stop].code = END
    return count, total


@routine
def _step(work: Workspace, rungs: Rungs, tuner: Tuner, count: int, total: int, rung: int, damping: float) -> float:
    """Move the trial's constants, and return the error that the step would reach if the terms were linear in them."""
    targets, matrix = rungs.target_means.shape[1], work.system.matrix
    set_up_system(work, rungs, total, rung, total + targets)
    explained = eliminate(work.system, total, targets, total + targets, count, damping)
    back_substitute(work.system, total, targets)
    for term in range(count, total):
        along = square = 0.0
        for target in range(total, total + targets):
            along += matrix[term, target] * matrix[tuner.owners[term], target]
            square += matrix[tuner.owners[term], target] ** 2
        moved = np.float32(tuner.trial[tuner.places[term]].value + along / square)
        if np.isfinite(moved):
            tuner.trial[tuner.places[term]].value = moved
    return mean_square(rungs, rung, explained)


@routine
def tune(work: Workspace, rungs: Rungs, tuner: Tuner, genome: Nodes, task: TuningJob) -> None:
    """Improve the genome's constants in place."""
    damping, error, rung = 0.0, task.error, task.rung
    for _ in range(task.steps):
        count, total = _differentiate(work, tuner, genome, task.free_terms)
        if total == count:
            break
        _gather(work, rungs, tuner.extended, rung, count)
        copy_nodes(genome[: work.terms.bounds[count] + 1], tuner.trial, integer(0))
        if not _step(work, rungs, tuner, count, total, rung, damping) < min(error * (1 - _LEAST_GAIN), task.goal):
            break
        reached = error_at(work, rungs, count, rung) if _gather(work, rungs, tuner.trial, rung, count) else np.inf
        if reached < error:
            copy_nodes(tuner.trial[: work.terms.bounds[count]], genome, integer(0))
            error, damping = reached, damping / 10
        else:
            damping = 10 * damping + 1
