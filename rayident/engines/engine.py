"""What every engine offers, and the choice between them."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Protocol

import pyarrow as pa

from rayident.engines.threads import ThreadEngine
from rayident.errors import InputError
from rayident.evolution.workers import Workers
from rayident.settings import Settings


class Engine(Protocol):
    cpus: int  # that are free for workers
    nodes: int
    room: int  # bytes for a table

    def workers(self, count: int, build: Callable[[pa.Table], Any], table: pa.Table) -> AbstractContextManager[Workers]:
        """Start workers that share one `table` in memory. Each holds what `build` makes of it."""


def check_room(engine: Engine, rows: int, candidates: int, needed: int) -> None:
    if needed > engine.room:
        place = "memory that is free" if isinstance(engine, ThreadEngine) else "smallest object store of the Ray nodes"
        raise InputError(
            f"{rows:,} rows of {candidates:,} candidates need {needed / 1e6:,.0f} MB, but the {place} has "
            f"{engine.room / 1e6:,.0f} MB. Use fewer columns or lags, or lower the setting search_rows."
        )


def local_cpus(settings: Settings) -> int:
    import joblib  # it counts affinity and container limits, which Python and Ray do not

    return settings.workers or joblib.cpu_count()


@contextmanager
def open_engine(settings: Settings) -> Iterator[Engine]:
    if settings.engine == "threads":
        yield ThreadEngine(local_cpus(settings))
        return

    from rayident.engines.ray.connection import connected

    with connected(settings.address, local_cpus(settings)):
        from rayident.engines.ray.actors import RayEngine  # imports Ray, which must wait for the connection's settings

        yield RayEngine()
