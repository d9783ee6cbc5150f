"""Evaluate formulas on named columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rayident.compiled.blocks import BLOCK_ROWS, aligned_zeros
from rayident.expression import interpreter
from rayident.expression.postfix import flatten
from rayident.expression.tree import Tree, columns

_CHUNK_ROWS = 8192  # inputs and results of a chunk stay in the cache


def evaluate(
    trees: Sequence[Tree], data: Mapping[str, NDArray[Any]], rows: int, precision: DTypeLike = np.float64
) -> NDArray[Any]:
    """The values of each tree on each row, as (trees, rows)."""
    values = np.empty((len(trees), rows), precision)
    if not trees:
        return values
    names = columns(*trees)
    flat = [flatten(tree, names, precision) for tree in trees]
    machine = interpreter.new_machine(max(map(len, flat)), precision)
    nodes = np.concatenate(flat, dtype=flat[0].dtype)
    padded = -(-min(rows, _CHUNK_ROWS) // BLOCK_ROWS) * BLOCK_ROWS
    table, out = aligned_zeros((len(names), padded), precision), aligned_zeros((len(trees), padded), precision)
    for start in range(0, rows, _CHUNK_ROWS):
        count = min(_CHUNK_ROWS, rows - start)
        for index, name in enumerate(names):
            table[index, :count] = data[name][start : start + count]
        interpreter.evaluate(machine, nodes, table, count, out)
        values[:, start : start + count] = out[:, :count]
    return values


def rehearse() -> None:
    evaluate([0.0], {}, 1)
