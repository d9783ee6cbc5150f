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
