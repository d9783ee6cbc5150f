"""Workers as threads of this process. They run side by side because kernels release the GIL."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any

import psutil
import pyarrow as pa

from rayident.evolution.workers import Argument, Result, Workers


class ThreadWorkers(Workers):
    def __init__(self, threads: Sequence[ThreadPoolExecutor], residents: Sequence[Any]) -> None:
        self._threads, self._residents = threads, residents
        self._futures: list[Future[Any]] = []
        self.workers = len(residents)

    def start(
        self, job: Callable[[Any, Argument], Result], arguments: Sequence[Argument]
    ) -> Callable[[], list[Result]]:
        jobs = zip(self._threads, self._residents, arguments, strict=True)
        futures = [thread.submit(job, resident, own) for thread, resident, own in jobs]
        self._futures = [future for future in self._futures if not future.done()] + futures
        return lambda: [future.result() for future in futures]

    def release(self) -> None:
        wait([future for future in self._futures if not future.cancel()])
        self._residents = ()


class ThreadEngine:
    can_fail = False
    nodes = 1

    def __init__(self, cpus: int) -> None:
        self.cpus, self.hired = cpus, 0
        self.room: int = psutil.virtual_memory().available
        self._threads: list[ThreadPoolExecutor] = []

    @contextmanager
    def workers(self, most: int, build: Callable[[pa.Table], Any], table: pa.Table) -> Iterator[ThreadWorkers]:
        self.hired = min(most, self.cpus)
        self._threads += [ThreadPoolExecutor(1, "rayident") for _ in range(self.hired - len(self._threads))]
        workers = ThreadWorkers(self._threads[: self.hired], [build(table) for _ in range(self.hired)])
        try:
            yield workers
        finally:
            workers.release()

    def grow(self) -> bool:
        return False

    def dismiss(self) -> None:
        for thread in self._threads:
            thread.shutdown(cancel_futures=True)
