"""A model lowered to what any language has: columns to clean, inputs to look up, and primitive operations."""

import ast
import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias, TypeVar

from rayident.data.files.spelling import MARKERS
from rayident.data.table.columns import codes_among
from rayident.data.table.labels import Label
from rayident.expression.operators import PLACEHOLDERS
from rayident.expression.tree import Call, Signal, Tree, Variable, as_signal, history_of
from rayident.model.record import ModelRecord

Built = TypeVar("Built")

COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
_SYNTAX: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "div",
    ast.Pow: "pow",
    ast.USub: "neg",
}
_SYNTAX |= dict(zip((ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq), COMPARISONS, strict=True))


@dataclass(frozen=True)
class Source:
    """A column that the program reads."""

    name: str
    levels: list[str]  # empty for numbers
    codes: list[float]  # the numbers that mark a missing reading
    markers: list[str]  # the texts that do
    low: float  # in the training data
    high: float
    mean: float | None
    max_gap: int  # the rows for which its last reading stands in for missing ones


@dataclass(frozen=True)
class Input:
    place: int  # among the program's inputs
    source: Source
    signal: Signal
    is_fed_back: bool


class Operation(NamedTuple):
    """`name` is a function of formula text, a value of `_SYNTAX`, or "where". Only "where" is given a comparison."""

    name: str
    arguments: tuple["Node", ...]


Node: TypeAlias = Operation | Input | float


@dataclass(frozen=True)
class Program:
    target: str | None
    labels: list[Label]  # of a classifier, which has a formula for each
    shifts: list[float]  # added to those before the largest is taken; empty if there are none
    equations: dict[str, Node]  # by the name of the target, or by label
    inputs: list[Input]
    sources: list[Source]  # without the target
    measured: Source | None  # the target, if its past is read
    history: int  # the rows before this one that it reads
    depth: int  # likewise, of the target
    horizon: int  # the steps ahead of the measured target; 0 for a free run, and without feedback
    period: float | None
    usual_output: float
    error: float | None  # the least RMSE that the model has shown
    trees: list[Tree]  # the formulas before lowering, for the interpreter to check an export by
    variables: list[Variable]  # the inputs, likewise

    @property
    def formulas(self) -> list[Node]:
        return [*self.equations.values()]

    @property
    def scores(self) -> list[Node]:
        """The formulas with their shifts, for a format that gives no probabilities."""
        pairs = itertools.zip_longest(self.formulas, self.shifts)
        return [Operation("add", (formula, shift)) if shift else formula for formula, shift in pairs]

    @property
    def driving(self) -> list[Input]:
        return [each for each in self.inputs if not each.is_fed_back]

    @property
    def fed_back(self) -> list[Input]:
        return [each for each in self.inputs if each.is_fed_back]


def lower(model: ModelRecord) -> Program:
    sources = {name: _source(model, name, model.max_gap) for name in model.columns}
    measured = _source(model, str(model.target), 0) if model.feedback else None
    inputs = {}
    for place, variable in enumerate(model.variables):
        signal, is_fed_back = as_signal(variable), variable in model.feedback
        source = measured if measured and is_fed_back else sources[signal.column]
        inputs[variable] = Input(place, source, signal, is_fed_back)
    errors = (getattr(part, "rmse", None) for part in (model.train, model.validation, model.test))
    return Program(
        target=model.target,
        labels=model.labels or [],
        shifts=model.shifts or [],
        equations={name: _lowered(tree, inputs) for name, tree in model.equations.items()},
        inputs=[*inputs.values()],
        sources=[*sources.values()],
        measured=measured,
        history=model.history,
        depth=history_of(model.feedback),
        horizon=(model.horizon or 0) if model.feedback else 0,
        period=model.period,
        usual_output=model.usual_output,
        error=min((error for error in errors if error is not None), default=None),
        trees=model.trees,
        variables=model.variables,
    )


def fold(node: Node, leaf: Callable[[Input | float], Built], apply: Callable[..., Built]) -> Built:
    """`apply` takes an operation's name, and then what its arguments have become."""
    if isinstance(node, Operation):
        return apply(node.name, *(fold(argument, leaf, apply) for argument in node.arguments))
    return leaf(node)


def _source(model: ModelRecord, name: str, max_gap: int) -> Source:
    named = {signal.level for signal in map(as_signal, model.variables) if signal.column == name}
    levels = sorted({*model.levels.get(name, ()), *filter(None, named)})
    given = [marker for marker in model.reading.markers_of(name) if marker != "none"]
    low, mean, high = model.ranges.get(name, (-math.inf, None, math.inf))
    if levels:
        return Source(name, levels, [], sorted({*MARKERS, *given} - {*levels}), 0, 1, None, max_gap)
    return Source(name, [], [code for code in codes_among(given) if math.isfinite(code)], [], low, high, mean, max_gap)


def _lowered(tree: Tree, inputs: Mapping[Variable, Input]) -> Node:
    """An operator becomes the operations in its text, so a new one needs nothing here."""
    if not isinstance(tree, Call):
        return float(tree) if isinstance(tree, float) else inputs[tree]
    arguments = dict(zip(PLACEHOLDERS, (_lowered(each, inputs) for each in tree.arguments), strict=False))

    def build(part: ast.expr) -> Node:
        match part:
            case ast.Name(id=placeholder):
                return arguments[placeholder]
            case ast.Compare():
                return Operation("where", (condition(part), 1.0, 0.0))
            case ast.Call(func=ast.Name(id="where"), args=[test, chosen, otherwise]):
                return Operation("where", (condition(test), build(chosen), build(otherwise)))
            case ast.Call(func=ast.Name(id=name), args=parts):
                return Operation(name, tuple(map(build, parts)))
            case ast.UnaryOp(op=kind, operand=inner):
                return Operation(_SYNTAX[type(kind)], (build(inner),))
            case ast.BinOp(left=left, op=kind, right=right):
                return Operation(_SYNTAX[type(kind)], (build(left), build(right)))
        return float(ast.literal_eval(part))

    def condition(test: ast.expr) -> Operation:
        if isinstance(test, ast.Compare):
            return Operation(_SYNTAX[type(test.ops[0])], (build(test.left), build(test.comparators[0])))
        return Operation("ne", (build(test), 0.0))

    return build(tree.operator.pattern)
