"""The one problem that islands of formulas solve. Every task, loss and view of a law is put to them as this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.data.table.sample import Sample
from rayident.data.table.statistics import RowWeights
from rayident.expression.feedback import propagate_each
from rayident.expression.tree import Tree, Variable

Matrix = NDArray[np.float64]


class Filter(NamedTuple):
    """A recursive filter on consecutive rows, such as the one by which a free run answers to a disturbance."""

    gains: Matrix  # (lag, row)
    lags: NDArray[np.int64]
    columns: Mapping[Variable, Matrix]  # the inputs on those rows

    def passed(self, series: Matrix) -> Matrix:
        """`series` is (series, row), and stays as it is."""
        series = np.array(series, float)
        propagate_each(series, self.gains, self.lags)
        return series


@dataclass(frozen=True)
class LeastSquares:
    """Fit each target by an intercept plus shared terms over the inputs, after passing them through the filter."""

    inputs: Sequence[Tree]
    sample: Sample  # the rows that count
    targets: Matrix  # (output, row), on the filter's rows if there is one, and else on the sample's
    weights: RowWeights = None  # likewise; 0 for rows that only carry a filter on
    filter: Filter | None = None
    caution: float = 0.0  # as in `Shape`
