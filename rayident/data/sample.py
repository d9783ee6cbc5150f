"""Some rows of a table, with their target."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rayident.data.statistics import RowWeights
from rayident.data.table import Table
from rayident.expression.tree import Lag, Variable

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Sample:
    """A column is gathered when it is asked for, so a sample costs no more than its row numbers."""

    table: Table
    rows: Rows
    all_targets: NDArray[Any]  # of the whole table: values, or indices of classes
    all_weights: RowWeights = None

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, variable: Variable) -> NDArray[np.float64]:
        if isinstance(variable, Lag):
            return self.table.numbers(variable.column)[self.rows - variable.steps]
        return self.table.numbers(variable)[self.rows]

    @property
    def target(self) -> NDArray[Any]:
        return self.all_targets[self.rows]

    @property
    def weights(self) -> RowWeights:
        return None if self.all_weights is None else self.all_weights[self.rows]

    def at(self, rows: Rows) -> Self:
        """Other rows of the same table."""
        return replace(self, rows=rows)
