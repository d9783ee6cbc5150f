"""Score lists of rules by their wrong answers plus their Brier score. The first alone would seldom change."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.compiled.cache import kernel, routine
from rayident.problems.rules.genome import (
    PLAIN,
    PRICE_OF_A_FORMULA,
    PRICE_OF_A_THRESHOLD,
    PRODUCT,
    RATIO,
    ROWS_BY_CHANCE,
    Conditions,
    Floats,
    count_conditions,
)

Weights = NDArray[np.int32]  # whole numbers, whose sums vectorise and do not depend on their order

TOTAL_WEIGHT = 2**30


class WindowRows(NamedTuple):
    start: int  # in the table
    weights: Weights
    edges: NDArray[np.int64]  # of the runs of rows with one class
    classes: NDArray[np.int64]  # of each run
    unit: float  # the weight of one measured row


class Scratch(NamedTuple):
    open: Weights  # of the rows that no rule has taken, and 0 for the others
    taken: Weights  # likewise, of those that the rule in hand takes
    masses: NDArray[np.float64]  # of each class


class Scores(NamedTuple):
    sizes: NDArray[np.int64]
    keys: NDArray[np.uint64]
    errors: NDArray[np.float64]  # (genome, 1)
    plain: NDArray[np.float64]  # without the penalty for size


@routine
def _narrow(condition: np.void, a: Floats, b: Floats, taken: Weights) -> None:
    """A loop for each kind, since one with a choice inside would not vectorise."""
    kind, factor, sign = condition["kind"], condition["factor"], np.float32(1 if condition["is_above"] else -1)
    bound, nothing = sign * condition["threshold"], np.int32(0)  # no value meets a threshold exactly
    if kind == PLAIN:
        for row in range(len(taken)):
            taken[row] = taken[row] if sign * a[row] > bound else nothing
    elif kind == RATIO:
        for row in range(len(taken)):
            taken[row] = taken[row] if sign * (a[row] / b[row]) > bound else nothing
    elif kind == PRODUCT:
        for row in range(len(taken)):
            taken[row] = taken[row] if sign * (a[row] * b[row]) > bound else nothing
    else:
        for row in range(len(taken)):
            taken[row] = taken[row] if sign * (a[row] + factor * b[row]) > bound else nothing


@routine
def _close_rule(rows: WindowRows, scratch: Scratch) -> float:
    """Its score, in which a rule of few rows is not taken to be sure. The next rule starts with the other rows."""
    masses = scratch.masses
    for label in range(len(masses)):
        masses[label] = 0
    for run in range(len(rows.classes)):
        start, stop, total = rows.edges[run], rows.edges[run + 1], np.int32(0)
        is_open, taken = scratch.open[start:stop], scratch.taken[start:stop]
        for row in range(len(taken)):
            total = np.int32(total + taken[row])
            is_open[row] = taken[row] = is_open[row] - taken[row]
        masses[rows.classes[run]] += total
    mass = squares = most = 0.0
    for label in range(len(masses)):
        mass, squares, most = mass + masses[label], squares + masses[label] ** 2, max(most, masses[label])
    brier, wrong = mass - squares / (mass + rows.unit), mass - most
    return brier + wrong


@routine
def _key(genome: Conditions, count: int) -> np.uint64:
    key = np.uint64(0)
    for condition in genome[:count]:
        threshold, factor = np.float32(condition["threshold"]), np.float32(condition["factor"])
        shape = 4 * condition["kind"] + 2 * condition["is_above"] + condition["ends_a_rule"]
        for word in (
            np.uint64(threshold.view(np.uint32)) << np.uint64(32) | np.uint64(factor.view(np.uint32)),
            np.uint64(condition["a"] << 36 | condition["b"] << 8 | shape),
        ):
            key = (key ^ word) * np.uint64(0x9E3779B97F4A7C15)
            key ^= key >> np.uint64(29)
    return key


@kernel
def score(
    table: Floats, rows: WindowRows, scratch: Scratch, genomes: Conditions, parsimony: float, out: Scores
) -> None:
    stop = rows.start + len(rows.weights)
    is_open, taken = scratch.open[: len(rows.weights)], scratch.taken[: len(rows.weights)]
    for index in range(len(genomes)):
        genome, total, price = genomes[index], 0.0, 0
        count = count_conditions(genome)
        for row in range(len(is_open)):
            is_open[row] = taken[row] = rows.weights[row]
        for condition in genome[:count]:
            a, b = table[condition["a"], rows.start : stop], table[condition["b"], rows.start : stop]
            _narrow(condition, a, b, taken)
            price += PRICE_OF_A_THRESHOLD if condition["kind"] == PLAIN else PRICE_OF_A_FORMULA
            if condition["ends_a_rule"]:
                total += _close_rule(rows, scratch)
        out.plain[index] = (total + _close_rule(rows, scratch)) / TOTAL_WEIGHT
        out.errors[index, 0] = (out.plain[index] + ROWS_BY_CHANCE * count * rows.unit / TOTAL_WEIGHT) * np.exp(
            parsimony * price
        )
        out.sizes[index], out.keys[index] = count, _key(genome, count)
