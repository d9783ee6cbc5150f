"""Select a dataset's inputs: screen, let the islands search, confirm, and describe the outcome."""

import functools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rayident.data.preparation.dataset import Dataset
from rayident.data.table.sample import Sample
from rayident.evolution.archipelago import Archipelago, ArchipelagoState
from rayident.evolution.population import join
from rayident.evolution.stopping import StopReason
from rayident.evolution.workers import Workers, chunks_of, ordered_map
from rayident.expression.tree import Variable, column_of
from rayident.problems.inputs.columns import CandidateColumns, Subset, TableShape
from rayident.problems.inputs.cross_validation import CrossValidation
from rayident.problems.inputs.findings import Examination, examine
from rayident.problems.inputs.host import InputHost, Scored, best_of_each_size, build_host, rows_for_islands
from rayident.problems.inputs.problem import NO_GUIDE, InputProblem, to_subset
from rayident.problems.inputs.stability import FOLDS
from rayident.problems.inputs.stepwise import Stepwise, Trail
from rayident.problems.inputs.subsets import Limits
from rayident.problems.inputs.table import SelectionTable, build_selection_table
from rayident.problems.matrix import as_matrix
from rayident.search import shares
from rayident.search.findings import Inputs, Selection
from rayident.search.islands import IslandSearch, Stage
from rayident.search.scheduler import Scheduler
from rayident.search.shares import Mark
from rayident.search.strategy import Barrier, Barriers
from rayident.settings import Settings
from rayident.settings.evolution import EvolutionSettings, IslandSettings
from rayident.settings.selection import SubsetSettings

_EVALUATIONS_FOR_A_TILE = 64  # of screened pairs, which takes about as long as so many subsets
# Larger chunks spend less on calls, and leave longer gaps between barriers.
_CANDIDATES_IN_A_CHUNK, _SUBSETS_IN_A_CHUNK, _MOST_CHUNKS, _CHUNKS_FOR_A_WORKER = 256, 32, 2048, 8
_RIVALS_TO_TRY = 3  # of the islands' best, as moves from the screened subset
_MOST_CANDIDATES_FOR_UNPROVEN_ONES = 100
_FEWEST_ROWS_FOR_FOLDS = 25
_FEWEST_TEST_ROWS = 20  # on fewer, cross-validation within them says nothing


@dataclass
class SelectionState:
    trail: Trail
    rivals: list[Scored] = field(default_factory=list)  # the best that the islands or the exhaustive search have found
    subsets_tried: int = 0
    stopped_by: StopReason | None = None  # set when they are done
    islands: ArchipelagoState | None = None


class Selected(NamedTuple):
    stopped_by: StopReason
    selection: Selection
    useful: list[int]  # the candidates for formulas


class InputSearch:
    def __init__(
        self, dataset: Dataset, settings: Settings, share: float, state: SelectionState | None, scheduler: Scheduler
    ) -> None:
        """`share` is of the run's budget. Only a selection that has all of it goes on after converging."""
        self.dataset, self.settings, self.scheduler, self._share = dataset, settings, scheduler, share
        self.variables = dataset.candidates.variables
        self.table = self._build_table(dataset.searched, self.variables)
        self.layout = TableShape(len(self.variables), self.table.rows)
        columns = np.unique([column_of(variable) for variable in self.variables], return_inverse=True)[1]
        self.limits = Limits(columns, settings.max_inputs or len(columns), [*dataset.candidates.required.values()])
        self.state = state or SelectionState(Trail(self.limits.smallest, np.zeros(len(columns))))
        self._search: IslandSearch | None = None  # while it is open
        self._selected: Selected | None = None  # once it has ended
        self._workers: Workers
        self._steps: Stepwise

    def advance(self) -> Barriers:
        settings = self.settings
        parts = settings.part(SubsetSettings), settings.part(IslandSettings)
        build = functools.partial(build_host, self.layout, self.limits, *parts)
        with self.scheduler.workers(settings.islands, build, self.table.arrow) as workers:
            self._workers, self._steps = workers, Stepwise(workers, self.limits, self.state.trail)
            if settings.criterion == "paper":
                self._scale_errors()
            if not self.state.stopped_by:
                yield from self._explore()
            if self._screens and settings.criterion != "paper":
                yield from self._step(shares.CONFIRMING)
            yield Barrier(ends_a_part=True)
            selected = self._examine(self._best_rivals(), self._steps.lookalikes())
            if self._share == 1 and settings.criterion == "cv":
                selected = selected._replace(selection=self._in_full(selected.selection))
            self._selected = selected

    def findings(self, is_last: bool) -> Selected:
        if self._selected:
            return self._selected
        if not is_last:
            return self._examine([], [])
        if self._search:
            self._harvest(self._search)
            self._try_the_rivals()
        return self._examine(self._best_rivals(), [])

    @property
    def _is_exhaustive(self) -> bool:
        return len(self.variables) <= self.settings.exhaustive_candidates

    @property
    def _screens(self) -> bool:
        return self.settings.screening and not (self._is_exhaustive and self.settings.criterion == "paper")

    def _scale_errors(self) -> None:
        workers, chunks = self._workers, chunks_of(range(len(self.variables)), _CANDIDATES_IN_A_CHUNK)
        worst = max(ordered_map(workers, InputHost.worst_single_error, chunks))
        workers.call(InputHost.scale_errors, [worst] * workers.workers)

    def _explore(self) -> Barriers:
        if self._screens:
            yield from self._step(shares.SCREENING)
        yield from self._try_all() if self._is_exhaustive else self._evolve()
        self._try_the_rivals()
        yield self._barrier("confirming")

    def _step(self, share: float) -> Barriers:
        evaluations = self.scheduler.limits.evaluations or 2**62
        most_tiles = math.ceil(evaluations * self._share / _EVALUATIONS_FOR_A_TILE)
        for doing in self._steps.run(functools.partial(self.scheduler.has_time, self._share * share), most_tiles):
            yield self._barrier(doing)

    def _try_all(self) -> Barriers:
        state, workers, count = self.state, self._workers, 2 ** len(self.variables)
        size = max(_SUBSETS_IN_A_CHUNK, count // _MOST_CHUNKS)
        while state.subsets_tried < count:
            if state.rivals and not self.scheduler.has_time(self._share * shares.SUBSET_ISLANDS):
                break
            masks = range(state.subsets_tried, count)[: size * _CHUNKS_FOR_A_WORKER * workers.workers]
            found = ordered_map(workers, InputHost.best_subsets, chunks_of(masks, size))
            self._note_rivals([entry for part in (state.rivals, *found) for entry in part])
            state.subsets_tried += len(masks)
            yield self._barrier(f"trying all subsets, {state.subsets_tried / count:.0%}")
        state.stopped_by = "exact" if state.subsets_tried == count else "time"

    def _evolve(self) -> Barriers:
        state, workers, settings = self.state, self._workers, self.settings.part(EvolutionSettings)
        workers.call(InputHost.follow, [self._steps.guide() if self._screens else NO_GUIDE] * workers.workers)
        state.islands = state.islands or ArchipelagoState.seeded(settings.seed)
        rows = rows_for_islands(self.layout)
        archipelago = Archipelago(workers, settings, rows, InputProblem.exact_error, state.islands)
        stage = Stage("inputs", lambda best, _: self._describe(to_subset(best.genomes[0])))
        until = Mark(time=self._share * shares.SUBSET_ISLANDS, evaluations=self._share)
        with self.scheduler.open(archipelago, stage) as search:
            self._search = search
            yield from self.scheduler.run([search], until, spends_it=self._share == 1)
            self._harvest(search)
            self._search = None
        state.stopped_by = state.islands.stopped_by

    def _harvest(self, search: IslandSearch) -> None:
        archipelago = search.archipelago
        are_comparable = archipelago.window == archipelago.all_rows
        elites = [report.elites for report in search.state.reports.values() if are_comparable]
        found = join(archipelago.harvest(archipelago.all_rows), *elites)
        self._note_rivals([*map(Scored, found.errors.tolist(), map(to_subset, found.genomes))])

    def _try_the_rivals(self) -> None:
        trail = self.state.trail
        moves = (frozenset(rival.subset) ^ set(trail.subset) for rival in self.state.rivals[:_RIVALS_TO_TRY])
        if self.settings.criterion != "paper" and self._steps.advance(moves):
            trail.is_settled = False

    def _best_rivals(self) -> list[Subset]:
        return [rival.subset for rival in best_of_each_size(self.state.rivals, 2)]

    def _examine(self, rivals: list[Subset], lookalikes: list[tuple[int, int]]) -> Selected:
        errors_of = functools.partial(ordered_map, self._workers, InputHost.error)
        found = examine(self.state.trail.subset, rivals, lookalikes, self.limits, errors_of)
        useful = {*found.chosen}
        if useful and not self.settings.max_inputs:
            useful.update(*found.stand_ins.values())
            # The luckiest of many useless candidates would look good in every fold, since all rows have picked them.
            if not self.dataset.has_folds or len(self.variables) <= _MOST_CANDIDATES_FOR_UNPROVEN_ONES:
                useful.update(*found.alternatives, *found.by_size)
        return Selected(self.state.stopped_by or "pressure", self._selection(found), sorted(useful))

    def _in_full(self, selection: Selection) -> Selection:
        """With what a selection says only when it is the whole run."""
        changes: dict[str, Any] = {"chosen_in_folds": self._shares_of_the_folds(selection)}
        if self.settings.all_relevant:
            relevant = self._steps.all_relevant()
            changes |= {
                "smallest": selection.inputs,
                "inputs": self._names(relevant),
                "columns": self._columns(relevant),
            }
        return selection.model_copy(update=changes)

    def _shares_of_the_folds(self, selection: Selection) -> dict[str, float]:
        if not selection.inputs or self.table.rows < _FEWEST_ROWS_FOR_FOLDS:
            return {}
        chosen = self.state.trail.subset
        place_of = {str(variable): index for index, variable in enumerate(self.variables)}
        swaps = [(place_of[old], place_of[new]) for old, others in selection.stand_ins.items() for new in others]
        subsets = ordered_map(
            self._workers, InputHost.chosen_on_a_fold, [(fold, chosen, swaps) for fold in range(FOLDS)]
        )
        counts = dict.fromkeys(chosen, 0) | Counter(index for subset in subsets for index in subset)
        return {str(self.variables[index]): count / FOLDS for index, count in counts.items()}

    def _columns(self, subset: Sequence[int]) -> list[str]:
        return [*dict.fromkeys(column_of(self.variables[index]) for index in subset)]

    def _barrier(self, doing: str) -> Barrier:
        return self.scheduler.barrier(doing, lambda: self._describe(self.state.trail.subset))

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
        columns = CandidateColumns(as_matrix(table.arrow), TableShape(len(chosen), table.rows))
        return CrossValidation(columns, self.settings.trend).error(tuple(range(len(chosen))))

    def _selection(self, findings: Examination) -> Selection:
        def listed(subsets: list[Subset]) -> list[Inputs]:
            return [Inputs(inputs=self._names(subset), error=findings.errors[subset]) for subset in subsets]

        return Selection(
            **dict(listed([findings.chosen])[0]),
            columns=self._columns(findings.chosen),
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
