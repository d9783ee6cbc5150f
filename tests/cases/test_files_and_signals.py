"""No output replaces data, a model or a file of a run, and no damaged file or signal loses a run."""

import json
import os
import shutil
import signal
import subprocess

import numpy as np
import pandas as pd
import pytest

import rayident
from rayident.compiled.cache import cache_folder
from tests.cases import BRIEF_OPTIONS, FILES, fit, german_run, saved
from tests.clusters import Search, write_case
from tests.support import COMMAND, run


@pytest.fixture(scope="module")
def german(tmp_path_factory):
    return german_run(tmp_path_factory.mktemp("german"))


def test_no_output_replaces_data_a_model_or_a_file_of_a_run(german, tmp_path):
    data, folder = german
    other_run = shutil.copytree(folder, tmp_path / "other")
    model = shutil.copy(folder / "model.json", tmp_path / "sensor.json")
    (tmp_path / "link.html").symlink_to(data)
    commands = [("report", folder), ("export", model, "--to", "latex"), ("predict", model, FILES / "en3.csv")]
    attempts = [(command, data) for command in commands] + [(commands[0], tmp_path / "link.html")]
    attempts += [
        (commands[0], model),
        (commands[1], other_run / "checkpoint"),
        (commands[2], other_run / "settings.toml"),
    ]
    for command, victim in attempts:
        before = victim.read_bytes()
        outcome = run(*command, "--out", victim)
        assert (outcome.returncode, victim.read_bytes()) == (2, before) and "would be lost" in outcome.stderr


def test_an_ordinary_output_is_replaced_and_keeps_its_permissions(german, tmp_path):
    out = saved(tmp_path, "old")
    out.chmod(0o640)
    for _ in range(2):
        assert run("predict", german[1], german[0], "--keep", "*", "--out", out).returncode == 0
    assert len(pd.read_csv(out)) == 120 and out.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("p.xlsx", pd.read_excel),
        ("p.parquet", pd.read_parquet),
        ("p.feather", pd.read_feather),
        ("p.tsv.gz", lambda path: pd.read_csv(path, sep="\t")),
        ("p.jsonl", lambda path: pd.read_json(path, lines=True, precise_float=True)),
    ],
)
def test_predictions_have_the_format_of_their_name(german, tmp_path, name, read):
    data = saved(tmp_path, "id,a,b\n=s1,1.5,10\n,,\ns3,3,30\n,,\n")
    assert run("predict", german[1], data, "--keep", "id,a", "--out", tmp_path / name).returncode == 0
    written = read(tmp_path / name)
    np.testing.assert_allclose(written["prediction"], rayident.load(german[1]).model.predict(data))
    np.testing.assert_array_equal(written["a"], [1.5, np.nan, 3, np.nan])
    assert written["id"][0] == ("'=s1" if "tsv" in name else "=s1")


def test_a_closed_standard_output(german):
    outcome = subprocess.run(["bash", "-c", '"$0" predict "$1" "$2" >&-', COMMAND, *german[::-1]], capture_output=True)
    assert outcome.returncode == 2 and b"Standard output is closed" in outcome.stderr


def test_a_second_target_or_condition_is_refused(german):
    for options in (["-t", "a", "-t", "y"], ["-t", "y", "--where", "a > 2", "--where", "b > 2"]):
        outcome = run("fit", german[0], *options, "--dry-run")
        assert outcome.returncode == 2 and "only be given once" in outcome.stderr


def test_score_has_a_row_for_each_file(german):
    data, folder = german
    scores = json.loads(run("score", folder, data, FILES / "en3.csv", "--json").stdout)
    alone = {str(path): rayident.load(folder).model.score(path).rmse for path in (data, FILES / "en3.csv")}
    assert {name: errors["rmse"] for name, errors in scores["files"].items()} == pytest.approx(alone)
    assert all(name in run("score", folder, data, FILES / "en3.csv").stdout for name in [*alone, "all rows"])


def test_a_refitted_model_is_printed_and_reported(german, tmp_path):
    outcome = run("refit", *german[::-1], "--test", 0, "--out", tmp_path / "new.json")
    assert outcome.returncode == 0 and "\\n" not in outcome.stdout
    assert run("report", tmp_path / "new.json", "--data", german[0]).returncode == 0
    page = (tmp_path / "new.html").read_text("utf-8")
    assert rayident.load(tmp_path / "new.json").formula in page and "Predicted against measured" in page


@pytest.mark.parametrize("options", [{"target_lags": 1}, {"loss": "robust"}])
def test_a_run_in_rounds_takes_more_time(tmp_path, options):
    first = fit("dyn.csv", evaluations=8_000, out=tmp_path, **options)
    second = rayident.resume(tmp_path, extra_time="1s")
    third = rayident.resume(tmp_path, extra_evaluations=5_000)
    assert first.search.evaluations < second.search.evaluations < third.search.evaluations


def test_cut_files_of_a_run_do_not_stop_resume_or_report(german, tmp_path):
    folder = shutil.copytree(german[1], tmp_path / "run")
    for name in ("result.json", "history.parquet"):
        (folder / name).write_bytes((folder / name).read_bytes()[:500])
    assert rayident.resume(folder).model == rayident.load(german[1]).model
    (folder / "history.parquet").write_bytes(b"PAR1")
    assert "Predicted against measured" in rayident.report(folder)


def test_a_closing_terminal_saves_the_run(tmp_path):
    arguments = [*write_case(tmp_path, 10**10), "--select", "off", "--engine", "threads", "--out", tmp_path / "run"]
    with Search(arguments, tmp_path / "run") as search:
        search.wait_until((tmp_path / "run/result.json").exists)
        for _ in range(2):
            search.process.send_signal(signal.SIGHUP)
        search.process.communicate()
    assert (search.process.returncode, rayident.load(tmp_path / "run").stopped_by) == (129, "interrupt")


def test_a_cut_kernel_cache_is_compiled_again(german, tmp_path):
    copy = shutil.copytree(cache_folder(), tmp_path / cache_folder().name)
    for file in copy.rglob("interpreter.*.nb[ic]"):
        file.write_bytes(file.read_bytes()[:200])
    outcome = run("predict", german[1], german[0], env=os.environ | {"RAYIDENT_CACHE": str(tmp_path)})
    assert outcome.stdout == run("predict", german[1], german[0]).stdout and "Compiling" in outcome.stderr


@pytest.mark.skipif(subprocess.run(["unshare", "-rm", "true"]).returncode, reason="no private mounts")
def test_a_read_only_kernel_cache_is_used(german, tmp_path):
    shutil.copytree(cache_folder(), tmp_path / "cache" / cache_folder().name)
    script = 'mount --bind -o ro "$RAYIDENT_CACHE" "$RAYIDENT_CACHE" && exec "$@"'
    command = [
        "unshare",
        "-rm",
        "bash",
        "-c",
        script,
        "-",
        COMMAND,
        "fit",
        german[0],
        "-t",
        "y",
        *map(str, BRIEF_OPTIONS),
    ]
    environment = os.environ | {"RAYIDENT_CACHE": str(tmp_path / "cache")}
    outcome = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert outcome.returncode == 0 and "Compiling" not in outcome.stderr
