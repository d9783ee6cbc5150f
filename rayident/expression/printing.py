"""Write formula text that Python reads back as the same operations in the same order."""

import ast
import keyword
import math
import unicodedata
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rayident.expression.operators import PLACEHOLDERS
from rayident.expression.parsing import FUNCTIONS
from rayident.expression.tree import Call, Signal, Tree

_COMPARISON, _SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(6)
_INFIX: dict[type, tuple[str, int]] = {
    ast.Add: (" + ", _SUM),
    ast.Sub: (" - ", _SUM),
    ast.Mult: ("*", _PRODUCT),
    ast.Div: ("/", _PRODUCT),
    ast.Pow: ("**", _POWER),
    ast.Lt: (" < ", _COMPARISON),
    ast.LtE: (" <= ", _COMPARISON),
    ast.Gt: (" > ", _COMPARISON),
    ast.GtE: (" >= ", _COMPARISON),
    ast.Eq: (" == ", _COMPARISON),
    ast.NotEq: (" != ", _COMPARISON),
}
_RESERVED = {*FUNCTIONS, *keyword.kwlist, "pi", "col", "mean", "__debug__"}

_Phrase = tuple[str, int]  # text, and how tightly it binds


def to_text(tree: Tree) -> str:
    return _phrase(tree)[0]


def _phrase(tree: Tree) -> _Phrase:
    if isinstance(tree, Call):
        return _fill(tree.operator.pattern, dict(zip(PLACEHOLDERS, map(_phrase, tree.arguments), strict=False)))
    if isinstance(tree, Signal):
        return str(replace(tree, column=to_text(tree.column))), _ATOM
    if isinstance(tree, str):
        # Python folds identifiers to their NFKC form, which would turn the micro sign into another letter.
        bare = tree.isidentifier() and tree not in _RESERVED and unicodedata.is_normalized("NFKC", tree)
        return (tree if bare else f"col({tree!r})"), _ATOM
    text = "pi" if tree == math.pi else _number(float(tree))
    return text, _SIGN if text.startswith("-") else _ATOM


def _number(value: float) -> str:
    """8.38e+12, where Python would write all those zeros."""
    text = repr(value)
    return np.format_float_scientific(value, trim="-") if text.endswith("00000.0") else text


def _fill(pattern: ast.expr, arguments: Mapping[str, _Phrase]) -> _Phrase:
    def operand(part: ast.expr, tightness: int) -> str:
        text, binding = _fill(part, arguments)
        return text if binding >= tightness else f"({text})"

    match pattern:
        case ast.Name(id=placeholder):
            return arguments[placeholder]
        case ast.Call(func=ast.Name(id=name), args=parts):
            return f"{name}({', '.join(operand(part, _COMPARISON) for part in parts)})", _ATOM
        case ast.UnaryOp(operand=part):
            return f"-{operand(part, _POWER)}", _SIGN
        case ast.BinOp(left=left, op=kind, right=right) | ast.Compare(left=left, ops=[kind], comparators=[right]):
            symbol, binding = _INFIX[type(kind)]
            chains_left = binding in (_SUM, _PRODUCT)
            return operand(left, binding + (not chains_left)) + symbol + operand(right, binding + 1), binding
    return ast.unparse(pattern), _ATOM
