import numpy as np
import pytest

from rayident.expression.evaluation import evaluate
from rayident.expression.parsing import parse
from rayident.expression.tree import call
from tests.support import by_numpy

LARGEST = float(np.finfo(np.float32).max)
FAST_RANGES = {
    "exp": (-87, 88),
    "log": (1e-38, LARGEST),
    "sqrt": (0, LARGEST),
    "tanh": (-20, 20),
    "sin": (-1e5, 1e5),
    "cos": (-1e5, 1e5),
    "tan": (-1e5, 1e5),
    "asin": (-1, 1),
    "acos": (-1, 1),
    "atan": (-LARGEST, LARGEST),
}
SPECIAL = np.array([0, -0.0, 1, -1, 2, -2, 3, -3, 0.5, -0.5, np.inf, -np.inf, np.nan, LARGEST, -LARGEST, 1e-45], "f4")


def assert_within_4_ulp(text, **columns):
    columns = {name: values.astype(np.float32) for name, values in columns.items()}
    ours = evaluate([parse(text)], columns, len(columns["x"]), np.float32)[0]
    with np.errstate(all="ignore"):
        truth = by_numpy(text, {name: values.astype(float) for name, values in columns.items()})
        rounded = truth.astype(np.float32)
        finite = np.isfinite(rounded) & (abs(rounded) < LARGEST)
    np.testing.assert_array_equal(ours[~np.isfinite(rounded)], rounded[~np.isfinite(rounded)])
    assert np.max(abs(ours[finite] - truth[finite]) / np.spacing(abs(rounded[finite])).astype(float)) <= 4


def any_float32(rng, count):
    values = rng.integers(0, 2**32, count, np.uint32).view(np.float32)
    return values[~np.isnan(values)]


@pytest.mark.parametrize("name", FAST_RANGES)
def test_within_4_ulp_over_its_range(name):
    rng, (low, high) = np.random.default_rng(0), FAST_RANGES[name]
    x = np.concatenate([rng.uniform(low, high, 200_000), rng.uniform(-4, 4, 200_000), np.arange(60_000) * np.pi / 2])
    assert_within_4_ulp(f"{name}(x)", x=x[(low <= x) & (x <= high)])


@pytest.mark.parametrize("name", FAST_RANGES)
def test_still_right_for_any_float(name):
    assert_within_4_ulp(f"{name}(x)", x=np.append(any_float32(np.random.default_rng(1), 300_000), SPECIAL))


def test_power():
    rng = np.random.default_rng(2)
    assert_within_4_ulp("x**y", x=rng.lognormal(0, 5, 200_000), y=rng.normal(0, 5, 200_000))
    assert_within_4_ulp("x**y", x=rng.normal(0, 5, 50_000), y=rng.integers(-30, 30, 50_000))
    assert_within_4_ulp("x**y", x=np.repeat(SPECIAL, len(SPECIAL)), y=np.tile(SPECIAL, len(SPECIAL)))


@pytest.mark.parametrize("name", ["exp", "log", "tanh", "sin", "cos"])
def test_float64_is_within_4_ulp(name):
    rng = np.random.default_rng(0)
    edges = [0.0, 1.0, 5e-324, 709.7, 745.0, 1e308, np.inf, np.nan, *np.arange(1, 200) * np.pi / 2]
    x = np.concatenate([rng.uniform(0, 3, 50_000), np.sort(10 ** rng.uniform(-30, 8, 50_000)), edges])
    x = np.append(x, -x)
    with np.errstate(all="ignore"):
        exact = getattr(np, name)(x.astype(np.longdouble)).astype(float)
    np.testing.assert_allclose(evaluate([call(name, "x")], {"x": x}, len(x))[0], exact, rtol=9e-16, atol=1e-323)
