"""Let a search reach its next barrier and save, instead of dying where a signal or a deadline finds it."""

import math
import signal
import threading
import time
from types import FrameType
from typing import Any, Self


class Interrupts:
    """Notes the first SIGINT, SIGTERM or SIGHUP. A second one acts at once. A program's own handlers are left alone."""

    def __init__(self, deadline: float | None = None) -> None:
        """`deadline` is in seconds since 1970."""
        self.received: int | None = None
        self._deadline = deadline or math.inf
        self._replaced: dict[int, Any] = {}

    @property
    def seconds_to_deadline(self) -> float:
        return self._deadline - time.time()

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
                    self._replaced[number] = signal.signal(number, self._note)
        return self

    def __exit__(self, *_: object) -> None:
        while self._replaced:
            signal.signal(*self._replaced.popitem())

    def _note(self, number: int, _: FrameType | None) -> None:
        """A closing terminal and its shell may each send SIGHUP, so that one is never a second signal."""
        self.received = self.received or number
        for other in self._replaced.keys() - {signal.SIGHUP}:
            signal.signal(other, self._replaced.pop(other))
