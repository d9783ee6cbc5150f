"""Rebuild a formula in another language, from the operations in the operators' text."""

import ast
from collections.abc import Callable
from typing import TypeVar

from rayident.expression.operators import PLACEHOLDERS
from rayident.expression.tree import Call, Tree, Variable

Built = TypeVar("Built")

COMPARISONS = ("Lt", "LtE", "Gt", "GtE", "Eq", "NotEq")


def translate(tree: Tree, leaf: Callable[[Variable | float], Built], apply: Callable[..., Built]) -> Built:
    """`apply` takes the name of a function, or that of an operator in `ast` such as "Mult", and then the arguments.

    A comparison gives a number. Only "where" is given a bare one: as its name, both sides, and then both branches.
    """
    if not isinstance(tree, Call):
        return leaf(tree)
    arguments = dict(zip(PLACEHOLDERS, (translate(each, leaf, apply) for each in tree.arguments), strict=False))

    def build(part: ast.expr) -> Built:
        match part:
            case ast.Name(id=placeholder):
                return arguments[placeholder]
            case ast.Compare():
                return choose(part, leaf(1.0), leaf(0.0))
            case ast.Call(func=ast.Name(id="where"), args=[condition, chosen, otherwise]):
                return choose(condition, build(chosen), build(otherwise))
            case ast.Call(func=ast.Name(id=name), args=parts):
                return apply(name, *map(build, parts))
            case ast.UnaryOp(op=kind, operand=inner):
                return apply(type(kind).__name__, build(inner))
            case ast.BinOp(left=left, op=kind, right=right):
                return apply(type(kind).__name__, build(left), build(right))
        return leaf(float(ast.literal_eval(part)))

    def choose(condition: ast.expr, *branches: Built) -> Built:
        if isinstance(condition, ast.Compare):
            sides = build(condition.left), build(condition.comparators[0])
            return apply("where", type(condition.ops[0]).__name__, *sides, *branches)
        return apply("where", "NotEq", build(condition), leaf(0.0), *branches)

    return build(tree.operator.pattern)
