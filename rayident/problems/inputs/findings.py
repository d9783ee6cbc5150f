"""Put a chosen subset in its context: what each input is worth, what could stand in for it, and what comes close."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from rayident.problems.inputs.columns import Subset
from rayident.problems.inputs.subsets import Limits, as_subset

_NEAR_FACTOR, _NEAR_DIFFERENCE = 1.1, 0.001
_MOST_ALTERNATIVES = 5
_LARGER_SIZES_SHOWN = 2


class Examination(NamedTuple):
    errors: dict[Subset, float]
    chosen: Subset
    without: dict[int, Subset]  # the most needed input first
    stand_ins: dict[int, list[int]]
    by_size: list[Subset]
    alternatives: list[Subset]


def examine(
    chosen: Subset,
    rivals: Iterable[Subset],
    lookalikes: list[tuple[int, int]],
    limits: Limits,
    errors_of: Callable[[list[Subset]], list[float]],
) -> Examination:
    errors: dict[Subset, float] = {}

    def measure(subsets: Iterable[Subset]) -> None:
        new = [subset for subset in dict.fromkeys(subsets) if subset not in errors]
        errors.update(zip(new, errors_of(new), strict=True))

    without = {index: as_subset(set(chosen) - {index}) for index in chosen}
    swaps = {(old, new): as_subset([*without[old], new]) for old, new in lookalikes}
    largest = len(chosen) + _LARGER_SIZES_SHOWN
    measure([chosen, *without.values(), *swaps.values(), *(rival for rival in rivals if len(rival) <= largest)])
    needed = sorted(chosen, key=lambda index: -errors[without[index]])
    measure(as_subset(needed[:size]) for size in range(len(needed)))

    near = _NEAR_FACTOR * errors[chosen] + _NEAR_DIFFERENCE
    stand_ins: dict[int, list[int]] = {}
    for (old, new), swap in sorted(swaps.items(), key=lambda item: errors[item[1]]):
        if errors[swap] < min(near, errors[chosen] + (errors[without[old]] - errors[chosen]) / 4):
            stand_ins.setdefault(old, []).append(new)
    ranked = sorted(filter(limits.allow, errors), key=errors.__getitem__)
    best = {len(subset): subset for subset in reversed(ranked)} | {len(chosen): chosen}
    alternatives = [subset for subset in ranked if errors[subset] < near and not set(subset) >= set(chosen)]
    return Examination(
        errors,
        chosen,
        {index: without[index] for index in needed},
        stand_ins,
        sorted(best.values(), key=len),
        alternatives[:_MOST_ALTERNATIVES],
    )
