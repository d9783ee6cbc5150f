"""What every engine offers, and the choice between them."""

import gc
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Protocol

import pyarrow as pa

from rayident.engines.interrupts import Interrupts
from rayident.engines.threads import ThreadEngine
from rayident.errors import InputError
from rayident.evolution.workers import Workers
from rayident.settings.running import MachineSettings


class Engine(Protocol):
    cpus: int  # that workers could have
    room: int  # bytes for a table
    can_fail: bool  # without this process
    hired: int  # the workers in use
    nodes: int  # that they are on

    def workers(self, most: int, build: Callable[[pa.Table], Any], table: pa.Table) -> AbstractContextManager[Workers]:
        """Workers that share one `table` in memory. Each holds what `build` makes of it.

        Several may be open at once. They are then the same threads or actors, which take their jobs in turn.
        """

    def grow(self) -> bool:
        """True if there would now be more workers."""


def check_room(engine: Engine, rows: int, candidates: int, needed: int) -> None:
    if needed > engine.room:
        place = "memory that is free" if isinstance(engine, ThreadEngine) else "smallest object store of the Ray nodes"
        raise InputError(
            f"{rows:,} rows of {candidates:,} candidates need {needed / 1e6:,.0f} MB, but the {place} has "
            f"{engine.room / 1e6:,.0f} MB. Use fewer columns or lags, or lower the setting search_rows."
        )


def local_cpus(settings: MachineSettings) -> int:
    import joblib  # it counts affinity and container limits, which Python and Ray do not

    return settings.workers or joblib.cpu_count()


@contextmanager
def open_engine(settings: MachineSettings, interrupts: Interrupts) -> Iterator[Engine]:
    if settings.engine == "threads":
        threads = ThreadEngine(local_cpus(settings))
        try:
            yield threads
        finally:
            threads.dismiss()
        return

    from rayident.engines.ray.connection import connected

    with connected(settings.address, local_cpus(settings)) as is_private:
        # These import Ray, which must wait for the connection's settings.
        from rayident.engines.ray.actors import RayEngine
        from rayident.engines.ray.calls import Waiter
        from rayident.engines.ray.nodes import Nodes

        engine = RayEngine(Nodes(is_private), settings.workers, Waiter(settings.worker_timeout, interrupts), interrupts)
        thresholds = gc.get_threshold()
        gc.set_threshold(1_000_000)  # or many islands' reports would set off a walk over all objects in every epoch
        try:
            yield engine
        finally:
            gc.set_threshold(*thresholds)
            engine.dismiss()
