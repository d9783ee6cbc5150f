"""Made-up rows within the ranges that a model was trained on, for testing an export."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rayident.data.table.table import Table
from rayident.expression.tree import Variable
from rayident.model.exports.program import Program


def example_columns(program: Program, rows: int, hold: int = 1) -> dict[str, NDArray[Any]]:
    """With the target, if the program reads it. Each value lasts for `hold` rows."""
    rng, columns = np.random.default_rng(0), {}
    for source in program.sources + ([program.measured] if program.measured else []):
        low, high = (source.low, source.high) if np.isfinite(source.high - source.low) else (1.0, 2.0)
        mean = (low + high) / 2 if source.mean is None else source.mean
        values = rng.choice(source.levels, rows) if source.levels else (rng.uniform(low, high, rows) + mean) / 2
        if not source.levels:  # or an integrating plant would only drift to its limit
            values += mean - values.mean()
        columns[source.name] = values[np.arange(rows) // hold]
    return columns


def example_inputs(program: Program, rows: int, hold: int = 1) -> NDArray[np.float64]:
    """As (input, row)."""
    table = Table.read(example_columns(program, program.history + rows, hold) or {"": np.zeros(rows)})
    signals: list[Variable] = [each.signal for each in program.inputs]
    return np.array([table.values(each, slice(program.history, table.rows)) for each in signals]).reshape(-1, rows)
