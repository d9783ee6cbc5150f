"""The fuzzy surface: at each point, the mean of the rules' outputs, weighted by their Gaussian memberships.

A block of points stays in the vector registers while the rules pass by, so no matrix of memberships ever exists.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.compiled import functions
from rayident.compiled.blocks import BLOCK_ROWS, like_first, load, repeat, store, traced, within
from rayident.compiled.cache import kernel, routine
from rayident.compiled.lanes import Lanes, fma, where

Floats = NDArray[np.float32]

LANES = BLOCK_ROWS // 2
PER_BANDWIDTH = math.sqrt(math.log2(math.e))  # a coordinate is its value times this, over the bandwidth
_TILE = 64  # rules whose memberships wait in the first-level cache
_LEAST_EXPONENT = -100.0  # of two, for a membership; subnormal numbers would be slow
_LEAST_TOTAL = 2.0**-55  # of the memberships; below it, that floor would be felt


class FuzzyRules(NamedTuple):
    centres: Floats  # (coordinate, rule)
    outputs: Floats  # (target, rule)
    step: int  # rule k was made from point k*step
    gap: int  # a point ignores the rules from points at most this far from it; none if negative


@traced(like_first)
def _minus_square(builder: Any, total: Lanes, a: Lanes, b: Lanes) -> Lanes:
    return fma(-(a - b), a - b, total)


@traced(like_first)
def _leave_out(builder: Any, exponents: Lanes, first: Any, last: Any) -> Lanes:
    return where(within(exponents, first, last), -math.inf, exponents)


@traced(like_first)
def _larger(builder: Any, a: Lanes, b: Lanes) -> Lanes:
    return where(a > b, a, b)


@traced(like_first)
def _membership(builder: Any, exponents: Lanes, largest: Lanes) -> Lanes:
    relative = exponents - largest
    return functions.rough_exp2(where(relative > _LEAST_EXPONENT, relative, _LEAST_EXPONENT))


@traced(like_first)
def _narrowed(builder: Any, memberships: Lanes) -> Lanes:
    floored = where(memberships > 2 ** (_LEAST_EXPONENT / 2), memberships, 2 ** (_LEAST_EXPONENT / 2))
    return floored * floored


@traced(like_first)
def _add_weighted(builder: Any, total: Lanes, memberships: Lanes, output: Lanes) -> Lanes:
    return fma(memberships, output, total)


@traced(like_first)
def _add(builder: Any, a: Lanes, b: Lanes) -> Lanes:
    return a + b


@routine
def _exponents(points: Floats, start: int, rules: FuzzyRules, rule: int) -> Any:
    exponents = repeat(np.float32(0), LANES)
    for axis in range(len(points)):
        own = load(points, axis * points.shape[1] + start, LANES)
        exponents = _minus_square(exponents, own, repeat(rules.centres[axis, rule], LANES))
    lane = rule * rules.step - start
    if -rules.gap <= lane < LANES + rules.gap:
        exponents = _leave_out(exponents, lane - rules.gap, lane + rules.gap)
    return exponents


@routine
def _add_tile(rules: FuzzyRules, first: int, count: int, tile: Floats, sums: Floats, narrows: bool) -> None:
    """Add to `sums`: the memberships, then their products with each target."""
    for target in range(1, len(rules.outputs)):
        weighted = load(sums, (target + 1) * LANES, LANES)
        for rule in range(count):
            output = repeat(rules.outputs[target, first + rule], LANES)
            weighted = _add_weighted(weighted, load(tile, rule * LANES, LANES), output)
        store(sums, (target + 1) * LANES, weighted)
    total, weighted = load(sums, 0, LANES), load(sums, LANES, LANES)
    for rule in range(count):
        memberships = load(tile, rule * LANES, LANES)
        total = _add(total, memberships)
        weighted = _add_weighted(weighted, memberships, repeat(rules.outputs[0, first + rule], LANES))
        if narrows:
            store(tile, rule * LANES, _narrowed(memberships))
    store(sums, 0, total)
    store(sums, LANES, weighted)


@routine
def _add_rules(points: Floats, start: int, rules: FuzzyRules, largest: Any, tile: Floats, sums: Floats) -> None:
    for index in range(0, sums.size, LANES):
        store(sums, index, repeat(np.float32(0), LANES))
    for first in range(0, rules.centres.shape[1], _TILE):
        count = min(_TILE, rules.centres.shape[1] - first)
        for rule in range(count):
            store(tile, rule * LANES, _membership(_exponents(points, start, rules, first + rule), largest))
        for band in range(len(sums)):
            _add_tile(rules, first, count, tile, sums[band], band < len(sums) - 1)


@routine
def _underflows(totals: Floats) -> bool:
    for total in totals:
        if total < _LEAST_TOTAL:
            return True
    return False


@kernel
def surface(points: Floats, rows: int, rules: FuzzyRules, bands: int) -> Floats:
    """The surface at the first `rows` points, as (band, target, row). Each band has 1/sqrt(2) of the last's width.

    `points` is (coordinate, row), padded to whole blocks.
    """
    heights = np.empty((bands, len(rules.outputs), rows), np.float32)
    sums = np.empty((bands, len(rules.outputs) + 1, LANES), np.float32)
    tile = np.empty((_TILE + 1) * LANES, np.float32)
    tile = tile[-tile.ctypes.data % 64 // 4 :]
    for start in range(0, rows, LANES):
        count, largest = min(LANES, rows - start), repeat(np.float32(0), LANES)
        for _ in range(2):
            _add_rules(points, start, rules, largest, tile, sums)
            if not _underflows(sums[-1, 0, :count]):
                break
            # Only the ratios of memberships count, so the nearest rule's may be made 1.
            largest = repeat(np.float32(-np.inf), LANES)
            for rule in range(rules.centres.shape[1]):
                largest = _larger(largest, _exponents(points, start, rules, rule))
        for band in range(bands):
            for target in range(len(rules.outputs)):
                weighted, totals, out = sums[band, target + 1], sums[band, 0], heights[band, target, start:]
                for lane in range(count):
                    out[lane] = weighted[lane] / totals[lane]
    return heights
