"""What is decided about columns and rows, through `prepare`, `fit`, `select` and `predict`."""

import logging

import numpy as np
import pandas as pd
import pytest

import rayident
from rayident import InputError
from rayident.data.preparation.prepare import prepare
from rayident.data.table.suspects import code_for_missing
from rayident.runs.plan import Plan
from rayident.settings import Settings
from tests.support import QUICK, by_numpy, process

RNG = np.random.default_rng(1)
GRADES = RNG.choice(["A", "B", "it's C"], 400)
GRADED = process() | {"grade": GRADES, "y": process()["y"] + 8 * (GRADES == "it's C")}


def prepared(columns, **settings):
    return prepare(columns, Settings(**{"target": "y", "seed": 0} | settings)).dataset


def with_gaps(values, rows, filler=np.nan):
    values = values.copy()
    values[rows] = filler
    return values


def test_bookkeeping_is_no_candidate_unless_asked_for():
    extras = {
        "row": np.arange(400),
        "batch_id": RNG.permutation(400) + 5000,
        "code": [f"S{k}" for k in range(400)],
        "when": pd.date_range("2030-01-01", periods=400, freq="h"),
        "epoch": 1.9e9 + 60 * np.arange(400),
        "rare": with_gaps(process()["a"], slice(250)),
    }
    assert prepared(process() | extras).candidates.columns == ["a", "b", "c"]
    assert prepared(process() | extras, inputs="a,row,when").candidates.columns == ["a", "row", "when"]
    assert prepared({"n": np.arange(400), "y": process()["y"]}).candidates.columns == ["n"]
    assert "cycle" in prepared(process() | {"cycle": np.arange(400) % 300}).candidates.columns


def test_levels_and_emptiness_are_judged_on_the_training_rows():
    columns = GRADED | {"grade": np.where(np.arange(400) < 320, GRADES, "new"), "c": with_gaps(GRADED["c"], slice(170))}
    names = [*map(str, prepared(columns, test=0.2).candidates.variables)]
    assert names == ["a", "b", "(grade == 'A')", "(grade == 'B')", '(grade == "it\'s C")']


def test_the_saved_settings_give_the_same_candidates():
    columns = GRADED | {"grade": with_gaps(GRADES, [3], "D"), "id": np.arange(400)}
    first = Plan.of("fit", columns, Settings(target="Y", lags="auto"))
    assert Plan.of("fit", columns, first.settings).dataset.candidates == first.dataset.candidates


def test_indicators_read_well_and_an_unseen_level_is_reported(caplog):
    model = rayident.fit(GRADED, "Y", **QUICK).model
    assert model.target == "y" and model.train.rmse < 0.1 and "(grade == " in model.formula
    new = GRADED | {"grade": with_gaps(GRADES, [3], "D")}
    np.testing.assert_allclose(model.predict(new), by_numpy(model.formula, new))
    assert "never seen 'D' in 'grade'" in caplog.text


def test_rows_with_gaps_are_as_good_as_deleted_and_predict_keeps_them():
    gappy = process() | {"a": with_gaps(process()["a"], [5, 77]), "y": with_gaps(process()["y"], [9])}
    gappy["unused"] = with_gaps(process()["c"], slice(0, 400, 3))
    result = rayident.fit(gappy, "y", exclude="unused", **QUICK)
    twin = {name: np.delete(values, [5, 9, 77]) for name, values in process().items()}
    assert result.model.formula == rayident.fit(twin, "y", **QUICK).model.formula and result.rows.unused == 3
    assert np.flatnonzero(np.isnan(result.model.predict(gappy))).tolist() == [5, 77]


def test_scattered_gaps_in_many_candidates_cost_few_rows():
    values = RNG.normal(size=(200, 600))
    target = 3 * values[7] - values[20] * values[90] + 0.05 * RNG.normal(size=600)
    values[RNG.random(values.shape) < 0.02] = np.nan
    columns = {f"x{k}": column for k, column in enumerate(values)} | {"y": target}
    result = rayident.fit(columns, "y", evaluations=40_000, seed=1)
    assert sorted(result.model.columns) == ["x20", "x7", "x90"] and result.rows.unused < 120
    with pytest.raises(InputError, match=r"would take \d+ of 600 rows .* worst columns are 'x"):
        prepared(columns, select="off")


@pytest.mark.parametrize(
    ("values", "code"),
    [
        (with_gaps(RNG.uniform(2, 1500, 400).round(), slice(30), -200), -200),
        (with_gaps(RNG.normal(size=400), [7, 8], -9999), -9999),
        (with_gaps(RNG.normal(size=400), [7], -9999), None),
        (with_gaps(RNG.normal(50, 5, 400), slice(9), 32767), 32767),
        (with_gaps(RNG.choice([20.0, 21, 22], 400), slice(9), -999), -999),
        (with_gaps(RNG.normal(60, 2, 400), slice(90), 0), None),
        (with_gaps(np.zeros(400), slice(4), 1), None),
        (with_gaps(np.zeros(400), slice(4), 255), None),
        (RNG.lognormal(0, 2, 400), None),
        (np.sort(RNG.lognormal(0, 3, 400))[[*range(398), -1, -1]], None),
        (np.repeat(10.0 ** RNG.uniform(20, 35, 200), 2), None),
        (with_gaps(RNG.uniform(20, 95, 400).round(), slice(5), 99), None),
        (with_gaps(RNG.uniform(20, 95, 400), slice(5), 3.4e38), 3.4e38),
        (RNG.normal(50, 30, 400).clip(0, 100), None),
    ],
)
def test_codes_for_missing_readings(values, code):
    assert code_for_missing(values) == code


def test_a_code_stops_the_command_and_the_model_remembers_the_answer():
    coded = process() | {"a": with_gaps(process()["a"], slice(10), -200)}
    with pytest.raises(InputError, match=r"'a' has -200 in 10 rows.*--missing -200.*--missing none"):
        prepared(coded)
    assert prepared(coded, missing="none").train["a"].min() == -200
    assert "a" not in prepared(coded, exclude="a").candidates.columns
    assert np.isnan(rayident.fit(coded, "y", missing=-200, **QUICK).model.predict(coded)).sum() == 10


def test_the_model_remembers_the_decimal_mark(tmp_path):
    pd.DataFrame(process()).to_csv(tmp_path / "all.csv", sep=";", decimal=",", index=False)
    (tmp_path / "new.csv").write_text("a;b;c\n1,500;2,250;3\n")
    model = rayident.fit(tmp_path / "all.csv", "y", **QUICK).model
    assert model.predict(tmp_path / "new.csv") == model.predict({"a": [1.5], "b": [2.25], "c": [3]})


@pytest.mark.parametrize(
    ("condition", "mask"),
    [
        ("2 < a <= 3 and not grade == 'A'", (GRADED["a"] > 2) & (GRADED["a"] <= 3) & (GRADES != "A")),
        ("a*b > 9 or grade != 'B'", (GRADED["a"] * GRADED["b"] > 9) | (GRADES != "B")),
        ("when >= '2030-01-05 12:00'", np.arange(400) >= 108),
    ],
)
def test_where(condition, mask):
    data = prepared(GRADED | {"when": pd.date_range("2030-01-01", periods=400, freq="h")}, where=condition)
    assert sorted([*data.train.rows, *data.validation.rows]) == np.flatnonzero(mask).tolist()


@pytest.mark.parametrize(
    ("condition", "complaint"),
    [
        ("a > 9", "for no row"),
        ("grade == 'a'", "Did you mean 'A'"),
        ("(a > 1) & (b > 1)", "with and, or"),
        ("d", "no column"),
    ],
)
def test_a_bad_condition_is_named(condition, complaint):
    with pytest.raises(InputError, match=complaint):
        prepared(GRADED, where=condition)


def test_the_briefing(caplog):
    caplog.set_level(logging.INFO)
    prepared(process() | {"id": np.arange(400), "twin": np.exp(process()["y"] / 9), "c": [*process()["c"][1:], "oops"]})
    for part in (
        "Read 400 rows",
        "row counter: 'id'",
        "copy of the target: 'twin'",
        "'oops'",
        "1 with a missing input",
    ):
        assert part in caplog.text


def test_the_air_quality_record_as_text_and_as_a_workbook(public_data):
    text, book = (public_data / "raw" / f"AirQualityUCI.{suffix}" for suffix in ("csv", "xlsx"))
    with pytest.raises(InputError, match="--missing -200"):
        rayident.fit(text, "CO(GT)")
    first, second = (rayident.fit(path, "CO(GT)", missing=-200, **QUICK) for path in (text, book))
    assert first.rows == second.rows and "NMHC(GT)" not in first.linear.columns
    assert first.linear.train.rmse == pytest.approx(second.linear.train.rmse, rel=1e-3)
    # The workbook has more digits, so the two searches part ways.
    assert first.model.score(text).rmse == pytest.approx(first.model.score(book).rmse, rel=1e-3)
