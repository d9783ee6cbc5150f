"""Several searches on the same workers, under one budget."""

import copy
import itertools
from contextlib import ExitStack

import pytest

from rayident.engines.engine import open_engine
from rayident.engines.interrupts import Interrupts
from rayident.evolution.archipelago import ArchipelagoState
from rayident.expression.parsing import parse
from rayident.problems.formulas.least_squares import LeastSquares
from rayident.runs.plan import Plan
from rayident.search.account import Account
from rayident.search.formula_islands import FormulaIslands
from rayident.search.islands import Stage
from rayident.search.scheduler import Scheduler
from rayident.search.shares import Mark
from rayident.settings import Settings
from rayident.settings.evolution import EvolutionSettings
from rayident.settings.formulas import BreedingSettings
from tests.support import process

ROWS = Plan.of("fit", process(), Settings(target="y", seed=0)).dataset.searched
TARGETS = {"y": ROWS.targets, "squared": ROWS.targets**2}


def search(names, saved=None, barriers=None, **settings):
    """Each search's best errors, the order of their epochs, and what a checkpoint would hold."""
    settings = Settings(islands=3, population=30, seed=1, sliding_window="off", **settings)
    account, states = copy.deepcopy(saved) or (Account(), {name: ArchipelagoState.seeded(1) for name in names})
    with open_engine(settings, Interrupts()) as engine, ExitStack() as stack:
        scheduler, searches = Scheduler(account, settings, engine), []
        stack.enter_context(scheduler.clock(runs=True))
        for name in names:
            islands = FormulaIslands(LeastSquares("abc", ROWS, TARGETS[name]), settings.part(BreedingSettings))
            stage = Stage(name, lambda *_: "")
            searches.append(
                stack.enter_context(islands.open(scheduler, settings.part(EvolutionSettings), states[name], stage))
            )
        order = [each.progress().stage for each in itertools.islice(scheduler.run(searches, Mark.at(1)), barriers)]
        scheduler.snapshot()
        checkpoint = copy.deepcopy((account, states))
        ended = [each.archipelago for each in searches if each.state.stopped_by]
        errors = [archipelago.harvest(archipelago.all_rows).errors.tolist() for archipelago in ended]
    return errors, order, checkpoint


@pytest.mark.parametrize("machines", [{"workers": 1}, {"workers": 3}, {"engine": "ray", "workers": 2}])
def test_side_by_side_each_search_finds_what_it_would_alone(machines):
    errors, order, (account, _) = search([*TARGETS], evaluations=120_000, **machines)
    assert errors == [search([name], evaluations=60_000)[0][0] for name in TARGETS]
    assert order[:4] == [*TARGETS, *TARGETS] and account.evaluations == 120_000


def test_they_go_on_from_any_barrier_as_if_undisturbed():
    undisturbed = search([*TARGETS], evaluations=120_000)[0]
    for barriers in (1, 4, 7):
        checkpoint = search([*TARGETS], barriers=barriers, evaluations=120_000)[2]
        assert checkpoint[0].evaluations < 120_000
        assert search([*TARGETS], checkpoint, evaluations=120_000)[0] == undisturbed


def test_they_share_one_time_limit():
    _, _, (account, states) = search([*TARGETS], time_limit=1)
    assert [state.stopped_by for state in states.values()] == ["time", "time"]
    assert sum(state.seconds for state in states.values()) == pytest.approx(account.seconds, rel=0.5)


def test_inputs_may_be_formulas():
    islands = FormulaIslands(LeastSquares([parse("sqrt(a/b)")], ROWS, ROWS.targets), Settings().part(BreedingSettings))
    assert islands.table.variables == [parse("sqrt(a/b)")]
