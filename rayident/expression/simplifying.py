"""Rewrite formulas so that they read well. `simplify` never makes one larger."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

from rayident.expression.tree import Call, Tree, Variable, call

_SIGNS = {"add": 1, "sub": -1}
_TERMS_IN_A_BRACKET = 100  # a longer sum would nest too deeply for the parser and for other languages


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
        from rayident.expression.evaluation import evaluate  # printing a model should not wait for Numba

        return _if_finite(float(evaluate([tree], {}, 1)[0, 0]), tree)
    match tree.operator.name, *tree.arguments:
        case "mul" | "div", _, _:
            factor, product = factorise(tree)
            return 0.0 if not factor else product.times(factor) if math.isfinite(factor) else tree
        case "pow", base, 0.0 | 0.5 | 1.0 | 2.0 as power:
            return base if power == 1 else call("sqrt" if power < 1 else "square", base) if power else 1.0
        case "add" | "sub" as name, Call(inner, (rest, float(first))), float(second) if inner.name in _SIGNS:
            total = _SIGNS[inner.name] * first + _SIGNS[name] * second
            return simplify(call("add", rest, total)) if math.isfinite(total) else tree
        case "add", 0.0, other:
            return other
        case "sub", 0.0, other:
            factor, product = factorise(other)
            return product.times(-factor) if math.isfinite(factor) else tree
        case "add" | "sub" as name, left, right:
            factor, product = factorise(right)
            if -math.inf < factor < 0:
                return call("sub" if name == "add" else "add", left, product.times(-factor))
            return left if right == 0.0 else tree
        case "exp", exponent if (plain := _without_logarithms(exponent)) is not None:
            return simplify(plain)
        case ("min" | "max", same, other) | ("where", _, _, same, other) if same == other:
            return same
    return tree


def essence(term: Tree) -> Product:
    """A term without the outer offset and factor, which the intercept and its coefficient take over."""
    product = factorise(term)[1]
    match product:
        case ((Call(operator, (float(), inner) | (inner, float())),), ()) if operator.name in ("add", "sub"):
            if not isinstance(inner, Variable):  # a column's own offset may be all that keeps its digits
                return essence(inner)
    return product


def expanded(tree: Tree, most_terms: int) -> Tree | None:
    """With products of sums multiplied out and like terms gathered, which may make it larger."""

    def terms(part: Tree) -> list[Tree]:
        match part:
            case Call(operator, (left, right)) if operator.name in _SIGNS:
                return [*terms(left), *(call("mul", float(_SIGNS[operator.name]), each) for each in terms(right))]
            case Call(operator, (left, right)) if operator.name == "div":
                return [call("div", each, right) for each in terms(left)]
            case Call(operator, arguments) if operator.name in ("mul", "square", "neg"):
                first, second = terms(arguments[0]), [-1.0] if operator.name == "neg" else terms(arguments[-1])
                if len(first) * len(second) <= most_terms:
                    return [call("mul", a, b) for a in first for b in second]
        return [part]

    factors: dict[Product, float] = {Product((), ()): 0.0}
    for factor, product in map(factorise, terms(tree)):
        key = Product(*((*sorted(side, key=repr),) for side in product))
        factors[key] = factors.get(key, 0.0) + factor
    intercept = factors.pop(Product((), ()))
    return weighted_sum(intercept, [*factors.values()], [*factors]) if len(factors) <= most_terms else None


def without_a_branch(tree: Tree) -> Iterator[Tree]:
    """Each formula that has, in the place of one min, max or where, one of the values that it chooses from."""
    if isinstance(tree, Call):
        if tree.operator.name in ("min", "max", "where"):
            yield from (branch for branch in tree.arguments[-2:] if not isinstance(branch, float))
        for place, argument in enumerate(tree.arguments):
            for other in without_a_branch(argument):
                yield Call(tree.operator, (*tree.arguments[:place], other, *tree.arguments[place + 1 :]))


def distinct_terms(found: Iterable[Tree]) -> list[Product]:
    return list(dict.fromkeys(essence(simplify(term)) for term in found))


def is_a_weighted_sum(tree: Tree) -> bool:
    return all(isinstance(term.times(1.0), Variable) for term in distinct_terms(summands(tree)))


def within(tree: Tree, low: float, high: float) -> Tree:
    tree = call("max", tree, low) if low > -math.inf else tree
    return call("min", tree, high) if high < math.inf else tree


def unclipped(tree: Tree) -> Tree:
    """Without the outermost limits."""
    match tree:
        case Call(operator, (inner, float())) if operator.name in ("min", "max"):
            return unclipped(inner)
    return tree


def summands(tree: Tree) -> list[Tree]:
    """The parts of its outermost sum that are not constant, without their signs."""
    if isinstance(tree, Call) and tree.operator.name in ("add", "sub", "neg"):
        return [part for argument in tree.arguments for part in summands(argument)]
    return [] if isinstance(tree, float) else [tree]


def weighted_sum(intercept: float, weights: Sequence[float], terms: Sequence[Product]) -> Tree:
    if len(terms) > _TERMS_IN_A_BRACKET:
        first = weighted_sum(intercept, weights[:_TERMS_IN_A_BRACKET], terms[:_TERMS_IN_A_BRACKET])
        rest = weighted_sum(0.0, weights[_TERMS_IN_A_BRACKET:], terms[_TERMS_IN_A_BRACKET:])
        return first if rest == 0.0 else call("add", first, rest)
    total: Tree = intercept
    for weight, term in zip(weights, terms, strict=True):
        if weight and total == 0.0:
            total = term.times(weight)
        elif weight:
            total = call("add" if weight > 0 else "sub", total, term.times(abs(weight)))
    return total


def signed_terms(tree: Tree, sign: int = 1) -> Iterator[tuple[int, Tree]]:
    """The parts of its outermost sum, each with 1 or -1."""
    if isinstance(tree, Call) and tree.operator.name in _SIGNS:
        yield from signed_terms(tree.arguments[0], sign)
        yield from signed_terms(tree.arguments[1], sign * _SIGNS[tree.operator.name])
    else:
        yield sign, tree


def signed_sum(terms: Iterable[tuple[int, Tree]], total: Tree = 0.0) -> Tree:
    for sign, term in terms:
        total = call("add" if sign > 0 else "sub", total, term)
    return total


def with_tidy_signs(tree: Tree) -> Tree:
    """With a - 3*b in the place of a + -3*b. No value changes in any digit."""
    if not isinstance(tree, Call):
        return tree
    arguments = tuple(map(with_tidy_signs, tree.arguments))
    if tree.operator.name in _SIGNS and (positive := _without_its_minus(arguments[1])) is not None:
        return call("sub" if tree.operator.name == "add" else "add", arguments[0], positive)
    return Call(tree.operator, arguments)


def _without_its_minus(term: Tree) -> Tree | None:
    """None unless it begins with a negative constant."""
    if isinstance(term, float):
        return -term if math.copysign(1, term) < 0 else None
    if isinstance(term, Call) and term.operator.name in ("mul", "div"):
        first = _without_its_minus(term.arguments[0])
        return None if first is None else Call(term.operator, (first, term.arguments[1]))
    return None


def _without_logarithms(exponent: Tree) -> Tree | None:
    """exp(log(a) - log(b) + c) as a*exp(c)/b. None if there is no such logarithm."""
    product: Tree = 1.0
    rest = []
    for sign, term in signed_terms(exponent):
        if isinstance(term, Call) and term.operator.name == "log":
            product = call("mul" if sign > 0 else "div", product, term.arguments[0])
        else:
            rest.append((sign, term))
    return None if product == 1.0 else call("mul", product, call("exp", signed_sum(rest)))


def _if_finite(value: float, otherwise: Tree) -> Tree:
    return value if math.isfinite(value) else otherwise


def _multiply(factors: Iterable[Tree]) -> Tree:
    return reduce(lambda left, right: call("mul", left, right), factors)


def factorise(tree: Tree) -> tuple[float, Product]:
    """Its constant factor, and the rest."""
    powers: Counter[Tree] = Counter()

    def gather(part: Tree, sign: int) -> float:
        if isinstance(part, float):
            return part if sign > 0 else 1 / part if part else math.inf
        if isinstance(part, Call) and part.operator.name == "neg":
            return -gather(part.arguments[0], sign)
        if isinstance(part, Call) and part.operator.name in ("mul", "div"):
            left, right = part.arguments
            return gather(left, sign) * gather(right, sign if part.operator.name == "mul" else -sign)
        match part:
            case Call(operator, (base, float(power))) if operator.name == "pow" and power < 0 and sign < 0:
                return gather(simplify(call("pow", base, -power)), 1)
        powers[part] += sign
        return 1.0

    def side(counts: Counter[Tree]) -> tuple[Tree, ...]:
        return tuple(
            base if power == 1 else call("square", base) if power == 2 else call("pow", base, float(power))
            for base, power in counts.items()
        )

    factor = gather(tree, 1)
    return factor, Product(side(+powers), side(-powers))
