"""Search a dataset for formulas, and finish them within the time limit."""

import logging
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from rayident.data.dataset import Dataset
from rayident.data.search_table import SearchTable, as_matrix, build_search_table
from rayident.data.statistics import RowWeights
from rayident.evolution.archipelago import Archipelago
from rayident.evolution.population import Population
from rayident.expression.parsing import parse
from rayident.expression.postfix import Nodes, unflatten
from rayident.expression.printing import to_text
from rayident.expression.simplifying import simplify
from rayident.expression.tree import Tree, Variable, size
from rayident.expression.tree import variables as variables_of
from rayident.formula_islands import formula_islands
from rayident.law_search import LawSearch
from rayident.models.choice import choose
from rayident.models.finishing import Candidate, Finisher
from rayident.problems.formulas.problem import Brief, rules_of
from rayident.problems.formulas.starts import to_genome
from rayident.search import Found, Stage, Supervisor

_MOST_MODELS, _MODELS_IN_A_PREVIEW = 24, 8
_LEAST_GAIN = 0.01  # in error, for a larger model to be worth listing
_STEPS_FOR_A_START = 200
_SKETCH_ROWS = 2_000
_SHARE_BEFORE_TIMING_THE_FINISH = 0.3
_LARGEST_SHARE_FOR_THE_FINISH = 0.5
_SHARES_FOR_PILOTS = (0.15, 0.4)  # of the budget, by which they must end

log = logging.getLogger(__name__)


class FormulaSearch:
    def __init__(self, dataset: Dataset, variables: Sequence[Variable], supervisor: Supervisor) -> None:
        self.supervisor, self.inputs, self.finisher = supervisor, variables, Finisher(dataset, supervisor.settings)
        room = max(supervisor.settings.max_size - self.finisher.constraints.size_of_clipping, 5)
        self.settings = supervisor.settings.model_copy(update={"max_size": room})
        self.table = self._build_table(dataset.searched.weights)
        self.laws = LawSearch(supervisor, self.finisher, variables)
        self.typed = [
            self.finisher.finish_typed(parse(text), _STEPS_FOR_A_START)
            for text in self.settings.start
            if not dataset.labels
        ]

    def run(self, found: Found) -> Found:
        """Add the models to what was found before. Without inputs, the only model is a constant."""
        supervisor, pilots = self.supervisor, self.supervisor.state.pilots
        linear = self.finisher.linear(self.table.variables, self._correlations())
        found = found | {"loss": self.settings.loss, "linear": linear and self.finisher.model(linear)}
        if not self.inputs:
            return found | choose(self.finisher, self.typed, polishes=True)._asdict()
        if self.settings.loss == "robust" and linear:
            # The search only knows least squares, so each of its rounds is weighted by the best model of the last.
            pilots[:] = pilots or [to_text(linear.trees[0])]
            while len(pilots) <= len(_SHARES_FOR_PILOTS):
                outcome = self._search(found, _SHARES_FOR_PILOTS[len(pilots) - 1])
                if supervisor.halted_by:
                    return outcome
                pilots.append(outcome["model"].formula)
                supervisor.end_voyage()
                supervisor.checkpoint()
        return self._search(found, 1.0)

    def _search(self, found: Found, share: float) -> Found:
        supervisor, pilots = self.supervisor, [parse(text) for text in self.supervisor.state.pilots]
        if pilots:
            self.table = self._build_table(self.finisher.weights_near(pilots[-1], self.finisher.dataset.searched))
        brief = self._brief(pilots[-1:])
        while True:
            self.laws.run()
            with formula_islands(supervisor, self.table, brief, self.settings, share, spends_it=share == 1) as islands:
                stage = Stage("formulas", self._describe, lambda islands: found | self._preview(islands))
                barriers = supervisor.follow(stage, islands)
                while not (supervisor.halted_by or self.laws.is_due(islands)) and next(barriers, False):
                    self._reserve_time(islands)
                if not supervisor.halted_by and self.laws.is_due(islands):
                    self.laws.begin(islands, self._finish(islands.voyage.leader.best, 1)[0])
                    continue
                candidates = self._finish(islands.harvest(islands.all_rows), _MOST_MODELS)
                choice = choose(self.finisher, [*self.typed, *self.laws.candidates(), *candidates], polishes=True)
                return found | choice._asdict() | {"stopped_by": islands.voyage.stopped_by}

    def _build_table(self, weights: RowWeights) -> SearchTable:
        searched = self.finisher.dataset.searched
        return build_search_table(searched, self.inputs, self.finisher.head.search_targets(searched.target), weights)

    def _brief(self, pilots: list[Tree]) -> Brief:
        sizes = [size(variable) for variable in self.table.variables]
        starts = [each.draft[0] for each in self.typed if each] or [*map(parse, self.settings.start)]
        genomes = [to_genome(tree, self.table.variables, rules_of(sizes, self.settings)) for tree in starts + pilots]
        if any(genome is None and variables_of(tree) for genome, tree in zip(genomes, starts, strict=False)):
            log.warning(
                "A starting formula is beyond the limits of size, depth or nesting, so nothing is bred from it."
            )
        usable = [genome for genome in genomes if genome is not None]
        return Brief(sizes, self.finisher.constraints.directions(self.inputs), usable)

    def _preview(self, islands: Archipelago) -> Found:
        candidates = self._finish(islands.harvest(islands.window), _MODELS_IN_A_PREVIEW)
        return choose(self.finisher, [*self.typed, *self.laws.candidates(), *candidates], polishes=False)._asdict()

    def _finish(self, front: Population, most: int) -> list[Candidate | None]:
        return [self.finisher.finish(self._terms(genome)) for genome in _thinned(front, most).genomes]

    def _terms(self, genome: Nodes) -> list[Tree]:
        return unflatten(genome, self.table.variables)

    def _describe(self, best: Population) -> str:
        terms = self._terms(best.genomes[0])
        sketch = self.finisher.sketch(terms, _SKETCH_ROWS)
        return str(sketch.formula) if sketch else "terms " + ", ".join(to_text(simplify(term)) for term in terms)

    def _reserve_time(self, islands: Archipelago) -> None:
        """Finish the leader once on trial, to learn how early the search must stop."""
        budget, limit = islands.budget, islands.settings.time_limit
        if limit and not budget.reserved_seconds and budget.clock() > _SHARE_BEFORE_TIMING_THE_FINISH * limit:
            started = time.monotonic()
            if candidate := self.finisher.finish(self._terms(islands.voyage.leader.best.genomes[0])):
                self.finisher.model(candidate)
                needed = 0.8 * _MOST_MODELS * (time.monotonic() - started)  # most models are smaller than the leader
                budget.reserved_seconds = min(needed, _LARGEST_SHARE_FOR_THE_FINISH * limit)

    def _correlations(self) -> Any:
        """How well each input alone fits the targets, up to a common factor."""
        inputs, targets = np.split(as_matrix(self.table.arrow)[:-1, : self.table.rows], [len(self.inputs)])
        return np.array(
            [np.square(targets @ (column - column.mean())).sum() / (column.var() or 1) for column in inputs]
        )


def _thinned(front: Population, most: int) -> Population:
    """The best model, and those on the way to it that are a step better than the one before."""
    levels = -np.log(front.errors)
    step = max((levels[-1] - levels[0]) / (4 * most), _LEAST_GAIN)
    while True:
        kept = [0]
        for index in range(1, len(front)):
            if levels[index] > levels[kept[-1]] + step or index == len(front) - 1:
                kept.append(index)
        if len(kept) <= most:
            return front[np.array(kept)]
        step *= 1.2
