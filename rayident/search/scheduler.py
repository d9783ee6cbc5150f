"""The only owner of a run's clock and budget.

It allots counted work, and only at barriers. So a run that is limited by evaluations is the same on any engine, with
any number of workers, and after any kill.
"""

import functools
import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import pyarrow as pa

from rayident.engines.engine import Engine
from rayident.evolution.archipelago import Archipelago
from rayident.evolution.budget import Budget
from rayident.evolution.workers import Workers
from rayident.search.account import Account
from rayident.search.islands import IslandSearch, Stage
from rayident.search.progress import Progress
from rayident.search.shares import MOST_FOR_THE_FINISH, Mark
from rayident.search.strategy import Barrier, Barriers
from rayident.settings.running import BudgetSettings

_LEAST_SECONDS = 1e-3  # a search that is late still founds an island, and so has something to hand over


class Scheduler:
    def __init__(self, account: Account, limits: BudgetSettings, engine: Engine) -> None:
        self.account, self.limits, self._engine = account, limits, engine
        self._running_since: float | None = None
        self._open: list[IslandSearch] = []

    @property
    def seconds(self) -> float:
        """The run's clock."""
        running = 0 if self._running_since is None else time.monotonic() - self._running_since
        return self.account.seconds + running

    @property
    def share_spent(self) -> float:
        evaluations = self.account.evaluations / (self.limits.evaluations or math.inf)
        return max(evaluations, self.seconds / (self.limits.time_limit or math.inf))

    def has_time(self, share: float, beyond: float = 0.0) -> bool:
        """Until that share of the time limit, `beyond` so many seconds that are spoken for."""
        return self.seconds + beyond < share * (self.limits.time_limit or math.inf)

    @contextmanager
    def clock(self, runs: bool) -> Iterator[None]:
        """Start or stop the clock for a while. It stands for preparing tables and hiring workers."""
        ran = self._running_since is not None
        self._set_clock(runs)
        try:
            yield
        finally:
            self._set_clock(ran)

    @contextmanager
    def workers(self, most: int, build: Callable[[pa.Table], Any], table: pa.Table) -> Iterator[Workers]:
        """As the engine gives them."""
        with ExitStack() as stack:
            with self.clock(runs=False):
                workers = stack.enter_context(self._engine.workers(most, build, table))
            yield workers

    @contextmanager
    def open(self, archipelago: Archipelago, stage: Stage) -> Iterator[IslandSearch]:
        """While it is open, its islands are part of every snapshot."""
        search = IslandSearch(archipelago, stage)
        self._open.append(search)
        try:
            yield search
        finally:
            self._open.remove(search)

    def run(self, searches: Sequence[IslandSearch], until: Mark, spends_it: bool = True) -> Barriers:
        """Allot them equal parts of what is left up to the mark, and run their epochs in turn.

        Unless it `spends_it`, a search ends as soon as it has converged. To stop early, close the barriers; a search
        can then be run again later.
        """
        evaluations = self._evaluations_for_each(searches, until.evaluations)
        seconds = (until.time * (self.limits.time_limit or math.inf) - self.seconds) / len(searches)
        for search in searches:
            search.budget = Budget(
                clock=functools.partial(self._own_seconds, search.state.seconds, self.seconds, len(searches)),
                seconds=max(search.state.seconds + seconds, _LEAST_SECONDS),
                evaluations=evaluations,
                generations=search.archipelago.settings.generations or math.inf,
                is_to_be_spent=spends_it and self.limits.has_budget,
            )
        return self._in_turn(searches)

    def reserve(self, search: IslandSearch, seconds: float) -> None:
        """End it so much earlier, to finish its models within the time limit."""
        search.budget.reserved_seconds = min(seconds, MOST_FOR_THE_FINISH * (self.limits.time_limit or 0))

    def barrier(self, doing: str, describe: Callable[[], str]) -> Barrier:
        """For work outside the islands."""
        return Barrier(lambda: Progress(doing, self.seconds, self._seconds_left, describe))

    def wait(self) -> None:
        """Until no worker is busy."""
        for search in self._open:
            search.archipelago.wait()

    def snapshot(self) -> None:
        """Bring the account and the states of all open searches up to date."""
        for search in self._open:
            search.archipelago.snapshot()
        self._set_clock(self._running_since is not None)

    def _in_turn(self, searches: Sequence[IslandSearch]) -> Barriers:
        turns = deque((search, search.epochs(self.account, lambda: self.seconds)) for search in searches)
        while turns:
            search, epochs = turns.popleft()
            if search.state.stopped_by:
                continue
            next(epochs)
            turns.append((search, epochs))
            are_all_stopped = all(each.state.stopped_by for each in searches)
            yield Barrier(functools.partial(self._progress, search), ends_a_part=are_all_stopped)

    def _evaluations_for_each(self, searches: Sequence[IslandSearch], share: float) -> float:
        """Counted from their founding, so it does not depend on when it is asked."""
        if not self.limits.evaluations:
            return math.inf
        of_others = self.account.evaluations - sum(search.evaluations for search in searches)
        return max(int(share * self.limits.evaluations - of_others) // len(searches), 1)

    def _own_seconds(self, before: float, since: float, searches: int) -> float:
        return before + (self.seconds - since) / searches

    def _progress(self, search: IslandSearch) -> Progress:
        return search.progress(self.seconds, self._seconds_left)

    @property
    def _seconds_left(self) -> float | None:
        """None unless time is the only limit."""
        limit = self.limits.time_limit
        return max(limit - self.seconds, 0) if limit and not self.limits.evaluations else None

    def _set_clock(self, runs: bool) -> None:
        self.account.seconds = self.seconds
        self._running_since = time.monotonic() if runs else None
