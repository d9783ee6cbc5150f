"""The vote of the formulas that the folds have found.

Each has fitted other noise, and goes wild in other places, so together they are better than any of them.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from rayident.data.preparation.folds import Folds
from rayident.data.table.sample import Sample
from rayident.data.table.statistics import RowWeights, mean, spread
from rayident.expression.evaluation import evaluate
from rayident.expression.tree import Tree, size
from rayident.fitting.cross_validation import Judge
from rayident.fitting.linear import Matrix
from rayident.fitting.tasks.regression import LARGEST_LAW

_SIZES = 11  # at which the folds are compared; they lie closer among the small ones
_VOTERS_OF_A_FOLD = 4  # from the size that is best alone up to the largest: in a vote, larger ones do no harm
_LEADERS = 4
_TRIMMED_SHARE = 0.2  # at each end; less lets wild formulas through, and more wastes good ones
_MARGIN = 0.5  # of the target's range; a formula that goes further out counts as if it stopped there
_POWER_OF_DISTRUST = 4  # a higher one guards better against noise, and holds back formulas that beat the vote
_USUAL_FOLDS = 16
_LEAST_WEIGHT = 0.15  # for less, the extra rows cost more children than they are worth
_LEAST_NOISE = 1e-6  # of the variance; below it, the vote would only blur a law
_LEAST_ERROR = 1e-14  # of the variance, which keeps the ratios of exact fits near 1


class Vote:
    def __init__(self, folds: Folds, fronts: Mapping[int, Sequence[Tree]], weights: RowWeights) -> None:
        """`fronts` has some folds' formulas, each fitted to its fold's own rows."""
        sample, self.folds = folds.sample, len(fronts)
        self._centre, self._unit = float(mean(sample.target, weights)), float(spread(sample.target, weights))
        target = self._standard(sample.target)
        self._limits = target.min() - _MARGIN * np.ptp(target), target.max() + _MARGIN * np.ptp(target)
        judge = Judge(target, weights, folds.is_left_out[[*fronts]])

        largest = max((size(tree) for front in fronts.values() for tree in front), default=1)
        self.sizes = np.linspace(1, np.sqrt(largest), _SIZES) ** 2 + 0.5
        by_size = [self._by_size(front, folds, fold, weights) for fold, front in fronts.items()]
        outputs = np.array([self._outputs(trees, sample) for trees in by_size]).swapaxes(0, 1)  # (size, fold, row)
        own, left_out = np.array([*map(judge.errors_of_one, outputs)]).T + _LEAST_ERROR
        self._gaps = np.sqrt(np.maximum.accumulate(np.maximum(left_out / own, 1)))

        # A law that only some folds have found must not drown in the vote.
        places = np.flatnonzero(self.sizes <= LARGEST_LAW)
        short = [(judge.error(outputs[at, fold]), trees[at]) for fold, trees in enumerate(by_size) for at in places]
        short.sort(key=lambda entry: entry[0])
        self.leaders = [*dict.fromkeys(tree for _, tree in short)][:_LEADERS]
        self._least_error = short[0][0]

        voting = np.linspace(left_out.argmin(), _SIZES - 1, _VOTERS_OF_A_FOLD).round().astype(int)
        self.voters = [trees[place] for place in voting for trees in by_size]
        unseen = _trimmed_mean(outputs[voting].reshape(-1, len(sample)), np.tile(judge.is_left_out, (len(voting), 1)))
        self.unseen = self._centre + self._unit * unseen  # for each row, the vote of those that left it out
        # On rows that no fold could leave out, such as the only event of a table, no formula has proven anything.
        self.unproven_error = self._unit * float(np.sqrt(judge.error(target * judge.is_left_out.any(axis=0))))
        self.unexplained = judge.error(unseen)  # the share of the variance that this leaves

    @property
    def weight(self) -> float:
        """From 0 to 1, beside a formula's own error on the measured rows. It grows with the noise that formulas fit."""
        return 1 - self.gap(np.inf) ** -(_POWER_OF_DISTRUST * self.depth)

    @property
    def depth(self) -> float:
        """From 1 on. More folds mean a longer last search, which fits more noise than they show."""
        return math.sqrt(max(self.folds / _USUAL_FOLDS, 1))

    @property
    def is_needed(self) -> bool:
        """In the search. Otherwise a deep one on the measured rows alone does better."""
        return self.weight > _LEAST_WEIGHT and min(self.unexplained, self._least_error) > _LEAST_NOISE

    def gap(self, size: float) -> float:
        """By which factor the error of a formula of that size has grown from its own rows to the others."""
        return float(np.interp(size, self.sizes, self._gaps))

    def outputs(self, sample: Sample) -> Matrix:
        outputs = self._outputs(self.voters, sample)
        return self._centre + self._unit * _trimmed_mean(outputs, np.ones(outputs.shape, bool))

    def _by_size(self, front: Sequence[Tree], folds: Folds, fold: int, weights: RowWeights) -> list[Tree]:
        own = folds.own(fold)
        constant = float(mean(folds.sample.target[own], None if weights is None else weights[own]))
        ranked = sorted([constant, *front], key=size)
        return [ranked[place - 1] for place in np.searchsorted([*map(size, ranked)], self.sizes, side="right")]

    def _outputs(self, trees: Sequence[Tree], sample: Sample) -> Matrix:
        with np.errstate(all="ignore"):
            return np.nan_to_num(self._standard(evaluate(trees, sample, len(sample)))).clip(*self._limits)

    def _standard(self, values: Matrix) -> Matrix:
        return (values - self._centre) / self._unit


def _trimmed_mean(outputs: Matrix, counts: np.ndarray) -> Matrix:
    """Over the (voter, row) outputs that count. It is 0 for a row without any."""
    ranked, voters = np.sort(np.where(counts, outputs, np.inf), axis=0), counts.sum(axis=0)
    trimmed, ranks = (_TRIMMED_SHARE * voters).astype(int), np.arange(len(outputs))[:, None]
    is_kept = (ranks >= trimmed) & (ranks < voters - trimmed)
    return np.where(is_kept, ranked, 0).sum(axis=0) / np.maximum(is_kept.sum(axis=0), 1)
