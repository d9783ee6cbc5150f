"""What looks like a measurement and is none: codes for missing readings, counters, copies and frozen sensors."""

import re

import numpy as np
from numpy.typing import NDArray

from rayident.data.times import is_a_calendar

Values = NDArray[np.float64]

_MANY_VALUES, _ROWS_TO_LOOK_AT = 10, 2_000
_NAME_OF_AN_INDEX = re.compile(
    r"(?i)(.*[ _.-])?(id|index|idx|no\.?|nr\.?|serial|row|record|sample|obs|#)"
    r"|unnamed: 0|__index_level_0__|.*(?-i:[a-z]I[dD])"
)
_NAME_OF_A_TIME = re.compile(r"(?i).*(time|date|datum|zeit|stamp|epoch).*|ts?")
_COPY, _ROWS_TO_RANK = 0.995, 300


def code_for_missing(values: Values) -> float | None:
    """A value that repeats far outside the others. Zero, and a value of a flag, is not one."""
    for sign, extreme in ((1, np.fmin.reduce(values)), (-1, np.fmax.reduce(values))):
        is_extreme = values == extreme
        is_nines = abs(extreme) >= 99 and not f"{abs(extreme):.12g}".strip("9.")
        if not extreme or np.count_nonzero(is_extreme) < (1 if is_nines or abs(extreme) > 1e29 else 3):
            continue
        rest = np.sort(sign * values[~is_extreme & ~np.isnan(values)])
        if len(rest) < 2 or rest[0] == rest[-1]:
            continue
        gap, tail = rest[0] - sign * extreme, rest[len(rest) // 10] - rest[0]
        if np.count_nonzero(np.diff(rest)) < _MANY_VALUES:
            is_far = gap > 20 * (rest[-1] - rest[0]) and abs(extreme) >= 99
        else:
            is_a_round_negative = sign > 0 and extreme == round(extreme) < 0 <= rest[0]
            is_far = gap > rest[-1 - len(rest) // 100] - rest[0] or ((is_nines or is_a_round_negative) and gap > tail)
        if is_far:
            return float(extreme)
    return None


def bookkeeping(name: str, values: Values) -> str | None:
    """What kind of it the values of one recording are, if any. A count that starts anew, as of cycles, is none."""
    first = values[:_ROWS_TO_LOOK_AT][~np.isnan(values[:_ROWS_TO_LOOK_AT])]
    if len(first) < _MANY_VALUES:
        return None
    steps = np.diff(first) * np.sign(first[-1] - first[0])
    if steps.any() and (steps >= 0).mean() > 0.99:
        if is_a_calendar(first) and (_NAME_OF_A_TIME.fullmatch(name) or 1e9 < first[0] < 2e9):
            return "a timestamp"
        is_counting = (steps == 1).mean() > 0.9 and np.nanmin(values) in (0, 1)
        if is_counting and not (np.diff(values) * np.sign(first[-1] - first[0]) <= 0).any():
            return "a row counter"
    is_distinct = _NAME_OF_AN_INDEX.fullmatch(name) and len(np.unique(first)) > 0.95 * len(first)
    return "an identifier" if is_distinct and (first == first.round()).all() else None


def is_a_copy(values: Values, target: Values) -> bool:
    """Whether one is nearly a rising or falling function of the other."""
    stride = max(len(target) // _ROWS_TO_RANK, 1)
    pair = np.array([values[::stride], target[::stride]])
    pair = pair[:, ~np.isnan(pair).any(axis=0)]
    if pair.shape[1] < _MANY_VALUES or not np.ptp(pair, axis=1).all():
        return False
    first, second = (np.sort(each).searchsorted(each).astype(float) for each in pair)
    first, second = first - first.mean(), second - second.mean()
    return bool((first @ second) ** 2 > _COPY**2 * (first @ first) * (second @ second))


def frozen_stretch(values: Values) -> range | None:
    """The longest run of one value in a column that otherwise keeps changing."""
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    lengths = np.diff(starts, append=len(values))
    longest = int(lengths.argmax())
    if len(starts) < _MANY_VALUES or lengths[longest] < max(_MANY_VALUES, 10 * np.quantile(lengths, 0.9)):
        return None
    return range(starts[longest], starts[longest] + lengths[longest])
