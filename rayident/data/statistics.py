"""Statistics that neither overflow nor underflow, whatever the units are."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def root_mean_square(values: NDArray[Any]) -> Any:
    """Along the last axis."""
    largest = np.maximum(np.abs(values).max(axis=-1, keepdims=True), np.finfo(float).tiny)
    return largest[..., 0] * np.sqrt(np.square(values / largest).mean(axis=-1))


def spread(values: NDArray[Any]) -> Any:
    """The standard deviation along the last axis."""
    return root_mean_square(values - values.mean(axis=-1, keepdims=True))
