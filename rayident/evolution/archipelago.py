"""The islands together: epochs, window shifts, migration and the end of the search."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from rayident.evolution.budget import Budget
from rayident.evolution.host import Answer, Host, pool_fronts
from rayident.evolution.island import Orders, Report, Tally
from rayident.evolution.migration import route_migrants
from rayident.evolution.population import Population
from rayident.evolution.stopping import StopReason
from rayident.evolution.windows import Window, plan_windows
from rayident.evolution.workers import Workers

Dealt = TypeVar("Dealt")

_FIRST_EPOCH_WORK, _EPOCH_GROWTH, _GROWING_EPOCHS = 8_000_000, 1.15, 24
_BUDGET_SHARE_FOR_SLIDING = 0.3
_EPOCHS_TO_SHRINK_AN_EXACT_FIT = 10
_EPOCHS_LEFT_TO_RUN_AHEAD = 4


@dataclass
class Voyage:
    """All that an archipelago knows at a barrier."""

    rng: np.random.Generator
    began: float = 0.0  # on the run's clock
    reports: dict[int, Report] = field(default_factory=dict)
    ahead: list[Answer] | None = None  # of the next epoch, if that has been run already
    islands: dict[int, bytes] = field(default_factory=dict)  # as of the last snapshot
    epochs: int = 0
    shifts: int = 0
    migrations: int = 0
    exact_epochs: int = 0
    has_room_ahead: bool = False
    busy_seconds: float = 0.0  # of a worker, on average
    barrier_seconds: float = 0.0  # the rest of its time
    stopped_by: StopReason | None = None

    @property
    def tallies(self) -> list[Tally]:
        return [report.tally for report in self.reports.values()]

    @property
    def leader(self) -> Report:
        return min(self.reports.values(), key=lambda report: report.best.errors[0])


class Archipelago:
    def __init__(self, workers: Workers, budget: Budget, rows: int, exact_error: float, voyage: Voyage) -> None:
        self.workers, self.budget, self.exact_error, self.voyage = workers, budget, exact_error, voyage
        self.settings, self.all_rows = budget.settings, Window(0, rows)
        self.windows = plan_windows(rows, self.settings)
        self._in_flight: Callable[[], list[Answer]] | None = None
        workers.call(Host.receive, self._deal(voyage.islands))

    @property
    def window(self) -> Window:
        return self.windows[self.voyage.shifts]

    def search(self) -> Iterator[None]:
        """The sliding-window algorithm. Yields at each barrier."""
        voyage, settings, restarts = self.voyage, self.settings, self.budget.is_to_be_spent
        while not voyage.stopped_by:
            if self._is_sliding() and self._must_shift():
                voyage.shifts, voyage.has_room_ahead = voyage.shifts + 1, False
            if self._is_sliding():
                self._run_epoch(settings.shift_pressure, restart=False)
            else:
                self._run_epoch(settings.stop_pressure, restarts)
                if voyage.exact_epochs >= _EPOCHS_TO_SHRINK_AN_EXACT_FIT:
                    voyage.stopped_by = "exact"
                elif not restarts and all(self._converged()):
                    voyage.stopped_by = voyage.stopped_by or ("exact" if voyage.exact_epochs else "pressure")
            yield

    def wait(self) -> None:
        """Until no worker is busy."""
        if self._in_flight:
            self.voyage.ahead, self._in_flight = self._in_flight(), None

    def snapshot(self) -> None:
        """Complete the voyage, so that a search can go on from it."""
        self.wait()
        parts = self.workers.call(Host.send, [None] * self.workers.workers)
        self.voyage.islands = {number: island for part in parts for number, island in part.items()}

    def harvest(self, window: Window) -> Population:
        """The best genome of each size. The islands move to that window for it."""
        parts = self.workers.call(Host.harvest, [window] * self.workers.workers)
        return pool_fronts({number: front for part in parts for number, front in part.items()})

    def _is_sliding(self) -> bool:
        return self.voyage.shifts < len(self.windows) - 1

    def _must_shift(self) -> bool:
        voyage = self.voyage
        due = _BUDGET_SHARE_FOR_SLIDING * (voyage.shifts + 1) / (len(self.windows) - 1)
        is_late = max(self.budget.shares_spent(voyage.tallies).values()) >= due
        has_pressure = sum(self._converged()) >= min(self.settings.shift_quorum, self.settings.islands)
        return voyage.epochs > 0 and (has_pressure or voyage.exact_epochs > 0 or is_late)

    def _converged(self) -> list[bool]:
        last = self.settings.generations
        return [report.converged or report.tally.generations == last for report in self.voyage.reports.values()]

    def _run_epoch(self, pressure_limit: float, restart: bool) -> None:
        """While no decision can be due, the next epoch is ordered before this one ends, so that no worker waits."""
        voyage, spent_before = self.voyage, self.budget.shares_spent(self.voyage.tallies)
        runs_ahead = restart and voyage.has_room_ahead and not voyage.exact_epochs
        # Two epochs in flight must not spend more than is left between them.
        share = 1 / (_EPOCHS_LEFT_TO_RUN_AHEAD - 1) if runs_ahead else 1
        answers, voyage.ahead, current = voyage.ahead, None, self._in_flight
        if not (answers or current):
            current = self._order(voyage.epochs, pressure_limit, restart, share)
        self._in_flight = self._order(voyage.epochs + 1, pressure_limit, restart, share) if runs_ahead else None
        answers = current() if current else answers or []

        voyage.reports = dict(sorted(item for answer in answers for item in answer.reports.items()))
        voyage.busy_seconds += sum(answer.seconds for answer in answers) / len(answers)
        voyage.barrier_seconds = max(self.budget.clock() - voyage.busy_seconds, 0)
        voyage.epochs += 1
        voyage.exact_epochs = voyage.exact_epochs + 1 if voyage.leader.best_error < self.exact_error else 0
        spent = self.budget.shares_spent(voyage.tallies)
        voyage.stopped_by = next((reason for reason, share in spent.items() if share >= 1), None)
        voyage.has_room_ahead = all(
            1 - share > _EPOCHS_LEFT_TO_RUN_AHEAD * (share - spent_before[reason]) for reason, share in spent.items()
        )

    def _order(self, epoch: int, pressure_limit: float, restart: bool, share: float) -> Callable[[], list[Answer]]:
        work = _FIRST_EPOCH_WORK * _EPOCH_GROWTH ** min(epoch, _GROWING_EPOCHS)
        common = Orders(self.window, pressure_limit, work, seconds=share * self.budget.seconds_left, restart=restart)
        dealt = zip(self.budget.children_left(self.voyage.tallies, share), self._migrate(epoch), strict=True)
        orders = (replace(common, children=children, immigrants=immigrants) for children, immigrants in dealt)
        return self.workers.start(Host.run_epoch, self._deal(dict(enumerate(orders))))

    def _deal(self, by_island: dict[int, Dealt]) -> list[dict[int, Dealt]]:
        hands: list[dict[int, Dealt]] = [{} for _ in range(self.workers.workers)]
        for number, item in sorted(by_island.items()):
            hands[number % len(hands)][number] = item
        return hands

    def _migrate(self, epoch: int) -> list[Population] | list[None]:
        settings, voyage = self.settings, self.voyage
        is_due = settings.migrants and not epoch % settings.migration_interval
        if not is_due or not 1 < len(voyage.reports) == settings.islands:
            return [None] * settings.islands
        voyage.migrations += 1
        return route_migrants([report.elites for report in voyage.reports.values()], settings, voyage.rng)
