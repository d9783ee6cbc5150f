"""How much each row's squared error counts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rayident.data.sample import Sample
from rayident.data.table import Table
from rayident.errors import InputError
from rayident.settings import Settings


def read_weights(table: Table, name: str) -> NDArray[np.float64]:
    weights = np.nan_to_num(table.numbers(name))
    if weights.min() < 0:
        raise InputError(f"The weight {name!r} is negative in {table.place(int(weights.argmin()))}.")
    if not weights.any():
        raise InputError(f"The weight {name!r} is 0 in all rows.")
    return weights


def loss_weights(known: Sample, settings: Settings, is_regression: bool) -> NDArray[np.float64] | None:
    """For all rows of the table: the user's weights, times what the loss or the balance of the classes asks for."""
    target: NDArray[Any] = known.all_targets
    weights = known.all_weights
    if settings.loss != "squared" and not is_regression:
        raise InputError(f"--loss {settings.loss} is for a regression, but {settings.target!r} holds classes.")
    if settings.balance == "on":
        if is_regression:
            raise InputError(f"--balance is for classes, but {settings.target!r} is a quantity.")
        factors = 1 / np.bincount(known.target, known.weights)[target]
    elif settings.loss == "relative":
        if not known.target.all():
            row = known.rows[known.target == 0][0]
            raise InputError(
                f"--loss relative is undefined in {known.table.place(row)}, where {settings.target!r} is 0."
            )
        smallest = np.abs(known.target).min()
        factors = np.square(smallest / np.fmax(np.abs(target), smallest))
    else:
        return weights
    return factors if weights is None else factors * weights
