"""A Ray for one search: it listens on loopback only, needs a token, and contacts no other address."""

import importlib
import logging
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from unittest import mock

from filelock import FileLock

from rayident.errors import RunError

_PREFIX = "rayident-"
_LOOKS, _SECONDS_BETWEEN_LOOKS = 200, 0.025
_LONGEST_ROOT = 19  # Ray's socket paths leave 37 characters for the whole folder


@contextmanager
def private_ray(cpus: int) -> Iterator[None]:
    with private_settings(), _scratch_folder() as folder, _mortal_group(), _without_delays(), without_reports():
        import ray

        try:
            # The explicit counts skip the detection of accelerators, which can ask a cloud's metadata address.
            ray.init(
                address="local",
                include_dashboard=False,
                num_cpus=cpus,
                num_gpus=0,
                resources={"TPU": 0},
                _temp_dir=str(folder),
                logging_level=logging.ERROR,
                log_to_driver=False,
            )
        except Exception as error:
            ray.shutdown()
            raise RunError(f"Ray did not start: {error}. Try --engine threads.") from error
        try:
            yield
        finally:
            ray.shutdown(wait_for_processes=True)


def without_reports() -> AbstractContextManager[object]:
    """From within its `init` on, Ray would report lost nodes on standard output, whatever `log_to_driver` says."""
    return mock.patch("ray._private.worker.print_to_stdstream", lambda *_, **__: None)


@contextmanager
def private_settings() -> Iterator[None]:
    """Make every Ray that starts inside private, and put the process's own settings back afterwards."""
    environment = {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # binds to loopback on Linux too
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "",
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
        "RAY_process_group_cleanup_enabled": "0",  # keeps the workers in the group that dies with this process
        "RAY_ROTATION_MAX_BYTES": "5000000",  # of each log file
        "RAY_ROTATION_BACKUP_COUNT": "1",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }
    try:
        with mock.patch.dict(os.environ, environment):
            _reread_environment()
            # The API server asks three clouds' metadata addresses where it is, even with the dashboard off.
            with mock.patch("ray._private.node.Node.start_api_server", lambda *_, **__: None):
                yield
    finally:
        _reread_environment()


@contextmanager
def _mortal_group() -> Iterator[None]:
    """Start Ray's processes in a group that is killed when this process ends, however it ends.

    Ray's own fate sharing misses the raylet's agents, which then spend a minute trying to report its death.
    """
    from ray._private import utils

    share_fate: Callable[[], None] = utils.set_kill_on_parent_death_linux
    with subprocess.Popen(["/bin/sh", "-c", "read _; kill -s KILL 0"], stdin=subprocess.PIPE, process_group=0) as guard:

        def join_group() -> None:
            share_fate()
            os.setpgid(0, guard.pid)

        with mock.patch.object(utils, "set_kill_on_parent_death_linux", join_group):
            yield


@contextmanager
def _without_delays() -> Iterator[None]:
    """Spare a short run the seconds that Ray spends on what only a lasting cluster needs."""
    from ray._private.node import Node

    start: Callable[[Node], None] = Node.start_ray_processes

    def start_and_watch(node: Node) -> None:
        """Ray itself looks for its node only once a second. It takes over if that is slow to come."""
        start(node)
        for _ in range(_LOOKS):
            if node.get_gcs_client().get_all_node_info():
                return
            time.sleep(_SECONDS_BETWEEN_LOOKS)

    with mock.patch.multiple(
        Node,
        start_monitor=lambda _: None,  # the autoscaler
        start_log_monitor=lambda _: None,
        start_ray_processes=start_and_watch,
        _kill_process_type=_at_once(Node._kill_process_type),
    ):
        yield


def _at_once(kill: Callable[..., None]) -> Callable[..., None]:
    return lambda *arguments, **options: kill(*arguments, **options | {"allow_graceful": False})


def _reread_environment() -> None:
    """Ray reads these variables once, which may have been before they changed."""
    if "ray" in sys.modules:
        from ray._private import ray_constants
        from ray._raylet import AuthenticationTokenLoader

        importlib.reload(ray_constants)
        AuthenticationTokenLoader.instance().reset_cache()


@contextmanager
def _scratch_folder() -> Iterator[Path]:
    """A folder that is locked while in use, so that the next run can tell one that a killed run left behind."""
    root = Path(tempfile.gettempdir() if len(tempfile.gettempdir()) <= _LONGEST_ROOT else "/tmp")
    for used in root.glob(f"{_PREFIX}{'?' * 8}/session_latest"):
        with suppress(OSError):  # it is in use, or gone already
            if used.parent.lstat().st_uid == os.getuid():
                with FileLock(used.with_name("lock"), blocking=False):
                    shutil.rmtree(used.parent)
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, dir=root, ignore_cleanup_errors=True) as folder,
        FileLock(Path(folder) / "lock"),
    ):
        yield Path(folder)
