"""On real Ray with several nodes. Whatever happens to them, a fixed budget ends with the undisturbed model."""

import json
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

import rayident
from tests.clusters import NODE, Search, actors_among, cluster_of, essence, processes_of, send, write_case
from tests.support import run, wait_until


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    folder = tmp_path_factory.mktemp("case")
    arguments = write_case(folder, evaluations=1_000_000)
    return arguments, essence(json.loads(run(*arguments, "--engine", "threads", "--json", cwd=folder).stdout))


def on(cluster, arguments, run):
    return Search([*arguments, "--address", cluster.address, "--out", run], run)


def test_a_killed_actor_a_killed_node_and_a_node_that_joins(case, tmp_path):
    with cluster_of(1, 1) as cluster, on(cluster, case[0], tmp_path / "run") as search:
        search.wait_for_checkpoints(1)
        send(signal.SIGKILL, actors_among(processes_of(cluster.members[0])))
        search.wait_for("Going back to the last checkpoint, because a worker died")
        search.wait_for_checkpoints(2)
        cluster.remove_node(cluster.members[0], allow_graceful=False)
        search.wait_for("Going back", times=2)
        cluster.add_node(num_cpus=2, **NODE)
        result = search.result()
    assert essence(result) == case[1]
    assert (result["search"]["nodes"], result["search"]["workers"]) == (2, 3)


def test_a_hung_actor_and_a_node_that_is_cut_off(case, tmp_path):
    with cluster_of(1, 1) as cluster, on(cluster, case[0], tmp_path / "run") as search:
        search.wait_for_checkpoints(3)
        hung, silent = actors_among(processes_of(cluster.members[0])), processes_of(cluster.members[1])
        try:
            send(signal.SIGSTOP, hung)
            search.wait_for("a worker has not answered")
            search.wait_for_checkpoints(2)
            send(signal.SIGSTOP, silent)
            assert essence(search.result()) == case[1]
        finally:
            send(signal.SIGKILL, hung + silent)
    assert search.messages.count("Going back") == 2


def test_a_driver_that_is_killed_again_and_again(case, tmp_path):
    folder, rng = tmp_path / "run", np.random.default_rng(0)
    with cluster_of(1, 1) as cluster:
        with on(cluster, case[0], folder) as search:
            search.wait_for_checkpoints(0)
        for _ in range(2):
            with Search(["resume", folder], folder) as search:
                search.wait_for_checkpoints(rng.integers(1, 4))
    assert not rayident.load(folder).finished
    with Search(["resume", folder, "--engine", "threads", "--workers", 3], folder) as search:
        assert essence(search.result()) == case[1]


def test_runs_share_a_cluster_wait_for_it_and_give_up_on_it(case, tmp_path):
    endless = [*case[0], "--evaluations", 10**10]
    with cluster_of(2) as cluster, on(cluster, [*endless, "--workers", 1], tmp_path / "first") as first:
        first.wait_for_checkpoints(1)
        with on(cluster, endless, tmp_path / "second") as second:
            second.wait_for_checkpoints(1)
            with on(cluster, endless, tmp_path / "third") as third:
                third.wait_for("Waiting for a free CPU: all 2")
                first.process.terminate()
                assert first.process.wait(60) == 143
                second.process.kill()
                third.wait_for_checkpoints(1)

                def has_given_up():
                    send(signal.SIGKILL, actors_among(processes_of(cluster.members[0])))
                    return third.process.poll() is not None

                wait_until(has_given_up)
    assert third.process.returncode == 1 and "times in a row. Go on with: rayident resume" in third.messages


def test_a_node_with_another_rayident_is_named(case, tmp_path, monkeypatch):
    shutil.copytree(Path(rayident.__file__).parent, tmp_path / "other" / "rayident")
    (tmp_path / "other" / "rayident" / "newer.py").write_text("VERSION = 2")
    with cluster_of(1) as cluster:
        with monkeypatch.context() as patch:
            patch.setenv(
                "PYTHONPATH", str(tmp_path / "other"), prepend=os.pathsep if "PYTHONPATH" in os.environ else None
            )
            cluster.add_node(num_cpus=1, **NODE)
        outcome = run(*case[0], "--address", cluster.address, cwd=tmp_path)
        assert outcome.returncode == 2 and outcome.stderr.count("The node") == 1 and "has rayident" in outcome.stderr
    assert not (tmp_path / "runs").exists()


def test_a_table_that_does_not_fit_the_object_store_is_refused():
    x = np.random.default_rng(0).random((300, 100_000))
    data = {f"x{index}": column for index, column in enumerate(x)}
    with cluster_of(1) as cluster, pytest.raises(rayident.InputError, match=r"299 candidates need \d+ MB.* has 80 MB"):
        rayident.select(data, "x0", address=cluster.address)
