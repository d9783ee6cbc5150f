"""Real Ray clusters of several nodes on loopback, and searches to disturb on them."""

import contextlib
import json
import os
import signal
import subprocess

import numpy as np
import psutil

from rayident.engines.ray.private import private_settings
from tests.support import COMMAND, wait_until, write_csv

NODE = {"num_gpus": 0, "resources": {"TPU": 0}, "object_store_memory": 80_000_000}
# So that a dead node is noticed in seconds.
QUICK_CHECKS = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 500,
    "health_check_timeout_ms": 3000,
    "health_check_failure_threshold": 3,
}


@contextlib.contextmanager
def cluster_of(*cpus):
    """The head has no CPU, so that it never is the node that a test takes away."""
    with private_settings():
        from ray.cluster_utils import Cluster

        head = NODE | {"num_cpus": 0, "include_dashboard": False, "_system_config": QUICK_CHECKS}
        cluster = Cluster(initialize_head=True, head_node_args=head)
        try:
            cluster.members = [cluster.add_node(num_cpus=count, **NODE) for count in cpus]
            yield cluster
        finally:
            cluster.shutdown()


def processes_of(node):
    raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
    return [raylet, *raylet.children(recursive=True)]


def actors_among(processes):
    actors = []
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            if process.name().startswith("ray::Worker") and process.status() != psutil.STATUS_ZOMBIE:
                actors.append(process)
    return actors


def send(number, processes):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def write_case(folder, evaluations, interval=0.3, timeout=4):
    """The arguments of a fit that selects among 40 columns, slides its window, migrates, and checkpoints often."""
    x = np.random.default_rng(0).uniform(1, 3, (41, 2500))
    columns = {f"x{index}": column for index, column in enumerate(x[1:])}
    data = write_csv(folder / "data.csv", columns | {"y": x[1] * np.sin(x[2] * x[3]) + 0.1 * x[0]})
    settings = f"checkpoint_interval = {interval}\nworker_timeout = {timeout}\nmigration_interval = 3\n"
    (folder / "often.toml").write_text(settings)
    options = ("--evaluations", evaluations, "--islands", 4, "--seed", 1, "--config", folder / "often.toml")
    return ["fit", data, "-t", "y", *options]


def essence(result):
    """What must not depend on the machines, or on any disturbance."""
    counts = {name: result["search"][name] for name in ("evaluations", "duplicates", "rows_evaluated", "migrations")}
    return {
        name: value for name, value in result.items() if value and name not in ("run", "search", "data", "checksum")
    } | counts


class Search:
    """The command, running in the background."""

    def __init__(self, arguments, run, prefix=(), **options):
        self.run, self._messages = run, run.with_name(f"{run.name}-{os.urandom(4).hex()}.log")
        with self._messages.open("w") as messages:
            command = [*prefix, COMMAND, *map(str, arguments), "--json"]
            self.process = psutil.Popen(command, stdout=subprocess.PIPE, stderr=messages, text=True, **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        send(signal.SIGKILL, [self.process])
        self.process.wait()
        self.process.stdout.close()

    @property
    def messages(self):
        return self._messages.read_text()

    def wait_until(self, condition):
        wait_until(lambda: condition() or self.process.poll() is not None, seconds=150)
        assert self.process.poll() is None, f"the search has ended too soon: {self.messages}"

    def wait_for(self, words, times=1):
        self.wait_until(lambda: self.messages.count(words) >= times)

    def wait_for_checkpoints(self, count):
        seen = set()

        def has_enough():
            with contextlib.suppress(FileNotFoundError):
                seen.add((self.run / "checkpoint").stat().st_mtime_ns)
            return len(seen) > count

        self.wait_until(has_enough)

    def result(self):
        printed = self.process.communicate(timeout=300)[0]
        assert self.process.returncode == 0 and printed.startswith("{"), (printed[:1000], self.messages)
        return json.loads(printed)
