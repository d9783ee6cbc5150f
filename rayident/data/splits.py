"""Which rows train, which choose the model, and which only report. Nothing here looks at the inputs."""

import math

import numpy as np
from numpy.typing import NDArray

from rayident.data.sample import Rows

Classes = NDArray[np.intp] | None  # of all rows of the table


def last_share(rows: Rows, share: float) -> Rows:
    return rows[len(rows) - _count(len(rows), share) :]


def random_share(rng: np.random.Generator, rows: Rows, share: float, classes: Classes) -> Rows:
    """That share of every class, and at least one row of each."""
    drawn = [rng.choice(group, _count(len(group), share), replace=False) for group in _by_class(rows, classes)]
    return np.sort(np.concatenate(drawn))


def block_share(rng: np.random.Generator, rows: Rows, share: float, classes: Classes, history: int) -> Rows:
    """That share of every class, in blocks spread over the table. Single rows would have twins among the rest.

    With lags, the rows after each block are lost, so there are fewer blocks and they take the classes as they come.
    """
    blocks, density = [], len(rows) / (rows[-1] - rows[0] + 1)
    for group in _by_class(rows, None if history else classes):
        count = _count(len(group), share)
        segments = max(min(math.isqrt(count), int(count // (4 * history * density + 1))), 1)
        for segment, block in zip(
            np.array_split(group, segments), np.array_split(group[:count], segments), strict=True
        ):
            start = rng.integers(len(segment) - len(block) + 1)
            blocks.append(segment[start : start + len(block)])
    return np.sort(np.concatenate(blocks))


def without(rows: Rows, taken: Rows, history: int) -> Rows:
    """The rows that are not taken, and whose lags reach none that is."""
    if not len(taken):
        return rows
    return rows[np.searchsorted(taken, rows - history) == np.searchsorted(taken, rows, side="right")]


def _count(rows: int, share: float) -> int:
    return max(round(share * rows), 1)


def _by_class(rows: Rows, classes: Classes) -> list[Rows]:
    return [rows] if classes is None else [rows[classes[rows] == index] for index in np.unique(classes[rows])]
