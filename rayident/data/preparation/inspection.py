"""How a table is read, column by column."""

import datetime
from typing import Any, NamedTuple

import numpy as np

from rayident.data.preparation.checks import suspected_code
from rayident.data.preparation.loading import load_table
from rayident.data.preparation.survey import Verdict, survey, wanted_columns
from rayident.data.table.conditions import rows_where
from rayident.data.table.suspects import frozen_stretch, is_a_copy, wild_rows
from rayident.data.table.table import Table
from rayident.errors import InputError, listing
from rayident.settings import Settings


class ColumnFacts(NamedTuple):
    name: str
    kind: str
    use: str
    missing: int
    low: float | str | None
    median: float | str | None
    high: float | str | None
    remarks: list[str]


class Inspection(NamedTuple):
    rows: int
    columns: list[ColumnFacts]


def inspect(data: Any, settings: Settings) -> Inspection:
    table = load_table(data, settings, has_lags=False).table
    settings = settings.changed(target=table.target)
    rows = np.flatnonzero(rows_where(table, settings.where)) if settings.where else np.arange(table.rows)
    wanted, columns = set(wanted_columns(table, settings)), []
    for name in table.names:
        try:
            verdict = survey(table, [name], rows, settings, is_complete=False)[name] if name in wanted else None
            columns.append(_facts(table, name, verdict))
        except InputError as error:
            columns.append(ColumnFacts(name, table.column(name).kind, "unreadable", 0, None, None, None, [str(error)]))
    return Inspection(table.rows, columns)


def _facts(table: Table, name: str, verdict: Verdict | None) -> ColumnFacts:
    kind = table.column(name).kind
    use = (
        "target"
        if name == table.target
        else "excluded"
        if not verdict
        else f"left out as {verdict.left_out}"
        if verdict.left_out
        else "input"
    )
    values = table.levels(name).codes if kind == "text" else table.numbers(name)
    present = values[~np.isnan(values)]
    summary: list[Any] = np.quantile(present, [0, 0.5, 1]).tolist() if len(present) and kind != "text" else [None] * 3
    if kind == "time" and len(present):
        summary = _summary_of_times(table, name)
    remarks = _remarks(table, name) if kind == "number" and len(present) else []
    if kind == "text":
        remarks.append(f"{len(texts := table.levels(name).texts):,} values: {listing(text[:30] for text in texts[:8])}")
    return ColumnFacts(name, kind, use, len(values) - len(present), summary[0], summary[1], summary[2], remarks)


def _summary_of_times(table: Table, name: str) -> list[str]:
    moments = table.moments(name)
    rows = np.argsort(moments.instants)[: np.count_nonzero(~np.isnan(moments.clock))]
    shown = rows[[0, len(rows) // 2, -1]]
    if table.column(name).holds_durations:
        return [str(datetime.timedelta(seconds=moments.clock[row])) for row in shown]
    return [*map(moments.describe, shown)]


def _remarks(table: Table, name: str) -> list[str]:
    values, words, remarks = table.numbers(name), table.column(name).words, []
    if unit := table.column(name).unit:
        remarks.append(f"in {unit}")
    if len(words):
        remarks.append(f"{len(words):,} cells such as {words[0].as_py()[:30]!r} count as missing")
    if (code := suspected_code(table, name)) is not None:
        remarks.append(f"{code:.12g} in {np.count_nonzero(values == code):,} rows may mark a missing reading")
    elif len(wild := wild_rows(values)):
        remarks.append(f"{values[wild[0]]:.12g} in {table.place(wild[0])} lies far from all others")
    if frozen := frozen_stretch(values):
        remarks.append(
            f"frozen at {values[frozen.start]:.12g} for {len(frozen):,} rows from {table.place(frozen.start)}"
        )
    has_a_quantity = table.target not in (None, name) and table.column(str(table.target)).kind == "number"
    if has_a_quantity and is_a_copy(values, table.numbers(str(table.target))):
        remarks.append("nearly a copy of the target")
    return remarks
