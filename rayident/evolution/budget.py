"""How much of a search's time, evaluations and generations is left."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rayident.evolution.island import Tally
from rayident.evolution.stopping import StopReason
from rayident.settings import Settings


@dataclass
class Budget:
    settings: Settings
    clock: Callable[[], float]  # the search's seconds so far
    is_to_be_spent: bool  # or else the search ends as soon as it has converged
    reserved_seconds: float = 0.0  # for what follows the search within its time limit

    @property
    def seconds_left(self) -> float:
        return (self.settings.time_limit or math.inf) - self.reserved_seconds - self.clock()

    def shares_spent(self, tallies: Sequence[Tally]) -> dict[StopReason, float]:
        limits = self.settings
        return {
            "evaluations": sum(tally.children for tally in tallies) / (limits.evaluations or math.inf),
            "generations": min((tally.generations for tally in tallies), default=0) / (limits.generations or math.inf),
            "time": (self.clock() + self.reserved_seconds) / (limits.time_limit or math.inf),
        }

    def expected_seconds_left(self, tallies: Sequence[Tally]) -> float | None:
        share = max(self.shares_spent(tallies).values())
        return max(self.clock() * (1 / share - 1), 0) if share else None

    def children_left(self, tallies: Sequence[Tally], share: float) -> list[float]:
        """That share of the remaining evaluations, dealt out to the islands that can still use them."""
        if not self.settings.evaluations:
            return [math.inf] * self.settings.islands
        left = self.settings.evaluations - sum(tally.children for tally in tallies)
        if len(tallies) < self.settings.islands:
            tallies = [Tally()] * self.settings.islands
        working = [number for number, tally in enumerate(tallies) if tally.generations != self.settings.generations]
        each, extra = divmod(left if share == 1 else int(share * left), len(working))
        dealt = {number: each + (turn < extra) for turn, number in enumerate(working)}
        return [dealt.get(number, 0) for number in range(len(tallies))]
