"""A formula as nested values, for reading, writing and rewriting it. `postfix` has the form that kernels use."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from rayident.expression.operators import BY_NAME, Operator


@dataclass(frozen=True)
class Call:
    operator: Operator
    arguments: tuple[Tree, ...]


Tree: TypeAlias = Call | str | float  # a string is a column's name


def call(name: str, *arguments: Tree) -> Call:
    return Call(BY_NAME[name], arguments)


def walk(tree: Tree) -> Iterator[Tree]:
    """All subtrees, each after its arguments."""
    if isinstance(tree, Call):
        for argument in tree.arguments:
            yield from walk(argument)
    yield tree


def size(tree: Tree) -> int:
    """The operators, constants and variables in its text."""
    return sum(node.operator.size if isinstance(node, Call) else 1 for node in walk(tree))


def columns(*trees: Tree) -> list[str]:
    """The columns that the trees read, in order of appearance."""
    return list(dict.fromkeys(node for tree in trees for node in walk(tree) if isinstance(node, str)))
