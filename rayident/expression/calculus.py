"""Derivatives and bounds of whole formulas in float64, for Python to call."""

import functools
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from rayident.compiled.cache import compile_once, kernel
from rayident.expression.derivatives import derivative
from rayident.expression.interpreter import Machine, new_machine
from rayident.expression.intervals import Ranges, bounds, new_ranges, slope_bounds
from rayident.expression.postfix import Nodes, flatten, node_type
from rayident.expression.tree import Call, Tree, Variable, variables

Box = Mapping[Variable, tuple[float, float]]

_NODE = node_type(np.float64)
_LONGEST_DERIVATIVE = 4_000
_MOST_BOXES = 64


@kernel
def _derivative(nodes: Nodes, leaf: int, out: Nodes) -> int:
    return derivative(nodes, leaf, out)


@kernel
def _bounds(machine: Machine, ranges: Ranges, nodes: Nodes, column: int, scratch: Nodes) -> tuple[float, float]:
    return bounds(machine, ranges, nodes) if column < 0 else slope_bounds(machine, ranges, nodes, column, scratch)


def derivative_by(nodes: Nodes, leaf: int) -> Nodes:
    """Zero where the formula is flat between jumps."""
    out = np.zeros(_LONGEST_DERIVATIVE, _NODE)
    length = _derivative(nodes, leaf, out)
    return out[:length] if length > 0 else flatten(0.0, [], np.float64)


class Enclosure:
    """What can be proven of a formula while its variables stay in a box."""

    def __init__(self, tree: Tree, box: Box) -> None:
        self._names = variables(tree)
        self._nodes, self._scratch = flatten(tree, self._names, np.float64), np.zeros(_LONGEST_DERIVATIVE, _NODE)
        self._box = np.array([box[name] for name in self._names], float).reshape(-1, 2)
        self._machine = new_machine(8, np.float64)
        self._ranges = new_ranges(self._box, _LONGEST_DERIVATIVE, np.float64)

    def stays_within(self, low: float, high: float, slope_by: Variable | None = None) -> bool:
        """Whether the formula, or its slope, is finite and within the limits. Halving the box tightens the bounds."""
        if slope_by is not None and slope_by not in self._names:
            return low <= 0 <= high
        column, boxes = -1 if slope_by is None else self._names.index(slope_by), [(self._box, 0)]
        for _ in range(_MOST_BOXES):
            box, depth = boxes.pop()
            least, most = _bounds(self._machine, self._ranges._replace(inputs=box), self._nodes, column, self._scratch)
            if not (low <= least <= most <= high and np.isfinite([least, most]).any()):
                if not len(box):
                    return False
                boxes += [(half, depth + 1) for half in _halves(box, depth % len(box))]
            if not boxes:
                return True
        return False


def poles(tree: Tree, box: Box) -> list[Tree]:
    """The smallest parts that may be infinite or undefined in the box."""
    if not isinstance(tree, Call) or Enclosure(tree, box).stays_within(-np.inf, np.inf):
        return []
    return [part for argument in tree.arguments for part in poles(argument, box)] or [tree]


def _halves(box: NDArray[np.float64], axis: int) -> list[NDArray[np.float64]]:
    lower, upper = box.copy(), box.copy()
    lower[axis, 1] = upper[axis, 0] = box[axis].mean()
    return [lower, upper]


@functools.cache
def load_calculus() -> None:
    def rehearse() -> None:
        derivative_by(flatten(0.0, [], np.float64), 0)
        Enclosure("x", {"x": (0, 1)}).stays_within(0, 1)

    compile_once("interval arithmetic", rehearse)
