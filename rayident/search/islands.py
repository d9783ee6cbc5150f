"""One search by islands, as the scheduler sees it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from rayident.evolution.archipelago import Archipelago
from rayident.evolution.budget import Budget
from rayident.evolution.population import Population
from rayident.evolution.windows import Window
from rayident.search.account import Account, counts_of
from rayident.search.history import Entry
from rayident.search.progress import Progress


class Stage(NamedTuple):
    """How a search appears in the history and to a watcher."""

    name: str
    describe: Callable[[Population, Window], str]  # its best member


class IslandSearch:
    def __init__(self, archipelago: Archipelago, stage: Stage) -> None:
        self.archipelago, self.state, self.stage = archipelago, archipelago.state, stage
        self.budget = Budget(lambda: self.state.seconds)  # until the scheduler allots one

    @property
    def evaluations(self) -> int:
        return sum(tally.children for tally in self.state.tallies)

    @property
    def share_spent(self) -> float:
        """Of its own budget."""
        return max(self.budget.shares_spent(self.state.tallies).values())

    def epochs(self, account: Account, clock: Callable[[], float]) -> Iterator[None]:
        """Yields after each, when it has been entered in the account. `clock` is the run's."""
        state, window = self.state, self.archipelago.window
        leader, counts = state.leader if state.reports else None, counts_of(state)
        for _ in self.archipelago.search(self.budget):
            if leader and window != self.archipelago.window:
                account.history.name_the_best(self.stage.name, self.stage.describe(leader.best, window))
            leader, window = state.leader, self.archipelago.window
            account.history.add(self._entries(clock()))
            if state.stopped_by:
                account.history.name_the_best(self.stage.name, self.stage.describe(leader.best, window))
            account.charge(counts, counts_of(state))
            counts = counts_of(state)
            yield

    def progress(self, seconds: float, seconds_left: float | None) -> Progress:
        """Of the run. Without `seconds_left`, they are estimated if this search has an end that can be foreseen."""
        state, budget, window = self.state, self.budget, self.archipelago.window
        leader = state.leader
        if seconds_left is None and (budget.is_to_be_spent or self.archipelago.settings.generations):
            seconds_left = budget.expected_seconds_left(state.tallies)
        return Progress(
            stage=self.stage.name,
            seconds=seconds,
            seconds_left=seconds_left,
            describe_best=lambda: self.stage.describe(leader.best, window),
            window=window,
            rows=self.archipelago.all_rows.rows,
            evaluations=self.evaluations,
            rate=self.evaluations / budget.clock(),
            pressure=max(report.pressure for report in state.reports.values()),
            best_error=leader.best_error,
        )

    def _entries(self, seconds: float) -> list[Entry]:
        window = self.archipelago.window
        return [
            Entry(
                stage=self.stage.name,
                epoch=self.state.epochs,
                island=number,
                seconds=seconds,
                window_start=window.start,
                window_stop=window.stop,
                generation=report.tally.generations,
                evaluations=report.tally.children,
                pressure=report.pressure,
                best_error=report.best_error,
                diversity=report.diversity,
            )
            for number, report in self.state.reports.items()
        ]
