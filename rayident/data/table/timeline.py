"""The order of the rows in time, and the stretches of them that have no gap."""

import datetime
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.data.table.times import DAY, HOUR, Moments, Seconds, is_night_of_a_clock_change
from rayident.errors import InputError

Rows = NDArray[np.intp]

JITTER = 0.3  # of the period
_MOST_SHARE_OF_GAPS, _GAPS_OF_ANY_TABLE = 0.2, 2


class Timeline(NamedTuple):
    order: Rows | None  # the rows as they were read, from the oldest on; None if they were read in that order
    starts: Rows  # of the stretches, in that order
    moments: Moments | None = None  # in that order
    period: float | None = None

    def steps(self) -> Seconds:
        """From each row to the next of its stretch."""
        if self.moments is None:
            return np.empty(0)
        return np.delete(np.diff(self.moments.instants), self.starts[1:] - 1)


def plan_untimed(recordings: list[Rows], after_blank_rows: list[int]) -> Timeline:
    """A blank row may be a lost sample or the end of an experiment, so no lag reaches across it."""
    order = np.concatenate(recordings)
    firsts = np.cumsum([0, *map(len, recordings[:-1])])
    breaks = np.flatnonzero(np.isin(order, after_blank_rows)) if after_blank_rows else firsts
    return Timeline(_unless_given(order), np.union1d(firsts, breaks))


def plan_timeline(recordings: list[Rows], moments: Moments, is_strict: bool, place: Callable[[int], str]) -> Timeline:
    """Lags need a strict one: evenly spaced, and without disorder. Rows without a time stand alone, at the end."""
    seconds = moments.instants
    timed = [_oldest_first(rows[np.isfinite(seconds[rows])], seconds) for rows in recordings]
    lengths = np.concatenate([np.diff(seconds[rows]) for rows in timed])
    period = float(f"{np.median(lengths[lengths > 0]):.4g}") if (lengths > 0).any() else None
    order: list[Rows] = []
    is_start = []
    for rows, own in zip(recordings, timed, strict=True):
        if is_strict:
            _refuse_sparse_times(rows, seconds, place)
        if is_strict and len(own):
            is_start.append(np.append(True, _gaps(own, moments, period or 1.0, place)))
        else:
            own = own[np.argsort(seconds[own], kind="stable")]
            is_start.append(np.arange(len(own)) == 0)
        timeless = rows[np.isnan(seconds[rows])]
        order += [own, timeless]
        is_start.append(np.ones(len(timeless), bool))
    whole = np.concatenate(order)
    return Timeline(_unless_given(whole), np.flatnonzero(np.concatenate(is_start)), moments.at(whole), period)


def describe_period(seconds: float) -> str:
    return f"{seconds:g} s" if seconds < 120 else str(datetime.timedelta(seconds=seconds))


def bridged(
    values: NDArray[np.float64], starts: Rows, longest: int, begins_long_gaps: bool
) -> tuple[NDArray[np.float64], int]:
    """With the last reading in up to so many rows after it, and how many cells that filled."""
    if not (longest and len(gaps := np.flatnonzero(np.isnan(values)))):
        return values, 0
    opens_a_stretch = np.isin(gaps, starts)
    is_first = np.append(True, np.diff(gaps) > 1) | opens_a_stretch
    gap_of = is_first.cumsum() - 1
    last_reading = gaps[is_first][gap_of] - 1
    reach = gaps - last_reading if begins_long_gaps else np.bincount(gap_of)[gap_of]
    is_filled = (reach <= longest) & ~opens_a_stretch[is_first][gap_of]
    values = values.copy()
    values[gaps[is_filled]] = values[last_reading[is_filled]]
    return values, int(is_filled.sum())


def _unless_given(order: Rows) -> Rows | None:
    return None if (np.diff(order) == 1).all() else order


def _oldest_first(rows: Rows, seconds: Seconds) -> Rows:
    return rows[::-1] if np.sign(np.diff(seconds[rows])).sum() < 0 else rows


def _refuse_sparse_times(rows: Rows, seconds: Seconds, place: Callable[[int], str]) -> None:
    """If most steps went over rows without a time, the period would be a multiple of the true one."""
    timed = np.flatnonzero(~np.isnan(seconds[rows]))
    skips = np.flatnonzero(np.diff(timed) > 1)
    if len(skips) > max(_MOST_SHARE_OF_GAPS * len(timed), _GAPS_OF_ANY_TABLE):
        raise InputError(
            f"Lags need the time of each row, but {len(rows) - len(timed):,} rows have none, such as "
            f"{place(int(rows[timed[skips[0]] + 1]))}. Fill them in, or give --time-column none to take the rows "
            "as they are."
        )


def _gaps(rows: Rows, moments: Moments, period: float, place: Callable[[int], str]) -> NDArray[np.bool_]:
    """Whether there is one after each row."""
    seconds = moments.instants[rows]
    lengths = np.diff(seconds)
    if seconds.max() < DAY:
        lengths = np.where(lengths < -DAY / 2, lengths + DAY, lengths)  # a time of day passes midnight
    if moments.offsets is None:
        is_an_hour_off = np.abs(np.abs(lengths - period) - HOUR) < JITTER * min(period, HOUR)
        is_that_night = is_night_of_a_clock_change(seconds)
        lengths[is_an_hour_off & (is_that_night[:-1] | is_that_night[1:])] = period
    steps = lengths / period

    def between(index: int) -> str:
        return f"From {place(int(rows[index]))} to {place(int(rows[index + 1]))}"

    if (is_disorder := steps <= 0).any():
        fault = "goes back" if steps[index := int(is_disorder.argmax())] else "stands still"
        raise InputError(
            f"{between(index)}, the time {fault}. Sort the rows, or give --group for several recordings, or "
            "--time-column none to take the rows as they are."
        )
    is_gap = steps > 1 + JITTER
    is_odd = steps < 1 - JITTER
    if is_odd.any() or is_gap.sum() > max(_MOST_SHARE_OF_GAPS * len(steps), _GAPS_OF_ANY_TABLE):
        index = int((is_odd if is_odd.any() else is_gap).argmax())
        raise InputError(
            f"The rows are unevenly spaced. {between(index)} it is {describe_period(lengths[index])}, where "
            f"{describe_period(period)} is usual. Resample the table, or give --time-column none to take it as it is."
        )
    return is_gap
