"""Interval arithmetic: the least and greatest value that a tree can take while its inputs stay within their ranges.

Every operator is monotone in each argument between its turning points, so the interpreter itself finds the bounds: it
applies the operator to all combinations of the arguments' ends and turning points.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rayident.compiled.blocks import aligned_zeros
from rayident.compiled.cache import integer, routine
from rayident.expression.derivatives import derivative
from rayident.expression.interpreter import Machine, assemble, run
from rayident.expression.operators import OPERATORS, PLACEHOLDERS
from rayident.expression.postfix import ARITY, CONSTANT, FIRST_OPERATOR, VARIABLE, Nodes, node_type

_IS_PERIODIC = np.array([False] * FIRST_OPERATOR + [operator.is_periodic for operator in OPERATORS])
_QUARTER_TURN = math.pi / 2
_MOST_COMBINATIONS = 128
_RANGE_MARGIN, CAUTIOUS_MARGIN = 0.1, 0.3  # of the inputs' ranges: for naming a pole, and for avoiding one
_STEEPEST = 1e4  # only tan, beside a pole that rounding has missed, turns a small argument into more


class Ranges(NamedTuple):
    inputs: NDArray[np.float64]  # (column, low and high)
    stack: NDArray[np.float64]
    step: Nodes  # one operator over the first columns of `points`
    points: NDArray[Any]  # (argument, combination), then a row for the results


def new_ranges(inputs: NDArray[np.float64], most_nodes: int, precision: DTypeLike) -> Ranges:
    step = np.array([(VARIABLE, 1, k) for k in range(len(PLACEHOLDERS) + 1)], node_type(precision))
    return Ranges(inputs, np.zeros((most_nodes, 2)), step, aligned_zeros((len(step), _MOST_COMBINATIONS), precision))


def widened(
    ends: NDArray[np.float64], share: float = _RANGE_MARGIN, may_cross_zero: bool = False
) -> NDArray[np.float64]:
    """(input, low and high) with a margin. An input that ends at zero is never taken beyond it."""
    low, high = ends.T
    margin = share * (high - low)
    if may_cross_zero:
        return np.column_stack([low - margin * (low != 0), high + margin * (high != 0)])
    with np.errstate(all="ignore"):  # towards zero, the margin is the same share of the range of the logarithm
        below = np.where(low >= 0, np.fmin(margin, low * (1 - (low / high) ** share)), margin)
        above = np.where(high <= 0, np.fmin(margin, high * ((high / low) ** share - 1)), margin)
    return np.column_stack([low - below, high + above])


@routine
def _point(low: float, high: float, number: int, is_periodic: bool) -> float:
    if number < 2:
        return high if number else low
    turn = (np.ceil(low / _QUARTER_TURN) + number - 2) * _QUARTER_TURN if is_periodic else 0.0
    return min(max(turn, low), high)


@routine
def bounds(machine: Machine, ranges: Ranges, nodes: Nodes) -> tuple[float, float]:
    """Both are infinite if the tree may have a pole or leave an operator's domain."""
    stack, step, results = ranges.stack, ranges.step, ranges.points[-1]
    height = 0
    for node in nodes:
        if node.code == VARIABLE:
            low, high = ranges.inputs[int(node.value), 0], ranges.inputs[int(node.value), 1]
        elif node.code == CONSTANT:
            low = high = np.float64(node.value)
        else:
            arity, is_periodic = ARITY[node.code], _IS_PERIODIC[node.code]
            height, each, count = height - arity, 6 if is_periodic else 3, 1
            for argument in range(arity):
                row = ranges.points[argument]
                for number in range(each - 1, -1, -1):
                    point = _point(stack[height + argument, 0], stack[height + argument, 1], number, is_periodic)
                    for earlier in range(count):
                        row[number * count + earlier] = point
                        for other in range(argument):
                            ranges.points[other, number * count + earlier] = ranges.points[other, earlier]
                count *= each
            step[arity].code = node.code
            run(machine, assemble(machine, step[: arity + 1], ranges.points), integer(0), count, results)
            step[arity].code = VARIABLE
            low, high = np.inf, -np.inf
            for value in results[:count]:
                if not abs(value) < (_STEEPEST if is_periodic else np.inf):
                    return -np.inf, np.inf
                low, high = min(low, value), max(high, value)
        stack[height, 0], stack[height, 1] = low, high
        height += 1
    return stack[0, 0], stack[0, 1]


@routine
def slope_bounds(machine: Machine, ranges: Ranges, nodes: Nodes, column: int, scratch: Nodes) -> tuple[float, float]:
    """Bounds on the derivative by a column. They are infinite if the tree may jump with it."""
    least = most = 0.0
    for leaf in range(len(nodes)):
        if nodes[leaf].code == VARIABLE and nodes[leaf].value == column:
            length = derivative(nodes, leaf, scratch)
            if length < 0:
                return -np.inf, np.inf
            if length:
                low, high = bounds(machine, ranges, scratch[:length])
                least, most = least + low, most + high
    return least, most
