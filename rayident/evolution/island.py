"""One population that evolves by offspring selection."""

import math
import time
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rayident.errors import RunError
from rayident.evolution.archive import Archive
from rayident.evolution.duplicates import find_duplicates
from rayident.evolution.population import Population, join
from rayident.evolution.problem import Genomes, Problem, Race
from rayident.evolution.selection import draw_parents, success_thresholds
from rayident.evolution.windows import Window
from rayident.settings.evolution import IslandSettings

_SMALLEST_BATCH, _LARGEST_BATCH = 64, 1024
_BATCH_WORK = 20_000_000  # bounds the time between two looks at the clock
_ATTEMPTS_TO_POPULATE = 20


@dataclass(frozen=True)
class Orders:
    """What an island does in one epoch. The epoch ends at the first limit that it reaches."""

    window: Window
    pressure_limit: float
    work: float
    children: float = math.inf
    seconds: float = math.inf
    restart: bool = False  # past the pressure limit, start afresh instead of ending the epoch
    immigrants: Population | None = None


@dataclass
class Tally:
    """What an island has done so far."""

    generations: int = 0
    children: int = 0
    duplicates: int = 0
    restarts: int = 0
    work: int = 0
    rows: int = 0


@dataclass(frozen=True)
class Report:
    pressure: float  # of this generation so far, or of the one before if that is more
    converged: bool  # this generation has passed the pressure limit
    diversity: float
    elites: Population
    best: Population  # the archive's, which outlives restarts
    best_error: float  # without the penalty for size
    tally: Tally


@dataclass
class IslandState:
    """Whatever affects a decision."""

    window: Window
    rng: np.random.Generator
    tally: Tally
    archive: Archive
    population: Population  # best first
    offspring: list[Population]
    known_keys: NDArray[np.uint64]  # of the population and its offspring
    made: int  # children in this generation
    open_places: int  # in the next generation
    lucky_places: int  # of those, the ones that need no success
    last_pressure: float
    owed_to_archive: float


class Island(IslandState):
    def __init__(self, problem: Problem, settings: IslandSettings) -> None:
        self.problem, self.settings = problem, settings

    def found(self, number: int, window: Window) -> Self:
        self.window, self.tally = window, Tally()
        self.rng = np.random.default_rng(np.random.SeedSequence(self.settings.seed, spawn_key=(number,)))
        self._settle(self._random_members())
        self.archive = Archive(self.population)
        return self

    def restore(self, state: IslandState) -> Self:
        vars(self).update(vars(state))
        return self

    @property
    def pressure(self) -> float:
        return self.made / self.settings.population

    def run_epoch(self, orders: Orders) -> Report:
        deadline = time.monotonic() + orders.seconds
        last_work, last_child = self.tally.work + orders.work, self.tally.children + orders.children
        if orders.immigrants:
            self._receive(orders.immigrants)
        self.move_to(orders.window)
        while self.tally.work < last_work and self.tally.children < last_child and time.monotonic() < deadline:
            if self.tally.generations == self.settings.generations:
                break
            if self.pressure > orders.pressure_limit:
                if not orders.restart:
                    break
                self._settle(self._random_members())
                self.archive.offer(self.population)
                self.tally.restarts += 1
            elif self.owed_to_archive >= _LARGEST_BATCH / 4:
                self._breed_from_archive(self._affordable(self.owed_to_archive, last_child))
            else:
                self._breed(self._affordable(self._children_wanted(orders.pressure_limit), last_child))
                if not self.open_places:
                    self._end_generation(last_child)
        return Report(
            pressure=max(self.pressure, self.last_pressure),
            converged=self.pressure > orders.pressure_limit,
            diversity=len(np.unique(self.problem.shapes(self.population.genomes))) / len(self.population),
            elites=self.population[: max(self.settings.migrants, 1)],
            best=self.archive.front[-1:],
            best_error=self.problem.plain_error(self.archive.front[-1:], self.window),
            tally=replace(self.tally),
        )

    def move_to(self, window: Window) -> None:
        """Errors from another window say nothing here, so all is scored again and the generation starts anew."""
        if window != self.window:
            self.window = window
            members = self._score(self.population.genomes.copy()).ranked() or self._random_members()
            self.archive = Archive(join(self._score(self.archive.front.genomes.copy()), members))
            self._settle(members)

    def _breed(self, count: int) -> None:
        """Make a batch of children, and give the next generation's places to those that beat their parents."""
        parents = draw_parents(self.rng, self.population, count, self.settings)
        thresholds = success_thresholds(self.population, parents, self.settings.comparison_factor)
        lucky = np.zeros(count, bool)  # these may enter without success, so they are scored in full
        if self.lucky_places:
            lucky[self.rng.permutation(count)[: self.lucky_places]] = True
        genomes = self.problem.breed(self.rng, self.population, parents, self.window)
        children = self._score_children(genomes, np.where(lucky[:, None], np.inf, thresholds))
        duplicate = find_duplicates(children.keys, self.known_keys)
        succeeded = (children.errors < thresholds[:, -1]) & ~duplicate
        lucky &= ~succeeded & ~duplicate & np.isfinite(children.errors)
        admitted = np.flatnonzero(succeeded | lucky)
        if len(admitted) > self.open_places:
            admitted = self.rng.permutation(admitted)[: self.open_places]

        self.made += count
        self.owed_to_archive += count * self.settings.archive_share
        self.tally.duplicates += int(np.count_nonzero(duplicate))
        self.lucky_places -= int(np.count_nonzero(lucky))
        self.open_places -= len(admitted)
        if len(admitted):
            self.offspring.append(children[admitted])
        self.known_keys = np.append(self.known_keys, children.keys[admitted])

    def _end_generation(self, last_child: float) -> None:
        self.last_pressure = self.pressure
        self.tally.generations += 1
        members = join(self.population[: self.settings.elites], *self.offspring).ranked()
        variants = self.problem.neighbours(self.rng, members.genomes[0])
        if count := int(min(len(variants), last_child - self.tally.children)):
            best = self._score_children(variants[:count], members.rung_errors[[0] * count]).ranked()[:1]
            if best and best.errors[0] < members.errors[0]:
                members = join(best, members[1:])
        self._begin_generation(members)

    def _breed_from_archive(self, count: int) -> None:
        """The population drifts towards large genomes. These children only compete for the records of their size."""
        front = self.archive.front
        parents = np.sort(self.rng.integers(len(front), size=count)), self.rng.integers(len(front), size=count)
        genomes = self.problem.breed(self.rng, front, np.array(parents), self.window)
        self._score_children(genomes, np.full((count, front.rung_errors.shape[1]), -np.inf))
        self.owed_to_archive -= count

    def _children_wanted(self, pressure_limit: float) -> float:
        """About as many as will complete the generation, and no more than just pass the limit."""
        size = self.settings.population
        expected = self.open_places * max(self.last_pressure, self.pressure, 1)
        return min(max(expected, min(_SMALLEST_BATCH, size)), pressure_limit * size - self.made + 1)

    def _affordable(self, count: float, last_child: float) -> int:
        by_work = max(_BATCH_WORK * (self.tally.children + 1) / (self.tally.work + 1), _SMALLEST_BATCH)
        return int(min(count, by_work, _LARGEST_BATCH, last_child - self.tally.children))

    def _score_children(self, genomes: Genomes, thresholds: np.ndarray) -> Population:
        children = self._score(genomes, Race(thresholds, self.archive.records))
        self.tally.children += len(children)
        self.archive.offer(children)
        return children

    def _score(self, genomes: Genomes, race: Race | None = None) -> Population:
        scored, effort = self.problem.score(genomes, self.window, race)
        self.tally.work += effort.work
        self.tally.rows += effort.rows
        return scored

    def _random_members(self) -> Population:
        """A full population if there are that many distinct valid genomes to be found."""
        size, groups = self.settings.population, []
        for _ in range(_ATTEMPTS_TO_POPULATE):
            groups.append(self._score(self.problem.create(self.rng, size, self.window)))
            if len(members := join(*groups).ranked()) >= size:
                break
        if not members:
            raise RunError("No valid candidate was found to start from. Allow larger models, or more operators.")
        return members[:size]

    def _receive(self, immigrants: Population) -> None:
        """Immigrants replace the worst members."""
        arrivals = immigrants[np.flatnonzero(~find_duplicates(immigrants.keys, self.known_keys))]
        arrivals = arrivals[: self.settings.population - 1]
        self.population = join(self.population[: self.settings.population - len(arrivals)], arrivals).ranked()
        self.known_keys = np.append(self.known_keys, arrivals.keys)
        self.archive.offer(arrivals)

    def _settle(self, members: Population) -> None:
        self.last_pressure = self.owed_to_archive = 0.0
        self._begin_generation(members)

    def _begin_generation(self, members: Population) -> None:
        size = self.settings.population
        self.population, self.known_keys = members, members.keys
        self.offspring = []
        self.made = 0
        self.open_places = size - min(self.settings.elites, size - 1, len(members))
        self.lucky_places = max(self.open_places - math.ceil(self.settings.success_ratio * size), 0)
