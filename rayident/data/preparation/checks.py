"""What every command checks in the columns that it is about to use."""

import logging
from collections.abc import Sequence

import numpy as np

from rayident.data.table.sample import Sample
from rayident.data.table.suspects import code_for_missing, copies_the_class, is_a_copy, wild_rows
from rayident.data.table.table import Table
from rayident.errors import InputError, listing
from rayident.expression.tree import Variable, as_signal

_MOST_WARNINGS, _MOST_ROWS_NAMED = 5, 3
_ROWS_TO_COMPARE = 1_000

log = logging.getLogger(__name__)


def check_readings(sample: Sample, variables: Sequence[Variable], has_classes: bool) -> bool:
    """Refuse codes for missing readings, and name what else is amiss. True if the sample has wild rows."""
    table = sample.table
    names = numeric_columns(table, variables) + ([] if has_classes else [str(table.target)])
    names = [*dict.fromkeys(names)]
    refuse_codes(table, names)
    tell_of_gaps(table, names)
    wild = {name: rows for name in names if len(rows := _wild_rows_in(sample, name))}
    for name, rows in [*wild.items()][:_MOST_WARNINGS]:
        cells = ", ".join(f"{table.numbers(name)[row]:.12g} in {table.place(row)}" for row in rows[:_MOST_ROWS_NAMED])
        more = f" and {len(rows) - _MOST_ROWS_NAMED:,} more" if len(rows) > _MOST_ROWS_NAMED else ""
        log.warning("The column %r has %s%s, far from all its other values.", name, cells, more)
    return bool(wild)


def numeric_columns(table: Table, variables: Sequence[Variable]) -> list[str]:
    """The columns that are read as numbers: not for an indicator, and not as times."""
    names = dict.fromkeys(signal.column for signal in map(as_signal, variables) if signal.level is None)
    return [name for name in names if table.find(name) and table.column(name).kind != "time"]


def suspected_code(table: Table, name: str) -> float | None:
    """A model's --missing none only vouches for the values that it was trained on."""
    if not table.find(name) or "none" in table.column(name).markers or table.column(name).kind != "number":
        return None
    code = code_for_missing(table.numbers(name))
    low, high = table.usage.memory.ranges.get(name.casefold(), (np.inf, -np.inf))
    return None if code is None or low <= code <= high else code


def refuse_codes(table: Table, names: Sequence[str]) -> None:
    for name in names:
        if (code := suspected_code(table, name)) is not None:
            raise InputError(describe_code(table, name, code))


def describe_code(table: Table, name: str, code: float) -> str:
    return (
        f"The column {name!r} has {code:.12g} in {np.count_nonzero(table.numbers(name) == code):,} rows, far "
        f"outside its other values. If that marks a missing reading, give --missing {code:.12g}. If it was "
        "measured, give --missing none. Either can be limited to one column, as NAME=VALUE."
    )


def tell_of_gaps(table: Table, names: Sequence[str]) -> None:
    """Of those that are not plain to see in the file."""
    strays = [(name, words) for name in names if table.find(name) and len(words := table.column(name).words)]
    for name, words in strays[:_MOST_WARNINGS]:
        example = words[0].as_py()[:30]
        log.warning("In %r, %d cells such as %r are not numbers, and count as missing.", name, len(words), example)
    if bridged := +table.bridged_cells:
        log.info("Bridged by the last reading: %s cells, in %s.", f"{bridged.total():,}", listing(bridged))


def tell_of_leaks(sample: Sample, names: Sequence[str], has_classes: bool) -> None:
    """Name the inputs that give the target away."""
    table, some = sample.table, sample.thinned(_ROWS_TO_COMPARE)

    def is_a_leak(name: str) -> bool:
        if table.column(name).kind == "text":
            return has_classes and copies_the_class(table.levels(name).codes[some.rows], some.target, is_ordered=False)
        return copies_the_class(some[name], some.target) if has_classes else is_a_copy(some[name], some.target)

    if len(names) > 1 and (leaks := [*filter(is_a_leak, names)]):
        log.warning("Nearly a copy of the target: %s. If it is not known in use, give --exclude.", listing(leaks))


def _wild_rows_in(sample: Sample, name: str) -> np.ndarray:
    table = sample.table
    if table.find(name) and "none" in table.column(name).markers:
        return sample.rows[:0]
    return sample.rows[wild_rows(sample[name])]
