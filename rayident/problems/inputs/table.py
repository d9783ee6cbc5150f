"""The float32 table that input selection reads: each candidate's values, then their ranks, the targets and ones."""

import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rayident.compiled.blocks import aligned_zeros
from rayident.data.table.sample import Sample
from rayident.data.table.statistics import indicators, standardised
from rayident.expression.tree import Signal, Variable
from rayident.problems.matrix import seal, table_shape

_MOST_CELLS, _ROWS_FOR_ANY_WIDTH = 25_000_000, 2_000
_MOST_ROWS_OF_EXPERIMENTS = 200
_TAIL = 0.05
_RARE = 0.01

log = logging.getLogger(__name__)


class SelectionTable(NamedTuple):
    arrow: pa.Table
    rows: int


def rows_to_select_on(available: int, candidates: int) -> int:
    return min(available, max(_MOST_CELLS // candidates, _ROWS_FOR_ANY_WIDTH))


def build_selection_table(
    sample: Sample, variables: Sequence[Variable], classes: int, name_of_target: str, plain: bool, seed: int
) -> SelectionTable:
    """A `plain` table has the rows, values and target as they are, which is what the paper's criterion asks for."""
    rng = np.random.default_rng(seed)
    if (weights := sample.weights) is not None:  # light rows are thinned out, since the criteria take no weights
        sample = sample.at(sample.rows[rng.random(len(sample)) * np.median(weights) <= weights])
    rows = np.sort(rng.choice(sample.rows, rows_to_select_on(len(sample), len(variables)), replace=False))
    if not plain and (Signal(name_of_target, 1) in variables or _was_sorted(sample.at(rows), variables, classes)):
        rows = rng.permutation(rows)  # the order has nothing more to tell, and must not pass for a slow process
    while True:
        sample = sample.at(rows)
        targets = _plain_target(sample.target, classes) if plain else _targets(sample.target, classes)
        values = aligned_zeros(table_shape(len(rows), 2 * len(variables), len(targets)), np.float32)
        chance_of_twins, signatures = len(rows) ** 2 / 2, targets[0].astype(float)
        for index, variable in enumerate(variables):
            column, ranks, chance_of_a_tie = _standardise(sample[variable], clips=not plain)
            values[index, : len(rows)], values[len(variables) + index, : len(rows)] = column, ranks
            chance_of_twins *= chance_of_a_tie
            signatures += rng.random() * ranks
        distinct = np.unique(signatures, return_index=True)[1]
        if plain or len(distinct) == len(rows) or chance_of_twins > _RARE:
            return SelectionTable(seal(values, targets), len(rows))
        # A copy would predict its original perfectly, from any inputs at all.
        log.info("The selection leaves out %s rows that repeat others.", f"{len(rows) - len(distinct):,}")
        rows = rows[np.sort(distinct)]


def _was_sorted(sample: Sample, variables: Sequence[Variable], classes: int) -> bool:
    """By the target, or, for a short series of experiments, by an input."""
    if np.count_nonzero(np.diff(sample.target)) < classes:
        return True
    keys = [sample.target, *(sample[variable] for variable in variables if len(sample) <= _MOST_ROWS_OF_EXPERIMENTS)]
    return any((steps >= 0).all() or (steps <= 0).all() for steps in map(np.diff, keys))


def _plain_target(target: NDArray[Any], classes: int) -> NDArray[np.float64]:
    return (target + 1.0 if classes else target / np.abs(target).max())[None]


def _targets(target: NDArray[Any], classes: int) -> NDArray[np.float64]:
    return standardised(indicators(target, classes)) if classes else _standardise(target, clips=True)[0][None]


def _standardise(values: NDArray[Any], clips: bool) -> tuple[NDArray[np.float64], NDArray[np.float64], float]:
    """The values with mean 0 and variance 1, their ranks from -1 to 1, and the chance that two of them are equal."""
    if (is_gap := np.isnan(values)).any():
        values = np.where(is_gap, np.median(values[~is_gap]) if not is_gap.all() else 0, values)
    levels, level_of, counts = np.unique(values, return_inverse=True, return_counts=True)
    shares = counts / len(values)
    below = shares.cumsum()
    low, middle, high = levels[below.searchsorted([_TAIL, 0.5, 1 - _TAIL])]
    if clips and low < high:  # a few wild values would outweigh all others
        levels = levels.clip(low - (high - low), high + (high - low))
    levels = levels - middle
    levels = levels / (max(-levels[0], levels[-1]) or 1)
    levels -= levels @ shares
    levels /= np.sqrt(np.square(levels) @ shares) or 1
    return levels[level_of], (2 * below - shares - 1)[level_of], float(shares @ shares)
