"""Typeset formulas for a web page or a notebook. Browsers draw MathML by themselves."""

import html
import re

import sympy
from markupsafe import Markup
from sympy.printing.mathml import mathml

from rayident.expression.simplifying import unclipped
from rayident.expression.tree import Call, Tree, Variable, as_signal, with_leaves
from rayident.models.exports.symbolic import readable
from rayident.models.model import Model

_DIGITS = 5
_PLUS = "<mo form='infix'>+</mo>"


def typeset(model: Model) -> Markup:
    """Each term is a formula of its own, so that a long sum can break into lines. Constants are rounded."""
    sides = [f"f({label})" for label in model.labels] if model.labels else [model.target or "y"]
    lines = (
        f"<p class='formula'><math><mi>{html.escape(side)}</mi><mo>=</mo></math> {_terms(tree, model.variables)}</p>"
        for side, tree in zip(sides, model.trees, strict=True)
    )
    return Markup("".join(lines))


def _terms(tree: Tree, variables: list[Variable]) -> str:
    rounded = with_leaves(tree, lambda leaf: float(f"{leaf:.{_DIGITS}g}") if isinstance(leaf, float) else leaf)
    limits = ""
    while isinstance(rounded, Call) and unclipped(rounded) is not rounded:
        bound, (rounded, limit) = {"min": "at most", "max": "at least"}[rounded.operator.name], rounded.arguments
        limits = f" <span class='note'>; {bound} {limit:g}</span>{limits}"
    whole = readable(rounded, lambda each: sympy.Symbol(f"Q{variables.index(each)}Q", real=True))
    parts: list[str] = []
    for term in whole.args if whole.is_Add else [whole]:
        text = mathml(term, printer="presentation", order="none", mul_symbol="dot", ln_notation=True)
        has_sign = not parts or re.match(r"(<mrow>)*<m[on]>-", text)
        parts.append(f"<math displaystyle='true'>{'' if has_sign else _PLUS}{text}</math>")
    return re.sub(r"<mi>Q(\d+)Q</mi>", lambda match: _name(variables[int(match[1])]), " ".join(parts)) + limits


def _name(variable: Variable) -> str:
    signal = as_signal(variable)
    if signal.steps and signal.span == 1 and signal.level is None:
        return f"<msub><mi>{html.escape(signal.column)}</mi><mtext>t&minus;{signal.steps}</mtext></msub>"
    return f"<mi>{html.escape(str(variable))}</mi>"
