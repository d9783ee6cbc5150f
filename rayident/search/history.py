"""What each island reported, epoch by epoch, thinned so that a long run takes no more room than a short one."""

from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

HISTORY_FORMAT = 1
MOST_ROWS = 20_000


class Entry(NamedTuple):
    stage: str  # "inputs", "folds", "formulas", "rules" or "laws"
    epoch: int
    island: int
    seconds: float
    window_start: int
    window_stop: int
    generation: int
    evaluations: int
    pressure: float
    best_error: float
    diversity: float
    best_model: str = ""  # at the end of a window, for the island with the least error


@dataclass
class History:
    epochs: list[list[Entry]] = field(default_factory=list)
    stride: int = 1

    def add(self, entries: list[Entry]) -> None:
        """Add one epoch's entries."""
        if len(self.epochs) > 1 and not self._is_kept(self.epochs[-2], self.epochs[-1], entries):
            self.epochs.pop()
        self.epochs.append(entries)
        while len(self.epochs) * len(entries) > MOST_ROWS and self.stride <= entries[0].epoch:
            self.stride *= 2
            triples = zip(self.epochs, self.epochs[1:], self.epochs[2:], strict=False)
            self.epochs[1:-1] = [triple[1] for triple in triples if self._is_kept(*triple)]

    def name_the_best(self, stage: str, text: str) -> None:
        """Of that stage's last epoch."""
        entries = next((epoch for epoch in reversed(self.epochs) if epoch[0].stage == stage), self.epochs[-1])
        place = min(range(len(entries)), key=lambda index: entries[index].best_error)
        entries[place] = entries[place]._replace(best_model=text)

    def to_arrow(self) -> pa.Table:
        entries = [entry for epoch in self.epochs for entry in epoch]
        types = {str: "string", int: "int64", float: "float64"}
        columns = {
            name: pa.array([entry[place] for entry in entries], types[kind])
            for place, (name, kind) in enumerate(Entry.__annotations__.items())
        }
        return pa.table(columns, metadata={"format": str(HISTORY_FORMAT)})

    def _is_kept(self, before: list[Entry], entries: list[Entry], after: list[Entry]) -> bool:
        """The epochs on both sides of a shift always stay."""
        windows = {(epoch[0].stage, epoch[0].window_start, epoch[0].window_stop) for epoch in (before, entries, after)}
        return len(windows) > 1 or any(entry.best_model for entry in entries) or entries[0].epoch % self.stride == 0
