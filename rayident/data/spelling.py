"""How numbers, times and missing readings are written in a cell. Python and Arrow both read these patterns."""

import re
import statistics
import unicodedata
from collections.abc import Iterable
from enum import Enum
from typing import Literal

Mark = Literal[".", ","]

MARKERS = (
    *("", "NA", "N/A", "n/a", "#N/A", "#NV", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "-", "--", "---", "?", "."),
    *("#VALUE!", "#DIV/0!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "#WERT!"),
)
STATUSES = ("bad", "bad input", "no data", "i/o timeout", "comm fail", "missing", "error", "err", "none", "n.a.")
TRUTHS = {"true": "1", "false": "0"}
GROUPING = {".": "[, ']", ",": "[. ']"}
MINUS_SIGNS = "[\u2212\u2013]"
NEGATIVES = (r"^\((.+)\)$", r"^([^-]+)-$")  # as accountants write them

CLOCK = (
    r"(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)? ?(?P<half>[AaPp][Mm])?"
    r" ?(?P<zone>Z|UTC|[+-]\d\d:?\d\d|[+-]\d\d)?"
)
DATE = r"(?P<first>\d{4}|\d\d?)(?P<joint>[-/. ])(?P<middle>\d\d?|[A-Za-z]{3,9})[-/. ](?P<last>\d{4}|\d\d?)"
MOMENT = rf"^{DATE}(?:(?:T|,? +){CLOCK})?$"
TIME_OF_DAY = rf"^{CLOCK}$"


def number_pattern(mark: Mark) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}({GROUPING[mark]}\d{{3}})+)"
    return rf"(?i)^[+-]?(({whole}([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?|inf|infinity)$"


class Cell(Enum):
    EMPTY, MARKER, NUMBER, TIME, WORD = range(5)


_NUMBERS: dict[Mark, re.Pattern[str]] = {".": re.compile(number_pattern(".")), ",": re.compile(number_pattern(","))}
_TIMES = re.compile(MOMENT), re.compile(TIME_OF_DAY)
_MISSING = {word.casefold() for word in MARKERS + STATUSES}


def kind_of(cell: str) -> Cell:
    if not (text := cell.strip()):
        return Cell.EMPTY
    if text.casefold() in _MISSING:
        return Cell.MARKER
    if _marks_of(text) or text.casefold() in TRUTHS:
        return Cell.NUMBER
    return Cell.TIME if any(pattern.match(text) for pattern in _TIMES) else Cell.WORD


def decimal_mark(cells: Iterable[str]) -> Mark | None:
    """The one that most cells need. None if all read either way, as 12 and 1,234 do."""
    votes = [marks[0] for cell in cells if len(marks := _marks_of(cell)) == 1]
    return statistics.mode(votes) if votes else None


def is_ambiguous(cell: str) -> bool:
    return len(_marks_of(cell)) == 2 and any(mark in cell for mark in _NUMBERS)


def _marks_of(cell: str) -> list[Mark]:
    text = re.sub(MINUS_SIGNS, "-", unicodedata.normalize("NFKC", cell)).strip(" ()").removesuffix("-")
    return [mark for mark, pattern in _NUMBERS.items() if pattern.match(text)]
