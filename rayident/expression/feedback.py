"""Formulas that read their own earlier values: running them row by row, and how a disturbance travels through them."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.compiled.cache import compile_once, kernel, routine
from rayident.expression.interpreter import Machine, assemble, new_machine, run_row
from rayident.expression.postfix import Nodes, flatten

STEPS_TO_SETTLE = 2_000
_NEVER_DENORMAL = 1e-25


class Loop(NamedTuple):
    lags: NDArray[np.int64]  # of the output, for the last columns of the table
    runs: NDArray[np.int64]  # (run, start and stop)
    memories: NDArray[np.float64]  # (run, the outputs before it, oldest first)
    settles: NDArray[np.bool_]  # a run's memory is only a guess, from which to find the steady state


@routine
def _step(
    machine: Machine, count: int, table: NDArray[Any], loop: Loop, row: int, past: NDArray[Any], now: int
) -> None:
    for index, lag in enumerate(loop.lags):
        table[len(table) - len(loop.lags) + index, row] = past[now - lag]
    past[now] = run_row(machine, count, row)


@kernel
def _simulate(
    machine: Machine, nodes: Nodes, table: NDArray[Any], loop: Loop, past: NDArray[Any], out: NDArray[Any]
) -> None:
    count, depth = assemble(machine, nodes, table), loop.memories.shape[1]
    for run in range(len(loop.runs)):
        start, stop = loop.runs[run, 0], loop.runs[run, 1]
        for index in range(depth):
            past[index] = loop.memories[run, index]
        if loop.settles[run]:
            for now in range(depth, depth + STEPS_TO_SETTLE):
                _step(machine, count, table, loop, start, past, now)
            steady = past[depth + STEPS_TO_SETTLE - 1]
            for index in range(depth * np.isfinite(steady)):
                past[index] = steady
        for row in range(start, stop):
            _step(machine, count, table, loop, row, past, depth + row - start)
            out[row] = past[depth + row - start]


def simulate(nodes: Nodes, table: NDArray[Any], loop: Loop) -> NDArray[Any]:
    """In the table's precision, and NaN outside the runs. Its last columns are filled with what was fed back."""
    out = np.full(table.shape[1], np.nan, table.dtype)
    past = np.empty(loop.memories.shape[1] + table.shape[1] + STEPS_TO_SETTLE, table.dtype)
    _simulate(new_machine(len(nodes), table.dtype), nodes, table, loop, past, out)
    return out


@routine
def propagate(values: NDArray[Any], gains: NDArray[Any], lags: NDArray[np.int64]) -> None:
    """Turn a disturbance of each step into its effect on the run. `gains` are the slopes by each lag, as (lag, row)."""
    for row in range(len(values)):
        total = values[row] + _NEVER_DENORMAL
        for index in range(len(lags) - 1, -1, -1):
            if lags[index] <= row:
                total += gains[index, row] * values[row - lags[index]]
        values[row] = total


@kernel
def propagate_each(series: NDArray[np.float64], gains: NDArray[np.float64], lags: NDArray[np.int64]) -> None:
    for values in series:
        propagate(values, gains, lags)


@functools.cache
def load_simulator() -> None:
    def rehearse() -> None:
        table, lags = np.zeros((1, 1)), np.ones(1, np.int64)
        simulate(flatten(0.0, [], np.float64), table, Loop(lags, np.array([[0, 1]]), table.copy(), np.zeros(1, bool)))
        propagate_each(table, table.copy(), lags)

    compile_once("simulator", rehearse)
