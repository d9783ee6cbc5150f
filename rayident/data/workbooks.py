"""A sheet of an Excel or OpenDocument workbook."""

import datetime
import functools
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from rayident.data.layout import HEAD_ROWS, find_layout
from rayident.data.recording import Recording, Wishes, without_footer
from rayident.data.spelling import Mark, decimal_mark
from rayident.data.text_files import to_arrow
from rayident.errors import InputError, listing, suggestion

MOST_CELLS, MOST_UNPACKED_BYTES = 50_000_000, 2_000_000_000


def read_sheet(path: Path, wishes: Wishes, most_bytes: float) -> Iterator[Recording]:
    try:
        _check_size(path, min(most_bytes, MOST_UNPACKED_BYTES))
        with CalamineWorkbook.from_path(path) as book:
            cells = _choose_sheet(book, path, wishes).to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path} as a workbook: {str(error).rstrip('.')}.") from None
    typed = (cell for row in cells[:HEAD_ROWS] for cell in row if isinstance(cell, str))
    mark = decimal_mark(typed) or wishes.reading.decimal or "."
    rows = [[_as_text(cell, mark) for cell in row] for row in cells]
    layout = find_layout(rows[:HEAD_ROWS], wishes.reading.header, wishes.names, str(path))
    return without_footer(str(path), iter([to_arrow(rows[layout.first_row :], layout)]), mark, layout)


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
    if asked:
        by_key = {str(k): name for k, name in enumerate(names, 1)} | {name.casefold(): name for name in names}
        if asked.casefold() not in by_key:
            raise InputError(f"{path} has no sheet {asked!r}. {suggestion(asked, names)}")
        return load(by_key[asked.casefold()])
    filled = [sheet for sheet in map(load, names) if sheet.height]
    wanted = {name.casefold() for name in wishes.names}
    fitting = [
        sheet
        for sheet in filled
        if any(str(cell).strip().casefold() in wanted for row in sheet.to_python(nrows=HEAD_ROWS) for cell in row)
    ]
    if len(fitting or filled) > 1:
        raise InputError(f"{path} has the sheets {listing(each.name for each in filled)}. Choose one with --sheet.")
    return (fitting or filled or [load(names[0])])[0]


def _as_text(cell: Any, mark: Mark) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", mark)
    return cell.isoformat() if isinstance(cell, datetime.date | datetime.time) else str(cell)
