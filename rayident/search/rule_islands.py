"""Put rows with classes to islands of rules."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from rayident.evolution.archipelago import Archipelago, ArchipelagoState
from rayident.evolution.problem import Genomes
from rayident.evolution.windows import Window
from rayident.expression.conditions import comparison, conjunction, in_words
from rayident.expression.simplifying import simplify
from rayident.expression.tree import Tree, Variable, call, variables, with_leaves
from rayident.problems.formulas.least_squares import LeastSquares
from rayident.problems.formulas.table import with_inputs
from rayident.problems.matrix import seal, table_shape
from rayident.problems.rules.genome import END, PLAIN, PRODUCT, RATIO
from rayident.problems.rules.problem import RuleProblem, build_host
from rayident.search.islands import IslandSearch, Stage
from rayident.search.scheduler import Scheduler
from rayident.settings.evolution import EvolutionSettings, IslandSettings
from rayident.settings.formulas import BreedingSettings


class RuleIslands:
    """It translates genomes into conditions over the user's columns."""

    def __init__(self, problem: LeastSquares, breeding: BreedingSettings, groups: Sequence[Window]) -> None:
        """The problem's target is each row's class, and its weights count measured rows."""
        (classes,), self._breeding, self._rows = problem.targets, breeding, len(problem.sample)
        pieces = np.searchsorted(np.unique(groups), np.arange(self._rows), side="right")
        order = np.lexsort((classes, pieces))  # by class, as far as that leaves each group its rows
        columns = (problem.sample[name][order] for name in variables(*problem.inputs))
        values, self._inputs = with_inputs(problem.inputs, columns, table_shape(self._rows, len(problem.inputs), 1))
        self._table = seal(values, classes[None, order], 1 if problem.weights is None else problem.weights[order])

    def terms(self, genome: Genomes) -> list[Tree]:
        """The condition of each rule."""
        rules, parts = [], []
        for condition in genome[: (genome["kind"] == END).argmax()]:
            parts.append(comparison(self._compared(condition), float(condition["threshold"]), condition["is_above"]))
            if condition["ends_a_rule"]:
                rules.append(conjunction(parts))
                parts = []
        return rules

    def describe(self, genome: Genomes) -> str:
        def brief(leaf: Variable | float) -> Tree:
            return float(f"{leaf:.6g}") if isinstance(leaf, float) else leaf

        return "if " + "; if ".join(in_words(with_leaves(rule, brief)) for rule in self.terms(genome))

    @contextmanager
    def open(
        self,
        scheduler: Scheduler,
        settings: EvolutionSettings,
        state: ArchipelagoState,
        stage: Stage,
        groups: Sequence[Window],
    ) -> Iterator[IslandSearch]:
        build = functools.partial(build_host, self._rows, self._breeding, settings.part(IslandSettings))
        with scheduler.workers(settings.islands, build, self._table) as workers:
            archipelago = Archipelago(workers, settings, self._rows, RuleProblem.exact_error, state, groups)
            with scheduler.open(archipelago, stage) as search:
                yield search

    def _compared(self, condition: np.void) -> Tree:
        a, b = self._inputs[condition["a"]], self._inputs[condition["b"]]
        if condition["kind"] == PLAIN:
            return a
        if condition["kind"] in (RATIO, PRODUCT):
            return call("div" if condition["kind"] == RATIO else "mul", a, b)
        return simplify(call("add", a, call("mul", float(f"{condition['factor']:.2g}"), b)))
