"""What a search tells a watcher while it runs."""

from collections.abc import Callable
from typing import NamedTuple


class Progress(NamedTuple):
    seconds: float
    seconds_left: float | None
    evaluations: int
    window: tuple[int, int]
    rows: int
    pressure: float  # the highest of all islands
    best_error: float  # the share of the target's variance that is left on this window
    describe_best: Callable[[], str]  # takes a few milliseconds


Watcher = Callable[[Progress], object]
