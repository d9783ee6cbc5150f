"""Rewrite formulas so that they read well. No rewrite makes a formula larger."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

from rayident.expression.evaluation import evaluate
from rayident.expression.tree import Call, Tree, Variable, call

_SIGNS = {"add": 1, "sub": -1}


class Product(NamedTuple):
    """What stands above and below the line of a product, but for its constant factor."""

    above: tuple[Tree, ...]
    below: tuple[Tree, ...]

    def times(self, factor: float) -> Tree:
        above = self.above if abs(factor) == 1 and self.above else (factor, *self.above)
        if factor == -1 and self.above:
            above = (call("neg", above[0]), *above[1:])
        return call("div", _multiply(above), _multiply(self.below)) if self.below else _multiply(above)


def simplify(tree: Tree) -> Tree:
    if not isinstance(tree, Call):
        return tree
    tree = Call(tree.operator, tuple(map(simplify, tree.arguments)))
    if all(isinstance(argument, float) for argument in tree.arguments):
        return _if_finite(float(evaluate([tree], {}, 1)[0, 0]), tree)
    match tree.operator.name, *tree.arguments:
        case "mul" | "div", _, _:
            factor, product = _factorise(tree)
            return 0.0 if not factor else product.times(factor) if math.isfinite(factor) else tree
        case "pow", base, 0.0 | 0.5 | 1.0 | 2.0 as power:
            return base if power == 1 else call("sqrt" if power < 1 else "square", base) if power else 1.0
        case "add" | "sub" as name, Call(inner, (rest, float(first))), float(second) if inner.name in _SIGNS:
            total = _SIGNS[inner.name] * first + _SIGNS[name] * second
            return simplify(call("add", rest, total)) if math.isfinite(total) else tree
        case "add", 0.0, other:
            return other
        case "sub", 0.0, other:
            factor, product = _factorise(other)
            return product.times(-factor) if math.isfinite(factor) else tree
        case "add" | "sub" as name, left, right:
            factor, product = _factorise(right)
            if -math.inf < factor < 0:
                return call("sub" if name == "add" else "add", left, product.times(-factor))
            return left if right == 0.0 else tree
        case ("min" | "max", same, other) | ("where", _, _, same, other) if same == other:
            return same
    return tree


def essence(term: Tree) -> Product:
    """A term without the outer offset and factor, which the intercept and its coefficient take over."""
    product = _factorise(term)[1]
    match product:
        case ((Call(operator, (float(), inner) | (inner, float())),), ()) if operator.name in ("add", "sub"):
            if not isinstance(inner, Variable):  # a column's own offset may be all that keeps its digits
                return essence(inner)
    return product


def summands(tree: Tree) -> list[Tree]:
    """The parts of its outermost sum that are not constant, without their signs."""
    if isinstance(tree, Call) and tree.operator.name in ("add", "sub", "neg"):
        return [part for argument in tree.arguments for part in summands(argument)]
    return [] if isinstance(tree, float) else [tree]


def weighted_sum(intercept: float, weights: Sequence[float], terms: Sequence[Product]) -> Tree:
    total: Tree = intercept
    for weight, term in zip(weights, terms, strict=True):
        if weight and total == 0.0:
            total = term.times(weight)
        elif weight:
            total = call("add" if weight > 0 else "sub", total, term.times(abs(weight)))
    return total


def _if_finite(value: float, otherwise: Tree) -> Tree:
    return value if math.isfinite(value) else otherwise


def _multiply(factors: Iterable[Tree]) -> Tree:
    return reduce(lambda left, right: call("mul", left, right), factors)


def _factorise(tree: Tree) -> tuple[float, Product]:
    powers: Counter[Tree] = Counter()

    def gather(part: Tree, sign: int) -> float:
        if isinstance(part, float):
            return part if sign > 0 else 1 / part if part else math.inf
        if isinstance(part, Call) and part.operator.name == "neg":
            return -gather(part.arguments[0], sign)
        if isinstance(part, Call) and part.operator.name in ("mul", "div"):
            left, right = part.arguments
            return gather(left, sign) * gather(right, sign if part.operator.name == "mul" else -sign)
        powers[part] += sign
        return 1.0

    def side(counts: Counter[Tree]) -> tuple[Tree, ...]:
        return tuple(
            base if power == 1 else call("square", base) if power == 2 else call("pow", base, float(power))
            for base, power in counts.items()
        )

    factor = gather(tree, 1)
    return factor, Product(side(+powers), side(-powers))
