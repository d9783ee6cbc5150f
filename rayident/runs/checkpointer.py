"""Keep a run's last checkpoint: in memory, to recover from lost workers, and in its folder if it has one."""

import gc
import logging
from pathlib import Path

from rayident.evolution.packing import pack, unpack
from rayident.runs import folder
from rayident.runs.checkpoints import write_checkpoint
from rayident.runs.result import Result
from rayident.runs.state import RunState

log = logging.getLogger(__name__)


class Checkpointer:
    def __init__(self, out: Path | None, state: RunState) -> None:
        self.out, self._packed = out, pack(state)
        self.checkpoints = 0
        self.shown: Result | None = None
        self._is_failing = False
        if out:
            folder.begin(out, state.settings, self._packed)

    def keep(self, state: RunState, preview: Result | None) -> None:
        """A disk that is full now may not be later, so the search goes on."""
        self._packed, self.shown = pack(state), preview or self.shown
        self.checkpoints += 1
        gc.collect(1)  # on Ray, Python seldom does so by itself
        if not self.out:
            return
        try:
            write_checkpoint(self.out, self._packed)
            if preview:
                folder.save(self.out, preview, state.account.history)
            self._is_failing = False
        except OSError as error:
            if not self._is_failing:
                log.warning("Cannot save in %s: %s. The last good checkpoint stays.", self.out, error.strerror or error)
            self._is_failing = True

    def restore(self) -> RunState:
        return unpack(self._packed, RunState)
