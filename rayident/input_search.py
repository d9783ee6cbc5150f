"""Select a dataset's inputs: screen, let the islands search, confirm, and describe the outcome."""

import functools
import math
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from rayident import defaults
from rayident.compiled.cache import compile_once
from rayident.data.dataset import Dataset
from rayident.data.matrix import as_matrix, table_shape
from rayident.data.sample import Sample
from rayident.data.selection_table import SelectionTable, build_selection_table
from rayident.evolution.archipelago import Archipelago
from rayident.evolution.duplicates import find_duplicates
from rayident.evolution.population import join
from rayident.evolution.workers import Workers, chunks_of, ordered_map
from rayident.expression.tree import Variable, column_of
from rayident.problems.inputs.columns import Columns, Layout, Subset
from rayident.problems.inputs.cross_validation import CrossValidation
from rayident.problems.inputs.findings import Findings, examine
from rayident.problems.inputs.host import InputHost, Scored, best_of_each_size, rows_for_islands
from rayident.problems.inputs.problem import NO_GUIDE, InputProblem, to_subset
from rayident.problems.inputs.stepwise import Stepwise, Trail
from rayident.problems.inputs.subsets import Limits
from rayident.runs.result import Inputs, Selection
from rayident.search import Found, Stage, Supervisor
from rayident.settings import Settings
from rayident.state import Selected, Selecting

# Shares of the selection's budget, by which each part must be done.
_SHARE_FOR_SCREENING, _SHARE_FOR_ISLANDS, _SHARE_FOR_CONFIRMING = 0.5, 0.85, 0.9
_SHARE_OF_A_FIT = 0.4
_EVALUATIONS_FOR_A_TILE = 64
_SUBSETS_IN_A_CHUNK, _CHUNKS_FOR_A_WORKER = 32, 8
_FEWEST_TEST_ROWS = 20


class InputSearch:
    def __init__(self, dataset: Dataset, supervisor: Supervisor) -> None:
        self.dataset, self.supervisor, self.is_alone = dataset, supervisor, supervisor.state.command == "select"
        self.settings = supervisor.settings if self.is_alone else defaults.for_selection_in_a_fit(supervisor.settings)
        self.variables = dataset.candidates.variables
        self.table = self._build_table(dataset.searched, self.variables)
        self.layout = Layout(len(self.variables), self.table.rows)
        columns = np.unique([column_of(variable) for variable in self.variables], return_inverse=True)[1]
        self.limits = Limits(columns, self.settings.max_inputs or len(columns), [*dataset.candidates.required.values()])
        self.state = supervisor.state.selecting or Selecting(Trail(self.limits.smallest, np.zeros(len(columns))))
        supervisor.state.selecting = self.state
        self._share = 1 if self.is_alone else _SHARE_OF_A_FIT

    def run(self) -> Selected:
        supervisor, trail = self.supervisor, self.state.trail
        build = functools.partial(_build_host, self.layout, self.limits, self.settings)
        with supervisor.engine.workers(self.settings.islands, build, self.table.arrow) as workers, supervisor.timing():
            steps = Stepwise(workers, self.limits, trail)
            for doing in self._search(workers, steps):
                supervisor.pause(doing, lambda: self._describe(trail.subset), lambda: self._preview(workers))
                if supervisor.halted_by:
                    break
            if not supervisor.halted_by:
                supervisor.checkpoint()
            rivals = [rival.subset for rival in best_of_each_size(self.state.rivals, 2)]
            findings = self._examine(workers, rivals, [] if supervisor.halted_by else steps.lookalikes())
        useful = {*findings.chosen}
        if useful and not self.settings.max_inputs:
            useful.update(*findings.stand_ins.values(), *findings.alternatives, *findings.by_size)
        return Selected(self.state.stopped_by or "pressure", self._selection(findings), sorted(useful))

    def _examine(self, workers: Workers, rivals: list[Subset], lookalikes: list[tuple[int, int]]) -> Findings:
        errors_of = functools.partial(ordered_map, workers, InputHost.error)
        return examine(self.state.trail.subset, rivals, lookalikes, self.limits, errors_of)

    def _preview(self, workers: Workers) -> Found:
        return {"selection": self._selection(self._examine(workers, [], []))}

    def _search(self, workers: Workers, steps: Stepwise) -> Iterator[str]:
        state, settings = self.state, self.settings
        is_paper = settings.criterion == "paper"
        if is_paper:
            worst = max(ordered_map(workers, InputHost.worst_single_error, chunks_of(range(len(self.variables)), 256)))
            workers.call(InputHost.scale_errors, [worst] * workers.workers)
        if not state.stopped_by:
            if self._screens:
                yield from self._step(steps, _SHARE_FOR_SCREENING)
            if len(self.variables) <= settings.exhaustive_candidates:
                yield from self._try_all(workers)
            else:
                workers.call(InputHost.follow, [steps.guide() if self._screens else NO_GUIDE] * workers.workers)
                self._evolve(workers)
            moves = (frozenset(rival.subset) ^ set(state.trail.subset) for rival in state.rivals[:3])
            if not is_paper and steps.advance(moves):
                state.trail.is_settled = False
            if self.supervisor.halted_by:
                return
            yield "confirming"
        if self._screens and not is_paper:
            yield from self._step(steps, _SHARE_FOR_CONFIRMING)

    @property
    def _screens(self) -> bool:
        is_exhaustive = len(self.variables) <= self.settings.exhaustive_candidates
        return self.settings.screening and not (is_exhaustive and self.settings.criterion == "paper")

    def _has_time(self, share: float) -> bool:
        return self.supervisor.seconds < self._share * share * (self.settings.time_limit or math.inf)

    def _step(self, steps: Stepwise, share: float) -> Iterator[str]:
        most_tiles = math.ceil((self.settings.evaluations or 2**62) * self._share / _EVALUATIONS_FOR_A_TILE)
        return steps.run(functools.partial(self._has_time, share), most_tiles)

    def _try_all(self, workers: Workers) -> Iterator[str]:
        state, count = self.state, 2 ** len(self.variables)
        while state.subsets_tried < count and (not state.rivals or self._has_time(_SHARE_FOR_ISLANDS)):
            size = max(_SUBSETS_IN_A_CHUNK, count >> 11)
            masks = range(state.subsets_tried, count)[: size * _CHUNKS_FOR_A_WORKER * workers.workers]
            found = ordered_map(workers, InputHost.best_subsets, chunks_of(masks, size))
            self._note_rivals([entry for part in (state.rivals, *found) for entry in part])
            state.subsets_tried += len(masks)
            yield f"trying all subsets, {state.subsets_tried / count:.0%}"
        state.stopped_by = "exact" if state.subsets_tried == count else "time"

    def _evolve(self, workers: Workers) -> None:
        shares = self._share * _SHARE_FOR_ISLANDS, self._share
        budget, voyage = self.supervisor.embark(self.settings, shares, self.is_alone)
        islands = Archipelago(workers, budget, rows_for_islands(self.layout), InputProblem.exact_error, voyage)
        stage = Stage(
            "inputs", lambda best, _: self._describe(to_subset(best.genomes[0])), lambda _: self._preview(workers)
        )
        for _ in self.supervisor.follow(stage, islands):
            pass
        elites = [report.elites for report in voyage.reports.values() if islands.window == islands.all_rows]
        found = join(islands.harvest(islands.all_rows), *elites)
        scored = map(Scored, found.errors.tolist(), map(to_subset, found.genomes))
        self._note_rivals([*scored])
        self.state.stopped_by = voyage.stopped_by

    def _note_rivals(self, scored: list[Scored]) -> None:
        """Under cv a rival must still be confirmed. The paper takes the best as it is."""
        self.state.rivals = best_of_each_size(scored)
        if scored and self.settings.criterion == "paper":
            self.state.trail.subset = self.state.rivals[0].subset

    def _build_table(self, sample: Sample, variables: Sequence[Variable]) -> SelectionTable:
        classes, is_paper = len(self.dataset.labels or ()), self.settings.criterion == "paper"
        return build_selection_table(sample, variables, classes, self.dataset.target, is_paper, self.settings.seed)

    def _names(self, subset: Sequence[int]) -> list[str]:
        return [str(self.variables[index]) for index in subset]

    def _describe(self, subset: Subset) -> str:
        return ", ".join(self._names(subset)) or "no inputs"

    def _test_error(self, chosen: Subset) -> float | None:
        test = self.dataset.test
        if not chosen or self.settings.criterion == "paper" or len(test) < _FEWEST_TEST_ROWS or not np.ptp(test.target):
            return None
        table = self._build_table(test, [self.variables[index] for index in chosen])
        columns = Columns(as_matrix(table.arrow), Layout(len(chosen), table.rows))
        return CrossValidation(columns, self.settings.trend).error(tuple(range(len(chosen))))

    def _selection(self, findings: Findings) -> Selection:
        def listed(subsets: list[Subset]) -> list[Inputs]:
            return [Inputs(inputs=self._names(subset), error=findings.errors[subset]) for subset in subsets]

        return Selection(
            **dict(listed([findings.chosen])[0]),
            columns=[*dict.fromkeys(column_of(self.variables[index]) for index in findings.chosen)],
            criterion=self.settings.criterion,
            candidates=len(self.variables),
            error_without={
                str(self.variables[index]): findings.errors[rest] for index, rest in findings.without.items()
            },
            stand_ins={str(self.variables[index]): self._names(others) for index, others in findings.stand_ins.items()},
            by_size=listed(findings.by_size),
            alternatives=listed(findings.alternatives),
            pair_coverage=self.state.trail.coverage if self._screens else None,
            test_error=self._test_error(findings.chosen),
        )


def _build_host(layout: Layout, limits: Limits, settings: Settings, table: pa.Table) -> InputHost:
    load_kernels()
    return InputHost(as_matrix(table), layout, limits, settings)


@functools.cache
def load_kernels() -> None:
    compile_once("input selection", _rehearse)


def _rehearse() -> None:
    table = np.random.default_rng(0).random(table_shape(rows=20, inputs=2, targets=1), np.float32)
    criterion = CrossValidation(Columns(table, Layout(1, 20)), uses_trend=False)
    criterion.fit_whitened((0,), criterion.fit((0,)))
    criterion.columns.factors([0], 2)
    find_duplicates(*np.zeros((2, 1), np.uint64))
