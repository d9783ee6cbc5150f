"""Statistics along the last axis that neither overflow nor underflow, whatever the units are."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

RowWeights = NDArray[np.float64] | None


def all_are_finite(values: NDArray[np.float64]) -> bool:
    """In one quick pass, which may also say no because of an overflow."""
    with np.errstate(all="ignore"):
        return bool(np.isfinite(np.vdot(values, values)))


def roots_of(weights: RowWeights, rows: int) -> NDArray[np.float64]:
    """The factors on the rows that make plain least squares a weighted one. Their mean square is 1."""
    return np.ones(rows) if weights is None else np.sqrt(weights / weights.mean())


def mean(values: NDArray[Any], weights: RowWeights = None) -> Any:
    return values.mean(axis=-1) if weights is None else values @ (weights / weights.sum())


def root_mean_square(values: NDArray[Any], weights: RowWeights = None) -> Any:
    if weights is not None:  # first, since the largest value may weigh next to nothing
        values = values * roots_of(weights, len(weights))
    largest = np.maximum(np.maximum(values.max(axis=-1), -values.min(axis=-1)), np.finfo(float).tiny)
    shares = values / largest[..., None]
    return largest * np.sqrt(mean(np.square(shares, out=shares)))


def spread(values: NDArray[Any], weights: RowWeights = None) -> Any:
    """The standard deviation."""
    return root_mean_square(values - mean(values, weights)[..., None], weights)


def standardised(targets: NDArray[Any], weights: RowWeights = None) -> NDArray[np.float64]:
    """(target, row) with means of 0, and with variances that add up to 1."""
    spreads = spread(targets, weights)
    return (targets - mean(targets, weights)[:, None]) / (root_mean_square(spreads) * np.sqrt(len(spreads)))


def indicators(target: NDArray[Any], classes: int, all_of_them: bool = False) -> NDArray[np.float64]:
    """(class, row). Of two classes, one says it all."""
    return (target == np.arange(classes == 2 and not all_of_them, classes)[:, None]).astype(float)
