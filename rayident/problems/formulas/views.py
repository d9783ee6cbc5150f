"""Other forms of a regression, in which a law may be a short sum: the target over a factor, squared or inverted."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.data.table.sample import Sample
from rayident.data.table.statistics import root_mean_square
from rayident.expression.evaluation import evaluate
from rayident.expression.simplifying import Product, simplify, weighted_sum
from rayident.expression.tree import Free, Tree, call, freed

Numbers = NDArray[np.float64]

# The powers of the target that are tried, and the operators that undo each. 0 stands for the logarithm.
_POWERS = {1: (), 2: ("sqrt",), -2: ("sqrt", "div"), -1: ("div",), 0: ("exp",)}
_ANGLES = {"sin": (-1.7, 1.7), "cos": (-0.1, 3.3)}
_LEAST_SHARE_OF_ONE_SIGN = 0.999  # of the target's square
_LEAST_MAGNITUDE = 0.1  # of the root mean square; nearer to zero, noise rules the square of a value


class View(NamedTuple):
    """target = offset + factor * g(sum of terms over the inputs), where g undoes the power."""

    inputs: list[Tree]
    factor: Tree
    offset: float = 0.0
    power: int = 1
    angle: str | None = None  # sin or cos, which takes the place of the power

    def without_offset(self, sample: Sample) -> Sample:
        return replace(sample, all_targets=sample.all_targets - self.offset) if self.offset else sample

    def target(self, sample: Sample) -> tuple[Numbers, Numbers]:
        """What the sum must fit, and the weights with which its errors are about those of the target itself."""
        sample = self.without_offset(sample)
        factor = evaluate([self.factor], sample, len(sample))[0]
        weights = np.ones(len(sample)) if sample.weights is None else sample.weights
        rest, weights = sample.target / factor, weights * np.square(factor / np.abs(factor).max())
        if self.angle:
            values = getattr(np, self.angle)(rest)
            return values, weights / (1 - np.square(values) + _LEAST_MAGNITUDE**2)
        if self.power == 1:
            return rest, weights
        rest = rest * _sign(sample) / (unit := root_mean_square(rest, weights))
        rest, weights = np.where(rest > 0, rest, 1), weights * (rest > 0)
        slopes = np.hypot(rest, _LEAST_MAGNITUDE) if self.power == 2 else rest ** (self.power - 1)
        return (rest * unit) ** self.power if self.power else np.log(rest * unit), weights / np.square(slopes)

    def formula(self, intercept: float, slopes: Sequence[float], terms: Sequence[Product], sample: Sample) -> Tree:
        """With free constants. The first term's coefficient is drawn out, so that the others become plain ratios."""
        if self.angle:
            return call(f"a{self.angle}", freed(simplify(weighted_sum(intercept, slopes, terms))))
        scale = (abs(slopes[0]) or 1.0) if self.power else 1.0
        inner = weighted_sum(intercept / scale if self.power else 0.0, [slope / scale for slope in slopes], terms)
        inner = freed(simplify(inner))
        outer = scale ** (1 / self.power) if self.power else float(np.exp(intercept))
        outer = Free(outer if self.power == 1 else outer * _sign(self.without_offset(sample)))
        undone = inner if abs(self.power) == 1 else call("sqrt" if self.power else "exp", inner)
        front = outer if self.factor == 1.0 else call("mul", outer, self.factor)
        product = call("div" if self.power < 0 else "mul", front, undone)
        return call("add", Free(self.offset), product) if self.offset else product


def powers_to_try(sample: Sample, operators: Sequence[str]) -> list[int]:
    squares = np.square(sample.target / np.abs(sample.target).max())
    has_one_sign = squares[sample.target * _sign(sample) > 0].sum() > _LEAST_SHARE_OF_ONE_SIGN * squares.sum()
    return [power for power, needs in _POWERS.items() if set(needs) <= set(operators) and (has_one_sign or power == 1)]


def angles_to_try(sample: Sample, are_allowed: bool) -> list[str]:
    """The functions whose inverse could give these values."""
    low, high = sample.target.min(), sample.target.max()
    return [
        name for name, (least, most) in _ANGLES.items() if are_allowed and least < low < high < most and high - low > 1
    ]


def _sign(sample: Sample) -> float:
    return 1.0 if sample.target.sum() > 0 else -1.0
