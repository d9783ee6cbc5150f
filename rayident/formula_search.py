"""Search a dataset for formulas, and finish them within the time limit."""

import functools
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import pyarrow as pa

from rayident.compiled.cache import compile_once
from rayident.data.dataset import Dataset
from rayident.data.search_table import as_matrix, build_search_table, table_shape
from rayident.evolution.archipelago import Archipelago
from rayident.evolution.host import Host
from rayident.evolution.island import Island, Orders
from rayident.evolution.population import Population
from rayident.evolution.windows import Window
from rayident.evolution.workers import Workers
from rayident.expression.evaluation import load_interpreter
from rayident.expression.postfix import Nodes, unflatten
from rayident.expression.printing import to_text
from rayident.expression.simplifying import simplify
from rayident.expression.tree import Tree, Variable, size
from rayident.models.finishing import Candidate, Finisher
from rayident.problems.formulas.problem import FormulaProblem
from rayident.search import Found, Stage, Supervisor
from rayident.settings import Settings

_MOST_MODELS, _MODELS_IN_A_PREVIEW = 24, 8
_LEAST_GAIN = 0.01  # in error, for a larger model to be worth listing
_SKETCH_ROWS = 2_000
_SHARE_BEFORE_TIMING_THE_FINISH = 0.3
_LARGEST_SHARE_FOR_THE_FINISH = 0.5


class FormulaSearch:
    def __init__(self, dataset: Dataset, variables: Sequence[Variable], supervisor: Supervisor) -> None:
        self.supervisor, self.settings = supervisor, supervisor.settings
        self.finisher = Finisher(dataset, self.settings)
        self.table = build_search_table(dataset.searched, variables, self.finisher.search_targets)

    def run(self, found: Found) -> Found:
        """Add the models to what was found before. Without inputs, the only model is a constant."""
        supervisor, candidates = self.supervisor, []
        if self.table.variables:
            with self.workers() as workers, supervisor.timing():
                budget, voyage = supervisor.embark(self.settings, shares=(1, 1), is_last=True)
                islands = Archipelago(workers, budget, self.table.rows, FormulaProblem.exact_error, voyage)
                stage = Stage("formulas", self._describe, lambda islands: found | self._preview(islands))
                for _ in supervisor.follow(stage, islands):
                    self._reserve_time(islands)
                candidates = self._finish(islands.harvest(islands.all_rows), _MOST_MODELS)
            found = found | {"stopped_by": voyage.stopped_by}
        model, front = self.finisher.choose(candidates)
        linear = self.finisher.linear_model(self.table.variables, self._correlations())
        return found | {"model": model, "front": front, "linear": linear}

    def workers(self) -> AbstractContextManager[Workers]:
        build = functools.partial(_build_host, [size(variable) for variable in self.table.variables], self.settings)
        return self.supervisor.engine.workers(self.settings.islands, build, self.table.arrow)

    def _preview(self, islands: Archipelago) -> Found:
        model, front = self.finisher.choose(self._finish(islands.harvest(islands.window), _MODELS_IN_A_PREVIEW))
        return {"model": model, "front": front}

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
            if self.finisher.finish(self._terms(islands.voyage.leader.best.genomes[0])):
                needed = 0.7 * _MOST_MODELS * (time.monotonic() - started)  # most models are smaller than the leader
                budget.reserved_seconds = min(needed, _LARGEST_SHARE_FOR_THE_FINISH * limit)

    def _correlations(self) -> Any:
        """How well each input alone fits the targets, up to a common factor."""
        inputs = as_matrix(self.table.arrow)[: len(self.table.variables), : self.table.rows]
        targets = self.finisher.search_targets
        return np.array([np.square(targets @ column).sum() / (column.var(dtype=float) or 1) for column in inputs])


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


def _build_host(input_sizes: Sequence[int], settings: Settings, table: pa.Table) -> Host:
    load_kernels()
    return Host(FormulaProblem(as_matrix(table), input_sizes, settings), settings)


@functools.cache
def load_kernels() -> None:
    compile_once("formula search", _rehearse)
    load_interpreter()


def _rehearse() -> None:
    table = np.ones(table_shape(rows=8, inputs=1, targets=1), np.float32)
    table.flags.writeable = False
    settings, window = Settings(population=2), Window(0, 8)
    Island(FormulaProblem(table, [1], settings), settings).found(0, window).run_epoch(Orders(window, 2, 1))
