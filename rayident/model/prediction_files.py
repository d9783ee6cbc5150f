"""Write predictions in the format that a file's name asks for."""

import bz2
import gzip
import json
import lzma
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from rayident.data.files.cells import as_strings
from rayident.errors import InputError, needing_extra

Writer = Callable[[Iterable[pa.Table], BinaryIO], None]

_SPREADSHEET_FORMULA, _NUMBER = r"^\s*[=+\-@]|^[\t\r]", r"^\s*[+-]?[\d.,]*([eE][+-]?\d+)?\s*$"
_PLAIN_NUMBER = r"^(-?(0|[1-9]\d{0,14})(\.\d+)?([eE][+-]?\d+)?)?$"  # 007 and longer digits are names
_PACKERS: dict[str, Any] = {".gz": gzip, ".bz2": bz2, ".xz": lzma}
_ONLY_READ = (".xls", ".xlsb", ".xlsm", ".ods", ".zip", ".zst", ".lz4")
_ROWS_OF_A_SHEET = 1_048_575


def writer_for(path: Path | None) -> Writer:
    """CSV for standard output, and for any name that says nothing else."""
    suffix = path.suffix.lower() if path else ""
    if suffix in _ONLY_READ:
        raise InputError(
            f"Predictions cannot be written as {suffix}. Use .csv, .tsv, .xlsx, .parquet, .arrow or .jsonl."
        )
    if path and suffix in _PACKERS:
        return partial(_write_packed, _PACKERS[suffix], writer_for(Path(path.stem)))
    writers: dict[str, Writer] = {
        ".tsv": partial(_write_text, "\t"),
        ".xlsx": _write_workbook,
        ".json": _write_json,
        **dict.fromkeys((".jsonl", ".ndjson"), _write_json_lines),
        **dict.fromkeys((".parquet", ".pq"), _write_parquet),
        **dict.fromkeys((".arrow", ".feather", ".ipc"), partial(_write_arrow, pa.ipc.new_file)),
        ".arrows": partial(_write_arrow, pa.ipc.new_stream),
    }
    return writers.get(suffix, partial(_write_text, ","))


def _write_packed(packer: Any, write: Writer, blocks: Iterable[pa.Table], file: BinaryIO) -> None:
    with packer.open(file, "wb") as packed:
        write(blocks, packed)


def _write_text(delimiter: str, blocks: Iterable[pa.Table], file: BinaryIO) -> None:
    for number, block in enumerate(blocks):
        if not number:
            _write_lines([_as_fields(pa.chunked_array([[name]])) for name in block.column_names], delimiter, file)
        _write_lines([*map(_as_fields, block.columns)], delimiter, file)


def _as_fields(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Quoted where need be, and such that a spreadsheet does not take them for formulas."""
    if pa.types.is_floating(cells.type):
        return cells.cast(pa.string())
    texts = as_strings(cells)
    is_risky = pc.and_not(
        pc.match_substring_regex(texts, _SPREADSHEET_FORMULA), pc.match_substring_regex(texts, _NUMBER)
    )
    texts = pc.if_else(is_risky, pc.binary_join_element_wise("'", texts, ""), texts)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(texts, '[",;\t\r\n]'), quoted, texts)


def _write_lines(columns: list[pa.ChunkedArray], delimiter: str, file: BinaryIO) -> None:
    """Arrow's own writer quotes all text or none. An empty line would be skipped by most readers."""
    fields = [cells.fill_null('""' if len(columns) == 1 else "") for cells in columns]
    lines = pc.binary_join_element_wise(*fields, delimiter).cast(pa.large_string()).combine_chunks()
    text = pc.binary_join(pa.LargeListArray.from_arrays([0, len(lines)], lines), pa.scalar("\n", lines.type))
    file.write(text[0].as_buffer())
    file.write(b"\n")


def _typed(blocks: Iterable[pa.Table]) -> pa.Table:
    """All rows, since only the last one settles whether a column that was carried along from text holds numbers."""
    table = pa.concat_tables(blocks, promote_options="permissive")
    for place, (name, cells) in enumerate(zip(table.column_names, table.columns, strict=True)):
        is_carried_text = name != "prediction" and cells.type == pa.string()
        if is_carried_text and pc.all(pc.match_substring_regex(cells, _PLAIN_NUMBER)).as_py():
            numbers = pc.if_else(pc.equal(cells, ""), None, cells).cast(pa.float64())
            table = table.set_column(place, name, numbers)
    return table


def _write_parquet(blocks: Iterable[pa.Table], file: BinaryIO) -> None:
    import pyarrow.parquet

    pyarrow.parquet.write_table(_typed(blocks), file)


def _write_arrow(new_writer: Any, blocks: Iterable[pa.Table], file: BinaryIO) -> None:
    table = _typed(blocks)
    with new_writer(file, table.schema) as writer:
        writer.write_table(table)


def _write_json(blocks: Iterable[pa.Table], file: BinaryIO) -> None:
    file.write(json.dumps(_typed(blocks).to_pylist(), default=str, ensure_ascii=False).encode())


def _write_json_lines(blocks: Iterable[pa.Table], file: BinaryIO) -> None:
    for batch in _typed(blocks).to_batches(10_000):
        file.writelines(json.dumps(row, default=str, ensure_ascii=False).encode() + b"\n" for row in batch.to_pylist())


def _write_workbook(blocks: Iterable[pa.Table], file: BinaryIO) -> None:
    with needing_extra("excel"):
        import xlsxwriter

    table = _typed(blocks)
    if table.num_rows > _ROWS_OF_A_SHEET:
        raise InputError(
            f"A sheet holds {_ROWS_OF_A_SHEET:,} rows, and there are {table.num_rows:,}. Write .csv or .parquet."
        )
    options = {"strings_to_formulas": False, "strings_to_urls": False, "nan_inf_to_errors": True, "in_memory": True}
    with xlsxwriter.Workbook(file, options) as book:
        sheet = book.add_worksheet("Predictions")
        for place, (name, cells) in enumerate(zip(table.column_names, table.columns, strict=True)):
            is_number = pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type)
            write = sheet.write_number if is_number else sheet.write_string
            sheet.write_string(0, place, name)
            for row, cell in enumerate((cells if is_number else as_strings(cells)).to_pylist(), 1):
                if cell is not None:
                    write(row, place, cell)
        # Readers end a sheet at its last filled cell, and would lose empty predictions there.
        if table.num_rows and all(not cells[-1].is_valid for cells in table.columns):
            sheet.write_formula(table.num_rows, table.num_columns - 1, "=NA()", value="#N/A")
