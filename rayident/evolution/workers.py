"""What the archipelago needs from the place where its islands run."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol, TypeVar, cast

Argument = TypeVar("Argument")
Result = TypeVar("Result")
Items = TypeVar("Items", bound=Sequence[Any])


class Workers(Protocol):
    """Each worker holds one object, its resident, from call to call."""

    workers: int

    def start(
        self, job: Callable[[Any, Argument], Result], arguments: Sequence[Argument]
    ) -> Callable[[], list[Result]]:
        """Queue `job(resident, argument)` on all workers, each with its own argument. Call the outcome to wait."""

    def call(self, job: Callable[[Any, Argument], Result], arguments: Sequence[Argument]) -> list[Result]:
        return self.start(job, arguments)()


def ordered_map(workers: Workers, job: Callable[[Any, Argument], Result], chunks: Sequence[Argument]) -> list[Result]:
    """`job(resident, chunk)` for each chunk in turn, dealt out over the workers."""
    count = workers.workers
    answers = workers.call(partial(_for_each, job), [chunks[first::count] for first in range(count)])
    return [answers[index % count][index // count] for index in range(len(chunks))]


def chunks_of(items: Items, size: int) -> list[Items]:
    return [cast(Items, items[start : start + size]) for start in range(0, len(items), size)]


def _for_each(job: Callable[[Any, Argument], Result], resident: Any, chunks: Sequence[Argument]) -> list[Result]:
    return [job(resident, chunk) for chunk in chunks]
