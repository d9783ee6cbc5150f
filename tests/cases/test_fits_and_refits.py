"""Wild values, copies and leaks, and what a refit keeps."""

import json

import numpy as np
import pandas as pd
import pytest

import rayident
from rayident import InputError, Model
from tests.cases import FILES, fit
from tests.support import process

CLEAN = pd.read_csv(FILES / "outlier.csv").query("y < 100")
TRUTH = 2 * CLEAN["a"] + CLEAN["b"]


@pytest.mark.parametrize("command", ["score", "refit"])
def test_a_code_stops_every_command(command):
    for model in (fit("de.csv").model, fit("de.csv", missing="none").model, Model(formula="2*a", target="y")):
        with pytest.raises(InputError, match="--missing -9999"):
            getattr(model, command)(FILES / "code.csv")


def test_predict_names_a_code(caplog):
    caplog.set_level("INFO")
    assert len(fit("de.csv").model.predict(FILES / "code.csv")) == 120 and "--missing -9999" in caplog.text


@pytest.mark.parametrize(("name", "options"), [("robust.csv", {"loss": "robust"}), ("outlier.csv", {})])
def test_a_wild_target_is_named_and_does_not_ruin_the_model(caplog, name, options):
    row = pd.read_csv(FILES / name)["y"].argmax() + 1
    np.testing.assert_allclose(fit(name, **options).model.predict(CLEAN), TRUTH, atol=0.05)
    assert f"in data row {row} of" in caplog.text


def test_a_wild_input_does_not_ruin_a_fit_or_a_refit(caplog):
    wild = CLEAN.assign(a=CLEAN["a"].mask(np.arange(len(CLEAN)) == 20, -9999))
    for model in (fit(wild).model, Model(formula="1.9*a + b", target="y").refit(wild).model):
        np.testing.assert_allclose(model.predict(CLEAN), TRUTH, atol=0.1)
    assert "-9999 in data row 21 of" in caplog.text


def test_tiny_values():
    assert fit("tiny-values.csv").model.train.r2 > 0.999


@pytest.mark.parametrize("split", ["last", "random"])
def test_copies_of_a_row_stay_on_one_side(split):
    from rayident.runs.plan import Plan

    data = Plan.of("fit", FILES / "duplicates.csv", rayident.Settings(target="y", test=0.2, split=split)).dataset
    parts = [set(zip(part["a"], part["b"], strict=True)) for part in (data.train, data.validation, data.test)]
    assert sum(map(len, parts)) == len(set.union(*parts)) == 30 and len(data.test) == 30
    assert fit("duplicates.csv", test=0.2, split=split).model.test.r2 < 0.1


def test_rows_that_agree_by_chance_are_no_copies():
    a, b = np.random.default_rng(0).integers(2, size=(2, 200))
    assert fit({"a": a, "b": b, "y": (a & b) == 1}, test=0.2).model.test.accuracy == 1


def test_an_input_that_copies_the_class_is_named(caplog):
    frame = pd.read_csv(FILES / "leak-class.csv")
    fit(frame.assign(verdict=frame["y"].str.upper(), a=frame["a"][::-1].to_numpy(), b=frame["b"][::-1].to_numpy()))
    assert "copy of the target: 'code', 'verdict'." in caplog.text


def test_an_option_that_does_not_apply_is_refused():
    for options in ({"where": "a > 100"}, {"islands": 9}):
        with pytest.raises(InputError, match="does not apply to predict"):
            Model(formula="a").predict(CLEAN, **options)
    with pytest.raises(InputError, match="does not apply to score"):
        Model(formula="a").score(CLEAN, "y", time_limit=1)


X = np.random.default_rng(0).uniform(0, 10, 300)
LINE = {"x": X, "y": 1 + 2 * X + 0.01 * np.sin(1e4 * X)}


def stored_and_loaded(folder, **settings):
    fit(LINE, out=folder / "run", max_size=9, **settings)
    return rayident.load(folder / "run/model.json")


def test_a_refit_keeps_the_loss(tmp_path):
    spoiled = {"x": X, "y": LINE["y"] + 50 * (np.arange(300) % 10 == 0)}
    model = stored_and_loaded(tmp_path, loss="robust").refit(spoiled).model
    np.testing.assert_allclose(model.refit(spoiled).model.predict(LINE), 1 + 2 * X, atol=0.01)


def test_a_refit_keeps_the_relative_loss_and_the_weights():
    new = {"x": X, "y": 1 + X**2, "w": 1 + X}
    model = fit(LINE | {"w": 1 + X}, max_size=5, loss="relative", weights="w").model
    roots = np.sqrt(new["w"]) / new["y"]
    expected = np.linalg.lstsq(np.column_stack([roots, roots * X]), roots * new["y"])[0]
    np.testing.assert_allclose(np.array(model.refit(new, test=0).constants)[:, 1], expected, rtol=1e-6)


def test_a_refit_keeps_the_bounds(tmp_path):
    predicted = (
        stored_and_loaded(tmp_path, bounds="0:25").refit({"x": X, "y": np.clip(4 * X - 5, 0, 25)}).model.predict(LINE)
    )
    np.testing.assert_allclose(predicted, np.clip(4 * X - 5, 0, 25), atol=1e-4)


def test_a_refit_keeps_the_directions(tmp_path):
    falling = {"x": X, "y": 30 - X}
    predicted = stored_and_loaded(tmp_path, increasing="x").refit(falling, test=0).model.predict(LINE)
    np.testing.assert_allclose(predicted, falling["y"].mean(), atol=1e-4)


def test_a_refit_reads_well_and_may_use_all_rows():
    refit = Model(formula="1 + 2*x", target="y").refit({"x": X, "y": 4 - 3.5 * X}, test=0)
    assert "+ -" not in refit.model.formula and " - 3.5" in refit.model.formula.replace("3.49999", "3.5")
    assert refit.model.test is None and refit.model.train.rmse < 1e-9


def test_a_classifier_is_refitted_as_by_logistic_regression():
    from sklearn.linear_model import LogisticRegression

    columns = process(2000)
    labels = np.digitize(columns["a"] + np.random.default_rng(1).logistic(0, 0.3, 2000), [2, 3])
    model = Model(formula=dict.fromkeys("012", "1 + a"), labels=[0, 1, 2], target="y")
    ours = model.refit(columns | {"y": labels}, test=0).model.probabilities(columns)
    theirs = LogisticRegression(C=1e6).fit(columns["a"][:, None], labels).predict_proba(columns["a"][:, None])
    np.testing.assert_allclose(ours, theirs, atol=0.01)


def test_a_hundred_classes_are_refitted():
    refit = fit("c100.csv").model.refit(FILES / "c100.csv")
    assert refit.model.train.accuracy >= refit.before.train.accuracy - 0.02
    assert len(json.loads(refit.model.model_dump_json())["formula"]) == 100


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_search_for_a_law_takes_any_magnitude(scale):
    columns = process(noise=0.001)
    assert (
        fit(columns | {"a": columns["a"] * scale, "y": columns["y"] * scale}, evaluations=60_000).model.train.r2 > 0.99
    )
