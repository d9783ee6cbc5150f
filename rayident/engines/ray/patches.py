"""All that rayident changes inside Ray, for want of a public way. tests/engines/test_patches.py guards each."""

import importlib
import os
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any
from unittest import mock

Patch = AbstractContextManager[object]

_LOOKS, _SECONDS_BETWEEN_LOOKS = 200, 0.025  # after those 5 s, Ray's own slower waiting takes over


def without_api_server() -> Patch:
    """Privacy: it asks three clouds' metadata addresses where it is, even with the dashboard off."""
    return mock.patch("ray._private.node.Node.start_api_server", _do_nothing)


def without_reports() -> Patch:
    """Clean output: Ray would report lost nodes on standard output, whatever `log_to_driver` says."""
    return mock.patch("ray._private.worker.print_to_stdstream", _do_nothing)


def in_process_group(group: int) -> Patch:
    """Clean-up: Ray's own fate sharing leaves the raylet's agents, which try for a minute to report its death."""
    from ray._private import utils

    share_fate: Callable[[], None] = utils.set_kill_on_parent_death_linux

    def join_group() -> None:
        share_fate()
        os.setpgid(0, group)

    return mock.patch.object(utils, "set_kill_on_parent_death_linux", join_group)


def without_monitors() -> Patch:
    """Clean-up: the autoscaler and the log monitor have no work here, and would hold up the end for a second."""
    return mock.patch.multiple("ray._private.node.Node", start_monitor=_do_nothing, start_log_monitor=_do_nothing)


def watching_for_the_node() -> Patch:
    """Speed: Ray looks for its new node only once a second, which would add a tenth to a short run."""
    from ray._private.node import Node

    start: Callable[[Node], None] = Node.start_ray_processes

    def start_and_watch(node: Node) -> None:
        start(node)
        for _ in range(_LOOKS):
            if node.get_gcs_client().get_all_node_info():
                return
            time.sleep(_SECONDS_BETWEEN_LOOKS)

    return mock.patch.object(Node, "start_ray_processes", start_and_watch)


def reread_environment() -> None:
    """Privacy: Ray reads its address rules and its token once, which may have been before they were set."""
    if "ray" in sys.modules:
        from ray._private import ray_constants
        from ray._raylet import AuthenticationTokenLoader

        importlib.reload(ray_constants)
        AuthenticationTokenLoader.instance().reset_cache()


def _do_nothing(*_: Any, **__: Any) -> None:
    pass
