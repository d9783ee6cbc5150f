"""The rows that a classifier is fitted to and judged on: the measured ones, and others that the vote answers for."""

from collections.abc import Sequence

import numpy as np

from rayident.data.table.between import Between, draw_between, rows_between
from rayident.data.table.sample import Rows, Sample
from rayident.data.table.statistics import roots_of
from rayident.expression.tree import Variable
from rayident.fitting.classes.logistic import Singles, class_counts
from rayident.fitting.classes.vote import ClassVote
from rayident.fitting.linear import Matrix

_ROWS_TO_FIT, _ROWS_TO_JUDGE = 6_000, 3_000  # between the measured ones; the search never sees the second kind
_BETWEEN_STREAM = 3
_LEAST_SHARE = 1e-9
_POWER_OF_DISTRUST = 4.0  # a higher one guards better against noise, and holds back models that beat the vote
_MOST_FOR_THE_VOTE = 0.8  # of the weight in a fit; the measured rows must still be able to correct it


class Guard:
    def __init__(self, searched: Sample, vote: ClassVote, inputs: Sequence[Variable], seed: int) -> None:
        self._searched, self.vote, self.inputs = searched, vote, inputs
        self.weight = 1 - vote.gap**-_POWER_OF_DISTRUST  # of the vote; it grows with the noise that the folds fit
        rng, measured = np.random.default_rng([seed, _BETWEEN_STREAM]), np.arange(len(searched))
        starts, partners, steps = draw_between(searched, inputs, _ROWS_TO_FIT + _ROWS_TO_JUDGE, rng)
        shares = np.exp(vote.logs(rows_between(searched, starts, partners, steps)))
        shares[shares < _LEAST_SHARE] = 0
        counts = (shares * roots_of(searched.weights, len(searched))[starts] ** 2).astype(np.float32)

        fitting, judging = slice(_ROWS_TO_FIT), slice(_ROWS_TO_FIT, None)
        self._sureness = np.square(shares[:, fitting]).sum(axis=0)
        self.unseen = rows_between(searched, starts[judging], partners[judging], steps[judging])
        self.unseen_counts: Singles = counts[:, judging] / counts[:, judging].sum(axis=0).mean()

        self._starts, self._partners = np.append(measured, starts[fitting]), np.append(measured, partners[fitting])
        self._steps = np.append(np.zeros(len(measured)), steps[fitting])
        self.blend = self.rows(np.arange(len(self._starts)))
        share = min(self.weight, _MOST_FOR_THE_VOTE)
        own = (1 - share) * class_counts(searched.target, len(counts), searched.weights)
        voted = share * len(searched) * counts[:, fitting] / counts[:, fitting].sum()
        self.counts: Singles = np.hstack([own, voted], dtype=np.float32)  # together as much as the measured rows

    def doubts(self) -> Matrix:
        """For each row of the blend, how likely the vote is to be wrong about it."""
        measured = np.exp(self.vote.unseen[self._searched.target, np.arange(len(self._searched))])
        return 1 - np.append(measured, self._sureness)

    def rows(self, places: Rows) -> Between:
        """Some of the blend's."""
        return rows_between(self._searched, self._starts[places], self._partners[places], self._steps[places])


def drawn_by_weight(weights: Matrix, most: int, rng: np.random.Generator) -> tuple[Rows, Matrix]:
    """The heavy rows, and some light ones that stand for the others, in random order. This is priority sampling."""
    priorities = weights / (1 - rng.random(len(weights)))
    ranked = np.argsort(-priorities)[: np.count_nonzero(weights)]
    rows = rng.permutation(ranked[:most])
    return rows, np.maximum(weights[rows], priorities[ranked[most]] if len(ranked) > most else 0)
