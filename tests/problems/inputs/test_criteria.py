import numpy as np
import pytest
from scipy.signal import lfilter

import rayident
from rayident.problems.inputs.slowness import NO_FILTER, fit_filter, rows_per_fact
from rayident.problems.inputs.trend import Standard, Trend


def test_the_trends_residuals_are_those_of_refitting_without_each_row():
    rng = np.random.default_rng(0)
    factors, target = np.zeros((3, 4, 128), np.float32), np.zeros((1, 128), np.float32)
    factors[..., :100] = rng.normal(size=(3, 4, 100))
    target[:, :100] = (factors[0, 0] * factors[1, 3] + factors[2, 1])[:100] + 0.1 * rng.normal(size=100)
    trend = Trend(factors, target, Standard(100, 100.0, 1e-3, NO_FILTER))
    trend.grow()
    assert {(8, 1, 0, 0), (10, 0, 0, 0)} <= set(map(tuple, trend.terms.factors.tolist()))

    with_ones = np.vstack([np.ones(100), factors.reshape(12, -1)[:, :100]])
    design, y = with_ones[trend.terms.factors].prod(axis=1).T, target[0, :100]
    refits = [np.linalg.lstsq(np.delete(design, row, 0), np.delete(y, row))[0] for row in range(100)]
    np.testing.assert_allclose(trend.left_out_residuals()[0][0], y - (design * refits).sum(axis=1), atol=1e-4)


def test_slowness_and_the_filter_that_undoes_it():
    white = np.random.default_rng(0).normal(size=(1, 20_000)).astype(np.float32)
    assert rows_per_fact(white) == 1 and not len(fit_filter(white)[0])
    assert 15 < rows_per_fact(lfilter([1], [1, -0.9], white)) < 40  # (1 + 0.9)/(1 - 0.9) = 19
    np.testing.assert_allclose(fit_filter(lfilter([1], [1, -1.2, 0.3], white))[0][:2], [1.2, -0.3], atol=0.02)


@pytest.mark.parametrize(("row_order", "building"), [("given", slice(51)), ("random", slice(0, None, 2))])
def test_the_papers_score(row_order, building):
    x = np.random.default_rng(0).uniform(0, 3, (3, 101))
    y = 1 + x[0] * x[1]

    def error(inputs):
        scaled = x[inputs] / (0.1 * np.ptp(x[inputs], axis=1, keepdims=True))
        memberships = np.exp(-np.square(scaled[:, :, None] - scaled[:, None, building]).sum(axis=0))
        return np.mean(abs(memberships @ y[building] / memberships.sum(axis=1) - y) / y)

    data = {"0": x[0], "1": x[1], "2": x[2], "y": y}
    selection = rayident.select(data, "y", criterion="paper", w=0.7, delta=0.1, row_order=row_order).selection
    assert selection.inputs == ["0", "1"]
    for subset in selection.by_size:
        ratio = error(list(map(int, subset.inputs))) / max(error([index]) for index in range(3))
        assert subset.error == pytest.approx(70 * ratio + 0.3 * len(subset.inputs) / 3, rel=1e-3)
