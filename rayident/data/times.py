"""When each row was taken, in seconds."""

import calendar
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rayident.data import spelling
from rayident.data.cells import Parts, to_texts
from rayident.errors import InputError

DAY = 86_400
_MONTHS = [name.lower() for name in "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()]  # noqa: SIM905
_SPREADSHEET_DAYS, _DAYS_BEFORE_1970 = (25_000, 60_000), 25_569
_LEAST_SECONDS_SINCE_1970 = 5e8

Seconds = NDArray[np.float64]


class Moments(NamedTuple):
    seconds: Seconds  # since 1970, since midnight, or since the recording began; NaN where there is no time
    date_order: str | None = None  # if it mattered


def holds_times(parts: Parts) -> bool:
    if pa.types.is_temporal(parts[0].type):
        return True
    texts = to_texts([parts[0][:200]]).drop_null()
    matches = (pc.match_substring_regex(texts, pattern) for pattern in (spelling.MOMENT, spelling.TIME_OF_DAY))
    return 2 * (pc.sum(pc.or_(*matches)).as_py() or 0) > len(texts)


def is_a_calendar(numbers: Seconds) -> bool:
    """Whether the numbers could be a spreadsheet's days, or count from 1970."""
    low, high = np.nanmin(numbers), np.nanmax(numbers)
    return bool(_SPREADSHEET_DAYS[0] < low <= high < _SPREADSHEET_DAYS[1] or low > _LEAST_SECONDS_SINCE_1970)


def from_numbers(numbers: Seconds) -> Seconds:
    if not is_a_calendar(numbers):
        return numbers
    if (low := np.nanmin(numbers)) < _SPREADSHEET_DAYS[1]:
        return np.round((numbers - _DAYS_BEFORE_1970) * DAY, 2)
    return numbers / 1000.0 ** ((np.log10(low) - 8) // 3)  # also from milli-, micro- and nanoseconds


def read_moments(parts: Parts, assumed_order: str | None, place: Callable[[int], str]) -> Moments:
    if all(pa.types.is_timestamp(part.type) or pa.types.is_duration(part.type) for part in parts):
        units = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
        counts = [part.cast(pa.int64()).to_numpy() / units[part.type.unit] for part in parts]
        return Moments(np.concatenate(counts))
    texts = to_texts(parts)
    distinct = pc.unique(texts)
    rows = pc.index_in(texts, distinct, skip_nulls=False).to_numpy()
    has_dates = pc.any(pc.match_substring_regex(distinct, spelling.MOMENT)).as_py()
    fields = pc.extract_regex(distinct, spelling.MOMENT if has_dates else spelling.TIME_OF_DAY)
    seconds, order = _clock(fields), None
    if has_dates:

        def cell(index: int) -> str:
            return f"{distinct[index].as_py()!r} in {place(int((rows == index).argmax()))}"

        days, order = _days(fields, assumed_order, cell)
        seconds = seconds + DAY * days
    return Moments(np.where(fields.is_valid().to_numpy(False), seconds, np.nan)[rows], order)


def _field(fields: pa.StructArray, name: str, pattern: str = r"^(?P<n>\d+)$", prefix: str = "") -> Seconds:
    """0 where it was left out."""
    digits = pc.struct_field(pc.extract_regex(pc.struct_field(fields, name), pattern), "n")
    return pc.binary_join_element_wise(prefix, digits, "").cast(pa.float64()).fill_null(0).to_numpy()


def _has(fields: pa.StructArray, name: str, pattern: str) -> NDArray[np.bool_]:
    return pc.match_substring_regex(pc.struct_field(fields, name), pattern).fill_null(False).to_numpy(False)


def _clock(fields: pa.StructArray) -> Seconds:
    hours = _field(fields, "hour")
    hours = np.where(_has(fields, "half", "."), hours % 12 + 12 * _has(fields, "half", "[Pp]"), hours)
    ahead = 3600 * _field(fields, "zone", r"^.(?P<n>\d\d)") + 60 * _field(fields, "zone", r"^.\d\d:?(?P<n>\d\d)")
    seconds = 60 * _field(fields, "minute") + _field(fields, "second") + _field(fields, "fraction", prefix="0.")
    return 3600 * hours + seconds - np.where(_has(fields, "zone", "-"), -ahead, ahead)


def _days(fields: pa.StructArray, assumed: str | None, cell: Callable[[int], str]) -> tuple[Seconds, str | None]:
    first, middle, last = (_field(fields, name) for name in ("first", "middle", "last"))
    month_name = pc.utf8_slice_codeunits(pc.utf8_lower(pc.struct_field(fields, "middle")), 0, 3)
    named = pc.index_in(month_name, pa.array(_MONTHS)).fill_null(-1).to_numpy() + 1
    is_valid, year_leads = fields.is_valid().to_numpy(False), first > 31
    is_open, order = is_valid & ~year_leads & (named == 0), None
    if is_open.any():
        shown = "dmy" if (first[is_open] > 12).any() else "mdy" if (middle[is_open] > 12).any() else None
        order = shown or assumed or ("dmy" if _has(fields, "joint", r"\.")[is_open].all() else None)
        if not order and (differs := is_open & (first != middle)).any():
            raise InputError(
                f"The date {cell(int(differs.argmax()))} may begin with the day or with the month. "
                "Give --date-order dmy or mdy."
            )
    month_leads = is_open & (order == "mdy")
    year = np.where(year_leads, first, last)
    year = year + np.where(year < 70, 2000, np.where(year < 100, 1900, 0))
    month = np.where(named > 0, named, np.where(month_leads, first, middle))
    day = np.where(year_leads, last, np.where(month_leads, middle, first))
    months = ((year - 1970) * 12 + month - 1).astype(int).astype("datetime64[M]")
    dates = months.astype("datetime64[D]") + (day - 1).astype(int)
    if (is_wrong := is_valid & ((month < 1) | (month > 12) | (dates.astype(months.dtype) != months))).any():
        raise InputError(f"{cell(int(is_wrong.argmax()))} is not a date in the order of the others.")
    return dates.astype(np.int64).astype(float), order


def is_night_of_a_clock_change(seconds: Seconds) -> NDArray[np.bool_]:
    days = (seconds // DAY).astype(np.int64)
    months = days.astype("datetime64[D]").astype("datetime64[M]").astype(int) % 12 + 1
    is_sunday = (days + calendar.THURSDAY) % 7 == calendar.SUNDAY
    return is_sunday & np.isin(months, (3, 4, 9, 10, 11)) & (seconds % DAY <= 6 * 3600)
