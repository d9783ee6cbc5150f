"""Predict for a file block by block, and write CSV."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rayident.data.names import match_columns
from rayident.data.recording import Recording, joined
from rayident.data.sources import read_blocks
from rayident.data.table import Table
from rayident.models.model import Model
from rayident.models.prediction import Prediction, Remarks, run_model, settings_for, table_for, wishes_for

_SPREADSHEET_FORMULA, _NUMBER = r"^\s*[=+\-@]|^[\t\r]", r"^\s*[+-]?[\d.,]*([eE][+-]?\d+)?\s*$"


def write_predictions(
    model: Model, data: Any, file: BinaryIO, keep: Sequence[str], with_probabilities: bool, options: Mapping[str, Any]
) -> None:
    """`keep` names the columns to carry along. A model with lags holds the columns that it needs in memory."""
    settings, remarks = (
        settings_for(model, {name: own for name, own in options.items() if name != "initial"}),
        Remarks(),
    )
    wishes = wishes_for(model, settings)
    blocks = read_blocks(data, wishes._replace(as_text=None) if keep else wishes)
    for recording in [joined(_needed(blocks, model, keep, settings))] if model.history else blocks:
        columns = _carried(recording, keep)
        table = table_for(model, [recording], settings)
        prediction = run_model(model, table, settings.horizon, options.get("initial") or ())
        remarks.note(table, prediction)
        columns += _answers(prediction.as_read(table), with_probabilities)
        if not recording.first_row:
            _write([_as_text(pa.array([name])) for name, _ in columns], file)
        _write([cells for _, cells in columns], file)
    remarks.tell(model)


def _needed(blocks: Iterator[Recording], model: Model, keep: Sequence[str], settings: Any) -> Iterator[Recording]:
    names: set[str] = set()
    for block in blocks:
        if not names:
            table = Table([block])
            asked = f"{settings.time_column},{settings.group}".split(",")
            names = {*model.columns, str(model.target), *table.columns_of_times(), *asked, *match_columns(keep, table)}
        yield block.with_only(names)


def _carried(recording: Recording, keep: Sequence[str]) -> list[tuple[str, Any]]:
    names = match_columns(keep, Table([recording]))
    return [
        (
            name + "_input" * (name == "prediction"),
            _as_text(pa.chunked_array([chunk for part in parts for chunk in part.cast(pa.string()).chunks])),
        )
        for name, parts in recording.columns.items()
        if name in names
    ]


def _answers(prediction: Prediction, with_probabilities: bool) -> list[tuple[str, Any]]:
    labels, answers = prediction.model.labels or [], prediction.indices()
    if labels:
        cells = _as_text(pa.array([*map(str, labels), None])).take(np.where(answers < 0, len(labels), answers))
    columns = [("prediction", cells if labels else _as_numbers(answers))]
    if with_probabilities:
        shares = prediction.probabilities().T
        columns += [(f"p({label})", _as_numbers(own)) for label, own in zip(labels, shares, strict=True)]
    return columns


def _as_numbers(values: Any) -> Any:
    return pa.array(values, mask=np.isnan(values)).cast(pa.string())


def _as_text(cells: Any) -> Any:
    """As fields of CSV that a spreadsheet does not take for formulas."""
    is_risky = pc.and_not(
        pc.match_substring_regex(cells, _SPREADSHEET_FORMULA), pc.match_substring_regex(cells, _NUMBER)
    )
    cells = pc.if_else(is_risky, pc.binary_join_element_wise("'", cells, ""), cells)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(cells, '[",;\t\r\n]'), quoted, cells)


def _write(columns: list[Any], file: BinaryIO) -> None:
    """Arrow's own writer quotes all text or none. An empty line would be skipped by most readers."""
    fields = [cells.fill_null('""' if len(columns) == 1 else "") for cells in columns]
    lines = pa.chunked_array([pc.binary_join_element_wise(*fields, ",")]).combine_chunks().cast(pa.large_string())
    text = pc.binary_join(pa.LargeListArray.from_arrays([0, len(lines)], lines), pa.scalar("\n", lines.type))
    file.write(text[0].as_buffer())
    file.write(b"\n")
