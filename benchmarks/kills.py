"""Kill the driver, an actor or a node at a random moment, and compare the result with an undisturbed one."""

import json
import signal
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

import rayident
from benchmarks.common import print_header, print_row
from tests.clusters import NODE, Search, actors_among, cluster_of, essence, processes_of, send, write_case
from tests.support import run

INTERVAL, EVALUATIONS = 1.0, 400_000
VICTIMS = ("driver", "actor", "node")


def disturb(cluster, arguments, folder, victim, delay):
    """The result, and the seconds since the last checkpoint. None if the run ended before the kill."""
    with Search([*arguments, "--address", cluster.address, "--out", folder], folder) as search:
        search.wait_for("spent |")
        began = time.time()
        time.sleep(delay)
        if (folder / "result.json").exists() and json.loads((folder / "result.json").read_text())["finished"]:
            return None
        lost = time.time() - max(began, *(path.stat().st_mtime for path in folder.glob("checkpoint*")))
        if victim == "actor":
            send(signal.SIGKILL, actors_among(processes_of(cluster.members[0])))
        elif victim == "node":
            cluster.remove_node(cluster.members.pop(0), allow_graceful=False)
            cluster.members.append(cluster.add_node(num_cpus=1, **NODE))
        if victim != "driver":
            result = search.result()
            return (result, lost) if "Going back" in search.messages else None
    with Search(["resume", folder], folder) as search:
        return search.result(), lost


def longest_stretch(cluster, folder):
    """The most seconds of search that one checkpoint has to cover. Its age also counts the starting of workers."""
    ends, out = {}, folder / "undisturbed"

    def watch(progress):
        ends[(out / "checkpoint").stat().st_mtime_ns] = progress.seconds

    options = {"evaluations": 10 * EVALUATIONS, "islands": 4, "seed": 1, "address": cluster.address}
    rayident.fit(folder / "data.csv", "y", config=folder / "often.toml", out=out, watch=watch, **options)
    return max(np.diff([0, *ends.values()]))


def main(kills=100):
    rng, outcomes = np.random.default_rng(0), defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch, cluster_of(1, 1) as cluster:
        arguments = write_case(Path(scratch), evaluations=EVALUATIONS, interval=INTERVAL, timeout=60)
        undisturbed = json.loads(run(*arguments, "--engine", "threads", "--json", cwd=scratch).stdout)
        while (done := sum(map(len, outcomes.values()))) < int(kills):
            victim, delay = VICTIMS[done % len(VICTIMS)], rng.uniform(0, undisturbed["search"]["seconds"])
            if outcome := disturb(cluster, arguments, Path(tempfile.mkdtemp(dir=scratch)), victim, delay):
                outcomes[victim].append((essence(outcome[0]) == essence(undisturbed), outcome[1] / INTERVAL))
        print(f"The longest search between two checkpoints: {longest_stretch(cluster, Path(scratch)):.2f} s.\n")
    print_header("killed", "times", "identical results", "the oldest last checkpoint, in intervals")
    for victim, runs in outcomes.items():
        identical, lost = zip(*runs, strict=True)
        print_row(victim, len(runs), sum(identical), f"{max(lost):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
