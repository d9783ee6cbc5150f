"""Find the children that are nothing new."""

import numpy as np
from numpy.typing import NDArray

from rayident.compiled.cache import kernel


@kernel
def find_duplicates(keys: NDArray[np.uint64], known: NDArray[np.uint64]) -> NDArray[np.bool_]:
    """Which keys are known, or stand earlier in `keys`."""
    seen = set(known)
    duplicate = np.empty(len(keys), np.bool_)
    for index, key in enumerate(keys):
        duplicate[index] = key in seen
        seen.add(key)
    return duplicate
