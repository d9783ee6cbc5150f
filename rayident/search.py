"""Look after a run's searches: time them, record them, show them, and stop them on a signal."""

import statistics
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from rayident.evolution.archipelago import Archipelago
from rayident.evolution.population import Population
from rayident.interrupts import Interrupts
from rayident.progress import Progress, Watcher
from rayident.runs.history import Entry, History
from rayident.runs.result import SearchFacts
from rayident.settings import Settings

_COUNTS = ("evaluations", "duplicates", "rows_evaluated", "generations", "migrations", "shifts")


@dataclass
class Supervisor:
    settings: Settings
    interrupts: Interrupts
    watch: Watcher | None
    history: History = field(default_factory=History)
    counts: Counter[str] = field(default_factory=Counter)  # of the finished searches
    barrier_seconds: float = 0.0
    _seconds: float = 0.0
    _running_since: float | None = None

    @property
    def seconds(self) -> float:
        return self._seconds + (time.monotonic() - self._running_since if self._running_since else 0)

    @contextmanager
    def timing(self) -> Iterator[None]:
        """Only what happens inside counts towards the time limit."""
        self._running_since = time.monotonic()
        try:
            yield
        finally:
            self._seconds, self._running_since = self.seconds, None

    def allowance(self, settings: Settings, share: float = 1.0) -> Settings:
        """The settings of a search that may go on until that share of the run's budget is spent."""
        seconds, evaluations = self.settings.time_limit, self.settings.evaluations
        return settings.model_copy(
            update={
                "time_limit": seconds and max(share * seconds - self.seconds, 1e-3),
                "evaluations": evaluations and max(int(share * evaluations) - self.counts["evaluations"], 1),
            }
        )

    def pause(self, stage: str, describe: Callable[[], str]) -> bool:
        """A barrier outside the islands. False if the run is to stop."""
        if self.watch:
            self.watch(Progress(stage, self.seconds, self._seconds_left(None), describe))
        return not self.interrupts.received

    def follow(self, stage: str, islands: Archipelago, describe: Callable[[Population], str]) -> Iterator[None]:
        """Search to the end, and yield at each barrier."""
        for _ in islands.search():
            self.history.add(self._entries(stage, islands))
            if self.watch:
                self.watch(self._progress(stage, islands, describe))
            if self.interrupts.received:
                islands.stopped_by = "interrupt"
            yield
        tallies = islands.tallies
        self.barrier_seconds += islands.barrier_seconds
        self.counts.update(
            evaluations=sum(tally.children for tally in tallies),
            duplicates=sum(tally.duplicates for tally in tallies),
            rows_evaluated=sum(tally.rows for tally in tallies),
            generations=round(statistics.mean(tally.generations for tally in tallies)),
            migrations=islands.migrations,
            shifts=islands.shifts,
        )

    def facts(self, nodes: int) -> SearchFacts:
        settings = self.settings
        return SearchFacts(
            engine=settings.engine,
            nodes=nodes,
            workers=settings.workers or 1,
            islands=settings.islands,
            seed=settings.seed,
            seconds=round(self.seconds, 3),
            barrier_seconds=round(self.barrier_seconds, 3),
            **{name: self.counts[name] for name in _COUNTS},
        )

    def _seconds_left(self, expected: float | None) -> float | None:
        limit = self.settings.time_limit
        return max(limit - self.seconds, 0) if limit and not self.settings.evaluations else expected

    def _entries(self, stage: str, islands: Archipelago) -> list[Entry]:
        return [
            Entry(
                stage,
                islands.epochs,
                number,
                self.seconds,
                *islands.window,
                report.tally.generations,
                report.tally.children,
                report.pressure,
                report.best_error,
                report.diversity,
            )
            for number, report in islands.reports.items()
        ]

    def _progress(self, stage: str, islands: Archipelago, describe: Callable[[Population], str]) -> Progress:
        leader, evaluations = islands.leader, sum(tally.children for tally in islands.tallies)
        return Progress(
            stage=stage,
            seconds=self.seconds,
            seconds_left=self._seconds_left(islands.budget.expected_seconds_left(islands.tallies)),
            describe_best=lambda: describe(leader.best),
            window=islands.window,
            rows=islands.all_rows.rows,
            evaluations=evaluations,
            rate=evaluations / islands.budget.seconds,
            pressure=max(report.pressure for report in islands.reports.values()),
            best_error=leader.best_error,
        )
