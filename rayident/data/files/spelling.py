"""How numbers, units, times and missing readings are written in a cell. Python and Arrow both read these patterns."""

import itertools
import re
import statistics
import unicodedata
from collections.abc import Iterable
from enum import Enum, auto
from typing import Literal

Mark = Literal[".", ","]

MARKERS = (
    *("", "NA", "N/A", "n/a", "#N/A", "#NV", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "-", "--", "---", "?", "."),
    *("#VALUE!", "#DIV/0!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "#WERT!"),
)
STATUSES = (
    *("bad", "bad input", "no data", "i/o timeout", "comm fail", "offline", "missing", "error", "err", "none"),
    *("n.a.", "n.d."),
)
TRUTHS = {"true": "1", "false": "0"}
GROUPING = {".": "[, ']", ",": "[. ']"}
MINUS_SIGNS = "[\u2212\u2013]"
NEGATIVES = (r"^\((.+)\)$", r"^([^-]+)-$")  # as accountants write them
LIMIT = r"(?i)^(([<>≤≥]=? ?([-+.,]*\d|lo[dq]|m?dl))|(nd|bdl|lo[dq])$)"  # a lab's value beyond what it can measure

_CURRENCY = "[$€£¥₹]"
_SYMBOL = r"[%‰°℃][^\s\d]?|[µμumckMG]?(?:g|m|s|l|L|V|W|Wh|J|N|Pa|Hz|bar|mol|Ω)|mA|K|h|min|rpm|ppm|ppb|psi|ft|lbs?|dB"
_UNIT = rf"(?:{_SYMBOL})[23²³]?(?:/\S+)?"
_QUANTITIES = (
    re.compile(rf"(?P<sign>[-+(]?)(?P<unit>{_CURRENCY}|[A-Z]{{3}}(?= )) ?(?P<number>[-+]?[\d.,][\d., ']*\)?)"),
    re.compile(rf"(?P<sign>)(?P<number>[-+\u2212]?[\d.,][\d., ']*?) ?(?P<unit>{_CURRENCY}|{_UNIT}|(?<= )[^\W\d]\S*)"),
)
_UNIT_ALONE = re.compile(rf"{_UNIT}|{_CURRENCY}|[\[(].*[\])]|\S*[/^°%²³]\S*|deg ?[CF]?|[ACFt]|sec")

MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_PART_OF_A_TIME = rf"(?i:[\d .,:/+-]|{MONTH}|(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{{0,6}}|days?|[ap]m|[nr]d|st|th?|z)"
# A time has nothing but such parts and a zone, and among them a clock or a date.
ONLY_PARTS_OF_A_TIME = rf"^{_PART_OF_A_TIME}+(?:[A-Z]{{2,5}}[\d :+-]*)?(?:\(.*\))?$"
CLOCK_OR_DATE = (
    r"\d:\d\d(?:\D|$)|\d{8}[T ]\d{4}|^\d{4}-[01]\d$|(?:^|\D)(?:\d{4}|\d\d?)[-/. ] ?\d\d?[-/. ] ?(?:\d{4}|\d\d?)(?:\D|$)"
    rf"|(?i:{MONTH}.*\d{{4}}|\d.*{MONTH}.*\d)"
)
_LONGEST_TIME = 70
_VOTES_FOR_THE_MARK = 500  # enough to outvote a column of versions or dates


def number_pattern(mark: Mark) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}({GROUPING[mark]}\d{{3}})+)"
    return rf"(?i)^[+-]?(({whole}([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?|inf|infinity)$"


class Cell(Enum):
    EMPTY = auto()
    MARKER = auto()  # of a missing reading
    NUMBER = auto()
    QUANTITY = auto()  # a number with its unit
    TIME = auto()
    WORD = auto()


VALUES = (Cell.NUMBER, Cell.QUANTITY, Cell.TIME)

_NUMBERS: dict[Mark, re.Pattern[str]] = {".": re.compile(number_pattern(".")), ",": re.compile(number_pattern(","))}
_MISSING = {word.casefold() for word in MARKERS + STATUSES}


def kind_of(cell: str) -> Cell:
    text = cell.strip()
    if not text:
        return Cell.EMPTY
    if text.casefold() in _MISSING:
        return Cell.MARKER
    if _marks_of(text) or text.casefold() in TRUTHS or re.match(LIMIT, text):
        return Cell.NUMBER
    if len(text) <= _LONGEST_TIME and re.search(CLOCK_OR_DATE, text) and re.match(ONLY_PARTS_OF_A_TIME, text):
        return Cell.TIME
    return Cell.QUANTITY if split_unit(text)[1] else Cell.WORD


def split_unit(cell: str) -> tuple[str, str]:
    """The number and its unit or currency. Any other cell comes back as it is, with no unit."""
    text = plain_spaces(unicodedata.normalize("NFC", cell)).strip()
    for pattern in _QUANTITIES if len(text) <= _LONGEST_TIME else ():
        if (match := pattern.fullmatch(text)) and _marks_of(number := match["sign"] + match["number"]):
            return number, match["unit"]
    return cell, ""


def plain_spaces(text: str) -> str:
    """A space that does not break looks like any other."""
    return text.replace("\u00a0", " ").replace("\u202f", " ")


def is_a_unit(cell: str) -> bool:
    return bool(_UNIT_ALONE.fullmatch(cell.strip()[:_LONGEST_TIME]))


def decimal_mark(cells: Iterable[str]) -> Mark | None:
    """The one that most cells need. None if all read either way, as 12 and 1,234 do."""
    fitting = (_marks_of(cell) or _marks_of(split_unit(cell)[0]) for cell in cells)
    votes = [*itertools.islice((marks[0] for marks in fitting if len(marks) == 1), _VOTES_FOR_THE_MARK)]
    return statistics.mode(votes) if votes else None


def ambiguous_sign(cell: str) -> str | None:
    """The point or comma of a number such as 1,234, which may mark decimals or thousands."""
    number = split_unit(cell)[0]
    return next((mark for mark in _NUMBERS if mark in number and len(_marks_of(number)) == 2), None)


def _marks_of(cell: str) -> list[Mark]:
    text = re.sub(MINUS_SIGNS, "-", unicodedata.normalize("NFKC", cell)).strip(" ()").removesuffix("-")
    return [mark for mark, pattern in _NUMBERS.items() if pattern.match(text)]
