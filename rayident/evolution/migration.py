"""Which elites each island receives."""

from collections.abc import Sequence

import numpy as np

from rayident.evolution.population import Population, join
from rayident.settings.evolution import EvolutionSettings


def route_migrants(
    elites: Sequence[Population], settings: EvolutionSettings, rng: np.random.Generator
) -> list[Population]:
    """The immigrants of each island, given the elites of each."""
    count = len(elites)
    if settings.topology == "complete":
        # One pooled list keeps the cost linear. It is long enough to leave out an island's own elites.
        pool = join(*elites).ranked()[: 2 * settings.migrants]
        return [pool[np.flatnonzero(~np.isin(pool.keys, own.keys))[: settings.migrants]] for own in elites]
    distances = rng.integers(1, count, count) if settings.topology == "random" else np.ones(count, int)
    return [elites[(island - distance) % count] for island, distance in enumerate(distances)]
