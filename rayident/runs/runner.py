"""Carry a planned run to its end, going back to its last checkpoint whenever the workers change."""

import logging
from contextlib import ExitStack
from pathlib import Path

from threadpoolctl import threadpool_limits

from rayident.engines.engine import check_room, open_engine
from rayident.engines.interrupts import Interrupts
from rayident.errors import Interrupted, RunError, WorkersJoined, WorkersLost
from rayident.expression.calculus import load_calculus
from rayident.expression.evaluation import load_interpreter
from rayident.expression.feedback import load_simulator
from rayident.problems.formulas import host as formula_host
from rayident.problems.inputs import host as input_host
from rayident.problems.rules import problem as rule_problem
from rayident.runs import folder
from rayident.runs.checkpointer import Checkpointer
from rayident.runs.plan import Plan
from rayident.runs.result import Result
from rayident.runs.state import RunState
from rayident.runs.supervisor import Supervisor, Surroundings
from rayident.search.progress import Watcher
from rayident.settings import defaults
from rayident.settings.running import MachineSettings

_MOST_LOSSES_IN_A_ROW = 5  # without a new checkpoint between them; then the work itself kills the workers
_SECONDS_TO_RECOVER = 15  # to hire workers, restore them and finish before a deadline

log = logging.getLogger(__name__)


def run(
    plan: Plan, out: Path | None, watch: Watcher | None, deadline: float | None, state: RunState | None = None
) -> Result:
    """With a `state`, the run is an old one, whose folder the caller holds."""
    _load_kernels(plan)
    interrupts = Interrupts(deadline)
    # With one BLAS thread, rounding does not depend on the number of CPUs.
    with (
        open_engine(plan.settings.part(MachineSettings), interrupts) as engine,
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
        result, state = _persist(plan, state, Surroundings(engine, Checkpointer(out, state), interrupts, watch))
        if out:
            folder.finish(out, result, state.account.history)
    if interrupts.received:
        raise Interrupted(result, interrupts.received, out)
    return result


def _load_kernels(plan: Plan) -> None:
    """Before the clock starts, and before the workers would each compile them."""
    if plan.selects:
        input_host.load_kernels()
    if plan.command == "fit":
        (rule_problem if plan.settings.form == "rules" else formula_host).load_kernels()
        load_interpreter()
        load_calculus()
        if plan.dataset.feedback:
            load_simulator()


def _persist(plan: Plan, state: RunState, surroundings: Surroundings) -> tuple[Result, RunState]:
    checkpointer, losses_in_a_row = surroundings.checkpointer, 0
    checkpoints_at_the_last_loss = checkpointer.checkpoints
    while True:
        try:
            return Supervisor(plan, state, surroundings).run(), state
        except WorkersJoined:
            log.info("More CPUs have come free. Going on with them.")
        except WorkersLost as loss:
            if checkpointer.checkpoints > checkpoints_at_the_last_loss:
                losses_in_a_row = 0
            losses_in_a_row += 1
            checkpoints_at_the_last_loss = checkpointer.checkpoints
            _check_recovery(loss, losses_in_a_row, surroundings)
            log.warning("Going back to the last checkpoint, because %s.", loss)
        seconds = state.account.seconds  # the time that was lost still counts
        state = checkpointer.restore()
        state.account.seconds = seconds


def _check_recovery(loss: WorkersLost, losses_in_a_row: int, surroundings: Surroundings) -> None:
    """Raises Interrupted or RunError if the run should not go on."""
    checkpointer, interrupts = surroundings.checkpointer, surroundings.interrupts
    if interrupts.received:  # a batch system signals the workers too
        shown = checkpointer.shown and checkpointer.shown.model_copy(update={"stopped_by": "interrupt"})
        raise Interrupted(shown, interrupts.received, checkpointer.out) from None
    if losses_in_a_row == _MOST_LOSSES_IN_A_ROW or interrupts.seconds_to_deadline < _SECONDS_TO_RECOVER:
        how_often = f", {losses_in_a_row} times in a row" if losses_in_a_row > 1 else ""
        advice = f" Go on with: {folder.resume_command(checkpointer.out)}" if checkpointer.out else ""
        raise RunError(f"The run has stopped because {loss}{how_often}.{advice}") from None
