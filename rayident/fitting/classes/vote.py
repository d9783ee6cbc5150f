"""The vote of the classifiers that the folds have found, together with logistic regression."""

from collections.abc import Callable, Mapping

import numpy as np
from scipy.optimize import minimize

from rayident.data.preparation.folds import Folds
from rayident.data.table.sample import Sample
from rayident.fitting.classes.linear import LogisticModel
from rayident.fitting.classes.logistic import Singles, class_counts, log_losses
from rayident.fitting.linear import Matrix
from rayident.model.links import log_probabilities

Voter = Callable[[Sample], Matrix]  # gives the probabilities as (class, row)

_LEAST_PROBABILITY = 1e-6
_MOST_SHARPENING = 2.0  # where no row that was left out is wrong, nothing else would limit it


class ClassVote:
    def __init__(self, folds: Folds, voters: Mapping[int, Voter], linear: LogisticModel) -> None:
        """Each fold's voter is fitted to its own rows."""
        sample, self.folds, self.linear = folds.sample, len(voters), linear
        self._voters = [*voters.values()]
        counts = class_counts(sample.target, len(linear.trees), sample.weights)
        seen, unseen, votes = np.zeros(counts.shape), np.zeros(counts.shape), np.zeros(len(sample))
        for fold, voter in voters.items():
            shares = voter(sample)
            seen += shares
            unseen += shares * folds.is_left_out[fold]
            votes += folds.is_left_out[fold]
        opinions = np.array([np.where(votes > 0, _logarithm(unseen, votes), linear.unseen), linear.unseen])
        self._powers = _best_powers(opinions.astype(np.float32), counts)
        self.unseen = self._pooled(*opinions)  # for each row, by those that left it out
        own_logs = self._pooled(_logarithm(seen, len(self._voters)), linear.logs(sample))
        left_out, own = (log_losses(logs, counts).mean() + _LEAST_PROBABILITY for logs in (self.unseen, own_logs))
        self.gap = max(float(left_out / own), 1.0)  # by which factor the loss grows from known rows to new ones

    def logs(self, sample: Sample) -> Matrix:
        """Of the probabilities, as (class, row)."""
        total = np.zeros((len(self.unseen), len(sample)))
        for voter in self._voters:
            total += voter(sample)
        return self._pooled(_logarithm(total, len(self._voters)), self.linear.logs(sample))

    def _pooled(self, of_the_folds: Matrix, of_the_linear_model: Matrix) -> Matrix:
        return log_probabilities(self._powers[0] * of_the_folds + self._powers[1] * of_the_linear_model)


def _logarithm(sums: Matrix, votes: Matrix | int) -> Matrix:
    return np.log(sums / np.maximum(votes, 1) + _LEAST_PROBABILITY)


def _best_powers(opinions: Singles, counts: Singles) -> Matrix:
    """To which each opinion's probabilities are raised in their product. This also calibrates them."""

    def loss(powers: Matrix) -> tuple[float, Matrix]:
        logs = log_probabilities(np.tensordot(powers.astype(np.float32), opinions, 1))
        excess = np.exp(logs) * counts.sum(axis=0) - counts
        return log_losses(logs, counts).sum(), np.tensordot(opinions, excess).astype(float)

    bounds = [(0, _MOST_SHARPENING)] * len(opinions)
    return minimize(loss, np.full(len(opinions), 0.5), jac=True, bounds=bounds, options={"ftol": 1e-5}).x
