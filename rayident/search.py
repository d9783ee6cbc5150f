"""Look after a run's searches at their barriers: time them, show them, checkpoint them, and halt them."""

import functools
import math
import statistics
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from rayident.engines.engine import Engine
from rayident.errors import WorkersJoined
from rayident.evolution.archipelago import Archipelago, Voyage
from rayident.evolution.budget import Budget
from rayident.evolution.population import Population
from rayident.evolution.stopping import StopReason
from rayident.evolution.windows import Window
from rayident.interrupts import Interrupts
from rayident.keeper import Keeper
from rayident.progress import Progress, Watcher
from rayident.runs.history import Entry
from rayident.runs.result import Result, RowCounts, SearchFacts
from rayident.settings import Settings
from rayident.state import RunState

Found = dict[str, Any]  # the parts of a result that a search gives

_COUNTS = ("evaluations", "duplicates", "rows_evaluated", "generations", "migrations", "shifts")
_FIRST_CHECKPOINT_SECONDS, _SHORTEST_RUN_TO_CHECKPOINT = 5, 12
_SHARE_FOR_PREVIEWS = 0.005  # of the time
_SECONDS_TO_LEAVE, _PREVIEWS_IN_A_FINISH, _BARRIERS_TO_STOP = 3.0, 6, 3


class Surroundings(NamedTuple):
    engine: Engine
    keeper: Keeper
    interrupts: Interrupts
    watch: Watcher | None
    rows: RowCounts


class Stage(NamedTuple):
    name: str
    describe: Callable[[Population, Window], str]
    preview: Callable[[Archipelago], Found] | None  # quick, and without any effect on the search


class Supervisor:
    def __init__(self, state: RunState, surroundings: Surroundings) -> None:
        self.state, self.settings = state, state.settings
        self.engine, self._keeper, self._interrupts, self._watch, self.rows = surroundings
        self.halted_by: StopReason | None = None  # before the search's own end
        self._running_since: float | None = None
        self._last_barrier = self._next_preview = state.seconds
        self._barrier_gap = self._preview_seconds = 0.0
        # An early first checkpoint gives `show` a model, and a deadline a measure of how long finishing takes.
        is_short = (self.settings.time_limit or math.inf) < _SHORTEST_RUN_TO_CHECKPOINT
        first = min(math.inf if is_short else _FIRST_CHECKPOINT_SECONDS, self._interrupts.seconds_to_deadline / 4)
        self._next_checkpoint = state.seconds + min(first, self.settings.checkpoint_interval)

    @property
    def seconds(self) -> float:
        return self.state.seconds + (time.monotonic() - self._running_since if self._running_since else 0)

    @contextmanager
    def timing(self) -> Iterator[None]:
        """Only what happens inside counts towards the time limit."""
        self._running_since = time.monotonic()
        try:
            yield
        finally:
            self.state.seconds, self._running_since = self.seconds, None

    def embark(self, settings: Settings, shares: tuple[float, float], spends_it: bool) -> tuple[Budget, Voyage]:
        """For islands that may go on until these shares of the run's time and evaluations are spent."""
        state, seconds, evaluations = self.state, self.settings.time_limit, self.settings.evaluations
        voyage = state.voyage = state.voyage or Voyage(np.random.default_rng(settings.seed), self.seconds)
        limits = {
            "time_limit": seconds and max(shares[0] * seconds - voyage.began, 1e-3),
            "evaluations": evaluations and max(int(shares[1] * evaluations - state.counts.get("evaluations", 0)), 1),
        }
        budget = Budget(
            settings.model_copy(update=limits), lambda: self.seconds - voyage.began, spends_it and settings.has_budget
        )
        return budget, voyage

    def end_voyage(self) -> Voyage | None:
        voyage, self.state.counts, self.state.voyage = self.state.voyage, dict(self._counts()), None
        return voyage

    def take_up(self, voyage: Voyage) -> None:
        """Go on with a voyage that had been ended."""
        self.state.voyage = voyage
        self.state.counts = {name: count - _counts_of(voyage)[name] for name, count in self.state.counts.items()}

    def share_spent(self) -> float:
        evaluations = self._counts()["evaluations"] / (self.settings.evaluations or math.inf)
        return max(evaluations, self.seconds / (self.settings.time_limit or math.inf))

    def pause(self, doing: str, describe: Callable[[], str], preview: Callable[[], Found]) -> None:
        """A barrier outside the islands."""
        if self._watch:
            self._watch(Progress(doing, self.seconds, self._seconds_left(None), describe))
        self._at_barrier(None, preview)

    def follow(self, stage: Stage, islands: Archipelago) -> Iterator[bool]:
        """Search until the end or a halt, and yield at each barrier."""
        voyage, history, window = islands.voyage, self.state.history, islands.window
        leader = voyage.leader if voyage.reports else None
        for _ in islands.search():
            if leader and window != islands.window:
                history.name_the_best(stage.describe(leader.best, window))
            leader, window = voyage.leader, islands.window
            history.add(self._entries(stage.name, islands))
            if voyage.stopped_by:
                history.name_the_best(stage.describe(leader.best, window))
            if self._watch:
                self._watch(self._progress(stage, islands))
            self._at_barrier(islands, stage.preview and functools.partial(stage.preview, islands))
            if self.halted_by:
                break
            yield True
        islands.wait()

    def checkpoint(self, islands: Archipelago | None = None, preview: Callable[[], Found] | None = None) -> None:
        if not (self._keeper.out or self.engine.can_fail):
            return
        if islands:
            islands.wait()
        started, shown = time.monotonic(), None
        if islands:
            islands.snapshot()
        if preview and self._keeper.out and self.seconds >= self._next_preview:
            shown = self.result(preview() | {"stopped_by": None, "finished": False})
        self.state.seconds, self._running_since = self.seconds, self._running_since and time.monotonic()
        self._keeper.keep(self.state, shown)
        self.state.saving_seconds += (spent := time.monotonic() - started)
        if shown:
            self._preview_seconds, self._next_preview = spent, self.seconds + spent / _SHARE_FOR_PREVIEWS

    def result(self, found: Found) -> Result:
        settings, counts = self.settings, self._counts()
        facts = SearchFacts(
            engine=settings.engine,
            nodes=self.engine.nodes,
            workers=self.engine.hired,
            islands=settings.islands,
            seed=settings.seed,
            seconds=round(self.seconds, 3),
            barrier_seconds=round(counts["barrier_seconds"], 3),
            checkpoint_seconds=round(self.state.saving_seconds, 3),
            **{name: int(counts[name]) for name in _COUNTS},
        )
        halt: Found = {"stopped_by": self.halted_by, "finished": False} if self.halted_by else {}
        return Result(
            run=str(self._keeper.out) if self._keeper.out else None,
            command=self.state.command,
            data=self.state.sources,
            checksum=sum(self.state.checksums.values()),
            rows=self.rows,
            search=facts,
            **found | halt,
        )

    def _at_barrier(self, islands: Archipelago | None, preview: Callable[[], Found] | None) -> None:
        self._barrier_gap = max(self.seconds - self._last_barrier, self._barrier_gap / 2)
        needed = (
            _SECONDS_TO_LEAVE + _BARRIERS_TO_STOP * self._barrier_gap + _PREVIEWS_IN_A_FINISH * self._preview_seconds
        )
        if islands and islands.voyage.stopped_by:
            self.checkpoint(islands)
        elif self._interrupts.received or self._interrupts.seconds_to_deadline < needed:
            self.halted_by = "interrupt" if self._interrupts.received else "time"
            self.checkpoint(islands)
        elif self.seconds + _BARRIERS_TO_STOP * self._barrier_gap >= self._next_checkpoint:
            self.checkpoint(islands, preview)
            self._next_checkpoint = self.seconds + self.settings.checkpoint_interval
            if self.engine.grow():
                raise WorkersJoined
        self._last_barrier = self.seconds

    def _counts(self) -> Counter[str]:
        counts: Any = Counter(self.state.counts)
        counts.update(_counts_of(self.state.voyage) if self.state.voyage else {})
        return counts

    def _seconds_left(self, expected: float | None) -> float | None:
        limit = self.settings.time_limit
        return max(limit - self.seconds, 0) if limit and not self.settings.evaluations else expected

    def _entries(self, stage: str, islands: Archipelago) -> list[Entry]:
        common = (self.seconds, *islands.window)
        return [
            Entry(
                stage,
                islands.voyage.epochs,
                number,
                *common,
                report.tally.generations,
                report.tally.children,
                report.pressure,
                report.best_error,
                report.diversity,
            )
            for number, report in islands.voyage.reports.items()
        ]

    def _progress(self, stage: Stage, islands: Archipelago) -> Progress:
        voyage = islands.voyage
        leader, evaluations = voyage.leader, sum(tally.children for tally in voyage.tallies)
        expected = islands.budget.expected_seconds_left(voyage.tallies)
        return Progress(
            stage=stage.name,
            seconds=self.seconds,
            seconds_left=self._seconds_left(
                expected if islands.budget.is_to_be_spent or self.settings.generations else None
            ),
            describe_best=lambda: stage.describe(leader.best, islands.window),
            window=islands.window,
            rows=islands.all_rows.rows,
            evaluations=evaluations,
            rate=evaluations / islands.budget.clock(),
            pressure=max(report.pressure for report in voyage.reports.values()),
            best_error=leader.best_error,
        )


def _counts_of(voyage: Voyage) -> dict[str, float]:
    tallies = voyage.tallies
    return {
        "evaluations": sum(tally.children for tally in tallies),
        "duplicates": sum(tally.duplicates for tally in tallies),
        "rows_evaluated": sum(tally.rows for tally in tallies),
        "generations": round(statistics.mean([tally.generations for tally in tallies] or [0])),
        "migrations": voyage.migrations,
        "shifts": voyage.shifts,
        "barrier_seconds": voyage.barrier_seconds,
    }
