"""Workers as threads of this process. They run side by side because kernels release the GIL."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import psutil
import pyarrow as pa

from rayident.evolution.workers import Argument, Result


class ThreadWorkers:
    def __init__(self, pool: ThreadPoolExecutor, residents: Sequence[Any]) -> None:
        self._pool, self._residents = pool, residents
        self.workers = len(residents)

    def call(self, job: Callable[[Any, Argument], Result], arguments: Sequence[Argument]) -> list[Result]:
        return list(self._pool.map(job, self._residents, arguments))


@dataclass
class ThreadEngine:
    cpus: int
    nodes: int = 1
    room: int = field(default_factory=lambda: psutil.virtual_memory().available)

    @contextmanager
    def workers(self, count: int, build: Callable[[pa.Table], Any], table: pa.Table) -> Iterator[ThreadWorkers]:
        with ThreadPoolExecutor(count, "rayident") as pool:
            yield ThreadWorkers(pool, [build(table) for _ in range(count)])
