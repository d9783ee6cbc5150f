"""One column of one or more recordings, in the order in which its rows were read."""

import math
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rayident.data.files import spelling
from rayident.data.files.cells import Numbers, Parts, has_one_unit, is_number_type, joined_numbers, to_numbers, to_texts
from rayident.data.files.recording import Recording
from rayident.data.table import times
from rayident.data.table.statistics import all_are_finite
from rayident.errors import InputError

Kind = Literal["number", "text", "time"]

_FEW_VALUES, _SHARE_OF_STRAYS = 10, 0.02


class Column:
    """A recording that lacks it has missing readings."""

    def __init__(
        self,
        name: str,
        recordings: Sequence[Recording],
        markers: list[str],
        known_texts: Collection[str] | None,
        place: Callable[[int], str],
    ) -> None:
        """`markers` are those of --missing. `known_texts` are the levels or labels that a model has met here."""
        self.name, self.markers, self._known_texts, self._place = name, markers, known_texts, place
        self._recordings = recordings
        self._parts_by_recording = [
            each.columns.get(each.find(name) or "") or [pa.chunked_array([pa.nulls(each.rows)])] for each in recordings
        ]
        types = {part.type for part in self._parts} - {pa.null()}
        self.is_boolean = types == {pa.bool_()}
        self._is_typed = all(map(is_number_type, types))
        self.is_whole = False  # `numbers` has found no missing reading

    @property
    def _parts(self) -> Parts:
        return [part for parts in self._parts_by_recording for part in parts]

    @cached_property
    def kind(self) -> Kind:
        """A stray word does not make text of readings, but grades such as 1, 2 and A are text."""
        if self._is_typed:
            return "number"
        if times.holds_times(self._parts):
            return "time"
        numbers, words = self.raw_numbers[~np.isnan(self.raw_numbers)], self.words
        if not (len(numbers) or self._read.doubtful):
            return "text" if self.first_text() or len(words) else "number"
        has_many = len(np.unique(numbers[:10_000])) > _FEW_VALUES and len(numbers) > pc.count_distinct(words).as_py()
        return "number" if has_many or len(words) <= max(_SHARE_OF_STRAYS * len(numbers), 1) else "text"

    @property
    def holds_durations(self) -> bool:
        return self.kind == "time" and times.holds_durations(self._parts)

    @property
    def is_censored(self) -> bool:
        """Whether it has numbers, and else only cells such as <0.5."""
        are_limits = pc.all(pc.match_substring_regex(self.words, spelling.LIMIT)).as_py()
        return bool(are_limits and not np.isnan(self.raw_numbers).all())

    @property
    def unit(self) -> str:
        return self._read.unit

    @property
    def words(self) -> pa.ChunkedArray:
        return self._read.words.filter(pc.invert(pc.is_in(self._read.words, pa.array(self.markers, pa.string()))))

    @property
    def raw_numbers(self) -> NDArray[np.float64]:
        """With their codes and infinities, and whatever the decimal mark may be."""
        return self._read.values

    def numbers(self, refuses_infinity: bool = True) -> NDArray[np.float64]:
        """NaN where a reading is missing."""
        values, doubtful = self._read.values, self._read.doubtful
        if doubtful:
            raise InputError(
                f"{doubtful[1]!r} in {self._place(doubtful[0])}, column {self.name!r}, has an unclear decimal mark. "
                "Give --decimal . or , and if the file mixes the two, correct it."
            )
        if codes := codes_among(self.markers):
            values = np.where(np.isin(values, codes), np.nan, values)
        self.is_whole = all_are_finite(values)
        if self.is_whole or not (is_infinite := np.isinf(values)).any():
            return values
        if refuses_infinity:
            row = int(is_infinite.argmax())
            raise InputError(
                f"In {self._place(row)}, the column {self.name!r} is infinite. "
                f"Correct that row, or give --missing {values[row]}."
            )
        return np.where(is_infinite, np.nan, values)

    def texts(self) -> pa.ChunkedArray:
        """Null where a reading is missing."""
        texts = to_texts(self._parts, ["", *(marker for marker in self.markers if marker != "none")])
        markers = pa.array([*{*spelling.MARKERS} - self._names_among_markers(texts)], pa.string())
        return pc.if_else(pc.is_in(texts, markers), pa.scalar(None, pa.string()), texts)

    def first_text(self) -> str:
        return next(filter(None, to_texts([self._parts[0][:200]]).to_pylist()), "")

    def moments(self, order: times.DateOrder) -> times.Moments:
        if self.kind == "number" and not len(self.words):
            return times.Moments(times.from_numbers(self.numbers()))
        if self.kind != "time":
            example = self.words[0].as_py() if len(self.words) else self.first_text()
            raise InputError(f"{example[:40]!r} in the column {self.name!r} cannot be read as a time.")
        found, start = [], 0
        for recording, parts in zip(self._recordings, self._parts_by_recording, strict=True):
            rows = range(start, start + recording.rows)
            found.append(times.read_moments(parts, order, lambda row, rows=rows: self._place(rows[row])))  # type: ignore[misc]
            order, start = order._replace(usual=found[-1].date_order or order.usual), rows.stop
        offsets = [own.offsets for own in found if own.offsets is not None]
        clock = np.concatenate([own.clock for own in found])
        return times.Moments(clock, np.concatenate(offsets) if len(offsets) == len(found) else None, order.usual)

    def replace_cells(self, values: NDArray[np.float64]) -> None:
        """Keep only these numbers, so that a large table is not in memory twice."""
        if self._is_typed and not self.is_boolean:
            self._read = self._read._replace(values=values)
            for parts in self._parts_by_recording:
                parts.clear()
            self._parts_by_recording[0].append(pa.chunked_array([values]))

    def _names_among_markers(self, texts: pa.ChunkedArray) -> set[str]:
        """NA is a name if a model knows it, if --missing says none, or if it stands among codes such as EU and AS."""
        if self._known_texts is not None:
            return {*self._known_texts}
        if self.kind != "text":
            return set()
        if "none" in self.markers:
            return {*spelling.MARKERS}
        others = pc.unique(texts).drop_null()
        are_codes = pc.all(pc.match_substring_regex(others, "^[A-Z]{2}$")).as_py()
        return {"NA"} if are_codes and len(others) > 2 else set()

    @cached_property
    def _read(self) -> Numbers:
        pairs = zip(self._parts_by_recording, self._recordings, strict=True)
        found = [to_numbers(parts, recording.mark) for parts, recording in pairs]
        if not has_one_unit(found):
            units = " and ".join(sorted({repr(own.unit) if own.unit else "none" for own in found}))
            raise InputError(f"The files write the column {self.name!r} in different units: {units}. Convert them.")
        return joined_numbers(found)


def codes_among(markers: Collection[str]) -> list[float]:
    """The markers that are numbers."""
    return [number for number in map(_as_number, markers) if not math.isnan(number)]


def _as_number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan
