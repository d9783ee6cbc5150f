"""Formula search as a problem for the islands: it owns the buffers, and steers the kernels batch by batch."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.compiled.blocks import BLOCK_ROWS, aligned_zeros
from rayident.evolution.population import Population
from rayident.evolution.problem import Effort, Genomes, Race
from rayident.evolution.windows import Window
from rayident.expression.interpreter import new_machine
from rayident.expression.intervals import CAUTIOUS_MARGIN, new_ranges, widened
from rayident.expression.operators import BY_NAME, OPERATORS
from rayident.expression.postfix import CODES, END, VARIABLE, Nodes
from rayident.problems.formulas import breeding, scoring, sums
from rayident.problems.formulas.bank import MOST_TERMS, new_bank
from rayident.problems.formulas.genome import NODE, Prices, TableColumns
from rayident.problems.formulas.growing import MOST_NODES_ADDED, Grammar, Probe
from rayident.problems.formulas.normal_equations import new_system
from rayident.problems.formulas.shape import Shape
from rayident.problems.formulas.stored import are_well_formed
from rayident.problems.formulas.tuning import LONGEST_DERIVATIVE, new_tuner
from rayident.settings.formulas import BreedingSettings

_FIRST_RUNG_ROWS = 256  # fewer would drop good children by chance
_RACING_MARGIN = 0.1  # a wider one drops fewer winners, and reads more rows


class SearchSpace(NamedTuple):
    """What a worker must know of a search table, and where its search begins."""

    input_sizes: Sequence[int]
    directions: Sequence[tuple[int, int]] = ()  # as in `Shape`
    indicators: Sequence[bool] = ()  # of each input, whether it is one
    starts: Sequence[Nodes] = ()  # genomes that every fresh population gets
    caution: float = 1.0  # as in `Shape`
    lags: Sequence[int] | None = None  # of a feedback table's gains
    rows: int = 0  # of a feedback table


def rules_of(space: SearchSpace, settings: BreedingSettings) -> breeding.BreedingRules:
    costs = [settings.costs.get(operator.name, operator.size) for operator in OPERATORS]
    nesting = [(*(CODES[name] for name in pair.split(":")), most) for pair, most in settings.nesting.items()]
    return breeding.BreedingRules(
        Prices(np.array(space.input_sizes), np.array([0, 1, 1, *costs])),
        np.array(space.indicators or [False] * len(space.input_sizes), bool),
        np.array([(END, END, settings.max_depth - 1), *nesting]),
        settings.max_size,
        settings.max_terms,
        float(settings.crossover_rate),
        float(settings.mutation_rate),
    )


class FormulaProblem:
    exact_error = 10 * sums.ROUNDING_ERROR

    def __init__(self, table: NDArray[np.float32], space: SearchSpace, settings: BreedingSettings) -> None:
        """`table` is laid out as `TableColumns` describes, with targets whose variances add up to 1."""
        self.settings, self.starts, inputs = settings, space.starts, len(space.input_sizes)
        self.rules, lags = rules_of(space, settings), np.array(space.lags or (), np.int64)
        plain = table if space.lags is None else table[: inputs + 2]
        targets = len(plain) - inputs - 1
        rows = space.rows or int(np.count_nonzero(plain[-1]))
        self._rows = rows
        roots = table[-1] if (table[-1, :rows] != 1).any() else table[-1, :0]
        self.columns = TableColumns(plain, self.rules.prices, roots, table[len(plain) : -1], lags)
        wheel = [CODES[name] for name in settings.operators for _ in range(round(2 * BY_NAME[name].weight))]
        allowed = set(settings.operators)
        self.grammar = Grammar(
            np.array(wheel),
            inputs,
            bool({"add", "sub"} & allowed),
            "mul" in allowed,
            "where" in allowed,
        )

        # A crossover and a mutation can grow a term far past the limit before it is checked.
        room = 4 * (settings.max_size + 2 * MOST_NODES_ADDED)
        most_terms, machine = settings.max_terms, new_machine(max(room, LONGEST_DERIVATIVE), np.float32)
        self.buffers = breeding.BreedingBuffers(
            np.zeros(room, NODE),
            np.zeros(room, NODE),
            np.zeros((2, most_terms + 1), np.int64),
            np.zeros(room, np.int64),
        )
        self.probe = functools.partial(Probe, machine, table, aligned_zeros(BLOCK_ROWS, np.float32))
        self.workspace = sums.Workspace(
            self.columns,
            machine,
            new_bank(rows, len(_rung_ends(rows, settings)), targets, len(space.directions)),
            new_system(MOST_TERMS, targets),
            sums.TermSlots(*np.zeros((3, MOST_TERMS + 1), np.int64)),
            np.zeros(len(sums.WORK_WEIGHTS), np.int64),
        )
        self.tuner, self._plain = new_tuner(settings.max_size), np.zeros(1)
        ends = np.column_stack([table[:inputs, :rows].min(axis=1), table[:inputs, :rows].max(axis=1)]).astype(float)
        # Once an output that is fed back is undefined, all later ones are.
        ends = widened(ends, CAUTIOUS_MARGIN, may_cross_zero=space.lags is not None) if space.caution else widened(ends)
        self.shape = Shape(
            new_ranges(ends, max(settings.max_size, LONGEST_DERIVATIVE), np.float32),
            np.array(space.directions, np.int64).reshape(-1, 2),
            np.zeros(LONGEST_DERIVATIVE, NODE),
            float(space.caution),
        )
        self._rungs = functools.lru_cache(maxsize=2)(functools.partial(_plan_rungs, plain[inputs:], settings))

    def create(self, rng: np.random.Generator, count: int, window: Window) -> Genomes:
        genomes = self._breed(rng, np.zeros((1, 1), NODE), np.zeros((2, count), np.intp), window)
        for genome, start in zip(genomes, self.starts, strict=False):
            genome[: len(start) + 1] = np.append(start, np.zeros(1, NODE))
        return genomes

    def breed(
        self, rng: np.random.Generator, members: Population, parents: NDArray[np.intp], window: Window
    ) -> Genomes:
        return self._breed(rng, members.genomes, parents, window)

    def neighbours(self, rng: np.random.Generator, genome: Genomes) -> Genomes:
        return genome[:0]  # scoring tunes a winner's constants instead

    def _breed(self, rng: np.random.Generator, genomes: Genomes, parents: NDArray[np.intp], window: Window) -> Genomes:
        children = np.zeros((parents.shape[1], self.settings.max_size), NODE)
        breeding.breed(rng, self.rules, self.grammar, self.probe(*window), self.buffers, genomes, parents, children)
        return children

    def score(self, genomes: Genomes, window: Window, race: Race | None = None) -> tuple[Population, Effort]:
        rungs, count = self._rungs(window), len(genomes)
        errors = np.full((count, len(rungs.scatter)), np.inf)
        counts = self.workspace.counts
        counts[:] = 0
        scores = scoring.GenomeScores(np.empty(count, np.int64), np.empty(count, np.uint64), errors, self._plain)
        race = race or Race(errors.copy(), np.full((1, errors.shape[1]), np.inf))
        scoring.score(self.workspace, rungs, self.tuner, self.shape, genomes, race, scores)
        effort = Effort(int((counts * sums.WORK_WEIGHTS).sum()) + sums.WORK_OF_A_BATCH, int(counts[sums.ROWS]))
        return Population(genomes, scores.sizes, scores.keys, errors), effort

    def shapes(self, genomes: Genomes) -> NDArray[np.float64]:
        codes = genomes["code"]
        in_use = np.logical_and.accumulate(codes != END, axis=1)
        symbols = np.where(in_use, np.where(codes == VARIABLE, -genomes["value"], codes + 0.5), 0)
        return (symbols * np.sin(np.arange(1, codes.shape[1] + 1))).sum(axis=1)

    def can_run(self, members: Population, window: Window | None) -> bool:
        if window and not (0 <= window.start < window.stop <= self._rows):
            return False
        has_rungs = not window or members.rung_errors.shape[1:] == (len(_rung_ends(window.rows, self.settings)),)
        return has_rungs and are_well_formed(members.genomes, self.rules)

    def plain_error(self, member: Population, window: Window) -> float:
        self.score(member.genomes[:1].copy(), window)
        return float(self._plain[0])


def _rung_ends(rows: int, settings: BreedingSettings) -> list[int]:
    doublings = int(math.log2(rows / _FIRST_RUNG_ROWS) + 0.5) if settings.racing else 0
    return [*(_FIRST_RUNG_ROWS << rung for rung in range(doublings)), rows]


def _plan_rungs(outputs: NDArray[np.float32], settings: BreedingSettings, window: Window) -> sums.Rungs:
    """`outputs` has the targets, and then the roots of the weights."""
    ends = np.array(_rung_ends(window.rows, settings))
    targets, roots = outputs[:-1, slice(*window)], outputs[-1, slice(*window)].astype(float)
    masses = np.array([roots[:end] @ roots[:end] for end in ends])
    means = np.array([[row[:end] @ roots[:end] for row in targets] for end in ends]) / masses[:, None]
    scatter = [
        sum(np.square(row[:end] - mean * roots[:end]).sum() for row, mean in zip(targets, own, strict=True))
        for end, own in zip(ends, means, strict=True)
    ]
    margins = _RACING_MARGIN * np.sqrt(1 / ends - 1 / window.rows)
    bounds = window.start + np.append(0, ends)
    return sums.Rungs(
        bounds,
        masses,
        means,
        np.array(scatter),
        margins,
        np.full(len(ends), np.inf),
        float(settings.parsimony),
        settings.tuning,
    )
