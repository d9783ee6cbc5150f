"""Formulas as SymPy expressions. Nothing is evaluated, since that would change rounding, domains and overflow."""

import math
from collections.abc import Callable
from typing import Any

import sympy

from rayident.expression.translating import COMPARISONS, translate
from rayident.expression.tree import Tree, Variable

_RELATIONS = dict(zip(COMPARISONS, (sympy.Lt, sympy.Le, sympy.Gt, sympy.Ge, sympy.Eq, sympy.Ne), strict=True))
_SPELLINGS = {"abs": "Abs", "min": "Min", "max": "Max"}


class ExactNumbers:
    """For SymPy's printers, which would round a constant to 15 digits and sort the terms."""

    def __init__(self, **settings: Any) -> None:
        super().__init__({"order": "none"} | settings)  # type: ignore[call-arg]

    def _print_Float(self, number: Any) -> str:
        return repr(float(number))


def readable(tree: Tree, symbol_of: Callable[[Variable], Any] = lambda each: sympy.Symbol(str(each), real=True)) -> Any:
    """With SymPy's own functions, whole numbers and pi."""

    def leaf(value: Variable | float) -> Any:
        if not isinstance(value, float):
            return symbol_of(value)
        is_whole = value.is_integer() and abs(value) < 1e15
        return sympy.pi if value == math.pi else sympy.Integer(int(value)) if is_whole else sympy.Float(value)

    def apply(name: str, *parts: Any) -> Any:
        if name == "where":
            relation, left, right, chosen, otherwise = parts
            condition = _RELATIONS[relation](left, right, evaluate=False)
            return sympy.Piecewise((chosen, condition), (otherwise, True), evaluate=False)
        if name in ("Add", "Sub"):
            first = parts[0].args if parts[0].is_Add else parts[:1]
            return sympy.Add(*first, parts[1] if name == "Add" else _negated(parts[1]), evaluate=False)
        if name in ("Mult", "Div"):
            first = parts[0].args if parts[0].is_Mul else parts[:1]
            return sympy.Mul(
                *first, parts[1] if name == "Mult" else sympy.Pow(parts[1], -1, evaluate=False), evaluate=False
            )
        return (
            _negated(*parts) if name == "USub" else getattr(sympy, _SPELLINGS.get(name, name))(*parts, evaluate=False)
        )

    return translate(tree, leaf, apply)


def literal(tree: Tree, symbol_of: Callable[[Variable], Any]) -> Any:
    """For code. Every operation is a function that SymPy does not know, so it stays where it is."""

    def leaf(value: Variable | float) -> Any:
        return sympy.Float(value) if isinstance(value, float) else symbol_of(value)

    def apply(name: str, *parts: Any) -> Any:
        if name == "where":
            parts = (Operation(sympy.Symbol(parts[0]), *parts[1:3]), *parts[3:])
        return Operation(sympy.Symbol(name), *parts)

    return translate(tree, leaf, apply)


class Operation(sympy.Expr):  # type: ignore[misc]
    """Its name, and then its arguments."""


class Operations(ExactNumbers):
    """Lets a SymPy printer of code print them, with brackets wherever the order matters."""

    infix = {"Add": " + ", "Sub": " - ", "Mult": "*", "Div": "/"}
    infix |= dict(zip(COMPARISONS, (" < ", " <= ", " > ", " >= ", " == ", " != "), strict=True))
    templates: dict[str, str] = {}
    _print: Callable[[Any], str]

    def _print_Operation(self, operation: Any) -> str:
        name, parts = operation.args[0].name, operation.args[1:]
        if name in self.infix:
            left, right = (self._within(part, _level(operation) + later) for later, part in enumerate(parts))
            return f"{left}{self.infix[name]}{right}"
        if name == "USub":
            return f"(-{self._within(parts[0], 3)})"
        texts = [*map(self._print, parts)]
        return self.templates[name].format(*texts) if name in self.templates else self.call(name, ", ".join(texts))

    def call(self, name: str, arguments: str) -> str:
        raise NotImplementedError

    def _within(self, part: Any, least: int) -> str:
        return self._print(part) if _level(part) >= least else f"({self._print(part)})"


def _level(part: Any) -> int:
    """How tightly it binds."""
    if not isinstance(part, Operation):
        return 1 if part.is_Float and part < 0 else 3
    name = part.args[0].name
    return 0 if name in COMPARISONS else 1 if name in ("Add", "Sub") else 2 if name in ("Mult", "Div") else 3


def _negated(part: Any) -> Any:
    factors = part.args if part.is_Mul else (part,)
    signed = (-factors[0], *factors[1:]) if factors[0].is_Number else (-1, *factors)
    return sympy.Mul(*signed, evaluate=False)
