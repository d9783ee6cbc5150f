"""The islands that live on one worker."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from rayident.evolution.island import Island, IslandState, Orders, Report
from rayident.evolution.population import Population, join
from rayident.evolution.problem import Problem
from rayident.evolution.windows import Window
from rayident.packing import pack, unpack
from rayident.settings import Settings


class Answer(NamedTuple):
    reports: dict[int, Report]
    seconds: float  # that the islands took together


class Host:
    def __init__(self, problem: Problem, settings: Settings) -> None:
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
        self.islands = {
            number: Island(self.problem, self.settings).restore(unpack(packed, IslandState))
            for number, packed in islands.items()
        }

    def harvest(self, window: Window) -> dict[int, Population]:
        """Each island's best genome of each size, judged on this window."""
        for island in self.islands.values():
            island.move_to(window)
        return {number: island.archive.front for number, island in self.islands.items()}


def pool_fronts(fronts: Mapping[int, Population]) -> Population:
    """Ties go to the lower island, whichever worker hosts it."""
    return join(*(fronts[number] for number in sorted(fronts))).front()
