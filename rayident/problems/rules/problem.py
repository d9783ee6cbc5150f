"""The search for rules as a problem for the islands, and what a worker holds for it."""

import functools

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rayident.compiled.cache import compile_once
from rayident.evolution.host import Host
from rayident.evolution.island import Island, Orders
from rayident.evolution.population import Population
from rayident.evolution.problem import Effort, Genomes, Race
from rayident.evolution.windows import Window
from rayident.problems.matrix import as_matrix, table_shape
from rayident.problems.rules import breeding, scoring
from rayident.problems.rules.genome import CONDITION, END, PRODUCT, RATIO, SUM, Floats
from rayident.settings.evolution import IslandSettings
from rayident.settings.formulas import BreedingSettings

_KINDS = {"div": RATIO, "mul": PRODUCT, "add": SUM, "sub": SUM}
_WORK_OF_A_CHILD, _WORK_OF_A_CELL, _WORK_OF_A_BATCH = 1_500, 0.25, 150_000  # in nanoseconds, very roughly
_WINDOWS_TO_REMEMBER = 64  # one for each fold


class RuleProblem:
    exact_error = 0.0  # each rule pays for one row

    def __init__(self, table: Floats, rows: int, settings: BreedingSettings) -> None:
        """`table` has the inputs, the classes and the weights. It is quick if the rows of a class stand together."""
        self._table, self._rows, self._parsimony = table, rows, float(settings.parsimony)
        inputs = table[:-2, :rows]
        lows, highs = inputs.min(axis=1), inputs.max(axis=1)
        has_two_values = ((inputs == lows[:, None]) | (inputs == highs[:, None])).all(axis=1)
        self._grammar = breeding.Grammar(
            np.array([kind for name, kind in _KINDS.items() if name in settings.operators], np.int64),
            np.where(has_two_values, 0, inputs.std(axis=1, dtype=float)),
            lows > 0,
            settings.max_size,
            float(settings.crossover_rate),
        )
        classes = int(table[-2].max()) + 1
        self._scratch = scoring.Scratch(np.zeros(rows, np.int32), np.zeros(rows, np.int32), np.zeros(classes))
        self._rows_of = functools.lru_cache(_WINDOWS_TO_REMEMBER)(functools.partial(_rows_of, table))

    def create(self, rng: np.random.Generator, count: int, window: Window) -> Genomes:
        return self._breed(rng, np.zeros((1, 1), CONDITION), np.zeros((2, count), np.intp), window)

    def breed(
        self, rng: np.random.Generator, members: Population, parents: NDArray[np.intp], window: Window
    ) -> Genomes:
        return self._breed(rng, members.genomes, parents, window)

    def neighbours(self, rng: np.random.Generator, genome: Genomes) -> Genomes:
        return genome[:0]

    def score(self, genomes: Genomes, window: Window, race: Race | None = None) -> tuple[Population, Effort]:
        scores = self._score(genomes, window)
        work = _WORK_OF_A_BATCH + _WORK_OF_A_CHILD * len(genomes) + _WORK_OF_A_CELL * scores.sizes.sum() * window.rows
        return Population(genomes, scores.sizes, scores.keys, scores.errors), Effort(
            int(work), len(genomes) * window.rows
        )

    def can_run(self, members: Population, window: Window | None) -> bool:
        genomes, inputs = members.genomes, len(self._grammar.spreads)
        if window and not (0 <= window.start < window.stop <= self._rows):
            return False
        if genomes.dtype != CONDITION or genomes.shape[1:] != (self._grammar.most + 1,):
            return False
        counts = (genomes["kind"] == END).argmax(axis=1)
        has_ends = (counts > 0).all() and genomes["ends_a_rule"][np.arange(len(genomes)), counts - 1].all()
        columns = np.array([genomes["a"], genomes["b"]])
        return bool(has_ends and ((columns >= 0) & (columns < inputs)).all() and members.rung_errors.shape[1:] == (1,))

    def plain_error(self, member: Population, window: Window) -> float:
        return float(self._score(member.genomes[:1].copy(), window).plain[0])

    def shapes(self, genomes: Genomes) -> NDArray[np.float64]:
        symbols = genomes["kind"] * (1 + genomes["a"] + np.pi * genomes["b"])
        return symbols @ np.sin(np.arange(1, genomes.shape[1] + 1))

    def _breed(self, rng: np.random.Generator, genomes: Genomes, parents: NDArray[np.intp], window: Window) -> Genomes:
        children = np.zeros((parents.shape[1], self._grammar.most + 1), CONDITION)
        breeding.breed(rng, self._grammar, breeding.Probe(self._table, *window), genomes, parents, children)
        return children

    def _score(self, genomes: Genomes, window: Window) -> scoring.Scores:
        count = len(genomes)
        out = scoring.Scores(
            np.empty(count, np.int64), np.empty(count, np.uint64), np.empty((count, 1)), np.empty(count)
        )
        scoring.score(self._table, self._rows_of(window), self._scratch, genomes, self._parsimony, out)
        return out


def _rows_of(table: Floats, window: Window) -> scoring.WindowRows:
    classes, weights = table[-2, slice(*window)].astype(np.int64), table[-1, slice(*window)].astype(float)
    unit, starts = scoring.TOTAL_WEIGHT / weights.sum(), np.flatnonzero(np.diff(classes, prepend=-1))
    whole = (unit * weights).astype(np.int32)
    return scoring.WindowRows(window.start, whole, np.append(starts, len(classes)), classes[starts], unit)


def build_host(rows: int, breeding: BreedingSettings, islands: IslandSettings, table: pa.Table) -> Host:
    load_kernels()
    return Host(RuleProblem(as_matrix(table), rows, breeding), islands)


@functools.cache
def load_kernels() -> None:
    compile_once("search for rules", _rehearse)


def _rehearse() -> None:
    table, window = np.ones(table_shape(rows=8, inputs=1, targets=1), np.float32), Window(0, 8)
    table.flags.writeable = False
    problem = RuleProblem(table, window.rows, BreedingSettings.model_construct())
    Island(problem, IslandSettings.model_construct(population=2)).found(0, window).run_epoch(Orders(window, 2, 1))
