import numpy as np

from rayident.evolution.island import Island, Orders
from rayident.evolution.windows import Window
from rayident.problems.inputs.problem import NO_GUIDE, InputProblem, to_subset
from rayident.problems.inputs.subsets import Limits
from rayident.settings import Settings

WINDOW, BEST = Window(0, 100), {3, 11, 12, 25}


class Distance:
    def __init__(self, *_):
        pass

    def score(self, subset):
        return 1.0 + len(BEST ^ set(subset))

    error = score


def problem_for(limits=None, **settings):
    settings = Settings(**{"seed": 0, "population": 10, "crossover_rate": 1, "mutation_rate": 1} | settings)
    return InputProblem(Distance, limits or Limits(np.arange(30), 30, []), NO_GUIDE, settings)


def test_the_islands_find_the_best_subset_unguided():
    problem = problem_for()
    report = (
        Island(problem, problem.settings)
        .found(0, WINDOW)
        .run_epoch(Orders(WINDOW, 50, np.inf, children=5000, restart=True))
    )
    assert set(to_subset(report.best.genomes[0])) == BEST


def test_the_climber_tries_every_other_setting_of_four_bits():
    problem, rng = problem_for(), np.random.default_rng(0)
    elite = problem.create(rng, 1, WINDOW)[0]
    changes = {frozenset(to_subset(elite)) ^ frozenset(to_subset(other)) for other in problem.neighbours(rng, elite)}
    assert len(changes) == 15 and all(changes) and len(frozenset.union(*changes)) == 4


def test_the_best_parent_is_changed_less_than_the_worst():
    problem, rng = problem_for(), np.random.default_rng(0)
    members = problem.score(problem.create(rng, 40, WINDOW), WINDOW)[0].ranked()

    def mean_change(parent):
        children = problem.breed(rng, members, np.full((2, 500), parent), WINDOW)
        return np.mean([len({*to_subset(members.genomes[parent])} ^ {*to_subset(child)}) for child in children])

    assert 1.15 * mean_change(0) < mean_change(len(members) - 1)


def test_children_keep_the_required_inputs_and_the_most_columns():
    problem = problem_for(Limits(np.arange(30) // 3, 3, [frozenset({0, 1, 2}), frozenset({7})]))
    rng = np.random.default_rng(0)
    genomes = problem.create(rng, 50, WINDOW)
    for _ in range(20):
        genomes = problem.breed(rng, problem.score(genomes, WINDOW)[0], rng.integers(50, size=(2, 50)), WINDOW)
        for subset in map(to_subset, genomes):
            assert 7 in subset and min(subset) < 3 and len({index // 3 for index in subset}) <= 3
