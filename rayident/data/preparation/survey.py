"""Decide, on the training rows, which columns are candidates."""

from typing import NamedTuple

import numpy as np

from rayident.data.table.names import match_columns, named_exactly
from rayident.data.table.suspects import bookkeeping
from rayident.data.table.table import Table
from rayident.data.table.timeline import Rows
from rayident.errors import InputError
from rayident.settings import Settings

MOST_LEVELS, MOST_LEVELS_ON_REQUEST = 20, 200
_ROWS_OF_A_LEVEL, _MOST_SHARE_EMPTY = 3, 0.5


class Verdict(NamedTuple):
    left_out: str | None = None  # as what
    levels: tuple[str, ...] = ()  # of a text column, those that get an indicator


def wanted_columns(table: Table, settings: Settings) -> list[str]:
    """By their names alone."""
    if settings.target in named_exactly(settings.inputs, table):
        raise InputError(f"The target {settings.target!r} cannot also be one of --inputs.")
    for name in {*table.computed_from} & {*named_exactly(settings.inputs, table)}:
        raise InputError(f"The target {settings.target!r} is computed from {name!r}, which cannot also be an input.")
    wanted = match_columns(settings.inputs, table) if settings.inputs else set(table.names)
    wanted -= match_columns(settings.exclude, table) | {settings.target, table.find(settings.weights or "")}
    return [name for name in table.names if name in wanted and name not in table.computed_from]


def survey(
    table: Table, wanted: list[str], rows: Rows, settings: Settings, is_complete: bool = True
) -> dict[str, Verdict]:
    asked = named_exactly((*settings.inputs, *settings.require, *settings.increasing, *settings.decreasing), table)
    verdicts = {name: _verdict(table, name, rows, name in asked) for name in wanted}
    if is_complete and all(verdict.left_out for verdict in verdicts.values()) and not settings.target_lags:
        # With nothing else to go by, 1, 2, 3 is what was varied.
        return {name: Verdict() if own.left_out == "a row counter" else own for name, own in verdicts.items()}
    return verdicts


def _verdict(table: Table, name: str, rows: Rows, is_asked: bool) -> Verdict:
    kind = table.column(name).kind
    if not is_asked:
        if name in table.time_columns or (kind == "time" and not table.column(name).holds_durations):
            return Verdict("a timestamp")
        if name == table.find(table.reading.group or ""):
            return Verdict("the group")
    values = (table.levels(name).codes if kind == "text" else table.numbers(name))[rows]
    present = values[~np.isnan(values)]
    if len(present) <= (0 if is_asked else _MOST_SHARE_EMPTY * len(rows)):
        return Verdict("mostly empty" if len(present) else "empty")
    if present.min() == present.max():
        return Verdict("constant")
    if kind == "text":
        return _verdict_on_text(table, name, np.bincount(present.astype(int)), is_asked)
    if is_asked:
        return Verdict()
    first = table.recordings[0]
    is_an_index = name == table.names[0] and name in first.unnamed  # as pandas and R write theirs
    return Verdict(bookkeeping(name, table.numbers(name)[: first.rows], is_an_index))


def _verdict_on_text(table: Table, name: str, counts: Rows, is_asked: bool) -> Verdict:
    texts, seen = table.levels(name).texts, np.count_nonzero(counts)
    reason = f"text with many different values, such as {texts[int(counts.argmax())][:30]!r}"
    if is_asked and seen > MOST_LEVELS_ON_REQUEST:
        raise InputError(f"The input {name!r} is {reason}. The limit is {MOST_LEVELS_ON_REQUEST}.")
    if not is_asked and seen > min(MOST_LEVELS, counts.sum() / _ROWS_OF_A_LEVEL):
        return Verdict(reason)
    common = sorted(texts[code] for code in np.flatnonzero(counts >= _ROWS_OF_A_LEVEL))
    return Verdict(levels=(*(common[-1:] if seen == 2 else common),)) if common else Verdict(reason)
