"""The islands together: epochs, window shifts, migration and the end of the search."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rayident.evolution.budget import Budget
from rayident.evolution.host import Host, pool_fronts
from rayident.evolution.island import Orders, Report, Tally
from rayident.evolution.migration import route_migrants
from rayident.evolution.population import Population
from rayident.evolution.stopping import StopReason
from rayident.evolution.windows import Window, plan_windows
from rayident.evolution.workers import Workers
from rayident.settings import Settings

_FIRST_EPOCH_WORK, _EPOCH_GROWTH, _GROWING_EPOCHS = 8_000_000, 1.15, 24
_BUDGET_SHARE_FOR_SLIDING = 0.3
_EPOCHS_TO_SHRINK_AN_EXACT_FIT = 10


class Archipelago:
    def __init__(
        self, workers: Workers, settings: Settings, rows: int, exact_error: float, thrifty: bool = False
    ) -> None:
        """A `thrifty` search ends when it has converged, and leaves the rest of its budget to the next one."""
        self.workers, self.settings, self.exact_error = workers, settings, exact_error
        self.restarts = settings.has_budget and not thrifty
        self.all_rows = Window(0, rows)
        self.windows = plan_windows(rows, settings)
        self.window = self.windows[0]
        self.budget = Budget(settings)
        self.rng = np.random.default_rng(settings.seed)
        self.reports: dict[int, Report] = {}
        self.epochs = self.shifts = self.migrations = self.exact_epochs = 0
        self.barrier_seconds = self._busy_seconds = 0.0  # of a worker, on average
        self.stopped_by: StopReason | None = None

    def search(self) -> Iterator[None]:
        """The sliding-window algorithm. Yields at each barrier, where the caller may also set `stopped_by`."""
        for passed, window in enumerate(self.windows[:-1], start=1):
            self.window = window
            due = _BUDGET_SHARE_FOR_SLIDING * passed / (len(self.windows) - 1)
            while True:
                self._run_epoch(self.settings.shift_pressure, restart=False)
                yield
                if self.stopped_by:
                    return
                if any(self._converged()) or self.exact_epochs or self._share_spent() >= due:
                    break
            self.shifts += 1

        self.window = self.windows[-1]
        while not self.stopped_by:
            self._run_epoch(self.settings.stop_pressure, restart=self.restarts)
            if self.exact_epochs >= _EPOCHS_TO_SHRINK_AN_EXACT_FIT:
                self.stopped_by = "exact"
            elif not self.restarts and all(self._converged()):
                self.stopped_by = self.stopped_by or ("exact" if self.exact_epochs else "pressure")
            yield

    def harvest(self) -> Population:
        """The best genome of each size on all rows."""
        parts = self.workers.call(Host.harvest, [self.all_rows] * self.workers.workers)
        return pool_fronts({number: front for part in parts for number, front in part.items()})

    @property
    def tallies(self) -> list[Tally]:
        return [report.tally for report in self.reports.values()]

    @property
    def leader(self) -> Report:
        return min(self.reports.values(), key=lambda report: report.best.errors[0])

    def _share_spent(self) -> float:
        return max(self.budget.shares_spent(self.tallies).values())

    def _converged(self) -> list[bool]:
        last = self.settings.generations
        return [report.converged or report.tally.generations == last for report in self.reports.values()]

    def _run_epoch(self, pressure_limit: float, restart: bool) -> None:
        work = _FIRST_EPOCH_WORK * _EPOCH_GROWTH ** min(self.epochs, _GROWING_EPOCHS)
        common = Orders(self.window, pressure_limit, work, seconds=self.budget.seconds_left, restart=restart)
        orders = [
            replace(common, children=children, immigrants=immigrants)
            for children, immigrants in zip(self.budget.children_left(self.tallies), self._migrate(), strict=True)
        ]
        hosts = self.workers.workers
        shares = [{number: orders[number] for number in range(host, len(orders), hosts)} for host in range(hosts)]
        answers = self.workers.call(Host.run_epoch, shares)
        self.reports = dict(sorted(item for hosted, _ in answers for item in hosted.items()))
        self._busy_seconds += sum(seconds for _, seconds in answers) / hosts
        self.barrier_seconds = self.budget.seconds - self._busy_seconds
        self.epochs += 1
        self.exact_epochs = self.exact_epochs + 1 if self.leader.best_error < self.exact_error else 0
        spent = self.budget.shares_spent(self.tallies)
        self.stopped_by = next((reason for reason, share in spent.items() if share >= 1), None)

    def _migrate(self) -> list[Population] | list[None]:
        settings = self.settings
        if len(self.reports) < 2 or not settings.migrants or self.epochs % settings.migration_interval:
            return [None] * settings.islands
        self.migrations += 1
        return route_migrants([report.elites for report in self.reports.values()], settings, self.rng)
