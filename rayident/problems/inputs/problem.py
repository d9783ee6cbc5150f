"""Input selection as a problem for the islands: a genetic algorithm with adaptive rates and a digital hill climber.

A genome lists its subset's members, so that its cost does not grow with the number of candidates.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from rayident.evolution.population import Population
from rayident.evolution.problem import Effort, Genomes, Race
from rayident.evolution.windows import Window
from rayident.problems.inputs.columns import Subset
from rayident.problems.inputs.subsets import Limits, as_subset
from rayident.settings.selection import SubsetSettings

_NOBODY = -1
_FIRST_RUNG_ROWS, _RUNG_GROWTH = 400, 4
_RACING_MARGIN = 4.0  # over the root of the rung's rows
_CACHED_SCORES = 200_000
_UNGUIDED_SHARE = 0.15
_LEAST_RATE = 0.25  # of the full one, for the best parent


class Criterion(Protocol):
    def score(self, subset: Subset) -> float:
        """What the search minimises."""

    def error(self, subset: Subset) -> float:
        """What is reported."""


class Guide(NamedTuple):
    """What screening has learnt."""

    ranking: NDArray[np.int64]  # the most promising candidates, best first; empty without screening
    pairs: NDArray[np.int64]  # (pair, 2)
    confirmed: int  # so many of the ranking are the best subset so far


NO_GUIDE = Guide(np.zeros(0, np.int64), np.zeros((0, 2), np.int64), 0)


def to_subset(genome: NDArray[np.int32]) -> Subset:
    return tuple(genome[genome != _NOBODY].tolist())


class InputProblem:
    exact_error = 0.0

    def __init__(
        self, criterion_on: Callable[[int, int], Criterion], limits: Limits, guide: Guide, settings: SubsetSettings
    ) -> None:
        """`criterion_on` takes the first row and the row to stop at."""
        self.limits, self.guide, self.settings = limits, guide, settings
        self._wheel = np.cumsum((np.arange(len(guide.ranking)) + guide.confirmed + 3.0) ** -2)
        self._criterion_on = criterion_on = functools.lru_cache(4)(criterion_on)
        self._score = functools.lru_cache(_CACHED_SCORES)(lambda subset, *rows: criterion_on(*rows).score(subset))

    def create(self, rng: np.random.Generator, count: int, window: Window) -> Genomes:
        """Each has a random part of the best subset so far, and some more candidates."""
        known, subsets = self.guide.ranking[: self.guide.confirmed].tolist(), []
        for _ in range(count):
            share, draws = math.sqrt(rng.random()), rng.integers(1, max(6 - len(known), 3))
            kept = {index for index in known if rng.random() < share}
            subsets.append(kept.union(*(self._draw(rng) for _ in range(draws))))
        return self._genomes(rng, subsets)

    def breed(
        self, rng: np.random.Generator, members: Population, parents: NDArray[np.intp], window: Window
    ) -> Genomes:
        """After Srinivas and Patnaik, the rates rise as a parent falls behind, and as the population closes ranks."""
        behind = members.errors - members.errors.min()
        rates = np.clip(behind / behind.mean(), _LEAST_RATE, 1) if behind.any() else np.ones(len(members))
        children = []
        for first, second in parents.T:
            mother, father = set(to_subset(members.genomes[first])), set(to_subset(members.genomes[second]))
            child = set(mother)
            if rng.random() < math.sqrt(min(rates[first], rates[second])) * self.settings.crossover_rate:
                child = (mother & father) | {index for index in sorted(mother ^ father) if rng.random() < 0.5}
            for _ in range(max(rng.poisson(rates[first] * self.settings.mutation_rate), child in (mother, father))):
                self._mutate(rng, child)
            children.append(child)
        return self._genomes(rng, children)

    def neighbours(self, rng: np.random.Generator, genome: Genomes) -> Genomes:
        """The digital hill climber: all other settings of a few bits, of which some are set and some are promising."""
        elite, bits = set(to_subset(genome)), min(self.settings.climber_bits, len(self.limits.columns))
        flips = set(rng.permutation(sorted(elite))[: bits // 2].tolist()) if len(self.guide.ranking) else set()
        while len(flips) < bits:
            flips.update(self._draw(rng)[: bits - len(flips)])
        changes = (change for count in range(bits) for change in itertools.combinations(sorted(flips), count + 1))
        return self._genomes(rng, (elite.symmetric_difference(change) for change in changes))

    def score(self, genomes: Genomes, window: Window, race: Race | None = None) -> tuple[Population, Effort]:
        subsets, ends = list(map(to_subset, genomes)), self._rung_ends(window.rows)
        errors = np.full((len(subsets), len(ends)), np.inf)
        work = rows = 0
        for index, subset in enumerate(subsets):
            for rung, end in enumerate(ends):
                errors[index, rung] = self._score(subset, window.start, window.start + end)
                # Counted even if the score was cached, since a cache must not change the course of a search.
                work += 300_000 + end * (20 * len(subset) ** 2 + min(end, 2000) // 3)
                if race:
                    bar = max(race.thresholds[index, rung], race.records[min(len(subset), len(race.records) - 1), rung])
                    if errors[index, rung] > bar * (1 + _RACING_MARGIN / math.sqrt(end)):
                        break
            rows += end
        sizes = np.array(list(map(len, subsets)), np.int64)
        return Population(genomes, sizes, self.shapes(genomes), errors), Effort(work, rows)

    def can_run(self, members: Population, window: Window | None) -> bool:
        genomes = members.genomes
        if genomes.dtype != np.int32 or genomes.shape[1:] != (self.limits.largest,):
            return False
        return bool(((genomes >= _NOBODY) & (genomes < len(self.limits.columns))).all())

    def plain_error(self, member: Population, window: Window) -> float:
        return self._criterion_on(*window).error(to_subset(member.genomes[0]))

    def shapes(self, genomes: Genomes) -> NDArray[np.uint64]:
        return np.array([hash(to_subset(genome)) for genome in genomes], np.int64).view(np.uint64)

    def _rung_ends(self, rows: int) -> list[int]:
        count = int(math.log(rows / _FIRST_RUNG_ROWS, _RUNG_GROWTH) + 0.3) if self.settings.racing else 0
        return [*(_FIRST_RUNG_ROWS * _RUNG_GROWTH**rung for rung in range(count)), rows]

    def _draw(self, rng: np.random.Generator) -> list[int]:
        """A candidate, or a pair that may only be of use together."""
        chance = rng.random()
        if chance < _UNGUIDED_SHARE or not len(self._wheel):
            return [int(rng.integers(len(self.limits.columns)))]
        if chance < 2 * _UNGUIDED_SHARE and len(self.guide.pairs):
            return self.guide.pairs[int(rng.random() ** 2 * len(self.guide.pairs))].tolist()
        return [int(self.guide.ranking[np.searchsorted(self._wheel, rng.random() * self._wheel[-1])])]

    def _mutate(self, rng: np.random.Generator, members: set[int]) -> None:
        """Drop a member, add one, or do both."""
        kind = rng.integers(3) if members else 1
        old = set(members)
        if kind != 1:
            members.remove(sorted(members)[rng.integers(len(members))])
        if kind:
            members.update(next((new for _ in range(10) if (new := set(self._draw(rng)) - old)), ()))

    def _genomes(self, rng: np.random.Generator, subsets: Iterable[set[int]]) -> Genomes:
        def pick(among: list[int]) -> int:
            return among[rng.integers(len(among))]

        rows = [self.limits.repair(as_subset(subset), pick) for subset in subsets]
        genomes = np.full((len(rows), self.limits.largest), _NOBODY, np.int32)
        for genome, subset in zip(genomes, rows, strict=True):
            genome[: len(subset)] = subset
        return genomes
