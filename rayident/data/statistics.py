"""Statistics that neither overflow nor underflow, whatever the units are."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def root_mean_square(values: NDArray[Any]) -> Any:
    """Along the last axis."""
    largest = np.maximum(np.abs(values).max(axis=-1, keepdims=True), np.finfo(float).tiny)
    return largest[..., 0] * np.sqrt(np.square(values / largest).mean(axis=-1))


def class_targets(target: NDArray[Any], classes: int) -> NDArray[np.float64]:
    """Each class's indicator with mean 0, as (class, row), and with variances that add up to 1."""
    indicators = (target == np.arange(classes == 2, classes)[:, None]).astype(float)  # of two classes, one says it all
    return (indicators - indicators.mean(axis=1, keepdims=True)) / np.sqrt(indicators.var(axis=1).sum())


def spread(values: NDArray[Any]) -> Any:
    """The standard deviation along the last axis."""
    return root_mean_square(values - values.mean(axis=-1, keepdims=True))
