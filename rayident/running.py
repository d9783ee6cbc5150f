"""Carry a planned run to its end, going back to its last checkpoint whenever the workers change."""

import logging
from contextlib import ExitStack
from pathlib import Path

from threadpoolctl import threadpool_limits

from rayident import defaults, formula_islands, formula_search, input_search
from rayident.engines.engine import check_room, open_engine
from rayident.errors import Interrupted, RunError, WorkersJoined, WorkersLost
from rayident.expression.calculus import load_calculus
from rayident.expression.evaluation import load_interpreter
from rayident.expression.parsing import parse
from rayident.expression.tree import variables as variables_of
from rayident.interrupts import Interrupts
from rayident.keeper import Keeper
from rayident.plan import Plan
from rayident.progress import Watcher
from rayident.runs import folder
from rayident.runs.result import Result
from rayident.search import Found, Supervisor, Surroundings
from rayident.state import RunState

_MOST_LOSSES_IN_A_ROW = 5
_SECONDS_TO_RECOVER = 15

log = logging.getLogger(__name__)


def run(
    plan: Plan, out: Path | None, watch: Watcher | None, deadline: float | None, state: RunState | None = None
) -> Result:
    """With a `state`, the run is an old one, whose folder the caller holds."""
    if plan.selects:
        input_search.load_kernels()
    if plan.command == "fit":
        formula_islands.load_kernels()
        load_interpreter()
        load_calculus()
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
    state, variables = supervisor.state, plan.dataset.candidates.variables
    found: Found = {}
    if plan.selects:
        selected = state.selected or input_search.InputSearch(plan.dataset, supervisor).run()
        found = {"stopped_by": selected.stopped_by, "selection": selected.selection}
        if plan.command == "select" or supervisor.halted_by:
            return found
        if not state.selected:
            state.selected, state.selecting = selected, None
            supervisor.end_voyage()
            supervisor.checkpoint()
        wanted = {variables[index] for index in selected.useful} | {*variables_of(*map(parse, plan.settings.start))}
        variables = [variable for variable in variables if variable in wanted]
    return formula_search.FormulaSearch(plan.dataset, variables, supervisor).run(found)
