"""Evaluate formulas on named columns."""

import functools
import os
from collections.abc import Sequence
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
    padded = -(-min(rows, _CHUNK_ROWS) // BLOCK_ROWS) * BLOCK_ROWS

    def fill(starts: range) -> None:
        machine = interpreter.new_machine(longest, precision)
        table, out = aligned_zeros((len(inputs), padded), precision), aligned_zeros((len(flat), padded), precision)
        for start in starts:
            count = min(_CHUNK_ROWS, rows - start)
            for index, column in enumerate(inputs):
                table[index, :count] = column[start : start + count]
            interpreter.evaluate(machine, nodes, table, count, out)
            values[:, start : start + count] = out[:, :count]

    if rows < 2 * _ROWS_OF_A_TASK:
        fill(range(0, rows, _CHUNK_ROWS))
        return values
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        tasks = (
            range(first, min(first + _ROWS_OF_A_TASK, rows), _CHUNK_ROWS) for first in range(0, rows, _ROWS_OF_A_TASK)
        )
        list(pool.map(fill, tasks))
    return values


@functools.cache
def load_interpreter() -> None:
    compile_once("interpreter", lambda: evaluate([0.0], {}, 1))
