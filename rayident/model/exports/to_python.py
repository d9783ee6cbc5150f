"""A Python module that needs only NumPy."""

from rayident.expression.feedback import STEPS_TO_SETTLE
from rayident.model.exports.dialect import Dialect, Form, Phrase
from rayident.model.exports.program import Input, Program
from rayident.model.exports.templates import render

_SPELLINGS = {"min": "minimum", "max": "maximum", "pow": "power", "asin": "arcsin", "acos": "arccos", "atan": "arctan"}


class _NumPy(Dialect):
    forms = {**Dialect.forms, "div": Form("np.divide({}, {})")}  # Python's own division refuses zero

    def call(self, function: str, arguments: list[str]) -> str:
        return super().call(f"np.{_SPELLINGS.get(function, function)}", arguments)

    def input(self, value: Input) -> Phrase:
        return Phrase(f"x[{value.place}]")


def write(program: Program) -> str:
    formulas = [*map(_NumPy().text, program.formulas)]
    return render("module.py.jinja", program=program, formulas=formulas, steps_to_settle=STEPS_TO_SETTLE)
