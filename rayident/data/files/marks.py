"""Which sign marks the decimals in a table's text."""

import itertools
from collections.abc import Iterable, Mapping, Sequence

from rayident.data.files import spelling
from rayident.data.files.spelling import Mark
from rayident.data.files.wishes import Memory, Wishes
from rayident.errors import InputError

_CELLS_TO_LOOK_AT = 3_000


def find_mark(place: str, columns: Mapping[str, Sequence[str]], wishes: Wishes, delimiter: str = "") -> Mark | None:
    """What the first cells of the columns show, or else --decimal, or else what a model remembers if that fits.

    None lets 1.234 be read as it looks, and refuses 1,234 once its column is used.
    """
    rows = itertools.zip_longest(*columns.values(), fillvalue="")
    signed = (cell for row in rows for cell in row if "." in cell or "," in cell)
    if mark := spelling.decimal_mark(itertools.islice(signed, _CELLS_TO_LOOK_AT)) or wishes.reading.decimal:
        return mark
    ambiguous = {name: cell for name, cells in columns.items() if (cell := _first_ambiguous(cells))}
    if _memory_fits(ambiguous, wishes.memory, delimiter):
        return wishes.memory.reading.decimal
    for name, cell in ambiguous.items():
        if delimiter == ";" or ("." in cell and _has_plain_integers(columns[name])):
            raise InputError(
                f"{cell!r} in {place}, column {name!r}, may have a decimal mark or a thousands separator. "
                "Give --decimal . or ,"
            )
    return None


def _first_ambiguous(cells: Iterable[str]) -> str | None:
    signed = next((cell for cell in cells if "." in cell or "," in cell), "")
    return signed if signed and spelling.ambiguous_sign(signed) else None


def _memory_fits(ambiguous: Mapping[str, str], memory: Memory, delimiter: str) -> bool:
    """A remembered mark turns 6.096 into 6096 only in a column that had thousands, and never between commas."""
    mark = memory.reading.decimal
    if not mark or mark == delimiter:
        return False
    as_thousands = [name.casefold() for name, cell in ambiguous.items() if spelling.ambiguous_sign(cell) != mark]
    return all(max(map(abs, memory.ranges[name])) >= 1_000 for name in as_thousands if name in memory.ranges)


def _has_plain_integers(cells: Iterable[str]) -> bool:
    """Three fixed decimals would stand in every cell, but a thousands separator is missing from 992."""
    digits = (spelling.split_unit(cell)[0].strip(" +-") for cell in cells)
    return any(text.isdecimal() and len(text) <= 3 and int(text) for text in digits)
