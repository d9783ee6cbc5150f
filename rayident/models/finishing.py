"""From the terms that the search found to finished models."""

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rayident.data.dataset import Dataset
from rayident.data.sample import Sample
from rayident.data.statistics import RowWeights
from rayident.expression.evaluation import evaluate
from rayident.expression.printing import to_text
from rayident.expression.simplifying import Product, distinct_terms, weighted_sum
from rayident.expression.tree import Tree, size
from rayident.models.constants import Fitter
from rayident.models.constraints import Constraints
from rayident.models.heads import Head, Regression, RobustRegression, Softmax, Thresholds
from rayident.models.linear import Basis, Coefficients, Matrix
from rayident.models.model import Constant, Model
from rayident.models.polishing import polish
from rayident.models.provenance import Provenance
from rayident.models.scoring import errors_on
from rayident.settings import Settings

MOST_LINEAR_INPUTS = 100
LOSS_BY_POLISHING = 1.02  # the factor on the error that it must stay below
_MOST_ROWS_OF_A_SMALL_TABLE = 1_000
_TRUST_IN_VALIDATION = 0.6  # the steadier training error gets the rest
_ROWS_TO_POLISH_ON, _ROWS_TO_SCORE = 20_000, 100_000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Candidate:
    draft: list[Tree]  # one for each output, fitted to the training rows alone
    trees: list[Tree]  # fitted to the validation rows too
    residual: float  # the draft's error on the training rows
    miss: float  # its estimated error on new rows
    constants: tuple[Constant, ...] = ()


class Finisher:
    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        self.dataset, self.settings, self.constraints = dataset, settings, Constraints(dataset.seen, settings)
        classifier = Softmax if settings.classifier == "softmax" else Thresholds
        regression = RobustRegression if settings.loss == "robust" else Regression
        self.head: Head = classifier(len(dataset.labels)) if dataset.labels else regression()
        self.known = dataset.searched.at(np.append(dataset.searched.rows, dataset.judged.rows))
        self.is_small = len(self.known) <= _MOST_ROWS_OF_A_SMALL_TABLE
        self.cost_of_size = (  # on the logarithm of the error
            max(0.75 / len(dataset.searched), settings.parsimony / 2) if len(dataset.judged) else settings.parsimony
        )
        self._parts = {"train": dataset.train, "validation": dataset.validation, "test": dataset.test}
        self._thinned_parts = {
            name: part.thinned(max(settings.search_rows, _ROWS_TO_SCORE)) for name, part in self._parts.items()
        }
        self._provenance = Provenance(dataset.seen, dataset.target, settings)

    @cached_property
    def constant(self) -> Candidate | None:
        return self.finish([])

    @property
    def share_scored(self) -> float:
        """Of all rows, for a model that is not the chosen one."""
        return sum(map(len, self._thinned_parts.values())) / sum(map(len, self._parts.values()))

    @property
    def size_of_clipping(self) -> int:
        return self.constraints.size_of_clipping

    def finish(self, found: Iterable[Tree]) -> Candidate | None:
        """None if a term is undefined on a training or validation row."""
        terms, values = terms_on(found, self.known)
        if not np.isfinite(values).all():
            return None
        trained, judged = self.dataset.searched, self.dataset.judged
        draft = final = self.head.fit(Basis(values[:, : len(trained)], trained.weights), trained.target)
        with np.errstate(over="ignore", invalid="ignore"):
            outputs = draft.apply(values)
            if len(judged):
                basis = Basis(values, self.known.weights)
                final = self.head.fit_again(basis, self.known.target, outputs[:, len(trained) :])
        return self._judged(_sums(draft, terms), _sums(final, terms), outputs)

    def finish_typed(self, tree: Tree, most_steps: int) -> Candidate | None:
        """Only its free constants are fitted."""
        fits = []
        for sample in (self.dataset.searched, self.known):
            weights = sample.weights
            for _ in range(1 + 3 * isinstance(self.head, RobustRegression)):
                if not (estimate := Fitter(sample, weights).fit(tree, most_steps)):
                    return None
                tree, weights = estimate.tree, self.weights_near(estimate.tree, sample)
            fits.append([tree])
        return self._judged(fits[0], fits[1], evaluate(fits[0], self.known, len(self.known)))

    def polished(self, candidate: Candidate) -> Candidate:
        """As it was, if polishing fails or breaks a rule."""
        if self.dataset.labels:
            return candidate
        (tree,), constraints, sample = candidate.trees, self.constraints, self._rows_to_polish_on()
        try:
            estimate = polish(tree, self._fitter(sample, self.weights_near(tree, sample)))
        except (ArithmeticError, ValueError) as error:
            log.debug("The formula stays unpolished: %s", error)
            return candidate
        if not estimate or len(constraints.poles(estimate.tree)) > len(constraints.poles(tree)):
            return candidate
        if self.cost([estimate.tree]) > self.settings.max_size or not constraints.keeps_directions(estimate.tree):
            return candidate
        if len(sample) < len(self.known):  # it may have dropped what only the other rows need
            whole = self._fitter(self.known, self.weights_near(tree, self.known))
            if not whole.miss(estimate.tree) < LOSS_BY_POLISHING * whole.miss(tree):
                return candidate
        pairs = zip(estimate.values.tolist(), estimate.standard_errors.tolist(), strict=True)
        constants = [
            Constant(value=value, standard_error=error if math.isfinite(error) else None) for value, error in pairs
        ]
        return replace(candidate, trees=[estimate.tree], constants=tuple(constants * self.is_small))

    def weights_near(self, tree: Tree, sample: Sample) -> RowWeights:
        return self.head.reweigh(evaluate([tree], sample, len(sample)), sample.target, sample.weights)

    def cost(self, trees: Sequence[Tree]) -> int:
        return max(size(self.constraints.clipped(tree), self.settings.costs) for tree in trees)

    def model(self, candidate: Candidate, is_chosen: bool = False, is_a_forecast: bool = False) -> Model:
        """With its errors; on a large table, only the chosen one's are of all rows. A forecast never runs freely."""
        horizon, labels = self.settings.horizon or (1 if is_a_forecast else None), self.dataset.labels
        model, parts = self._bare(candidate.trees), dict(self._parts if is_chosen else self._thinned_parts)
        drafted = {} if candidate.draft is candidate.trees else {"validation": parts.pop("validation")}
        errors = errors_on(model, parts, labels, horizon)
        errors |= errors_on(self._bare(candidate.draft), drafted, labels, horizon) if drafted else {}
        poles = (to_text(part) for tree in candidate.trees if is_chosen for part in self.constraints.poles(tree))
        return model.model_copy(update=errors | {"constants": [*candidate.constants], "poles": [*dict.fromkeys(poles)]})

    def linear(self, variables: Sequence[Tree], correlations: Matrix) -> Candidate | None:
        """The baseline: a weighted sum of the inputs, or of those that correlate best if there are too many."""
        count = min(MOST_LINEAR_INPUTS, len(self.dataset.searched) // 2)
        return self.finish(variables[index] for index in np.sort(np.argsort(-correlations)[:count]))

    def sketch(self, found: Iterable[Tree], sample: Sample) -> str | None:
        """A quick fit to a few rows, to show while the search runs."""
        terms, values = terms_on(found, sample)
        if self.dataset.labels or not np.isfinite(values).all():
            return None
        return to_text(_sums(self.head.fit(Basis(values, sample.weights), sample.target), terms)[0])

    def _rows_to_polish_on(self) -> Sample:
        return self.known.thinned(_ROWS_TO_POLISH_ON)

    def _fitter(self, sample: Sample, weights: RowWeights) -> Fitter:
        return Fitter(sample, weights)

    def _judged(self, draft: list[Tree], trees: list[Tree], outputs: Matrix) -> Candidate | None:
        trained, judged = self.dataset.searched, self.dataset.judged
        with np.errstate(over="ignore", invalid="ignore"):
            outputs = outputs.clip(self.constraints.low, self.constraints.high)
            miss = residual = self.head.miss(outputs[:, : len(trained)], trained.target, trained.weights)
            if len(judged):
                unseen = self.head.miss(outputs[:, len(trained) :], judged.target, judged.weights)
                miss = math.hypot(math.sqrt(_TRUST_IN_VALIDATION) * unseen, math.sqrt(1 - _TRUST_IN_VALIDATION) * miss)
        return Candidate(draft, trees, residual, miss) if math.isfinite(miss) else None

    def _bare(self, trees: Sequence[Tree]) -> Model:
        clipped = [self.constraints.clipped(tree) for tree in trees]
        return self._provenance.model(clipped, self.dataset.labels)


def terms_on(found: Iterable[Tree], sample: Sample) -> tuple[list[Product], Matrix]:
    terms = distinct_terms(found)
    return terms, evaluate([term.times(1.0) for term in terms], sample, len(sample))


def _sums(coefficients: Coefficients, terms: Sequence[Product]) -> list[Tree]:
    pairs = zip(coefficients.intercepts.tolist(), coefficients.slopes.tolist(), strict=True)
    return [weighted_sum(intercept, slopes, terms) for intercept, slopes in pairs]
