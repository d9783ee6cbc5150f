"""A group of scored genomes: a population, a batch of children, migrants or an archive."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Population:
    genomes: NDArray[Any]  # one fixed-width row each
    sizes: NDArray[np.int64]
    keys: NDArray[np.uint64]  # equal for duplicates
    rung_errors: NDArray[np.float64]  # on growing shares of the window, the last being all of it; inf if not reached

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, members: slice | NDArray[np.intp]) -> Population:
        # `take` copies whole rows of a structured array, where indexing would copy field by field.
        genomes = self.genomes[members] if isinstance(members, slice) else self.genomes.take(members, axis=0)
        return Population(genomes, self.sizes[members], self.keys[members], self.rung_errors[members])

    @property
    def errors(self) -> NDArray[np.float64]:
        return self.rung_errors[:, -1]

    def ranked(self) -> Population:
        """The distinct members that have an error, best first."""
        distinct = np.unique(self.keys, return_index=True)[1]
        order = distinct[np.argsort(self.errors[distinct], kind="stable")]
        return self[order[np.isfinite(self.errors[order])]]

    def front(self) -> Population:
        """The members that beat all others of at most their size, smallest first."""
        order = np.lexsort((self.errors, self.sizes))
        errors = self.errors[order]
        return self[order[errors < np.minimum.accumulate(np.append(np.inf, errors[:-1]))]]


def join(*groups: Population) -> Population:
    return Population(
        np.concatenate([group.genomes.view(np.uint8) for group in groups]).view(groups[0].genomes.dtype),
        np.concatenate([group.sizes for group in groups]),
        np.concatenate([group.keys for group in groups]),
        np.concatenate([group.rung_errors for group in groups]),
    )
