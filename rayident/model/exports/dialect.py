"""Print a program's formulas in some language, with brackets wherever the order of operations needs them."""

from collections.abc import Mapping
from typing import NamedTuple

from rayident.model.exports.program import COMPARISONS, Input, Node, fold

ANY, SUM, PRODUCT, POWER, ATOM = range(5)  # how tightly a phrase binds


class Phrase(NamedTuple):
    text: str
    binding: int = ATOM
    is_negated: bool = False  # a single term with a minus sign before it


class Form(NamedTuple):
    """How an operation is written."""

    template: str  # with {} for each argument
    binding: int = ATOM
    least: tuple[int, ...] = (ANY, ANY, ANY)  # an argument that binds less than this gets brackets


def infix(template: str, binding: int) -> Form:
    """Even a + (b + c) keeps its brackets, since rounding depends on them."""
    return Form(template, binding, (binding, binding + 1))


def comparisons(*signs: str, template: str = "{{}} {} {{}}") -> dict[str, Form]:
    return {name: Form(template.format(sign), ANY) for name, sign in zip(COMPARISONS, signs, strict=True)}


class Dialect:
    """The infix notation of C and its kin. A language overrides what it writes otherwise."""

    brackets = "({})"
    forms: Mapping[str, Form] = {
        "add": infix("{} + {}", SUM),
        "sub": infix("{} - {}", SUM),
        "mul": infix("{}*{}", PRODUCT),
        "div": infix("{}/{}", PRODUCT),
        "neg": Form("(-{})", ATOM, (ATOM,)),
        **comparisons("<", "<=", ">", ">=", "==", "!="),
    }

    def text(self, node: Node) -> str:
        return self.phrase(node).text

    def phrase(self, node: Node) -> Phrase:
        return fold(node, self._leaf, self.apply)

    def apply(self, name: str, *arguments: Phrase) -> Phrase:
        if name not in self.forms:
            return Phrase(self.call(name, [each.text for each in arguments]))
        template, binding, least = self.forms[name]
        return Phrase(template.format(*map(self.bracketed, arguments, least)), binding)

    def bracketed(self, phrase: Phrase, least: int) -> str:
        return phrase.text if phrase.binding >= least else self.brackets.format(phrase.text)

    def call(self, function: str, arguments: list[str]) -> str:
        """Any operation that has no form."""
        return f"{function}({', '.join(arguments)})"

    def number(self, value: float) -> Phrase:
        return Phrase(repr(value), SUM if repr(value).startswith("-") else ATOM)

    def input(self, value: Input) -> Phrase:
        raise NotImplementedError

    def _leaf(self, value: Input | float) -> Phrase:
        return self.number(value) if isinstance(value, float) else self.input(value)
