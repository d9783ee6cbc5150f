"""Logistic regression on all candidates, with its ridge chosen on the folds."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rayident.data.preparation.folds import Folds
from rayident.data.table.sample import Sample
from rayident.expression.simplifying import Product
from rayident.expression.tree import Variable
from rayident.fitting.classes.logistic import Design, Singles, class_counts, from_the_shares, log_losses, minimise
from rayident.fitting.cross_validation import Comparison, best_correlated, compare
from rayident.fitting.linear import Matrix
from rayident.model.links import log_probabilities

_RIDGES = np.geomspace(1e3, 1e-2, 11)  # on standardised inputs, in rows. Each fit starts from the one before
_MOST_FOLDS = 8  # linear models differ little from fold to fold
_FOLDS_FOR_THE_RIDGE = 3  # together they leave out every row
_LEAST_GAIN = 0.001  # of the loss, for a weaker ridge to be tried


class LogisticModel:
    def __init__(self, folds: Folds, candidates: Sequence[Variable], may_have_terms: NDArray[np.bool_]) -> None:
        """`may_have_terms` says it of each class."""
        folds = self._folds = folds.thinned(_MOST_FOLDS)
        sample, self._may_have_terms = folds.sample, may_have_terms
        self._counts = class_counts(sample.target, len(may_have_terms), sample.weights)
        self._picks = best_correlated(folds, candidates, self._counts, None)
        places, self._picks = np.unique(self._picks, return_inverse=True)
        self._values = _columns([candidates[place] for place in places], sample)
        self.inputs = [candidates[place] for place in places[self._picks[-1]]]
        self._design = Design(self._values[self._picks[-1]])
        ridge, start = self._best_ridge()
        self._factors = self._fit(self._design.values, self._counts, start, ridge)
        sums = np.zeros(self._counts.shape)
        for fold, is_left_out in enumerate(folds.is_left_out):
            sums[:, is_left_out] += self._left_out(fold, self._factors, ridge)[1]
        shares = from_the_shares(self._counts, 1)
        self.unseen = log_probabilities(folds.means_of_unseen(sums, shares))  # for the rows of the folds
        terms = [Product((name,), ()) for name in self.inputs]
        self.trees = self._design.trees(self._factors, terms)

    def logs(self, sample: Sample) -> Matrix:
        return log_probabilities(self._factors @ self._design.of(_columns(self.inputs, sample)))

    def against(self, unseen: Matrix) -> Comparison:
        """How far ahead other logarithms of the probabilities are, on the rows of the folds."""
        own, others = (np.sqrt(log_losses(logs, self._counts).clip(0)) for logs in (self.unseen, unseen))
        return compare(others, own, None)

    def widened(self, inputs: Sequence[Variable]) -> list[Variable]:
        """A selection finds a smallest set. Where many weak inputs clearly help beyond it, all are added."""
        lead = self.against(LogisticModel(self._folds, inputs, self._may_have_terms).unseen)
        return [*inputs] if lead.gain > -lead.doubt else [*dict.fromkeys([*inputs, *self.inputs])]

    def _best_ridge(self) -> tuple[float, Matrix]:
        """Also factors that are near those for it."""
        folds = np.unique(np.arange(_FOLDS_FOR_THE_RIDGE) * len(self._folds) // _FOLDS_FOR_THE_RIDGE)
        starts = [from_the_shares(self._counts, len(self._design.values))] * len(folds)
        least, best = np.inf, _RIDGES[0]
        for ridge in _RIDGES[np.searchsorted(-_RIDGES, -len(self._folds.sample)) :]:
            fits = [self._left_out(fold, start, ridge) for fold, start in zip(folds, starts, strict=True)]
            counts = self._counts[:, np.nonzero(self._folds.is_left_out[folds])[1]]
            loss = log_losses(np.hstack([logs for _, logs in fits]), counts).sum()
            if not loss < least * (1 - _LEAST_GAIN) and ridge < _RIDGES[3]:
                break
            if loss < least:
                least, best, starts = loss, ridge, [factors for factors, _ in fits]
        return float(best), starts[0]

    def _left_out(self, fold: int, start: Matrix, ridge: float) -> tuple[Matrix, Matrix]:
        """The factors on its own rows, and the logarithms of the probabilities on the others."""
        has_the_same_inputs = (self._picks[fold] == self._picks[-1]).all()
        design = (self._design if has_the_same_inputs else Design(self._values[self._picks[fold]])).values
        start = start if has_the_same_inputs else from_the_shares(self._counts, len(design))
        is_left_out = self._folds.is_left_out[fold]
        factors = self._fit(design[:, ~is_left_out], self._counts[:, ~is_left_out], start, ridge)
        return factors, log_probabilities(factors @ design[:, is_left_out])

    def _fit(self, design: Singles, counts: Singles, start: Matrix, ridge: float) -> Matrix:
        is_free = np.repeat(self._may_have_terms[:, None], len(design), axis=1)
        return minimise(design, counts, start, is_free, ridge).factors


def _columns(inputs: Sequence[Variable], sample: Sample) -> Matrix:
    return np.array([sample[name] for name in inputs]).reshape(len(inputs), len(sample))
