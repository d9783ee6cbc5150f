"""One actor for each CPU, all mapping the same table from the object store."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import ray
from threadpoolctl import threadpool_limits

from rayident.errors import InputError, RunError
from rayident.evolution.workers import Argument, Result


class Worker:
    def settle(self, build: Callable[[pa.Table], Any], table: pa.Table) -> None:
        self.resident = build(table)
        threadpool_limits(1, "blas")  # as in the driver

    def run(self, job: Callable[[Any, Argument], Result], argument: Argument) -> Result:
        return job(self.resident, argument)


class RayWorkers:
    def __init__(self, actors: Sequence[Any]) -> None:
        self._actors = actors
        self.workers = len(actors)

    def call(self, job: Callable[[Any, Argument], Result], arguments: Sequence[Argument]) -> list[Result]:
        return _gather([actor.run.remote(job, own) for actor, own in zip(self._actors, arguments, strict=True)])


class RayEngine:
    def __init__(self) -> None:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        self.nodes = sum("CPU" in resources for resources in nodes)
        self.room = int(min(resources["object_store_memory"] for resources in nodes))
        self.cpus = int(ray.available_resources().get("CPU", 0))
        if not self.cpus:
            raise RunError("The Ray cluster has no free CPU. Wait for its other jobs, or add a node.")

    @contextmanager
    def workers(self, count: int, build: Callable[[pa.Table], Any], table: pa.Table) -> Iterator[RayWorkers]:
        actors: list[Any] = [ray.remote(Worker).options(num_cpus=1).remote() for _ in range(count)]
        try:
            shared = ray.put(table)
            _gather([actor.settle.remote(build, shared) for actor in actors])
            yield RayWorkers(actors)
        finally:
            for actor in actors:
                ray.kill(actor)


def _gather(calls: list[Any]) -> list[Any]:
    try:
        return ray.get(calls)
    except ray.exceptions.RayError as error:
        if isinstance(cause := getattr(error, "cause", None), InputError | RunError):
            raise cause from None
        raise RunError(f"A Ray worker failed: {str(cause or error).strip().splitlines()[0]}") from error
