"""Workers as threads of this process. They run side by side because kernels release the GIL."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import psutil
import pyarrow as pa

from rayident.evolution.workers import Argument, Result, Workers


class ThreadWorkers(Workers):
    def __init__(self, residents: Sequence[Any]) -> None:
        self.threads = [(ThreadPoolExecutor(1, "rayident"), resident) for resident in residents]
        self.workers = len(residents)

    def start(
        self, job: Callable[[Any, Argument], Result], arguments: Sequence[Argument]
    ) -> Callable[[], list[Result]]:
        pairs = zip(self.threads, arguments, strict=True)
        futures = [thread.submit(job, resident, own) for (thread, resident), own in pairs]
        return lambda: [future.result() for future in futures]


@dataclass
class ThreadEngine:
    cpus: int
    nodes: int = 1
    room: int = field(default_factory=lambda: psutil.virtual_memory().available)
    hired: int = 0
    can_fail: bool = False

    @contextmanager
    def workers(self, most: int, build: Callable[[pa.Table], Any], table: pa.Table) -> Iterator[ThreadWorkers]:
        self.hired = min(most, self.cpus)
        workers = ThreadWorkers([build(table) for _ in range(self.hired)])
        try:
            yield workers
        finally:
            for thread, _ in workers.threads:
                thread.shutdown(cancel_futures=True)

    def grow(self) -> bool:
        return False
