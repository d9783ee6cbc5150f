"""How much of one search's time, evaluations and generations is left."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rayident.evolution.island import Tally
from rayident.evolution.stopping import StopReason


@dataclass
class Budget:
    """What the islands may spend in all, counted from their founding. A limit that is not set is infinite."""

    clock: Callable[[], float]  # their seconds so far
    seconds: float = math.inf
    evaluations: float = math.inf
    generations: float = math.inf
    is_to_be_spent: bool = False  # or else the search ends as soon as it has converged
    reserved_seconds: float = 0.0  # for what follows the search within its time

    @property
    def seconds_left(self) -> float:
        return self.seconds - self.reserved_seconds - self.clock()

    def shares_spent(self, tallies: Sequence[Tally]) -> dict[StopReason, float]:
        return {
            "evaluations": sum(tally.children for tally in tallies) / self.evaluations,
            "generations": min((tally.generations for tally in tallies), default=0) / self.generations,
            "time": (self.clock() + self.reserved_seconds) / self.seconds,
        }

    def expected_seconds_left(self, tallies: Sequence[Tally]) -> float | None:
        share = max(self.shares_spent(tallies).values())
        return max(self.clock() * (1 / share - 1), 0) if share else None

    def children_left(self, tallies: Sequence[Tally], islands: int, share: float) -> list[float]:
        """That share of the remaining evaluations, dealt out to the islands that can still use them."""
        if self.evaluations == math.inf:
            return [math.inf] * islands
        left = int(self.evaluations) - sum(tally.children for tally in tallies)
        if len(tallies) < islands:
            tallies = [Tally()] * islands
        working = [number for number, tally in enumerate(tallies) if tally.generations != self.generations]
        each, extra = divmod(left if share == 1 else int(share * left), len(working))
        dealt = {number: each + (turn < extra) for turn, number in enumerate(working)}
        return [dealt.get(number, 0) for number in range(islands)]
