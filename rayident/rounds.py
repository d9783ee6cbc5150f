"""The islands only know least squares. Another loss takes rounds, each near the best model so far: the pilot."""

from collections.abc import Sequence

import numpy as np

from rayident.data.dataset import Dataset
from rayident.data.search_table import SearchTable, build_feedback_table, build_search_table
from rayident.data.statistics import spread
from rayident.expression.tree import Tree, Variable
from rayident.models.dynamic_finishing import DynamicFinisher, Linearised
from rayident.models.finishing import Candidate, Finisher
from rayident.problems.formulas.problem import Brief
from rayident.settings import Settings

_PRESSURE_FOR_A_PILOT = 50.0
_USUAL_RANGE = 6  # spreads
_FREE_RUN_ROUNDS, _SECONDS_OF_A_ROUND = (4, 16), 3


class OneRound:
    shares: Sequence[float] = (1.0,)  # of the budget, by which each must end
    models_of_a_round = 12

    def __init__(self, finisher: Finisher, inputs: Sequence[Variable]) -> None:
        self.finisher, self.inputs, settings = finisher, inputs, finisher.settings
        self.settings = settings.model_copy(update={"max_size": max(settings.max_size - finisher.size_of_clipping, 5)})

    def first_pilot(self, linear: Candidate | None) -> Tree | None:
        return None

    def end_of(self, number: int) -> float:
        """A run that was given more time may have fewer rounds than it has had already."""
        return self.shares[min(number, len(self.shares) - 1)]

    def settings_of(self, number: int) -> Settings:
        if len(self.shares) == 1:
            return self.settings
        pressure = min(self.settings.stop_pressure, _PRESSURE_FOR_A_PILOT)
        changes = {"seed": self.settings.seed + number} | (
            {"stop_pressure": pressure} if self.end_of(number) < 1 else {}
        )
        return self.settings.model_copy(update=changes)

    def build(self, number: int, pilot: Tree | None) -> SearchTable:
        searched = self.finisher.dataset.searched
        weights = searched.weights if pilot is None else self.finisher.weights_near(pilot, searched)
        return build_search_table(searched, self.inputs, self.finisher.head.search_targets(searched.target), weights)

    def brief(self, plain: Brief) -> Brief:
        """For the table that was built last. A target with long tails needs terms that reach far."""
        target = self.finisher.head.search_targets(self.finisher.dataset.searched.target)
        return plain._replace(caution=min(_USUAL_RANGE * float(spread(target.ravel()) / np.ptp(target)), 1))


class RobustRounds(OneRound):
    """Each is weighted by the pilot's residuals."""

    shares = (0.15, 0.4, 1.0)

    def first_pilot(self, linear: Candidate | None) -> Tree | None:
        return linear.trees[0] if linear else None


class FreeRunRounds(OneRound):
    """The first fits one step ahead, and the others the pilot's linearised run."""

    finisher: DynamicFinisher
    models_of_a_round = 8

    def __init__(self, finisher: DynamicFinisher, inputs: Sequence[Variable]) -> None:
        super().__init__(finisher, inputs)
        count = int(np.clip((self.settings.time_limit or 24) / _SECONDS_OF_A_ROUND, *_FREE_RUN_ROUNDS))
        self.shares = [number / count for number in range(1, count + 1)]
        parsimony = max(self.settings.parsimony, finisher.cost_of_size)
        # A term's effect on a row depends on all rows before it.
        self.settings = self.settings.model_copy(
            update={"racing": False, "sliding_window": "off", "parsimony": parsimony}
        )
        self._view: Linearised

    def build(self, number: int, pilot: Tree | None) -> SearchTable:
        on_measured = number == 1
        self._view = view = self.finisher.linearise(pilot, [*self.inputs], number, on_measured)
        constant = view.passed(np.ones((1, len(view.target))))[0]
        return build_feedback_table(
            {name: view.inputs[name] for name in self.inputs}, view.target, constant, view.gains, view.roots
        )

    def brief(self, plain: Brief) -> Brief:
        view = self._view
        unit = float(spread(view.target, view.roots**2) / spread(view.sample.target))
        return plain._replace(caution=plain.caution * unit, lags=view.lags.tolist(), rows=len(view.target))


def plan_rounds(dataset: Dataset, inputs: Sequence[Variable], settings: Settings) -> OneRound:
    if dataset.feedback and settings.horizon != 1:
        return FreeRunRounds(DynamicFinisher(dataset, settings), inputs)
    return (RobustRounds if settings.loss == "robust" else OneRound)(Finisher(dataset, settings), inputs)
