"""A genome is a row of conditions: the rules one after another, and then END."""

import numpy as np
from numpy.typing import NDArray

from rayident.compiled.cache import routine

# What a condition compares with its threshold: a, a/b, a*b or a + factor*b.
END, PLAIN, RATIO, PRODUCT, SUM = range(5)
CONDITION = np.dtype(
    [
        ("a", np.int32),
        ("b", np.int32),
        ("factor", np.float32),
        ("threshold", np.float32),
        ("kind", np.int32),
        ("is_above", np.bool_),
        ("ends_a_rule", np.bool_),
        ("unused", np.int16),  # keeps the numbers aligned
    ]
)
PRICE_OF_A_THRESHOLD, PRICE_OF_A_FORMULA = 4, 7  # in the units of a formula's size
ROWS_BY_CHANCE = 0.3  # what any condition takes off the score of the rows that it was chosen on

Conditions = NDArray[np.void]
Floats = NDArray[np.float32]


@routine
def count_conditions(genome: Conditions) -> int:
    count = 0
    while genome[count]["kind"] != END:
        count += 1
    return count


@routine
def value_at(condition: np.void, table: Floats, row: int) -> np.float32:
    kind, a, b = condition["kind"], table[condition["a"], row], table[condition["b"], row]
    if kind == PLAIN:
        return a
    if kind == RATIO:
        return a / b
    return a * b if kind == PRODUCT else a + condition["factor"] * b


@routine
def holds_at(condition: np.void, table: Floats, row: int) -> bool:
    return bool(value_at(condition, table, row) > condition["threshold"]) == condition["is_above"]
