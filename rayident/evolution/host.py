"""The islands that live on one worker."""

import time
from collections.abc import Mapping
from dataclasses import replace

from rayident.evolution.island import Island, Orders, Report
from rayident.evolution.population import Population, join
from rayident.evolution.problem import Problem
from rayident.evolution.windows import Window
from rayident.settings import Settings


class Host:
    def __init__(self, problem: Problem, settings: Settings) -> None:
        self.problem, self.settings = problem, settings
        self.islands: dict[int, Island] = {}

    def run_epoch(self, orders: Mapping[int, Orders]) -> tuple[dict[int, Report], float]:
        """Each island's report, and the seconds that they took together. An island is founded by its first orders."""
        started = time.monotonic()
        reports: dict[int, Report] = {}
        for number, own in orders.items():
            if number not in self.islands:
                if reports and time.monotonic() - started > own.seconds:
                    continue
                self.islands[number] = Island(self.problem, self.settings, number, own.window)
            share = (own.seconds - (time.monotonic() - started)) / (len(orders) - len(reports))
            reports[number] = self.islands[number].run_epoch(replace(own, seconds=share))
        return reports, time.monotonic() - started

    def harvest(self, window: Window) -> dict[int, Population]:
        """Each island's best genome of each size, judged on this window."""
        for island in self.islands.values():
            island.move_to(window)
        return {number: island.archive.front for number, island in self.islands.items()}


def pool_fronts(fronts: Mapping[int, Population]) -> Population:
    """Ties go to the lower island, whichever worker hosts it."""
    return join(*(fronts[number] for number in sorted(fronts))).front()
