"""The nodes of a cluster, and which of them have the same rayident as the driver."""

import logging
from collections.abc import Callable
from typing import Any

import ray

from rayident.engines.ray.calls import answered
from rayident.errors import InputError

_NODE_LABEL = "ray.io/node-id"
_SECONDS_TO_ANSWER = 10

log = logging.getLogger(__name__)


class Nodes:
    def __init__(self, is_private: bool) -> None:
        self._own = _describer()()
        self._versions = {node["NodeID"]: self._own for node in ray.nodes() if is_private}
        if strangers := self._meet():
            raise InputError(f"{' '.join(strangers[:5])} Install the same rayident on all nodes.")

    def usable(self) -> dict[str, str]:
        """A selector for placing actors, which is empty if there is no place."""
        for stranger in self._meet():
            log.warning("%s It is not used.", stranger)
        ids = [node["NodeID"] for node in self._alike()]
        return {_NODE_LABEL: f"in({','.join(ids)})"} if ids else {}

    def total(self, resource: str) -> int:
        return int(sum(node["Resources"].get(resource, 0) for node in self._alike()))

    def smallest_store(self) -> int:
        return int(min(node["Resources"]["object_store_memory"] for node in ray.nodes() if node["Alive"]))

    def _alike(self) -> list[dict[str, Any]]:
        return [node for node in ray.nodes() if node["Alive"] and self._versions.get(node["NodeID"]) == self._own]

    def _meet(self) -> list[str]:
        """Ask the new nodes for their version, and complain of those that differ."""
        new = {
            node["NodeID"]: node
            for node in ray.nodes()
            if node["Alive"] and "CPU" in node["Resources"] and node["NodeID"] not in self._versions
        }
        ask: Any = ray.remote(_describer())
        calls = {key: ask.options(num_cpus=0, label_selector={_NODE_LABEL: key}).remote() for key in new}
        self._versions |= (versions := answered(calls, _SECONDS_TO_ANSWER))
        return [
            f"The node {new[key]['NodeManagerHostname']} ({new[key]['NodeManagerAddress']}) has {version}, "
            f"but this machine has {self._own}."
            for key, version in versions.items()
            if version != self._own
        ]


def _describer() -> Callable[[], str]:
    """A nested function travels with its code, so it also runs where rayident is missing."""

    def describe() -> str:
        import hashlib
        import importlib.metadata
        import importlib.util
        from pathlib import Path

        try:
            version, spec = importlib.metadata.version("rayident"), importlib.util.find_spec("rayident")
            package = Path(str(spec and spec.origin)).parent
        except ImportError:
            return "no rayident"
        sources = sorted(path for path in package.rglob("*.py") if path.parent.name != "cli")
        return f"rayident {version} (code {hashlib.sha256(b''.join(map(Path.read_bytes, sources))).hexdigest()[:8]})"

    return describe
