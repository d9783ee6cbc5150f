"""The best genome of each size that an island has met."""

from dataclasses import dataclass

import numpy as np

from rayident.evolution.population import Population, join


@dataclass
class Archive:
    front: Population

    def __post_init__(self) -> None:
        self._keep(self.front)

    def offer(self, candidates: Population) -> None:
        records = self.records[:, -1].take(candidates.sizes, mode="clip")
        if len(better := np.flatnonzero(candidates.errors < records)):
            self._keep(join(self.front, candidates[better]))

    def _keep(self, members: Population) -> None:
        self.front = members.front()
        holders = np.searchsorted(self.front.sizes, np.arange(self.front.sizes.max(initial=0) + 1), side="right")
        nobody = np.full((1, members.rung_errors.shape[1]), np.inf)
        self.records = np.concatenate([nobody, self.front.rung_errors])[holders]
