"""What evolution needs to know about the things it evolves."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from rayident.evolution.population import Population
from rayident.evolution.windows import Window

Genomes = NDArray[Any]


class Race(NamedTuple):
    """Errors to beat at each rung. A genome that is clearly behind both need not be scored any further."""

    thresholds: NDArray[np.float64]  # for each genome
    records: NDArray[np.float64]  # for each size; the last row holds for all larger sizes


class Effort(NamedTuple):
    work: int  # counted, never timed, in units of very roughly a nanosecond
    rows: int  # that the genomes were scored on, summed


class Problem(Protocol):
    """All methods work on batches. Results may depend on the arguments alone, as several islands share one problem."""

    exact_error: float  # an error this low cannot be improved on

    def create(self, rng: np.random.Generator, count: int, window: Window) -> Genomes: ...

    def breed(
        self, rng: np.random.Generator, members: Population, parents: NDArray[np.intp], window: Window
    ) -> Genomes:
        """One child for each column of `parents`, which holds two indices into `members`."""

    def neighbours(self, rng: np.random.Generator, genome: Genomes) -> Genomes:
        """Variants of a generation's best genome, of which a better one takes its place. There may be none."""

    def score(self, genomes: Genomes, window: Window, race: Race | None = None) -> tuple[Population, Effort]:
        """Errors are never negative, and inf for an invalid or dropped genome. Genomes may be improved in place."""

    def can_run(self, members: Population, window: Window | None) -> bool:
        """Whether stored members are safe to breed from, and have errors for the rungs of their window."""

    def plain_error(self, member: Population, window: Window) -> float:
        """The first member's error without any penalty for its size."""

    def shapes(self, genomes: Genomes) -> NDArray[Any]:
        """One number for each genome, equal for those that differ in no more than fine tuning."""
