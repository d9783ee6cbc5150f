"""Evaluate formulas on named columns."""

import functools
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rayident.compiled.blocks import BLOCK_ROWS, aligned_zeros
from rayident.compiled.cache import compile_once
from rayident.expression import interpreter
from rayident.expression.postfix import Nodes, flatten
from rayident.expression.tree import Tree, Variable, variables

_CHUNK_ROWS = 8192  # inputs and results of a chunk stay in the cache


class NamedColumns(Protocol):
    def __getitem__(self, name: Variable, /) -> NDArray[Any]: ...


def evaluate(trees: Sequence[Tree], data: NamedColumns, rows: int, precision: DTypeLike = np.float64) -> NDArray[Any]:
    """The values of each tree on each row, as (trees, rows)."""
    names = variables(*trees)
    flat = [flatten(tree, names, precision) for tree in trees]
    return evaluate_flat(flat, [data[name] for name in names], rows, precision)


def evaluate_flat(
    flat: Sequence[Nodes], inputs: Sequence[NDArray[Any]], rows: int, precision: DTypeLike = np.float64
) -> NDArray[Any]:
    values = np.empty((len(flat), rows), precision)
    if not values.size:
        return values
    machine = interpreter.new_machine(max(map(len, flat)), precision)
    nodes = np.concatenate(flat, dtype=flat[0].dtype)
    padded = -(-min(rows, _CHUNK_ROWS) // BLOCK_ROWS) * BLOCK_ROWS
    table, out = aligned_zeros((len(inputs), padded), precision), aligned_zeros((len(flat), padded), precision)
    for start in range(0, rows, _CHUNK_ROWS):
        count = min(_CHUNK_ROWS, rows - start)
        for index, column in enumerate(inputs):
            table[index, :count] = column[start : start + count]
        interpreter.evaluate(machine, nodes, table, count, out)
        values[:, start : start + count] = out[:, :count]
    return values


@functools.cache
def load_interpreter() -> None:
    compile_once("interpreter", lambda: evaluate([0.0], {}, 1))
