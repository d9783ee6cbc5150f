"""Put a formula's constant factors where they read best. Only rounding changes its values."""

import math

from rayident.expression.simplifying import factorise, signed_sum, signed_terms, simplify
from rayident.expression.tree import Call, Free, Tree, call, size

_POWERS = {"square": 2.0, "sqrt": 0.5}
_LARGEST_EXPONENT = 700  # of e or of any base, beyond which a factor would overflow
_MOST_DECADES_OF_A_FACTOR = 5  # a factor beyond them only makes up for the units of a power


def with_fewer_constants(tree: Tree) -> Tree:
    """Such as k*r**2 for c*(d*r)**2, k*exp(x) for c*exp(x - d), and x**q for sqrt(x**p)."""
    if not isinstance(tree, Call):
        return tree
    tree = Call(tree.operator, tuple(map(with_fewer_constants, tree.arguments)))
    drawn_out = simplify(_drawn_out(tree))
    return drawn_out if size(drawn_out) < size(tree) else tree


def with_scales(tree: Tree) -> Tree:
    """(x/185)**-5.7 for 8.38e12*x**-5.7, where the factor and the exponent are both `Free`."""
    if not isinstance(tree, Call):
        return tree
    if tree.operator.name not in ("mul", "div"):
        return Call(tree.operator, tuple(map(with_scales, tree.arguments)))
    factor, product = factorise(tree)
    if not 0 < abs(factor) < math.inf or abs(math.log10(abs(factor))) <= _MOST_DECADES_OF_A_FACTOR:
        return tree
    for side, sign in (("above", 1), ("below", -1)):
        for place, part in enumerate(parts := getattr(product, side)):
            match part:
                case Call(operator, (base, Free() as power)) if operator.name == "pow" and abs(power) >= 1:
                    scale = Free(abs(factor) ** (-1 / (sign * power)))
                    scaled = (*parts[:place], call("pow", call("div", base, scale), power), *parts[place + 1 :])
                    return product._replace(**{side: scaled}).times(math.copysign(1, factor))
    return tree


def with_divisors(tree: Tree) -> Tree:
    """a/r**2 for a*r**-2, where the exponent is not `Free`."""
    if not isinstance(tree, Call):
        return tree
    tree = Call(tree.operator, tuple(map(with_divisors, tree.arguments)))
    match tree.operator.name, *tree.arguments:
        case "mul", left, Call(operator, (base, float(power))) if operator.name == "pow":
            if power < 0 and not isinstance(power, Free):
                return call("div", left, simplify(call("pow", base, -power)))
    return tree


def _drawn_out(tree: Tree) -> Tree:
    """With the constants of its powers and exponentials as factors before them."""
    if not isinstance(tree, Call):
        return tree
    if tree.operator.name in ("mul", "div"):
        return Call(tree.operator, tuple(map(_drawn_out, tree.arguments)))
    if tree.operator.name == "exp":
        terms = [*signed_terms(tree.arguments[0])]
        offset = sum(sign * term for sign, term in terms if isinstance(term, float))
        rest = signed_sum((sign, term) for sign, term in terms if not isinstance(term, float))
        return call("mul", math.exp(offset), call("exp", rest)) if 0 < abs(offset) < _LARGEST_EXPONENT else tree
    if not (outer := _as_a_power(tree)):
        return tree
    base, power = outer
    factor, product = factorise(base)
    if not (0 < factor < math.inf and abs(power * math.log(factor)) < _LARGEST_EXPONENT):
        return tree
    base = product.times(1.0)
    inner = _as_a_power(base)
    if inner and not inner[1].is_integer():  # so its base is never negative
        base, power = inner[0], inner[1] * power
    return call("mul", factor ** outer[1], call("pow", base, power))


def _as_a_power(tree: Tree) -> tuple[Tree, float] | None:
    match tree:
        case Call(operator, (base, float(power))) if operator.name == "pow":
            return base, power
        case Call(operator, (base,)) if operator.name in _POWERS:
            return base, _POWERS[operator.name]
    return None
