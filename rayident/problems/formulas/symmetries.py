"""Find powers that factor out of a function, and inputs that only act through their product or difference.

They are read off the gradient of a formula that fits well, however ugly it is. What is left has fewer inputs.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.data.table.sample import Sample
from rayident.data.table.statistics import roots_of, spread
from rayident.expression.evaluation import evaluate
from rayident.expression.simplifying import simplify
from rayident.expression.tree import Free, Tree, call, variables

Numbers = NDArray[np.float64]
Powers = dict[Tree, float]  # a product, as the exponent of each base

_STEP = 1e-4  # of an input's spread
_LEAST_TOLERANCE, _MOST_TOLERANCE, _TOLERANCE_FOR_THE_ERROR = 0.02, 0.15, 8
_MOST_SHARE_LEFT = 0.25  # of the gradients in a relation
_EXPONENTS = (1, -1, 2, -2, 3, -3)
_MOST_INPUTS = 12


class Reduction(NamedTuple):
    factor: Tree
    inputs: list[Tree]
    offset: float


class _Input(NamedTuple):
    powers: Powers
    values: Numbers
    slopes: Numbers


class _Relation(NamedTuple):
    error: float
    dropped: int
    power: float  # of the dropped input in the factor
    kept: int | None = None
    merged: _Input | None = None  # takes the place of the kept one


def reduce_inputs(surrogate: Tree, sample: Sample, error: float, flattens: bool) -> Reduction:
    """`error` is the share of the variance that the surrogate leaves.

    Any power of the remaining inputs may go into the factor. `flattens` picks those that leave the least to explain.
    """
    columns = {name: sample[name] for name in variables(surrogate)}
    outputs, inputs = evaluate([surrogate], columns, len(sample))[0], []
    for name, values in columns.items():
        step = _STEP * spread(values)
        above, below = (evaluate([surrogate], columns | {name: values + way}, len(sample))[0] for way in (step, -step))
        inputs.append(_Input({name: 1}, values, np.nan_to_num((above - below) / (2 * step))))
    tolerance = np.clip(_TOLERANCE_FOR_THE_ERROR * np.sqrt(error), _LEAST_TOLERANCE, _MOST_TOLERANCE)
    factor: Powers = {}
    outputs = outputs - (offset := _offset(inputs, outputs, tolerance))
    while 1 < len(inputs) <= _MOST_INPUTS:
        best = min(_relations(inputs, outputs), key=lambda relation: relation.error, default=None)
        if not best or best.error > tolerance:
            break
        if best.kept is not None and best.merged:
            inputs[best.kept] = best.merged
        factor = _times_power(factor, inputs.pop(best.dropped).powers, best.power)
    if flattens and (positive := [each for each in inputs if each.values.min() > 0]):
        rest = np.abs(outputs / evaluate([_to_tree(factor)], columns, len(sample))[0])
        logs = np.column_stack([*(np.log(each.values) for each in positive), np.ones(len(sample))])
        for each, power in zip(positive, np.linalg.lstsq(logs, np.nan_to_num(np.log(rest), neginf=0))[0], strict=False):
            factor = _times_power(factor, each.powers, round(power))
    return Reduction(_to_tree(factor), [_to_tree(each.powers) for each in inputs], offset)


def product_of_powers(bases: Sequence[Tree], sample: Sample) -> Tree | None:
    """The one that fits best, by least squares on logarithms."""
    roots = roots_of(sample.weights, len(sample))
    target = sample.target * roots
    logs = np.log(np.abs(np.vstack([evaluate(bases, sample, len(sample)), np.full(len(sample), np.e), sample.target])))
    rows = np.isfinite(logs).all(axis=0)
    if rows.sum() <= len(logs):
        return None
    weighted = (logs[:, rows] * target[rows] / np.abs(target).max()).T  # so that errors are those of the target
    powers = np.round(2 * np.linalg.lstsq(weighted[:, :-1], weighted[:, -1])[0]) / 2
    product = _to_tree(dict(zip(bases, powers.tolist(), strict=False)))
    values = evaluate([product], sample, len(sample))[0] * roots
    return call("mul", Free(_best_factor(values, target)), product)


def _offset(inputs: list[_Input], outputs: Numbers, tolerance: float) -> float:
    """A constant that hides a factor, which is so if x times the slope by x is in line with the function."""
    found = [(tolerance, 0.0)]
    for moment in (each.values * each.slopes for each in inputs if each.values.min() > 0):
        power = float(np.round(2 * _best_factor(outputs - outputs.mean(), moment))) / 2
        if power and np.isfinite(power):
            offset = float(np.median(outputs - moment / power))
            error = _size(moment - power * (outputs - offset)) / _size(power * (outputs - outputs.mean()))
            found.append((error, offset if abs(offset) > tolerance * _size(outputs) else 0.0))
    return min(found)[1]


def _relations(inputs: list[_Input], outputs: Numbers) -> Iterator[_Relation]:
    """By Euler's theorem, x times the slope by x is p times the function if x**p factors out."""
    scale = _size(outputs)

    def power_in(*parts: Numbers) -> tuple[float, float]:
        total = np.sum(parts, axis=0)
        power = float(np.round(2 * _best_factor(outputs, total))) / 2
        left = _size(total - power * outputs)
        return (left / scale if left < _MOST_SHARE_LEFT * min(map(_size, parts)) else np.inf), power

    for place, own in enumerate(inputs):
        if own.values.min() > 0:
            error, power = power_in(own.values * own.slopes)
            yield _Relation(error, place, power)
    for (kept, a), (dropped, b) in itertools.permutations(enumerate(inputs), 2):
        for exponent in _EXPONENTS if b.values.min() > 0 else ():
            error, power = power_in(b.values * b.slopes, -exponent * a.values * a.slopes)
            factor = b.values**exponent
            merged = _Input(_times_power(a.powers, b.powers, exponent), a.values * factor, a.slopes / factor)
            yield _Relation(error * (1 + abs(exponent) / 10), dropped, power, kept, merged)
        for name, sign in [("add", 1), ("sub", -1)] if kept < dropped else ():
            error = _size(b.slopes - sign * a.slopes) / (_size(a.slopes) or np.nan)
            merged = _Input(
                {call(name, _to_tree(a.powers), _to_tree(b.powers)): 1}, a.values + sign * b.values, a.slopes
            )
            yield _Relation(error if np.isfinite(error) else np.inf, dropped, 0, kept, merged)


def _best_factor(values: Numbers, target: Numbers) -> float:
    """By least squares, without squaring values of any magnitude."""
    shares = values / np.abs(values).max()
    return float((shares @ target) / (shares @ values))


def _size(values: Numbers) -> float:
    """A surrogate's gradient is poor on a few rows at the edges, which would rule a root mean square."""
    return float(np.abs(values).mean())


def _times_power(product: Powers, other: Powers, power: float) -> Powers:
    return {base: product.get(base, 0) + power * other.get(base, 0) for base in product | other}


def _to_tree(product: Powers) -> Tree:
    tree: Tree = 1.0
    for base, power in product.items():
        tree = call("mul" if power > 0 else "div", tree, call("pow", base, abs(float(power))))
    return simplify(tree)
