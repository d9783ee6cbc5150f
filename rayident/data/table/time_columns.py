"""Find the columns that say when each row was taken. Lags would look into the future if the newest row came first."""

import itertools
import re

import numpy as np
from numpy.typing import NDArray

from rayident.data.table import times
from rayident.data.table.suspects import is_a_timestamp, is_named_as_a_counter, words_of
from rayident.data.table.table import Table
from rayident.data.table.timeline import JITTER
from rayident.errors import InputError

_COLUMNS_TO_LOOK_AT, _ROWS_TO_LOOK_AT = 200, 2_000
_EVEN = 0.8  # the share of usual steps in a column that runs like a clock
# T is a temperature, and a time to failure counts down.
_NAME_OF_THE_TIME = re.compile(r"(t|(?i:(elapsed[ _]?)?time|elapsed|zeit|seconds?))([ _]*[\[(].*|[ _](m?s|sec|min|h))?")
_WORDS_OF_TIME = {"time", "date", "datetime", "timestamp", "stamp", "zeit", "datum", "uhrzeit", "when"}
_WORDS_OF_A_CALENDAR = {"year", "month", "week", "day", "hour", "minute", "step"}


def find_time_columns(table: Table) -> list[str]:
    """One column, or a date and a time of day, or none. Raises InputError if the order of time stays in doubt."""
    by_kind: dict[str, list[str]] = {"time": [], "number": [], "text": []}
    for name in table.names[:_COLUMNS_TO_LOOK_AT]:
        by_kind[table.column(name).kind].append(name)
    numeric = [name for name in by_kind["number"] if name != table.target]
    timed = by_kind["time"] + [name for name in numeric if _is_a_clock(name, _first_numbers(table, name))]
    if found := _likeliest(table, timed):
        return found
    for name in by_kind["text"]:
        _refuse_unreadable(table, name)
    for name in numeric:
        _refuse_backwards(table, name)
    return []


def candidate_columns(table: Table) -> list[str]:
    """All that `find_time_columns` might take or complain of."""
    return [
        name
        for name in table.names[:_COLUMNS_TO_LOOK_AT]
        if table.column(name).kind != "number"
        or _speaks_of_order(name)
        or _is_a_clock(name, _first_numbers(table, name))
    ]


def _first_numbers(table: Table, name: str) -> NDArray[np.float64]:
    values = table.column(name).raw_numbers[:_ROWS_TO_LOOK_AT]
    return values[np.isfinite(values)]


def _is_a_clock(name: str, values: NDArray[np.float64]) -> bool:
    if is_a_timestamp(name, values):
        return True
    if len(values) < 2 or _evenness(values) < _EVEN:
        return False
    is_dated = times.counts_from_1970(values) or times.from_digits(values) is not None
    return is_dated or bool(_NAME_OF_THE_TIME.fullmatch(name))


def _evenness(seconds: NDArray[np.float64]) -> float:
    """The share of the steps that have the usual length and direction."""
    steps = np.diff(seconds[~np.isnan(seconds)])
    if not steps.any():
        return 0.0
    usual = np.quantile(steps[steps != 0], 0.5, method="lower")
    return float(np.mean(np.abs(steps - usual) <= JITTER * abs(usual)))


def _likeliest(table: Table, names: list[str]) -> list[str]:
    """Those that run most like a clock, and of those the ones with dates. A date that never changes is no time."""
    moments, faults = {}, []
    for name in names:
        try:
            moments[name] = table.moments(name)
        except InputError as fault:
            faults.append(fault)
    dates = [name for name, own in moments.items() if own.is_dated and not np.nansum(own.clock % times.DAY)]
    clocks = [name for name, own in moments.items() if np.nanmax(own.clock, initial=0) <= times.DAY]
    choices: dict[tuple[str, ...], times.Moments] = {(name,): own for name, own in moments.items()}
    for date, clock in itertools.product(dates, clocks):
        choices[date, clock] = moments[date].plus(moments[clock])

    def merit(choice: tuple[str, ...]) -> tuple[bool, bool, bool, int, float]:
        own = choices[choice]
        evenness = _evenness(own.instants) * np.mean(~np.isnan(own.clock)) ** 0.1
        return evenness > 0, evenness >= _EVEN, own.is_dated, len(choice), evenness

    best = max(choices, key=merit, default=())
    if faults and not (best and all(merit(best)[:3])):
        raise faults[0]
    return [*best] if best and (merit(best)[0] or table.rows == 1) else []


def _speaks_of_order(name: str) -> bool:
    has_a_word = bool(words_of(name) & (_WORDS_OF_TIME | _WORDS_OF_A_CALENDAR))
    return has_a_word or is_named_as_a_counter(name) or bool(_NAME_OF_THE_TIME.fullmatch(name))


def _refuse_unreadable(table: Table, name: str) -> None:
    cell = table.column(name).first_text()
    is_named_so = words_of(name) & _WORDS_OF_TIME and re.search(r"\d", cell)
    if is_named_so or re.search(r"\d:\d\d|\d{4}[-/.]\d\d", cell):
        raise InputError(
            f"Lags need the order of time, but {cell[:40]!r} in the column {name!r} cannot be read as a time. Write it "
            "like 2030-01-31 17:30, or give --time-column none if the rows are evenly spaced with the oldest first."
        )


def _refuse_backwards(table: Table, name: str) -> None:
    steps = np.diff(_first_numbers(table, name))
    is_unnamed = name in table.recordings[0].unnamed
    if (is_unnamed or _speaks_of_order(name)) and steps.any() and np.mean(steps[steps != 0] < 0) >= _EVEN:
        raise InputError(
            f"The column {name!r} counts down, so the newest row may come first. If so, give it as --time-column, or "
            "sort the rows. If the oldest row comes first, give --time-column none."
        )
