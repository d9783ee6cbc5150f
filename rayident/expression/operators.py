"""Every operator, declared once. The parser, the printer, the interpreter and the search all read this table."""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

PLACEHOLDERS = "abcd"


class Scale(IntEnum):
    """What magnitude an argument needs to be of use. The search draws its constants to match."""

    ANY = 0
    UNIT = 1  # near 1, as in exp(a)
    ALIKE = 2  # that of the argument before it, as in min(a, b)


ANY, UNIT, ALIKE = Scale


@dataclass(frozen=True, eq=False)
class Operator:
    name: str
    text: str  # formula text over the placeholders a, b, c and d
    kernel: Callable[..., Any]  # takes the module of vector functions, and one `Lanes` for each placeholder
    partials: str  # its derivative by each placeholder, as formula text with semicolons between
    scales: tuple[Scale, ...] = (ANY,)
    weight: float = 1.0  # how often the search draws it; 0 for those that only typed formulas may use
    is_periodic: bool = False  # it turns at the multiples of pi/2, and all others at most at zero
    jumps_with: int = 0  # so many of its first arguments can make it jump

    def __reduce__(self) -> tuple[Callable[[str], "Operator"], tuple[str]]:
        return _by_name, (self.name,)

    @property
    def arity(self) -> int:
        return len(self.scales)

    @cached_property
    def pattern(self) -> ast.expr:
        return ast.parse(self.text, mode="eval").body

    @cached_property
    def size(self) -> int:
        """The operators and constants in its text."""
        return sum(isinstance(node, ast.expr) and not isinstance(node, ast.Name) for node in ast.walk(self.pattern))


# Text that fits several patterns is read as the first, so compound operators stand before their parts.
OPERATORS = (
    Operator(
        "aq",
        "a/sqrt(1 + b**2)",
        lambda m, a, b: a / m.sqrt(b * b + 1.0),
        "1/sqrt(1 + b**2); -a*b/sqrt(1 + b**2)/(1 + b**2)",
        (ANY, UNIT),
    ),
    Operator("logabs", "log(abs(a))", lambda m, a: m.log(abs(a)), "1/a"),
    Operator("sqrtabs", "sqrt(abs(a))", lambda m, a: m.sqrt(abs(a)), "0.5*sqrt(abs(a))/a"),
    Operator("square", "a**2", lambda m, a: a * a, "2*a"),
    Operator(
        "where",
        "where(a > b, c, d)",
        lambda m, a, b, c, d: m.where(a > b, c, d),
        "0; 0; a > b; a <= b",
        (ANY, ALIKE, ANY, ALIKE),
        2,
        jumps_with=2,
    ),
    Operator("add", "a + b", lambda m, a, b: a + b, "1; 1", (ANY, ALIKE), 2),
    Operator("sub", "a - b", lambda m, a, b: a - b, "1; -1", (ANY, ALIKE), 2),
    Operator("mul", "a*b", lambda m, a, b: a * b, "b; a", (ANY, ANY), 6),
    Operator("div", "a/b", lambda m, a, b: a / b, "1/b; -a/b**2", (ANY, ANY), 3),
    Operator(
        "pow", "a**b", lambda m, a, b: m.pow(a, b), "b*a**(b - 1); where(a > 0, a**b*log(a), 0)", (ANY, UNIT), 0.5
    ),
    Operator("min", "min(a, b)", lambda m, a, b: m.minimum(a, b), "a < b; a >= b", (ANY, ALIKE)),
    Operator("max", "max(a, b)", lambda m, a, b: m.maximum(a, b), "a > b; a <= b", (ANY, ALIKE)),
    Operator("abs", "abs(a)", lambda m, a: abs(a), "where(a > 0, 1, -1)", weight=0.5),
    Operator("sqrt", "sqrt(a)", lambda m, a: m.sqrt(a), "0.5/sqrt(a)"),
    Operator("exp", "exp(a)", lambda m, a: m.exp(a), "exp(a)", (UNIT,)),
    Operator("log", "log(a)", lambda m, a: m.log(a), "1/a"),
    Operator("sin", "sin(a)", lambda m, a: m.sin(a), "cos(a)", (UNIT,), 0.5, is_periodic=True),
    Operator("cos", "cos(a)", lambda m, a: m.cos(a), "-sin(a)", (UNIT,), 0.5, is_periodic=True),
    Operator("tan", "tan(a)", lambda m, a: m.tan(a), "1 + tan(a)**2", (UNIT,), 0.5, is_periodic=True),
    Operator("asin", "asin(a)", lambda m, a: m.asin(a), "1/sqrt(1 - a**2)", (UNIT,), 0.5),
    Operator("acos", "acos(a)", lambda m, a: m.acos(a), "-1/sqrt(1 - a**2)", (UNIT,), 0.5),
    Operator("atan", "atan(a)", lambda m, a: m.atan(a), "1/(1 + a**2)", (UNIT,), 0.5),
    Operator("tanh", "tanh(a)", lambda m, a: m.tanh(a), "1 - tanh(a)**2", (UNIT,)),
    Operator("neg", "-a", lambda m, a: -a, "-1", weight=0),
    Operator(
        "choose",
        "where(a, b, c)",
        lambda m, a, b, c: m.where(a.equals(0.0), c, b),
        "0; a != 0; a == 0",
        (ANY, ANY, ALIKE),
        0,
    ),
    Operator("lt", "a < b", lambda m, a, b: m.one_if(a < b, a), "0; 0", (ANY, ALIKE), 0),
    Operator("le", "a <= b", lambda m, a, b: m.one_if(a <= b, a), "0; 0", (ANY, ALIKE), 0),
    Operator("gt", "a > b", lambda m, a, b: m.one_if(a > b, a), "0; 0", (ANY, ALIKE), 0),
    Operator("ge", "a >= b", lambda m, a, b: m.one_if(a >= b, a), "0; 0", (ANY, ALIKE), 0),
    Operator("eq", "a == b", lambda m, a, b: m.one_if(a.equals(b), a), "0; 0", (ANY, ALIKE), 0),
    Operator("ne", "a != b", lambda m, a, b: m.one_if(~a.equals(b), a), "0; 0", (ANY, ALIKE), 0),
)
BY_NAME = {operator.name: operator for operator in OPERATORS}
SEARCHABLE = tuple(operator.name for operator in OPERATORS if operator.weight)


def _by_name(name: str) -> Operator:
    return BY_NAME[name]
