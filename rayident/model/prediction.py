"""Run a model on a table."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.data.table.sample import Sample
from rayident.data.table.statistics import all_are_finite
from rayident.data.table.table import Table
from rayident.errors import InputError
from rayident.expression.postfix import flatten
from rayident.model.record import ModelRecord


class Prediction(NamedTuple):
    model: ModelRecord
    values: NDArray[np.float64]  # (formula, row)
    has_inputs: NDArray[np.bool_]  # and their history

    def indices(self) -> NDArray[Any]:
        """Values, or indices of classes."""
        return self.model.link.indices(self.values)

    def answers(self) -> NDArray[Any]:
        return self.model.link.answers(self.values)

    def probabilities(self) -> NDArray[np.float64]:
        return self.model.link.probabilities(self.values)

    def as_read(self, table: Table) -> "Prediction":
        """In the order of the files, and with their blank rows."""
        values, has_inputs = table.as_read(self.values), table.as_read(self.has_inputs)
        if blank_rows := table.blank_rows():
            values, has_inputs = np.insert(values, blank_rows, np.nan, axis=1), np.insert(has_inputs, blank_rows, False)
        return Prediction(self.model, values, has_inputs)


def run_model(model: ModelRecord, table: Table, horizon: int | None, initial: Any = ()) -> Prediction:
    """On all rows, in the order of time."""
    if model.feedback:
        series, has_inputs = _run_with_feedback(model, table, horizon, initial)
        values = series[None]
    elif not (model.history or table.has_gaps(model.variables)):
        columns = {each: table.values(each, slice(0, table.rows)) for each in model.variables}
        values, has_inputs = _evaluated(model, columns, table.rows), np.ones(table.rows, bool)
    else:
        rows = table.complete(model.variables, table.rows_after(model.history))
        values, has_inputs = (
            values_on(model, Sample(table, rows, np.empty((0, 0)))),
            np.full(table.rows, len(rows) == table.rows),
        )
        if len(rows) < table.rows:
            values, found = np.full((len(values), table.rows), np.nan), values
            values[:, rows], has_inputs[rows] = found, True
    if not all_are_finite(values):
        values[:, ~np.isfinite(values).all(axis=0)] = np.nan
    return Prediction(model, values, has_inputs)


def values_on(model: ModelRecord, sample: Sample) -> NDArray[np.float64]:
    return _evaluated(model, sample, len(sample)) if len(sample) else np.empty((len(model.trees), 0))


def _evaluated(model: ModelRecord, columns: Any, rows: int) -> NDArray[np.float64]:
    from rayident.expression.evaluation import evaluate, load_interpreter  # bad input should not wait for Numba

    load_interpreter()
    return evaluate(model.trees, columns, rows)


def _run_with_feedback(
    model: ModelRecord, table: Table, horizon: int | None, initial: Any
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    from rayident.expression.evaluation import load_interpreter
    from rayident.model.free_run import FreeRun, Start, steps_ahead

    target, measured = str(model.target), table.numbers(table.target) if table.target else None
    start = Start(None) if horizon else Start(measured, model.usual_output, _as_numbers(initial))
    run = FreeRun(table, model.variables, target, start, range(table.rows))
    nodes = flatten(model.trees[0], run.names, np.float64)
    if not horizon:
        return run.outputs(nodes), run.is_run
    if measured is None:
        raise InputError(f"Predicting {horizon} steps ahead needs the measured column {target!r}.")
    load_interpreter()
    return steps_ahead(run, nodes, measured, horizon, table.ages())


def _as_numbers(initial: Any) -> Sequence[float]:
    try:
        return [*map(float, initial.split(",") if isinstance(initial, str) else np.ravel(initial))]
    except (TypeError, ValueError):
        raise InputError(f"The initial state cannot be {initial!r}. Give a number, or several with commas.") from None
