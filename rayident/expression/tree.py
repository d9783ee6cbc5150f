"""A formula as nested values, for reading, writing and rewriting it. `postfix` has the form that kernels use."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from rayident.expression.operators import BY_NAME, Operator


@dataclass(frozen=True)
class Call:
    operator: Operator
    arguments: tuple[Tree, ...]


@dataclass(frozen=True, slots=True)
class Lag:
    """A column's value so many rows earlier."""

    column: str
    steps: int

    def __str__(self) -> str:
        return f"{self.column}[t-{self.steps}]"


class Free(float):
    """A constant that is to be fitted."""


Variable: TypeAlias = str | Lag  # a string is a column's name
Tree: TypeAlias = Call | Variable | float


def lagged(column: str, steps: int) -> Variable:
    return Lag(column, steps) if steps else column


def column_of(variable: Variable) -> str:
    return variable.column if isinstance(variable, Lag) else variable


def history_of(variables: Iterable[Variable]) -> int:
    """How many earlier rows they need."""
    return max((variable.steps for variable in variables if isinstance(variable, Lag)), default=0)


def call(name: str, *arguments: Tree) -> Call:
    return Call(BY_NAME[name], arguments)


def walk(tree: Tree) -> Iterator[Tree]:
    """All subtrees, each after its arguments."""
    if isinstance(tree, Call):
        for argument in tree.arguments:
            yield from walk(argument)
    yield tree


def size(tree: Tree, costs: Mapping[str, int] = {}) -> int:
    """The operators, constants and variables in its text, where some operators may cost more."""
    return sum(
        costs.get(node.operator.name, node.operator.size) if isinstance(node, Call) else 1 for node in walk(tree)
    )


def with_leaves(tree: Tree, change: Callable[[Variable | float], Tree]) -> Tree:
    """`change` is called on the leaves from left to right."""
    if isinstance(tree, Call):
        return Call(tree.operator, tuple(with_leaves(argument, change) for argument in tree.arguments))
    return change(tree)


def variables(*trees: Tree) -> list[Variable]:
    """What the trees read, in order of appearance."""
    return list(dict.fromkeys(node for tree in trees for node in walk(tree) if isinstance(node, Variable)))
