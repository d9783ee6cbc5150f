"""Classifiers that the folds choose. They are fitted to, and judged by, the vote as well as the measured rows."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rayident.data.preparation.dataset import Dataset
from rayident.data.table.sample import Rows, Sample
from rayident.data.table.statistics import RowWeights
from rayident.expression.evaluation import evaluate
from rayident.expression.tree import Tree, Variable
from rayident.fitting.candidates import Candidate
from rayident.fitting.classes.decision import class_of_interest
from rayident.fitting.classes.guard import Guard
from rayident.fitting.classes.linear import LogisticModel
from rayident.fitting.classes.logistic import Singles, class_counts, log_losses
from rayident.fitting.classes.vote import Voter
from rayident.fitting.linear import Matrix
from rayident.fitting.tasks.classes import SoftmaxTask
from rayident.model.links import log_probabilities
from rayident.model.record import ModelRecord
from rayident.problems.formulas.least_squares import LeastSquares
from rayident.settings import Settings

Parts = Sequence[Tree]  # what a genome holds: terms, or the conditions of rules
Stretches = list[tuple[int, int]]  # of a problem's rows, each for a group of islands

LEAST_LOSS = 1e-12


class VotedTask(SoftmaxTask):
    """Without a `guard`, it can only judge by the measured rows."""

    def __init__(self, dataset: Dataset, settings: Settings, guard: Guard | None = None) -> None:
        super().__init__(dataset, settings)
        self.guard = guard
        self._counts = class_counts(self.known.target, self.classes, self.known.weights)

    @abstractmethod
    def problem_of_the_folds(self, inputs: Sequence[Variable]) -> LeastSquares:
        """On the searched rows."""

    @abstractmethod
    def voter(self, parts: Parts, own: Rows) -> Voter:
        """Fitted to those of the searched rows."""

    @abstractmethod
    def candidates(self, guard: Guard, found: Sequence[Parts], has_time: Callable[[], bool]) -> list[Candidate | None]:
        """Of all sizes, from what the islands have found."""

    @abstractmethod
    def last_problem(
        self, guard: Guard, inputs: Sequence[Variable], pilot: list[Tree]
    ) -> tuple[LeastSquares, Stretches]:
        """Near the best model so far, which has a formula for each class."""

    def guarded_by(self, guard: Guard) -> Self:
        return type(self)(self.dataset, self.settings, guard)

    @cached_property
    def may_have_terms(self) -> NDArray[np.bool_]:
        """Of two classes, one formula says it all."""
        own = class_of_interest(self.dataset.labels or [], self.known.target)
        return (np.arange(self.classes) == own) | (self.classes > 2)

    def error(self, outputs: Matrix, target: NDArray[Any], weights: RowWeights) -> float:
        return math.sqrt(self._loss(log_probabilities(outputs), class_counts(target, self.classes, weights)))

    def candidate(self, trees: list[Tree]) -> Candidate | None:
        return self.judged_anew(self._judged(trees))

    def contender(self, linear: LogisticModel) -> Candidate | None:
        candidate = self._judged(linear.trees)
        return candidate and replace(candidate, error=math.sqrt(self._loss(linear.unseen, self._counts)))

    def judged_anew(self, candidate: Candidate | None) -> Candidate | None:
        if not (candidate and self.guard):
            return candidate
        error = self._error(candidate, self.guard, self.guard.weight)
        return replace(candidate, error=error) if math.isfinite(error) else None

    def cautious_error(self, candidate: Candidate) -> float:
        """With half the trust in the measured rows."""
        return self._error(candidate, self.guard, (1 + self.guard.weight) / 2) if self.guard else candidate.error

    @cached_property
    def constant(self) -> Candidate | None:
        return self.judged_anew(self.finish([]))

    def model(self, candidate: Candidate, is_chosen: bool = False, is_a_forecast: bool = False) -> ModelRecord:
        """Its validation errors are the vote's on the rows that were left out, unless its own are worse."""
        model = super().model(replace(candidate, draft=candidate.trees), is_chosen, is_a_forecast)
        validation = model.link.errors([self._expected_logs(candidate.trees)], self.known.target)
        return model.model_copy(update={"validation": validation})

    def _bare(self, trees: Sequence[Tree], train: Sample) -> ModelRecord:
        trials = [(self._expected_logs(trees), self.known.target)] if self.settings.false_alarms else []
        return self.completed(self._provenance.model(trees, self.dataset.labels), train, self.settings, trials)

    def _expected_logs(self, trees: Sequence[Tree]) -> Matrix:
        """On the measured rows, as if they were new."""
        own = log_probabilities(evaluate(trees, self.known, len(self.known)))
        if not self.guard:
            return own
        vote = self.guard.vote
        unseen = vote.linear.unseen if trees is vote.linear.trees else vote.unseen
        return max(own, unseen, key=lambda logs: self._loss(logs, self._counts))

    def _judged(self, trees: list[Tree]) -> Candidate | None:
        return self.judged(trees, trees, evaluate(trees, self.known, len(self.known)))

    def _error(self, candidate: Candidate, guard: Guard, weight: float) -> float:
        """`weight` is that of the vote."""
        with np.errstate(all="ignore"):
            by_the_vote = self._loss_by_the_vote(guard, candidate.trees)
        return float(np.sqrt(max(weight * by_the_vote + (1 - weight) * self._own_loss(candidate), LEAST_LOSS)))

    def _own_loss(self, candidate: Candidate) -> float:
        return candidate.training_error**2

    def _loss_by_the_vote(self, guard: Guard, trees: Sequence[Tree]) -> float:
        """The vote's own on the rows that were left out, and how much more the model loses if the vote is right."""
        counts, logs = guard.unseen_counts, log_probabilities(evaluate(trees, guard.unseen, len(guard.unseen)))
        voted = np.log(counts / counts.sum(axis=0) + LEAST_LOSS)
        return self._loss(guard.vote.unseen, self._counts) + self._loss(logs, counts) - self._loss(voted, counts)

    def _loss(self, logs: Matrix, counts: Singles) -> float:
        """For a row on average."""
        return float(log_losses(logs, counts).mean()) + LEAST_LOSS
