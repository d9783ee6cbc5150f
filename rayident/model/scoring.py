"""A model's errors on rows whose target is known."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from rayident.data.files.layout import unique_names
from rayident.data.preparation.checks import check_readings
from rayident.data.preparation.loading import load_table, rows_that_count
from rayident.data.table.labels import Label
from rayident.data.table.sample import Sample
from rayident.data.table.table import Table
from rayident.errors import InputError
from rayident.model.links import link_for
from rayident.model.prediction import run_model, values_on
from rayident.model.reading import check_table, check_unit, memory_of, settings_for
from rayident.model.record import ModelRecord
from rayident.model.remarks import Remarks
from rayident.model.scores import Errors, RegressionErrors
from rayident.settings import Settings

Key = TypeVar("Key")
_MOST_GROUPS = 1_000
_CELLS_AT_ONCE = 400_000


class Trial(NamedTuple):
    """A model beside new data."""

    model: ModelRecord
    sample: Sample  # the rows that count
    labels: list[Label] | None  # the model's, and then the new ones
    settings: Settings
    has_wild_rows: bool


class Scores(NamedTuple):
    all_rows: Errors
    by_group: dict[str, Errors]
    by_file: dict[str, Errors]  # empty for a single file


def open_trial(
    model: ModelRecord, data: Any, command: str, options: Mapping[str, Any], needs_time: bool = False
) -> Trial:
    """The data are checked as those of a fit are."""
    settings = settings_for(model, command, options)
    if not settings.target:
        raise InputError("Name the column that the formula predicts with --target.")
    if model.target is None:
        model = model.model_copy(update={"target": settings.target})
    table = load_table(data, settings, bool(model.history), needs_time, memory_of(model, settings.target)).table
    check_table(model, table)
    sample, labels = rows_that_count(table, settings, not model.labels, model.labels)
    if labels and model.labels and len(labels) > 2 * len(model.labels):
        raise InputError(
            f"Most labels in the column {table.target!r} are unknown to the model, such as {labels[-1]!r}."
        )
    if not (labels or settings.target_file):
        check_unit(model, str(model.target), table, str(table.target))
    has_wild_rows = check_readings(sample, model.variables, bool(labels))
    rows = np.intersect1d(sample.rows, table.rows_after(model.history), True) if model.history else sample.rows
    if not len(rows):
        raise InputError(f"There are too few rows: the model's lags alone take {model.history:,}.")
    rows = table.complete([each for each in model.variables if each not in model.feedback], rows)
    if not len(rows):
        raise InputError("No row has both a target and all inputs of the model.")
    return Trial(model, sample.at(rows), labels, settings, has_wild_rows)


def score(model: ModelRecord, data: Any, by: str | None, options: Mapping[str, Any]) -> Scores:
    """`by` is a column, or "month"."""
    model, sample, labels, settings, _ = open_trial(model, data, "score", options, needs_time=by == "month")
    table = sample.table
    groups = _groups(table, by)[sample.rows] if by else np.empty(0, str)
    if len(keys := np.unique(groups)) > _MOST_GROUPS:
        raise InputError(f"--by {by} has {len(keys):,} different values, and the limit is {_MOST_GROUPS:,}.")
    parts = {("all", ""): sample} | {("group", str(key)): sample.at(sample.rows[groups == key]) for key in keys}
    if len(table.recordings) > 1:
        files = table.recording_of_each_row()[sample.rows]
        names = unique_names([recording.name for recording in table.recordings])[0]
        parts |= {("file", name): sample.at(sample.rows[files == number]) for number, name in enumerate(names)}
    errors = errors_on(model, parts, labels, settings.horizon)
    if ("all", "") not in errors:
        raise InputError("No row has the measured values that predicting so many steps ahead needs.")
    remarks = Remarks(model)
    remarks.note_inputs(table)
    remarks.tell()
    by_group, by_file = ({name: own for (kind, name), own in errors.items() if kind == k} for k in ("group", "file"))
    return Scores(errors["all", ""], by_group, by_file)


def errors_on(
    model: ModelRecord, parts: Mapping[Key, Sample], labels: Sequence[Label] | None, horizon: int | None
) -> dict[Key, Errors]:
    """Of each part that has rows to score. All must be of one table, and a free run goes through it unbroken."""
    parts = {key: part for key, part in parts.items() if len(part)}
    if not (model.feedback and parts):
        return {key: _plain_errors(model, part, labels) for key, part in parts.items()}
    table = next(iter(parts.values())).table
    runs = {steps: run_model(model, table, steps) for steps in {horizon, 1}}

    def errors_of(steps: int | None, part: Sample, **more: Any) -> RegressionErrors | None:
        rows = part.rows[runs[steps].has_inputs[part.rows]]
        kind = "free run" if not steps else "one step ahead" if steps == 1 else f"{steps} steps ahead"
        if not len(rows):
            return None
        errors = RegressionErrors.of(runs[steps].values[0, rows], part.whole_target[rows])
        return errors.model_copy(update={"prediction": kind} | more)

    found = {
        key: errors_of(horizon, part, one_step=errors_of(1, part) if horizon != 1 else None)
        for key, part in parts.items()
    }
    return {key: errors for key, errors in found.items() if errors}


def _plain_errors(model: ModelRecord, sample: Sample, labels: Sequence[Label] | None) -> Errors:
    pieces = np.array_split(sample.rows, min(1 + len(sample) * len(model.trees) // _CELLS_AT_ONCE, len(sample)))
    values = (values_on(model, sample.at(piece)) for piece in pieces)
    return link_for(labels, model.shifts).errors(values, sample.target)


def _groups(table: Table, by: str) -> NDArray[np.str_]:
    if by != "month" or table.find(by):
        texts, codes = table.levels(table.require(by))
        return np.array([*texts, "(missing)"])[np.nan_to_num(codes, nan=-1).astype(int)]
    if table.timeline.moments is None:
        raise InputError("--by month needs the time of each row. Give --time-column.")
    return table.timeline.moments.clock.astype("datetime64[s]").astype("datetime64[M]").astype(str)
