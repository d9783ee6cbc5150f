"""The one reader: from a file, standard input or a frame to blocks of named cells."""

import json
import logging
import lzma
import math
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pyarrow as pa

from rayident.data.files.frames import from_arrow, from_frame
from rayident.data.files.layout import check_width
from rayident.data.files.recording import Recording, joined
from rayident.data.files.wishes import Wishes
from rayident.errors import InputError, listing, printable_reason

STANDARD_INPUT = "-"
_LEAST_UNPACKED_BYTES, _MOST_TIMES_PACKED = 200_000_000, 200
_LEAST_CELLS, _MOST_CELLS_IN_A_BYTE = 100_000_000, 50
_CELLS_IN_A_BLOCK = 4_000_000
_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
_PACKED = (*_CODECS, ".xz", ".zip")
_PARQUET, _ARROW = (".parquet", ".pq"), (".arrow", ".arrows", ".feather", ".ipc")
_WORKBOOKS, _JSON = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), (".jsonl", ".ndjson", ".json")

log = logging.getLogger(__name__)


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def read_recording(source: Any, wishes: Wishes) -> Recording:
    return joined(read_blocks(source, wishes, whole=True))


def read_blocks(source: Any, wishes: Wishes, whole: bool = False) -> Iterator[Recording]:
    """At least one, and none without rows."""
    name, rows, notes = _name_of(source), 0, []
    try:
        for block in _from_file(Path(source), name, wishes, whole) if is_path(source) else [from_frame(source, wishes)]:
            block.first_row, rows, notes = rows, rows + block.rows, block.notes
            if block.rows:
                yield block
    except (OSError, EOFError, pa.ArrowException, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        reason = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else printable_reason(error)
        raise InputError(f"Cannot read {name}: {reason}.") from None
    if not rows:
        raise InputError(f"There are no data rows in {name}.")
    for note in notes:
        log.info("%s: %s", name, note)


def _name_of(source: Any) -> str:
    return "the table" if not is_path(source) else "standard input" if str(source) == STANDARD_INPUT else str(source)


def _from_file(path: Path, name: str, wishes: Wishes, whole: bool) -> Iterator[Recording]:
    if path.is_dir():
        yield from _from_parquet_folder(path, wishes)
        return
    size, suffix = 0 if str(path) == STANDARD_INPUT else path.stat().st_size, path.suffix.lower()
    most_bytes = max(_LEAST_UNPACKED_BYTES, _MOST_TIMES_PACKED * size)
    if suffix in _PARQUET:
        yield from _from_parquet(path, wishes, whole)
    elif suffix in _ARROW:
        yield from _from_arrow_file(path, wishes, most_bytes)
    elif suffix in _WORKBOOKS:
        from rayident.data.files.workbooks import read_sheet

        yield from read_sheet(path, wishes, most_bytes)
    elif Path(path.stem if suffix in _PACKED else path).suffix.lower() in _JSON:
        with _opened(path) as stream:
            content = stream.read(most_bytes) if suffix in _PACKED else stream.read()
        yield _from_json_lines(name, content, most_bytes, wishes)
    else:
        from rayident.data.files.text_files import read_text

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


def _from_parquet(path: Path, wishes: Wishes, whole: bool) -> Iterator[Recording]:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path, pre_buffer=False) as file:
        batch_rows = _rows_in_a_block(path, file.metadata.num_rows, len(file.schema_arrow), path.stat().st_size)
        if whole:  # as one piece for each column, which can be freed without the others
            yield from_arrow(str(path), file.read(), wishes)
            return
        for batch in file.iter_batches(batch_rows):
            yield from_arrow(str(path), pa.table(batch), wishes)


def _from_parquet_folder(folder: Path, wishes: Wishes) -> Iterator[Recording]:
    """One recording, with the files in the order of their names and numbers. Folders such as year=2030 are columns."""
    import pyarrow.dataset

    visible = (
        path for path in folder.rglob("*") if not any(part[0] in "._" for part in path.relative_to(folder).parts)
    )
    files = sorted((path for path in visible if path.suffix.lower() in _PARQUET and path.is_file()), key=_natural_order)
    if not files:
        raise InputError(f"{folder} is a folder without Parquet files. Name a file.")
    options = {"format": "parquet", "partitioning": "hive", "partition_base_dir": str(folder)}
    dataset = pyarrow.dataset.dataset([*map(str, files)], **options)
    schemas = [dataset.schema, *(fragment.physical_schema for fragment in dataset.get_fragments())]
    dataset = dataset.replace_schema(pa.unify_schemas(schemas, promote_options="permissive"))
    size = sum(path.stat().st_size for path in files)
    batch_rows = _rows_in_a_block(folder, dataset.count_rows(), len(dataset.schema), size)
    for batch in dataset.to_batches(batch_size=batch_rows, batch_readahead=1, fragment_readahead=1):
        yield from_arrow(str(folder), pa.table(batch), wishes)


def _natural_order(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))


def _rows_in_a_block(path: Path, rows: int, width: int, size: int) -> int:
    """Raises InputError if so many cells are beyond the limit for a file of that size."""
    check_width(width, str(path))
    most_cells = max(_LEAST_CELLS, _MOST_CELLS_IN_A_BYTE * size)
    if rows * width > most_cells:
        raise InputError(f"{path} unpacks to {rows * width:,} cells, and the limit for its size is {most_cells:,}.")
    return max(_CELLS_IN_A_BLOCK // max(width, 1), 1)


def _from_arrow_file(path: Path, wishes: Wishes, most_bytes: int) -> Iterator[Recording]:
    source = pa.memory_map(str(path))
    if source.read_at(6, 0) == b"ARROW1":
        file = pa.ipc.open_file(source)
        batches = map(file.get_batch, range(file.num_record_batches))
    else:
        batches = pa.ipc.open_stream(source)
    for batch in batches:
        most_bytes -= batch.nbytes
        if most_bytes < 0:
            raise InputError(f"{path} unpacks to more than the limit for its size. Save it uncompressed.")
        yield from_arrow(str(path), pa.table(batch), wishes)


def _from_json_lines(name: str, content: bytes, most_bytes: int, wishes: Wishes) -> Recording:
    """An object on each line, or a list of objects. Arrow's own reader refuses a word in a column of numbers."""
    if len(content) >= most_bytes:
        raise InputError(f"{name} unpacks to more than the limit for its size. Unpack it first.")
    try:
        text = content.decode("utf-8-sig").strip()
        rows = (
            json.loads(text)
            if text.startswith("[")
            else [json.loads(line) for line in text.split("\n") if line.strip()]
        )
        names = dict.fromkeys(key for row in rows for key in row.keys())  # noqa: SIM118
    except (ValueError, AttributeError, RecursionError):
        raise InputError(f"Cannot read {name}: each of its lines must be one JSON object.") from None
    _rows_in_a_block(Path(name), len(rows), len(names), len(content))
    return from_frame({key: [row.get(key) for row in rows] for key in names}, wishes, name)
