"""Turn a file or a data frame into an Arrow table."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.csv

from rayident.errors import InputError

_BLOCK_BYTES = 1 << 22  # also the longest row that Arrow can read


class Recording(NamedTuple):
    name: str  # for messages
    cells: pa.Table


def read_recording(source: Any, as_text: Collection[str] = ()) -> Recording:
    """In a text file, the columns `as_text` keep their spelling."""
    is_path = isinstance(source, str | os.PathLike)
    name = os.fspath(source) if is_path else "the table"
    try:
        cells = _read_file(Path(source), as_text) if is_path else _from_frame(source)
        cells.column_names  # noqa: B018  Arrow decodes the header only now
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8 text. Save it as CSV UTF-8, or as Parquet.") from None
    except (OSError, pa.ArrowException) as error:
        reason = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else _printable(error)
        raise InputError(f"Cannot read {name}: {reason}.") from None
    if not cells.num_rows:
        raise InputError(f"There are no data rows in {name}.")
    return Recording(name, cells)


def _printable(error: Exception) -> str:
    return "".join(letter for letter in str(error)[:200] if letter.isprintable()).rstrip(".")


def _from_frame(frame: Any) -> pa.Table:
    if not (isinstance(frame, Mapping) or hasattr(frame, "__arrow_c_stream__")):
        raise InputError(f"Give a path, an Arrow table, a data frame or a dict of columns, not {type(frame).__name__}.")
    if hasattr(frame, "reset_index"):
        frame = frame.reset_index(drop=True)  # pandas would hand over its index as one more column
    try:
        return pa.table(dict(frame) if isinstance(frame, Mapping) else frame)
    except (TypeError, ValueError) as error:
        raise InputError(f"Cannot read the table: {_printable(error)}.") from None


def _read_file(path: Path, as_text: Collection[str]) -> pa.Table:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a CSV or Parquet file.")
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"The file {path} is empty.")
    if path.suffix.lower() in (".parquet", ".pq"):
        from pyarrow.parquet import ParquetFile

        return ParquetFile(path).read()
    try:
        return _read_csv(path, as_text, use_threads=True)
    except pa.ArrowInvalid:
        return _read_csv(path, as_text, use_threads=False)  # only now does Arrow's error have the row's number


def _read_csv(path: Path, as_text: Collection[str], use_threads: bool) -> pa.Table:
    return pyarrow.csv.read_csv(
        path,
        pyarrow.csv.ReadOptions(use_threads=use_threads, block_size=_BLOCK_BYTES),
        convert_options=pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(as_text, pa.string())),
    )
