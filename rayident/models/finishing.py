"""From the terms that the search found to finished models, and the choice among them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from rayident.data.dataset import Dataset
from rayident.data.sample import Sample
from rayident.data.statistics import root_mean_square
from rayident.expression.evaluation import evaluate
from rayident.expression.simplifying import Product, essence, simplify, weighted_sum
from rayident.expression.tree import Tree
from rayident.models.heads import Head, Regression, Softmax, Thresholds
from rayident.models.linear import Basis, Matrix, Weights
from rayident.models.model import Model
from rayident.settings import Settings

MOST_LINEAR_INPUTS = 100
_TRUST_IN_VALIDATION = 0.632  # as in the .632 bootstrap: the steadier training error gets the rest
_LEAST_COST_OF_SIZE = 0.0001
_ROUNDING = 1e-7  # of the constant model's error; below it, the smaller model wins


@dataclass(frozen=True)
class Candidate:
    draft: Model  # fitted to the training rows alone
    model: Model  # fitted to the validation rows too
    residual: float  # of least squares on the search's targets
    miss: float  # the draft's estimated error on new rows


class Finisher:
    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        self.dataset, self.parsimony = dataset, settings.parsimony
        kind = Softmax if settings.classifier == "softmax" else Thresholds
        self.head: Head = kind(len(dataset.labels)) if dataset.labels else Regression()
        self.search_targets = self.head.search_targets(dataset.searched.target)
        self._known = dataset.searched.at(np.append(dataset.searched.rows, dataset.judged.rows))

    def finish(self, found: Iterable[Tree]) -> Candidate | None:
        """None if a term is undefined on a training or validation row."""
        terms, values = _terms_on(found, self._known)
        if not np.isfinite(values).all():
            return None
        target, trained = self._known.target, len(self.dataset.searched)
        basis = Basis(values[:, :trained])
        weights = self.head.fit(basis, target[:trained])
        residual = float(root_mean_square(basis.least_squares(self.search_targets)[1].ravel()))
        with np.errstate(over="ignore", invalid="ignore"):
            outputs = weights.apply(values)
            miss = self.head.miss(outputs[:, :trained], target[:trained])
            if len(self.dataset.judged):
                unseen = self.head.miss(outputs[:, trained:], target[trained:])
                miss = math.hypot(math.sqrt(_TRUST_IN_VALIDATION) * unseen, math.sqrt(1 - _TRUST_IN_VALIDATION) * miss)
        draft = self._model(weights, terms)
        model = self._model(self.head.fit(Basis(values), target), terms) if len(self.dataset.judged) else draft
        return Candidate(draft, model, residual, miss) if math.isfinite(miss) else None

    def choose(self, candidates: Iterable[Candidate | None]) -> tuple[Model, list[Model]]:
        """The chosen model, and the best of each size from the constant one on, with their errors on all rows."""
        front: list[tuple[Candidate, Model]] = []
        found = filter(None, [self.finish([]), *candidates])
        for candidate in sorted(found, key=lambda each: (each.model.size, each.residual)):
            if not front or candidate.residual < front[-1][0].residual - _ROUNDING * front[0][0].residual:
                model = self.with_errors(candidate)
                if not any(errors and errors.undefined_rows for errors in (model.train, model.validation)):
                    front.append((candidate, model))
        rows = len(self.dataset.searched)
        cost_of_size = max(1 / rows, _LEAST_COST_OF_SIZE) if len(self.dataset.judged) else self.parsimony
        floor = _ROUNDING * front[0][0].miss
        chosen = min(front, key=lambda pair: (pair[0].miss + floor) * math.exp(cost_of_size * pair[1].size))[1]
        return chosen, [model for _, model in front]

    def with_errors(self, candidate: Candidate) -> Model:
        data = self.dataset
        parts = {
            "train": (candidate.model, data.train),
            "validation": (candidate.draft, data.validation),
            "test": (candidate.model, data.test),
        }
        errors = {name: model.errors_on(rows, data.labels) for name, (model, rows) in parts.items() if len(rows)}
        return candidate.model.model_copy(update=errors)

    def linear_model(self, variables: Sequence[Tree], correlations: Matrix) -> Model | None:
        """The baseline: a weighted sum of the inputs, or of those that correlate best if there are too many."""
        count = min(MOST_LINEAR_INPUTS, len(self.dataset.searched) // 2)
        candidate = self.finish(variables[index] for index in np.sort(np.argsort(-correlations)[:count]))
        return self.with_errors(candidate) if candidate else None

    def sketch(self, found: Iterable[Tree], rows: int) -> Model | None:
        """A quick fit to a few rows, to show while the search runs."""
        sample = self._known.at(self.dataset.searched.rows[:: -(-len(self.dataset.searched) // rows)])
        terms, values = _terms_on(found, sample)
        if self.dataset.labels or not np.isfinite(values).all():
            return None
        return self._model(self.head.fit(Basis(values), sample.target), terms)

    def _model(self, weights: Weights, terms: Sequence[Product]) -> Model:
        pairs = zip(weights.intercepts.tolist(), weights.slopes.tolist(), strict=True)
        trees = [weighted_sum(intercept, slopes, terms) for intercept, slopes in pairs]
        return Model.of(trees, self.dataset.target, self.dataset.labels)


def _terms_on(found: Iterable[Tree], sample: Sample) -> tuple[list[Product], Matrix]:
    terms = list(dict.fromkeys(essence(simplify(term)) for term in found))
    return terms, evaluate([term.times(1.0) for term in terms], sample, len(sample))
