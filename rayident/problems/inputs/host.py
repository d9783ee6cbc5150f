"""What lives on a worker during a selection, and the jobs that it takes beside running islands."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rayident.compiled.cache import compile_once
from rayident.evolution.duplicates import find_duplicates
from rayident.evolution.host import Host
from rayident.problems.inputs.columns import CandidateColumns, Subset, TableShape
from rayident.problems.inputs.cross_validation import CrossValidation
from rayident.problems.inputs.evidence import Evidence
from rayident.problems.inputs.paper import PaperCriterion, PaperSettings
from rayident.problems.inputs.problem import NO_GUIDE, Criterion, Guide, InputProblem
from rayident.problems.inputs.screening import Pairs, Screen, Singles
from rayident.problems.inputs.stability import choose_again, rows_of_a_fold
from rayident.problems.inputs.subsets import Limits
from rayident.problems.inputs.surface import Floats
from rayident.problems.matrix import as_matrix, table_shape
from rayident.settings.evolution import IslandSettings
from rayident.settings.selection import SubsetSettings

_MOST_ROWS_FOR_ISLANDS = 4_000


class Scored(NamedTuple):
    score: float
    subset: Subset


def rows_for_islands(layout: TableShape) -> int:
    """A surface costs the square of its rows. Screening and confirming still use them all."""
    return min(layout.rows, _MOST_ROWS_FOR_ISLANDS)


class InputHost(Host):
    def __init__(
        self, table: Floats, layout: TableShape, limits: Limits, settings: SubsetSettings, islands: IslandSettings
    ) -> None:
        self._subsets = settings
        self.table, self.layout, self.limits = table, layout, limits
        self.paper = PaperSettings(settings.w, settings.delta, settings.row_order == "given")
        self.order = np.random.default_rng(islands.seed).permutation(layout.rows)[: rows_for_islands(layout)]
        if settings.row_order == "given":
            self.order.sort()
        super().__init__(InputProblem(self._criterion_on, limits, NO_GUIDE, settings), islands)
        self.evidence = Evidence(CrossValidation(CandidateColumns(table, layout), settings.trend))
        self._screen = functools.lru_cache(1)(functools.partial(Screen, self.evidence))

    def follow(self, guide: Guide) -> None:
        self.problem = InputProblem(self._criterion_on, self.limits, guide, self._subsets)

    def scale_errors(self, worst_single_error: float) -> None:
        self.paper = self.paper._replace(worst_single_error=worst_single_error)

    def worst_single_error(self, candidates: range) -> float:
        criterion = PaperCriterion(CandidateColumns(self.table, self.layout, np.sort(self.order)), self.paper)
        return max(criterion.percentage_error((index,)) for index in candidates)

    def best_subsets(self, masks: range) -> list[Scored]:
        return best_of_each_size([Scored(self._sampled.score(each), each) for each in self.limits.all_subsets(masks)])

    def error(self, subset: Subset) -> float:
        return (self._sampled if self._subsets.criterion == "paper" else self.evidence.criterion).error(subset)

    def advantage(self, new_and_old: tuple[Subset, Subset]) -> float:
        return self.evidence.advantage(*new_and_old)

    def chosen_on_a_fold(self, task: tuple[int, Subset, Sequence[tuple[int, int]]]) -> Subset:
        fold, chosen, swaps = task
        columns = CandidateColumns(self.table, self.layout, rows_of_a_fold(self.layout.rows, fold))
        return choose_again(Evidence(CrossValidation(columns, self._subsets.trend)), chosen, swaps, self.limits)

    def singles(self, task: tuple[Subset, range]) -> Singles:
        return self._screen(task[0]).singles(task[1])

    def pairs(self, task: tuple[Subset, Sequence[int], Sequence[int]]) -> Pairs:
        return self._screen(task[0]).pairs(*task[1:])

    def costly_lead(
        self, task: tuple[Subset, Callable[..., tuple[float, Subset]], Sequence[int]]
    ) -> tuple[float, Subset]:
        subset, look, candidates = task
        return look(self._screen(subset), candidates)

    @functools.cached_property
    def _sampled(self) -> Criterion:
        return self._criterion_on(0, len(self.order))

    def _criterion_on(self, start: int, stop: int) -> Criterion:
        columns = CandidateColumns(self.table, self.layout, np.sort(self.order[start:stop]))
        if self._subsets.criterion == "paper":
            return PaperCriterion(columns, self.paper)
        return CrossValidation(columns, self._subsets.trend)


def best_of_each_size(scored: list[Scored], each: int = 4) -> list[Scored]:
    """Best first, and of equals the smaller."""
    by_size: dict[int, list[Scored]] = {}
    for entry in sorted(set(scored)):
        by_size.setdefault(len(entry.subset), []).append(entry)
    kept = (entry for entries in by_size.values() for entry in entries[:each])
    return sorted(kept, key=lambda entry: (entry.score, len(entry.subset), entry.subset))


def build_host(
    layout: TableShape, limits: Limits, settings: SubsetSettings, islands: IslandSettings, table: pa.Table
) -> InputHost:
    load_kernels()
    return InputHost(as_matrix(table), layout, limits, settings, islands)


@functools.cache
def load_kernels() -> None:
    compile_once("input selection", _rehearse)


def _rehearse() -> None:
    table = np.random.default_rng(0).random(table_shape(rows=20, inputs=2, targets=1), np.float32)
    criterion = CrossValidation(CandidateColumns(table, TableShape(1, 20)), uses_trend=False)
    criterion.fit_whitened((0,), criterion.fit((0,)))
    criterion.columns.factors([0], 2)
    find_duplicates(*np.zeros((2, 1), np.uint64))
