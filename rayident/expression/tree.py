"""A formula as nested values, for reading, writing and rewriting it. `postfix` has the form that kernels use."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

from rayident.expression.operators import BY_NAME, Operator


@dataclass(frozen=True)
class Call:
    operator: Operator
    arguments: tuple[Tree, ...]


@dataclass(frozen=True, slots=True)
class Signal:
    """What a formula reads from a column other than its present value: a lag, a moving average or an indicator."""

    column: str
    steps: int = 0  # back to the oldest row that it reads
    span: int = 1  # the mean of so many rows from there on
    level: str | None = None  # 1 where the column has this text, and 0 elsewhere

    def __str__(self) -> str:
        if self.span > 1:
            stop = self.steps - self.span
            return f"mean({self.column}[t-{self.steps}:t{f'{-stop:+}' * bool(stop)}])"
        reading = f"{self.column}[t-{self.steps}]" if self.steps else self.column
        return reading if self.level is None else f"({reading} == {self.level!r})"


class Free(float):
    """A constant that is to be fitted."""


Variable: TypeAlias = str | Signal  # a string is a column's name
Tree: TypeAlias = Call | Variable | float


def lagged(column: str, steps: int) -> Variable:
    return Signal(column, steps) if steps else column


def as_signal(variable: Variable) -> Signal:
    return variable if isinstance(variable, Signal) else Signal(variable)


def column_of(variable: Variable) -> str:
    return variable.column if isinstance(variable, Signal) else variable


def is_indicator(tree: Tree) -> bool:
    return isinstance(tree, Signal) and tree.level is not None


def history_of(variables: Iterable[Variable]) -> int:
    """How many earlier rows they need."""
    return max((variable.steps for variable in variables if isinstance(variable, Signal)), default=0)


def reach_of(variables: list[Variable], horizon: int) -> list[Variable]:
    """What they read over so many steps: the same, and the stretch of rows that the earlier steps add."""
    signals = (as_signal(each) for each in variables if horizon > 1)
    return variables + [replace(each, steps=each.steps + horizon - 1, span=horizon) for each in signals]


def call(name: str, *arguments: Tree) -> Call:
    return Call(BY_NAME[name], arguments)


def walk(tree: Tree) -> Iterator[Tree]:
    """All subtrees, each after its arguments."""
    waiting, backwards = [tree], []
    while waiting:
        backwards.append(node := waiting.pop())
        if isinstance(node, Call):
            waiting += node.arguments
    return reversed(backwards)


def size(tree: Tree, costs: Mapping[str, int] = {}) -> int:
    """The operators, constants and variables in its text, where some operators may cost more."""
    if isinstance(tree, Call):
        return costs.get(tree.operator.name, tree.operator.size) + sum(size(part, costs) for part in tree.arguments)
    return 1 + (tree.span > 1) + 2 * is_indicator(tree) if isinstance(tree, Signal) else 1


def depth(tree: Tree) -> int:
    return 1 + max(map(depth, tree.arguments)) if isinstance(tree, Call) else 1


def with_leaves(tree: Tree, change: Callable[[Variable | float], Tree]) -> Tree:
    """`change` is called on the leaves from left to right."""
    if isinstance(tree, Call):
        return Call(tree.operator, tuple(with_leaves(argument, change) for argument in tree.arguments))
    return change(tree)


def freed(tree: Tree, plain: Container[float] = ()) -> Tree:
    """With all constants free but for those of these magnitudes."""
    return with_leaves(tree, lambda leaf: Free(leaf) if isinstance(leaf, float) and abs(leaf) not in plain else leaf)


def variables(*trees: Tree) -> list[Variable]:
    """What the trees read, in order of appearance."""
    return list(dict.fromkeys(node for tree in trees for node in walk(tree) if isinstance(node, Variable)))
