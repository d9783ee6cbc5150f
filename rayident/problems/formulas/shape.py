"""What interval arithmetic has against a genome: poles, wild swings, and slopes that the user has ruled out."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.compiled.cache import routine
from rayident.expression.intervals import Ranges, bounds, slope_bounds
from rayident.expression.postfix import Nodes
from rayident.problems.formulas.normal_equations import back_substitute
from rayident.problems.formulas.sums import INTERVAL_NODES, Rungs, Workspace, error_at

POLE_PENALTY = 2.0  # on the error, for each term that may have one: a preference that a far better fit overcomes
# A term that can swing by more than so many spreads of the target extrapolates wildly, or cancels another.
_TAME_REACH, _POWER_OF_THE_REACH = 8.0, 0.15


class Shape(NamedTuple):
    ranges: Ranges
    directions: NDArray[np.int64]  # rows of an input, and 1 if the model must rise with it or -1 if it must fall
    scratch: Nodes
    caution: float  # the unit of the table's target, in spreads of the user's; 0 lets terms reach as far as they like


@routine
def shape_penalty(work: Workspace, rungs: Rungs, shape: Shape, genome: Nodes, count: int) -> float:
    """A factor on the error, which is infinite unless the directions can be proven. The sums must be complete."""
    bank, slots, penalty = work.bank, work.terms.slots, 1.0
    for term in range(count):
        slot, nodes = slots[term], genome[work.terms.bounds[term] : work.terms.bounds[term + 1]]
        if np.isnan(bank.spans[slot]):
            low, high = bounds(work.machine, shape.ranges, nodes)
            bank.spans[slot] = high - low
            for index in range(len(shape.directions)):
                low, high = slope_bounds(work.machine, shape.ranges, nodes, shape.directions[index, 0], shape.scratch)
                bank.slopes[slot, index, 0], bank.slopes[slot, index, 1] = low, high
            work.counts[INTERVAL_NODES] += len(nodes) * (1 + len(shape.directions))
        if bank.spans[slot] == np.inf:
            penalty *= np.inf if len(shape.directions) else POLE_PENALTY
    targets = work.bank.moments.shape[2] - 1
    error_at(work, rungs, count, len(rungs.scatter) - 1)
    back_substitute(work.system, count, targets)
    for term in range(count):
        square = 0.0
        for target in range(targets):
            square += work.system.matrix[term, count + target] ** 2
        reach = np.sqrt(square) * bank.spans[slots[term]] * shape.caution / _TAME_REACH
        if 1 < reach < np.inf:
            penalty *= min(reach**_POWER_OF_THE_REACH, POLE_PENALTY)
    for index in range(len(shape.directions)):
        least = 0.0
        for term in range(count):
            factor = work.system.matrix[term, count] * shape.directions[index, 1]
            if factor != 0:
                least += factor * bank.slopes[slots[term], index, 1 if factor < 0 else 0]
        if not least >= 0:
            return np.inf
    return penalty
