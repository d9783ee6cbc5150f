"""How much each row's squared error counts."""

import numpy as np
from numpy.typing import NDArray

from rayident.data.table.table import Table
from rayident.errors import InputError


def read_weights(table: Table, name: str) -> NDArray[np.float64]:
    weights = np.nan_to_num(table.numbers(name))
    if weights.min() < 0:
        raise InputError(f"The weight {name!r} is negative in {table.place(int(weights.argmin()))}.")
    if not weights.any():
        raise InputError(f"The weight {name!r} is 0 in all rows.")
    return weights
