"""The islands together: epochs, window shifts, migration and the end of the search.

The sliding windows are those of Winkler, Affenzeller and Wagner.
"""

from collections.abc import Callable, Iterator, Sequence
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
from rayident.settings.evolution import EvolutionSettings

Dealt = TypeVar("Dealt")

# Short epochs let the early windows move soon, and long ones spend less at barriers. So they grow, about 30-fold.
_FIRST_EPOCH_WORK, _EPOCH_GROWTH, _GROWING_EPOCHS = 8_000_000, 1.15, 24
_BUDGET_SHARE_FOR_SLIDING = 0.3  # the rest is spent on all rows, where the final models are decided
_EPOCHS_TO_SHRINK_AN_EXACT_FIT = 10  # the first exact formula is seldom the shortest
_EPOCHS_LEFT_TO_RUN_AHEAD = 4  # nearer to the end, an epoch in flight could overdraw the budget


@dataclass
class ArchipelagoState:
    """All that an archipelago knows at a barrier."""

    rng: np.random.Generator
    reports: dict[int, Report] = field(default_factory=dict)
    ahead: list[Answer] | None = None  # of the next epoch, if that has been run already
    islands: dict[int, bytes] = field(default_factory=dict)  # as of the last snapshot
    epochs: int = 0
    shifts: int = 0
    migrations: int = 0
    exact_epochs: int = 0
    has_room_ahead: bool = False
    seconds: float = 0.0  # that it has searched
    busy_seconds: float = 0.0  # of a worker, on average
    barrier_seconds: float = 0.0  # the rest of its time
    stopped_by: StopReason | None = None

    @classmethod
    def seeded(cls, seed: int) -> "ArchipelagoState":
        return cls(np.random.default_rng(seed))

    @property
    def tallies(self) -> list[Tally]:
        return [report.tally for report in self.reports.values()]

    @property
    def leader(self) -> Report:
        return min(self.reports.values(), key=lambda report: report.best.errors[0])


class Archipelago:
    def __init__(
        self,
        workers: Workers,
        settings: EvolutionSettings,
        rows: int,
        exact_error: float,
        state: ArchipelagoState,
        groups: Sequence[Window] = (),
    ) -> None:
        """Each worker must hold a `Host`. Raises InputError if the state has genomes that its problem cannot run.

        With `groups`, the islands are dealt out to them in turn. Each stays on its group's rows, and only meets
        migrants of its group.
        """
        self.workers, self.settings, self.exact_error, self.state = workers, settings, exact_error, state
        self.all_rows, self.windows = Window(0, rows), plan_windows(rows, settings)
        self.groups = groups
        self._in_flight: Callable[[], list[Answer]] | None = None
        self._has_run_since_the_snapshot = False
        workers.call(Host.receive, self._deal(state.islands))
        for reports in filter(None, [state.reports, *(answer.reports for answer in state.ahead or ())]):
            workers.call(Host.check_reports, self._deal(reports))

    @property
    def window(self) -> Window:
        return self.windows[self.state.shifts]

    def search(self, budget: Budget) -> Iterator[None]:
        """Yields at each barrier, until `state.stopped_by` is set."""
        state, settings, restarts = self.state, self.settings, budget.is_to_be_spent
        while not state.stopped_by:
            if self._is_sliding() and self._must_shift(budget):
                state.shifts += 1
                state.has_room_ahead = False
            if self._is_sliding():
                self._run_epoch(budget, settings.shift_pressure, restart=False)
            else:
                self._run_epoch(budget, settings.stop_pressure, restarts)
                if state.exact_epochs >= _EPOCHS_TO_SHRINK_AN_EXACT_FIT:
                    state.stopped_by = "exact"
                elif not (restarts or state.stopped_by) and all(self._converged()):
                    state.stopped_by = "exact" if state.exact_epochs else "pressure"
            yield

    def wait(self) -> None:
        """Until no worker is busy."""
        if self._in_flight:
            self.state.ahead = self._in_flight()
            self._in_flight = None

    def pause(self) -> None:
        """Wait, and be ready to go on with another budget."""
        self.wait()
        self.state.has_room_ahead = False

    def snapshot(self) -> None:
        """Complete the state, so that a search can go on from it."""
        self.wait()
        if self._has_run_since_the_snapshot:
            parts = self.workers.call(Host.send, [None] * self.workers.workers)
            self.state.islands = {number: island for part in parts for number, island in part.items()}
            self._has_run_since_the_snapshot = False

    def harvest(self, window: Window) -> Population:
        """The best genome of each size. The islands move to that window for it."""
        return pool_fronts(self._fronts(window))

    def harvest_groups(self) -> dict[int, Population]:
        """Likewise for each group, on its own rows. One whose islands were not founded in time is left out."""
        fronts: dict[int, dict[int, Population]] = {}
        for number, front in sorted(self._fronts(None).items()):
            fronts.setdefault(number % len(self.groups), {})[number] = front
        return {group: pool_fronts(own) for group, own in fronts.items()}

    def _fronts(self, window: Window | None) -> dict[int, Population]:
        self.wait()
        parts = self.workers.call(Host.harvest, [window] * self.workers.workers)
        return {number: front for part in parts for number, front in part.items()}

    def _is_sliding(self) -> bool:
        return self.state.shifts < len(self.windows) - 1

    def _must_shift(self, budget: Budget) -> bool:
        state = self.state
        due = _BUDGET_SHARE_FOR_SLIDING * (state.shifts + 1) / (len(self.windows) - 1)
        is_late = max(budget.shares_spent(state.tallies).values()) >= due
        has_pressure = sum(self._converged()) >= min(self.settings.shift_quorum, self.settings.islands)
        return state.epochs > 0 and (has_pressure or state.exact_epochs > 0 or is_late)

    def _converged(self) -> list[bool]:
        last = self.settings.generations
        return [report.converged or report.tally.generations == last for report in self.state.reports.values()]

    def _run_epoch(self, budget: Budget, pressure_limit: float, restart: bool) -> None:
        """While no decision can be due, the next epoch is ordered before this one ends, so that no worker waits."""
        state, spent_before = self.state, budget.shares_spent(self.state.tallies)
        runs_ahead = restart and state.has_room_ahead and not state.exact_epochs
        # Two epochs in flight must not spend more than is left between them.
        share = 1 / (_EPOCHS_LEFT_TO_RUN_AHEAD - 1) if runs_ahead else 1

        def order(epoch: int) -> Callable[[], list[Answer]]:
            return self._order(budget, epoch, pressure_limit, restart, share)

        current = state.ahead.copy if state.ahead else self._in_flight or order(state.epochs)
        state.ahead = None
        self._in_flight = order(state.epochs + 1) if runs_ahead else None
        self._has_run_since_the_snapshot = True
        self._take_in(current(), budget)

        spent = budget.shares_spent(state.tallies)
        state.stopped_by = next((reason for reason, share in spent.items() if share >= 1), None)
        state.has_room_ahead = all(
            1 - share > _EPOCHS_LEFT_TO_RUN_AHEAD * (share - spent_before[reason]) for reason, share in spent.items()
        )

    def _take_in(self, answers: list[Answer], budget: Budget) -> None:
        state = self.state
        state.reports = dict(sorted(item for answer in answers for item in answer.reports.items()))
        state.seconds = budget.clock()
        state.busy_seconds += sum(answer.seconds for answer in answers) / len(answers)
        state.barrier_seconds = max(state.seconds - state.busy_seconds, 0)
        state.epochs += 1
        state.exact_epochs = state.exact_epochs + 1 if state.leader.best_error < self.exact_error else 0

    def _order(
        self, budget: Budget, epoch: int, pressure_limit: float, restart: bool, share: float
    ) -> Callable[[], list[Answer]]:
        """`share` is of what is left of the budget."""
        work = _FIRST_EPOCH_WORK * _EPOCH_GROWTH ** min(epoch, _GROWING_EPOCHS)
        common = Orders(self.window, pressure_limit, work, seconds=share * budget.seconds_left, restart=restart)
        allotted = budget.children_left(self.state.tallies, self.settings.islands, share)
        windows, immigrants = self.groups or [self.window], self._migrate(epoch)
        orders = {
            number: replace(
                common, window=windows[number % len(windows)], children=children, immigrants=immigrants.get(number)
            )
            for number, children in enumerate(allotted)
        }
        return self.workers.start(Host.run_epoch, self._deal(orders))

    def _deal(self, by_island: dict[int, Dealt]) -> list[dict[int, Dealt]]:
        hands: list[dict[int, Dealt]] = [{} for _ in range(self.workers.workers)]
        for number, item in sorted(by_island.items()):
            hands[number % len(hands)][number] = item
        return hands

    def _migrate(self, epoch: int) -> dict[int, Population]:
        settings, state, groups = self.settings, self.state, len(self.groups) or 1
        is_due = settings.migrants and not epoch % settings.migration_interval
        if not is_due or not 2 * groups <= len(state.reports) == settings.islands:
            return {}
        state.migrations += 1
        immigrants: dict[int, Population] = {}
        for group in range(groups):
            numbers = range(group, settings.islands, groups)
            elites = [state.reports[number].elites for number in numbers]
            immigrants.update(zip(numbers, route_migrants(elites, settings, state.rng), strict=True))
        return immigrants
