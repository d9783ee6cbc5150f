"""What each island reported, epoch by epoch, thinned so that a long run takes no more room than a short one."""

from typing import Any, NamedTuple

import pyarrow as pa

HISTORY_FORMAT = 1
MOST_ROWS = 20_000


class Entry(NamedTuple):
    stage: str  # "inputs" or "formulas"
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


class History:
    def __init__(self) -> None:
        self._epochs: list[list[Entry]] = []
        self._stride = 1

    def add(self, entries: list[Entry]) -> None:
        """Add one epoch's entries."""
        if len(self._epochs) > 1 and not self._is_kept(self._epochs[-2], self._epochs[-1], entries):
            self._epochs.pop()
        self._epochs.append(entries)
        while len(self._epochs) * len(entries) > MOST_ROWS and self._stride <= entries[0].epoch:
            self._stride *= 2
            triples = zip(self._epochs, self._epochs[1:], self._epochs[2:], strict=False)
            self._epochs[1:-1] = [triple[1] for triple in triples if self._is_kept(*triple)]

    def to_arrow(self) -> pa.Table:
        rows: list[Any] = [entry._asdict() for entries in self._epochs for entry in entries]
        types = {str: pa.string(), int: pa.int64(), float: pa.float64()}
        fields = [(name, types[kind]) for name, kind in Entry.__annotations__.items()]
        return pa.Table.from_pylist(rows, pa.schema(fields, {"format": str(HISTORY_FORMAT)}))

    def _is_kept(self, before: list[Entry], entries: list[Entry], after: list[Entry]) -> bool:
        """The epochs on both sides of a shift always stay."""
        windows = {(epoch[0].stage, epoch[0].window_start, epoch[0].window_stop) for epoch in (before, entries, after)}
        return len(windows) > 1 or entries[0].epoch % self._stride == 0
