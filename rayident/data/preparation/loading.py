"""Read a command's data with its target, and find the rows that count."""

import logging
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np

from rayident.data.files.recording import Recording
from rayident.data.files.wishes import Memory, Wishes
from rayident.data.preparation.checks import refuse_codes
from rayident.data.preparation.weights import read_weights
from rayident.data.table.computed import add_computed_target, fault_of, sources_of
from rayident.data.table.conditions import rows_where
from rayident.data.table.lab import join_by_time, real_samples
from rayident.data.table.labels import Label, read_classes
from rayident.data.table.sample import Sample
from rayident.data.table.table import Table, Usage, read_recordings
from rayident.data.table.time_columns import find_time_columns
from rayident.data.table.timeline import describe_period
from rayident.errors import InputError
from rayident.settings import Settings
from rayident.settings.reading import DEFAULT_MAX_GAP, Reading

_SAME_NAME = 0.8  # the likeness from which a target is taken for a misspelt column

log = logging.getLogger(__name__)


class Loaded(NamedTuple):
    table: Table
    own_rows: int  # those after them come from a test file


def load_table(
    data: Any, settings: Settings, has_lags: bool, needs_time: bool = False, memory: Memory | None = None
) -> Loaded:
    """With its target, which may come from a file of lab values."""
    memory = memory or Memory()
    target = [settings.target] if settings.target else []
    wishes = Wishes(
        settings, [*target, *sources_of(settings.target or ""), *memory.columns], [*target, *memory.texts], memory
    )
    recordings = read_recordings(data, wishes)
    own_rows = sum(recording.rows for recording in recordings)
    if isinstance(settings.test, str):
        recordings += read_recordings(settings.test, wishes)
    usage = Usage(has_lags, bridges_long_gaps=settings.bridge_long_gaps, memory=memory)
    table = open_table(recordings, settings, usage, settings.target, needs_time or bool(settings.target_file))
    if settings.target and settings.target_file:
        _join_lab_values(table, read_recordings(settings.target_file, wishes._replace(names=target)), settings.target)
    elif settings.target:
        table.target = _require_target(table, settings.target)
    return Loaded(table, own_rows)


def open_table(
    recordings: list[Recording], reading: Reading, usage: Usage, target: str | None, needs_time: bool = False
) -> Table:
    """With lags, it knows the order of time."""
    reading = _with_remembered(reading, usage.memory.reading, recordings[0])
    if usage.has_lags and reading.max_gap is None:
        reading = reading.of_reading(max_gap=DEFAULT_MAX_GAP)
    table = Table(recordings, reading, usage)
    table.target = table.find(target or "")
    if (usage.has_lags or needs_time) and not reading.time_column:
        table.set_time_columns(find_time_columns(table))
    if target and not table.target and (sources := sources_of(target)) and all(map(table.find, sources)):
        add_computed_target(table, target)
        table.target = target
    if usage.has_lags and (period := table.timeline.period):
        step = describe_period(period) if table.has_unit_of_time else f"{period:g}"
        facts = table.reading.time_column, step, len(table.timeline.starts)
        log.info("Time: %r, every %s. Stretches without a gap: %d.", *facts)
    return table


def _require_target(table: Table, target: str) -> str:
    """A formula with a misspelt column names that, and a misspelt name such as T-101 is not taken for one."""
    if not table.find(target) and not get_close_matches(target, table.names, 1, _SAME_NAME):
        for name in sources_of(target):
            table.require(name)
        if fault := fault_of(target):
            raise InputError(f"There is no column {target[:80]!r}, and it is no formula either. {fault}")
    return table.require(target)


def _with_remembered(given: Reading, remembered: Reading, recording: Recording) -> Reading:
    """A model's codes always hold. Its times and groups hold if the new data have them."""

    def is_there(names: str | None) -> bool:
        return bool(names and (names == "none" or recording.find(names) or all(map(recording.find, names.split(",")))))

    codes = [text for text in remembered.missing if text.rpartition("=")[2].strip() != "none"]
    changes: dict[str, Any] = {
        "missing": (*codes, *given.missing),
        "time_zone": given.time_zone or remembered.time_zone,
    }
    for name in ("time_column", "group"):
        if not getattr(given, name) and is_there(getattr(remembered, name)):
            changes[name] = getattr(remembered, name)
    return given.of_reading(**changes)


def _join_lab_values(table: Table, recordings: list[Recording], target: str) -> None:
    shares_names = all(map(recordings[0].find, table.time_columns))
    time_column = table.reading.time_column if shares_names else None
    reading = table.reading.of_reading(group=None, max_gap=None, time_column=time_column)
    usual_order = Reading.model_construct(date_order=table.date_order.usual)
    lab = open_table(recordings, reading, Usage(memory=table.usage.memory._replace(reading=usual_order)), target, True)
    table.target = _require_target(lab, target)
    refuse_codes(lab, [table.target])
    table.put_numbers(table.target, join_by_time(table, lab, table.target))


def rows_that_count(
    table: Table, settings: Settings, is_regression: bool, known: list[Label] | None = None
) -> tuple[Sample, list[Label] | None]:
    """Those that have a target, some weight, and meet the condition. Also the labels, with the `known` ones first."""
    target, labels = str(table.target), None
    if is_regression:
        values = _measurements(table, target, settings)
        counts = ~np.isnan(values)
    else:
        labels, values = read_classes(table, target, known or ())
        counts = values >= 0
    if not counts.any():
        raise InputError(f"The target {target!r} has no {'number' if is_regression else 'label'} in any row.")
    if settings.where:
        counts &= rows_where(table, settings.where)
    weights = read_weights(table, table.require(settings.weights)) if settings.weights else None
    if weights is not None:
        counts &= weights > 0
    return Sample(table, np.flatnonzero(counts), values[None], weights), labels


def _measurements(table: Table, target: str, settings: Settings) -> Any:
    if settings.target_file:
        return table.numbers(target)
    values = table.numbers(target)
    if settings.target_samples == "all" or not (real := real_samples(values)):
        return values
    if not settings.target_samples:
        inside = np.setdiff1d(np.arange(1, min(table.rows, 2_000)), real.rows)
        others = (name for name in table.names[:50] if name != target and table.column(name).kind == "number")
        if not any(np.mean(np.abs(np.diff(table.numbers(name))[inside - 1]) > 0) > 0.5 for name in others):
            return values  # the same experiment was only repeated
        raise InputError(
            f"The target {target!r} seems to be {real.how} between {len(real.rows):,} real samples, which would make a "
            "model look better than it is. Give --target-samples real to use only those, or else --target-samples all."
        )
    kept = np.full(len(values), np.nan)
    kept[real.rows] = values[real.rows]
    table.put_numbers(target, kept)
    return kept
