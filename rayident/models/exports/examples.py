"""Made-up rows within the ranges that a model was trained on, for testing an export."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rayident.expression.tree import as_signal
from rayident.models.model import Model, Range

_UNKNOWN_RANGE = Range(1.0, 1.5, 2.0)


def range_of(model: Model, column: str) -> Range:
    return model.ranges.get(column, _UNKNOWN_RANGE)


def levels_of(model: Model, column: str) -> list[str]:
    """Empty for a column of numbers."""
    named = {signal.level for signal in map(as_signal, model.variables) if signal.column == column}
    return model.levels.get(column) or sorted(level for level in named if level is not None)


def example_columns(model: Model, rows: int) -> dict[str, NDArray[Any]]:
    """With the target, if the model reads it."""
    rng, columns = np.random.default_rng(0), {}
    for name in dict.fromkeys(as_signal(variable).column for variable in model.variables):
        low, mean, high = range_of(model, name)
        values = (low + (high - low) * rng.random(rows) + mean) / 2
        columns[name] = rng.choice(levels, rows) if (levels := levels_of(model, name)) else values
    return columns
