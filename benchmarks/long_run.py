"""Memory, files and the cost of checkpoints over a long search on Ray."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.common import COMMAND, data_path, print_header, print_row

SETTLED_SHARE = 1 / 6


def folder_megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def measure(driver, run):
    """Private memory, so that other programs which share the same libraries do not move the figures."""
    family = driver.children(recursive=True)
    raylet = next(member for member in family if member.name() == "raylet")
    actors = [member for member in family if member.name().startswith("ray::Worker")]
    logs = Path(next(word for word in raylet.cmdline() if word.startswith("--temp_dir=")).split("=")[1])

    def own(members):
        return sum(memory.rss - memory.shared for memory in (member.memory_info() for member in members)) / 1e6

    return {
        "driver": own([driver]),
        "actors": own(actors),
        "object store": sum(map.rss for map in raylet.memory_maps() if "plasma" in map.path) / 1e6,
        "raylet": own([raylet]),
        "the rest of Ray": own(set(family) - {raylet, *actors}),
        "the run's folder": folder_megabytes(run),
        "Ray's logs": folder_megabytes(logs),
    }


def main(minutes=60):
    seconds, samples = 60 * float(minutes), []
    with tempfile.TemporaryDirectory() as folder:
        run, data = Path(folder, "run"), data_path("regression/chemical_1_tower.csv.gz")
        command = [COMMAND, "fit", data, "-t", "target", "--time-limit", f"{minutes}m", "--out", run, "--json"]
        with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as driver:
            next(line for line in driver.stderr if b"evaluations/s" in line)
            began, checkpoints = time.time(), set()
            for sample in range(1, 61):
                while time.time() < began + (seconds - 5) * sample / 60:
                    time.sleep(0.5)
                    checkpoints.update(path.stat().st_mtime for path in run.glob("checkpoint"))
                samples.append(measure(driver, run))
            search = json.loads(driver.communicate()[0])["search"]
    settled = samples[round(SETTLED_SHARE * len(samples)) - 1 :]
    print_header("MB", f"after {SETTLED_SHARE * float(minutes):g} minutes", "least", "most", "at the end")
    for name in samples[0]:
        sizes = [sample[name] for sample in settled]
        print_row(name, *(f"{size:.1f}" for size in (sizes[0], min(sizes), max(sizes), sizes[-1])))
    share = search["checkpoint_seconds"] / search["seconds"]
    print(f"\n{search['evaluations']:,} evaluations. Checkpoints took {share:.2%} of the time.")
    print(f"The longest time between two was {max(np.diff(sorted(checkpoints))):.1f} s.")


if __name__ == "__main__":
    main(*sys.argv[1:])
