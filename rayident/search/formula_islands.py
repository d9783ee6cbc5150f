"""Put a least-squares problem to islands of formulas."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from rayident.evolution.archipelago import Archipelago, ArchipelagoState
from rayident.evolution.population import Population
from rayident.evolution.windows import Window
from rayident.expression.postfix import Nodes, unflatten
from rayident.expression.printing import to_text
from rayident.expression.simplifying import simplify, unclipped
from rayident.expression.tree import Tree, is_indicator, size
from rayident.problems.formulas.host import build_host
from rayident.problems.formulas.least_squares import LeastSquares
from rayident.problems.formulas.problem import FormulaProblem, SearchSpace, rules_of
from rayident.problems.formulas.starts import Encoder
from rayident.problems.formulas.table import build_search_table
from rayident.search.islands import IslandSearch, Stage
from rayident.search.scheduler import Scheduler
from rayident.settings.evolution import EvolutionSettings, IslandSettings
from rayident.settings.formulas import BreedingSettings

_LEAST_GAIN = 0.01  # in error, for a larger model to be worth listing
_WEIGHT_OF_A_PLAIN_GAIN = 0.1  # beside that of a knee, so that a straight front is still thinned evenly


class FormulaIslands:
    """It translates between formulas over the user's columns and genomes over the search table's."""

    def __init__(
        self, problem: LeastSquares, breeding: BreedingSettings, directions: Sequence[tuple[int, int]] = ()
    ) -> None:
        self.problem, self.table, self._breeding = problem, build_search_table(problem), breeding
        inputs = self.table.variables
        self._space = SearchSpace(
            input_sizes=[*map(size, inputs)],
            directions=directions,
            indicators=[*map(is_indicator, inputs)],
            caution=problem.caution,
            lags=problem.filter.lags.tolist() if problem.filter else None,
            rows=self.table.rows if problem.filter else 0,
        )

    @functools.cached_property
    def _encoder(self) -> Encoder:
        """Only for inputs that are columns; those of a law's view may be formulas."""
        return Encoder(self.table.variables, rules_of(self._space, self._breeding))

    def genome(self, formula: Tree) -> Nodes | None:
        """None if it is beyond the limits of size, depth or nesting."""
        return self._encoder.genome(unclipped(formula))

    def terms(self, genome: Nodes) -> list[Tree]:
        return unflatten(genome, self.table.variables)

    def describe(self, genome: Nodes) -> str:
        return "terms " + ", ".join(to_text(simplify(term)) for term in self.terms(genome))

    @contextmanager
    def open(
        self,
        scheduler: Scheduler,
        settings: EvolutionSettings,
        state: ArchipelagoState,
        stage: Stage,
        starts: Sequence[Tree] = (),
        groups: Sequence[Window] = (),
        may_be_exact: bool = True,
    ) -> Iterator[IslandSearch]:
        """Every fresh population gets the `starts`. `groups` are as in `Archipelago`."""
        genomes = [genome for genome in map(self.genome, starts) if genome is not None]
        exact_error = FormulaProblem.exact_error if may_be_exact else 0.0
        space = self._space._replace(starts=genomes)
        build = functools.partial(build_host, space, self._breeding, settings.part(IslandSettings))
        with scheduler.workers(settings.islands, build, self.table.arrow) as workers:
            archipelago = Archipelago(workers, settings, self.table.rows, exact_error, state, groups)
            with scheduler.open(archipelago, stage) as search:
                yield search


def thinned(front: Population, most: int) -> Population:
    """Its ends, and the knees between them: those that save most error for their size."""
    sizes, levels, kept = front.sizes, np.log(front.errors), np.arange(len(front))
    while len(kept) > 2:
        before, own, after = kept[:-2], kept[1:-1], kept[2:]
        place = (sizes[own] - sizes[before]) / (sizes[after] - sizes[before])
        gains = levels[before] - levels[own]
        below_the_line = levels[before] + place * (levels[after] - levels[before]) - levels[own]
        as_a_knee = np.maximum(below_the_line, 0) + _WEIGHT_OF_A_PLAIN_GAIN * gains
        worth = np.where(gains < _LEAST_GAIN, gains - 1, as_a_knee)
        if len(kept) <= most and worth.min() > 0:
            break
        kept = np.delete(kept, 1 + worth.argmin())
    return front[kept]
