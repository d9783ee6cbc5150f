"""Targets that are measured less often than the inputs: joined by time, or held or interpolated in between."""

import logging
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.data.table.table import Table
from rayident.data.table.timeline import Rows
from rayident.data.table.times import Seconds, in_zone
from rayident.errors import InputError

_FEWEST_SAMPLES, _LEAST_ROWS_BETWEEN = 10, 4

log = logging.getLogger(__name__)


class Samples(NamedTuple):
    how: str  # the other rows were filled
    rows: Rows


def join_by_time(table: Table, lab: Table, target: str) -> NDArray[np.float64]:
    """Each value goes to the last row at or before its time, and several for one row are averaged."""
    seconds, taken = _on_one_clock(table, lab)
    values = lab.numbers(target)
    order, period = np.argsort(seconds), table.timeline.period or 1.0
    before = np.searchsorted(seconds[order], taken + period / 1000, "right") - 1
    rows = order[np.maximum(before, 0)]
    fits = (before >= 0) & (taken - seconds[rows] < period) & ~np.isnan(values)
    if not fits.any():
        raise InputError(f"No time of {lab.recordings[0].name} lies within the times of the data.")
    if lost := np.count_nonzero(~fits & ~np.isnan(values)):
        log.warning("%d of the lab values have no row at their time, and are left out.", lost)
    with np.errstate(invalid="ignore"):
        return np.bincount(rows[fits], values[fits], table.rows) / np.bincount(rows[fits], minlength=table.rows)


def _on_one_clock(table: Table, lab: Table) -> tuple[Seconds, Seconds]:
    """If only one of the two names its zone, the other is taken to show the same local time."""
    logged, taken = table.timeline.moments, lab.timeline.moments
    if logged is None or taken is None:
        raise InputError("--target-file is joined by time, and both tables need one. Give --time-column.")
    offsets = [own.offsets for own in (logged, taken) if own.offsets is not None]
    if len(offsets) != 1:
        return logged.instants, taken.instants
    if zone := table.reading.time_zone:
        return in_zone(logged, zone).instants, in_zone(taken, zone).instants
    unzoned = (table if logged.offsets is None else lab).recordings[0].name
    if not np.nan_to_num(offsets[0]).any():
        raise InputError(
            f"One table has its times in UTC, but those of {unzoned} name no zone. Give theirs with --time-zone, "
            "such as UTC or Europe/Vienna."
        )
    log.info("The times of %s name no zone, and are taken as the other table's local time.", unzoned)
    return logged.clock, taken.clock


def real_samples(target: NDArray[np.float64]) -> Samples | None:
    """None unless the values between them were filled in."""
    rows = np.flatnonzero(~np.isnan(target))
    values = target[rows]
    steps = np.diff(values)
    if len(values) < _FEWEST_SAMPLES * _LEAST_ROWS_BETWEEN or (steps >= 0).all() or (steps <= 0).all():
        return None
    changes = np.flatnonzero(np.append(True, steps != 0))
    if _are_sparse(changes, len(values)):
        jumps = np.abs(steps[steps != 0])
        is_coarse = np.mean(jumps < 1.5 * jumps.min()) > 0.6  # a slow signal in few digits moves by one at a time
        has_few_levels = len(np.unique(values[changes])) < min(len(changes) / 2, _FEWEST_SAMPLES)
        return None if is_coarse or has_few_levels else Samples("held", rows[changes])
    rounding = 2.5 * _resolution(values)
    is_bent = np.abs(np.diff(steps)) > rounding
    knots = np.flatnonzero(np.concatenate([[True], is_bent, [True]]))
    if _are_sparse(knots, len(values)):
        residuals = np.abs(np.interp(np.arange(len(values)), knots, values[knots]) - values)
        has_long_slopes = np.median(np.abs(np.diff(values[knots]))) > 10 * rounding  # or it is only coarse
        if has_long_slopes and np.mean(residuals <= rounding) > 0.5:
            return Samples("interpolated", rows[knots])
    return None


def _are_sparse(samples: Rows, rows: int) -> bool:
    has_enough = _FEWEST_SAMPLES <= len(samples) <= rows / _LEAST_ROWS_BETWEEN + 2
    return bool(has_enough and np.quantile(np.diff(samples), 0.25) >= _LEAST_ROWS_BETWEEN)


def _resolution(values: NDArray[np.float64]) -> float:
    """The last digit that was written, or else the rounding of float32."""
    least, some = 2e-7 * np.abs(values).max(), values[:: max(len(values) // 1000, 1)]
    digits = 10.0 ** np.arange(np.ceil(np.log10(least)) + 6, np.log10(least), -1)
    return next((unit for unit in digits if np.abs(some / unit - np.round(some / unit)).max() < 1e-6), least)
