import datetime
import errno
import json
import shutil
import signal
import time

import numpy as np
import pyarrow.csv
import pyarrow.parquet
import pytest

import rayident
from rayident.runs import checkpointer, files
from rayident.settings.durations import read_deadline
from tests.clusters import Search, essence, write_case
from tests.support import process, run, write_csv

OFTEN = {"seed": 1, "checkpoint_interval": 1e-9, "migration_interval": 3}


def wide():
    x = np.random.default_rng(0).normal(size=(41, 2200))
    return {f"x{index}": column for index, column in enumerate(x[1:])} | {
        "y": x[1] * x[2] + x[3] + 0.3 * x[0],
        "w": 1.0 * (abs(x[0]) < 0.4),
    }


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_csv(tmp_path_factory.mktemp("data") / "data.csv", process(2500))


def with_copies(search, source, folder, **settings):
    """The result, and copies of the run's folder as a kill at each barrier would have left it."""
    copies = []

    def copy(_):
        copies.append(shutil.copytree(folder / "run", folder / f"copy-{len(copies)}"))

    return search(source, out=folder / "run", watch=copy, **{"target": "y"} | OFTEN | settings).model_dump(), copies


@pytest.mark.parametrize(
    ("search", "settings"),
    [
        (rayident.fit, {"evaluations": 60_000, "islands": 3}),
        (rayident.fit, {"evaluations": 40_000, "inputs": "x0,x1,x2,x3", "weights": "w"}),
        (rayident.fit, {"evaluations": 30_000, "inputs": "x0,x1,x2", "target_lags": 1}),
        (rayident.fit, {"evaluations": 90_000, "inputs": "x0,x1,x2,x3", "search_rows": 100, "islands": 20}),
        (rayident.fit, {"evaluations": 40_000, "inputs": "x0,x1,x2", "target": "y > 0", "folds": 4}),
        (rayident.fit, {"evaluations": 40_000, "inputs": "x0,x1,x2", "target": "y > 0", "folds": 4, "form": "rules"}),
        (rayident.select, {"evaluations": 300}),
        (rayident.select, {"inputs": "x?", "exhaustive_candidates": 10, "search_rows": 200, "workers": 1}),
    ],
    ids=["fit", "laws", "free run", "vote", "classes", "rules", "select", "exhaustive"],
)
def test_from_any_barrier_a_run_ends_as_it_would_have(tmp_path, search, settings):
    undisturbed, copies = with_copies(search, wide(), tmp_path, **settings)
    assert len(copies) > 4
    for turn, copy in enumerate([*copies[1:4], *copies[4 :: len(copies) // 4], copies[-1]]):
        assert essence(rayident.resume(copy, wide(), workers=1 + turn % 3).model_dump()) == essence(undisturbed)


@pytest.mark.parametrize(
    "damage",
    [lambda whole: whole[:-1], lambda whole: b"", lambda whole: whole[:999] + bytes([whole[999] ^ 1]) + whole[1000:]],
    ids=["truncated", "empty", "altered"],
)
def test_a_damaged_checkpoint_falls_back_to_the_previous_one(data, tmp_path, caplog, damage):
    undisturbed, copies = with_copies(rayident.fit, data, tmp_path, evaluations=20_000)
    for copy, names in [(copies[-1], ["checkpoint"]), (copies[-2], ["checkpoint", "checkpoint.previous"])]:
        for name in names:
            (copy / name).write_bytes(damage((copy / name).read_bytes()))
    assert essence(rayident.resume(copies[-1]).model_dump()) == essence(undisturbed)
    assert "Going on from the one before" in caplog.text
    with pytest.raises(rayident.InputError, match="no checkpoint that is whole"):
        rayident.resume(copies[-2])


def test_a_kill_in_the_middle_of_a_checkpoint(data, tmp_path, monkeypatch):
    """Before each step of writing one, the folder is copied as a kill would leave it."""
    copies = []

    def copying(step):
        def copy_first(*arguments):
            copies.append(shutil.copytree(tmp_path / "run", tmp_path / f"copy-{len(copies)}"))
            return step(*arguments)

        return copy_first

    with monkeypatch.context() as patch:
        patch.setattr(files, "_sync", copying(files._sync))
        patch.setattr(files.Path, "replace", copying(files.Path.replace))
        undisturbed = rayident.fit(data, "y", out=tmp_path / "run", evaluations=5_000, **OFTEN).model_dump()
    torn = [copy for copy in copies[2:] if any(copy.glob(".checkpoint.*"))][:3]
    assert [(copy / "checkpoint").exists() for copy in torn] == [True, True, False]
    for copy in torn:
        assert essence(rayident.resume(copy).model_dump()) == essence(undisturbed) and not any(copy.glob(".*"))
    assert essence(rayident.fit(data, "y", out=copies[0], evaluations=5_000, **OFTEN).model_dump()) == essence(
        undisturbed
    )


def test_a_full_disk_spares_the_last_checkpoint(data, tmp_path, monkeypatch, caplog):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(rayident.RunError, match=r"No space left.*resume.*It found"):

        def fill_disk(progress):
            if progress.evaluations > 5_000:
                patch.setattr(files, "_sync", fail)

        rayident.fit(data, "y", out=tmp_path / "run", watch=fill_disk, evaluations=20_000, **OFTEN)
    assert [record.name for record in caplog.records if "No space left" in record.message] == [checkpointer.__name__]
    undisturbed = rayident.fit(data, "y", evaluations=20_000, **OFTEN)
    assert essence(rayident.resume(tmp_path / "run").model_dump()) == essence(undisturbed.model_dump())


def test_only_extra_budget_extends_a_finished_run(data, tmp_path):
    first = rayident.fit(data, "y", out=tmp_path, evaluations=5_000, seed=1)
    assert rayident.resume(tmp_path).model_dump() == first.model_dump()
    second = rayident.resume(tmp_path, extra_evaluations=20_000)
    assert second.search.evaluations == 25_000 and second.search.seconds > first.search.seconds
    third = rayident.resume(tmp_path, extra_time="1s")
    assert third.stopped_by == "time" and third.search.evaluations > 25_000
    assert rayident.load(tmp_path).model_dump() == third.model_dump()


def test_a_resumed_run_gets_no_fresh_time(data, tmp_path):
    copy = with_copies(rayident.fit, data, tmp_path, time_limit=2)[1][-1]
    times = []
    assert rayident.resume(copy, watch=lambda progress: times.append(progress.seconds)).stopped_by == "time"
    assert len(times) <= 2 or times[0] > 1


def test_the_data_may_move_but_not_change(data, tmp_path):
    source = shutil.copy(data, tmp_path / "old.csv")
    undisturbed, copies = with_copies(rayident.fit, source, tmp_path, evaluations=10_000)
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(source), tmp_path / "new.parquet")
    source.unlink()
    changed = process(2500)
    changed["b"][7] += 1e-9
    for place, complaint in [(None, "no longer at .*old.csv"), (changed, "differ .* in 'b'\\.")]:
        with pytest.raises(rayident.InputError, match=complaint):
            rayident.resume(copies[-1], place)
    outcome = run("resume", copies[-1], "--data", tmp_path / "new.parquet", "--json")
    assert [model["formula"] for model in json.loads(outcome.stdout)["front"]] == [
        m["formula"] for m in undisturbed["front"]
    ]


def test_a_run_that_is_going_can_be_read_but_not_resumed_and_a_signal_saves_it(tmp_path):
    folder = tmp_path / "run"
    arguments = [*write_case(tmp_path, 10**10), "--select", "off", "--engine", "threads", "--out", folder]
    with Search(arguments, folder) as search:
        search.wait_until((folder / "result.json").exists)
        assert "It is still going" in run("show", folder).stdout
        assert run("predict", folder, tmp_path / "data.csv").stdout.count("\n") == 2501
        refusal = run("resume", folder)
        assert refusal.returncode == 2 and "Another process holds" in refusal.stderr
        search.process.send_signal(signal.SIGINT)
        printed = json.loads(search.process.communicate()[0])
    assert (search.process.returncode, printed["stopped_by"], printed["finished"]) == (130, "interrupt", False)
    assert printed["model"] and f"rayident resume {folder}" in search.messages


def test_a_second_signal_ends_the_command_at_once(tmp_path):
    folder = tmp_path / "run"
    with Search([*write_case(tmp_path, 10**10), "--out", folder], folder) as search:
        search.wait_for_checkpoints(1)
        workers = search.process.children(recursive=True)[1:]
        for worker in workers:
            worker.suspend()
        for _ in range(2):
            time.sleep(0.7)
            search.process.send_signal(signal.SIGINT)
        assert search.process.wait(20) == 130


def test_a_deadline_leaves_the_rest_of_the_budget(data, tmp_path):
    result = rayident.fit(data, "y", out=tmp_path, time_limit="1h", deadline="4s")
    assert (result.stopped_by, result.finished) == ("time", False) and result.model.train.r2 > 0.9


def test_ways_to_write_a_deadline():
    soon = datetime.datetime.now().replace(microsecond=0) + datetime.timedelta(hours=1)
    for text in (soon, soon.isoformat(), f"{soon:%H:%M:%S}", int(soon.timestamp()), "1h"):
        assert read_deadline(text) == pytest.approx(soon.timestamp(), abs=60)
    for text, complaint in [("2001-01-01", "has passed"), ("25:00", "cannot be"), ("soon", "cannot be")]:
        with pytest.raises(rayident.InputError, match=complaint):
            read_deadline(text)
