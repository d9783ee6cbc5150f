"""Carry a planned run to its end, going back to its last checkpoint whenever the workers change."""

import logging
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from rayident import defaults, formula_search, input_search
from rayident.data.dataset import FEWEST_ROWS, Dataset
from rayident.engines.engine import check_room, open_engine
from rayident.errors import Interrupted, RunError, WorkersJoined, WorkersLost
from rayident.expression.calculus import load_calculus
from rayident.expression.evaluation import load_interpreter
from rayident.expression.feedback import load_simulator
from rayident.expression.parsing import parse
from rayident.expression.tree import Variable, column_of
from rayident.expression.tree import variables as variables_of
from rayident.interrupts import Interrupts
from rayident.keeper import Keeper
from rayident.plan import Plan, count_rows
from rayident.problems.formulas import host as formula_host
from rayident.progress import Watcher
from rayident.runs import folder
from rayident.runs.result import Result
from rayident.search import Found, Supervisor, Surroundings
from rayident.state import RunState

_MOST_LOSSES_IN_A_ROW = 5
_SECONDS_TO_RECOVER = 15
_SHARE_OF_ROWS_TO_KEEP, _LEAST_SHARE_OF_ROWS = 0.8, 0.1

log = logging.getLogger(__name__)


def run(
    plan: Plan, out: Path | None, watch: Watcher | None, deadline: float | None, state: RunState | None = None
) -> Result:
    """With a `state`, the run is an old one, whose folder the caller holds."""
    if plan.selects:
        input_search.load_kernels()
    if plan.command == "fit":
        formula_host.load_kernels()
        load_interpreter()
        load_calculus()
        if plan.dataset.feedback:
            load_simulator()
    interrupts = Interrupts(deadline)
    # With one BLAS thread, rounding does not depend on the number of CPUs.
    with (
        open_engine(plan.settings, interrupts) as engine,
        threadpool_limits(1, "blas"),
        interrupts,
        ExitStack() as held,
    ):
        check_room(engine, *plan.table_size())
        if not state:
            settings = defaults.for_machine(plan.settings, engine.cpus)
            state = RunState(plan.command, settings, plan.sources, plan.dataset.checksums() if out else {})
            if out:
                held.enter_context(folder.claim(out))
        log.info(
            "Searching %s candidates on %s training rows: %s islands, seed %s.",
            *(f"{len(plan.dataset.candidates.variables):,}", f"{len(plan.dataset.train):,}"),
            *(state.settings.islands, state.settings.seed),
        )
        supervisor, found = _persist(
            plan, state, Surroundings(engine, Keeper(out, state), interrupts, watch, plan.rows)
        )
        result = supervisor.result(found)
        if out:
            folder.finish(out, result, supervisor.state.history)
    if interrupts.received:
        raise Interrupted(result, interrupts.received, out)
    return result


def _persist(plan: Plan, state: RunState, surroundings: Surroundings) -> tuple[Supervisor, Found]:
    keeper, interrupts = surroundings.keeper, surroundings.interrupts
    losses, checkpoints = 0, keeper.checkpoints
    while True:
        supervisor = Supervisor(state, surroundings)
        try:
            return supervisor, _search(plan, supervisor)
        except WorkersJoined:
            log.info("More CPUs have come free. Going on with them.")
        except WorkersLost as loss:
            if interrupts.received:  # a scheduler signals the workers too
                shown = keeper.shown and keeper.shown.model_copy(update={"stopped_by": "interrupt"})
                raise Interrupted(shown, interrupts.received, keeper.out) from None
            losses, checkpoints = 1 + losses * (keeper.checkpoints == checkpoints), keeper.checkpoints
            if losses == _MOST_LOSSES_IN_A_ROW or interrupts.seconds_to_deadline < _SECONDS_TO_RECOVER:
                how_often = f", {losses} times in a row" * (losses > 1)
                advice = f" Go on with: {folder.resume_command(keeper.out)}" if keeper.out else ""
                raise RunError(f"The run has stopped because {loss}{how_often}.{advice}") from None
            log.warning("Going back to the last checkpoint, because %s.", loss)
        state, seconds = keeper.restore(), state.seconds
        state.seconds = seconds


def _search(plan: Plan, supervisor: Supervisor) -> Found:
    state, dataset = supervisor.state, plan.dataset
    found: Found = {}
    if not plan.selects:
        return formula_search.FormulaSearch(dataset, dataset.candidates.variables, supervisor).run(found)
    offered = dataset.without_feedback() if plan.command == "fit" else dataset
    selected = state.selected or input_search.InputSearch(offered, supervisor).run()
    found = {"stopped_by": selected.stopped_by, "selection": selected.selection}
    if plan.command == "select" or supervisor.halted_by:
        return found
    if not state.selected:
        state.selected, state.selecting = selected, None
        supervisor.end_voyage()
        supervisor.checkpoint()
    dataset, variables = _narrowed(
        plan, [offered.candidates.variables[index] for index in selected.useful], selected.selection.inputs
    )
    supervisor.rows = count_rows(dataset)
    return formula_search.FormulaSearch(dataset, variables, supervisor).run(found)


def _narrowed(plan: Plan, useful: list[Variable], chosen: list[str]) -> tuple[Dataset, list[Variable]]:
    """The candidates for formulas, and the rows that have them. Only the chosen ones may cost many rows."""
    dataset, rows = plan.dataset, plan.dataset.searched.rows
    if len(dataset.table.complete(useful, rows)) < _SHARE_OF_ROWS_TO_KEEP * len(rows):
        useful = [variable for variable in useful if str(variable) in chosen]
    wanted = {*useful, *variables_of(*map(parse, plan.settings.start))}
    columns = {column_of(variable) for variable in wanted}
    variables = [
        variable
        for variable in dataset.candidates.variables
        # Feedback changes which lags are needed, so then the selection only settles the columns.
        if (column_of(variable) in {*columns, dataset.target} if dataset.feedback else variable in wanted)
    ]
    variables = _measured_together(dataset, variables)
    return dataset.complete_for([each for each in variables if column_of(each) != dataset.target]), variables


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
