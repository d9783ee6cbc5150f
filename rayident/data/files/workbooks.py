"""A sheet of an Excel or OpenDocument workbook."""

import datetime
import functools
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from rayident.data.files.layout import HEAD_ROWS, find_layout
from rayident.data.files.marks import find_mark
from rayident.data.files.recording import Recording, without_footer
from rayident.data.files.spelling import Mark
from rayident.data.files.text_blocks import to_block
from rayident.data.files.wishes import Wishes
from rayident.errors import InputError, listing, suggestion

MOST_CELLS, MOST_UNPACKED_BYTES = 50_000_000, 2_000_000_000
_DAY_ZERO, _LEAP_DAY = (
    datetime.datetime(1899, 12, 31),
    datetime.datetime(1900, 3, 1),
)  # Excel believes in 29 February 1900


def read_sheet(path: Path, wishes: Wishes, most_bytes: float) -> Iterator[Recording]:
    try:
        _check_size(path, min(most_bytes, MOST_UNPACKED_BYTES))
        with CalamineWorkbook.from_path(path) as book:
            cells = _choose_sheet(book, path, wishes).to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path} as a workbook: {str(error).rstrip('.')}.") from None
    _restore_elapsed_times(cells)
    layout = find_layout([[_as_text(cell, ".") for cell in row] for row in cells[:HEAD_ROWS]], wishes, str(path))
    columns = zip(layout.names, zip(*cells[layout.first_row : HEAD_ROWS], strict=True), strict=False)
    typed = {name: [cell for cell in column if isinstance(cell, str)] for name, column in columns}
    mark = find_mark(str(path), typed, wishes)
    rows = ([_as_text(cell, mark or ".") for cell in row] for row in cells[layout.first_row :])
    return without_footer(str(path), iter([to_block(rows, layout)]), mark, layout)


def _restore_elapsed_times(cells: list[list[Any]]) -> None:
    """A clock's format shows 25 hours as 1:00 on 1 January 1900. A column that has such a day holds elapsed times."""
    for place in range(len(cells[0]) if cells else 0):
        first = next(
            (row[place] for row in cells[:HEAD_ROWS] if isinstance(row[place], datetime.date | datetime.time)), None
        )
        if first is None or (isinstance(first, datetime.date) and first.year > _LEAP_DAY.year):
            continue
        years = [row[place].year for row in cells if isinstance(row[place], datetime.date)]
        if years and (isinstance(first, datetime.time) or max(years) == _LEAP_DAY.year):
            for row in cells:
                row[place] = _as_elapsed(row[place])


def _as_elapsed(cell: Any) -> Any:
    if isinstance(cell, datetime.time):
        return datetime.datetime.combine(_DAY_ZERO, cell) - _DAY_ZERO
    if not isinstance(cell, datetime.date):
        return cell
    moment = cell if isinstance(cell, datetime.datetime) else datetime.datetime.combine(cell, datetime.time())
    return moment - _DAY_ZERO + datetime.timedelta(days=moment >= _LEAP_DAY)


def _check_size(path: Path, most_bytes: float) -> None:
    """A sheet is held as a full rectangle, however few of its cells are filled."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > most_bytes:
            raise InputError(f"{path} unpacks to more than the limit of {most_bytes / 1e6:,.0f} MB. Save it as CSV.")
        for member in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
            with archive.open(member) as sheet:
                corner = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d+)"', sheet.read(4096))
            columns = sum((letter - 64) * 26**k for k, letter in enumerate(corner[1][::-1])) if corner else 0
            if corner and columns * int(corner[2]) > MOST_CELLS:
                raise InputError(
                    f"A sheet of {path} reaches to the cell {b''.join(corner.groups()).decode()}, and the limit is "
                    f"{MOST_CELLS:,} cells. Delete the rows and columns beyond the table."
                )


def _choose_sheet(book: Any, path: Path, wishes: Wishes) -> Any:
    names, asked = book.sheet_names, wishes.reading.sheet
    load = functools.partial(book.get_sheet_by_name, load_merged_cells=False)
    if len(names) == 1:
        return load(names[0])
    by_key = {str(number): name for number, name in enumerate(names, 1)} | {name.casefold(): name for name in names}
    if asked:
        if asked.casefold() not in by_key:
            raise InputError(f"{path} has no sheet {asked!r}. {suggestion(asked, names)}")
        return load(by_key[asked.casefold()])
    filled = [sheet for sheet in map(load, names) if sheet.height]
    if not filled:
        return load(names[0])
    heads = ({str(cell) for row in sheet.to_python(nrows=HEAD_ROWS) for cell in row} for sheet in filled)
    found = [*map(wishes.names_found_in, heads)]
    fitting = [sheet for sheet, count in zip(filled, found, strict=True) if count == max(found)]
    remembered = by_key.get((wishes.memory.reading.sheet or "").casefold())
    fitting = [sheet for sheet in fitting if sheet.name == remembered] or fitting
    if len(fitting) > 1:
        raise InputError(f"{path} has the sheets {listing(each.name for each in filled)}. Choose one with --sheet.")
    return fitting[0]


def _as_text(cell: Any, mark: Mark) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", mark)
    if isinstance(cell, datetime.timedelta):
        return f"{cell.days} days {(_DAY_ZERO + cell).time().isoformat()}"
    return cell.isoformat() if isinstance(cell, datetime.date | datetime.time) else str(cell)
