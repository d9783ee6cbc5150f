"""Tables that are in memory already: data frames, arrays, dicts of columns and Arrow tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from rayident.data.files.layout import check_width, numbered, unique_names
from rayident.data.files.marks import find_mark
from rayident.data.files.recording import Recording
from rayident.data.files.wishes import Wishes
from rayident.errors import InputError, printable_reason

_ROWS_FOR_THE_MARK = 50


def from_frame(frame: Any, wishes: Wishes, name: str = "the table") -> Recording:
    if isinstance(frame, np.ndarray) and (frame.dtype.names or frame.ndim == 2):
        columns = map(frame.__getitem__, frame.dtype.names) if frame.dtype.names else frame.T
        pairs = [*zip(frame.dtype.names or numbered(frame.shape[1]), columns, strict=True)]
    elif hasattr(frame, "reset_index"):  # pandas
        has_times = getattr(frame.index.dtype, "kind", "") in ("M", "m")
        pairs = [(frame.index.name or "time", frame.index), *frame.items()] if has_times else [*frame.items()]
    elif isinstance(frame, Mapping):
        pairs = [*frame.items()]
    elif hasattr(frame, "__arrow_c_stream__"):
        return from_arrow(name, pa.table(frame), wishes)
    else:
        raise InputError(f"Give a path, a data frame, a 2-D array or a dict of columns, not {type(frame).__name__}.")
    table = pa.table([_to_array(column, cells) for column, cells in pairs], [str(column) for column, _ in pairs])
    return from_arrow(name, table, wishes)


def from_arrow(name: str, table: pa.Table, wishes: Wishes) -> Recording:
    check_width(table.num_columns, name)
    names, unnamed, notes = unique_names(table.column_names)
    columns = dict(zip(names, table.columns, strict=True))
    texts = {
        column: [cell for cell in cells[:_ROWS_FOR_THE_MARK].to_pylist() if cell]
        for column, cells in columns.items()
        if cells.type in (pa.string(), pa.large_string(), pa.string_view())
    }
    parts = {column: [cells] for column, cells in columns.items()}
    return Recording(name, parts, table.num_rows, find_mark(name, texts, wishes), unnamed, notes)


def _to_array(name: Any, cells: Any) -> Any:
    if isinstance(cells, pa.Array | pa.ChunkedArray):
        return cells
    try:
        return pa.array(cells)
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):  # numbers and words in one column
        return pa.array([None if cell is None or cell is np.nan else str(cell) for cell in cells], pa.string())
    except (TypeError, ValueError) as error:
        raise InputError(f"Cannot read the column {name!r} of the table: {printable_reason(error)}.") from None
