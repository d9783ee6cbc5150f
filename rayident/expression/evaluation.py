"""Evaluate formulas on named columns."""

import functools
import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rayident.compiled.blocks import BLOCK_ROWS, aligned_zeros
from rayident.compiled.cache import compile_once
from rayident.expression import interpreter
from rayident.expression.postfix import Nodes, flatten
from rayident.expression.tree import Tree, Variable, variables

_CHUNK_ROWS = 16_384  # inputs and results of a chunk stay in the cache
_ROWS_OF_A_TASK = 32 * _CHUNK_ROWS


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
    nodes, longest = np.concatenate(flat, dtype=flat[0].dtype), max(map(len, flat))

    def fill(columns: Iterable[NDArray[Any]], starts: range, out: NDArray[Any]) -> None:
        machine, addresses = interpreter.new_machine(longest, precision), interpreter.addresses_of(columns)
        for start in starts:
            interpreter.evaluate(machine, nodes, addresses, start, min(start + _CHUNK_ROWS, starts.stop), out)

    # The interpreter reads and writes whole blocks, so the last rows go through padded copies.
    whole, rest = rows - rows % _CHUNK_ROWS, rows % _CHUNK_ROWS
    padded = -(-rest // BLOCK_ROWS) * BLOCK_ROWS
    table, out = aligned_zeros((len(inputs), padded), precision), aligned_zeros((len(flat), padded), precision)
    for copy, column in zip(table, inputs, strict=True):
        copy[:rest] = column[whole:rows]
    fill(table, range(0, rest, _CHUNK_ROWS), out)
    values[:, whole:] = out[:, :rest]
    if not whole:
        return values

    columns = [np.ascontiguousarray(column[:whole].reshape(whole), precision) for column in inputs]
    tasks = [
        range(first, min(first + _ROWS_OF_A_TASK, whole), _CHUNK_ROWS) for first in range(0, whole, _ROWS_OF_A_TASK)
    ]
    if len(tasks) == 1:
        fill(columns, tasks[0], values)
    else:
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            list(pool.map(lambda starts: fill(columns, starts, values), tasks))
    return values


@functools.cache
def load_interpreter() -> None:
    compile_once("interpreter", lambda: evaluate([0.0], {}, 1))
