"""Wait for Ray's calls, but never for ever."""

import time
from collections.abc import Mapping
from typing import Any, TypeVar

import ray
from ray import exceptions

from rayident.engines.interrupts import Interrupts
from rayident.errors import InputError, RunError, WorkersLost

Key = TypeVar("Key")

_TICK = 0.25  # seconds; counting ticks, unlike reading the clock, is not misled by a laptop's sleep
_TIMES_THE_LONGEST_WAIT = 10
_SECONDS_TO_LEAVE = 2
_PATIENCE_FOR_THE_FIRST = 3  # times that for the others


class Waiter:
    def __init__(self, patience: float, interrupts: Interrupts) -> None:
        self._patience, self._interrupts = patience, interrupts

    def gather(self, calls: list[Any], least_patience: float = 0) -> list[Any]:
        """The results in order. It ends at the first failure, without waiting for the other calls."""
        patience, waited = max(self._patience, least_patience), 0.0
        while True:
            try:
                results = ray.get(calls, timeout=_TICK)
                break
            except exceptions.GetTimeoutError:
                waited += _TICK
            except exceptions.RayError as error:
                raise _translated(error) from None
            if self._interrupts.seconds_to_deadline < _SECONDS_TO_LEAVE:
                raise WorkersLost("the workers did not answer before the deadline")
            if waited > patience:
                self._patience *= 2  # in case the work is only slow
                raise WorkersLost(f"a worker has not answered for {patience:.0f} s")
        if not least_patience:
            self._patience = max(self._patience, _TIMES_THE_LONGEST_WAIT * waited)
        return results


def answered(calls: Mapping[Key, Any], patience: float) -> dict[Key, Any]:
    """The results of the calls that succeed, until none has ended for so many seconds."""
    waiting, results = list(calls.values()), {}
    give_up = time.monotonic() + _PATIENCE_FOR_THE_FIRST * patience
    while waiting and time.monotonic() < give_up:
        ended, waiting = ray.wait(waiting, num_returns=len(waiting), timeout=_TICK)
        for call in ended:
            give_up = time.monotonic() + patience
            try:
                results[call] = ray.get(call)
            except exceptions.RayTaskError as error:
                raise _translated(error) from None
            except exceptions.RayError:
                continue
    return {key: results[call] for key, call in calls.items() if call in results}


def _translated(error: exceptions.RayError) -> Exception:
    cause = getattr(error, "cause", None)
    if isinstance(error, exceptions.OutOfMemoryError) or isinstance(cause, MemoryError):
        return WorkersLost("a worker ran out of memory", is_out_of_memory=True)
    if isinstance(cause, InputError | RunError):
        return cause
    if isinstance(error, exceptions.RayTaskError) and not isinstance(cause, exceptions.RayError):
        return RunError(f"A Ray worker failed: {str(cause).strip() or repr(cause)}".splitlines()[0])
    return WorkersLost("a node was lost" if "node has died" in str(error) else "a worker died")
