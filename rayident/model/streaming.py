"""Predict for a file block by block."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from rayident.data.files.cells import as_strings
from rayident.data.files.recording import Recording, joined
from rayident.data.files.sources import read_blocks
from rayident.data.table.computed import sources_of
from rayident.data.table.names import match_columns
from rayident.data.table.table import Table
from rayident.data.table.time_columns import candidate_columns
from rayident.model.prediction import Prediction, run_model
from rayident.model.reading import settings_for, table_for, wishes_for
from rayident.model.record import ModelRecord
from rayident.model.remarks import Remarks
from rayident.settings import Settings


def predicted_blocks(
    model: ModelRecord,
    data: Any,
    keep: Sequence[str],
    with_probabilities: bool,
    initial: Any,
    options: Mapping[str, Any],
) -> Iterator[pa.Table]:
    """One row for each row of the data, with the columns that `keep` names and then the answers.

    A model with lags holds the columns that it needs in memory.
    """
    settings, remarks = settings_for(model, "predict", options), Remarks(model)
    wishes = wishes_for(model, settings)
    blocks = read_blocks(data, wishes._replace(as_text=None) if keep else wishes)
    for recording in [joined(_needed(blocks, model, keep, settings))] if model.history else blocks:
        carried = _carried(recording, keep)
        table = table_for(model, [recording], settings)
        prediction = run_model(model, table, settings.horizon, initial)
        remarks.note(table, prediction)
        answers = _answers(prediction.as_read(table), with_probabilities)
        names = [name + "_input" * (name in answers) for name in carried]
        yield pa.table([*carried.values(), *answers.values()], [*names, *answers])
    remarks.tell()


def _needed(
    blocks: Iterator[Recording], model: ModelRecord, keep: Sequence[str], settings: Settings
) -> Iterator[Recording]:
    names: set[str] = set()
    for block in blocks:
        if not names:
            table = Table([block])
            asked = [text for own in (settings, model.reading) for text in (own.time_column, own.group) if text]
            names = {*model.columns, str(model.target), *candidate_columns(table), *match_columns(keep, table)}
            names |= {*asked, *",".join(asked).split(","), *sources_of(str(model.target))}
        yield block.with_only(names)


def _carried(recording: Recording, keep: Sequence[str]) -> dict[str, pa.ChunkedArray]:
    names, columns = match_columns(keep, Table([recording])), {}
    for name, parts in recording.columns.items():
        if name in names:
            parts = parts if len({part.type for part in parts}) == 1 else [*map(as_strings, parts)]
            columns[name] = pa.chunked_array([chunk for part in parts for chunk in part.chunks], parts[0].type)
    if not recording.blank_rows:
        return columns
    rows = np.insert(np.arange(recording.rows), recording.blank_rows, -1)
    return {name: cells.take(pa.array(rows, mask=rows < 0)) for name, cells in columns.items()}


def _answers(prediction: Prediction, with_probabilities: bool) -> dict[str, pa.Array]:
    labels, answers = prediction.model.labels or [], prediction.indices()
    cells = pa.array(labels).take(pa.array(answers, mask=answers < 0)) if labels else _as_numbers(answers)
    if labels and isinstance(labels[0], float):
        cells = pa.array([*map(str, labels)]).take(pa.array(answers, mask=answers < 0))  # or 1.0 would become 1
    columns = {"prediction": cells}
    if with_probabilities:
        shares = prediction.probabilities().T
        columns |= {f"p({label})": _as_numbers(own) for label, own in zip(labels, shares, strict=True)}
    return columns


def _as_numbers(values: Any) -> pa.Array:
    return pa.array(values, mask=np.isnan(values))
