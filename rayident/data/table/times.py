"""When each row was taken. Arrow cuts the clock out of each cell, and dateutil reads the few different dates."""

import calendar
import datetime
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rayident.data.files import spelling
from rayident.data.files.cells import Parts, to_texts
from rayident.errors import InputError

Seconds = NDArray[np.float64]

HOUR, DAY = 3_600, 86_400
SPREADSHEET_DAYS = (25_000, 60_000)  # 1968 to 2064
_DAYS_BEFORE_1970 = 25_569
_LEAST_SECONDS_SINCE_1970 = 5e8
_CELLS_TO_LOOK_AT = 200
_CLOCK = (
    r"^(?:(?P<before>.*?)[T ,])??(?P<hour>\d+)[:.](?P<minute>[0-5]\d)"
    r"(?:[:.](?P<second>[0-6]\d)(?:[.,:](?P<fraction>\d+))?)?(?: ?(?P<half>[AaPp])\.?[Mm]\.?)?"
    r"(?P<zone>(?: ?[A-Z]{1,5})?(?: ?[+-]\d\d?(?::?\d\d)?)?(?: [A-Z]{2,5})?)(?P<after>[ ,][^:.]*)?$"
)
_DAY_AND_MONTH = re.compile(r"\D*(\d\d?)([-/. ]) ?(\d\d?)(?!\d)")
_ELAPSED_DAYS = re.compile(r"(-?\d+) days?,?")
_NO_YEAR = 4  # a leap year, for dates that name none
# Hours ahead of UTC. Names with several meanings, such as CST and IST, count as no zone.
_ZONES = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2}
_ZONES |= {"EEST": 3, "JST": 9, "EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}


class Moments(NamedTuple):
    clock: Seconds  # as the file shows them: since 1970, since midnight or since the start; NaN for none
    offsets: Seconds | None = None  # by which that clock is ahead of UTC, if the file says so
    date_order: str | None = None  # if it mattered

    @property
    def instants(self) -> Seconds:
        """In UTC, where the zone is known."""
        return self.clock if self.offsets is None else self.clock - self.offsets

    @property
    def is_dated(self) -> bool:
        return bool(np.nanmax(np.abs(self.clock), initial=0) > 365 * DAY)

    def plus(self, other: "Moments") -> "Moments":
        """Of a column of dates and a column of clock times. A date that is only written once holds until the next."""
        dates, clocks = sorted((self, other), key=lambda each: -np.nanmax(each.clock, initial=0))
        written = np.maximum.accumulate(np.where(np.isnan(dates.clock), 0, np.arange(len(dates.clock))))
        return Moments(dates.clock[written] + clocks.clock, clocks.offsets, dates.date_order)

    def at(self, rows: NDArray[np.intp]) -> "Moments":
        return Moments(self.clock[rows], None if self.offsets is None else self.offsets[rows], self.date_order)

    def describe(self, row: int) -> str:
        text = str(np.datetime64(round(self.clock[row]), "s")).removeprefix("1970-01-01T")
        if self.offsets is None:
            return text
        hours, minutes = divmod(abs(round(self.offsets[row] / 60)), 60)
        return f"{text}{'-' if self.offsets[row] < 0 else '+'}{hours:02}:{minutes:02}"


class DateOrder(NamedTuple):
    """What 01/02/2030 means, if no date of its column shows it."""

    given: str | None = None  # by the user
    usual: str | None = None  # in the training data, or in another file


def holds_times(parts: Parts) -> bool:
    if pa.types.is_temporal(parts[0].type):
        return True
    texts = to_texts([parts[0].drop_null()[:_CELLS_TO_LOOK_AT]]).drop_null().to_pylist()
    return 2 * sum(spelling.kind_of(text) is spelling.Cell.TIME for text in texts) > len(texts)


def holds_durations(parts: Parts) -> bool:
    """Elapsed times, which unlike times of day have a count of days or pass 24 hours."""
    if pa.types.is_temporal(parts[0].type):
        return pa.types.is_duration(parts[0].type)
    return bool(pc.any(pc.match_substring_regex(to_texts(parts), r"^(-?\d+ days?|(2[5-9]|[3-9]\d|\d{3,}):)")).as_py())


def counts_from_1970(numbers: Seconds) -> bool:
    """Whether they could be the seconds, or the milli-, micro- or nanoseconds, of the years 2001 to 2096."""
    low, high = np.nanmin(numbers), np.nanmax(numbers)
    return any(1e9 * unit < low <= high < 4e9 * unit for unit in (1, 1e3, 1e6, 1e9))


def from_digits(numbers: Seconds) -> Seconds | None:
    """Of numbers such as 20300114 or 20300114000500. None unless all are such dates."""
    present = numbers[~np.isnan(numbers)]
    digits = len(f"{present.max(initial=0):.0f}")
    if digits not in (8, 10, 12, 14) or (present % 1).any() or not 19 <= present.min() / 10 ** (digits - 2) < 21:
        return None
    texts = pa.array(numbers * 10 ** (14 - digits), from_pandas=True).cast(pa.int64()).cast(pa.string())
    moments = pc.strptime(texts, "%Y%m%d%H%M%S", "s", error_is_null=True)
    return moments.cast(pa.int64()).to_numpy(False).astype(float) if moments.null_count == texts.null_count else None


def from_numbers(numbers: Seconds) -> Seconds:
    """Numbers are seconds, unless they are a date's digits, a spreadsheet's days, or count from 1970."""
    if (dates := from_digits(numbers)) is not None:
        return dates
    low, high = np.nanmin(numbers, initial=np.inf), np.nanmax(numbers, initial=-np.inf)
    if SPREADSHEET_DAYS[0] < low <= high < SPREADSHEET_DAYS[1]:
        return np.round((numbers - _DAYS_BEFORE_1970) * DAY, 2)
    if _LEAST_SECONDS_SINCE_1970 < low <= high:
        return numbers / 1000.0 ** ((np.log10(low) - 8) // 3)
    return numbers


def read_moments(parts: Parts, order: DateOrder, place: Callable[[int], str]) -> Moments:
    """Raises InputError for a cell that is neither empty nor a time."""
    kinds = {part.type for part in parts}
    if all(pa.types.is_duration(kind) or (pa.types.is_timestamp(kind) and not kind.tz) for kind in kinds):
        return Moments(np.concatenate([_counted_seconds(part) for part in parts]))
    if all(pa.types.is_timestamp(kind) and kind.tz for kind in kinds):
        clock = np.concatenate([_counted_seconds(pc.local_timestamp(part)) for part in parts])
        return Moments(clock, np.round(clock - np.concatenate([_counted_seconds(part) for part in parts])))
    texts = to_texts(parts).combine_chunks()
    return _read_zoned_iso(texts) or _read_texts(texts, order, place)


def in_zone(moments: Moments, zone: str) -> Moments:
    """Times that name no zone, as those of this one. An hour that occurs twice is taken as the first."""
    if moments.offsets is not None:
        return moments
    clock = np.floor(np.nan_to_num(moments.clock))
    stamps = pa.array(clock.astype("datetime64[s]"))
    instants = pc.assume_timezone(stamps, zone, ambiguous="earliest", nonexistent="latest")
    return moments._replace(offsets=clock - instants.cast(pa.int64()).to_numpy())


def is_night_of_a_clock_change(seconds: Seconds) -> NDArray[np.bool_]:
    days = (seconds // DAY).astype(np.int64)
    months = days.astype("datetime64[D]").astype("datetime64[M]").astype(int) % 12 + 1
    is_sunday = (days + calendar.THURSDAY) % 7 == calendar.SUNDAY
    return is_sunday & np.isin(months, (3, 4, 9, 10, 11)) & (seconds % DAY <= 6 * HOUR)


def _counted_seconds(part: pa.ChunkedArray) -> Seconds:
    return part.cast(pa.int64()).to_numpy() / {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[part.type.unit]


def _read_zoned_iso(texts: pa.Array) -> Moments | None:
    """Arrow reads the like of 2030-01-14T00:05:00+01:00 many times as fast, but forgets the zone."""
    try:
        texts[:1].cast(pa.timestamp("us", "UTC"))  # a cast that fails goes through all cells first
        instants = _counted_seconds(pa.chunked_array([texts.cast(pa.timestamp("us", "UTC"))]))
    except pa.ArrowInvalid:
        return None
    ends = pc.utf8_slice_codeunits(texts, -6).fill_null("").dictionary_encode()
    offsets = np.nan_to_num([_offset_of(end) for end in ends.dictionary.to_pylist()])[ends.indices.to_numpy()]
    return Moments(instants + offsets, offsets)


def _read_texts(cells: pa.Array, order: DateOrder, place: Callable[[int], str]) -> Moments:
    texts = cells
    if pc.any(pc.match_substring_regex(cells[:_CELLS_TO_LOOK_AT], r"^\d{8}[T _]\d{4}")).as_py():
        texts = pc.replace_substring_regex(texts, r"^(\d{8})[T _](\d\d)(\d\d)(\d\d)?", r"\1 \2:\3:\4")
        texts = pc.replace_substring_regex(texts, r":(\D|$)", r"\1")
    fields = pc.extract_regex(texts, _CLOCK)
    around = pc.binary_join_element_wise(pc.struct_field(fields, "before"), pc.struct_field(fields, "after"), "")
    has_clock = fields.is_valid()
    if not pc.any(pc.match_substring_regex(texts, r"^\d\d?\.(00|1[3-9]|[2-5]\d)")).as_py():
        # 14.01.30 is a date, unless its column also has the like of 14.00.30.
        has_clock = pc.and_(has_clock, pc.invert(pc.match_substring_regex(texts, r"^[\d.]+$"))).fill_null(False)
    dates = pc.if_else(has_clock, around, texts).dictionary_encode()
    date_of_row = dates.indices.fill_null(-1).to_numpy()

    def cell(date: int) -> str:
        row = int((date_of_row == date).argmax())
        return f"{cells[row].as_py()!r} in {place(row)}"

    midnights, date_order = _read_dates(dates.dictionary.to_pylist(), order, cell)
    clock = np.append(midnights, np.nan)[date_of_row] + _seconds_of_day(fields) * has_clock.to_numpy(False)
    zones = pc.struct_field(fields, "zone").fill_null("").dictionary_encode()
    offsets = np.array([_offset_of(zone) for zone in zones.dictionary.to_pylist()])[zones.indices.to_numpy()]
    has_zones = not np.isnan(offsets[~np.isnan(clock)]).any()
    return Moments(clock, offsets if has_zones else None, date_order)


def _seconds_of_day(fields: pa.StructArray) -> Seconds:
    def number(name: str, prefix: str = "0") -> Seconds:
        digits = pc.binary_join_element_wise(prefix, pc.struct_field(fields, name), "")
        return digits.cast(pa.float64()).fill_null(0).to_numpy()

    hours, half = number("hour"), pc.utf8_lower(pc.struct_field(fields, "half")).fill_null("")
    hours = np.where(pc.equal(half, "").to_numpy(False), hours, hours % 12 + 12 * pc.equal(half, "p").to_numpy(False))
    return HOUR * hours + 60 * number("minute") + number("second") + number("fraction", "0.")


def _offset_of(zone: str) -> float:
    if written := re.search(r"([+-])(\d\d?):?(\d\d)?(?!\d)", zone):
        return float(f"{written[1]}1") * (HOUR * int(written[2]) + 60 * int(written[3] or 0))
    return HOUR * _ZONES.get(zone.strip(), np.nan)


def _read_dates(dates: list[str], order: DateOrder, cell: Callable[[int], str]) -> tuple[Seconds, str | None]:
    """The seconds since 1970 at which each begins, and the order of day and month if that mattered."""
    from dateutil import parser

    class Calendar(parser.parserinfo):
        def convertyear(self, year: int, century_specified: bool = False) -> int:
            """dateutil's own century for a year of two digits moves with today's date."""
            return year if century_specified or year >= 100 else year + (2000 if year < 70 else 1900)

    pairs = [_day_and_month(date) for date in dates]
    found, words, seconds = _order_of(pairs, order, cell), Calendar(), []
    for index, (date, pair) in enumerate(zip(dates, pairs, strict=True)):
        if elapsed := _ELAPSED_DAYS.fullmatch(date):
            seconds.append(float(elapsed[1]) * DAY)
            continue
        if not date and not any(dates):
            seconds.append(0.0)
            continue
        try:
            is_day_first, default = bool(pair) and found == "dmy", datetime.datetime(_NO_YEAR, 1, 1)
            moment = parser.parse(
                re.sub(r"\(.*\)", "", date), words, dayfirst=is_day_first, default=default, ignoretz=True
            )
        except (ValueError, OverflowError):
            moment = None
        if moment is None or (moment.year == _NO_YEAR and not (pair or re.search(spelling.MONTH, date.lower()))):
            raise InputError(f"{cell(index)} cannot be read as a time. Write it like 2030-01-31 17:30.")
        if pair and moment.day != int(pair[1] if is_day_first else pair[3]):
            raise InputError(f"{cell(index)} is not a date in the order of the others.")
        moment = moment.replace(year=2000) if moment.year == _NO_YEAR else moment
        seconds.append(moment.replace(tzinfo=datetime.UTC).timestamp())
    return np.array(seconds), found


def _day_and_month(date: str) -> re.Match[str] | None:
    """The first two numbers, if one is the day and the other the month."""
    match = _DAY_AND_MONTH.match(date)
    return match if match and int(match[1]) <= 31 and not re.search(spelling.MONTH, date.lower()) else None


def _order_of(pairs: list[re.Match[str] | None], order: DateOrder, cell: Callable[[int], str]) -> str | None:
    numbers = {index: (int(pair[1]), int(pair[3])) for index, pair in enumerate(pairs) if pair}
    if not numbers:
        return None
    if any(first > 12 for first, _ in numbers.values()):
        return "dmy"
    if any(second > 12 for _, second in numbers.values()):
        return "mdy"
    has_dots = all(pair[2] == "." for pair in pairs if pair)
    if known := order.given or ("dmy" if has_dots else order.usual):
        return known
    for index, (first, second) in numbers.items():
        if first != second:
            raise InputError(
                f"The date {cell(index)} may begin with the day or with the month. Give --date-order dmy or mdy."
            )
    return None
