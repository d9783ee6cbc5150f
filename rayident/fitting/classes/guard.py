"""The rows that a classifier is fitted to and judged on: the measured ones, and others that the vote answers for."""

from collections.abc import Sequence

import numpy as np

from rayident.data.table.between import Between, draw_between, rows_between
from rayident.data.table.sample import Rows, Sample
from rayident.data.table.statistics import roots_of
from rayident.expression.tree import Variable
from rayident.fitting.classes.logistic import Singles, class_counts
from rayident.fitting.classes.vote import ClassVote

_ROWS_TO_FIT, _ROWS_TO_JUDGE = 3_000, 3_000  # between the measured ones; the search never sees the second kind
_BETWEEN_STREAM = 3
_POWER_OF_DISTRUST = 3.0
_MOST_FOR_THE_VOTE = 0.8


class Guard:
    def __init__(self, searched: Sample, vote: ClassVote, inputs: Sequence[Variable], seed: int) -> None:
        self._searched, self.vote, self.inputs = searched, vote, inputs
        self.weight = 1 - vote.gap**-_POWER_OF_DISTRUST  # of the vote; it grows with the noise that the folds fit
        rng, measured = np.random.default_rng([seed, _BETWEEN_STREAM]), np.arange(len(searched))
        starts, partners, steps = draw_between(searched, inputs, _ROWS_TO_FIT + _ROWS_TO_JUDGE, rng)
        shares = np.exp(vote.logs(rows_between(searched, starts, partners, steps)))
        counts = (shares * roots_of(searched.weights, len(searched))[starts] ** 2).astype(np.float32)

        fitting, judging = slice(_ROWS_TO_FIT), slice(_ROWS_TO_FIT, None)
        self.unseen = rows_between(searched, starts[judging], partners[judging], steps[judging])
        self.unseen_counts: Singles = counts[:, judging] / counts[:, judging].sum(axis=0).mean()

        self._starts, self._partners = np.append(measured, starts[fitting]), np.append(measured, partners[fitting])
        self._steps = np.append(np.zeros(len(measured)), steps[fitting])
        self.blend = self.rows(np.arange(len(self._starts)))
        share = min(self.weight, _MOST_FOR_THE_VOTE)
        own = (1 - share) * class_counts(searched.target, len(counts), searched.weights)
        voted = share * len(searched) * counts[:, fitting] / counts[:, fitting].sum()
        self.counts: Singles = np.hstack([own, voted], dtype=np.float32)  # together as much as the measured rows

    def rows(self, places: Rows) -> Between:
        """Some of the blend's."""
        return rows_between(self._searched, self._starts[places], self._partners[places], self._steps[places])
