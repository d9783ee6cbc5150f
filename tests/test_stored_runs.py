"""Run folders that earlier versions wrote. They are never written anew: each later version must open them."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rayident

STORED = Path(__file__).parent / "stored" / "format-1"
DATA = STORED / "data.csv"


@pytest.mark.parametrize("kind", ["regression", "classifier", "free-run"])
def test_a_model_predicts_what_it_did(kind):
    expected = pd.read_csv(STORED / "predictions.csv")[kind]
    for model in (rayident.load(STORED / kind).model, rayident.load(STORED / kind / "model.json")):
        if model.labels:
            assert model.predict(DATA).tolist() == expected.tolist()
        else:
            np.testing.assert_allclose(model.predict(DATA), expected, rtol=1e-10)
    assert "Predicted against" in (page := rayident.report(STORED / kind, DATA)) or "Confusion" in page


def test_a_selection_opens():
    assert rayident.load(STORED / "selection").selection.columns == ["a", "b", "grade"]


def test_a_checkpoint_is_resumed(tmp_path):
    assert not rayident.load(STORED / "unfinished").finished
    result = rayident.resume(shutil.copytree(STORED / "unfinished", tmp_path / "run"), DATA)
    assert result.search.evaluations == 20_000 and result.model.train.r2 > 0.99


@pytest.mark.parametrize(
    ("name", "data", "evaluations", "law"),
    [
        ("in-selection", "wide.csv", 40_000, "a*b/sqrt(1 + c/d)"),
        ("in-law-search", "wide.csv", 150_000, "a*b/sqrt(1 + c/d)"),
        ("after-law-search", "wide.csv", 200_000, "2*a + b*c"),
        ("in-robust-round", "wide.csv", 120_000, "2*a + b*c"),
        ("in-free-run-round", "log.csv", 200_000, "0.7*y[t-1] + tanh(u[t-1])"),
    ],
)
def test_a_run_is_resumed_from_the_stage_that_it_was_interrupted_in(tmp_path, name, data, evaluations, law):
    result = rayident.resume(shutil.copytree(STORED / name, tmp_path / "run"), STORED / data)
    assert result.finished and result.search.evaluations == evaluations
    expected = rayident.Model(formula=law, target=result.model.target).predict(STORED / data)
    assert np.nanmedian(np.abs(result.model.predict(STORED / data) - expected)) < 0.02
    assert "Predicted against" in rayident.report(tmp_path / "run", STORED / data)


def test_a_run_with_a_time_limit_spends_the_rest_of_it(tmp_path):
    before = rayident.load(STORED / "timed").search
    result = rayident.resume(shutil.copytree(STORED / "timed", tmp_path / "run"), STORED / "wide.csv")
    assert result.stopped_by == "time" and result.search.evaluations > before.evaluations


def test_an_early_model_is_refitted_under_the_settings_of_its_run():
    for path in (STORED / "in-robust-round", STORED / "in-robust-round/model.json"):
        found = rayident.load(path)
        training = getattr(found, "model", found).refit(STORED / "wide.csv").model.training
        assert (training.loss, training.bounds, training.increasing) == ("robust", (0, None), ("a",))
