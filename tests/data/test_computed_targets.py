"""Targets that are formulas over columns."""

import numpy as np
import pytest

import rayident
from rayident import InputError

BRIEF = {"evaluations": 10_000, "seed": 1}


def turbine(rows=300, seed=0):
    load, air = np.random.default_rng(seed).uniform(1, 10, (2, rows))
    return {
        "load": load,
        "air": air,
        "NOX": 20 * load,
        "k": np.exp(2 - load / air),
        "mode": np.where(air > 5, "A", "B"),
    }


def test_a_condition_makes_classes_without_its_own_columns():
    table = turbine()
    table["NOX"][:7] = np.nan
    result = rayident.fit(table, "NOX > 80", **BRIEF)
    model, new = result.model, turbine(seed=1)
    assert (model.labels, result.rows.unused) == ([False, True], 7)
    assert "NOX" not in result.linear.columns
    assert model.describe().startswith("(NOX > 80) = True if")
    answers = model.predict({name: new[name] for name in model.columns})
    assert model.score(new).accuracy == np.mean(answers == (new["NOX"] > 80)) > 0.97
    assert model.refit(new).model.test.accuracy > 0.95


def test_a_formula_makes_a_quantity():
    model = rayident.fit(turbine(), "log(k)", exclude="NOX", **BRIEF).model
    new = turbine(seed=1)
    assert model.predict(new | {"k": -new["k"]}) == pytest.approx(2 - new["load"] / new["air"])


def test_joined_conditions_with_text_over_several_tables():
    tables = [turbine(), turbine(100, seed=1)]
    model = rayident.fit(tables, "mode == 'A' and not NOX > 80", form="rules", **BRIEF).model
    assert {*model.columns} <= {"load", "air", "k"}
    truth = np.concatenate([(own["air"] > 5) & (own["load"] <= 4) for own in tables])
    assert sum(model.train.confusion["True"].values()) == truth.sum()


def test_a_column_of_that_name_wins():
    table = turbine()
    table["load-air"] = 3 * table["load"]
    assert rayident.fit(table, "load-air", inputs="load", **BRIEF).model.predict({"load": [2.0]}) == pytest.approx([6])


def test_a_change_over_time_is_not_made_of_held_readings():
    u = np.random.default_rng(0).normal(size=200)
    level = u.cumsum()
    level[50:52] = np.nan
    result = rayident.fit({"u": u, "level": level}, "level - level[t-1]", lags="0:1", **BRIEF)
    assert result.rows.unused == 4
    assert result.model.train.rmse < 1e-9


@pytest.mark.parametrize(
    ("target", "settings", "message"),
    [
        ("NOY > 80 + air", {}, "no column 'NOY'.*NOX"),
        ("log(load - 2)", {}, "undefined or infinite in .* rows, first in data row"),
        ("NOX > 800", {}, "constant"),
        ("2*mode", {}, "holds text"),
        ("mode == 'Z'", {}, "never 'Z'"),
        ("NOX > 80", {"inputs": "NOX,air"}, "computed from 'NOX'"),
        ("lg(NOX)", {}, "unknown function 'lg'"),
    ],
)
def test_a_bad_target_names_its_cause(target, settings, message):
    with pytest.raises(InputError, match=message):
        rayident.fit(turbine(), target, **settings)
