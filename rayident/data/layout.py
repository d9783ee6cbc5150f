"""Where the table is in a grid of cells: below titles, its header and its units, and above its footer."""

import re
import statistics
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rayident.data.cells import to_numbers
from rayident.data.spelling import Cell, Mark, kind_of
from rayident.errors import InputError

Grid = Sequence[Sequence[str]]

MOST_COLUMNS = 100_000
HEAD_ROWS = 300
_COLUMNS_TO_LOOK_AT = 100
_ROWS_THAT_PROVE_DATA, _MOST_FOOTER_ROWS = 3, 30
_VALUES = (Cell.NUMBER, Cell.TIME)
_SUMMARY = re.compile(
    r"(?i)(grand |sub)?(totals?|sum|summe|gesamt|mean|average|avg|mittelwert|median|min(imum)?|max(imum)?"
    r"|st(an)?d(ard)?\.? ?(dev(iation)?)?|stdev|count|rows?)\W*"
)


class Layout(NamedTuple):
    names: list[str]
    unnamed: list[str]  # those of the names that stand for an empty cell of the header
    header: Sequence[str]  # as it was written
    first_row: int  # of the data
    measured: list[int]  # some of the columns that hold numbers or times
    notes: list[str]


def find_layout(head: Grid, header: int | Literal["none"] | None, known: Collection[str], place: str) -> Layout:
    """`header` counts rows from 1. `known` are names that the header is expected to have."""
    kinds = [[kind_of(cell) for cell in row[:_COLUMNS_TO_LOOK_AT]] for row in head]
    filled = [index for index, row in enumerate(head) if any(map(str.strip, row))]
    if not filled:
        raise InputError(f"{place} is empty.")
    body = [index for index in filled if any(kind in _VALUES for kind in kinds[index])] or filled
    body = body[len(body) // 2 :] if len(body) > 2 * _MOST_FOOTER_ROWS else body
    width = max(statistics.multimode(len(head[index]) for index in body))
    check_width(width, place)
    measured = _measured_columns([kinds[index] for index in body], width)
    counts = {index: Counter(kinds[index][k] for k in measured if k < len(kinds[index])) for index in filled}
    if isinstance(header, int) and header > len(head):
        raise InputError(f"--header {header} is below the end of {place}, or below its row {HEAD_ROWS}.")
    row = None if header == "none" else header - 1 if header else _header_row(head, counts, len(measured), known)

    def is_above_the_data(index: int) -> bool:
        """Units have words, or a dash, where the data have numbers. A title is short as well."""
        count, is_short = counts[index], len(head[index]) < width - 1
        return (count[Cell.WORD] > count[Cell.NUMBER] and not count[Cell.TIME]) or (is_short and row is None)

    below = [index for index in filled if row is None or index > row]
    first = next((index for index in below if not is_above_the_data(index)), len(head))
    skipped = [index + 1 for index in filled if index < first and index != row]
    notes = [f"Skipped as titles or units: row {', '.join(map(str, skipped))}."] * bool(skipped)
    if row is None:
        return Layout(numbered(width), [], [], first, measured, [*notes, "No header, so the columns are x1, x2, ..."])
    cells = [head[row][0].removeprefix("# "), *head[row][1:]] if head[row] else []  # as NumPy writes a header
    if len(cells) == width + 1 and cells[0] == "#":
        del cells[0]
    if len(cells) == width - 1 and any(head[index][-1].strip() for index in body):
        cells.insert(0, "")  # as R writes row labels
    while len(cells) > width and not cells[-1].strip():
        cells.pop()
    names, unnamed, renamed = unique_names(cells + [""] * (width - len(cells)))
    return Layout(names, unnamed, head[row], first, measured, notes + renamed)


def check_width(columns: int, place: str) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"{place} has {columns:,} columns, and the limit is {MOST_COLUMNS:,}.")


def numbered(count: int) -> list[str]:
    return [f"x{number}" for number in range(1, count + 1)]


def tidy(name: str) -> str:
    return re.sub(r"\s*[\r\n]\s*", " ", unicodedata.normalize("NFC", name).strip())


def unique_names(cells: Sequence[str]) -> tuple[list[str], list[str], list[str]]:
    """The names, those that were made up for empty cells, and notes on those that were repeated."""
    given = list(map(tidy, cells))
    names, unnamed, notes, taken, uses = [], [], [], set(given), Counter[str]()
    for number, written in enumerate(given, 1):
        name = stem = written or f"x{number}"
        if not written or uses[written]:
            while name in taken:
                uses[stem] = max(uses[stem], 1) + 1
                name = f"{stem}_{uses[stem]}"
            taken.add(name)
        if not written:
            unnamed.append(name)
        elif name != written:
            notes.append(f"Column {number} repeats the name {written!r}, and is called {name!r}.")
        uses[written] = max(uses[written], 1)
        names.append(name)
    return names, unnamed, notes[:5]


def footer_rows(block: pa.Table, measured: list[int], mark: Mark | None, is_whole: bool) -> int:
    """How many of the last rows are remarks or summaries. `is_whole` if the block is all of the table."""
    columns = block.columns[:_COLUMNS_TO_LOOK_AT]
    for count in range(min(_MOST_FOOTER_ROWS, block.num_rows - 1)):
        row = block.num_rows - 1 - count
        cells = ["" if (cell := column[row].as_py()) is None else str(cell) for column in columns]
        strangers = [
            cell.strip()
            for cell, column in zip(cells, columns, strict=True)
            if kind_of(cell) is Cell.WORD and not pc.any(pc.equal(column[:row].cast(pa.string()), cell)).as_py()
        ]
        has_values = any(kind_of(cells[index]) in _VALUES for index in measured)
        is_remark = measured and strangers and (not has_values or any(map(_SUMMARY.fullmatch, strangers)))
        if not (is_remark or (is_whole and _adds_up([columns[index][: row + 1] for index in measured[:4]], mark))):
            return count
    return 0


def _adds_up(columns: list[pa.ChunkedArray], mark: Mark | None) -> bool:
    """Whether the last row holds the sums of the others."""
    sums = []
    for values in (to_numbers([column], mark).values for column in columns):
        if len(values) > 5 and np.isfinite(values[-1]) and abs(values[-1]) > np.nanmax(np.abs(values[:-1]), initial=0):
            sums.append(np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-4, atol=0))
    return sum(sums) >= 2


def _measured_columns(body: list[list[Cell]], width: int) -> list[int]:
    counts = (Counter(row[k] for row in body if k < len(row)) for k in range(min(width, _COLUMNS_TO_LOOK_AT)))
    return [k for k, count in enumerate(counts) if count[Cell.NUMBER] + count[Cell.TIME] > count[Cell.WORD]]


def _header_row(head: Grid, counts: dict[int, Counter[Cell]], measured: int, known: Collection[str]) -> int | None:
    """Of the rows above the data, the one with a known name, or else with the most different words."""
    rows, wanted = list(counts), {name.casefold() for name in known}
    is_data = [2 * count[Cell.WORD] < measured < 4 * sum(map(count.__getitem__, _VALUES)) for count in counts.values()]
    start = next((k for k in range(len(rows)) if all(is_data[k : k + _ROWS_THAT_PROVE_DATA])), len(rows))

    def merit(index: int) -> tuple[bool, bool, int]:
        cells = {tidy(cell).casefold() for cell in head[index]} - {""}
        is_wide = 2 * sum(bool(cell.strip()) for cell in head[index]) > min(
            len(head[rows[min(start, len(rows) - 1)]]), measured + 1
        )
        words = sum(kind_of(cell) is not Cell.NUMBER for cell in sorted(cells)[-_COLUMNS_TO_LOOK_AT:])
        return is_wide, bool(cells & wanted), words

    named = [index for index in rows[:start] if counts[index][Cell.WORD] or not measured]
    if named and (merit(best := max(named, key=merit))[0] or len(head[best]) == len(head[rows[-1]]) == 1):
        return best
    # Names may be numbers, such as wavelengths, or those that pandas gives to the columns of an array.
    first = rows[min(start, len(rows) - 1)]
    cells = [tidy(cell) for cell in head[first]]
    is_counting = len(cells) > 2 and cells[1:] in ([*map(str, range(k, len(cells) + k - 1))] for k in (0, 1))
    return first if counts[first][Cell.WORD] or is_counting or wanted & {*map(str.casefold, cells)} else None
