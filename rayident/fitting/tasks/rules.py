"""An ordered list of if-then rules for classes."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from rayident.data.table.sample import Rows, Sample
from rayident.expression.conditions import conditions_of, conjuncts, is_a_list_of_rules
from rayident.expression.tree import Call, Tree, Variable
from rayident.fitting.candidates import Candidate
from rayident.fitting.classes.decision import Trial
from rayident.fitting.classes.guard import Guard, drawn_by_weight
from rayident.fitting.classes.logistic import Singles, class_counts
from rayident.fitting.classes.rules import (
    owners_of,
    pruned,
    rule_trees,
    rules_of,
    shares_by_rule,
    with_best_thresholds,
    with_round_thresholds,
)
from rayident.fitting.classes.vote import Voter
from rayident.fitting.constants import free_places
from rayident.fitting.linear import Matrix
from rayident.fitting.tasks.voted import LEAST_LOSS, Parts, Stretches, VotedTask
from rayident.model.record import ModelRecord
from rayident.problems.formulas.least_squares import LeastSquares
from rayident.problems.rules.genome import PRICE_OF_A_FORMULA, PRICE_OF_A_THRESHOLD, ROWS_BY_CHANCE
from rayident.settings import Settings

_FEWEST_ROWS = 8_000  # of the last search
_INTEREST_OF_A_SURE_ROW = 0.05  # beside 1 for a row that the vote gets wrong; few such rows can stand for many
_ROW_STREAM = 4
_PASSES_OVER_THE_THRESHOLDS = 3  # in a refit; each finds the probabilities anew


class RulesTask(VotedTask):
    """Its problems have each row's class for a target."""

    def problem_of_the_folds(self, inputs: Sequence[Variable]) -> LeastSquares:
        return LeastSquares(inputs, self.known, self.known.targets, self._counts.sum(axis=0))

    def voter(self, parts: Parts, own: Rows) -> Voter:
        sample = self.known.at(self.known.rows[own])
        shares = shares_by_rule(owners_of(parts, sample), self._counts[:, own], len(parts) + 1)
        return lambda rows: shares[:, owners_of(parts, rows)]

    def candidates(self, guard: Guard, found: Sequence[Parts], has_time: Callable[[], bool]) -> list[Candidate | None]:
        lists = dict.fromkeys(tuple(with_round_thresholds(self._pruned(parts), self.known)) for parts in found)
        return [self.candidate(rule_trees(own, guard.blend, guard.counts)) for own in lists]

    def last_problem(
        self, guard: Guard, inputs: Sequence[Variable], pilot: list[Tree]
    ) -> tuple[LeastSquares, Stretches]:
        """A row that the vote answers for may stand there once for each class, weighted by its probability."""
        rng = np.random.default_rng([self.settings.seed, _ROW_STREAM])
        interest, most = _INTEREST_OF_A_SURE_ROW + guard.doubts(), max(_FEWEST_ROWS, len(self.known))
        cells, weights = drawn_by_weight((guard.counts * interest).ravel(), most, rng)
        labels, places = np.divmod(cells, len(guard.blend))
        return LeastSquares(inputs, guard.rows(places), labels[None], weights / interest[places]), [(0, len(places))]

    def size(self, trees: Sequence[Tree]) -> int:
        return len(_single_conditions(trees))

    def cost(self, trees: Sequence[Tree]) -> int:
        def is_a_formula(condition: Tree) -> bool:
            return isinstance(condition, Call) and isinstance(condition.arguments[0], Call)

        return sum(
            PRICE_OF_A_FORMULA if is_a_formula(each) else PRICE_OF_A_THRESHOLD for each in _single_conditions(trees)
        )

    @classmethod
    def refit(cls, trees: Sequence[Tree], model: ModelRecord, train: Sample, settings: Settings) -> list[Tree]:
        """The probabilities, and the thresholds too if they are free."""
        conditions, counts = conditions_of(model.trees[0]), class_counts(train.target, len(trees), train.weights)
        for _ in range(_PASSES_OVER_THE_THRESHOLDS if any(map(free_places, conditions_of(trees[0]))) else 0):
            conditions = with_best_thresholds(conditions, train, counts)
        return rule_trees(conditions, train, counts)

    @classmethod
    def completed(
        cls, model: ModelRecord, train: Sample, settings: Settings, trials: Sequence[Trial] = ()
    ) -> ModelRecord:
        model = super().completed(model, train, settings, trials)
        if not all(map(is_a_list_of_rules, model.trees)):  # the linear model, which stands beside the rules
            return model.model_copy(update={"training": model.training.model_copy(update={"form": "formula"})})
        return model.model_copy(update={"rules": rules_of(model, train)})

    def _pruned(self, conditions: Parts) -> list[Tree]:
        """A condition that does nothing for the measured rows would only puzzle whoever reads it."""
        moves_the_decision = self.settings.mistake_costs or self.settings.false_alarms
        price = PRICE_OF_A_THRESHOLD * self.cost_of_size if moves_the_decision else None
        return pruned(conditions, self.known, self._counts, price)

    def _error(self, candidate: Candidate, guard: Guard, weight: float) -> float:
        for_chance = ROWS_BY_CHANCE * self.size(candidate.trees) / len(self.known)
        return math.sqrt(super()._error(candidate, guard, weight) ** 2 + for_chance)

    def _loss(self, logs: Matrix, counts: Singles) -> float:
        """As in the search. The logistic loss would spend conditions on making sure rules surer."""
        shares, masses = np.exp(logs), counts.sum(axis=0)
        brier = (1 + np.square(shares).sum(axis=0)) * masses - 2 * (shares * counts).sum(axis=0)
        wrong = masses - np.take_along_axis(counts, logs.argmax(axis=0)[None], axis=0)[0]
        return max(float((brier + wrong).mean()), LEAST_LOSS)


def _single_conditions(trees: Sequence[Tree]) -> list[Tree]:
    return [part for condition in conditions_of(trees[0]) for part in conjuncts(condition)]
