"""Which earlier values of each column are candidates."""

import logging

import numpy as np

from rayident.data.table.names import match_columns
from rayident.data.table.table import Table
from rayident.data.table.timeline import Rows
from rayident.errors import InputError
from rayident.expression.tree import Signal, Variable, lagged
from rayident.settings import Settings

_SHORTEST_MEAN = 4
_FEWEST_PROPOSED, _MOST_PROPOSED, _ROWS_FOR_A_LAG, _ROWS_TO_PROPOSE_ON = 3, 120, 12, 20_000
_STANDARD_ERRORS, _SHARE_OF_THE_PEAK = 4.0, 0.3

log = logging.getLogger(__name__)


def has_lags(settings: Settings) -> bool:
    return bool(settings.lags != (0, 0) or settings.column_lags or settings.target_lags)


def steps_of(table: Table, lags: tuple[int | str, int | str] | None) -> range:
    if not lags:
        return range(0)
    first, last = (table.in_rows(end, "A range of lags") for end in lags)
    if first > last:
        raise InputError(f"The lags {lags[0]}:{lags[1]} begin above their end.")
    return range(first, last + 1)


def target_steps(table: Table, settings: Settings) -> range:
    steps = steps_of(table, settings.target_lags)
    return range(max(steps.start, 1), steps.stop)


def count_steps(table: Table, names: list[str], settings: Settings) -> int:
    """Of these columns and the target, without listing any."""
    return sum(map(len, [*column_steps(table, names, settings).values(), target_steps(table, settings)]))


def column_steps(table: Table, names: list[str], settings: Settings) -> dict[str, range]:
    common = steps_of(table, (0, 0) if settings.lags == "auto" else settings.lags)
    own = {
        name: steps_of(table, lags)
        for pattern, lags in settings.column_lags.items()
        for name in match_columns([pattern], table)
    }
    return {name: own.get(name, common) for name in names}


def variables_of_column(name: str, steps: range, levels: tuple[str, ...], with_means: bool) -> list[Variable]:
    if levels:
        return [Signal(name, back, level=level) for level in levels for back in steps]
    spans: list[int] = []
    longest = len(steps) - (steps.start == 0)
    while with_means and longest >= _SHORTEST_MEAN:
        spans, longest = [longest, *spans], longest // 2
    newest = max(steps.start, 1)
    return [*(lagged(name, back) for back in steps), *(Signal(name, newest + span - 1, span) for span in spans)]


def propose_lags(table: Table, names: list[str], target: str, rows: Rows) -> dict[str, tuple[int, int]]:
    """As far back as changes of an input still go with changes of the target, and a little more."""
    most = min(max((rows[-1] - rows[0]) // _ROWS_FOR_A_LAG, _FEWEST_PROPOSED), _MOST_PROPOSED)
    rows = rows[rows > most][:_ROWS_TO_PROPOSE_ON]
    changes, proposed = np.diff(table.numbers(target)[rows]), {}
    for name in (name for name in names if table.column(name).kind == "number" and len(rows) > _ROWS_FOR_A_LAG):
        values, links = table.numbers(name), []
        for back in range(most + 1):
            own = np.nan_to_num(np.diff(values[rows - back]))
            links.append(abs(own @ changes) / (np.linalg.norm(own) * np.linalg.norm(changes) or 1))
        bar = max(_STANDARD_ERRORS / np.sqrt(len(changes)), _SHARE_OF_THE_PEAK * max(links))
        peak = last = int(np.argmax(links))
        while last < most and max(links[last + 1 : last + 4]) > bar:
            last += 1
        proposed[name] = (0, int(min(1.25 * last * (links[peak] > bar) + _FEWEST_PROPOSED, most)))
    log.info("Proposed lags: %s.", ", ".join(f"{name} 0:{last}" for name, (_, last) in [*proposed.items()][:30]))
    return proposed
