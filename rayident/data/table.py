"""Named columns from one or more recordings, as numbers or as labels. A bad cell is refused with its place."""

import itertools
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rayident.data.reading import Recording, read_recording
from rayident.errors import InputError, suggestion

_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity|nan)$"


class Table:
    def __init__(self, recordings: Sequence[Recording]) -> None:
        self.recordings = recordings
        self.rows: int = sum(recording.cells.num_rows for recording in recordings)
        self.names: list[str] = recordings[0].cells.column_names
        self._name_counts = [Counter(recording.cells.column_names) for recording in recordings]
        self._numbers: dict[str, NDArray[np.float64]] = {}

    @classmethod
    def read(cls, data: Any, as_text: Collection[str] = ()) -> "Table":
        """`data` is a path, an Arrow table, a data frame or a dict of columns, or a list of them."""
        sources = data if isinstance(data, list | tuple) and data else [data]
        return cls([read_recording(source, as_text) for source in sources])

    def rows_after(self, history: int) -> NDArray[np.intp]:
        """The rows that have so many before them in their own recording."""
        stops = np.cumsum([0, *(recording.cells.num_rows for recording in self.recordings)])
        return np.concatenate([np.arange(start + history, stop) for start, stop in itertools.pairwise(stops)])

    def numbers(self, name: str) -> NDArray[np.float64]:
        if name not in self._numbers:
            parts = [_as_numbers(cells, name, place) for place, cells in self._parts(name)]
            self._numbers[name] = parts[0] if len(parts) == 1 else np.concatenate(parts)
        return self._numbers[name]

    def texts(self, name: str) -> pa.ChunkedArray:
        chunks = []
        for place, cells in self._parts(name):
            is_flag = pa.types.is_boolean(cells.type)
            texts = pc.if_else(cells, "True", "False") if is_flag else _as_text(cells, name, place)
            missing = pc.or_kleene(pc.is_null(cells, nan_is_null=True), pc.equal(texts, ""))
            if (row := pc.index(missing, True).as_py()) >= 0:
                _refuse(place, row, name, "is empty")
            chunks += texts.chunks
        return pa.chunked_array(chunks, pa.string())

    def is_boolean(self, name: str) -> bool:
        return all(pa.types.is_boolean(cells.type) for _, cells in self._parts(name))

    def is_numeric(self, name: str) -> bool:
        """Whether most cells are numbers, so that a stray word does not turn readings into labels."""
        place, cells = self._parts(name)[0]
        if pa.types.is_boolean(cells.type) or _has_number_type(cells):
            return _has_number_type(cells)
        texts = _as_text(cells, name, place)
        filled = texts.filter(pc.not_equal(texts, ""))
        return not len(filled) or 2 * pc.sum(pc.match_substring_regex(filled, _NUMBER)).as_py() > len(filled)

    def _parts(self, name: str) -> list[tuple[str, pa.ChunkedArray]]:
        for recording, counts in zip(self.recordings, self._name_counts, strict=True):
            if not counts[name]:
                raise InputError(unknown_column(name, recording))
            if counts[name] > 1:
                raise InputError(f"{counts[name]} columns of {recording.name} are named {name!r}. Rename them.")
        return [(recording.name, recording.cells[name]) for recording in self.recordings]


def unknown_column(name: str, recording: Recording) -> str:
    names = recording.cells.column_names
    if len(names) == 1 and any(separator in names[0] for separator in ";\t|"):
        return f"{recording.name} has the single column {names[0][:60]!r}. Save it with commas between the columns."
    return f"There is no column {name!r} in {recording.name}. {suggestion(name, names)}"


def _has_number_type(cells: pa.ChunkedArray) -> bool:
    return any(is_kind(cells.type) for is_kind in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal))


def _as_text(cells: pa.ChunkedArray, name: str, place: str) -> pa.ChunkedArray:
    try:
        return pc.utf8_trim_whitespace(cells.cast(pa.string()))
    except pa.ArrowException:
        raise InputError(f"The column {name!r} of {place} holds neither numbers nor UTF-8 text.") from None


def _as_numbers(cells: pa.ChunkedArray, name: str, place: str) -> NDArray[np.float64]:
    if not (_has_number_type(cells) or pa.types.is_boolean(cells.type)):
        cells = _as_text(cells, name, place)
        if (row := pc.index(pc.match_substring_regex(cells, _NUMBER), False).as_py()) >= 0:
            text = cells[row].as_py()
            _refuse(place, row, name, f"is {text[:40]!r}, which is not a number" if text else "is empty")
    values = cells.cast(pa.float64(), safe=False).to_numpy()
    if not (finite := np.isfinite(values)).all():
        row = int(finite.argmin())
        _refuse(place, row, name, "is empty or marked as missing" if np.isnan(values[row]) else "is infinite")
    return values


class BadCell(InputError):
    pass


def _refuse(place: str, row: int, name: str, fault: str) -> NoReturn:
    raise BadCell(f"In data row {row + 1:,} of {place}, the column {name!r} {fault}. Correct or remove that row.")
