"""The order of the rows in time, and the stretches of them that have no gap."""

import datetime
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.data.times import DAY, Seconds, is_night_of_a_clock_change
from rayident.errors import InputError

Rows = NDArray[np.intp]

_HOUR = 3600
_JITTER = 0.3  # of the period
_MOST_SHARE_OF_GAPS = 0.2


class Timeline(NamedTuple):
    order: Rows | None  # the rows as they were read, from the oldest on; None if they were read in that order
    starts: Rows  # of the stretches, in that order
    seconds: Seconds | None = None  # as the clock showed them, in that order
    period: float | None = None


def plan_timeline(
    recordings: list[Rows], seconds: Seconds | None, is_strict: bool, place: Callable[[int], str]
) -> Timeline:
    """Lags need a strict one: evenly spaced, and without disorder."""
    if seconds is None:
        return Timeline(_unless_given(np.concatenate(recordings)), np.cumsum([0, *map(len, recordings[:-1])]))
    timed = [_oldest_first(rows[np.isfinite(seconds[rows])], seconds) for rows in recordings]
    lengths = np.concatenate([np.diff(seconds[rows]) for rows in timed])
    period = float(f"{np.median(lengths[lengths > 0]):.4g}") if (lengths > 0).any() else None
    order: list[Rows] = []
    is_start = []
    for rows, own in zip(recordings, timed, strict=True):
        if is_strict and len(own):
            is_start.append(np.append(True, _gaps(own, seconds, period or 1.0, place)))
        else:
            own = own[np.argsort(seconds[own], kind="stable")]
            is_start.append(np.arange(len(own)) == 0)
        timeless = rows[np.isnan(seconds[rows])]
        order, is_start = [*order, own, timeless], [*is_start, np.ones(len(timeless), bool)]
    whole = np.concatenate(order)
    return Timeline(_unless_given(whole), np.flatnonzero(np.concatenate(is_start)), seconds[whole], period)


def describe_period(seconds: float) -> str:
    return f"{seconds:g} s" if seconds < 120 else str(datetime.timedelta(seconds=seconds))


def bridged(values: NDArray[np.float64], starts: Rows, longest: int) -> tuple[NDArray[np.float64], int]:
    """With the last reading in gaps of up to so many rows, and how many cells that filled."""
    if not (longest and len(gaps := np.flatnonzero(np.isnan(values)))):
        return values, 0
    opens_a_stretch = np.isin(gaps, starts)
    is_first = np.append(True, np.diff(gaps) > 1) | opens_a_stretch
    run = is_first.cumsum() - 1
    is_filled = ((np.bincount(run) <= longest) & ~opens_a_stretch[is_first])[run]
    values = values.copy()
    values[gaps[is_filled]] = values[gaps[is_first][run][is_filled] - 1]
    return values, int(is_filled.sum())


def _unless_given(order: Rows) -> Rows | None:
    return None if (np.diff(order) == 1).all() else order


def _oldest_first(rows: Rows, seconds: Seconds) -> Rows:
    return rows[::-1] if np.sign(np.diff(seconds[rows])).sum() < 0 else rows


def _gaps(rows: Rows, seconds: Seconds, period: float, place: Callable[[int], str]) -> NDArray[np.bool_]:
    """Whether there is one after each row."""
    moments = seconds[rows]
    lengths = np.diff(moments)
    if moments.max() < DAY:
        lengths = np.where(lengths < -DAY / 2, lengths + DAY, lengths)  # a time of day passes midnight
    is_an_hour_off = np.abs(np.abs(lengths - period) - _HOUR) < _JITTER * min(period, _HOUR)
    lengths[is_an_hour_off & (is_night_of_a_clock_change(moments[:-1]) | is_night_of_a_clock_change(moments[1:]))] = (
        period
    )
    steps = lengths / period

    def between(index: int) -> str:
        return f"From {place(int(rows[index]))} to {place(int(rows[index + 1]))}"

    if (is_disorder := steps <= 0).any():
        fault = "goes back" if steps[index := int(is_disorder.argmax())] else "stands still"
        raise InputError(
            f"{between(index)}, the time {fault}. Sort the rows, or give --group for several recordings, or "
            "--time-column none to take the rows as they are."
        )
    is_gap = steps > 1 + _JITTER
    if (is_odd := steps < 1 - _JITTER).any() or is_gap.mean() > _MOST_SHARE_OF_GAPS if len(steps) else False:
        index = int((is_odd if is_odd.any() else is_gap).argmax())
        raise InputError(
            f"The rows are unevenly spaced. {between(index)} it is {describe_period(lengths[index])}, where "
            f"{describe_period(period)} is usual. Resample the table, or give --time-column none to take it as it is."
        )
    return is_gap
