"""Who becomes a parent, and what a child must achieve."""

import numpy as np
from numpy.typing import NDArray

from rayident.evolution.population import Population
from rayident.settings.evolution import IslandSettings, Parents

_ROUNDING = 1e-4


def draw_ranks(
    rng: np.random.Generator, scheme: Parents, ranked_errors: NDArray[np.float64], count: int, tournament_size: int
) -> NDArray[np.intp]:
    """Draw members of a population that is sorted best first."""
    chance = rng.random(count)
    if scheme == "roulette" and ranked_errors[0] < ranked_errors[-1]:
        wheel = np.cumsum(ranked_errors[-1] - ranked_errors)
        return np.searchsorted(wheel, chance * wheel[-1])
    if scheme == "tournament":
        chance = 1 - (1 - chance) ** (1 / tournament_size)  # the least of that many draws
    return (chance * len(ranked_errors)).astype(np.intp)


def draw_parents(
    rng: np.random.Generator, ranked: Population, count: int, settings: IslandSettings
) -> NDArray[np.intp]:
    """Pairs of parents as (2, count). Children of one first parent are adjacent, so a problem can share their work."""
    parents = np.array([draw_ranks(rng, s, ranked.errors, count, settings.tournament_size) for s in settings.parents])
    parents[0].sort()
    return parents


def success_thresholds(
    population: Population, parents: NDArray[np.intp], comparison_factor: float
) -> NDArray[np.float64]:
    """The error that each child must get below, at every rung."""
    better = population.rung_errors.take(parents.min(axis=0), axis=0)
    worse = population.rung_errors.take(parents.max(axis=0), axis=0)
    return (worse - comparison_factor * (worse - better)) * (1 - _ROUNDING)
