"""What the search needs from a kind of model, and what all kinds share in finishing one."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rayident.data.preparation.dataset import Dataset
from rayident.data.table.sample import Sample
from rayident.data.table.statistics import RowWeights, spread
from rayident.expression.evaluation import evaluate
from rayident.expression.printing import to_text
from rayident.expression.simplifying import Product, distinct_terms, weighted_sum
from rayident.expression.tree import Signal, Tree, Variable, size, variables
from rayident.fitting.candidates import Candidate
from rayident.fitting.constraints import Constraints
from rayident.fitting.linear import Basis, Coefficients, Matrix
from rayident.fitting.provenance import Provenance
from rayident.model.record import ModelRecord
from rayident.model.scoring import errors_on
from rayident.problems.formulas.least_squares import LeastSquares
from rayident.problems.formulas.table import SearchTable
from rayident.settings import Settings
from rayident.settings.evolution import EvolutionSettings
from rayident.settings.formulas import SMALLEST_SIZE, BreedingSettings

MOST_LINEAR_INPUTS = 100
_MOST_ROWS_OF_A_SMALL_TABLE = 1_000  # up to which standard errors and rivals are worth showing
_TRUST_IN_VALIDATION = 0.6  # the steadier training error gets the rest
_NOISE_FITTED_BY_A_NODE = 0.75  # over the rows: a little more than a node gains on the logarithm of the error by chance
_ROWS_TO_SCORE = 100_000  # for a model that is not the chosen one
_USUAL_RANGE = 6  # spreads; a target that ranges further needs terms that reach further


class Rounds(Enum):
    """The islands only know least squares. Another error takes rounds, each near the best model so far: the pilot."""

    ONE = auto()
    REWEIGHTED = auto()  # the pilot's residuals give the weights
    LINEARISED = auto()  # the pilot's slopes give a filter


class Task(ABC):
    """It gives the search a least-squares problem near a model, finishes the terms that come back, and refits.

    It keeps nothing from one call to the next, so a run that is resumed finishes its models as it would have.
    """

    may_have_a_law = False

    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        self.dataset, self.settings = dataset, settings
        self.constraints = Constraints(dataset.seen, settings)
        self.rounds = Rounds.ONE
        self.known = dataset.searched.at(np.append(dataset.searched.rows, dataset.judged.rows))
        self.is_small = len(self.known) <= _MOST_ROWS_OF_A_SMALL_TABLE
        self.cost_of_size = settings.parsimony  # on the logarithm of the error
        if len(dataset.judged):
            self.cost_of_size = max(_NOISE_FITTED_BY_A_NODE / len(dataset.searched), settings.parsimony / 2)
        self._parts = {"train": dataset.train, "validation": dataset.validation, "test": dataset.test}
        rows = max(settings.search_rows, _ROWS_TO_SCORE)
        self._thinned_parts = {name: part.thinned(rows) for name, part in self._parts.items()}
        self._provenance = Provenance(dataset.seen, dataset.target, settings)

    @abstractmethod
    def search_targets(self, sample: Sample) -> Matrix:
        """What the search fits by least squares, as (output, row)."""

    @abstractmethod
    def coefficients(self, basis: Basis, target: NDArray[Any]) -> Coefficients:
        """Of each equation."""

    @abstractmethod
    def error(self, outputs: Matrix, target: NDArray[Any], weights: RowWeights) -> float:
        """A root mean square error to choose a model by. `outputs` is (equation, row)."""

    @classmethod
    @abstractmethod
    def refit(cls, trees: Sequence[Tree], model: ModelRecord, train: Sample, settings: Settings) -> list[Tree]:
        """With their free constants fitted to these rows. Raises InputError if they are undefined on one."""

    def least_squares(self, inputs: Sequence[Variable], pilot: Tree | None, number: int) -> LeastSquares:
        """Of the round with that number. Only a task with several rounds has a pilot."""
        sample = self.dataset.searched
        targets = self.search_targets(sample)
        caution = min(_USUAL_RANGE * float(spread(targets.ravel()) / np.ptp(targets)), 1)
        return LeastSquares(inputs, sample, targets, sample.weights, caution=caution)

    def first_pilot(self, linear: Candidate | None) -> Tree | None:
        return None

    def breeding_settings(self) -> BreedingSettings:
        room = self.settings.max_size - self.constraints.size_of_clipping
        return self.settings.part(BreedingSettings, max_size=max(room, SMALLEST_SIZE))

    def evolution_settings(self) -> EvolutionSettings:
        return self.settings.part(EvolutionSettings)

    def finish(self, found: Iterable[Tree], problem: LeastSquares | None = None) -> Candidate | None:
        """From the terms that were found for that problem. None if one is undefined on a training or validation row."""
        terms, values = terms_on(found, self.known)
        if not np.isfinite(values).all():
            return None
        trained = self.dataset.searched
        draft = final = self.coefficients(Basis(values[:, : len(trained)], trained.weights), trained.target)
        with np.errstate(over="ignore", invalid="ignore"):
            outputs = draft.apply(values)
            if len(self.dataset.judged):
                final = self._final_coefficients(Basis(values, self.known.weights), outputs[:, len(trained) :])
        return self.judged(to_trees(draft, terms), to_trees(final, terms), outputs)

    def finish_typed(self, tree: Tree, most_steps: int, problem: LeastSquares | None = None) -> Candidate | None:
        """From a whole formula, of which only the free constants are fitted. None if that makes no model."""
        return None

    def judged_anew(self, candidate: Candidate | None) -> Candidate | None:
        """One that another task of the same run has finished."""
        return candidate

    def cautious_error(self, candidate: Candidate) -> float:
        """For a comparison with the linear model."""
        return candidate.error

    def directions(self, problem: LeastSquares) -> list[tuple[int, int]]:
        return self.constraints.directions(variables(*problem.inputs))

    def polished(self, candidate: Candidate) -> Candidate:
        """As plain as its error allows."""
        return candidate

    def sketch(self, found: Iterable[Tree], sample: Sample) -> str | None:
        """A quick fit to a few rows, to show while the search runs."""
        return None

    def is_a_law(self, candidate: Candidate) -> bool:
        """Short, and a close fit."""
        return False

    def leaves_no_noise(self, candidate: Candidate) -> bool:
        """Whether its residuals change smoothly from row to row."""
        return False

    def is_exact(self, model: ModelRecord) -> bool:
        """Of a model whose error is as low as the search can see."""
        return True

    def linear(self, table: SearchTable) -> Candidate | None:
        """The baseline: a weighted sum of the inputs, or of those that correlate best if there are too many."""
        count = min(MOST_LINEAR_INPUTS, len(self.dataset.searched) // 2)
        return self.finish(table.variables[index] for index in np.sort(np.argsort(-table.correlations())[:count]))

    def doubt_about(self, linear: Candidate) -> float | None:
        """As in `Contender`. None if the task's own linear model only stands beside the formulas."""
        return None

    @classmethod
    def completed(cls, model: ModelRecord, train: Sample, settings: Settings) -> ModelRecord:
        """With what follows from its formulas on the rows that it was fitted to."""
        return model

    def last_value(self) -> ModelRecord | None:
        """The other baseline, with lags of the target: the forecast that nothing changes."""
        if not self.dataset.feedback:
            return None
        trees: list[Tree] = [Signal(self.dataset.target, 1)]
        return self.model(Candidate(trees, trees, 0, 0), is_a_forecast=True)

    @cached_property
    def constant(self) -> Candidate | None:
        return self.finish([])

    @property
    def share_scored(self) -> float:
        """Of all rows, for a model that is not the chosen one."""
        return sum(map(len, self._thinned_parts.values())) / sum(map(len, self._parts.values()))

    def size(self, trees: Sequence[Tree]) -> int:
        """The size that is limited."""
        return max(size(self.constraints.clipped(tree), self.settings.costs) for tree in trees)

    def cost(self, trees: Sequence[Tree]) -> int:
        """The size that is paid for."""
        return self.size(trees)

    def model(self, candidate: Candidate, is_chosen: bool = False, is_a_forecast: bool = False) -> ModelRecord:
        """With its errors; on a large table, only the chosen one's are of all rows. A forecast never runs freely."""
        horizon, labels = self.settings.horizon or (1 if is_a_forecast else None), self.dataset.labels
        parts, errors = dict(self._parts if is_chosen else self._thinned_parts), {}
        model = self._bare(candidate.trees, parts["train"])
        if candidate.draft is not candidate.trees:
            draft = self._bare(candidate.draft, parts["train"])
            errors = errors_on(draft, {"validation": parts.pop("validation")}, labels, horizon)
        errors |= errors_on(model, parts, labels, horizon)
        poles = (to_text(part) for tree in candidate.trees if is_chosen for part in self.constraints.poles(tree))
        return model.model_copy(update=errors | {"constants": [*candidate.constants], "poles": [*dict.fromkeys(poles)]})

    def _final_coefficients(self, basis: Basis, unseen: Matrix) -> Coefficients:
        """On all known rows. `unseen` are the draft's outputs on the validation rows, which come last."""
        return self.coefficients(basis, self.known.target)

    def judged(self, draft: list[Tree], trees: list[Tree], outputs: Matrix) -> Candidate | None:
        """`outputs` are the draft's on the known rows."""
        trained, judged = self.dataset.searched, self.dataset.judged
        with np.errstate(over="ignore", invalid="ignore"):
            outputs = outputs.clip(self.constraints.low, self.constraints.high)
            error = training = self.error(outputs[:, : len(trained)], trained.target, trained.weights)
            if len(judged):
                validation = self.error(outputs[:, len(trained) :], judged.target, judged.weights)
                trust = _TRUST_IN_VALIDATION
                error = math.hypot(math.sqrt(trust) * validation, math.sqrt(1 - trust) * training)
        return Candidate(draft, trees, training, error) if math.isfinite(error) else None

    def _bare(self, trees: Sequence[Tree], train: Sample) -> ModelRecord:
        model = self._provenance.model([*map(self.constraints.clipped, trees)], self.dataset.labels)
        return self.completed(model, train, self.settings)


def terms_on(found: Iterable[Tree], sample: Sample) -> tuple[list[Product], Matrix]:
    """The distinct terms without their outer constants, and their values as (term, row)."""
    terms = distinct_terms(found)
    return terms, evaluate([term.times(1.0) for term in terms], sample, len(sample))


def to_trees(coefficients: Coefficients, terms: Sequence[Product]) -> list[Tree]:
    pairs = zip(coefficients.intercepts.tolist(), coefficients.slopes.tolist(), strict=True)
    return [weighted_sum(intercept, slopes, terms) for intercept, slopes in pairs]
