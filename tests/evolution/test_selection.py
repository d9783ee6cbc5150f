import numpy as np
import pytest

from rayident.evolution.population import Population
from rayident.evolution.selection import draw_ranks, success_thresholds

ERRORS = np.array([1.0, 2.0, 4.0, 5.0])


@pytest.mark.parametrize(
    ("scheme", "shares"),
    [("random", [1 / 4] * 4), ("roulette", [4 / 8, 3 / 8, 1 / 8, 0]), ("tournament", [7 / 16, 5 / 16, 3 / 16, 1 / 16])],
)
def test_how_often_each_rank_is_drawn(scheme, shares):
    drawn = draw_ranks(np.random.default_rng(0), scheme, ERRORS, 100_000, tournament_size=2)
    np.testing.assert_allclose(np.bincount(drawn, minlength=4) / 100_000, shares, atol=0.005)


@pytest.mark.parametrize(("factor", "threshold"), [(0, 4), (0.5, 2.5), (1, 1)])
def test_the_comparison_factor_runs_from_the_worse_parent_to_the_better(factor, threshold):
    population = Population(np.zeros((4, 1)), np.ones(4), np.arange(4), ERRORS[:, None])
    found = success_thresholds(population, np.array([[2], [0]]), factor)[0, 0]
    assert 0.999 * threshold < found < threshold
