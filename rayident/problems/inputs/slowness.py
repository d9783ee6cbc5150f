"""Slow signals resemble each other by accident. Here is how slow a series is, and the filter that makes it white."""

import math

import numpy as np

from rayident.compiled.cache import kernel, routine
from rayident.problems.inputs.surface import Floats

NO_FILTER = np.zeros(0, np.float32)
_FEWEST_BLOCKS = 3
_LONGEST_FILTER, _ROWS_FOR_A_TAP = 32, 20
_COST_OF_A_TAP = 3.0


def rows_per_fact(series: Floats) -> float:
    """How many rows of (series, row) tell as much as one independent row, from the means of ever longer blocks."""
    means = series - series.mean(axis=1, keepdims=True)
    variance, length, most = float(np.square(means).mean()), 1, 1.0
    while variance and (blocks := means.shape[1] // 2) >= _FEWEST_BLOCKS:
        means, length = (means[:, : 2 * blocks : 2] + means[:, 1 : 2 * blocks : 2]) / 2, 2 * length
        ratio = length * float(np.square(means).sum()) / len(means) / (blocks - 1) / variance
        # Beyond what white noise reaches once in a few thousand times.
        if math.sqrt(ratio) > 1 + 3.5 / math.sqrt(2 * blocks / (1 if length > 2 else 2)):
            most = max(most, ratio)
    return most


def fit_filter(series: Floats) -> tuple[Floats, float]:
    """The weights that predict a row from the ones before it, and their cost in the units of chi squared."""
    rows = series.shape[1]
    centred = (series - series.mean(axis=1, keepdims=True)).astype(float)
    longest = min(max(rows // _ROWS_FOR_A_TAP, 1), _LONGEST_FILTER)
    covariances = np.array([sum(one[lag:] @ one[: rows - lag] for one in centred) for lag in range(longest + 1)])
    taps = best = np.zeros(0)
    left, least = covariances[0], 0.0
    for order in range(1, longest + 1 if left else 0):  # Levinson's recursion
        last = (covariances[order] - taps @ covariances[order - 1 : 0 : -1]) / left
        taps, left = np.append(taps - last * taps[::-1], last), left * (1 - last**2)
        if (length := rows * math.log(left / covariances[0]) + _COST_OF_A_TAP * order) < least:
            best, least = taps, length
    return best.astype(np.float32), _COST_OF_A_TAP * len(best)


@routine
def filter_into(source: Floats, taps: Floats, rows: int, out: Floats) -> None:
    """Before its first row, a series is taken to have stood still."""
    for row in range(rows):
        out[row] = source[row]
    for lag in range(1, len(taps) + 1):
        tap, later = taps[lag - 1], out[lag:]
        for row in range(lag):
            out[row] -= tap * source[0]
        for row in range(rows - lag):
            later[row] -= tap * source[row]


@kernel
def whiten(series: Floats, taps: Floats, rows: int) -> Floats:
    """What the filter does not predict of each (series, row)."""
    out = np.zeros(series.shape, np.float32)
    for index in range(len(series)):
        filter_into(series[index], taps, rows, out[index])
    return out
