"""Delimited text, block by block, so that a file need not fit into memory."""

import codecs
import csv
import io
import itertools
import re
import statistics
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

import charset_normalizer
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rayident.data import spelling
from rayident.data.layout import HEAD_ROWS, Layout, find_layout
from rayident.data.recording import Recording, Wishes, without_footer
from rayident.data.spelling import Cell, Mark, kind_of
from rayident.errors import InputError

LONGEST_CELL, LONGEST_ROW = 131_072, 1 << 22  # the first is also the csv module's limit
_HEAD_BYTES = 1 << 22
_BYTES_TO_SNIFF, _ROWS_TO_SNIFF, _CELLS_FOR_THE_MARK = 1 << 15, 20, 3_000
_LEAST_CHUNK_BYTES, _CHUNK_BYTES_FOR_A_COLUMN, _CHUNKS_IN_A_BLOCK = 1 << 22, 500, 2
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # of those that fit, the first wins: nearly all bytes are valid in the last
_COMMON_MARKERS = ["", "NA"]  # Arrow builds a table for each, for each column of each block
_DELIMITERS = ["\t", ";", "|", ","]  # of those that fit, the first wins: a comma may be a decimal mark


def read_text(name: str, stream: BinaryIO, wishes: Wishes, most_bytes: float) -> Iterator[Recording]:
    reading, start = wishes.reading, stream.read(_HEAD_BYTES)
    encoding = reading.encoding or _encoding_of(start, name)
    source = _Utf8(name, start, stream, encoding, most_bytes)
    head = source.take(_HEAD_BYTES)
    lines = [line.decode() for line in itertools.islice(_lines_of(head), HEAD_ROWS)]
    delimiter = reading.delimiter or _delimiter_of(lines)
    rows, ends = [], [0]
    for row, end in _split(name, lines, delimiter, 0):
        rows.append(row)
        ends.append(end)
    layout = find_layout(rows, reading.header, wishes.names, name)
    mark = _mark_of(name, rows[layout.first_row :], delimiter, reading.decimal)
    parser = _Parser(name, layout, delimiter, mark, wishes)
    size = max(_LEAST_CHUNK_BYTES, _CHUNK_BYTES_FOR_A_COLUMN * len(layout.names)) * _CHUNKS_IN_A_BLOCK

    del rows

    def blocks() -> Iterator[pa.Table]:
        line = ends[layout.first_row]
        block = head[len("".join(lines[:line]).encode()) :]
        while block:
            yield (table := parser.parse(block, line, is_last=source.is_spent))
            line, block = line + table.num_rows, source.take(size)

    return without_footer(name, blocks(), mark, layout)


def to_arrow(rows: Iterable[Sequence[str]], layout: Layout) -> pa.Table:
    """Without empty rows, and without the header where files were joined."""
    width = len(layout.names)
    kept = [row for row in rows if (any(map(str.strip, row)) or len(row) == width == 1) and row != layout.header]
    columns = zip(*kept, strict=False) if kept else [()] * width
    return pa.table([pa.array(cells, pa.string()) for cells in columns][:width], layout.names)


def _encoding_of(start: bytes, name: str) -> str:
    end = start.rfind(b"\n") if len(start) == _HEAD_BYTES else len(start)
    if matches := charset_normalizer.from_bytes(start[: end + end % 2], cp_isolation=_ENCODINGS, threshold=2):
        return min((match.encoding for match in matches), key=_ENCODINGS.index)
    raise InputError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. If it is text, give its --encoding.")


def _delimiter_of(lines: list[str]) -> str:
    """By the rows of the most usual length, since titles, remarks and footers are no guide."""
    filled = [line.rstrip("\r\n") for line in lines if any(map(str.isalnum, line))] or [""]
    usual = statistics.median_high(map(len, filled))
    count = min((len(filled) + 1) // 2, _ROWS_TO_SNIFF, _BYTES_TO_SNIFF // (usual + 1) + 1)
    sample = "\n".join(sorted(filled, key=lambda line: abs(len(line) - usual))[:count])[: 2 * _BYTES_TO_SNIFF]
    sniffer = csv.Sniffer()
    sniffer.preferred = _DELIMITERS
    try:
        return sniffer.sniff(sample, "".join(_DELIMITERS)).delimiter
    except csv.Error:
        return " "


def _mark_of(name: str, rows: list[list[str]], delimiter: str, assumed: Mark | None) -> Mark | None:
    cells = (cell for row in rows for cell in row if "." in cell or "," in cell)
    sample = list(itertools.islice(cells, _CELLS_FOR_THE_MARK))
    mark = spelling.decimal_mark(sample) or assumed
    if not mark and delimiter == ";" and (cell := next(filter(spelling.is_ambiguous, sample), None)):
        raise InputError(f"{cell!r} in {name} may have a decimal mark or a thousands separator. Give --decimal . or ,")
    return mark


def _lines_of(block: bytes) -> Iterator[bytes]:
    return (match[0] for match in re.finditer(rb"[^\r\n]+(?:\r*\n|\r)?|\r*\n|\r", block))


def _split(name: str, lines: Iterable[str], delimiter: str, before: int) -> Iterator[tuple[list[str], int]]:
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


class _Utf8:
    """A stream's text as UTF-8, in pieces that end with a row."""

    def __init__(self, name: str, start: bytes, stream: BinaryIO, encoding: str, most_bytes: float) -> None:
        self._name, self._stream, self._encoding, self._room = name, stream, encoding, most_bytes - len(start)
        self._decoder = codecs.getincrementaldecoder(encoding)()
        self._is_utf8 = codecs.lookup(encoding).name == "utf-8"
        self._rest, self._unread, self.is_spent = b"", start, False

    def take(self, size: int) -> bytes:
        raw, self._unread = self._unread, self._stream.read(size)
        self._room, self.is_spent = self._room - len(self._unread), not self._unread
        if self._room < 0:
            raise InputError(f"{self._name} unpacks to more than the limit for its size. Unpack it first.")
        try:
            is_plain = self._is_utf8 and raw.isascii()
            text = self._rest + (raw if is_plain else self._decoder.decode(raw, self.is_spent).encode())
        except UnicodeError:
            raise InputError(f"{self._name} is not all in {self._encoding}. Give its --encoding.") from None
        del raw
        text = text.removeprefix("\ufeff".encode())
        end = len(text) if self.is_spent else _end_of_rows(text)
        if len(text) - end > LONGEST_ROW // 2 or (len(text) > LONGEST_ROW and not end):
            raise InputError(f"A row of {self._name} is longer than the limit of {LONGEST_ROW // 2:,} bytes.")
        self._rest = text[end:]
        return text[:end] or (b"" if self.is_spent else self.take(size))


def _end_of_rows(text: bytes) -> int:
    end = max(text.rfind(b"\n"), text.rfind(b"\r", 0, -1)) + 1
    quote = text.rfind(b'"', max(end - LONGEST_CELL, 0), end)
    if quote >= 0 and text.count(b'"', 0, end) % 2:  # the line break is inside a cell
        return text.rfind(b"\n", 0, quote) + 1 or end
    return end


def _has_odd_quotes(table: pa.Table) -> bool:
    """Those that follow a space, or that take in a line break and may never have been closed."""
    texts = (cells for cells in table.columns if cells.type == pa.string())
    return any(pc.any(pc.match_substring_regex(cells, '^ +"|\n')).as_py() for cells in texts)


class _Parser:
    """Arrow reads a regular block. One with empty, short or long rows is gone through row by row."""

    def __init__(self, name: str, layout: Layout, delimiter: str, mark: Mark | None, wishes: Wishes) -> None:
        self._name, self._layout, self._delimiter, self._mark = name, layout, delimiter, mark
        wanted = wishes.as_text and {column.casefold() for column in wishes.as_text}
        texts = [column for column in layout.names if wanted is None or column.casefold() in wanted]
        self._texts = dict.fromkeys(texts, pa.string())
        self._numbers: dict[str, pa.DataType] = {}  # of the last block; naming them saves Arrow a third of its time

    def parse(self, block: bytes, line: int, is_last: bool) -> pa.Table:
        table = self._by_arrow(block, self._numbers)
        if table is None and self._numbers:
            table = self._by_arrow(block, {})
        if table is None or self._has_odd_rows(table) or (b'"' in block and _has_odd_quotes(table)):
            return self._by_rows(block, line, is_last)
        kinds = table.schema.types
        lengths = (pc.max(pc.binary_length(table[k])).as_py() for k, kind in enumerate(kinds) if kind == pa.string())
        if max(filter(None, lengths), default=0) > LONGEST_CELL:
            raise _too_long(self._name, line + 1)
        self._numbers = {
            name: kind for name, kind in zip(self._layout.names, kinds, strict=True) if kind == pa.float64()
        }
        return table.combine_chunks()

    def _by_arrow(self, block: bytes, numbers: dict[str, pa.DataType]) -> pa.Table | None:
        if self._delimiter == " ":
            block = b"\n".join(b" ".join(line.split()) for line in block.splitlines())
        chunk = max(len(block) // _CHUNKS_IN_A_BLOCK + 1, LONGEST_ROW // 2)
        try:
            return pyarrow.csv.read_csv(
                pa.py_buffer(block),
                pyarrow.csv.ReadOptions(column_names=self._layout.names, block_size=chunk),
                pyarrow.csv.ParseOptions(delimiter=self._delimiter, newlines_in_values=b'"' in block),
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

    def _by_rows(self, block: bytes, line: int, is_last: bool) -> pa.Table:
        names, measured = self._layout.names, self._layout.measured
        named = max((k + 1 for k, name in enumerate(names) if name not in self._layout.unnamed), default=1)
        lines = io.StringIO(block.decode(), newline=None)
        rows: list[list[str]] = []
        short: tuple[int, int] | None = None
        for row, number in _split(self._name, lines, self._delimiter, line):
            if not any(map(str.strip, row)):
                rows += [row] * (len(row) == len(names) == 1)
            elif any("\n" in cell and cell.count(self._delimiter) >= len(names) - 1 > 0 for cell in row):
                raise InputError(f"A quote in {self._name} is not closed, at or above line {number:,}.")
            elif len(row) >= named and not any(map(str.strip, row[len(names) :])):
                if short:
                    raise self._ragged(*short)
                rows.append(row + [""] * (len(names) - len(row)))
            elif len(row) > len(names) and kind_of(row[measured[-1] if measured else 0]) is not Cell.WORD:
                raise self._ragged(number, len(row))
            elif any(kind_of(cell) in (Cell.NUMBER, Cell.TIME) for cell in row) or not measured:
                short = short or (number, len(row))
            elif len(self._layout.notes) < 10:
                self._layout.notes.append(f"Skipped as a remark: line {number:,}.")
        if short and not (is_last and rows and number - short[0] < 30):
            raise self._ragged(*short)
        if short:
            self._layout.notes.append(f"Skipped as a footer, or as cut off: line {short[0]:,} and below.")
        return to_arrow(rows, self._layout)

    def _ragged(self, line: int, cells: int) -> InputError:
        return InputError(
            f"Line {line:,} of {self._name} has {cells} cells, where the table has {len(self._layout.names)} columns. "
            "Correct that line, or give --delimiter or --header."
        )
