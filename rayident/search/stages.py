"""A run's strategies in their order: first the inputs, then the formulas over them."""

import logging
from dataclasses import dataclass, field

import numpy as np

from rayident.data.preparation.dataset import FEWEST_ROWS, Dataset
from rayident.data.preparation.folds import cut_folds
from rayident.evolution.archipelago import ArchipelagoState
from rayident.expression.parsing import parse
from rayident.expression.tree import Variable, column_of
from rayident.expression.tree import variables as variables_of
from rayident.fitting.classes.linear import LogisticModel
from rayident.fitting.linear_model import LinearModel
from rayident.fitting.tasks import task_type
from rayident.fitting.tasks.logistic import LogisticTask
from rayident.fitting.tasks.regression import RegressionTask
from rayident.fitting.tasks.rules import RulesTask
from rayident.fitting.tasks.task import Task
from rayident.search import shares
from rayident.search.classes import ClassSearch, ClassState
from rayident.search.findings import Findings
from rayident.search.formulas import FormulaSearch, FormulaState
from rayident.search.inputs import InputSearch, Selected, SelectionState
from rayident.search.scheduler import Scheduler
from rayident.search.strategy import Barrier, Barriers, Strategy
from rayident.settings import Command, Settings, defaults

_SHARE_OF_ROWS_TO_KEEP = 0.8  # inputs that were not chosen are not worth more rows than the rest
_MOST_FOLDS_TIMES_CLASSES, _FEWEST_FOLDS = 800, 8  # a voter takes time to fit for each class
_LEAST_SHARE_OF_ROWS = 0.1  # fewer would hardly stand for the table

log = logging.getLogger(__name__)


@dataclass
class SearchState:
    selection: SelectionState | None = None
    selected: Selected | None = None  # once a fit has gone on to its formulas
    formulas: FormulaState = field(default_factory=FormulaState)
    classes: ClassState | None = None  # in the place of `formulas`, for a classifier that folds choose

    @property
    def formula_islands(self) -> list[ArchipelagoState]:
        """The main search's come first."""
        searches = (self.formulas, self.formulas.folds, self.formulas.laws, self.classes)
        return [search.islands for search in searches if search and search.islands]

    @property
    def all_islands(self) -> list[ArchipelagoState]:
        return [self.selection.islands] if self.selection and self.selection.islands else self.formula_islands


class Stages:
    def __init__(
        self, command: Command, dataset: Dataset, settings: Settings, state: SearchState, scheduler: Scheduler
    ) -> None:
        self.command, self.settings, self.state, self.scheduler = command, settings, state, scheduler
        self.dataset = dataset  # it loses the rows on which a selected input is missing
        self._inputs: Strategy[Selected] | None = None
        self._formulas: Strategy[Findings] | None = None

    def advance(self) -> Barriers:
        if self.settings.select == "on" and not self.state.selected:
            with self.scheduler.clock(runs=False):
                self._inputs = self._input_search()
            yield from self._inputs.advance()
            if self.command == "select":
                return
            self.state.selected, self.state.selection = self._inputs.findings(is_last=True), None
            yield Barrier(ends_a_part=True)
        self._formulas = self._formula_search()
        yield from self._formulas.advance()

    def findings(self, is_last: bool) -> Findings:
        selected = self.state.selected or (self._inputs.findings(is_last) if self._inputs else None)
        found = self._formulas.findings(is_last) if self._formulas else Findings()
        if not selected:
            return found
        return found._replace(stopped_by=found.stopped_by or selected.stopped_by, selection=selected.selection)

    def _input_search(self) -> InputSearch:
        dataset, settings, share = self.dataset, self.settings, 1.0
        if self.command == "fit":
            dataset, settings = dataset.without_feedback(), defaults.for_selection_in_a_fit(settings)
            share = shares.SELECTION_IN_A_FIT
        search = InputSearch(dataset, settings, share, self.state.selection, self.scheduler)
        self.state.selection = search.state
        return search

    def _formula_search(self) -> Strategy[Findings]:
        settings, inputs = self.settings, self.dataset.candidates.variables
        if self.state.selected:
            inputs = _measured_together(self.dataset, self._inputs_after(self.state.selected))
            measured = [each for each in inputs if column_of(each) != self.dataset.target]
            self.dataset = self.dataset.complete_for(measured)
        dataset = self.dataset
        if settings.formula_rows and not dataset.feedback:
            dataset = dataset.thinned(settings.formula_rows)
        if dataset.labels and dataset.has_folds:
            return self._class_search(dataset, inputs)
        task = task_type(settings, bool(dataset.labels), bool(dataset.feedback))(dataset, settings)
        linear = self._linear_model(task, inputs)
        if linear and self.state.selected and self._may_widen:
            inputs = linear.widened(inputs, self.state.selected.selection.error)
        with self.scheduler.clock(runs=False):
            return FormulaSearch(task, inputs, linear, self.state.formulas, self.scheduler)

    def _class_search(self, dataset: Dataset, inputs: list[Variable]) -> ClassSearch:
        settings, state = self.settings, self.state
        task = (RulesTask if settings.form == "rules" else LogisticTask)(dataset, settings)
        folds = cut_folds(dataset.searched, dataset.originals, settings.folds or 0, settings.seed, has_classes=True)
        folds = folds.thinned(max(_MOST_FOLDS_TIMES_CLASSES // task.classes, _FEWEST_FOLDS))
        linear = LogisticModel(folds, self._linear_candidates(inputs), task.may_have_terms)
        if state.selected and self._may_widen:
            inputs = linear.widened(inputs)
        state.classes = state.classes or ClassState(self.scheduler.share_spent)
        return ClassSearch(task, inputs, folds, linear, state.classes, self.scheduler)

    @property
    def _may_widen(self) -> bool:
        return self.settings.widen_selection and not self.settings.max_inputs

    def _linear_model(self, task: Task, inputs: list[Variable]) -> LinearModel | None:
        if not isinstance(task, RegressionTask) or self.dataset.feedback:
            return None
        candidates = self._linear_candidates(inputs)
        return LinearModel(task, candidates, task.linear_pilot(inputs)) if candidates else None

    def _linear_candidates(self, inputs: list[Variable]) -> list[Variable]:
        """All that cost no rows, unless the user has limited their number."""
        dataset, candidates = self.dataset, self.dataset.candidates.variables
        if not self.state.selected or self.settings.max_inputs:
            return inputs
        with_gaps = dataset.table.gaps_in(candidates, np.append(dataset.seen.rows, dataset.test.rows))
        return [each for each in candidates if column_of(each) not in with_gaps or each in inputs]

    def _inputs_after(self, selected: Selected) -> list[Variable]:
        """The candidates for formulas. Only the chosen ones may cost many rows."""
        dataset, candidates, rows = self.dataset, self.dataset.candidates.variables, self.dataset.searched.rows
        useful = [candidates[index] for index in selected.useful]
        if len(dataset.table.complete(useful, rows)) < _SHARE_OF_ROWS_TO_KEEP * len(rows):
            useful = [variable for variable in useful if str(variable) in selected.selection.inputs]
        wanted = {*useful, *variables_of(*map(parse, self.settings.start))}
        if not dataset.feedback:
            return [variable for variable in candidates if variable in wanted]
        # Feedback changes which lags are needed, so then the selection only settles the columns.
        columns = {dataset.target, *map(column_of, wanted)}
        return [variable for variable in candidates if column_of(variable) in columns]


def _measured_together(dataset: Dataset, variables: list[Variable]) -> list[Variable]:
    """Without the columns with most gaps, while those leave too few rows to fit anything."""
    rows = dataset.searched.rows
    while gaps := dataset.table.gaps_in([each for each in variables if column_of(each) != dataset.target], rows):
        left = np.count_nonzero(~np.any([*gaps.values()], axis=0))
        if left >= max(FEWEST_ROWS, _LEAST_SHARE_OF_ROWS * len(rows)):
            break
        worst = max(gaps, key=lambda name: np.count_nonzero(gaps[name]))
        log.warning("Left out, since it is seldom measured together with the other inputs: %r.", worst)
        variables = [each for each in variables if column_of(each) != worst]
    return variables
