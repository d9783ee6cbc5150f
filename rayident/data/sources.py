"""The one reader: from a file, standard input or a frame to blocks of named cells."""

import logging
import lzma
import math
import os
import sys
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rayident.data.layout import Layout, check_width, numbered, unique_names
from rayident.data.recording import Recording, Wishes, joined
from rayident.data.spelling import decimal_mark
from rayident.errors import InputError, listing

STANDARD_INPUT = "-"
_LEAST_UNPACKED_BYTES, _MOST_TIMES_PACKED = 200_000_000, 200
_LEAST_CELLS, _MOST_CELLS_IN_A_BYTE = 100_000_000, 50
_CELLS_IN_A_BLOCK = 4_000_000
_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
_PACKED = (*_CODECS, ".xz", ".zip")

log = logging.getLogger(__name__)


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def read_recording(source: Any, wishes: Wishes) -> Recording:
    return joined(read_blocks(source, wishes, whole=True))


def read_blocks(source: Any, wishes: Wishes, whole: bool = False) -> Iterator[Recording]:
    """At least one, and none without rows."""
    name, rows, notes = _name_of(source), 0, []
    try:
        for block in _from_file(Path(source), name, wishes, whole) if is_path(source) else _from_frame(source, wishes):
            block.first_row, rows, notes = rows, rows + block.rows, block.notes
            if block.rows:
                yield block
    except (OSError, EOFError, pa.ArrowException, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        reason = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else _printable(error)
        raise InputError(f"Cannot read {name}: {reason}.") from None
    if not rows:
        raise InputError(f"There are no data rows in {name}.")
    for note in notes:
        log.info("%s: %s", name, note)


def _name_of(source: Any) -> str:
    return "the table" if not is_path(source) else "standard input" if str(source) == STANDARD_INPUT else str(source)


def _printable(error: Exception) -> str:
    return "".join(letter for letter in str(error)[:200] if letter.isprintable()).rstrip(".")


def _from_file(path: Path, name: str, wishes: Wishes, whole: bool) -> Iterator[Recording]:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    size, suffix = 0 if str(path) == STANDARD_INPUT else path.stat().st_size, path.suffix.lower()
    most_bytes = max(_LEAST_UNPACKED_BYTES, _MOST_TIMES_PACKED * size)
    if suffix in (".parquet", ".pq"):
        yield from _from_parquet(path, wishes, whole, max(_LEAST_CELLS, _MOST_CELLS_IN_A_BYTE * size))
    elif suffix in (".arrow", ".feather", ".ipc"):
        with pa.ipc.open_file(pa.memory_map(str(path))) as file:
            for index in range(file.num_record_batches):
                yield _from_arrow(name, pa.table(batch := file.get_batch(index)), wishes)
                if (most_bytes := most_bytes - batch.nbytes) < 0:
                    raise InputError(f"{path} unpacks to more than the limit for its size. Save it uncompressed.")
    elif suffix in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
        from rayident.data.workbooks import read_sheet

        yield from read_sheet(path, wishes, most_bytes)
    else:
        from rayident.data.text_files import read_text

        with _opened(path) as stream:
            yield from read_text(name, stream, wishes, most_bytes if suffix in _PACKED else math.inf)


def _opened(path: Path) -> Any:
    suffix = path.suffix.lower()
    if str(path) == STANDARD_INPUT:
        return nullcontext(sys.stdin.buffer)
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            members = [
                name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")
            ]
            if len(members) != 1 or archive.getinfo(members[0]).flag_bits & 1:
                raise InputError(
                    f"{path} must hold one file without a password, and has {listing(members)}. Unpack it."
                )
            return archive.open(members[0])
    if suffix in _CODECS:
        return pa.input_stream(path.open("rb"), compression=_CODECS[suffix])
    return lzma.open(path) if suffix == ".xz" else path.open("rb")


def _from_parquet(path: Path, wishes: Wishes, whole: bool, most_cells: int) -> Iterator[Recording]:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path, pre_buffer=False) as file:
        rows, width = file.metadata.num_rows, len(file.schema_arrow)
        check_width(width, str(path))
        if rows * width > most_cells:
            raise InputError(f"{path} unpacks to {rows * width:,} cells, and the limit for its size is {most_cells:,}.")
        if whole:  # as one piece for each column, which can be freed without the others
            yield _from_arrow(str(path), file.read(), wishes)
            return
        for batch in file.iter_batches(max(_CELLS_IN_A_BLOCK // max(width, 1), 1)):
            yield _from_arrow(str(path), pa.table(batch), wishes)


def _from_frame(frame: Any, wishes: Wishes) -> Iterator[Recording]:
    if isinstance(frame, np.ndarray) and (frame.dtype.names or frame.ndim == 2):
        columns = map(frame.__getitem__, frame.dtype.names) if frame.dtype.names else frame.T
        pairs = [*zip(frame.dtype.names or numbered(frame.shape[1]), columns, strict=True)]
    elif hasattr(frame, "reset_index"):  # pandas
        has_times = getattr(frame.index.dtype, "kind", "") == "M"
        pairs = [*[(frame.index.name or "time", frame.index)] * has_times, *frame.items()]
    elif isinstance(frame, Mapping):
        pairs = [*frame.items()]
    elif hasattr(frame, "__arrow_c_stream__"):
        yield _from_arrow("the table", pa.table(frame), wishes)
        return
    else:
        raise InputError(f"Give a path, a data frame, a 2-D array or a dict of columns, not {type(frame).__name__}.")
    table = pa.table([_to_array(name, cells) for name, cells in pairs], [str(name) for name, _ in pairs])
    yield _from_arrow("the table", table, wishes)


def _to_array(name: Any, cells: Any) -> Any:
    if isinstance(cells, pa.Array | pa.ChunkedArray):
        return cells
    try:
        return pa.array(cells)
    except (pa.ArrowInvalid, pa.ArrowTypeError):  # numbers and words in one column
        return pa.array([None if cell is None else str(cell) for cell in cells])
    except (TypeError, ValueError) as error:
        raise InputError(f"Cannot read the column {name!r} of the table: {_printable(error)}.") from None


def _from_arrow(name: str, table: pa.Table, wishes: Wishes) -> Recording:
    check_width(table.num_columns, name)
    names, unnamed, notes = unique_names(table.column_names)
    texts = (cells for cells in table.columns if cells.type in (pa.string(), pa.large_string(), pa.string_view()))
    mark = decimal_mark(cell for cells in texts for cell in cells[:50].to_pylist() if cell) or wishes.reading.decimal
    return Recording.of(name, table, mark, Layout(names, unnamed, [], 0, [], notes))
