"""What looks like a measurement and may be none: codes, wild values, identifiers, copies and frozen sensors."""

import re

import numpy as np
from numpy.typing import NDArray

from rayident.data.table import times

Values = NDArray[np.float64]

_MANY_VALUES, _ROWS_TO_LOOK_AT = 10, 2_000
_LIMITS_OF_INTEGERS = {2**15 - 1, 2**15, 2**16 - 1, 2**31 - 1, 2**31, 2**32 - 1}
_LARGEST_MEASUREMENT = 1e29  # loggers write the largest float, or 1e30
_SPANS_TO_A_CODE, _SPANS_TO_A_WILD_VALUE = 5, 20  # of the other values; less would take a real peak for one
_MOST_WILD_SHARE = 0.02
_LONGEST_LIGHT_TAIL = 10  # the span of all values, over that of their middle half; a normal sample has 3 to 6
_NAME_OF_A_COUNTER = re.compile(
    r"(?i)index|idx|#|no\.?|nr\.?|(row|record|sample|obs|serial)([ _.-]?(no|nr|number)\.?)?"
)
_NAME_OF_AN_IDENTIFIER = re.compile(r"(?i)(.*[ _.-])?id|unnamed: 0|__index_level_0__|.*(?-i:[a-z]I[dD])")
_WORDS_OF_A_DATE = {"date", "datum", "datetime", "timestamp", "stamp"}
_WORDS_OF_A_CLOCK = {"time", "zeit", "epoch", "unix", "utc", "ts"}
_COPY, _ROWS_TO_RANK = 0.995, 300
_MOST_MISTAKES_OF_A_COPY = 0.02  # as a share of those of the commonest class


def words_of(name: str) -> set[str]:
    return {word.casefold() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)}


def code_for_missing(values: Values) -> float | None:
    """The least or the greatest value, if it repeats and the others do not lead up to it. Zero is never one."""
    for sign, extreme in ((1, np.fmin.reduce(values)), (-1, np.fmax.reduce(values))):
        is_extreme = values == extreme
        if extreme and np.count_nonzero(is_extreme) > 1:
            others = np.sort(sign * values[~is_extreme & ~np.isnan(values)])
            if len(others) > 1 and _is_a_code(float(extreme), others[0] - sign * extreme, others):
                return float(extreme)
    return None


def _is_a_code(value: float, gap: float, others: Values) -> bool:
    """`others` are sorted from the one nearest to the value, which lies that gap away."""
    span = others[-1] - others[0]
    if np.count_nonzero(np.diff(others)) < _MANY_VALUES:  # a flag, or the levels of an experiment
        return bool(_is_a_usual_code(value) and gap > _SPANS_TO_A_WILD_VALUE * span > 0)
    tail = others[len(others) // 10] - others[0]
    is_a_lone_negative = value == round(value) < 0 <= others[0] and gap == others[0] - value
    if is_a_lone_negative or (_is_a_usual_code(value) and abs(value) < _LARGEST_MEASUREMENT):
        return bool(gap > tail and (is_a_lone_negative or gap > span / 2))
    return bool(gap > _SPANS_TO_A_CODE * span and (_has_light_tails(others) or gap > 1e6 * span))


def _is_a_usual_code(value: float) -> bool:
    size = abs(value)
    is_nines = size >= 99 and not f"{size:.12g}".strip("9.")
    return is_nines or size in _LIMITS_OF_INTEGERS or size >= _LARGEST_MEASUREMENT


def _has_light_tails(ordered: Values) -> bool:
    """Or else an even farther value is no surprise."""
    middle = ordered[3 * len(ordered) // 4] - ordered[len(ordered) // 4]
    return bool(ordered[-1] - ordered[0] < _LONGEST_LIGHT_TAIL * middle)


def wild_rows(values: Values) -> NDArray[np.intp]:
    """The few rows that lie many times as far from all others as those lie from each other."""
    some = values[:: max(len(values) // _ROWS_TO_LOOK_AT, 1)]
    ordered = np.sort(some[~np.isnan(some)])
    if len(ordered) < _MANY_VALUES:
        return np.empty(0, np.intp)
    most = max(int(_MOST_WILD_SHARE * len(ordered)), 1)
    reach = _SPANS_TO_A_WILD_VALUE * (ordered[-1 - most] - ordered[most])
    low, high = ordered[most] - reach, ordered[-1 - most] + reach
    if low <= values.min() and values.max() <= high:
        return np.empty(0, np.intp)
    is_wild = (values < low) | (values > high)
    others = np.sort(values[~is_wild & ~np.isnan(values)])
    return np.flatnonzero(is_wild & _has_light_tails(others))


def is_a_timestamp(name: str, values: Values) -> bool:
    """Its name says so, and its numbers are dates that keep one direction."""
    words, steps = words_of(name), np.diff(values)
    if not (len(values) and words & (_WORDS_OF_A_DATE | _WORDS_OF_A_CLOCK)):
        return False
    if len(steps) and max(np.mean(steps >= 0), np.mean(steps <= 0)) < 0.9:
        return False
    are_days = times.SPREADSHEET_DAYS[0] < values.min() <= values.max() < times.SPREADSHEET_DAYS[1]
    if are_days:  # as well they could be the hours that a machine has run
        return bool(words & _WORDS_OF_A_DATE or (words <= _WORDS_OF_A_CLOCK and 0 < np.abs(steps).max(initial=0) < 1))
    return times.counts_from_1970(values) or times.from_digits(values) is not None


def is_named_as_a_counter(name: str) -> bool:
    return bool(_NAME_OF_A_COUNTER.fullmatch(name) or _NAME_OF_AN_IDENTIFIER.fullmatch(name))


def bookkeeping(name: str, values: Values, is_unnamed: bool) -> str | None:
    """What kind of it a column is, if both its name and its values say so. Values alone could be measurements."""
    first = values[:_ROWS_TO_LOOK_AT][~np.isnan(values[:_ROWS_TO_LOOK_AT])]
    if len(first) < _MANY_VALUES:
        return None
    if is_a_timestamp(name, first):
        return "a timestamp"
    if not (is_unnamed or is_named_as_a_counter(name)) or (first % 1).any():
        return None
    if np.mean(np.abs(np.diff(first)) == 1) > 0.9 and len(np.unique(first)) == len(first):
        return "a row counter"
    return "an identifier" if len(np.unique(first)) > 0.95 * len(first) else None


def is_a_copy(values: Values, target: Values) -> bool:
    """Whether one is nearly a rising or falling function of the other."""
    stride = max(len(target) // _ROWS_TO_RANK, 1)
    pair = np.array([values[::stride], target[::stride]])
    pair = pair[:, ~np.isnan(pair).any(axis=0)]
    if pair.shape[1] < _MANY_VALUES or not (pair.min(axis=1) < pair.max(axis=1)).all():
        return False
    first, second = (np.sort(each).searchsorted(each).astype(float) for each in pair)
    first, second = first - first.mean(), second - second.mean()
    return bool((first @ second) ** 2 > _COPY**2 * (first @ first) * (second @ second))


def copies_the_class(values: Values, classes: NDArray[np.intp], is_ordered: bool = True) -> bool:
    """Whether each value, or each stretch of values, nearly always goes with one class."""
    values, classes = values[~np.isnan(values)], classes[~np.isnan(values)]
    sizes = np.bincount(classes)
    if len(values) < _MANY_VALUES or sizes.max() == len(values):
        return False
    levels, level_of = np.unique(values, return_inverse=True)
    if len(levels) > len(values) / _MANY_VALUES:
        changes = np.count_nonzero(np.diff(classes[np.argsort(values)]))
        return bool(is_ordered and changes < np.count_nonzero(sizes))
    counts = np.zeros((len(levels), len(sizes)))
    np.add.at(counts, (level_of, classes), 1)
    return bool(len(values) - counts.max(axis=1).sum() <= _MOST_MISTAKES_OF_A_COPY * (len(values) - sizes.max()))


def frozen_stretch(values: Values) -> range | None:
    """The longest run of one value in a column that otherwise keeps changing."""
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    lengths = np.diff(starts, append=len(values))
    longest = int(lengths.argmax())
    if len(starts) < _MANY_VALUES or lengths[longest] < max(_MANY_VALUES, 10 * np.quantile(lengths, 0.9)):
        return None
    return range(starts[longest], starts[longest] + lengths[longest])
