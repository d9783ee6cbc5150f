"""A formula with lags of its target, run on a table: freely, or some steps ahead of the measured values."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.data.table.table import Table
from rayident.errors import InputError
from rayident.expression.evaluation import evaluate_flat
from rayident.expression.feedback import Loop, load_simulator, simulate
from rayident.expression.postfix import Nodes
from rayident.expression.tree import Variable, as_signal, column_of, history_of

Series = NDArray[np.float64]


class Start(NamedTuple):
    """Where a run's first outputs come from."""

    measured: Series | None  # of all rows
    guess: float = 0.0  # for finding the steady state, where none is measured
    given: Sequence[float] = ()  # oldest first; wins over both


class FreeRun:
    """The rows `span` of a table. A run begins at each recording and after each gap, or every `segment` rows."""

    def __init__(
        self, table: Table, variables: Sequence[Variable], target: str, start: Start, span: range, segment: int = 0
    ) -> None:
        load_simulator()
        driving = [each for each in variables if column_of(each) != target]
        fed = sorted((each for each in variables if column_of(each) == target), key=lambda each: as_signal(each).steps)
        if any(signal.span > 1 or not signal.steps for signal in map(as_signal, fed)):
            raise InputError(f"A formula for {target!r} can only read that column as a lag, such as y[t-1].")
        self.names, self.span, self._start = [*driving, *fed], span, start
        self.lags = np.array([as_signal(each).steps for each in fed], np.int64)
        self.columns = np.full((len(self.names), len(span)), np.nan)
        first = min(max(history_of(driving), span.start), span.stop)
        for values, variable in zip(self.columns, driving, strict=False):
            values[first - span.start :] = table.values(variable, slice(first, span.stop)) if first < span.stop else 0
        self.loop = self._plan(table, history_of(driving), len(driving), segment)
        edges = np.zeros(len(span) + 1, np.int8)
        edges[self.loop.runs[:, 0]] += 1
        edges[self.loop.runs[:, 1]] -= 1
        self.is_run = edges[:-1].cumsum(dtype=np.int8) > 0

    def outputs(self, nodes: Nodes) -> Series:
        """`columns` then has the lags that were fed back."""
        return simulate(nodes, self.columns, self.loop)

    def ages(self) -> NDArray[np.intp]:
        """How many rows of its run come before each row."""
        firsts = np.zeros(len(self.span), np.intp)
        firsts[self.loop.runs[:, 0]] = self.loop.runs[:, 0]
        return np.arange(len(self.span)) - np.maximum.accumulate(firsts)

    def feed(self, series: Series) -> None:
        """Put the lags of a series over all rows of the table into `columns`."""
        for values, lag in zip(self.columns[len(self.names) - len(self.lags) :], self.lags, strict=True):
            values[:] = _shifted(series, lag)[self.span.start : self.span.stop]

    def _plan(self, table: Table, history: int, driving: int, segment: int) -> Loop:
        span, depth = self.span, int(self.lags.max(initial=0))
        rows = np.arange(span.start, span.stop)
        ages = table.ages()[span.start : span.stop]
        can_run = ages >= history
        for values in self.columns[:driving]:
            can_run &= ~np.isnan(values)
        measured, given = self._start.measured, self._start.given
        if measured is not None and not given and depth:  # a recording's first values are the memory, if it has them
            young = np.flatnonzero(ages < depth)
            origins = rows[young] - ages[young]
            can_run[young] &= np.isnan(measured[origins])
        is_first = can_run & ((ages == 0) | ~np.append(False, can_run[:-1]))
        if segment:
            is_first |= can_run & (rows % segment == 0)
        firsts = np.flatnonzero(is_first)
        breaks = np.flatnonzero(np.append(is_first | ~can_run, True))
        runs = np.column_stack([firsts, breaks[np.searchsorted(breaks, firsts, "right")]])
        return Loop(self.lags, runs, *self._memories(rows[firsts], ages[firsts], depth))

    def _memories(self, firsts: NDArray[np.intp], ages: NDArray[np.intp], depth: int) -> tuple[Series, NDArray[Any]]:
        measured, guess, given = self._start
        if len(given) not in (0, 1, depth):
            raise InputError(f"The initial state needs one value, or the last {depth} with the oldest first.")
        memories, backs = np.full((len(firsts), depth), np.nan), np.arange(depth, 0, -1)
        if given:
            memories[:] = given
        elif measured is not None:
            memories = np.where(backs <= ages[:, None], measured[np.maximum(firsts[:, None] - backs, 0)], np.nan)
            for order in (range(1, depth), range(depth - 2, -1, -1)):  # a gap takes its neighbour's value
                for index in order:
                    neighbours = memories[:, index - order.step]
                    memories[:, index] = np.where(np.isnan(memories[:, index]), neighbours, memories[:, index])
        is_unknown = np.isnan(memories)
        return np.where(is_unknown, guess, memories), is_unknown.any(axis=1)


def steps_ahead(
    run: FreeRun, nodes: Nodes, measured: Series, horizon: int, ages: NDArray[np.intp]
) -> tuple[Series, NDArray[np.bool_]]:
    """Each row's output from the measurements `horizon` rows before it, and the rows that have all that they need.

    `run` must span the whole table, and `ages` are those of its rows. Step k reads lag j from step k - j.
    """
    fed, driving = run.lags.tolist(), [*run.columns[: len(run.names) - len(run.lags)]]
    outputs, are_known = [measured], [~np.isnan(measured)]
    for step in range(1, horizon + 1):
        lagged = [_shifted(outputs[max(step - lag, 0)], lag) for lag in fed]
        is_known = run.is_run & (ages >= max(fed))
        for lag in fed:
            is_known &= _shifted(are_known[max(step - lag, 0)], lag) == 1
        values = evaluate_flat([nodes], driving + lagged, len(measured))[0]
        outputs.append(np.where(is_known & np.isfinite([values, *lagged]).all(axis=0), values, np.nan))
        are_known.append(is_known)
        if (stale := step - max(fed)) > 0:
            outputs[stale] = are_known[stale] = measured[:0]
    return outputs[-1], are_known[-1]


def _shifted(series: NDArray[Any], lag: int) -> Series:
    return np.append(np.full(min(lag, len(series)), np.nan), series[: max(len(series) - lag, 0)])
