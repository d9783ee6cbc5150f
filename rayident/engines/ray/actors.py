"""One actor for each CPU, all mapping the same table from the object store."""

import itertools
import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import ray
from threadpoolctl import threadpool_limits

from rayident.engines.interrupts import Interrupts
from rayident.engines.ray.calls import Waiter, answered
from rayident.engines.ray.nodes import Nodes
from rayident.errors import WorkersLost
from rayident.evolution.workers import Argument, Result, Workers

_SECONDS_TO_SETTLE = 600  # may include compiling
_SECONDS_FOR_STRAGGLERS = 10  # longer would hold up a run, and shorter lose slow actors
_SECONDS_BETWEEN_LOOKS = 0.5
_LOOKS_BEFORE_SAYING_SO = 4

log = logging.getLogger(__name__)


class Worker:
    """It holds a resident for each search that is open."""

    def __init__(self) -> None:
        self._residents: dict[int, Any] = {}

    def settle(self, key: int, build: Callable[[pa.Table], Any], table: pa.Table) -> None:
        self._residents[key] = build(table)
        threadpool_limits(1, "blas")  # as in the driver

    def release(self, key: int) -> None:
        self._residents.pop(key, None)

    def run(self, key: int, job: Callable[[Any, Argument], Result], argument: Argument) -> Result:
        return job(self._residents[key], argument)

    def node(self) -> str:
        return ray.get_runtime_context().get_node_id()


class RayWorkers(Workers):
    def __init__(self, actors: Sequence[Any], key: int, gather: Callable[[list[Any]], list[Any]]) -> None:
        self._actors, self._key, self._gather = actors, key, gather
        self.workers = len(actors)

    def start(
        self, job: Callable[[Any, Argument], Result], arguments: Sequence[Argument]
    ) -> Callable[[], list[Result]]:
        calls = [actor.run.remote(self._key, job, own) for actor, own in zip(self._actors, arguments, strict=True)]
        return lambda: self._gather(calls)


class RayEngine:
    can_fail = True

    def __init__(self, nodes: Nodes, most_workers: int | None, waiter: Waiter, interrupts: Interrupts) -> None:
        self._nodes, self._waiter, self._interrupts = nodes, waiter, interrupts
        self._actors: dict[Any, str] = {}  # and the node of each
        self._most = most_workers or math.inf
        self._wanted = 0
        self._keys, self._open_searches = itertools.count(), 0
        self.cpus = int(min(max(nodes.total("CPU"), 1), self._most))
        self.room = nodes.smallest_store()
        self.nodes = self.hired = 0

    @contextmanager
    def workers(self, most: int, build: Callable[[pa.Table], Any], table: pa.Table) -> Iterator[RayWorkers]:
        wanted = int(min(most, self._most))
        if not self._open_searches:
            self._wanted = wanted
            self._staff()
        elif wanted > self._wanted:  # the actors may be busy, and so must not be given up for their silence
            self._wanted = wanted
            self._hire()
        actors, key = list(self._actors)[:wanted], next(self._keys)
        self.hired, self.nodes = len(actors), len({self._actors[actor] for actor in actors})
        self._open_searches += 1
        try:
            shared = ray.put(table)
            self._gather([actor.settle.remote(key, build, shared) for actor in actors], _SECONDS_TO_SETTLE)
            yield RayWorkers(actors, key, self._gather)
        finally:
            self._open_searches -= 1
            for actor in actors:
                actor.release.remote(key)

    def grow(self) -> bool:
        """Take the CPUs that have come free. True if there were any."""
        return self._hire() > 0

    def dismiss(self) -> None:
        self._keep({})

    def _gather(self, calls: list[Any], least_patience: float = 0) -> list[Any]:
        try:
            return self._waiter.gather(calls, least_patience)
        except WorkersLost as loss:
            if loss.is_out_of_memory:
                self._most = max(len(calls) - 1, 1)
            raise

    def _staff(self) -> None:
        """Keep the actors that still answer and add what is free. Wait if that makes none."""
        before = len(self._actors)
        alive = answered({actor: actor.node.remote() for actor in self._actors}, _SECONDS_FOR_STRAGGLERS)
        self._keep(dict(list(alive.items())[: self._wanted]))
        if len(self._actors) < before:
            time.sleep(_SECONDS_BETWEEN_LOOKS)  # for the cluster to count their CPUs as free
        looks = 0
        while not (self._hire() or self._actors):
            if self._interrupts.received or self._interrupts.seconds_to_deadline < _SECONDS_FOR_STRAGGLERS:
                raise WorkersLost("no CPU of the Ray cluster came free")
            if (looks := looks + 1) == _LOOKS_BEFORE_SAYING_SO:
                total = self._nodes.total("CPU")
                log.warning("Waiting for a free CPU: all %d of the Ray cluster's usable CPUs are taken.", total)
            time.sleep(_SECONDS_BETWEEN_LOOKS)

    def _hire(self) -> int:
        """Another job may take a free CPU first, and an actor without one would wait for ever."""
        count = min(int(ray.available_resources().get("CPU", 0)), self._wanted - len(self._actors))
        if count <= 0 or not (places := self._nodes.usable()):
            return 0
        if (count := min(count, self._nodes.total("CPU") - len(self._actors))) <= 0:
            return 0
        # Ray would otherwise keep a record of every call.
        options: dict[str, Any] = {"num_cpus": 1, "enable_task_events": False, "label_selector": places}
        kind: Any = ray.remote(Worker).options(**options)
        actors, began = [kind.remote() for _ in range(count)], time.monotonic()
        started = answered({actor: actor.node.remote() for actor in actors}, _SECONDS_FOR_STRAGGLERS)
        kept, self._actors = self._actors | started, self._actors | dict.fromkeys(actors, "")
        self._keep(kept)
        if not kept and time.monotonic() - began < _SECONDS_FOR_STRAGGLERS:
            raise WorkersLost("the workers died as they started")
        return len(started)

    def _keep(self, actors: dict[Any, str]) -> None:
        for actor in self._actors.keys() - actors.keys():
            ray.kill(actor)
        self._actors = actors
