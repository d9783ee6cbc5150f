import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from rayident.compiled.blocks import BLOCK_ROWS
from rayident.problems.inputs.surface import PER_BANDWIDTH, FuzzyRules, surface


def both(x, y, step, gap, bands):
    rows = x.shape[1]
    points = np.zeros((len(x), -(-rows // BLOCK_ROWS) * BLOCK_ROWS), np.float32)
    points[:, :rows] = x * PER_BANDWIDTH
    rules = FuzzyRules(points[:, :rows:step].copy(), y[:, ::step].astype(np.float32), step, gap)
    squares = np.square(x[:, :, None] - x[:, None, ::step]).sum(axis=0)
    squares[abs(np.arange(rows)[:, None] - np.arange(0, rows, step)) <= gap] = np.inf
    expected = [y[:, ::step] @ softmax(-squares * 2**band, axis=1).T for band in range(bands)]
    return surface(points, rows, rules, bands), np.array(expected)


@given(*(st.integers(*ends) for ends in [(20, 300), (0, 6), (1, 3), (1, 3), (-1, 4), (1, 4)]))
def test_it_is_the_weighted_mean(rows, inputs, targets, step, gap, bands):
    rng = np.random.default_rng(rows)
    found, expected = both(rng.normal(size=(inputs, rows)), rng.normal(size=(targets, rows)), step, gap, bands)
    np.testing.assert_allclose(found, expected, atol=3e-3)


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: 1e4 * rng.normal(size=(3, 200)),
        lambda rng: 1e9 * rng.normal(size=(3, 200)),
        lambda rng: np.tile(30 * rng.normal(size=(2, 50)), 4),
        lambda rng: np.vstack([np.ones(200), 50 * rng.integers(2, size=200)]),
        lambda rng: rng.standard_cauchy((2, 200)),
    ],
    ids=["all underflow", "far beyond that", "repeated rows", "constant and binary", "heavy tails"],
)
def test_awkward_columns(draw):
    rng = np.random.default_rng(0)
    found, expected = both(draw(rng), np.eye(3)[:, rng.integers(3, size=200)], step=1, gap=0, bands=2)
    np.testing.assert_allclose(found, expected, atol=3e-3)
