"""Where the table begins in a grid of cells: below its titles, its header and its units."""

import re
import statistics
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from rayident.data.files.footers import MOST_FOOTER_ROWS
from rayident.data.files.spelling import VALUES, Cell, is_a_unit, kind_of
from rayident.data.files.wishes import Wishes
from rayident.errors import InputError

Grid = Sequence[Sequence[str]]

MOST_COLUMNS = 100_000
HEAD_ROWS = 300
_COLUMNS_TO_LOOK_AT = 100
_ROWS_THAT_PROVE_DATA = 3


class Layout(NamedTuple):
    names: list[str]
    unnamed: list[str]  # those of the names that stand for an empty cell of the header
    header: Sequence[str]  # as it was written
    first_row: int  # of the data
    measured: list[int]  # some of the columns that hold numbers or times
    numeric: list[int]  # those of them that hold numbers
    notes: list[str]


def find_layout(rows: Grid, wishes: Wishes, place: str, is_spaced: bool = False) -> Layout:
    """`rows` are the first of a file. In a file that `is_spaced`, any title falls apart into cells."""
    head = _Head(rows, wishes, place, is_spaced)
    header = head.header_row()
    first = head.first_data_row(header)
    skipped = [str(index + 1) for index in head.filled if index < first and index != header]
    notes = [f"Skipped as titles or units: row {', '.join(skipped)}."] if skipped else []
    if header is None:
        notes.append("No header, so the columns are x1, x2, ...")
        return Layout(numbered(head.width), [], [], first, head.measured, head.numeric, notes)
    cells = head.names_in(header)
    names, unnamed, renamed = unique_names(cells + [""] * (head.width - len(cells)))
    return Layout(names, unnamed, rows[header], first, head.measured, head.numeric, notes + renamed)


class _Head:
    """The first rows, and the kind of each of their cells."""

    def __init__(self, rows: Grid, wishes: Wishes, place: str, is_spaced: bool) -> None:
        self._rows, self._wishes, self._place, self._is_spaced = rows, wishes, place, is_spaced
        self._kinds = [[kind_of(cell) for cell in row[:_COLUMNS_TO_LOOK_AT]] for row in rows]
        self.filled = [index for index, row in enumerate(rows) if any(map(str.strip, row))]
        if not self.filled:
            raise InputError(f"{place} is empty.")
        body = [index for index in self.filled if any(kind in VALUES for kind in self._kinds[index])] or self.filled
        self._body = body[len(body) // 2 :] if len(body) > 2 * MOST_FOOTER_ROWS else body
        self.width = max(statistics.multimode(len(rows[index]) for index in self._body))
        check_width(self.width, place)
        self._columns = [
            Counter(self._kinds[index][place] for index in self._body if place < len(rows[index]))
            for place in range(min(self.width, _COLUMNS_TO_LOOK_AT))
        ]
        self.measured = [k for k, count in enumerate(self._columns) if _values_in(count) > count[Cell.WORD]]
        self.numeric = [k for k in self.measured if 2 * self._columns[k][Cell.TIME] < _values_in(self._columns[k])]
        self._counts = {index: Counter(self._measured_kinds(index)) for index in self.filled}

    def header_row(self) -> int | None:
        """What the user says, or else what the file shows, or else what a model remembers."""
        if given := self._wishes.reading.header:
            if given != "none" and given > len(self._rows):
                raise InputError(f"--header {given} is below the end of {self._place}, or below its row {HEAD_ROWS}.")
            return _index_of(given)
        found, remembered = self._likeliest_header(), self._wishes.memory.reading.header
        if not remembered or (remembered != "none" and remembered > len(self._rows)):
            return found
        return max(found, _index_of(remembered), key=self._known_names)

    def first_data_row(self, header: int | None) -> int:
        above = -1 if header is None else header
        for index in self.filled:
            if index > above:
                is_a_title = header is None and len(self._rows[index]) != self.width and self._counts[index][Cell.WORD]
                if not (is_a_title or self._is_above_the_data(index, header is not None)):
                    return index if header is None else above + 1
                above = index
        return len(self._rows)

    def names_in(self, index: int) -> list[str]:
        cells = [*self._rows[index]]
        if cells:
            cells[0] = cells[0].removeprefix("# ")  # as NumPy writes a header
        if len(cells) == self.width + 1 and cells[0] == "#":
            del cells[0]
        if len(cells) == self.width - 1 and self._has_row_labels():
            cells.insert(0, "")  # as R writes a header
        while len(cells) > self.width and not cells[-1].strip():
            cells.pop()
        return cells

    def _measured_kinds(self, index: int) -> list[Cell]:
        """400 nm is a name, unless its column is full of such cells."""
        kinds = {place: self._kinds[index][place] for place in self.measured if place < len(self._kinds[index])}
        return [
            Cell.WORD if kind is Cell.QUANTITY and self._columns[place].most_common(1)[0][0] is not kind else kind
            for place, kind in kinds.items()
        ]

    def _known_names(self, index: int | None) -> int:
        return self._wishes.names_found_in(numbered(self.width) if index is None else self.names_in(index))

    def _has_row_labels(self) -> bool:
        rows = [self._rows[index] for index in self._body if len(self._rows[index]) == self.width]
        labels = [row[0].strip() for row in rows]
        are_labels = all(label.isdecimal() or kind_of(label) is not Cell.NUMBER for label in labels)
        return are_labels and len(set(labels)) == len(labels) and any(row[-1].strip() for row in rows)

    def _likeliest_header(self) -> int | None:
        """Of the rows above the data, the one with a known name, or else with the most different words."""
        filled, measured = self.filled, len(self.measured)
        is_data = [2 * count[Cell.WORD] < measured < 4 * _values_in(count) for count in self._counts.values()]
        start = next((k for k in range(len(filled)) if all(is_data[k : k + _ROWS_THAT_PROVE_DATA])), len(filled))
        first = filled[min(start, len(filled) - 1)]

        def is_wide(index: int) -> bool:
            cells = sum(bool(cell.strip()) for cell in self._rows[index])
            return 2 * cells > min(len(self._rows[first]), measured + 1) or len(self._rows[index]) == self.width == 1

        def merit(index: int) -> tuple[bool, int]:
            cells = sorted({tidy(cell).casefold() for cell in self._rows[index]} - {""})
            words = sum(kind_of(cell) is not Cell.NUMBER for cell in cells[-_COLUMNS_TO_LOOK_AT:])
            return self._known_names(index) > 0, words

        worded = (index for index in filled[:start] if self._counts[index][Cell.WORD] or not measured)
        if named := [index for index in worded if is_wide(index) and self._may_name_the_columns(index)]:
            return max(named, key=merit)
        # Names may be numbers, such as wavelengths, or those that pandas gives to the columns of an array.
        cells = [tidy(cell) for cell in self._rows[first]]
        is_counting = len(cells) > 2 and cells[1:] in ([*map(str, range(k, len(cells) + k - 1))] for k in (0, 1))
        has_names = self._counts[first][Cell.WORD] and self._may_name_the_columns(first)
        return first if has_names or is_counting or self._known_names(first) else None

    def _may_name_the_columns(self, index: int) -> bool:
        return not self._is_spaced or len(self.names_in(index)) == self.width or self._known_names(index) > 0

    def _is_above_the_data(self, index: int, has_a_header: bool) -> bool:
        """A row of units or descriptions. A first row of readings that failed also has words, and must stay."""
        row, count = self._rows[index], self._counts[index]
        if not has_a_header:
            return len(row) < self.width - 1 or (count[Cell.WORD] > _values_in(count) and not count[Cell.TIME])
        if count[Cell.TIME] or _values_in(count) >= max(count[Cell.WORD], 1):
            return False
        cells = {place: row[place].strip() for place in self.measured if place < len(row)}
        words = {place: cell for place, cell in cells.items() if kind_of(cell) in (Cell.WORD, Cell.QUANTITY)}
        if not words:  # dashes are units where the row lacks the time or label that all others have
            return any(cell.startswith("-") for cell in cells.values()) and self._lacks_a_key(row)
        below = [self._rows[other] for other in self._body if other > index]
        if any(other[place : place + 1] == [word] for other in below for place, word in words.items()):
            return False
        has_units = any(map(is_a_unit, words.values()))
        describes_all = len(set(words.values())) == len(self.measured) > 1
        return has_units or describes_all or self._lacks_a_key(row) or len(row) < self.width

    def _lacks_a_key(self, row: Sequence[str]) -> bool:
        keys = [k for k, count in enumerate(self._columns) if k not in self.numeric and not count[Cell.EMPTY]]
        return any(not row[place].strip(" -") for place in keys if place < len(row))


def _values_in(count: Counter[Cell]) -> int:
    return sum(count[kind] for kind in VALUES)


def _index_of(header: int | Literal["none"]) -> int | None:
    return None if header == "none" else header - 1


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
