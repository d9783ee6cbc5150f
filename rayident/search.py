"""Run one problem's archipelago on an engine: record it, show it, and stop it in time."""

import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from rayident.evolution.archipelago import Archipelago
from rayident.evolution.population import Population
from rayident.interrupts import Interrupts
from rayident.progress import Progress, Watcher
from rayident.runs.history import Entry, History
from rayident.runs.result import SearchFacts


@dataclass
class Supervisor:
    """Stays for all the searches of a run."""

    nodes: int
    interrupts: Interrupts
    watch: Watcher | None
    history: History = field(default_factory=History)

    def follow(self, islands: Archipelago, describe: Callable[[Population], str]) -> Iterator[None]:
        """Search to the end, and yield at each barrier."""
        for _ in islands.search():
            self.history.add(_entries(islands))
            if self.watch:
                self.watch(_progress(islands, describe))
            if self.interrupts.received:
                islands.stopped_by = "interrupt"
            yield

    def facts(self, islands: Archipelago) -> SearchFacts:
        settings, tallies = islands.settings, islands.tallies
        return SearchFacts(
            engine=settings.engine,
            nodes=self.nodes,
            workers=islands.workers.workers,
            islands=settings.islands,
            seed=settings.seed,
            seconds=round(islands.budget.seconds, 3),
            barrier_seconds=round(islands.barrier_seconds, 3),
            evaluations=sum(tally.children for tally in tallies),
            duplicates=sum(tally.duplicates for tally in tallies),
            rows_evaluated=sum(tally.rows for tally in tallies),
            generations=round(statistics.mean(tally.generations for tally in tallies)),
            migrations=islands.migrations,
            shifts=islands.shifts,
        )


def _entries(islands: Archipelago) -> list[Entry]:
    return [
        Entry(
            islands.epochs,
            number,
            islands.budget.seconds,
            *islands.window,
            report.tally.generations,
            report.tally.children,
            report.pressure,
            report.best_error,
            report.diversity,
        )
        for number, report in islands.reports.items()
    ]


def _progress(islands: Archipelago, describe: Callable[[Population], str]) -> Progress:
    leader = islands.leader
    return Progress(
        seconds=islands.budget.seconds,
        seconds_left=islands.budget.expected_seconds_left(islands.tallies),
        evaluations=sum(tally.children for tally in islands.tallies),
        window=islands.window,
        rows=islands.all_rows.rows,
        pressure=max(report.pressure for report in islands.reports.values()),
        best_error=leader.best_error,
        describe_best=lambda: describe(leader.best),
    )
