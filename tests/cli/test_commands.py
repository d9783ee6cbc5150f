import contextlib
import io
import json
import os
import pty
import subprocess

import numpy as np
import pandas as pd
import pytest

import rayident
from tests.support import COMMAND, by_numpy, process, run, write_csv

FAST = ("--evaluations", 20_000, "--seed", 1, "--engine", "threads")


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli")
    data = write_csv(folder / "data.csv", process())
    outcome = run("fit", data, "-t", "y", "--test", 0.25, *FAST, cwd=folder)
    assert outcome.returncode == 0, outcome.stderr
    return data, next((folder / "runs").iterdir()), outcome


def test_fit_prints_the_models_the_formula_and_its_errors(fitted):
    _, folder, outcome = fitted
    model = rayident.load(folder).model
    for part in (
        "Models by size",
        f"y = {model.formula}\n",
        f"{model.test.rmse:.4g}",
        "linear model",
        "estimated for new rows",
    ):
        assert part in outcome.stdout
    for part in ("left", "window", "pressure", "evaluations/s", "error", "seed 1"):
        assert part in outcome.stderr
    assert "\x1b" not in outcome.stderr
    assert run("show", folder.relative_to(folder.parent.parent), cwd=folder.parent.parent).stdout == outcome.stdout


def test_the_json_has_the_promised_names(fitted):
    summary = json.loads(run("show", fitted[1], "--json").stdout)
    assert (summary["format"], summary["stopped_by"]) == (1, "evaluations")
    assert summary["rows"] == {"train": 300, "validation": 0, "test": 100, "unused": 0}
    assert {
        *["engine", "nodes", "workers", "islands", "seconds", "evaluations", "duplicates", "migrations", "shifts"]
    } < {*summary["search"]}
    for model in (summary["model"], *summary["front"]):
        assert {"formula", "size", "inputs", "train", "validation", "test"} < {*model}
        assert {"rmse", "r2", "mae", "bias", "max_error"} < {*model["test"]}


def test_predict_and_pick(fitted, tmp_path):
    data, folder, _ = fitted
    result = rayident.load(folder)
    assert run("predict", folder / "model.json", data, "--out", tmp_path / "p.csv").stdout == ""
    picked = io.StringIO(run("predict", folder, data, "--pick", 5).stdout)
    for source, model in [(tmp_path / "p.csv", result.model), (picked, result.pick(5))]:
        np.testing.assert_allclose(pd.read_csv(source)["prediction"], by_numpy(model.formula, process()), rtol=1e-12)


def test_predict_keeps_undefined_rows_and_keeps_labels_text(tmp_path):
    model = {"format": 1, "formula": {"=1+1": "0", "-1": "log(x)"}, "labels": ["=1+1", "-1"]}
    (tmp_path / "model.json").write_text(json.dumps(model))
    outcome = run("predict", tmp_path / "model.json", write_csv(tmp_path / "x.csv", {"x": [0.5, -1, 2]}))
    assert outcome.stdout == 'prediction\n\'=1+1\n""\n-1\n' and "undefined on 1 of 3 rows" in outcome.stderr


def test_score_a_model_and_a_typed_formula(fitted):
    data, folder, _ = fitted
    for arguments, text in [
        ([folder], rayident.load(folder).model.formula),
        (["--formula", "3*a*b", "-t", "y"], "3*a*b"),
    ]:
        errors = json.loads(run("score", *arguments, data, "--json").stdout)
        assert errors["mae"] == pytest.approx(np.mean(abs(by_numpy(text, process()) - process()["y"])))


def test_a_classifier_is_printed_with_its_classes(tmp_path):
    columns = process() | {"y": np.where(process()["a"] > 3, "[red]hot", "cold")}
    printed = run("fit", write_csv(tmp_path / "d.csv", columns), "-t", "y", *FAST, cwd=tmp_path).stdout
    for part in (
        "y = [red]hot if",
        "log loss",
        "ROC AUC",
        "recall",
        "precision",
        "commonest class",
        "no independent test",
    ):
        assert part in printed


def test_bad_input_is_one_message_and_status_2(fitted, tmp_path):
    data, folder, _ = fitted
    for arguments, complaint in [
        (["fit", data], "The columns are"),
        (["fit", data, "-t", "y", "--population", "many"], "--population"),
        (["fit", data, "-t", "y", "--out", folder], "already exists"),
        (["fit", data, "-t", "y", "--config", data], "not valid TOML"),
        (["show", tmp_path], "No such file"),
        (["predict", folder, data, "--out", data], "would be lost"),
        (["predict", folder, data, "--out", folder / "model.json"], "would be lost"),
        (["score", "--formula", "a", data], "--target"),
    ]:
        outcome = run(*arguments, cwd=tmp_path)
        assert (outcome.returncode, outcome.stdout, outcome.stderr.count("\n")) == (2, "", 1)
        assert complaint in outcome.stderr
    assert not list(tmp_path.iterdir())


def test_select_prints_its_inputs_and_has_no_model(fitted, tmp_path):
    outcome = run("select", fitted[0], "-t", "y", "--engine", "threads", "--out", tmp_path / "run")
    for part in ("best inputs of each size", "2 of 3 candidates", "error without it", "All subsets were tried"):
        assert part in outcome.stdout
    summary = json.loads(run("show", tmp_path / "run", "--json").stdout)
    assert summary["selection"]["inputs"] == ["a", "b"] and "alternatives" in summary["selection"]
    assert "model" not in summary and "has no formula" in run("predict", tmp_path / "run", fitted[0]).stderr


def test_dry_run_and_version(fitted, tmp_path):
    printed = run("fit", fitted[0], "-t", "y", "--exclude", "c", "--dry-run", cwd=tmp_path).stdout
    assert "400 train" in printed and "Candidates: 2" in printed and not list(tmp_path.iterdir())
    assert run("--version").stdout == f"rayident {rayident.__version__}\n"


def test_the_first_run_says_that_it_compiles(fitted, tmp_path):
    fresh = os.environ | {"RAYIDENT_CACHE": str(tmp_path)}
    assert ["Compiling" in run("predict", fitted[1], fitted[0], env=fresh).stderr for _ in range(2)] == [True, False]


def test_a_terminal_gets_a_live_display(fitted, tmp_path):
    screen, terminal = pty.openpty()
    arguments = [COMMAND, "fit", fitted[0], "-t", "y", "--time-limit", "1s", "--engine", "threads"]
    shown = b""
    with subprocess.Popen(
        arguments, stdout=subprocess.DEVNULL, stderr=terminal, cwd=tmp_path, env=os.environ | {"TERM": "xterm"}
    ):
        os.close(terminal)
        with contextlib.suppress(OSError):  # Linux's way of saying that the terminal has closed
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert shown.count(b"pressure") > 1 and b"\x1b[2K" in shown


def test_inspect_and_standard_input(tmp_path):
    frame = pd.DataFrame(process()).assign(line="A", id=range(400))
    frame.loc[100:159, "b"], frame.loc[:9, "c"] = 2.5, -999
    text = frame.to_csv(index=False, sep=";", decimal=",")
    facts = {
        each["name"]: each
        for each in json.loads(run("inspect", "-", "-t", "Y", "--json", input=text).stdout)["columns"]
    }
    assert [facts[name]["use"] for name in ("a", "y", "id")] == ["input", "target", "left out as a row counter"]
    assert facts["a"]["median"] == pytest.approx(frame["a"].median()) and "-999 in 10 rows" in facts["c"]["remarks"][0]
    assert "frozen at 2.5 for 60 rows from data row 101" in run("inspect", "-", input=text).stdout


def test_predict_carries_columns_gives_probabilities_and_counts_rows_outside(tmp_path):
    model = {"format": 1, "formula": {"no": "0", "=yes": "x"}, "labels": ["no", "=yes"], "ranges": {"x": [0, 1, 2]}}
    (tmp_path / "model.json").write_text(json.dumps(model))
    (tmp_path / "d.csv").write_text('@id,new x\n007,1.50\n"=A1,B",3\n-5,\n')
    outcome = run(
        "predict", tmp_path / "model.json", tmp_path / "d.csv", "--keep", "*", "--probabilities", "--rename", "x=new x"
    )
    table = pd.read_csv(io.StringIO(outcome.stdout), dtype={"'@id": str, "new x": str})
    assert table.iloc[:, :3].fillna("").to_numpy().tolist() == [
        ["007", "1.50", "'=yes"],
        ["'=A1,B", "3", "'=yes"],
        ["-5", "", ""],
    ]
    assert table["p(=yes)"][0] == pytest.approx(1 / (1 + np.exp(-1.5)))
    assert "1 of 3 rows lie outside" in outcome.stderr and "1 of 3 rows lack" in outcome.stderr


@pytest.mark.parametrize("formula", ["2*a + b", "a[t-2] + 0.5*y[t-1]"])
def test_predict_goes_through_a_file_of_many_blocks(tmp_path, formula):
    columns, model = process(250_000), rayident.Model(formula=formula, target="y")
    (tmp_path / "model.json").write_text(json.dumps({"format": 1} | model.model_dump()))
    run(
        "predict",
        tmp_path / "model.json",
        write_csv(tmp_path / "d.csv", columns),
        "--keep",
        "c",
        "--out",
        tmp_path / "p.csv",
    )
    np.testing.assert_allclose(pd.read_csv(tmp_path / "p.csv"), np.column_stack([columns["c"], model.predict(columns)]))


def test_refit_saves_a_new_model_and_export_writes_it(fitted, tmp_path):
    data, folder, _ = fitted
    drifted = write_csv(tmp_path / "drifted.csv", process() | {"y": process()["y"] + 5})
    printed = run("refit", folder, drifted, "--constants", "offset", cwd=tmp_path).stdout
    assert "old, held-out rows" in printed and "new, held-out rows" in printed
    (saved,) = (tmp_path / "runs").iterdir()
    assert json.loads(run("score", saved, data, "--json").stdout)["bias"] == pytest.approx(5, abs=0.02)
    assert "already exists" in run("refit", folder, drifted, "--out", saved / "model.json").stderr
    exec(run("export", saved, "--to", "python").stdout, module := {})
    np.testing.assert_allclose(module["predict"](process()), rayident.load(saved).predict(process()))


def test_completion(fitted):
    asking = os.environ | {
        "_RAYIDENT_COMPLETE": "complete_bash",
        "COMP_WORDS": "rayident fit --target-l",
        "COMP_CWORD": "2",
    }
    assert run(env=asking).stdout.split() == ["--target-lags"]
