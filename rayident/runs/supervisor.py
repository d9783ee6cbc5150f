"""Drive a run's search from barrier to barrier: show it, checkpoint it, and halt it."""

import math
from contextlib import closing
from typing import NamedTuple

from rayident.engines.engine import Engine
from rayident.engines.interrupts import Interrupts
from rayident.errors import WorkersJoined
from rayident.evolution.stopping import StopReason
from rayident.runs.checkpointer import Checkpointer
from rayident.runs.model import Model
from rayident.runs.plan import Plan, count_rows
from rayident.runs.result import Result, SearchFacts
from rayident.runs.state import RunState
from rayident.search.findings import Findings
from rayident.search.progress import Watcher
from rayident.search.scheduler import Scheduler
from rayident.search.stages import Stages
from rayident.search.strategy import Barrier
from rayident.settings.running import BudgetSettings

_COUNTS = ("evaluations", "duplicates", "rows_evaluated", "generations", "migrations", "shifts")
# An early first checkpoint gives `show` a model, and a deadline a measure of how long finishing takes.
_FIRST_CHECKPOINT_SECONDS = 5
_SHORTEST_RUN_TO_CHECKPOINT = 12  # seconds; a shorter one is sooner repeated than resumed
_SHARE_FOR_PREVIEWS = 0.005  # of the time; more would show fresher models, and cost search
# What must be left before a deadline: the barriers until all have stopped, the finish, and saving.
_BARRIERS_TO_STOP, _PREVIEWS_IN_A_FINISH, _SECONDS_TO_LEAVE = 3, 6, 3.0


class Surroundings(NamedTuple):
    engine: Engine
    checkpointer: Checkpointer
    interrupts: Interrupts
    watch: Watcher | None


class Supervisor:
    def __init__(self, plan: Plan, state: RunState, surroundings: Surroundings) -> None:
        self.state, self.settings = state, state.settings
        self._engine, self._checkpointer, self._interrupts, self._watch = surroundings
        self._scheduler = Scheduler(state.account, self.settings.part(BudgetSettings), self._engine)
        self._stages = Stages(plan.command, plan.dataset, self.settings, state.search, self._scheduler)
        self._last_barrier = self._next_preview = state.account.seconds
        self._barrier_gap = self._preview_seconds = 0.0
        is_short = (self.settings.time_limit or math.inf) < _SHORTEST_RUN_TO_CHECKPOINT
        first = min(math.inf if is_short else _FIRST_CHECKPOINT_SECONDS, self._interrupts.seconds_to_deadline / 4)
        self._next_checkpoint = state.account.seconds + min(first, self.settings.checkpoint_interval)

    def run(self) -> Result:
        """Until the end or a halt. Raises WorkersJoined or WorkersLost if it must go back to a checkpoint."""
        with self._scheduler.clock(runs=True), closing(self._stages.advance()) as barriers:
            for barrier in barriers:
                if halted_by := self._attend(barrier):
                    findings = self._stages.findings(is_last=True)
                    return self._result(findings._replace(stopped_by=halted_by), is_finished=False)
            return self._result(self._stages.findings(is_last=True), is_finished=True)

    def _attend(self, barrier: Barrier) -> StopReason | None:
        """The reason to halt, if there is one."""
        if self._watch and barrier.progress:
            self._watch(barrier.progress())
        scheduler = self._scheduler
        self._barrier_gap = max(scheduler.seconds - self._last_barrier, self._barrier_gap / 2)
        to_stop = _BARRIERS_TO_STOP * self._barrier_gap
        to_end = to_stop + _PREVIEWS_IN_A_FINISH * self._preview_seconds + _SECONDS_TO_LEAVE
        if barrier.ends_a_part:
            self._checkpoint()
        elif self._interrupts.received or self._interrupts.seconds_to_deadline < to_end:
            self._checkpoint()
            return "interrupt" if self._interrupts.received else "time"
        elif scheduler.seconds + to_stop >= self._next_checkpoint:
            self._checkpoint(with_preview=scheduler.seconds >= self._next_preview)
            self._next_checkpoint = scheduler.seconds + self.settings.checkpoint_interval
            if self._engine.grow():
                raise WorkersJoined
        self._last_barrier = scheduler.seconds
        return None

    def _checkpoint(self, with_preview: bool = False) -> None:
        scheduler, out = self._scheduler, self._checkpointer.out
        if not (out or self._engine.can_fail):
            return
        scheduler.wait()
        started, preview = scheduler.seconds, None
        if with_preview and out:
            preview = self._result(self._stages.findings(is_last=False)._replace(stopped_by=None), is_finished=False)
        scheduler.snapshot()
        self._checkpointer.keep(self.state, preview)
        spent = scheduler.seconds - started
        self.state.account.saving_seconds += spent
        if preview:
            self._preview_seconds = spent
            self._next_preview = scheduler.seconds + spent / _SHARE_FOR_PREVIEWS

    def _result(self, findings: Findings, is_finished: bool) -> Result:
        out = self._checkpointer.out
        return Result(
            run=str(out) if out else None,
            command=self.state.command,
            data=self.state.sources,
            checksum=sum(self.state.checksums.values()),
            stopped_by=findings.stopped_by,
            finished=is_finished,
            rows=count_rows(self._stages.dataset),
            search=self._facts(findings.folds),
            selection=findings.selection,
            model=Model.from_record(findings.model) if findings.model else None,
            front=[*map(Model.from_record, findings.front)],
            rivals=[*map(Model.from_record, findings.rivals)],
            linear=Model.from_record(findings.linear) if findings.linear else None,
            last_value=Model.from_record(findings.last_value) if findings.last_value else None,
            loss=self.settings.loss if findings.model else "squared",
        )

    def _facts(self, folds: int) -> SearchFacts:
        account = self.state.account
        return SearchFacts(
            engine=self.settings.engine,
            nodes=self._engine.nodes,
            workers=self._engine.hired,
            islands=self.settings.islands,
            seed=self.settings.seed,
            folds=folds,
            seconds=round(self._scheduler.seconds, 3),
            barrier_seconds=round(account.counts.get("barrier_seconds", 0), 3),
            checkpoint_seconds=round(account.saving_seconds, 3),
            **{name: int(account.counts.get(name, 0)) for name in _COUNTS},
        )
