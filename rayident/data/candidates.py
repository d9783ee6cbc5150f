"""The columns and lags that a search may use."""

import logging
from collections import defaultdict
from typing import NamedTuple

from rayident.data.names import match_columns
from rayident.data.sample import Sample
from rayident.data.table import BadCell, Table
from rayident.errors import InputError, listing
from rayident.expression.tree import Variable, column_of, lagged
from rayident.settings import Settings

MOST_CANDIDATES = 100_000

log = logging.getLogger(__name__)


class Candidates(NamedTuple):
    columns: list[str]  # without the target
    variables: list[Variable]
    required: dict[str, frozenset[int]]  # what was asked for, and the variables of which one must stay for it


def history_needed(settings: Settings) -> int:
    return max(settings.lags[1], settings.target_lags[1] if settings.target_lags else 0)


def wanted_columns(table: Table, settings: Settings) -> list[str]:
    """By their names alone, so that too many are refused before any is looked at."""
    if settings.target in settings.inputs:
        raise InputError(f"The target {settings.target!r} cannot also be one of --inputs.")
    wanted = match_columns(settings.inputs, table) if settings.inputs else set(table.names) - {""}
    wanted -= match_columns(settings.exclude, table) | {settings.target, settings.weights}
    if "" in table.names and "" not in wanted:
        log.info("Left out because it has no name: column %d.", table.names.index("") + 1)
    lags = len(_steps(settings.lags))
    if (count := len(wanted) * lags + len(_steps(settings.target_lags))) > MOST_CANDIDATES:
        raise InputError(
            f"There are {count:,} candidates ({len(wanted):,} columns{f' with {lags:,} lags each' * (lags > 1)}), "
            f"and the limit is {MOST_CANDIDATES:,}. Use fewer columns or lags."
        )
    return [name for name in dict.fromkeys(table.names) if name in wanted]


def find_candidates(searched: Sample, wanted: list[str], settings: Settings) -> Candidates:
    columns: list[str] = []
    constant: list[str] = []
    for name in wanted:
        try:
            ends = [searched[lagged(name, steps)] for steps in set(settings.lags)]
        except BadCell as error:
            raise InputError(f"{str(error).rstrip('.')}, or leave the column out with --exclude.") from None
        (constant if all(values.min() == values.max() for values in ends) else columns).append(name)
    if constant:
        log.info("Left out because they are constant on the training rows: %s.", listing(constant))
    variables = [lagged(name, steps) for name in columns for steps in _steps(settings.lags)]
    variables += [lagged(str(settings.target), steps) for steps in _steps(settings.target_lags)]
    if not variables:
        raise InputError("No input is left to predict from: all columns but the target are excluded or constant.")
    return Candidates(columns, variables, _required(searched.table, variables, settings) if settings.require else {})


def _steps(lags: tuple[int, int] | None) -> range:
    return range(lags[0], lags[1] + 1) if lags else range(0)


def _required(table: Table, variables: list[Variable], settings: Settings) -> dict[str, frozenset[int]]:
    """A column's name asks for any of its lags."""
    meanings = defaultdict(set)
    for index, variable in enumerate(variables):
        for name in (str(variable), column_of(variable)):
            meanings[name].add(index)
    names = sorted(match_columns(settings.require, table, meanings))
    if missing := [name for name in names if name not in meanings]:
        raise InputError(f"--require names {listing(missing)}, which is the target, excluded or constant.")
    columns = len({column_of(variables[min(meanings[name])]) for name in names})
    if columns > (settings.max_inputs or columns):
        raise InputError(f"--require names {columns} columns, but --max-inputs is {settings.max_inputs}.")
    return {name: frozenset(meanings[name]) for name in names}
