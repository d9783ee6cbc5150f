"""What a formula must keep to while its inputs stay within the ranges of the training and validation rows."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from rayident.data.table.sample import Sample
from rayident.errors import InputError
from rayident.expression.calculus import Box, Enclosure, poles
from rayident.expression.evaluation import evaluate
from rayident.expression.intervals import CAUTIOUS_MARGIN, widened
from rayident.expression.simplifying import within
from rayident.expression.tree import Free, Tree, Variable, column_of, variables, with_leaves
from rayident.fitting.constants import free_values, with_values
from rayident.settings.formulas import FormulaSettings

_HALVINGS = 30  # of a step, to find where a direction would break
_ROWS_TO_PROBE, _POINTS_TO_PROBE = 20_000, 1_000  # more would find rarer dips, and slow the finish


class Constraints:
    def __init__(self, sample: Sample, settings: FormulaSettings) -> None:
        self._rows = sample
        self._signs = dict.fromkeys(settings.increasing, 1) | dict.fromkeys(settings.decreasing, -1)
        self._ranges: dict[Variable, tuple[float, float]] = {}
        self.low, self.high = settings.bounds

    @property
    def size_of_clipping(self) -> int:
        return 2 * (math.isfinite(self.low) + math.isfinite(self.high))

    def directions(self, inputs: Sequence[Variable]) -> list[tuple[int, int]]:
        """The place of each input that has a direction, and its sign."""
        return [(place, sign) for place, name in enumerate(inputs) if (sign := self._signs.get(column_of(name)))]

    def keeps_directions(self, tree: Tree) -> bool:
        if not (directions := self.directions(names := variables(tree))):
            return True
        enclosure = Enclosure(tree, self._box(tree))
        return enclosure.stays_within(-math.inf, math.inf) and all(
            enclosure.stays_within(min(0, sign * math.inf), max(0, sign * math.inf), names[place])
            for place, sign in directions
        )

    def fitted_within_directions(self, start: Tree, fitted: Callable[[Tree], Tree]) -> Tree:
        """An active-set method: go towards the best fit until a direction breaks, hold what breaks it, and repeat."""
        best = fitted(start)
        if self.keeps_directions(best):
            return best
        if not self.keeps_directions(start):
            raise InputError(
                "Neither the formula nor its best fit keeps to --increasing and --decreasing "
                "on the ranges of these data."
            )
        values, goal = free_values(start), free_values(best)
        is_held = np.zeros(len(values), bool)

        def is_allowed(trial: NDArray[np.float64]) -> bool:
            return self.keeps_directions(with_values(start, trial))

        while not is_allowed(goal):
            step = goal - values
            for _ in range(_HALVINGS):
                step = step / 2
                values = values + step if is_allowed(values + step) else values
            alone = np.where(np.eye(len(values), dtype=bool), goal, values)
            is_blocking = ~is_held & ~np.array([*map(is_allowed, alone)])
            if not is_blocking.any():
                return with_values(start, values)
            is_held |= is_blocking
            goal = values.copy()
            goal[~is_held] = free_values(fitted(_holding(with_values(start, values), is_held)))
        return with_values(start, goal)

    def clipped(self, tree: Tree) -> Tree:
        """With `min` and `max` written out, where the bounds cannot be proven without them."""
        if not self.size_of_clipping:
            return tree
        if isinstance(tree, float):
            return min(max(tree, self.low), self.high)
        enclosure = Enclosure(tree, self._box(tree))
        low = -math.inf if self.low == -math.inf or enclosure.stays_within(self.low, math.inf) else self.low
        high = math.inf if self.high == math.inf or enclosure.stays_within(-math.inf, self.high) else self.high
        return within(tree, low, high)

    def can_be_negative(self, tree: Tree, only_on_the_rows: bool) -> bool:
        """Or else at some corner or point a little beyond the ranges. Intervals would cry wolf for most formulas."""
        rows = self._rows.thinned(_ROWS_TO_PROBE)
        if (evaluate([tree], rows, len(rows)) < 0).any():
            return True
        if only_on_the_rows or not (box := self._box(tree)):
            return False
        low, high = widened(np.array([*box.values()])).T[:, :, None]
        steps = np.random.default_rng(0).uniform(-1, 2, (len(box), _POINTS_TO_PROBE)).clip(0, 1)
        points = dict(zip(box, low + steps * (high - low), strict=True))
        return bool((evaluate([tree], points, _POINTS_TO_PROBE) < 0).any())

    def poles(self, tree: Tree, may_cross_zero: bool = False) -> list[Tree]:
        """Also those a little outside the ranges."""
        box = self._box(tree)
        ends = np.array([*box.values()]).reshape(-1, 2)
        ends = widened(ends, CAUTIOUS_MARGIN, may_cross_zero=True) if may_cross_zero else widened(ends)
        return poles(tree, dict(zip(box, map(tuple, ends), strict=True)))

    def _values(self, name: Variable) -> NDArray[np.float64]:
        return self._rows.target if column_of(name) == self._rows.table.target else self._rows[name]

    def _box(self, tree: Tree) -> Box:
        for name in variables(tree):
            if name not in self._ranges:
                self._ranges[name] = np.nanmin(values := self._values(name)), np.nanmax(values)
        return {name: self._ranges[name] for name in variables(tree)}


def _holding(tree: Tree, is_held: NDArray[np.bool_]) -> Tree:
    remaining = iter(is_held)
    return with_leaves(tree, lambda leaf: float(leaf) if isinstance(leaf, Free) and next(remaining) else leaf)
