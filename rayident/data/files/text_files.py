"""Delimited text, block by block, so that a file need not fit into memory."""

import codecs
import csv
import itertools
import re
import statistics
from collections.abc import Iterator
from typing import BinaryIO

import charset_normalizer
from charset_normalizer.utils import iana_name

from rayident.data.files.layout import HEAD_ROWS, Layout, find_layout
from rayident.data.files.marks import find_mark
from rayident.data.files.recording import CellBlock, Recording, without_footer
from rayident.data.files.spelling import Mark
from rayident.data.files.text_blocks import LONGEST_CELL, LONGEST_ROW, BlockParser, split_rows
from rayident.data.files.wishes import Wishes
from rayident.errors import InputError

_HEAD_BYTES = 1 << 22
_BYTES_TO_SNIFF, _ROWS_TO_SNIFF = 1 << 15, 20
_LEAST_BLOCK_BYTES, _BLOCK_BYTES_FOR_A_COLUMN = 1 << 23, 1_000
_DELIMITERS = ["\t", ";", "|", ","]  # of those that fit, the first wins: a comma may be a decimal mark


def read_text(name: str, stream: BinaryIO, wishes: Wishes, most_bytes: float) -> Iterator[Recording]:
    start = stream.read(_HEAD_BYTES)
    encoding = wishes.reading.encoding or _encoding_of(start, name, wishes.memory.reading.encoding)
    source = _Utf8(name, start, stream, encoding, most_bytes)
    head = source.take(_HEAD_BYTES)
    lines = [line.decode() for line in itertools.islice(_lines_of(head), HEAD_ROWS)]
    delimiter = wishes.reading.delimiter or _likeliest_delimiter(name, lines, wishes)
    layout, mark, first_line = _read_head(name, lines, delimiter, wishes)
    parser = BlockParser(name, layout, delimiter, mark, wishes.as_text)
    size = max(_LEAST_BLOCK_BYTES, _BLOCK_BYTES_FOR_A_COLUMN * len(layout.names))

    def blocks() -> Iterator[CellBlock]:
        line, text = first_line, head[len("".join(lines[:first_line]).encode()) :]
        while text:
            block = parser.parse(text, line, is_last=source.is_spent)
            yield block
            line += block.cells.num_rows + len(block.blank_rows)
            text = source.take(size)

    return without_footer(name, blocks(), mark, layout)


def _read_head(name: str, lines: list[str], delimiter: str, wishes: Wishes) -> tuple[Layout, Mark | None, int]:
    """Also the number of lines above the data."""
    split = [*split_rows(name, lines, delimiter, 0)]
    rows = [row for row, _ in split]
    layout = find_layout(rows, wishes, name, is_spaced=delimiter == " ")
    columns = itertools.zip_longest(*rows[layout.first_row :], fillvalue="")
    mark = find_mark(name, dict(zip(layout.names, columns, strict=False)), wishes, delimiter)
    return layout, mark, split[layout.first_row - 1][1] if layout.first_row else 0


def _encoding_of(start: bytes, name: str, remembered: str | None) -> str:
    """Of those that fit, the first wins: nearly all bytes are valid in the last."""
    options = ["utf_8", "utf_16", *([iana_name(remembered, strict=False)] if remembered else []), "cp1252"]
    end = start.rfind(b"\n") if len(start) == _HEAD_BYTES else len(start)
    if matches := charset_normalizer.from_bytes(start[: end + end % 2], cp_isolation=options, threshold=2):
        fitting = {encoding for match in matches for encoding in match.could_be_from_charset}
        return min(fitting, key=options.index)
    raise InputError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. If it is text, give its --encoding.")


def _likeliest_delimiter(name: str, lines: list[str], wishes: Wishes) -> str:
    """The one that the file shows, unless only the one that a model remembers brings out the model's columns."""
    found, remembered = _delimiter_of(lines), wishes.memory.reading.delimiter
    if not remembered:
        return found

    def known_names(delimiter: str) -> int:
        return max(wishes.names_found_in(row) for row, _ in split_rows(name, lines or [""], delimiter, 0))

    if known_names(found) or known_names(remembered):
        return max(found, remembered, key=known_names)
    return remembered if remembered in "".join(lines[-3:]) else found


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


def _lines_of(block: bytes) -> Iterator[bytes]:
    return (match[0] for match in re.finditer(rb"[^\r\n]+(?:\r*\n|\r)?|\r*\n|\r", block))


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
