"""Some rows of a table, with their target."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rayident.data.table.statistics import RowWeights
from rayident.data.table.table import Table
from rayident.data.table.timeline import Rows as Rows
from rayident.expression.tree import Variable

GOLDEN_STEP = 0.6180339887  # its multiples spread evenly over 0..1, and never repeat


@dataclass(frozen=True)
class Sample:
    """A column is gathered when it is asked for, so a sample costs no more than its row numbers."""

    table: Table
    rows: Rows
    all_targets: NDArray[Any]  # (output, row) of the whole table: values, or indices of classes
    all_weights: RowWeights = None

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, variable: Variable) -> NDArray[np.float64]:
        return self.table.values(variable, self._selector)

    @cached_property
    def _selector(self) -> Rows | slice:
        """Consecutive rows are viewed, and not copied."""
        rows = self.rows
        is_a_range = len(rows) > 0 and rows[-1] - rows[0] == len(rows) - 1 and (rows[1:] > rows[:-1]).all()
        return slice(int(rows[0]), int(rows[-1]) + 1) if is_a_range else rows

    @property
    def targets(self) -> NDArray[Any]:
        """As (output, row)."""
        return self.all_targets[:, self.rows]

    @property
    def target(self) -> NDArray[Any]:
        """Of a sample with one output."""
        return self.whole_target[self.rows]

    @property
    def whole_target(self) -> NDArray[Any]:
        """The one output on all rows of the table."""
        (values,) = self.all_targets
        return values

    @property
    def weights(self) -> RowWeights:
        return None if self.all_weights is None else self.all_weights[self.rows]

    def at(self, rows: Rows) -> Self:
        """Other rows of the same table."""
        return replace(self, rows=rows)

    def thinned(self, most: int) -> Self:
        """One row of each stretch. Every n-th row might always meet the same step of a cycle."""
        if len(self) <= most:
            return self
        edges = np.arange(most + 1) * len(self) // most
        offsets = np.arange(most) * GOLDEN_STEP % 1 * np.diff(edges)
        return self.at(self.rows[edges[:-1] + offsets.astype(int)])
