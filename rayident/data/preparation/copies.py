"""Rows that repeat others. A copy among the test rows would make a model that has memorised its original look good."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rayident.data.table.sample import Rows, Sample
from rayident.expression.tree import Variable

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_COLUMNS_OF_A_FIRST_LOOK = 3  # on most tables these show that no row repeats
_FEWEST_ORIGINALS_OF_A_CLASS = 3  # for training, validation and test
_COMMON_STATE = 0.05  # a row that makes up this share of a table, such as that of a machine at rest, is no copy
_FEW_COPIES = 10


def find_originals(sample: Sample, variables: Sequence[Variable], has_classes: bool) -> Rows | None:
    """For each row of the table, the first row of the sample with the same inputs and target. None without copies.

    Where the columns have so few values that rows agree by chance, equal rows are separate observations.
    """
    keys = _mixed(np.zeros(len(sample), np.uint64), sample.target)
    for variable in variables[:_COLUMNS_OF_A_FIRST_LOOK]:
        keys = _mixed(keys, sample[variable])
    if np.diff(np.sort(keys)).all():
        return None
    for variable in variables[_COLUMNS_OF_A_FIRST_LOOK:]:
        keys = _mixed(keys, sample[variable])
    _, firsts, group_of, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    distinct = sample.at(sample.rows[firsts])
    if len(distinct) == len(sample) or _agree_by_chance(distinct, variables):
        return None
    are_copies = sizes <= max(_COMMON_STATE * len(sample), _FEW_COPIES)
    if has_classes:
        are_copies &= np.bincount(distinct.target)[distinct.target] >= _FEWEST_ORIGINALS_OF_A_CLASS
    originals = np.arange(sample.table.rows)
    originals[sample.rows] = np.where(are_copies[group_of], distinct.rows[group_of], sample.rows)
    return originals


def _mixed(keys: NDArray[np.uint64], values: NDArray[np.float64]) -> NDArray[np.uint64]:
    """In place."""
    keys ^= (values + 0.0).view(np.uint64)
    keys *= _MIXER
    keys ^= keys >> np.uint64(29)
    return keys


def _agree_by_chance(distinct: Sample, variables: Sequence[Variable]) -> bool:
    """Whether independent columns with these shares of ties would make at least one pair of rows equal."""
    pairs = expected = len(distinct) * (len(distinct) - 1) / 2
    for variable in (None, *variables):
        counts = np.unique(distinct.target if variable is None else distinct[variable], return_counts=True)[1]
        expected *= float(counts @ (counts - 1)) / 2 / max(pairs, 1)
        if expected < 1:
            return False
    return True
