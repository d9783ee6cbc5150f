"""Totals and remarks below a table. A last row that could be data is data."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rayident.data.files.cells import to_numbers
from rayident.data.files.spelling import VALUES, Cell, Mark, kind_of

Series = NDArray[np.float64]

MOST_FOOTER_ROWS = 30
_COLUMNS_TO_LOOK_AT, _COLUMNS_TO_ADD_UP = 100, 4
_FEWEST_ROWS_FOR_BARE_TOTALS = 5
_TOLERANCE = 1e-3  # the cells above a total may show fewer digits than it was computed from
_SUMMARY = re.compile(
    r"(?i)(?:grand |sub)?(?:(?P<total>totals?|sum|summe|gesamt)|(?P<mean>mean|average|avg|mittelwert)"
    r"|(?P<least>min(?:imum)?)|(?P<most>max(?:imum)?)|(?P<count>count|rows?)"
    r"|(?P<other>median|st(?:an)?d(?:ard)?\.? ?(?:dev(?:iation)?)?|stdev))\W*"
)


class Statistics(NamedTuple):
    """Of some columns, over the rows so far."""

    rows: Series
    total: Series
    least: Series
    most: Series

    def plus(self, columns: Sequence[Series]) -> "Statistics":
        present = [values[~np.isnan(values)] if np.isnan(values.sum()) else values for values in columns]
        return Statistics(
            self.rows + [len(values) for values in present],
            self.total + [values.sum() for values in present],
            np.minimum(self.least, [values.min(initial=np.inf) for values in present]),
            np.maximum(self.most, [values.max(initial=-np.inf) for values in present]),
        )

    def named(self, kind: str) -> list[Series]:
        """What a row with such a label may hold. A row of totals often averages some of its columns."""
        mean = self.total / np.maximum(self.rows, 1)
        known = {"total": [self.total, mean], "mean": [mean], "least": [self.least], "most": [self.most]}
        return (known | {"count": [self.rows]}).get(kind, [])


class Footer(NamedTuple):
    rows: int  # at the end of the block
    doubtful: int  # of those, the ones that have no value but might have been meant as rows


class FooterFinder:
    """It is shown each block of a table in turn."""

    def __init__(self, measured: Sequence[int], numeric: Sequence[int], mark: Mark | None) -> None:
        """The places of the columns that hold numbers or times, and of those that hold numbers."""
        self._measured, self._mark = measured, mark
        self._numeric = numeric[:_COLUMNS_TO_ADD_UP]
        zeros = np.zeros(len(self._numeric))
        self._above = Statistics(zeros, zeros, zeros + np.inf, zeros - np.inf)

    def pass_over(self, block: pa.Table) -> None:
        self._above = self._above.plus(self._numbers(block))

    def find_in_last(self, block: pa.Table) -> Footer:
        count = max(min(MOST_FOOTER_ROWS, block.num_rows - 1), 0)
        columns = [cells[block.num_rows - count :].to_pylist() for cells in block.columns[:_COLUMNS_TO_LOOK_AT]]
        tail = [["" if cell is None else str(cell).strip() for cell in row] for row in zip(*columns, strict=True)]
        suspects = 0
        while suspects < count and (self._is_a_remark(tail[-1 - suspects]) or _summary_kind(tail[-1 - suspects])):
            suspects += 1
        values = self._numbers(block)
        for rows in range(min(suspects + 1, count), 0, -1):
            first, footer = block.num_rows - rows, tail[-rows:]
            if self._has_bare_totals(values, first) or (rows <= suspects and self._is_proven(footer, values, first)):
                return Footer(rows, sum(self._is_a_remark(row) and not _summary_kind(row) for row in footer))
        return Footer(0, 0)

    def _numbers(self, block: pa.Table) -> list[Series]:
        return [to_numbers([block[place]], self._mark).values for place in self._numeric]

    def _is_a_remark(self, row: list[str]) -> bool:
        """It has words, and nothing else, where the data have numbers or times."""
        kinds = {kind_of(row[place]) for place in self._measured}
        return len(row) > 1 and Cell.WORD in kinds and kinds.isdisjoint(VALUES)

    def _is_proven(self, footer: list[list[str]], columns: list[Series], first: int) -> bool:
        """Max may be a name, unless it stands where a number should, or the row holds the maxima."""
        if all(map(self._is_a_remark, footer)) or _summary_kind([footer[0][place] for place in self._measured]):
            return True
        above = self._above.plus([values[:first] for values in columns])
        rows = enumerate(footer, first)
        return any(_matches(_row(columns, number), above.named(_summary_kind(row))) for number, row in rows)

    def _has_bare_totals(self, columns: list[Series], row: int) -> bool:
        """All its numbers are the sums of those above, and that is no habit of the table, as in 1, 1, 2, 4, 8."""

        def adds_up(last: int) -> bool:
            above, numbers = self._above.plus([values[:last] for values in columns]), _row(columns, last)
            has_enough = np.count_nonzero(np.nan_to_num(numbers)) > 1
            is_long = above.rows.max(initial=0) >= _FEWEST_ROWS_FOR_BARE_TOTALS
            return bool(has_enough and is_long) and _matches(numbers, [above.total])

        return adds_up(row) and not adds_up(row - 1)


def _row(columns: list[Series], row: int) -> Series:
    return np.array([values[row] for values in columns])


def _summary_kind(row: list[str]) -> str:
    matches = (_SUMMARY.fullmatch(cell) for cell in row)
    return next((str(match.lastgroup) for match in matches if match), "")


def _matches(row: Series, statistics: list[Series]) -> bool:
    """Whether each of the row's numbers is one of the statistics of its column, up to its last digit."""
    filled = np.flatnonzero(np.isfinite(row))
    decimals = [len(np.format_float_positional(value).partition(".")[2]) for value in row[filled]]
    tolerance = np.maximum(_TOLERANCE * np.abs(row[filled]), 0.5 * 0.1 ** np.maximum(decimals, 1))
    is_close = [np.abs(each[filled] - row[filled]) <= tolerance for each in statistics]
    return bool(len(filled) and is_close and np.any(is_close, axis=0).all())
