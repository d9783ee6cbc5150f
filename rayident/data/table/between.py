"""Rows that were never measured, on the lines between neighbouring rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rayident.data.table.sample import Rows, Sample
from rayident.data.table.statistics import RowWeights, spread
from rayident.expression.tree import Variable

# Nearer partners keep to where the data are, and farther ones fill more of the gaps.
_NEIGHBOURS, _ROWS_TO_FIND_THEM_AMONG = 10, 1_000
_STEPS = (-0.3, 0.7)  # towards the partner; a negative one leads a little way out of the data
_FEW_VALUES = 12  # a column with no more is a setting, which has no values in between

Numbers = NDArray[np.float64]


@dataclass(frozen=True, kw_only=True)
class Between(Sample):
    """Each of its rows lies a step from a row of the table towards a partner, with its own target and weight."""

    measured: Sample  # whose ranges it keeps to
    partners: Rows
    steps: Numbers
    own_target: Numbers
    own_weights: RowWeights
    _columns: dict[Variable, Numbers] = field(default_factory=dict, init=False)

    def __getitem__(self, variable: Variable) -> Numbers:
        if variable not in self._columns:
            start, end = (self.table.values(variable, rows) for rows in (self.rows, self.partners))
            values = np.unique(self.measured[variable])
            steps = self.steps if len(values) > _FEW_VALUES else self.steps.round()
            self._columns[variable] = (start + steps * (end - start)).clip(values[0], values[-1])
        return self._columns[variable]

    @property
    def target(self) -> NDArray[Any]:
        return self.own_target

    @property
    def targets(self) -> NDArray[Any]:
        return self.own_target[None]

    @property
    def weights(self) -> RowWeights:
        return self.own_weights

    def answered(self, target: Numbers, weights: RowWeights) -> Self:
        return replace(self, own_target=target, own_weights=weights)


def draw_between(
    sample: Sample, inputs: Sequence[Variable], count: int, rng: np.random.Generator
) -> tuple[Rows, Rows, Numbers]:
    """For so many new rows: the places in the sample of each one's start and partner, and its step."""
    columns = np.array([sample[name] for name in inputs]).reshape(len(inputs), len(sample))
    spreads = spread(columns)
    points = ((columns - columns.mean(axis=1, keepdims=True)) / np.where(spreads > 0, spreads, 1)[:, None]).T
    starts = np.resize(rng.permutation(len(sample)), count)
    distinct, back = np.unique(starts, return_inverse=True)
    others = rng.permutation(len(sample))[:_ROWS_TO_FIND_THEM_AMONG]
    distances = np.square(points[others]).sum(axis=1) - 2 * points[distinct] @ points[others].T
    nearest = min(_NEIGHBOURS, len(others) // 3)
    neighbours = np.sort(np.argpartition(distances, nearest, axis=1)[:, : nearest + 1], axis=1)
    partners = others[neighbours[back, rng.integers(nearest + 1, size=count)]]
    return starts, partners, rng.uniform(*_STEPS, count)


def rows_between(sample: Sample, starts: Rows, partners: Rows, steps: Numbers) -> Between:
    """With the targets and weights of their starts."""
    moved = sample.at(sample.rows[starts])
    return Between(
        moved.table,
        moved.rows,
        moved.all_targets,
        measured=sample,
        partners=sample.rows[partners],
        steps=steps,
        own_target=moved.target,
        own_weights=moved.weights,
    )
