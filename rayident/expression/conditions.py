"""Conditions as formulas. One is 1 where it holds and 0 elsewhere, so the product of several holds where all do."""

import math
from collections.abc import Sequence
from functools import reduce

from rayident.expression.printing import to_text
from rayident.expression.tree import Call, Tree, call, is_indicator


def conjunction(conditions: Sequence[Tree]) -> Tree:
    return reduce(lambda left, right: call("mul", left, right), conditions)


def conjuncts(condition: Tree) -> list[Tree]:
    if isinstance(condition, Call) and condition.operator.name == "mul":
        return [part for argument in condition.arguments for part in conjuncts(argument)]
    return [condition]


def first_that_holds(conditions: Sequence[Tree], values: Sequence[float]) -> Tree:
    """The value of the first condition that holds. There is one more value, for where none does."""
    tree: Tree = values[-1]
    for condition, value in zip(reversed(conditions), reversed(values[:-1]), strict=True):
        tree = call("choose", condition, value, tree)
    return tree


def conditions_of(tree: Tree) -> list[Tree]:
    """Those that `first_that_holds` was given. Its text reads back with `where` for a single a > b."""
    conditions = []
    while isinstance(tree, Call):
        *test, _, rest = tree.arguments
        conditions.append(test[0] if len(test) == 1 else call("gt", *test))
        tree = rest
    return conditions


def is_a_list_of_rules(tree: Tree) -> bool:
    """A constant is a list without conditions."""
    while (
        isinstance(tree, Call) and tree.operator.name in ("choose", "where") and isinstance(tree.arguments[-2], float)
    ):
        tree = tree.arguments[-1]
    return isinstance(tree, float)


def in_words(condition: Tree) -> str:
    def word(part: Tree) -> str:
        match part:
            case Call(operator, (1.0, indicator)) if operator.name == "sub" and is_indicator(indicator):
                return word(indicator).replace(" == ", " != ", 1)
        return to_text(part)[1:-1] if is_indicator(part) else to_text(part)

    return " and ".join(map(word, conjuncts(condition)))


def comparison(term: Tree, bound: float, is_above: bool) -> Tree:
    """term > bound, or else term <= bound, solved for as small a part of the term as it can be."""
    if is_indicator(term) and 0 <= bound < 1:
        return term if is_above else call("sub", 1.0, term)
    if isinstance(term, Call) and (undone := _undone(term, bound)):
        inner, inner_bound, rises = undone
        return comparison(inner, inner_bound, is_above == rises)
    return call("gt" if is_above else "le", term, bound)


def _undone(term: Call, bound: float) -> tuple[Tree, float, bool] | None:
    """The argument that decides, where it makes the term pass the bound, and whether the term rises with it."""
    match term.operator.name, *term.arguments:
        case ("add", inner, float(shift)) | ("add", float(shift), inner):
            return inner, bound - shift, True
        case "sub", inner, float(shift):
            return inner, bound + shift, True
        case "sub", float(shift), inner:
            return inner, shift - bound, False
        case ("mul", inner, float(factor)) | ("mul", float(factor), inner) if factor:
            return inner, bound / factor, factor > 0
        case "div", inner, float(divisor) if divisor:
            return inner, bound * divisor, divisor > 0
        case "neg", inner:
            return inner, -bound, False
        case "log", inner if bound < 700:
            return inner, math.exp(bound), True
        case "exp", inner if bound > 0:
            return inner, math.log(bound), True
        case "sqrt", inner if 0 <= bound < 1e150:
            return inner, bound**2, True
        case "tanh", inner if abs(bound) < 1:
            return inner, math.atanh(bound), True
        case ("min", inner, float(limit)) | ("min", float(limit), inner) if bound < limit:
            return inner, bound, True
        case ("max", inner, float(limit)) | ("max", float(limit), inner) if bound >= limit:
            return inner, bound, True
        case "where", inner, float(edge), float(above), float(below) if (above > bound) != (below > bound):
            return inner, edge, above > bound
        case "where", float(edge), inner, float(below), float(above) if (above > bound) != (below > bound):
            return inner, edge, above > bound
    return None
