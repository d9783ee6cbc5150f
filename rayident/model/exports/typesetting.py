"""Formulas as they stand in a book, with every digit of their constants. Browsers draw MathML by themselves."""

import html
import math

from markupsafe import Markup

from rayident.model.exports.dialect import ANY, ATOM, POWER, PRODUCT, SUM, Dialect, Form, Phrase, comparisons, infix
from rayident.model.exports.program import Input, Node, Operation, Program

_MINUS, _TIMES = "<mo>&minus;</mo>", "<mo>&middot;</mo>"


class Typesetter(Dialect):
    """What LaTeX and MathML have in common."""

    functions = {"log": "ln", "asin": "arcsin", "acos": "arccos", "atan": "arctan"}
    pi, digits, minus = "", "{}", "-"

    def apply(self, name: str, *arguments: Phrase) -> Phrase:
        """A product that begins with a minus sign only needs brackets where a sum would."""
        first = arguments[0]
        if name == "mul" and first.is_negated:
            return super().apply(name, Phrase(first.text), arguments[1])._replace(binding=SUM, is_negated=True)
        return super().apply(name, *arguments)._replace(is_negated=name == "neg")

    def number(self, value: float) -> Phrase:
        if value < 0:
            return Phrase(self.minus + self.number(-value).text, SUM, is_negated=True)
        if value == math.pi:
            return Phrase(self.pi)
        mantissa, _, exponent = repr(abs(value)).partition("e")
        plain = Phrase(self.digits.format(mantissa.removesuffix(".0")))
        if not exponent:
            return plain
        return self.apply("mul", plain, self.apply("pow", self.number(10.0), self.number(float(exponent))))


class _MathML(Typesetter):
    brackets = "<mrow><mo>(</mo>{}<mo>)</mo></mrow>"
    pi, digits, minus = "<mi>&pi;</mi>", "<mn>{}</mn>", _MINUS
    forms = {
        "add": infix("{}<mo>+</mo>{}", SUM),
        "sub": infix(f"{{}}{_MINUS}{{}}", SUM),
        "mul": Form(f"{{}}{_TIMES}{{}}", PRODUCT, (PRODUCT, PRODUCT)),
        "div": Form("<mfrac><mrow>{}</mrow><mrow>{}</mrow></mfrac>", POWER),
        "pow": Form("<msup><mrow>{}</mrow><mrow>{}</mrow></msup>", POWER, (ATOM, ANY)),
        "neg": Form(f"{_MINUS}{{}}", SUM, (PRODUCT,)),
        "sqrt": Form("<msqrt>{}</msqrt>"),
        "abs": Form("<mrow><mo>|</mo>{}<mo>|</mo></mrow>"),
        "where": Form(
            "<mrow><mo>{{</mo><mtable><mtr><mtd>{1}</mtd><mtd><mtext>if&nbsp;</mtext>{0}</mtd></mtr>"
            "<mtr><mtd>{2}</mtd><mtd><mtext>otherwise</mtext></mtd></mtr></mtable><mo>}}</mo></mrow>"
        ),
        **comparisons("&lt;", "&le;", "&gt;", "&ge;", "=", "&ne;", template="{{}}<mo>{}</mo>{{}}"),
    }

    def call(self, function: str, arguments: list[str]) -> str:
        return f"<mi>{self.functions.get(function, function)}</mi>" + self.brackets.format("<mo>,</mo>".join(arguments))

    def input(self, value: Input) -> Phrase:
        signal = value.signal
        if signal.steps and signal.span == 1 and signal.level is None:
            return Phrase(f"<msub>{_name(signal.column)}<mtext>t&minus;{signal.steps}</mtext></msub>")
        return Phrase(_name(str(signal)))


def typeset(program: Program) -> Markup:
    """A regression. Each term is a formula of its own, so that a long sum can break into lines."""
    ((side, formula),) = program.equations.items()
    return Markup(f"<p class='formula'><math>{_name(side)}<mo>=</mo></math> {_terms(formula)}</p>")


def _terms(node: Node) -> str:
    dialect, limits, terms = _MathML(), "", []
    while isinstance(node, Operation) and node.name in ("min", "max") and isinstance(node.arguments[1], float):
        bound = "at most" if node.name == "min" else "at least"
        node, limit = node.arguments
        limits = f" <span class='note'>; {bound} {limit!r}</span>{limits}"
    while isinstance(node, Operation) and node.name in ("add", "sub"):
        sign = "+" if node.name == "add" else "&minus;"
        node, term = node.arguments
        terms.append(f"<mo form='infix'>{sign}</mo>{dialect.bracketed(dialect.phrase(term), PRODUCT)}")
    terms.append(dialect.text(node))
    return " ".join(f"<math displaystyle='true'>{term}</math>" for term in reversed(terms)) + limits


def _name(text: str) -> str:
    return f"<mi>{html.escape(text)}</mi>"
