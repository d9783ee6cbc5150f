"""Which rows train, which choose the model, and which only report."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rayident.data.table.sample import Rows


@dataclass(frozen=True)
class Splitter:
    """Takes shares of sorted rows. Each class gets its share, and copies of a row go where it goes."""

    classes: NDArray[np.intp] | None = None  # of all rows of the table
    originals: Rows | None = None  # likewise, as `find_originals` gives them
    history: int = 0  # the earlier rows that the lags of a row read

    def last(self, rows: Rows, share: float) -> Rows:
        count = _count(len(rows), share)
        if self.originals is None:
            return rows[len(rows) - count :]
        originals = self.originals[rows]
        return rows[originals >= np.sort(originals)[-count]]

    def random(self, rng: np.random.Generator, rows: Rows, share: float) -> Rows:
        """At least one row of each class."""

        def draw(group: Rows) -> Rows:
            return rng.choice(group, _count(len(group), share), replace=False)

        return self._take(rows, draw, self.classes)

    def blocks(self, rng: np.random.Generator, rows: Rows, share: float) -> Rows:
        """In blocks spread over the table, since single rows would have near twins among the rest.

        With lags, the rows after each block are lost, so there are fewer blocks and they take the classes as they come.
        """
        density = len(rows) / (rows[-1] - rows[0] + 1)

        def draw(group: Rows) -> Rows:
            count = _count(len(group), share)
            parts = max(min(math.isqrt(count), int(count // (4 * self.history * density + 1))), 1)
            lengths, blocks = map(len, np.array_split(group[:count], parts)), []
            for segment, length in zip(np.array_split(group, parts), lengths, strict=True):
                start = rng.integers(len(segment) - length + 1)
                blocks.append(segment[start : start + length])
            return np.concatenate(blocks)

        return self._take(rows, draw, None if self.history else self.classes)

    def without(self, rows: Rows, taken: Rows) -> Rows:
        """The rows that are not taken, and whose lags reach none that is."""
        if not len(taken):
            return rows
        return rows[np.searchsorted(taken, rows - self.history) == np.searchsorted(taken, rows, side="right")]

    def _take(self, rows: Rows, draw: Callable[[Rows], Rows], classes: NDArray[np.intp] | None) -> Rows:
        units = rows if self.originals is None else np.unique(self.originals[rows])
        groups = [units] if classes is None else [units[classes[units] == k] for k in np.unique(classes[units])]
        drawn = np.sort(np.concatenate([draw(group) for group in groups]))
        return drawn if self.originals is None else rows[np.isin(self.originals[rows], drawn)]


def _count(rows: int, share: float) -> int:
    return max(round(share * rows), 1)
