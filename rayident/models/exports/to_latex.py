"""LaTeX that needs amsmath."""

from typing import Any

import sympy
from sympy.printing.latex import LatexPrinter, latex_escape

from rayident.expression.tree import Variable, as_signal
from rayident.models.exports.symbolic import ExactNumbers, readable
from rayident.models.model import Model


class _Printer(ExactNumbers, LatexPrinter):  # type: ignore[misc]
    def _print_Float(self, number: Any) -> str:
        digits, _, exponent = repr(float(number)).partition("e")
        return rf"{digits} \cdot 10^{{{int(exponent)}}}" if exponent else digits


def write(model: Model) -> str:
    symbols = {variable: sympy.Symbol(f"x{place}", real=True) for place, variable in enumerate(model.variables)}
    printer = _Printer(
        symbol_names={symbol: _name(each) for each, symbol in symbols.items()}, mul_symbol="dot", ln_notation=True
    )
    sides = [f"f_{{{_text(label)}}}" for label in model.labels] if model.labels else [_text(model.target or "y")]
    lines = [
        f"{side} &= {printer.doprint(readable(tree, symbols.__getitem__))}"
        for side, tree in zip(sides, model.trees, strict=True)
    ]
    remark = "% The answer is the label whose formula is largest.\n" * bool(model.labels)
    return remark + "\\begin{align*}\n" + " \\\\\n".join(lines) + "\n\\end{align*}\n"


def _text(value: object) -> str:
    return rf"\text{{{latex_escape(' '.join(str(value).split()))}}}"


def _name(variable: Variable) -> str:
    signal = as_signal(variable)
    name, newest = _text(signal.column), signal.steps - signal.span + 1
    if signal.span > 1:
        return rf"\overline{{{name}}}_{{t-{signal.steps} \ldots t-{newest}}}"
    name += f"_{{t-{signal.steps}}}" * bool(signal.steps)
    return f"{{{name}}}" if signal.level is None else rf"\left[{name} = {_text(signal.level)}\right]"
