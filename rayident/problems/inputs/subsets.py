"""Which subsets are allowed."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rayident.problems.inputs.columns import Subset

LARGEST_SUBSET = 60


def as_subset(members: Iterable[int]) -> Subset:
    return tuple(sorted(set(map(int, members))))


@dataclass(frozen=True)
class Limits:
    columns: NDArray[np.intp]  # of each candidate; the lags of a column share its number
    most_columns: int
    required: list[frozenset[int]]  # a subset needs one member of each

    @property
    def largest(self) -> int:
        return min(len(self.columns), LARGEST_SUBSET)

    @property
    def smallest(self) -> Subset:
        return as_subset(map(min, self.required))

    def allow(self, subset: Subset) -> bool:
        return self._has_room(subset) and not any(group.isdisjoint(subset) for group in self.required)

    def repair(self, members: Iterable[int], pick: Callable[[list[int]], int]) -> Subset:
        """An allowed subset near these members. `pick` chooses one of several candidates to add or to drop."""
        kept = set(members)
        for group in self.required:
            if group.isdisjoint(kept):
                kept.add(pick(sorted(group)))
        while not self._has_room(as_subset(kept)):
            needed = {min(group & kept) for group in self.required}
            kept.remove(pick(sorted(kept - needed)))
        return as_subset(kept)

    def all_subsets(self, masks: range) -> Iterator[Subset]:
        """The allowed ones among those whose members are the set bits of these numbers."""
        for mask in masks:
            if self.allow(subset := tuple(index for index in range(len(self.columns)) if mask >> index & 1)):
                yield subset

    def _has_room(self, subset: Subset) -> bool:
        return len(subset) <= self.largest and len({self.columns[index] for index in subset}) <= self.most_columns
