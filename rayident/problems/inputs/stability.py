"""Make the last decisions of a selection again without some of the rows, to see how sure each input is."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rayident.problems.inputs.columns import Subset
from rayident.problems.inputs.evidence import Evidence
from rayident.problems.inputs.subsets import Limits, as_subset

FOLDS = 5  # each costs some fits for each input


def rows_of_a_fold(rows: int, fold: int) -> NDArray[np.intp]:
    """All but one stretch, so that slow signals stay slow."""
    return np.flatnonzero(np.arange(rows) * FOLDS // rows != fold)


def choose_again(evidence: Evidence, chosen: Subset, swaps: Sequence[tuple[int, int]], limits: Limits) -> Subset:
    """Each input gives way to a lookalike that does better on these rows, and goes if it is not proven on them."""
    subset = chosen
    for old in chosen:
        rest = set(subset) - {old}
        options = [as_subset({*rest, new}) for own, new in swaps if own == old and new not in rest]
        advantages = {each: evidence.advantage(each, subset) for each in filter(limits.allow, options)}
        if max(advantages.values(), default=0) > 0:
            subset = max(advantages, key=advantages.__getitem__)
        if limits.allow(smaller := as_subset(rest)) and evidence.advantage(smaller, subset) > 0:
            subset = smaller
    return subset
