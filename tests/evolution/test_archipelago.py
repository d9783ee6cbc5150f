import itertools

import numpy as np
import pytest

from rayident.evolution.migration import route_migrants
from rayident.evolution.windows import Window, plan_windows
from rayident.settings import Settings
from tests.evolution.toy import ROWS, Toy, archipelago

WINDOWS = {"sliding_window": (0.2, 0.2, 0.4), "shift_pressure": 5, "migrants": 0}


def advance(islands, epochs=None):
    for _ in itertools.islice(islands.search(), epochs):
        pass
    return islands


def test_one_islands_pressure_moves_all_windows():
    thriving, stuck = Toy(), Toy(is_stuck=True)
    islands = archipelago([thriving, stuck], **WINDOWS)
    search = islands.search()
    next(search)
    assert [report.converged for report in islands.state.reports.values()] == [False, True]
    next(search)
    assert list(dict.fromkeys(thriving.windows)) == list(dict.fromkeys(stuck.windows)) == [(0, 200), (0, 400)]
    assert advance(archipelago([Toy(), Toy()], **WINDOWS), 2).state.shifts == 0


def test_a_quorum_waits_for_that_many_islands():
    for stuck, shifts in [(1, 0), (2, 1)]:
        problems = [Toy(is_stuck=number < stuck) for number in range(3)]
        assert advance(archipelago(problems, **WINDOWS, shift_quorum=2), 2).state.shifts == shifts


def test_a_shift_scores_everything_again():
    islands = advance(archipelago([Toy(), Toy(is_stuck=True)], **WINDOWS), 3)
    for host in islands.workers.hosts:
        (island,) = host.islands.values()
        for group in (island.population, island.archive.front):
            np.testing.assert_allclose(group.errors, group.genomes.mean(axis=1) + 1.6)


@pytest.mark.parametrize("topology", ["ring", "complete", "random"])
def test_a_migrant_arrives(topology):
    islands = archipelago([Toy(), Toy(is_stuck=True)], topology=topology, migration_interval=3, sliding_window="off")
    search = islands.search()
    for _ in range(3):
        next(search)
    elite, (stuck,) = islands.state.reports[0].elites.keys[0], islands.workers.hosts[1].islands.values()
    assert elite not in stuck.population.keys
    next(search)
    assert stuck.population.keys[0] == elite
    assert len(stuck.population) == 20 and islands.state.migrations == 1


def test_topologies():
    rng, problem = np.random.default_rng(0), Toy()
    everyone = problem.score(problem.create(rng, 10, None), plan_windows(ROWS, Settings())[0])[0].ranked()
    elites = [everyone[2 * island : 2 * island + 2] for island in range(5)]

    def senders(topology):
        arrivals = route_migrants(elites, Settings(topology=topology), rng)
        return [int(np.argmax(everyone.keys == group.keys[0])) // 2 for group in arrivals]

    assert senders("ring") == [4, 0, 1, 2, 3]
    assert senders("complete") == [1, 0, 0, 0, 0]
    drawn = np.array([senders("random") for _ in range(50)])
    assert all({*drawn[:, island]} == {*range(5)} - {island} for island in range(5))


def test_pressure_ends_the_last_window_at_the_second_limit():
    islands = advance(archipelago([Toy(is_stuck=True)], **WINDOWS, stop_pressure=30))
    assert (islands.state.stopped_by, islands.state.shifts, islands.window) == ("pressure", 5, (0, ROWS))
    assert 30 < islands.state.reports[0].pressure <= 30.05


def test_evaluations_are_spent_exactly_and_move_the_window():
    islands = advance(archipelago([Toy(), Toy(), Toy()], **WINDOWS | {"shift_pressure": 1e6}, evaluations=20_000))
    assert islands.state.stopped_by == "evaluations"
    assert sum(tally.children for tally in islands.state.tallies) == 20_000
    assert islands.window == (0, ROWS)


def test_with_a_budget_a_converged_island_starts_afresh():
    islands = advance(archipelago([Toy(is_stuck=True)], sliding_window="off", stop_pressure=5, evaluations=1000))
    assert islands.state.tallies[0].restarts >= 8


def test_a_success_ratio_of_zero_is_the_ordinary_algorithm():
    islands = advance(archipelago([Toy()], success_ratio=0, generations=7, sliding_window="off", archive_share=0))
    assert (islands.state.stopped_by, islands.state.tallies[0].generations) == ("generations", 7)
    assert islands.state.tallies[0].children - islands.state.tallies[0].duplicates <= 7 * 2 * 20


def test_the_best_never_gets_worse():
    islands = archipelago([Toy()], sliding_window="off", comparison_factor=0, success_ratio=0.3, generations=200)
    bests = [islands.state.reports[0].elites.errors[0] for _ in islands.search()]
    assert bests == sorted(bests, reverse=True) and bests[-1] < bests[0]


def test_the_papers_windows():
    settings = Settings(sliding_window="0.4,0.2,0.5", last_window="sliding")
    assert plan_windows(1000, settings) == [(0, 400), (100, 600), (300, 800), (500, 1000)]


def test_groups_keep_to_their_own_rows_and_migrants():
    groups = [Window(0, 600), Window(400, 1000)]
    problems = [Toy(is_stuck=number != 0) for number in range(4)]
    islands = advance(archipelago(problems, groups, sliding_window="off", migration_interval=1), 3)
    assert [{*problem.windows} for problem in problems] == [{groups[number % 2]} for number in range(4)]
    best = [report.best.genomes[0].mean() for report in islands.state.reports.values()]
    assert best[0] < best[2] < 0.8 * min(best[1], best[3])
    assert [front.genomes[0].mean() for front in islands.harvest_groups().values()] == [best[0], min(best[1], best[3])]
