"""Cut a block of delimited text into cells."""

import csv
import io
from collections.abc import Collection, Iterable, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rayident.data.files.layout import Layout
from rayident.data.files.recording import CellBlock
from rayident.data.files.spelling import VALUES, Cell, Mark, kind_of
from rayident.errors import InputError

LONGEST_CELL, LONGEST_ROW = 131_072, 1 << 22  # the first is also the csv module's limit
_CHUNKS_IN_A_BLOCK = 2
_MOST_LINES_AFTER_A_SHORT_ONE = 30
_COMMON_MARKERS = ["", "NA"]  # Arrow builds a table for each, for each column of each block


def to_block(rows: Iterable[Sequence[str]], layout: Layout) -> CellBlock:
    """Without the header where files were joined. An empty cell of a single column is a missing reading."""
    width, blank_rows = len(layout.names), []
    kept: list[Sequence[str]] = []
    for row in rows:
        if width > 1 and not any(map(str.strip, row)):
            blank_rows.append(len(kept))
        elif row != layout.header:
            kept.append(row)
    columns = zip(*kept, strict=False) if kept else [()] * width
    return CellBlock(pa.table([pa.array(cells, pa.string()) for cells in columns][:width], layout.names), blank_rows)


def split_rows(name: str, lines: Iterable[str], delimiter: str, before: int) -> Iterator[tuple[list[str], int]]:
    """Each row, and the number of its last line."""
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            yield row, before + reader.line_num
    except csv.Error:
        raise _too_long(name, before + reader.line_num) from None


def _too_long(name: str, line: int) -> InputError:
    limit = f"the limit of {LONGEST_CELL:,} characters"
    return InputError(f"Near line {line:,} of {name}, a cell is longer than {limit}, or a quote is never closed.")


def _has_odd_quotes(table: pa.Table) -> bool:
    """Those that follow a space, or that take in a line break and may never have been closed."""
    texts = (cells for cells in table.columns if cells.type == pa.string())
    return any(pc.any(pc.match_substring_regex(cells, '^ +"|\n')).as_py() for cells in texts)


class BlockParser:
    """Arrow reads a regular block. One with empty, short or long rows is gone through row by row."""

    def __init__(
        self, name: str, layout: Layout, delimiter: str, mark: Mark | None, as_text: Collection[str] | None
    ) -> None:
        """`as_text` as in `Wishes`."""
        self._name, self._layout, self._delimiter, self._mark = name, layout, delimiter, mark
        wanted = as_text and {column.casefold() for column in as_text}
        texts = [column for column in layout.names if wanted is None or column.casefold() in wanted]
        self._texts = dict.fromkeys(texts, pa.string())
        self._numbers: dict[str, pa.DataType] = {}  # of the last block; naming them saves Arrow a third of its time

    def parse(self, block: bytes, line: int, is_last: bool) -> CellBlock:
        table = self._by_arrow(block, self._numbers)
        if table is None and self._numbers:
            table = self._by_arrow(block, {})
        if table is None or self._has_odd_rows(table) or (b'"' in block and _has_odd_quotes(table)):
            return self._by_rows(block, line, is_last)
        kinds = table.schema.types
        if zoned := [field.name for field in table.schema if pa.types.is_timestamp(field.type) and field.type.tz]:
            self._texts |= dict.fromkeys(zoned, pa.string())  # Arrow has turned them into UTC
            return self.parse(block, line, is_last)
        lengths = (pc.max(pc.binary_length(table[k])).as_py() for k, kind in enumerate(kinds) if kind == pa.string())
        if max(filter(None, lengths), default=0) > LONGEST_CELL:
            raise _too_long(self._name, line + 1)
        self._numbers = {
            name: kind for name, kind in zip(self._layout.names, kinds, strict=True) if kind == pa.float64()
        }
        return CellBlock(table.combine_chunks(), [])

    def _by_arrow(self, block: bytes, numbers: dict[str, pa.DataType]) -> pa.Table | None:
        if self._delimiter == " ":
            block = b"\n".join(b" ".join(line.split()) for line in block.splitlines())
        chunk = max(len(block) // _CHUNKS_IN_A_BLOCK + 1, LONGEST_ROW // 2)
        try:
            return pyarrow.csv.read_csv(
                pa.py_buffer(block),
                pyarrow.csv.ReadOptions(column_names=self._layout.names, block_size=chunk),
                pyarrow.csv.ParseOptions(
                    delimiter=self._delimiter,
                    newlines_in_values=b'"' in block,
                    ignore_empty_lines=len(self._layout.names) > 1,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=numbers | self._texts,
                    null_values=_COMMON_MARKERS,
                    true_values=[],
                    false_values=[],
                    decimal_point=self._mark or ".",
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            return None

    def _has_odd_rows(self, table: pa.Table) -> bool:
        """Empty ones, or the header once more."""
        is_odd = pa.scalar(table.num_columns > 1)
        for cells in table.itercolumns():
            if cells.type != pa.string() and not cells.null_count:
                return False
            is_odd = pc.and_(is_odd, pc.is_null(cells)) if cells.type != pa.string() else is_odd
        return bool(pc.any(is_odd).as_py() if isinstance(is_odd, pa.ChunkedArray) else is_odd.as_py())

    def _by_rows(self, block: bytes, line: int, is_last: bool) -> CellBlock:
        names, measured, notes = self._layout.names, self._layout.measured, self._layout.notes
        named = max((k + 1 for k, name in enumerate(names) if name not in self._layout.unnamed), default=1)
        lines = io.StringIO(block.decode(), newline=None)
        rows: list[list[str]] = []
        short: tuple[int, int] | None = None  # the first line that lacks cells, and how many it has
        for row, number in split_rows(self._name, lines, self._delimiter, line):
            if not any(map(str.strip, row)):
                if len(row) > 1 or len(names) == 1:
                    rows.append([""] * len(names))
            elif any("\n" in cell and cell.count(self._delimiter) >= len(names) - 1 > 0 for cell in row):
                raise InputError(f"A quote in {self._name} is not closed, at or above line {number:,}.")
            elif len(row) >= named and not any(map(str.strip, row[len(names) :])):
                if short:
                    raise self._ragged(*short)
                rows.append(row + [""] * (len(names) - len(row)))
            elif len(row) > len(names) and kind_of(row[measured[-1] if measured else 0]) is not Cell.WORD:
                raise self._ragged(number, len(row))
            elif self._may_be_data(row):
                short = short or (number, len(row))
                rows.append([""] * len(names))  # its last cell may be cut too
            elif len(notes) < 10:
                notes.append(f"Skipped as a remark: line {number:,}.")
        if short and not (is_last and len(rows) > 1 and number - short[0] < _MOST_LINES_AFTER_A_SHORT_ONE):
            raise self._ragged(*short)
        if short:
            notes.append(f"Skipped as a footer, or as cut off: line {short[0]:,} and below.")
        return to_block(rows, self._layout)

    def _may_be_data(self, row: list[str]) -> bool:
        """Of a row with too few cells. A remark has words where the data have none, or is a sentence."""
        kinds = [kind_of(cell) for cell in row]
        if any(kinds[place] is Cell.WORD for place in self._layout.measured if place < len(row)):
            return any(kind in VALUES for kind in kinds)
        return len(row) > 1 or kinds[0] is not Cell.WORD or not (" " in row[0].strip() or row[0].startswith("#"))

    def _ragged(self, line: int, cells: int) -> InputError:
        return InputError(
            f"Line {line:,} of {self._name} has {cells} cells, where the table has {len(self._layout.names)} columns. "
            "Correct that line, or give --delimiter or --header."
        )
