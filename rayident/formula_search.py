"""Search a dataset for formulas, and finish them within the time limit."""

import logging
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from rayident.data.dataset import Dataset
from rayident.data.matrix import as_matrix
from rayident.evolution.archipelago import Archipelago
from rayident.evolution.budget import Budget
from rayident.evolution.population import Population
from rayident.evolution.windows import Window
from rayident.expression.parsing import parse
from rayident.expression.postfix import Nodes, unflatten
from rayident.expression.printing import to_text
from rayident.expression.simplifying import simplify, unclipped
from rayident.expression.tree import Signal, Tree, Variable, is_indicator, size
from rayident.expression.tree import variables as variables_of
from rayident.formula_islands import formula_islands
from rayident.law_search import LawSearch
from rayident.models.choice import best_of, choose, front_of
from rayident.models.finishing import Candidate
from rayident.problems.formulas.problem import Brief, rules_of
from rayident.problems.formulas.starts import to_genome
from rayident.rounds import plan_rounds
from rayident.search import Found, Stage, Supervisor
from rayident.state import Kept

_MOST_MODELS, _MODELS_IN_A_PREVIEW = 24, 8
_LEAST_GAIN = 0.01  # in error, for a larger model to be worth listing
_STEPS_FOR_A_START = 200
_SKETCH_ROWS = 2_000
_SHARE_BEFORE_TIMING_THE_FINISH = 0.3
_LARGEST_SHARE_FOR_THE_FINISH = 0.5

log = logging.getLogger(__name__)


class FormulaSearch:
    def __init__(self, dataset: Dataset, variables: Sequence[Variable], supervisor: Supervisor) -> None:
        self.supervisor, self.state, self.inputs = supervisor, supervisor.state, variables
        if supervisor.settings.formula_rows and not dataset.feedback:
            dataset = dataset.thinned(supervisor.settings.formula_rows)
        self.rounds = plan_rounds(dataset, variables, supervisor.settings)
        self.finisher = finisher = self.rounds.finisher
        self.laws = LawSearch(supervisor, finisher, variables)
        starts = [] if dataset.labels else supervisor.settings.start
        self.typed = [finisher.finish_typed(parse(text), _STEPS_FOR_A_START) for text in starts]
        self.table = self.rounds.build(0, None)

    def run(self, found: Found) -> Found:
        """Add the models to what was found before. Without inputs, the only model is a constant."""
        supervisor, state, finisher = self.supervisor, self.state, self.finisher
        linear = finisher.linear(self.table.variables, self._correlations())
        found = found | {"loss": finisher.settings.loss, "linear": linear and finisher.model(linear)}
        if finisher.dataset.feedback:
            last_value: list[Tree] = [Signal(finisher.dataset.target, 1)]
            found["last_value"] = finisher.model(Candidate(last_value, last_value, 0, 0), is_a_forecast=True)
        if not self.inputs:
            return found | choose(finisher, self.typed, polishes=True)._asdict()
        while True:
            share = self.rounds.end_of(state.round)
            if state.voyage or share == 1 or supervisor.share_spent() < share:  # or else others have used its time
                pilot = parse(state.pilot) if state.pilot else self.rounds.first_pilot(linear)
                if outcome := self._search(found, pilot, share):
                    return outcome
            state.round += 1
            supervisor.checkpoint()

    def _search(self, found: Found, pilot: Tree | None, share: float) -> Found | None:
        """None if another round is to follow."""
        supervisor, settings = self.supervisor, self.rounds.settings_of(self.state.round)
        with supervisor.timing():
            if pilot is not None:
                self.table = self.rounds.build(self.state.round, pilot)
            brief = self._brief([pilot] if self.state.pilot else [])
        while True:
            self.laws.run()
            with formula_islands(supervisor, self.table, brief, settings, share) as islands:
                stage = Stage("formulas", self._describe, lambda islands: found | self._preview(islands))
                barriers = supervisor.follow(stage, islands)
                while not (supervisor.halted_by or self.laws.is_due(islands)) and next(barriers, False):
                    if share == 1 and _is_time_to_reserve(islands.budget):
                        self._finish_leader(islands)
                if not supervisor.halted_by and self.laws.is_due(islands):
                    self.laws.begin(islands, self._finish_leader(islands))
                    continue
                if share < 1 and not supervisor.halted_by:
                    self._end_round(islands)
                    return None
                most = _MOST_MODELS if len(self.rounds.shares) == 1 else self.rounds.models_of_a_round
                choice = choose(self.finisher, self._candidates(islands, islands.all_rows, most), polishes=True)
                return found | choice._asdict() | {"stopped_by": islands.voyage.stopped_by}

    def _end_round(self, islands: Archipelago) -> None:
        front = front_of(self.finisher, self._candidates(islands, islands.all_rows, self.rounds.models_of_a_round))
        self.state.kept = [*map(Kept.of, front)]
        self.state.pilot = to_text(best_of(self.finisher, front).draft[0])
        self.supervisor.end_voyage()

    def _candidates(self, islands: Archipelago, window: Window, most: int) -> list[Candidate | None]:
        return [
            *self.typed,
            *(each.candidate() for each in self.state.kept),
            *self._finish(islands.harvest(window), most),
        ]

    def _brief(self, pilots: list[Any]) -> Brief:
        inputs, settings = self.table.variables, self.rounds.settings_of(self.state.round)
        brief = self.rounds.brief(
            Brief([*map(size, inputs)], self.finisher.constraints.directions(self.inputs), [*map(is_indicator, inputs)])
        )
        starts = [each.draft[0] for each in self.typed if each] or [*map(parse, settings.start)]
        earlier = [parse(each.draft) for each in self.state.kept] if pilots else []
        rules = rules_of(brief, settings)
        genomes = [
            to_genome(unclipped(tree), inputs, rules) for tree in starts + pilots + earlier + self.laws.products()
        ]
        if any(genome is None and variables_of(tree) for genome, tree in zip(genomes, starts, strict=False)):
            log.warning(
                "A starting formula is beyond the limits of size, depth or nesting, so nothing is bred from it."
            )
        return brief._replace(starts=[genome for genome in genomes if genome is not None])

    def _preview(self, islands: Archipelago) -> Found:
        candidates = self._candidates(islands, islands.window, _MODELS_IN_A_PREVIEW)
        return choose(self.finisher, candidates, polishes=False)._asdict()

    def _finish(self, front: Population, most: int) -> list[Candidate | None]:
        return [self.finisher.finish(self._terms(genome)) for genome in _thinned(front, most).genomes]

    def _terms(self, genome: Nodes) -> list[Tree]:
        return unflatten(genome, self.table.variables)

    def _describe(self, best: Population, window: Window) -> str:
        terms, searched = self._terms(best.genomes[0]), self.finisher.dataset.searched
        sketch = self.finisher.sketch(terms, searched.at(searched.rows[slice(*window)]).thinned(_SKETCH_ROWS))
        return sketch or "terms " + ", ".join(to_text(simplify(term)) for term in terms)

    def _finish_leader(self, islands: Archipelago) -> Candidate | None:
        """The first time, this also shows how early the search must stop."""
        budget, limit, started = islands.budget, islands.settings.time_limit, time.monotonic()
        candidate = self.finisher.finish(self._terms(islands.voyage.leader.best.genomes[0]))
        if candidate and limit and not budget.reserved_seconds:
            finished = time.monotonic()
            self.finisher.model(candidate)
            needed = _MOST_MODELS * (time.monotonic() - started)  # smaller models leave time for polishing
            needed += (time.monotonic() - finished) / self.finisher.share_scored
            budget.reserved_seconds = min(needed, _LARGEST_SHARE_FOR_THE_FINISH * limit)
        return candidate

    def _correlations(self) -> Any:
        """How well each input alone fits the targets, up to a common factor."""
        outputs = len(self.finisher.head.search_targets(self.finisher.known.target[:1]))
        columns = as_matrix(self.table.arrow)[: len(self.inputs) + outputs, : self.table.rows]
        inputs, targets = np.split(columns, [len(self.inputs)])
        return np.array(
            [np.square(targets @ (column - column.mean())).sum() / (column.var() or 1) for column in inputs]
        )


def _is_time_to_reserve(budget: Budget) -> bool:
    return not budget.reserved_seconds and budget.shares_spent([])["time"] > _SHARE_BEFORE_TIMING_THE_FINISH


def _thinned(front: Population, most: int) -> Population:
    """Its ends, and the knees between them: those that save most error for their size."""
    sizes, levels, kept = front.sizes, np.log(front.errors), np.arange(len(front))
    while len(kept) > 2:
        before, own, after = kept[:-2], kept[1:-1], kept[2:]
        place = (sizes[own] - sizes[before]) / (sizes[after] - sizes[before])
        gains, below_the_line = (
            levels[before] - levels[own],
            levels[before] + place * (levels[after] - levels[before]) - levels[own],
        )
        worth = np.where(gains < _LEAST_GAIN, gains - 1, np.maximum(below_the_line, 0) + 0.1 * gains)
        if len(kept) <= most and worth.min() > 0:
            break
        kept = np.delete(kept, 1 + worth.argmin())
    return front[kept]
