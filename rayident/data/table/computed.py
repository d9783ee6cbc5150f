"""A target that is computed from columns, such as log(k) or NOX > 80."""

import ast
import itertools
import re

import numpy as np
import pyarrow as pa

from rayident.data.table.conditions import UNKNOWN, truth_of, values_of
from rayident.data.table.table import Table
from rayident.errors import InputError
from rayident.expression.parsing import parse, syntax_of
from rayident.expression.tree import column_of, history_of, variables


def sources_of(target: str) -> list[str]:
    """The columns that it reads, if it is a formula. A plain name, or text that is no formula, has none."""
    try:
        syntax = syntax_of(target)
        return [] if isinstance(syntax, ast.Name) else list(dict.fromkeys(_columns_in(syntax)))
    except InputError:
        return []


def fault_of(target: str) -> str:
    """What is wrong with a target that has the shape of a formula. It is empty for other text, such as flow (kg/s)."""
    if not re.search(r"\w\(|[<>^]|==", target):
        return ""
    try:
        _columns_in(syntax_of(target))
    except InputError as error:
        return str(error)
    return ""


def add_computed_target(table: Table, target: str) -> None:
    """As a column of that name. Raises InputError if it cannot be computed. A missing reading leaves it missing."""
    # A reading that stands in for a missing one must not pass for a measurement of the target.
    plain = Table(table.recordings, table.reading.of_reading(max_gap=None), table.usage)
    syntax = syntax_of(target)
    try:
        if _is_a_condition(syntax):
            truths = plain.as_read(truth_of(syntax, plain))
            cells = pa.array(truths == 1, mask=truths == UNKNOWN)
        else:
            cells = pa.array(plain.as_read(_defined_values(target, plain)), from_pandas=True)
    except InputError as error:
        raise InputError(f"The target {target[:80]!r} cannot be computed. {error}") from None
    firsts = itertools.accumulate((recording.rows for recording in table.recordings), initial=0)
    for recording, first in zip(table.recordings, firsts, strict=False):
        recording.columns[target] = [pa.chunked_array([cells.slice(first, recording.rows)])]
    table.computed_from = [*map(table.require, sources_of(target))]


def _defined_values(target: str, table: Table) -> np.ndarray:
    tree = parse(target)
    values, names = values_of(tree, table), variables(tree)
    rows = table.complete(names, table.rows_after(history_of(names)))
    if len(undefined := rows[~np.isfinite(values[rows])]):
        raise InputError(
            f"It is undefined or infinite in {len(undefined):,} rows, first in {table.place(undefined[0])}. "
            "Correct them, or name the value with --missing."
        )
    return values


def _is_a_condition(syntax: ast.expr) -> bool:
    is_negation = isinstance(syntax, ast.UnaryOp) and isinstance(syntax.op, ast.Not)
    return is_negation or isinstance(syntax, ast.Compare | ast.BoolOp)


def _columns_in(syntax: ast.expr) -> list[str]:
    if _is_a_condition(syntax):
        parts = (part for part in ast.iter_child_nodes(syntax) if isinstance(part, ast.expr))
        return [name for part in parts if not isinstance(part, ast.Constant) for name in _columns_in(part)]
    return [*map(column_of, variables(parse(ast.unparse(syntax))))]
