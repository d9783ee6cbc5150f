"""The islands that live on one worker."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from rayident.errors import InputError
from rayident.evolution.island import Island, IslandState, Orders, Report
from rayident.evolution.packing import pack, unpack
from rayident.evolution.population import Population, join
from rayident.evolution.problem import Problem
from rayident.evolution.windows import Window
from rayident.settings.evolution import IslandSettings


class Answer(NamedTuple):
    reports: dict[int, Report]
    seconds: float  # that the islands took together


class Host:
    def __init__(self, problem: Problem, settings: IslandSettings) -> None:
        self.problem, self.settings = problem, settings
        self.islands: dict[int, Island] = {}

    def run_epoch(self, orders: Mapping[int, Orders]) -> Answer:
        """An island is founded by its first orders."""
        started = time.monotonic()
        reports: dict[int, Report] = {}
        for number, own in orders.items():
            if number not in self.islands:
                if reports and time.monotonic() - started > own.seconds:
                    continue
                self.islands[number] = Island(self.problem, self.settings).found(number, own.window)
            share = (own.seconds - (time.monotonic() - started)) / (len(orders) - len(reports))
            reports[number] = self.islands[number].run_epoch(replace(own, seconds=share))
        return Answer(reports, time.monotonic() - started)

    def send(self, _: None) -> dict[int, bytes]:
        return {number: pack(island) for number, island in self.islands.items()}

    def receive(self, islands: Mapping[int, bytes]) -> None:
        """Raises InputError if one has a genome that the problem cannot run."""
        self.islands = {}
        for number, packed in islands.items():
            state = unpack(packed, IslandState)
            self._check([state.population, state.archive.front, *state.offspring], state.window)
            self.islands[number] = Island(self.problem, self.settings).restore(state)

    def check_reports(self, reports: Mapping[int, Report]) -> None:
        """Stored ones, whose elites will migrate."""
        for report in reports.values():
            self._check([report.elites, report.best], None)

    def _check(self, groups: list[Population], window: Window | None) -> None:
        for group in groups:
            is_whole = len(group.genomes) == len(group.sizes) == len(group.keys) == len(group.rung_errors)
            if not (is_whole and self.problem.can_run(group, window)):
                raise InputError("The checkpoint has a genome that does not fit its run, so it cannot be resumed.")

    def harvest(self, window: Window | None) -> dict[int, Population]:
        """Each island's best genome of each size, judged on this window, or else on its own."""
        for island in self.islands.values():
            island.move_to(window or island.window)
        return {number: island.archive.front for number, island in self.islands.items()}


def pool_fronts(fronts: Mapping[int, Population]) -> Population:
    """Ties go to the lower island, whichever worker hosts it."""
    return join(*(fronts[number] for number in sorted(fronts))).front()
