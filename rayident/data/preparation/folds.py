"""Overlapping folds, each of which leaves out some blocks of rows.

The rows stand in a ring of parts, and a fold leaves out a few neighbouring parts. Written out twice, the ring holds
the rows of every fold in one stretch, so all folds can share one table.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rayident.data.table.sample import Rows, Sample

# Leaving out more makes the folds' models differ more, so their vote gains, and each alone gets worse.
_SHARE_LEFT_OUT = 0.375
_SHARE_LEFT_OUT_OF_FEW_ROWS, _FEW_ROWS = 0.2, 40  # the rest must still determine a formula
_BLOCKS_OF_A_PART = 2  # shorter blocks would have near twins among their neighbours, and longer ones need extrapolation
_FEWEST_PARTS = 3
_FOLD_STREAM = 2  # keeps these random numbers apart from those of the splits


@dataclass(frozen=True)
class Folds:
    sample: Sample
    ring: Rows  # places in the sample, part after part
    stretches: list[tuple[int, int]]  # of each fold's own rows, in the ring written out twice

    def __len__(self) -> int:
        return len(self.stretches)

    @cached_property
    def twice(self) -> Rows:
        return np.tile(self.ring, 2)

    def thinned(self, most: int) -> "Folds":
        """Some that are spread evenly round the ring."""
        places = np.unique(np.arange(most) * len(self) // most)
        return replace(self, stretches=[self.stretches[place] for place in places])

    def own(self, fold: int) -> Rows:
        """The places of the rows that it is fitted to."""
        return self.twice[slice(*self.stretches[fold])]

    @cached_property
    def is_left_out(self) -> NDArray[np.bool_]:
        """As (fold, place)."""
        is_left_out = np.ones((len(self), len(self.sample)), bool)
        for fold in range(len(self)):
            is_left_out[fold, self.own(fold)] = False
        return is_left_out

    def means_of_unseen(self, sums: NDArray[np.float64], otherwise: Any) -> NDArray[np.float64]:
        """From each row's sum over the folds that left it out, along the last axis. A row may have no such fold."""
        counts = self.is_left_out.sum(axis=0)
        return np.where(counts > 0, sums / np.maximum(counts, 1), otherwise)

    def unseen_constants(self) -> NDArray[np.float64]:
        """For each row, the constant that the folds which left it out would predict."""
        target, weights = self.sample.target, self.sample.weights
        shares = ~self.is_left_out * (1.0 if weights is None else weights)
        means = shares @ target / shares.sum(axis=1)
        return self.means_of_unseen(means @ self.is_left_out, means.mean())


def cut_folds(sample: Sample, originals: Rows | None, most: int, seed: int, has_classes: bool = False) -> Folds:
    """Copies of a row share its part. A fold whose own rows have a constant target is dropped."""
    rng = np.random.default_rng([seed, _FOLD_STREAM])
    are_enough = originals is not None and len(np.unique(originals[sample.rows])) >= _FEWEST_PARTS
    firsts = originals[sample.rows] if originals is not None and are_enough else sample.rows
    units, first_places, unit_of = np.unique(firsts, return_index=True, return_inverse=True)
    parts = min(most, len(units))
    blocks = min(parts * _BLOCKS_OF_A_PART, len(units))
    part_of_block = np.concatenate([rng.permutation(parts) for _ in range(_BLOCKS_OF_A_PART)])
    strata = sample.target[first_places] if has_classes else np.zeros(len(units), int)
    part_of = part_of_block[_blocks_within(strata, blocks)[unit_of]]
    shuffled = rng.permutation(len(sample))
    ring = shuffled[np.argsort(part_of[shuffled], kind="stable")]
    starts = np.searchsorted(part_of[ring], np.arange(parts)).tolist()
    starts += [start + len(ring) for start in starts]
    left_out = max(round(parts * (_SHARE_LEFT_OUT if len(units) > _FEW_ROWS else _SHARE_LEFT_OUT_OF_FEW_ROWS)), 1)
    target = np.tile(sample.target[ring], 2)
    stretches = [(starts[part + left_out], starts[part + parts]) for part in range(parts)]
    return Folds(sample, ring, [(start, stop) for start, stop in stretches if np.ptp(target[start:stop])])


def _blocks_within(strata: Rows, blocks: int) -> Rows:
    """Each stratum is cut into the same blocks, so that no fold loses a whole class of a sorted table."""
    counts, order = np.bincount(strata), np.argsort(strata, kind="stable")
    ranks = np.empty(len(strata), int)
    ranks[order] = np.arange(len(strata)) - np.repeat(counts.cumsum() - counts, counts)
    return ranks * blocks // counts[strata]
