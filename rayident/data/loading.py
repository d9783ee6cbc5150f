"""Read a command's data with its target, and find the rows that count."""

import logging
from typing import Any, NamedTuple

import numpy as np

from rayident.data.conditions import rows_where
from rayident.data.lab import join_by_time, real_samples
from rayident.data.labels import Label, read_classes
from rayident.data.recording import Recording, Wishes
from rayident.data.sample import Sample
from rayident.data.survey import check_for_codes
from rayident.data.table import Table, read_recordings
from rayident.data.timeline import describe_period
from rayident.data.times import DAY
from rayident.data.weights import read_weights
from rayident.errors import InputError
from rayident.reading import Reading
from rayident.settings import Settings

_GAP_TO_BRIDGE = 5

log = logging.getLogger(__name__)


class Loaded(NamedTuple):
    table: Table
    own_rows: int  # those after them come from a test file


def load_table(
    data: Any, settings: Settings, has_lags: bool, needs_time: bool = False, remembered: Reading | None = None
) -> Loaded:
    names = [settings.target] if settings.target else []
    wishes = Wishes(settings, names, names)
    recordings = read_recordings(data, wishes)
    own_rows = sum(recording.rows for recording in recordings)
    if isinstance(settings.test, str):
        recordings += read_recordings(settings.test, wishes)
    reading = without_absent(settings, remembered or Reading(), recordings[0])
    if has_lags and reading.max_gap is None:
        reading = reading.of_reading(max_gap=_GAP_TO_BRIDGE)
    table = timed_table(recordings, reading, has_lags, needs_time or has_lags or bool(settings.target_file))
    if settings.target and settings.target_file:
        lab = read_recordings(settings.target_file, wishes)
        shares_names = all(map(lab[0].find, table.time_columns))
        lab_reading = table.reading.of_reading(group=None, max_gap=None)
        lab_table = timed_table(
            lab, lab_reading if shares_names else lab_reading.of_reading(time_column=None), False, True
        )
        table.target = lab_table.require(settings.target)
        check_for_codes(lab_table, [table.target])
        table.put_numbers(table.target, join_by_time(table, lab_table, table.target))
    elif settings.target:
        table.target = table.require(settings.target)
    return Loaded(table, own_rows)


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
    return Sample(table, np.flatnonzero(counts), values, weights), labels


def without_absent(reading: Reading, remembered: Reading, recording: Recording) -> Reading:
    """New data need not have the times and groups that a model's training data had."""
    absent = [
        name
        for name in ("time_column", "group")
        if (text := getattr(reading, name)) == getattr(remembered, name) not in (None, "none")
        and not (recording.find(text) or all(map(recording.find, text.split(","))))
    ]
    return reading.of_reading(**dict.fromkeys(absent))


def timed_table(recordings: list[Recording], reading: Reading, has_lags: bool, needs_time: bool) -> Table:
    """Lags in a file whose newest row comes first would otherwise look into the future."""
    table = Table(recordings, reading, has_lags)
    if needs_time and not reading.time_column:
        names = table.columns_of_times()[:2]
        # Of two, the second only counts if it is the time of day that goes with a date.
        spans = [np.nanmax(table.numbers(name)) for name in names[: 2 * (len(names) > 1)]]
        names = names if spans and min(spans) <= DAY < max(spans) else names[:1]
        table = Table(recordings, reading.of_reading(time_column=",".join(names) or None), has_lags)
    if has_lags and (period := table.timeline.period):
        facts = table.reading.time_column, describe_period(period), len(table.timeline.starts)
        log.info("Time: %r, every %s. Stretches without a gap: %d.", *facts)
    return table


def _measurements(table: Table, target: str, settings: Settings) -> Any:
    if settings.target_file:
        return table.numbers(target)
    check_for_codes(table, [target])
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
