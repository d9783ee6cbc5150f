"""What a search tells a watcher while it runs."""

from collections.abc import Callable
from typing import NamedTuple


class Progress(NamedTuple):
    stage: str
    seconds: float
    seconds_left: float | None
    describe_best: Callable[[], str]  # takes a few milliseconds
    # The rest is there while islands are at work.
    window: tuple[int, int] | None = None
    rows: int = 0
    evaluations: int = 0
    rate: float = 0.0  # evaluations a second
    pressure: float = 0.0  # the highest of all islands
    best_error: float = 0.0  # on this window: the share of the target's variance that is left, or the paper's R


Watcher = Callable[[Progress], object]
