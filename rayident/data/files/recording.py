"""The cells of one file or frame, or of some of its rows."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import pyarrow as pa

from rayident.data.files.footers import FooterFinder
from rayident.data.files.layout import Layout, tidy
from rayident.data.files.spelling import Mark
from rayident.errors import InputError, suggestion

_SHORT_PART = 1_000


class CellBlock(NamedTuple):
    """Some rows of a text file or a sheet."""

    cells: pa.Table
    blank_rows: list[int]  # as in `Recording`


@dataclass
class Recording:
    name: str  # for messages
    columns: dict[str, list[pa.ChunkedArray]]  # in parts, which may differ in type
    rows: int
    mark: Mark | None = None
    unnamed: Collection[str] = ()
    notes: list[str] = field(default_factory=list)
    first_row: int = 0  # if this is only a block of the file
    blank_rows: list[int] = field(default_factory=list)  # for each row without cells, how many others come before it

    @classmethod
    def of(cls, name: str, block: CellBlock, mark: Mark | None, layout: Layout) -> "Recording":
        columns = {column: [cells] for column, cells in zip(layout.names, block.cells.columns, strict=True)}
        return cls(name, columns, block.cells.num_rows, mark, layout.unnamed, [*layout.notes], 0, block.blank_rows)

    @cached_property
    def _by_folded_name(self) -> dict[str, str | None]:
        found: dict[str, str | None] = {}
        for name in self.columns:
            found[name.casefold()] = None if name.casefold() in found else name
        return found

    def find(self, name: str) -> str | None:
        """The letter case does not matter, unless it is all that tells two columns apart."""
        return name if name in self.columns else self._by_folded_name.get(tidy(name).casefold())

    def require(self, name: str) -> str:
        if found := self.find(name):
            return found
        advice = " If its columns were not told apart, give --delimiter or --header." * (len(self.columns) < 3)
        raise InputError(f"There is no column {name!r} in {self.name}. {suggestion(name, self.columns)}{advice}")

    def with_only(self, names: Iterable[str]) -> "Recording":
        kept = {self.find(name) for name in names}
        return replace(self, columns={name: parts for name, parts in self.columns.items() if name in kept})


def without_footer(name: str, blocks: Iterator[CellBlock], mark: Mark | None, layout: Layout) -> Iterator[Recording]:
    """Each block is held back until the next shows that it is not the last."""
    finder, held = FooterFinder(layout.measured, layout.numeric, mark), next(blocks, None)
    if held is None:
        return
    for block in blocks:
        if held.cells.num_rows and block.cells.num_rows:
            finder.pass_over(held.cells)
            yield Recording.of(name, held, mark, layout)
            held = block
        else:
            blank_rows = held.blank_rows + [held.cells.num_rows + row for row in block.blank_rows]
            held = CellBlock(held.cells if held.cells.num_rows else block.cells, blank_rows)
    footer = finder.find_in_last(held.cells)
    if footer.rows:
        layout.notes.append(f"Skipped as a footer: the last {footer.rows} of its rows.")
        rows = held.cells.num_rows - footer.rows
        held = CellBlock(held.cells[:rows], [row for row in held.blank_rows if row < rows] + [rows] * footer.doubtful)
    yield Recording.of(name, held, mark, layout)


def joined(blocks: Iterator[Recording]) -> Recording:
    whole = next(blocks)
    for block in blocks:
        for name, parts in block.columns.items():
            own = whole.columns[name]
            if len(own[-1]) < _SHORT_PART and own[-1].type == parts[0].type:  # each part costs a kilobyte
                parts = [pa.chunked_array([pa.concat_arrays(own.pop().chunks + parts[0].chunks)])]
            own += parts
        whole.blank_rows += [whole.rows + row for row in block.blank_rows]
        whole.rows, whole.notes = whole.rows + block.rows, block.notes
    return whole
