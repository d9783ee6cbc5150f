"""What the archipelago needs from the place where its islands run."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

Argument = TypeVar("Argument")
Result = TypeVar("Result")


class Workers(Protocol):
    """Each worker holds one object, its resident, from call to call."""

    workers: int

    def call(self, job: Callable[[Any, Argument], Result], arguments: Sequence[Argument]) -> list[Result]:
        """Run `job(resident, argument)` on all workers at once, each with its own argument, and wait for all."""
