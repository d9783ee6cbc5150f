"""The fuzzy-surface kernel against blocked float32 NumPy, on one core."""

import numpy as np

from benchmarks.common import fastest, pin_to_one_core, print_header, print_row
from rayident.compiled.blocks import BLOCK_ROWS, aligned_zeros
from rayident.problems.inputs.surface import PER_BANDWIDTH, FuzzyRules, surface

BANDWIDTH = 0.15


def by_numpy(x, y, block):
    """One matrix product gives the exponents, and another both sums."""
    squares, ones = np.square(x).sum(axis=0, keepdims=True), np.ones((1, len(y)), np.float32)
    left, right = np.vstack([2 * x, -squares, ones]).T.copy(), np.vstack([x, ones, -squares])
    outputs, heights = np.column_stack([y, ones[0]]), np.empty(len(y), np.float32)
    for start in range(0, len(y), block):
        memberships = left[start : start + block] @ right
        np.exp(memberships.clip(-80, out=memberships), out=memberships)  # subnormal numbers would slow it down
        np.fill_diagonal(memberships[:, start:], 0)
        sums = memberships @ outputs
        heights[start : start + block] = sums[:, 0] / sums[:, 1]
    return heights


def compare(rows, inputs):
    rng = np.random.default_rng(rows)
    x, y = (rng.random((inputs, rows), np.float32) - 0.5) / BANDWIDTH, rng.standard_normal(rows, np.float32)
    points = aligned_zeros((inputs, -(-rows // BLOCK_ROWS) * BLOCK_ROWS), np.float32)
    points[:, :rows] = x * PER_BANDWIDTH
    rules = FuzzyRules(points[:, :rows].copy(), y[None], 1, 0)
    assert np.allclose(surface(points, rows, rules, 1)[0, 0], by_numpy(x, y, 64), atol=2e-3)
    theirs = min(fastest(lambda block=block: by_numpy(x, y, block)) for block in (16, 64, 256))
    return rows**2 / fastest(lambda: surface(points, rows, rules, 1)) / 1e9, rows**2 / theirs / 1e9


def main():
    pin_to_one_core()
    print_header("rows", "inputs", "rayident", "NumPy at its best block size", "ratio")
    for rows in (300, 2_000, 10_000):
        for inputs in (2, 5):
            ours, theirs = compare(rows, inputs)
            print_row(f"{rows:,}", inputs, f"{ours:.1f}", f"{theirs:.2f}", f"{ours / theirs:.1f}")
    print("\nBillions of row pairs a second.")


if __name__ == "__main__":
    main()
