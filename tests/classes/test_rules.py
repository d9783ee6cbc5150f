"""Lists of rules, against plain NumPy."""

import json
from pathlib import Path

import numpy as np
import pytest

import rayident
from rayident.evolution.windows import Window
from rayident.problems.matrix import table_shape
from rayident.problems.rules.genome import END, PLAIN, PRODUCT, RATIO, SUM
from rayident.problems.rules.problem import RuleProblem
from rayident.settings.formulas import BreedingSettings

RULES = {"form": "rules", "evaluations": 100_000, "seed": 1}


def plant(rows=1500, seed=0, hottest=80):
    rng = np.random.default_rng(seed)
    heat, inflow, outflow, noise = rng.uniform([[0], [1], [1], [0]], [[100], [10], [10], [1]], (4, rows))
    grade = rng.choice(["A", "B", "C"], rows)
    state = np.select([(heat > hottest) & (grade != "A"), outflow / inflow <= 0.5], ["hot", "leak"], "fine")
    return {"heat": heat, "in flow": inflow, "outflow": outflow, "noise": noise, "grade": grade, "state": state}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return rayident.fit(plant(), "state", out=tmp_path_factory.mktemp("rules") / "run", **RULES)


def follow(rules, table):
    """Each row's rule, with the conditions run as Python."""
    names = table | {"col": table.get}
    holds = [np.broadcast_to(eval(rule["if"] or "1", {}, names), len(table["heat"])) != 0 for rule in rules]
    return np.argmax(holds, axis=0)


def test_three_conditions_are_found_with_a_formula_among_them(run):
    model = run.model
    assert model.size == 3
    assert model.score(plant(5000, seed=1)).accuracy > 0.99
    assert "grade != 'A'" in model.describe()
    assert "noise" not in model.columns


def test_the_stored_rules_are_the_model(run):
    rules = json.loads(Path(run.run, "model.json").read_text())["rules"]
    assert rules == run.model.rules
    assert [rule["if"] is None for rule in rules] == [False] * (len(rules) - 1) + [True]
    new, answers = plant(seed=1), np.array([rule["then"] for rule in rules])
    assert (answers[follow(rules, new)] == rayident.load(run.run).model.predict(new)).all()
    owners = follow(rules, plant())
    for number, rule in enumerate(rules):
        assert rule["rows"] == np.count_nonzero(owners == number)
        assert rule["right"] == pytest.approx(np.mean(plant()["state"][owners == number] == rule["then"]))


def test_a_rule_that_was_edited_by_hand_is_refused(run, tmp_path):
    stored = json.loads(Path(run.run, "model.json").read_text())
    stored["rules"][0]["if"] = "heat > 1.0"
    (tmp_path / "edited.json").write_text(json.dumps(stored))
    with pytest.raises(rayident.InputError, match="not those of the rules"):
        rayident.load(tmp_path / "edited.json")


def test_a_size_counts_conditions(run):
    assert [model.size for model in run.front][:3] == [0, 1, 2]
    assert len(run.pick(1).rules) == 2
    assert run.pick("linear").rules is None
    assert rayident.fit(plant(), "state", **RULES | {"max_size": 1, "evaluations": 5000}).model.size == 1


def test_renaming_reaches_the_rules(run):
    renamed = run.model.renamed({"heat": "T 1"})
    assert "col('T 1')" in "".join(rule["if"] or "" for rule in renamed.rules)


def test_a_refit_counts_anew_and_may_move_the_thresholds(run):
    new = plant(seed=2, hottest=60)
    counted, moved = (run.model.refit(new, constants=constants, test=0).model for constants in (None, "all"))
    assert [rule["if"] for rule in counted.rules] == [rule["if"] for rule in run.model.rules]
    owners = follow(counted.rules, new)
    is_hot = counted.probabilities(new)[:, counted.labels.index("hot")]
    assert is_hot[owners == owners.max()] == pytest.approx(
        np.mean(new["state"][owners == owners.max()] == "hot"), abs=0.01
    )
    assert counted.train.accuracy < 0.92
    assert moved.train.accuracy > 0.99
    assert run.pick("linear").refit(new).model.rules is None


def test_a_threshold_keeps_the_digits_of_a_column_with_a_large_offset():
    x = 1e9 + np.random.default_rng(0).uniform(0, 1, 500)
    model = rayident.fit({"x": x, "y": x > 1e9 + 0.5}, "y", **RULES | {"evaluations": 5000}).model
    assert model.train.accuracy == 1
    assert float(model.rules[0]["if"].split()[-1]) == pytest.approx(1e9 + 0.5, abs=0.01)


def test_children_are_well_formed_and_scored_as_by_numpy():
    rng, rows = np.random.default_rng(0), 333
    table = np.zeros(table_shape(rows, 4, 1), np.float32)
    table[:, :rows] = [*rng.uniform(0.5, 2, (4, rows)), rng.integers(3, size=rows), rng.uniform(0.5, 2, rows)]
    table.flags.writeable = False
    problem, window = RuleProblem(table, rows, BreedingSettings(max_size=6)), Window(20, 300)
    members = problem.score(problem.create(rng, 200, window), window)[0]
    for _ in range(20):
        members = problem.score(problem.breed(rng, members, rng.integers(200, size=(2, 200)), window), window)[0]
        assert problem.can_run(members, window)
    assert {*members.genomes["kind"].ravel()} == {END, PLAIN, RATIO, PRODUCT, SUM}
    *inputs, classes, weights = table[:, 20:300]
    for place, genome in enumerate(members.genomes[:50]):
        owners, rule, holds = np.full(280, -1), 0, True
        for own in genome[: members.sizes[place]]:
            a, b = inputs[own["a"]], inputs[own["b"]]
            values = {PLAIN: a, RATIO: a / b, PRODUCT: a * b, SUM: a + own["factor"] * b}[own["kind"]]
            holds &= (values > own["threshold"]) == own["is_above"]
            if own["ends_a_rule"]:
                owners[holds & (owners < 0)], rule, holds = rule, rule + 1, True
        masses = np.array([np.bincount(owners + 1, weights * (classes == label)) for label in range(3)])
        totals = masses.sum(axis=0)
        score = (2 * totals - np.square(masses).sum(axis=0) / (totals + 1) - masses.max(axis=0)).sum() / weights.sum()
        assert problem.plain_error(members[place:], window) == pytest.approx(score, rel=1e-4)
    members.genomes["a"][0, 0] = 4
    assert not problem.can_run(members, window)
