"""A Python module that needs only NumPy."""

import sympy
from sympy.printing.numpy import NumPyPrinter

from rayident.expression.feedback import STEPS_TO_SETTLE
from rayident.expression.tree import as_signal, history_of
from rayident.models.exports.symbolic import Operations, literal
from rayident.models.exports.templates import render
from rayident.models.model import Model

_SPELLINGS = {"min": "minimum", "max": "maximum", "Pow": "power", "asin": "arcsin", "acos": "arccos", "atan": "arctan"}


class _Printer(Operations, NumPyPrinter):  # type: ignore[misc]
    infix = {name: text for name, text in Operations.infix.items() if name != "Div"}
    templates = {"Div": "np.divide({}, {})"}  # Python's own division refuses zero

    def call(self, name: str, arguments: str) -> str:
        return f"np.{_SPELLINGS.get(name, name)}({arguments})"


def write(model: Model) -> str:
    symbols = {variable: sympy.Symbol(f"x[{place}]") for place, variable in enumerate(model.variables)}
    return render(
        "module.py.jinja",
        model=model,
        formulas=[_Printer().doprint(literal(tree, symbols.__getitem__)) for tree in model.trees],
        signals=[(each.column, each.steps, each.span, each.level) for each in map(as_signal, model.variables)],
        ranges={name: (own.low, own.high) for name, own in model.ranges.items() if name in model.columns},
        fed={model.variables.index(each): as_signal(each).steps for each in model.feedback},
        depth=history_of(model.feedback),
        guess=model.ranges[model.target].mean if model.target in model.ranges else 0.0,
        steps_to_settle=STEPS_TO_SETTLE,
    )
