"""On real Ray, started as the product starts it."""

import contextlib
import ipaddress
import json
import os
import select
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pytest

import rayident
from rayident.engines.engine import open_engine
from rayident.engines.interrupts import Interrupts
from rayident.engines.ray.private import private_settings
from rayident.errors import WorkersLost
from rayident.settings import Settings
from tests.clusters import Search, cluster_of
from tests.support import COMMAND, process, run, wait_until, write_csv

SEARCH = {"evaluations": 150_000, "islands": 3, "seed": 5, "migration_interval": 2}


def test_the_same_model_on_any_engine_and_number_of_workers():
    environment = dict(os.environ)
    results = [
        rayident.fit(process(3000), "y", engine=engine, workers=workers, **SEARCH)
        for engine, workers in [("threads", 1), ("threads", 3), ("ray", 1), ("ray", 2)]
    ]
    assert [result.search.workers for result in results] == [1, 3, 1, 2]
    assert results[0].search.migrations and results[0].search.shifts
    for result in results[1:]:
        assert result.model_dump(exclude={"search"}) == results[0].model_dump(exclude={"search"})
    assert {name for name in os.environ if name.startswith("RAY_AUTH")} <= set(environment)


@pytest.mark.parametrize("form", ["formula", "rules"])
def test_the_same_classifier_on_either_engine(form):
    options = {"form": form, "evaluations": 20_000, "seed": 5}
    threads, on_ray = (
        rayident.fit(process(), "a > b", **options, **how) for how in ({"workers": 1}, {"engine": "ray"})
    )
    assert threads.model_dump(exclude={"search"}) == on_ray.model_dump(exclude={"search"})


def test_the_same_selection_on_either_engine():
    x = np.random.default_rng(0).normal(size=(300, 2500))
    data = {f"x{index}": column for index, column in enumerate(x[1:])} | {"y": x[1] * x[2] + x[3] + x[0]}
    options = {"seed": 1, "evaluations": 300, "migration_interval": 2}
    threads, on_ray = (rayident.select(data, "y", **options, **how) for how in ({"workers": 1}, {"engine": "ray"}))
    assert threads.selection == on_ray.selection and on_ray.selection.inputs == ["x0", "x1", "x2"]
    assert on_ray.search.shifts and on_ray.search.migrations


def test_actors_map_the_table_and_report_their_failures():
    def mapping_of(table, _):
        address = table["x"].chunk(0).buffers()[1].address
        for line in Path("/proc/self/maps").read_text().splitlines():
            start, stop = (int(end, 16) for end in line.split()[0].split("-"))
            if start <= address < stop:
                return line.split()[1][-1], "plasma" in line
        return None

    with (
        open_engine(Settings(engine="ray", workers=2), Interrupts()) as engine,
        engine.workers(2, lambda table: table, pa.table({"x": np.arange(1e6)})) as workers,
    ):
        assert workers.call(mapping_of, [None, None]) == [("s", True)] * 2
        with pytest.raises(rayident.RunError, match="division by zero"):
            workers.call(lambda _, number: 1 / number, [1, 0])


def test_after_running_out_of_memory_there_is_one_worker_fewer():
    table = pa.table({"x": [1.0]})
    with open_engine(Settings(engine="ray", workers=2), Interrupts()) as engine:
        with pytest.raises(WorkersLost, match="out of memory"), engine.workers(2, len, table) as workers:
            workers.call(lambda _, size: np.ones(size), [1, 2**55])
        with engine.workers(2, len, table) as workers:
            assert workers.call(lambda rows, _: rows, [None] * workers.workers) == [1]


@contextlib.contextmanager
def long_search(folder):
    data = write_csv(folder / "data.csv", process(3000))
    arguments = [COMMAND, "fit", data, "-t", "y", "--time-limit", "5m", "--out", folder / "run", "--json"]
    with psutil.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as driver:
        try:
            assert any("evaluations/s" in line for line in driver.stderr)
            yield driver, driver.children(recursive=True)
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                driver.kill()


def is_gone(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


def scratch_folder(family):
    option = next(word for member in family for word in member.cmdline() if word.startswith("--temp_dir="))
    return Path(option.removeprefix("--temp_dir="))


def test_the_private_ray_is_private_and_dies_with_the_command(tmp_path):
    with long_search(tmp_path) as (driver, family):
        assert not [member for member in family if any("dashboard/dashboard.py" in word for word in member.cmdline())]
        sockets = [link for member in (driver, *family) for link in member.net_connections("inet")]
        assert sum(link.status == psutil.CONN_LISTEN for link in sockets) >= 3
        for end in (end for link in sockets for end in (link.laddr, link.raddr) if end):
            assert ipaddress.ip_address(end.ip.removeprefix("::ffff:")).is_loopback

        address = next(word for member in family for word in member.cmdline() if word.startswith("--gcs-address="))
        stranger = os.environ | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": "wrong", "HOME": str(tmp_path)}
        client = f"ray._raylet.GcsClient({address.split('=')[1]!r}, cluster_id='{'1' * 56}')"
        probe = f"import ray; {client}.get_all_node_info(5)"
        refusal = subprocess.run(
            [sys.executable, "-c", probe], env=stranger, capture_output=True, text=True, timeout=60
        )
        assert "Authentication" in refusal.stderr
        left_behind = scratch_folder(family)
    wait_until(lambda: all(map(is_gone, family)), seconds=30)  # Ray's agents alone would stay for a minute

    assert left_behind.exists()
    assert run("fit", tmp_path / "data.csv", "-t", "y", "--evaluations", 1000, cwd=tmp_path).returncode == 0
    assert not left_behind.exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_run_and_leaves_nothing_behind(tmp_path, number):
    with long_search(tmp_path) as (driver, family):
        scratch = scratch_folder(family)
        driver.send_signal(number)
        printed = json.loads(driver.communicate(timeout=60)[0])
        assert driver.returncode == 128 + number
    assert printed["stopped_by"] == rayident.load(tmp_path / "run").stopped_by == "interrupt"
    assert not scratch.exists()
    wait_until(lambda: all(map(is_gone, family)))


def test_an_existing_cluster_is_used_and_left_running(tmp_path):
    data = write_csv(tmp_path / "data.csv", process(3000))
    with private_settings():
        from ray.cluster_utils import Cluster

        node = {"num_cpus": 2, "num_gpus": 0, "resources": {"TPU": 0}, "include_dashboard": False}
        cluster = Cluster(initialize_head=True, head_node_args=node)
        try:
            arguments = ["fit", data, "-t", "y", "--evaluations", 20_000, "--seed", 1, "--workers", 50, "--json"]
            by_option = run(*arguments, "--address", cluster.address, cwd=tmp_path)
            by_variable = run(*arguments, env=os.environ | {"RAY_ADDRESS": cluster.address}, cwd=tmp_path)
        finally:
            cluster.shutdown()
    for outcome in (by_option, by_variable):
        assert json.loads(outcome.stdout)["search"]["workers"] == 2


def test_what_a_cluster_reports_stays_out_of_the_output(tmp_path):
    data = write_csv(tmp_path / "data.csv", process())
    with cluster_of(1) as cluster:
        from ray._private.utils import publish_error_to_driver

        arguments = ["fit", data, "-t", "y", "--evaluations", 1000, "--address", cluster.address]
        with Search([*arguments, "--out", tmp_path / "run"], tmp_path / "run") as search:
            while not select.select([search.process.stdout], [], [], 0.005)[0]:
                publish_error_to_driver("node_removed", "A node is dead.", cluster.head_node.get_gcs_client())
            assert search.result()["finished"]


def test_an_unreachable_cluster_is_refused(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(rayident.InputError, match="cannot be reached: Connection refused"):
            rayident.fit(process(), "y", address=f"127.0.0.1:{unused.getsockname()[1]}", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
