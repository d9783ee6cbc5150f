"""A run before it starts, with everything checked that can be checked without a search."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from rayident.data.files.sources import STANDARD_INPUT, is_path
from rayident.data.preparation.dataset import Dataset
from rayident.data.preparation.prepare import prepare
from rayident.data.table.lags import has_lags
from rayident.errors import InputError
from rayident.fitting.losses import loss_weights
from rayident.runs.result import RowCounts
from rayident.runs.steering import resolve_steering
from rayident.settings import Command, Settings, defaults


class Plan(NamedTuple):
    command: Command
    dataset: Dataset
    settings: Settings
    sources: list[str]  # the data files; none if a table came from memory

    @classmethod
    def of(cls, command: Command, data: Any, settings: Settings) -> "Plan":
        if settings.horizon and not settings.target_lags:
            raise InputError("--horizon is for a model that feeds back its target, so it needs --target-lags.")
        dataset, settings = prepare(data, defaults.for_command(settings, command), command, loss_weights)
        _check_target(settings, dataset)
        settings = _as_found(defaults.for_table(settings, _facts_of(dataset)), dataset)
        sources = data if isinstance(data, list | tuple) else [data]
        are_files = all(is_path(source) and str(source) != STANDARD_INPUT for source in sources)
        paths = [str(Path(source).absolute()) for source in sources if are_files]
        return cls(command, dataset, resolve_steering(settings, dataset), paths)

    @property
    def selects(self) -> bool:
        return self.settings.select == "on"

    @property
    def rows(self) -> RowCounts:
        return count_rows(self.dataset)

    def table_size(self) -> tuple[int, int, int]:
        """The rows, candidates and bytes of the first search's table."""
        from rayident.problems.inputs.table import rows_to_select_on
        from rayident.problems.matrix import table_bytes

        rows, candidates = len(self.dataset.searched), len(self.dataset.candidates.variables)
        rows = rows_to_select_on(rows, candidates) if self.selects else rows
        return rows, candidates, table_bytes(rows, (1 + self.selects) * candidates, len(self.dataset.labels or [0]))


def _check_target(settings: Settings, dataset: Dataset) -> None:
    if settings.criterion == "paper" and not dataset.labels and not dataset.searched.target.all():
        raise InputError(
            f"The target {dataset.target!r} is 0 in some rows, where the paper's percentage error is undefined. "
            "Use --criterion cv."
        )


def _facts_of(dataset: Dataset) -> defaults.TableFacts:
    return defaults.TableFacts(
        searched_rows=len(dataset.searched),
        known_rows=len(dataset.train) + len(dataset.validation),
        validates=len(dataset.judged) > 0,
        has_folds=dataset.has_folds,
        has_classes=bool(dataset.labels),
        has_feedback=bool(dataset.feedback),
    )


def _as_found(settings: Settings, dataset: Dataset) -> Settings:
    """With names in place of patterns and guesses, so that the saved settings repeat the run from any folder."""
    candidates = dataset.candidates
    return settings.changed(
        task=dataset.task,
        inputs=(*candidates.columns,),
        exclude=() if candidates.columns else ("*",),
        require=(*candidates.required,),
        target_file=settings.target_file and str(Path(settings.target_file).absolute()),
        test=str(Path(settings.test).absolute()) if isinstance(settings.test, str) else settings.test,
    )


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
            plan = Plan.of(command, data, settings.changed(time_column="none"))
            if not changes(plan.dataset):
                return plan
    raise fault
