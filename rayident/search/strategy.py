"""What every strategy of search offers to whoever drives it."""

from collections.abc import Callable, Generator
from typing import NamedTuple, Protocol, TypeVar

from rayident.search.progress import Progress

Found = TypeVar("Found", covariant=True)


class Barrier(NamedTuple):
    """A point at which a strategy's state is whole, so that the run can be saved, shown or halted."""

    progress: Callable[[], Progress] | None = None
    ends_a_part: bool = False  # then it is saved, since what follows cannot be undone


Barriers = Generator[Barrier, None, None]


class Strategy(Protocol[Found]):
    """It is built on its saved state, and goes on from there. It asks the scheduler for all time and evaluations."""

    def advance(self) -> Barriers:
        """Search to the end. Whoever drives it may close it at any barrier."""

    def findings(self, is_last: bool) -> Found:
        """At a barrier, or after the end. Unless they are the last, they are quick and leave the search as it is."""
