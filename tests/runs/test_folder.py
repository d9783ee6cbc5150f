import json

import pyarrow.parquet
import pytest

import rayident
from rayident.runs.files import replacing
from rayident.search import history
from tests.support import QUICK, process


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "run"
    return folder, rayident.fit(process(3000), "y", test=0.1, out=folder, evaluations=30_000, seed=1)


def test_a_run_reads_back(saved):
    folder, result = saved
    assert rayident.load(folder).model_dump() == result.model_dump()
    assert rayident.load(folder / "model.json").model_dump() == result.model.model_dump()
    assert {path.name for path in folder.iterdir()} >= {"result.json", "model.json", "settings.toml", "history.parquet"}


def test_its_settings_repeat_the_run(saved):
    folder, result = saved
    assert rayident.fit(process(3000), config=folder / "settings.toml").model.formula == result.model.formula


def test_the_history_has_every_window(saved):
    folder, result = saved
    table = pyarrow.parquet.read_table(folder / "history.parquet")
    windows = table.group_by(["stage", "window_start", "window_stop"]).aggregate([])
    assert windows["stage"].to_pylist().count("formulas") == result.search.shifts + 1 > 1
    assert {"island", "epoch", "pressure", "best_error", "diversity"} <= set(table.column_names)


def test_a_run_is_never_overwritten(saved):
    folder, _ = saved
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(rayident.InputError, match="already exists"):
        rayident.fit(process(), "y", out=folder, **QUICK)
    assert before == {path: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("{", "as JSON"),
        ("[" * 100_000, "as JSON"),
        ("[]", "no format version"),
        (json.dumps({"format": 99, "formula": "x"}), "format 99"),
        (json.dumps({"format": 1}), "formula Field required"),
        (json.dumps({"format": 1, "formula": {"a": "x"}}), "each of its labels"),
        (json.dumps({"format": 1, "formula": "open('x', 'w')"}), "unknown function 'open'"),
    ],
    ids=range(7),
)
def test_a_damaged_model_is_refused(tmp_path, content, complaint):
    (tmp_path / "model.json").write_text(content)
    with pytest.raises(rayident.InputError, match=complaint):
        rayident.load(tmp_path / "model.json").predict({"x": [1]})


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(OSError, match="full"), replacing(tmp_path / "file") as draft:
        draft.write_text("half")
        raise OSError("full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_long_history_is_thinned_and_keeps_its_shifts(monkeypatch):
    monkeypatch.setattr(history, "MOST_ROWS", 100)
    record = history.History()
    for epoch in range(1, 5002):
        record.add(
            [history.Entry("formulas", epoch, island, 0, 0, 1 + (epoch > 777), 0, 0, 0, 0, 0) for island in range(2)]
        )
    epochs = record.to_arrow()["epoch"].to_pylist()
    assert 40 <= len(epochs) <= 100 and {1, 777, 778, 5001} <= set(epochs)
