"""Let a group of islands search each fold, and collect their vote."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from rayident.data.preparation.folds import Folds
from rayident.evolution.archipelago import ArchipelagoState
from rayident.evolution.windows import Window
from rayident.expression.parsing import parse
from rayident.expression.printing import to_text
from rayident.expression.tree import Tree
from rayident.fitting.linear import Basis
from rayident.fitting.regression import fit_least_squares
from rayident.fitting.tasks.regression import CLOSE_FIT
from rayident.fitting.tasks.task import Task, terms_on, to_trees
from rayident.fitting.vote import Vote
from rayident.problems.formulas.least_squares import LeastSquares
from rayident.search import shares
from rayident.search.formula_islands import FormulaIslands, thinned
from rayident.search.islands import IslandSearch, Stage
from rayident.search.scheduler import Scheduler
from rayident.search.shares import Mark
from rayident.search.strategy import Barrier, Barriers
from rayident.settings.evolution import EvolutionSettings

_MODELS_OF_A_FOLD = 10  # more tell the sizes apart more finely, and take longer to fit
_SMALLEST_POPULATION = 50  # each island has little time, so it gets half the usual population down to this
_STOP_PRESSURE = 30.0  # a voter only has to be near, and several fresh starts serve it better than one deep one
_NEED_OF_A_CLOSE_FIT = 0.17  # at most, since the search for a law will want the time
_ROWS_TO_BELIEVE_AN_EXACT_FIT = 200  # fewer can be met exactly by any large formula


@dataclass
class FoldState:
    share: float  # of the run's budget that was spent at the beginning
    need: float | None = None  # for the vote, as the first look at the folds has shown it
    islands: ArchipelagoState | None = None
    fronts: dict[int, list[str]] = field(default_factory=dict)  # of each fold, once it has ended


class FoldSearch:
    def __init__(
        self,
        task: Task,
        problem: LeastSquares,
        folds: Folds,
        starts: list[Tree],
        state: FoldState,
        scheduler: Scheduler,
    ) -> None:
        """`problem` is on the folds' sample."""
        self.task, self.problem, self.folds, self.state, self.scheduler = task, problem, folds, state, scheduler
        self._starts = starts
        self._search: tuple[FormulaIslands, IslandSearch] | None = None  # while it is open

    def advance(self) -> Barriers:
        state, settings = self.state, for_folds(self.task.evolution_settings(), len(self.folds))
        if state.fronts:
            return
        twice = written_twice(self.problem, self.folds)
        islands = FormulaIslands(twice, self.task.breeding_settings(), self.task.directions(self.problem))
        state.islands = state.islands or ArchipelagoState.seeded(settings.seed)
        stage = Stage("folds", lambda best, _: islands.describe(best.genomes[0]))
        groups = [Window(*stretch) for stretch in self.folds.stretches]
        may_be_exact = len(self.folds.sample) >= _ROWS_TO_BELIEVE_AN_EXACT_FIT
        with islands.open(self.scheduler, settings, state.islands, stage, self._starts, groups, may_be_exact) as search:
            self._search = islands, search
            look = None
            if state.need is None:
                yield from self.scheduler.run([search], self._mark(shares.FIRST_LOOK_AT_THE_FOLDS))
                look = self._fronts(islands, search)
                state.need = self._need(Vote(self.folds, look, self.problem.weights))
                if state.need and search.state.stopped_by in ("time", "evaluations"):
                    search.state.stopped_by = None
            goes_on = not search.state.stopped_by
            if goes_on:
                yield from self.scheduler.run([search], self._mark(shares.end_of_the_folds(state.need)))
            fronts = look if look and not goes_on else self._fronts(islands, search)
            self._search = None
        state.fronts, state.islands = {fold: [*map(to_text, front)] for fold, front in fronts.items()}, None
        yield Barrier(ends_a_part=True)

    def findings(self, is_last: bool) -> Vote:
        stored = {fold: [*map(parse, front)] for fold, front in self.state.fronts.items()}
        return Vote(self.folds, self._fronts(*self._search) if self._search else stored, self.problem.weights)

    def _need(self, vote: Vote) -> float:
        if not vote.is_needed:
            return 0.0
        return vote.weight if vote.unexplained > CLOSE_FIT else min(vote.weight, _NEED_OF_A_CLOSE_FIT)

    def _mark(self, share_of_the_rest: float) -> Mark:
        return Mark.at(self.state.share + share_of_the_rest * max(1 - self.state.share, 0))

    def _fronts(self, islands: FormulaIslands, search: IslandSearch) -> dict[int, list[Tree]]:
        """Each fold's formulas, fitted to its own rows."""
        fronts: dict[int, list[Tree]] = {}
        for fold, front in search.archipelago.harvest_groups().items():
            own, fronts[fold] = self.folds.own(fold), []
            sample = self.folds.sample.at(self.folds.sample.rows[own])
            weights = None if self.problem.weights is None else self.problem.weights[own]
            for genome in thinned(front, _MODELS_OF_A_FOLD).genomes:
                terms, values = terms_on(islands.terms(genome), sample)
                if np.isfinite(values).all():
                    coefficients = fit_least_squares(Basis(values, weights), sample.target)
                    fronts[fold] += to_trees(coefficients, terms) if coefficients.are_finite else []
        return fronts


def written_twice(problem: LeastSquares, folds: Folds) -> LeastSquares:
    """The problem on the folds' sample, with its rows in their ring."""
    places = folds.twice
    weights = None if problem.weights is None else problem.weights[places]
    sample = problem.sample.at(problem.sample.rows[places])
    return replace(problem, sample=sample, targets=problem.targets[:, places], weights=weights)


def for_groups(settings: EvolutionSettings, groups: int) -> EvolutionSettings:
    """With as many islands in each, which stay on its rows."""
    islands = groups * math.ceil(settings.islands / groups)
    return settings.changed(islands=islands, sliding_window="off")


def for_folds(settings: EvolutionSettings, folds: int) -> EvolutionSettings:
    population = max(settings.population // 2, min(settings.population, _SMALLEST_POPULATION), settings.elites + 1)
    pressure = min(settings.stop_pressure, _STOP_PRESSURE)
    return for_groups(settings, folds).changed(population=population, stop_pressure=pressure).reseeded(-1)
