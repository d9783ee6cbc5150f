"""How much of a search's time, evaluations and generations is left."""

import math
import time
from collections.abc import Sequence

from rayident.evolution.island import Tally
from rayident.evolution.stopping import StopReason
from rayident.settings import Settings


class Budget:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.started = time.monotonic()
        self.reserved_seconds = 0.0  # for what follows the search within its time limit

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    @property
    def seconds_left(self) -> float:
        return (self.settings.time_limit or math.inf) - self.reserved_seconds - self.seconds

    def shares_spent(self, tallies: Sequence[Tally]) -> dict[StopReason, float]:
        limits = self.settings
        return {
            "evaluations": sum(tally.children for tally in tallies) / (limits.evaluations or math.inf),
            "generations": min((tally.generations for tally in tallies), default=0) / (limits.generations or math.inf),
            "time": (self.seconds + self.reserved_seconds) / (limits.time_limit or math.inf),
        }

    def expected_seconds_left(self, tallies: Sequence[Tally]) -> float | None:
        share = max(self.shares_spent(tallies).values())
        return max(self.seconds * (1 / share - 1), 0) if share else None

    def children_left(self, tallies: Sequence[Tally]) -> list[float]:
        """What remains of the evaluations, dealt out to the islands that can still use them."""
        if not self.settings.evaluations:
            return [math.inf] * self.settings.islands
        tallies = tallies or [Tally()] * self.settings.islands
        working = [number for number, tally in enumerate(tallies) if tally.generations != self.settings.generations]
        each, extra = divmod(self.settings.evaluations - sum(tally.children for tally in tallies), len(working))
        dealt = {number: each + (turn < extra) for turn, number in enumerate(working)}
        return [dealt.get(number, 0) for number in range(len(tallies))]
