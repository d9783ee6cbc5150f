"""Disturb a search on three `ray start` nodes, each in a network namespace of its own. Run it as root:

unshare --net --mount --pid --fork --mount-proc python -m tests.trials.namespaces
"""

import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from tests.clusters import Search, actors_among, essence, send, write_case
from tests.support import run

NODE_SCRIPT = Path(__file__).parents[2] / "deploy" / "ray-node.sh"
HEAD = "10.9.0.1:6379"
WITHOUT_AVX_512 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"}


def ip(command):
    subprocess.run(["ip", *command.split()], check=True)


def inside(number):
    return ["ip", "netns", "exec", f"node{number}"]


def build_network():
    Path("/run/netns").mkdir(exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "none", "/run/netns"], check=True)
    ip("link add switch up type bridge")
    for number in (1, 2, 3):
        ip(f"netns add node{number}")
        ip(f"link add cable{number} up master switch type veth peer name own netns node{number}")
        for command in (f"address add 10.9.0.{number}/24 dev own", "link set own up", "link set lo up"):
            ip(f"-n node{number} {command}")


def start_node(number, folder, **environment):
    """The other nodes cannot see the head's folder."""
    role = ["head", "--num-cpus=0"] if number == 1 else [HEAD, "--num-cpus=1"]
    hiding = [] if number == 1 else ["sh", "-c", f'mount -t tmpfs none {folder} && exec "$@"', "-"]
    options = [f"--node-ip-address=10.9.0.{number}", "--object-store-memory=100000000"]
    command = [*inside(number), *hiding, NODE_SCRIPT, *role, *options]
    node = psutil.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | environment)
    assert any("Ray runtime started" in line for line in node.stdout)
    return node


def family(node):
    return [node, *node.children(recursive=True)]


def main(folder):
    os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32), PYTHONUNBUFFERED="1")
    build_network()
    nodes = {number: start_node(number, folder) for number in (1, 2, 3)}
    arguments, rng = write_case(folder, evaluations=1_500_000, interval=1, timeout=10), np.random.default_rng(0)
    undisturbed = essence(json.loads(run(*arguments, "--engine", "threads", "--json", cwd=folder).stdout))

    def search(name, *command):
        return Search(command or [*arguments, "--address", HEAD, "--out", folder / name], folder / name, inside(1))

    def trial(name, disturb):
        with search(name) as first:
            first.wait_for_checkpoints(1)
            time.sleep(rng.uniform(0, 1))
            disturb(first)
            if name != "driver":
                assert essence(first.result()) == undisturbed and "Going back" in first.messages
        with search(name, "resume", folder / name) as second:
            assert essence(second.result()) == undisturbed
        print(f"{name}: the same result", flush=True)

    trial("actor", lambda _: send(signal.SIGKILL, actors_among(family(nodes[2]))))
    trial("driver", lambda search: search.process.kill())
    trial("node", lambda _: send(signal.SIGKILL, family(nodes[2])))
    nodes[2] = start_node(2, folder)
    trial("cut-off", lambda _: ip("link set cable3 down"))

    send(signal.SIGKILL, family(nodes[3]))
    ip("link set cable3 up")
    nodes[3] = start_node(3, folder, **WITHOUT_AVX_512)
    with search("mixed") as mixed:
        result = mixed.result()
    assert result["search"]["nodes"] == 2 and result["model"]["validation"]["r2"] > 0.99
    print("mixed CPUs: a good model")


if __name__ == "__main__":
    if os.getpid() != 1 or set(psutil.net_if_addrs()) - {"lo"}:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
