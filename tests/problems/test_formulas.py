import numpy as np
import pytest

from rayident.data.table.sample import Sample
from rayident.data.table.table import Table
from rayident.evolution.island import Island, Orders
from rayident.evolution.problem import Race
from rayident.evolution.windows import Window
from rayident.expression.parsing import parse
from rayident.expression.postfix import flatten, unflatten
from rayident.expression.printing import to_text
from rayident.expression.tree import Call, size
from rayident.problems.formulas.genome import NODE
from rayident.problems.formulas.least_squares import LeastSquares
from rayident.problems.formulas.problem import FormulaProblem, SearchSpace
from rayident.problems.formulas.shape import POLE_PENALTY
from rayident.problems.formulas.table import build_search_table
from rayident.problems.matrix import as_matrix
from rayident.settings import Settings
from tests.support import by_numpy, process

NAMES, ROWS = ["a", "b", "c"], 3000
DATA = process(ROWS)


def problem_for(target=DATA["y"], **settings):
    sample = Sample(Table.read(DATA), np.arange(ROWS), target[None])
    table = build_search_table(LeastSquares(NAMES, sample, target[None]))
    return FormulaProblem(as_matrix(table.arrow), SearchSpace([1, 1, 1]), Settings(seed=0, **settings))


def genome_of(*terms):
    genome = np.zeros((1, 100), NODE)
    nodes = np.concatenate([flatten(parse(term), NAMES, np.float32) for term in terms])
    genome[0, : len(nodes)] = nodes
    return genome


def least_squares_error(terms, window):
    rows = slice(*window)
    design = np.column_stack([np.ones(ROWS), *(by_numpy(term, DATA) for term in terms)])[rows]
    return np.mean((design @ np.linalg.lstsq(design, DATA["y"][rows])[0] - DATA["y"][rows]) ** 2) / DATA["y"].var()


@pytest.mark.parametrize("window", [Window(0, ROWS), Window(333, 1900), Window(2990, ROWS)])
def test_the_error_is_that_of_least_squares(window):
    terms = ["a*b", "log(a)", "b/c"]
    error = problem_for().score(genome_of(*terms), window)[0].errors[0]
    assert error == pytest.approx(least_squares_error(terms, window), rel=1e-3)


def test_a_pole_costs_and_an_undefined_value_disqualifies():
    problem, window = problem_for(), Window(0, ROWS)
    with_pole = problem.score(genome_of("b/(a - 0.95)"), window)[0].errors[0]
    assert with_pole == pytest.approx(POLE_PENALTY * least_squares_error(["b/(a - 0.95)"], window), rel=1e-3)
    assert problem.score(genome_of("a", "log(a - 2)"), window)[0].errors[0] == np.inf


def test_a_term_that_adds_nothing_is_dropped():
    genome = genome_of("a*b", "2*a*b + 1")
    assert problem_for().score(genome, Window(0, ROWS))[0].sizes[0] <= 11
    assert len(unflatten(genome[0], NAMES)) == 1


def test_a_winners_constants_are_tuned():
    problem, genome, window = problem_for(np.exp(-0.7 * DATA["a"])), genome_of("exp(-0.6*a)"), Window(0, ROWS)
    rungs = problem.score(genome.copy(), window)[0].rung_errors.shape
    problem.score(genome, window, Race(np.ones(rungs), np.ones(rungs)))
    assert unflatten(genome[0], NAMES)[0].arguments[0].arguments[0] == pytest.approx(-0.7, abs=1e-4)


def depth(tree):
    return 1 + max(map(depth, tree.arguments)) if isinstance(tree, Call) else 1


@pytest.mark.parametrize("limits", [(30, 3, 4), (60, 8, 1), (5, 1, 15), (300, 40, 30)])
def test_children_keep_within_the_limits(limits):
    max_size, max_depth, max_terms = limits
    problem = problem_for(max_size=max_size, max_depth=max_depth, max_terms=max_terms)
    rng, window = np.random.default_rng(0), Window(0, ROWS)
    genomes = problem.create(rng, 50, window)
    for _ in range(150):
        genomes = genomes[[bool(unflatten(genome, NAMES)) for genome in genomes]]
        genomes = problem.breed(
            rng, problem.score(genomes, window)[0], rng.integers(len(genomes), size=(2, 50)), window
        )
        for terms in (unflatten(genome, NAMES) for genome in genomes):
            assert 1 <= len(terms) <= max_terms and max(map(depth, terms)) <= max_depth
            assert 1 + sum(3 + size(term) for term in terms) <= max_size


def test_whatever_enters_a_population_is_scored_in_full():
    problem, window = problem_for(parsimony=0.001, population=30), Window(0, ROWS)
    island = Island(problem, problem.settings).found(0, window)
    report = island.run_epoch(Orders(window, 200, 1e12, children=3000))
    assert report.tally.rows < 0.7 * ROWS * report.tally.children
    for index, genome in enumerate(island.population.genomes):
        expected = least_squares_error(map(to_text, unflatten(genome, NAMES)), window)
        assert problem.plain_error(island.population[index:], window) == pytest.approx(expected, rel=0.02)
