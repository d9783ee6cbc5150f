"""Conditions and formulas over all rows of a table, as --where and a computed target have them."""

import ast
import itertools
import operator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rayident.data.table.sample import Sample
from rayident.data.table.table import Table
from rayident.data.table.times import DateOrder, read_moments
from rayident.errors import InputError, suggestion
from rayident.expression.parsing import parse, syntax_of
from rayident.expression.tree import Signal, Tree, as_signal, history_of, variables

Truth = NDArray[np.float64]  # 1, 0 or UNKNOWN
UNKNOWN = 0.5  # where a missing reading leaves it open

_COMPARISONS = {
    **{ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt},
    **{ast.GtE: operator.ge, ast.Eq: operator.eq, ast.NotEq: operator.ne},
}


def rows_where(table: Table, condition: str) -> NDArray[np.bool_]:
    try:
        holds = truth_of(syntax_of(condition), table) == 1
    except InputError as error:
        raise InputError(f"--where cannot be {condition[:80]!r}. {error}") from None
    if not holds.any():
        raise InputError(f"--where {condition[:80]!r} holds for no row.")
    return holds


def truth_of(syntax: ast.expr, table: Table) -> Truth:
    match syntax:
        case ast.BoolOp(op=kind, values=parts):
            return (np.min if isinstance(kind, ast.And) else np.max)([truth_of(part, table) for part in parts], axis=0)
        case ast.UnaryOp(op=ast.Not(), operand=part):
            return 1 - truth_of(part, table)
        case ast.Compare(left=left, ops=kinds, comparators=rest) if all(type(kind) in _COMPARISONS for kind in kinds):
            pairs = zip(kinds, itertools.pairwise([left, *rest]), strict=True)
            return np.min([_compared(kind, *sides, table) for kind, sides in pairs], axis=0)
    if any(isinstance(node, ast.BitAnd | ast.BitOr) for node in ast.walk(syntax)):
        raise InputError("Join conditions with and, or and not.")
    return _compared(ast.NotEq(), syntax, ast.Constant(0), table)


def _compared(kind: ast.cmpop, left: ast.expr, right: ast.expr, table: Table) -> Truth:
    if _is_text(right) and not _is_text(left):
        column = parse(ast.unparse(left))
        if not (isinstance(column, str) and table.column(column).kind == "time"):
            values = values_of(parse(ast.unparse(ast.Compare(left, [kind], [right]))), table)
            return np.nan_to_num(values, nan=UNKNOWN)
    first, second = _side(left, right, table), _side(right, left, table)
    return np.where(np.isnan(first) | np.isnan(second), UNKNOWN, _COMPARISONS[type(kind)](first, second))


def _is_text(syntax: ast.expr) -> bool:
    return isinstance(syntax, ast.Constant) and isinstance(syntax.value, str)


def _side(syntax: ast.expr, other: ast.expr, table: Table) -> NDArray[np.float64]:
    """A time in quotes is the file's own local time, unless it names a zone."""
    if isinstance(syntax, ast.Constant) and isinstance(syntax.value, bool):
        return np.full(table.rows, float(syntax.value))
    if not (isinstance(syntax, ast.Constant) and isinstance(syntax.value, str)):
        return values_of(parse(ast.unparse(syntax)), table)
    column = None if _is_text(other) else parse(ast.unparse(other))
    if not (isinstance(column, str) and table.column(column).kind == "time"):
        raise InputError(f"{syntax.value!r} can only be compared with a column of text or of times.")
    own = table.moments(column)
    order = DateOrder(table.date_order.given or table.date_order.usual)
    moment = read_moments([pa.chunked_array([[syntax.value]])], order, lambda _: "it")
    if np.isnan(moment.clock[0]):
        raise InputError(f"{syntax.value!r} is not a time such as '2030-01-31 17:30'.")
    if moment.offsets is None and own.offsets is not None:
        return moment.clock[0] - table.in_order(own.offsets)
    return np.full(table.rows, moment.instants[0])


def values_of(tree: Tree, table: Table) -> NDArray[np.float64]:
    from rayident.expression.evaluation import evaluate, load_interpreter  # loads Numba

    for signal in map(as_signal, names := variables(tree)):
        _check(signal, table)
    load_interpreter()
    rows, values = table.complete(names, table.rows_after(history_of(names))), np.full(table.rows, np.nan)
    values[rows] = evaluate([tree], Sample(table, rows, values[None]), len(rows))[0]
    return values


def _check(signal: Signal, table: Table) -> None:
    name = table.require(signal.column)
    if signal.level is None and table.column(name).kind == "text":
        raise InputError(f"The column {name!r} holds text. Compare it as in grade == 'A'.")
    if signal.level is not None and signal.level not in (texts := table.levels(name).texts):
        raise InputError(f"The column {name!r} is never {signal.level!r}. {suggestion(signal.level, texts)}")
