"""A run before it starts, with everything checked that can be checked without a search."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from rayident import defaults
from rayident.data.dataset import Dataset, prepare
from rayident.errors import InputError
from rayident.runs.result import RowCounts
from rayident.settings import Command, Settings
from rayident.steering import resolve_steering


class Plan(NamedTuple):
    command: Command
    dataset: Dataset
    settings: Settings
    sources: list[str]  # the data files; none if a table came from memory

    @classmethod
    def of(cls, command: Command, data: Any, settings: Settings) -> "Plan":
        if command == "fit" and settings.target_lags:
            raise InputError("fit cannot use the target's lags. Only select takes target_lags.")
        settings = defaults.for_command(settings, command)
        dataset, sources = prepare(data, settings), data if isinstance(data, list | tuple) else [data]
        are_files = all(isinstance(source, str | os.PathLike) for source in sources)
        paths = [str(Path(source).absolute()) for source in sources if are_files]
        return cls(command, dataset, resolve_steering(defaults.for_dataset(settings, dataset), dataset), paths)

    @property
    def selects(self) -> bool:
        return self.settings.select == "on"

    @property
    def rows(self) -> RowCounts:
        data = self.dataset
        used = {"train": len(data.train), "validation": len(data.validation), "test": len(data.test)}
        return RowCounts(**used, unused=data.train.table.rows - sum(used.values()))

    def table_size(self) -> tuple[int, int, int]:
        """The rows, candidates and bytes of the first search's table."""
        from rayident.data.search_table import table_bytes
        from rayident.data.selection_table import rows_to_select_on

        rows, candidates = len(self.dataset.searched), len(self.dataset.candidates.variables)
        rows = rows_to_select_on(rows, candidates) if self.selects else rows
        return rows, candidates, table_bytes(rows, (1 + self.selects) * candidates, len(self.dataset.labels or [0]))
