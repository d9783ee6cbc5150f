"""The cells of one file or frame, or of some of its rows."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import pyarrow as pa

from rayident.data.layout import Layout, footer_rows, tidy
from rayident.data.spelling import Mark
from rayident.errors import InputError, suggestion
from rayident.reading import Reading

_SHORT_PART = 1_000


class Wishes(NamedTuple):
    """What a command knows of a table before it is read."""

    reading: Reading
    names: Collection[str] = ()  # that the header should have
    as_text: Collection[str] | None = ()  # the columns that keep their spelling; None for all


@dataclass
class Recording:
    name: str  # for messages
    columns: dict[str, list[pa.ChunkedArray]]  # in parts, which may differ in type
    rows: int
    mark: Mark | None = None
    unnamed: Collection[str] = ()
    notes: list[str] = field(default_factory=list)
    first_row: int = 0  # if this is only a block of the file

    @classmethod
    def of(cls, name: str, block: pa.Table, mark: Mark | None, layout: Layout) -> "Recording":
        columns = {column: [cells] for column, cells in zip(layout.names, block.columns, strict=True)}
        return cls(name, columns, block.num_rows, mark, layout.unnamed, [*layout.notes])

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


def without_footer(name: str, blocks: Iterator[pa.Table], mark: Mark | None, layout: Layout) -> Iterator[Recording]:
    held, is_first = next(blocks, None), True
    for block in blocks:
        if block.num_rows:
            yield Recording.of(name, held, mark, layout)
            held, is_first = block, False
    if held is not None:
        if count := footer_rows(held, layout.measured, mark, is_first):
            layout.notes.append(f"Skipped as a footer: the last {count} of its rows.")
        yield Recording.of(name, held[: held.num_rows - count], mark, layout)


def joined(blocks: Iterator[Recording]) -> Recording:
    whole = next(blocks)
    for block in blocks:
        for name, parts in block.columns.items():
            own = whole.columns[name]
            if len(own[-1]) < _SHORT_PART and own[-1].type == parts[0].type:  # each part costs a kilobyte
                parts = [pa.chunked_array([pa.concat_arrays(own.pop().chunks + parts[0].chunks)])]
            own += parts
        whole.rows, whole.notes = whole.rows + block.rows, block.notes
    return whole
