"""A run before it starts, with everything checked that can be checked without a search."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from rayident import defaults
from rayident.data.dataset import Dataset
from rayident.data.lags import has_lags
from rayident.data.preparation import prepare
from rayident.data.sources import STANDARD_INPUT, is_path
from rayident.errors import InputError
from rayident.models.losses import loss_weights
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
        settings = defaults.for_command(settings, command)
        dataset, sources = (
            prepare(data, settings, command, loss_weights),
            data if isinstance(data, list | tuple) else [data],
        )
        are_files = all(is_path(source) and str(source) != STANDARD_INPUT for source in sources)
        paths = [str(Path(source).absolute()) for source in sources if are_files]
        return cls(command, dataset, resolve_steering(defaults.for_dataset(dataset), dataset), paths)

    @property
    def selects(self) -> bool:
        return self.settings.select == "on"

    @property
    def rows(self) -> RowCounts:
        return count_rows(self.dataset)

    def table_size(self) -> tuple[int, int, int]:
        """The rows, candidates and bytes of the first search's table."""
        from rayident.data.matrix import table_bytes
        from rayident.data.selection_table import rows_to_select_on

        rows, candidates = len(self.dataset.searched), len(self.dataset.candidates.variables)
        rows = rows_to_select_on(rows, candidates) if self.selects else rows
        return rows, candidates, table_bytes(rows, (1 + self.selects) * candidates, len(self.dataset.labels or [0]))


def count_rows(data: Dataset) -> RowCounts:
    used = {"train": len(data.train), "validation": len(data.validation), "test": len(data.test)}
    return RowCounts(**used, unused=data.table.rows - sum(used.values()))


def reopen_plan(run: Path, command: Command, data: Any, settings: Settings, changes: Callable[[Dataset], str]) -> Plan:
    """The plan of a stored run. `changes` says in what a dataset differs from the run's, and is empty if in nothing."""
    try:
        plan = Plan.of(command, data, settings)
        if not (changed := changes(plan.dataset)):
            return plan
        fault = InputError(f"The data differ from what the run {run} began with, in {changed}.")
    except InputError as error:
        fault = error
    if has_lags(settings) and not settings.time_column:  # the run may be older than the way its times are now found
        with contextlib.suppress(InputError):
            plan = Plan.of(command, data, settings.model_copy(update={"time_column": "none"}))
            if not changes(plan.dataset):
                return plan
    raise fault
