"""One column of one or more recordings, in the order in which its rows were read."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rayident.data import times
from rayident.data.cells import Numbers, is_number_type, to_numbers, to_texts
from rayident.data.recording import Recording
from rayident.data.statistics import all_are_finite
from rayident.errors import InputError

Kind = Literal["number", "text", "time"]

_FEW_VALUES, _SHARE_OF_STRAYS = 10, 0.02


class Column:
    def __init__(
        self, name: str, recordings: Sequence[Recording], markers: list[str], place: Callable[[int], str]
    ) -> None:
        """A recording that lacks it has missing readings."""
        self.name, self._markers, self._place = name, markers, place
        self._recordings = [(each, each.columns.get(each.find(name) or "")) for each in recordings]
        self._parts = [
            part for each, parts in self._recordings for part in parts or [pa.chunked_array([pa.nulls(each.rows)])]
        ]
        self.is_whole = False  # `numbers` has found no missing reading
        types = {part.type for part in self._parts} - {pa.null()}
        self.is_boolean, self._is_typed = types == {pa.bool_()}, all(map(is_number_type, types))

    @cached_property
    def kind(self) -> Kind:
        """A stray word does not make text of readings, but grades such as 1, 2 and A are text."""
        if self._is_typed:
            return "number"
        if pa.types.is_temporal(self._parts[0].type):
            return "time"
        values, words, doubtful = self._read
        numbers = values[~np.isnan(values)]
        if len(words) > len(numbers) and times.holds_times(self._parts):
            return "time"
        if not (len(numbers) or doubtful):
            return "text" if self.first_text() or len(words) else "number"
        has_many = len(np.unique(numbers[:10_000])) > _FEW_VALUES and len(numbers) > pc.count_distinct(words).as_py()
        return "number" if has_many or len(words) <= max(_SHARE_OF_STRAYS * len(numbers), 1) else "text"

    @property
    def words(self) -> pa.ChunkedArray:
        return self._read.words.filter(pc.invert(pc.is_in(self._read.words, pa.array(self._markers, pa.string()))))

    def numbers(self) -> NDArray[np.float64]:
        """NaN where a reading is missing."""
        values, _, doubtful = self._read
        if doubtful:
            raise InputError(
                f"{doubtful[1]!r} in {self._place(doubtful[0])}, column {self.name!r}, has an unclear decimal mark. "
                "Give --decimal . or , and if the file mixes the two, correct it."
            )
        if marked := [number for number in map(_as_number, self._markers) if not math.isnan(number)]:
            values = np.where(np.isin(values, marked), np.nan, values)
        self.is_whole = all_are_finite(values)
        if not self.is_whole and (is_infinite := np.isinf(values)).any():
            raise InputError(
                f"In {self._place(row := int(is_infinite.argmax()))}, the column {self.name!r} is infinite. "
                f"Correct that row, or give --missing {values[row]}."
            )
        return values

    def texts(self) -> pa.ChunkedArray:
        """Null where a reading is missing."""
        texts = to_texts(self._parts)
        return pc.if_else(pc.is_in(texts, pa.array(self._markers, pa.string())), pa.scalar(None, pa.string()), texts)

    def first_text(self) -> str:
        return next(filter(None, to_texts([self._parts[0][:200]]).to_pylist()), "")

    def moments(self, date_order: str | None) -> times.Moments:
        if self.kind == "number":
            return times.Moments(times.from_numbers(self.numbers()))
        if self.kind == "text":
            raise InputError(f"The column {self.name!r} holds no times, but text such as {self.first_text()!r}.")
        found, start = [], 0
        for recording, parts in self._recordings:
            rows = range(start, start := start + recording.rows)
            own = parts and times.read_moments(parts, date_order, lambda row, rows=rows: self._place(rows[row]))  # type: ignore[misc]
            found.append(own.seconds if own else np.full(len(rows), np.nan))
            date_order = (own and own.date_order) or date_order
        return times.Moments(np.concatenate(found), date_order)

    def replace_cells(self, values: NDArray[np.float64]) -> None:
        """Keep only these numbers, so that a large table is not in memory twice."""
        if self._is_typed and not self.is_boolean:
            self._read, self._parts = self._read._replace(values=values), [pa.chunked_array([values])]
            for _, parts in self._recordings:
                (parts or []).clear()

    @cached_property
    def _read(self) -> Numbers:
        found, start, doubtful = [], 0, None
        for recording, parts in self._recordings:
            found.append(own := to_numbers(parts or [pa.chunked_array([pa.nulls(recording.rows)])], recording.mark))
            doubtful = doubtful or (own.doubtful and (start + own.doubtful[0], own.doubtful[1]))
            start += recording.rows
        if len(found) == 1:
            return found[0]
        words = pa.chunked_array([chunk for own in found for chunk in own.words.chunks], pa.string())
        return Numbers(np.concatenate([own.values for own in found]), words, doubtful)


def _as_number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan
