"""A problem that is nothing like a formula: turn all bytes of a row to zero."""

import math

import numpy as np

from rayident.evolution.archipelago import Archipelago, ArchipelagoState
from rayident.evolution.budget import Budget
from rayident.evolution.host import Host
from rayident.evolution.population import Population
from rayident.evolution.problem import Effort
from rayident.evolution.workers import Workers
from rayident.settings import Settings

ROWS = 1000


class Toy:
    exact_error = 0.0

    def __init__(self, is_stuck=False):
        self.is_stuck, self.windows = is_stuck, []

    def create(self, rng, count, window):
        return rng.integers(1, 256, (count, 64), np.uint8)

    def breed(self, rng, members, parents, window):
        children = members.genomes[parents.min(axis=0)]
        if not self.is_stuck:
            children[np.arange(len(children)), rng.integers(64, size=len(children))] //= 2
        return children

    def neighbours(self, rng, genome):
        return genome[:0]

    def score(self, genomes, window, race=None):
        self.windows.append(window)
        errors = genomes.mean(axis=1, keepdims=True) + 1 + window.stop / ROWS
        scored = Population(genomes, np.ones(len(genomes), np.int64), self.shapes(genomes), errors)
        return scored, Effort(20_000 * len(genomes), window.rows * len(genomes))

    def plain_error(self, member, window):
        return float(member.errors[0])

    def shapes(self, genomes):
        return (genomes * np.random.default_rng(0).integers(2**50, size=64)).sum(axis=1).astype(np.uint64)


class InTurn(Workers):
    """One worker for each problem, all in this thread."""

    def __init__(self, problems, settings):
        self.hosts = [Host(problem, settings) for problem in problems]
        self.workers = len(problems)

    def start(self, job, arguments):
        return list(map(job, self.hosts, arguments)).copy


class Timeless(Archipelago):
    """With a budget of evaluations or generations, and a clock that stands."""

    def search(self):
        limits = {name: getattr(self.settings, name) or math.inf for name in ("evaluations", "generations")}
        return super().search(Budget(lambda: 0.0, **limits, is_to_be_spent=self.settings.has_budget))


def archipelago(problems, groups=(), **settings):
    settings = Settings(**{"islands": len(problems), "population": 20, "seed": 0} | settings)
    return Timeless(InTurn(problems, settings), settings, ROWS, Toy.exact_error, ArchipelagoState.seeded(0), groups)
