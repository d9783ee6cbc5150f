"""Formulas as SymPy expressions. Nothing is evaluated, since that would change rounding, domains and overflow."""

import math
from typing import Any

import sympy

from rayident.model.exports.program import Input, Program, fold


def to_expressions(program: Program) -> Any:
    """One expression, or for a classifier one for each label."""
    expressions = [fold(formula, _leaf, _apply) for formula in program.formulas]
    return dict(zip(program.labels, expressions, strict=True)) if program.labels else expressions[0]


def _leaf(value: Input | float) -> Any:
    if isinstance(value, Input):
        return sympy.Symbol(str(value.signal), real=True)
    if value == math.pi:
        return sympy.pi
    return sympy.Integer(int(value)) if value.is_integer() and abs(value) < 1e15 else sympy.Float(value)


def _apply(name: str, *parts: Any) -> Any:
    if name == "where":
        return sympy.Piecewise((parts[1], parts[0]), (parts[2], True), evaluate=False)
    if name in ("add", "sub"):
        first = parts[0].args if parts[0].is_Add else parts[:1]
        return sympy.Add(*first, parts[1] if name == "add" else _negated(parts[1]), evaluate=False)
    if name in ("mul", "div"):
        first = parts[0].args if parts[0].is_Mul else parts[:1]
        return sympy.Mul(*first, parts[1] if name == "mul" else sympy.Pow(parts[1], -1, evaluate=False), evaluate=False)
    if name == "neg":
        return _negated(*parts)
    function = getattr(sympy, name, None) or getattr(sympy, name.capitalize())
    return function(*parts, evaluate=False)


def _negated(part: Any) -> Any:
    factors = part.args if part.is_Mul else (part,)
    signed = (-factors[0], *factors[1:]) if factors[0].is_Number else (-1, *factors)
    return sympy.Mul(*signed, evaluate=False)
