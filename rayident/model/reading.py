"""Read new data for a model. Options win over what a file shows, and that over what the model remembers."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np

from rayident.data.files.recording import Recording
from rayident.data.files.wishes import Memory, Wishes
from rayident.data.preparation.checks import numeric_columns
from rayident.data.preparation.loading import open_table
from rayident.data.table.table import Table, Usage
from rayident.data.table.timeline import JITTER, describe_period
from rayident.errors import InputError
from rayident.model.record import ModelRecord
from rayident.settings import Settings
from rayident.settings.parsing import check_options, read_settings

_TOLERANCE_OF_THE_PERIOD = 0.02

log = logging.getLogger(__name__)


def settings_for(model: ModelRecord, command: str, options: Mapping[str, Any]) -> Settings:
    """Raises InputError for an option that the command does not take."""
    given = {name: value for name, value in options.items() if name != "target"}
    check_options(command, given)
    settings = read_settings(given).resolve(horizon=model.horizon, max_gap=model.max_gap if model.history else None)
    return settings.changed(target=options.get("target"))


def memory_of(model: ModelRecord, target: str | None = None) -> Memory:
    """`target` is the name that the new data have for it."""
    names = {name: name.casefold() for name in (*model.columns, *model.ranges)}
    names[str(model.target)] = str(target or model.target).casefold()
    reading = model.reading if model.history else model.reading.of_reading(group=None)
    texts = {names[name]: levels for name, levels in model.levels.items() if name in names}
    if model.labels:
        texts[names[str(model.target)]] = [*map(str, model.labels)]
    ranges = {names[name]: (own.low, own.high) for name, own in model.ranges.items()}
    return Memory(reading, model.columns, ranges, texts)


def wishes_for(model: ModelRecord, settings: Settings) -> Wishes:
    return Wishes(settings, model.columns, model.text_columns, memory_of(model))


def table_for(model: ModelRecord, recordings: list[Recording], settings: Settings) -> Table:
    """To predict from. No cell's value stops that: a row that cannot be used gets no prediction."""
    reading = settings if model.history else settings.of_reading(time_column="none")
    usage = Usage(bool(model.history), refuses_infinity=False, memory=memory_of(model))
    table = open_table(recordings, reading, usage, model.target if model.feedback else None)
    check_table(model, table)
    return table


def check_table(model: ModelRecord, table: Table) -> None:
    """Raises InputError unless it has the model's columns, in their units and at their period."""
    for name in model.columns:
        try:
            table.require(name)
        except InputError as error:
            raise InputError(f"{error} If it was renamed, give --rename {name}=NEW.") from None
    for name in numeric_columns(table, model.variables):
        check_unit(model, name, table, name)
    if model.history and model.period:
        _check_period(model.period, table)


def check_unit(model: ModelRecord, name: str, table: Table, column: str) -> None:
    """Bare numbers are taken to be in the other side's unit, unless they may be shares beside percentages."""
    trained, written = model.units.get(name, ""), table.column(column).unit
    if trained == written or name not in model.ranges:
        return
    if "%" in (trained, written) and not (trained and written):
        sizes = max(map(abs, model.ranges[name])), np.nanmax(np.abs(table.column(column).raw_numbers), initial=0)
        percentages, bare = sizes if trained else sizes[::-1]
        if not 0 < bare <= 1 < percentages:
            return
    elif not (trained and written):
        return
    raise InputError(
        f"The column {column!r} is in {written or 'shares'}, but the model was trained on {trained or 'shares'}. "
        "Convert it."
    )


def _check_period(trained: float, table: Table) -> None:
    period, steps = table.timeline.period, table.timeline.steps()
    if not period:
        log.warning("The rows have no times, and are taken to be %s apart.", describe_period(trained))
        return
    # A few rows with jitter only show their period roughly.
    doubt = 2 * np.ptp(steps) / period / np.sqrt(len(steps)) if len(steps) > 1 else JITTER / 2
    if abs(period / trained - 1) > _TOLERANCE_OF_THE_PERIOD + min(doubt, JITTER / 2):
        raise InputError(
            f"The rows are {describe_period(period)} apart, but the model's lags count steps of "
            f"{describe_period(trained)}. Resample the data."
        )
