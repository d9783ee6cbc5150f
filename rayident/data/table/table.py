"""The rows of one or more recordings in the order of time, and the values that formulas read from them."""

import bisect
import functools
import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rayident.data.files.recording import Recording
from rayident.data.files.sources import read_recording
from rayident.data.files.spelling import plain_spaces
from rayident.data.files.wishes import Memory, Wishes
from rayident.data.table.columns import Column
from rayident.data.table.timeline import Rows, Timeline, bridged, plan_timeline, plan_untimed
from rayident.data.table.times import DateOrder, Moments
from rayident.errors import InputError
from rayident.expression.tree import Variable, as_signal
from rayident.settings.durations import to_seconds
from rayident.settings.reading import Reading

_CELLS_FOR_RELEASING_MEMORY = 4_000_000


class Levels(NamedTuple):
    texts: list[str]
    codes: NDArray[np.float64]  # each row's index into them, or NaN


class Usage(NamedTuple):
    """What a table is read for."""

    has_lags: bool = False  # then its rows must be evenly spaced
    refuses_infinity: bool = True  # or else it is a missing reading
    bridges_long_gaps: bool = True  # as in `Settings`
    memory: Memory = Memory()


class Table:
    def __init__(
        self, recordings: Sequence[Recording], reading: Reading | None = None, usage: Usage | None = None
    ) -> None:
        self.recordings, self.reading, self.usage = recordings, reading or Reading(), usage or Usage()
        self.date_order = DateOrder(self.reading.date_order, self.usage.memory.reading.date_order)
        self._firsts = [0, *itertools.accumulate(recording.rows for recording in recordings)]
        self.rows, self.names = self._firsts[-1], list(recordings[0].columns)
        self.target: str | None = None  # its gaps are never bridged
        self.computed_from: list[str] = []  # the columns that the target is a formula of
        self.has_unit_of_time = True  # plain numbers only count seconds if the user has named their column
        self.bridged_cells: Counter[str] = Counter()
        # Not a method, or its columns would keep the table in a cycle, and its memory until Python next collects.
        self._place_as_read = functools.partial(_place_in, recordings, self._firsts)
        self._columns: dict[str, Column] = {}
        self._numbers: dict[str, NDArray[np.float64]] = {}
        self._levels: dict[str, Levels] = {}
        self._moments: dict[str, Moments] = {}

    @classmethod
    def read(cls, data: Any, as_text: Collection[str] = ()) -> "Table":
        return cls(read_recordings(data, Wishes(Reading(), as_text, as_text)))

    def find(self, name: str) -> str | None:
        return self.recordings[0].find(name)

    def require(self, name: str) -> str:
        """The table's own spelling of a column that all recordings must have."""
        return [recording.require(name) for recording in self.recordings][0]  # noqa: RUF015

    def column(self, name: str) -> Column:
        if (name := self.recordings[0].require(name)) not in self._columns:
            markers = self.reading.markers_of(name)
            known_texts = self.usage.memory.texts.get(name.casefold())
            self._columns[name] = Column(name, self.recordings, markers, known_texts, self._place_as_read)
        return self._columns[name]

    def moments(self, name: str) -> Moments:
        """Of a column of times, in the order in which its rows were read."""
        if name not in self._moments:
            own = self._moments[name] = self.column(name).moments(self.date_order)
            self.date_order = self.date_order._replace(usual=own.date_order or self.date_order.usual)
        return self._moments[name]

    def set_time_columns(self, names: Sequence[str]) -> None:
        """Before any of its values are asked for."""
        self.reading = self.reading.of_reading(time_column=",".join(names) or None)
        self.has_unit_of_time = all(self.column(name).kind == "time" or self.moments(name).is_dated for name in names)

    def place(self, row: int) -> str:
        """For messages."""
        return self._place_as_read(row if (order := self.timeline.order) is None else int(order[row]))

    @property
    def time_columns(self) -> list[str]:
        text = self.reading.time_column
        if not text or (text == "none" and not self.find(text)):
            return []
        return [self.require(name) for name in ([text] if self.find(text) else text.split(","))]

    @functools.cached_property
    def timeline(self) -> Timeline:
        after_blank_rows = [row for row in self.blank_rows() if row < self.rows] if self.usage.has_lags else []
        if not (self.time_columns or self.reading.group):
            return Timeline(None, np.unique(self._firsts[:-1] + after_blank_rows))
        recordings = [np.arange(start, stop) for start, stop in itertools.pairwise(self._firsts)]
        if self.reading.group:
            codes = _encoded(self.column(self.require(self.reading.group)).texts()).codes
            recordings = [group for rows in recordings for group in _grouped(rows, np.nan_to_num(codes[rows], nan=-1))]
        if not self.time_columns:
            return plan_untimed(recordings, after_blank_rows)
        moments = functools.reduce(Moments.plus, map(self.moments, self.time_columns))
        return plan_timeline(recordings, moments, self.usage.has_lags, self._place_as_read)

    def in_rows(self, span: int | str, option: str) -> int:
        """A number of rows, from that or from a length of time."""
        if isinstance(span, int):
            return span
        if not (period := self.timeline.period):
            raise InputError(f"{option} has the time {span}, but the rows have no times. Give --time-column.")
        if not self.has_unit_of_time:
            raise InputError(
                f"{option} has the time {span}, but the numbers of {self.reading.time_column!r} could count any unit. "
                "Give it in rows, or give --time-column if they are seconds."
            )
        return round(to_seconds(span) / period)

    def rows_after(self, history: int) -> Rows:
        """The rows that have so many before them without a gap in time."""
        if not history:
            return np.arange(self.rows)
        ends = itertools.pairwise([*self.timeline.starts.tolist(), self.rows])
        return np.concatenate([np.arange(start + history, stop) for start, stop in ends])

    def ages(self) -> Rows:
        """How many rows of its stretch come before each row."""
        starts = self.timeline.starts
        return np.arange(self.rows) - np.repeat(starts, np.diff(starts, append=self.rows))

    def blank_rows(self) -> list[int]:
        """For each row without cells, how many other rows were read before it."""
        return [
            first + row for first, own in zip(self._firsts, self.recordings, strict=False) for row in own.blank_rows
        ]

    def recording_of_each_row(self) -> Rows:
        return self.in_order(np.repeat(np.arange(len(self.recordings)), np.diff(self._firsts)))

    def as_read(self, values: NDArray[Any]) -> NDArray[Any]:
        """From the order of time back to that of the files, along the last axis."""
        return values if self.timeline.order is None else values[..., np.argsort(self.timeline.order)]

    def in_order(self, values: Any) -> Any:
        return values if self.timeline.order is None else values.take(self.timeline.order)

    def numbers(self, name: str) -> NDArray[np.float64]:
        """NaN where a reading is missing."""
        if name not in self._numbers:
            column = self.column(name)
            is_time = column.kind == "time"
            values = self.moments(name).instants if is_time else column.numbers(self.usage.refuses_infinity)
            self._numbers[name] = values = self._bridged(column.name, self.in_order(values))
            if self.timeline.order is None and self.rows * len(self.names) > _CELLS_FOR_RELEASING_MEMORY:
                column.replace_cells(values)
                if len(self._numbers) % max(len(self.names) // 20, 1) == 0:
                    pa.default_memory_pool().release_unused()
        return self._numbers[name]

    def put_numbers(self, name: str, values: NDArray[np.float64]) -> None:
        self._numbers[name] = values

    def levels(self, name: str) -> Levels:
        if name not in self._levels:
            texts, codes = _encoded((column := self.column(name)).texts())
            self._levels[name] = Levels(texts, self._bridged(column.name, self.in_order(codes)))
        return self._levels[name]

    def values(self, variable: Variable, rows: Rows | slice) -> NDArray[np.float64]:
        """The rows must have the history that the variable reads."""
        signal = as_signal(variable)
        if isinstance(rows, slice):
            oldest: Rows | slice = slice(rows.start - signal.steps, rows.stop - signal.steps)
        else:
            oldest = rows - signal.steps if signal.steps else rows
        if signal.level is not None:
            texts, codes = self.levels(signal.column)
            wanted = [code for code, text in enumerate(texts) if plain_spaces(text) == plain_spaces(signal.level)]
            return np.where(np.isnan(own := codes[oldest]), np.nan, np.isin(own, wanted))
        if signal.span == 1:
            return self.numbers(signal.column)[oldest]
        if signal.span > self.rows:
            return np.empty(0)
        windows = np.lib.stride_tricks.sliding_window_view(self.numbers(signal.column), signal.span)
        if isinstance(oldest, slice):
            return windows[oldest].mean(axis=1)
        pieces = np.array_split(oldest, 1 + len(oldest) * signal.span // 1_000_000)
        return np.concatenate([windows[piece].mean(axis=1) for piece in pieces])

    def gaps_in(self, variables: Iterable[Variable], rows: Rows) -> dict[str, NDArray[np.bool_]]:
        """For each column that has any, the rows on which one of its variables is missing."""
        reaches: dict[tuple[str, bool], set[int]] = {}
        for signal in map(as_signal, variables):
            steps = range(signal.steps - signal.span + 1, signal.steps + 1)
            reaches.setdefault((signal.column, signal.level is None), set()).update(steps)
        gaps = {}
        for (name, is_numeric), reach in reaches.items():
            values = self.numbers(name) if is_numeric else self.levels(name).codes
            if not (is_numeric and self._is_whole(name)) and (is_missing := np.isnan(values)).any():
                gaps[name] = np.zeros(len(rows), bool)
                for back in reach:
                    gaps[name] |= is_missing[rows - back]
        return {name: is_gap for name, is_gap in gaps.items() if is_gap.any()}

    def complete(self, variables: Iterable[Variable], rows: Rows) -> Rows:
        gaps = self.gaps_in(variables, rows)
        return rows[~np.any([*gaps.values()], axis=0)] if gaps else rows

    def has_gaps(self, variables: Iterable[Variable]) -> bool:
        """Or may have."""
        return not all(signal.level is None and self._is_whole(signal.column) for signal in map(as_signal, variables))

    def _is_whole(self, name: str) -> bool:
        self.numbers(name)
        return name != self.target and self.column(name).is_whole

    def _bridged(self, name: str, values: NDArray[np.float64]) -> NDArray[np.float64]:
        if name != self.target and self.reading.max_gap:
            longest = self.in_rows(self.reading.max_gap, "--max-gap")
            values, self.bridged_cells[name] = bridged(
                values, self.timeline.starts, longest, self.usage.bridges_long_gaps
            )
        return values


def _place_in(recordings: Sequence[Recording], firsts: list[int], row: int) -> str:
    index = bisect.bisect(firsts, row) - 1
    return f"data row {recordings[index].first_row + row - firsts[index] + 1:,} of {recordings[index].name}"


def read_recordings(data: Any, wishes: Wishes) -> list[Recording]:
    """`data` is a path, a data frame, an array or a dict of columns, or a list of them."""
    return [read_recording(source, wishes) for source in (data if isinstance(data, list | tuple) and data else [data])]


def _encoded(texts: pa.ChunkedArray) -> Levels:
    distinct = pc.unique(texts).drop_null()
    return Levels(distinct.to_pylist(), pc.index_in(texts, distinct).cast(pa.float64()).to_numpy())


def _grouped(rows: Rows, codes: NDArray[np.float64]) -> list[Rows]:
    order = np.argsort(codes, kind="stable")
    return np.split(rows[order], np.flatnonzero(np.diff(codes[order])) + 1)
