"""The columns, lags and indicators that a search may use."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from rayident.data.preparation.survey import Verdict
from rayident.data.table import lags
from rayident.data.table.names import match_columns
from rayident.data.table.table import Table
from rayident.errors import InputError, listing
from rayident.expression.tree import Variable, column_of, lagged
from rayident.settings import Settings

MOST_CANDIDATES = 100_000


class Candidates(NamedTuple):
    columns: list[str]  # without the target
    variables: list[Variable]
    required: dict[str, frozenset[int]]  # what was asked for, and the variables of which one must stay for it


def check_count(count: int, columns: int) -> None:
    if count > MOST_CANDIDATES:
        raise InputError(
            f"There are {count:,} candidates from {columns:,} columns, and the limit is {MOST_CANDIDATES:,}. "
            "Use fewer columns or lags."
        )


def find_candidates(table: Table, verdicts: Mapping[str, Verdict], settings: Settings) -> Candidates:
    columns = [name for name, verdict in verdicts.items() if not verdict.left_out]
    with_means = settings.means and settings.criterion == "cv"
    variables = [
        variable
        for name, steps in lags.column_steps(table, columns, settings).items()
        for variable in lags.variables_of_column(table.require(name), steps, verdicts[name].levels, with_means)
    ]
    variables += [lagged(str(settings.target), steps) for steps in lags.target_steps(table, settings)]
    check_count(len(variables), len(columns))
    if not variables:
        reasons = "".join(f" {name!r} is {verdict.left_out}." for name, verdict in [*verdicts.items()][:5])
        raise InputError(f"No input is left to predict from.{reasons}")
    return with_required(Candidates(columns, variables, {}), table, settings)


def with_required(candidates: Candidates, table: Table, settings: Settings) -> Candidates:
    """A column's name asks for any of its lags."""
    if not settings.require:
        return candidates
    meanings, variables = defaultdict(set), candidates.variables
    for index, variable in enumerate(variables):
        for name in (str(variable), column_of(variable)):
            meanings[name].add(index)
    names = sorted(match_columns(settings.require, table, meanings))
    if missing := [name for name in names if name not in meanings]:
        raise InputError(f"--require names {listing(missing)}, which is the target, excluded or constant.")
    columns = len({column_of(variables[min(meanings[name])]) for name in names})
    if columns > (settings.max_inputs or columns):
        raise InputError(f"--require names {columns} columns, but --max-inputs is {settings.max_inputs}.")
    return candidates._replace(required={name: frozenset(meanings[name]) for name in names})
