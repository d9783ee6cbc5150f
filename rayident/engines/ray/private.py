"""A Ray for one search: it listens on loopback only, needs a token, and contacts no other address."""

import logging
import os
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

from filelock import FileLock

from rayident.engines.ray import patches
from rayident.errors import RunError

_PREFIX = "rayident-"
_LONGEST_ROOT = 19  # Ray's socket paths leave 37 characters for the whole folder


@contextmanager
def private_ray(cpus: int) -> Iterator[None]:
    with (
        private_settings(),
        _scratch_folder() as folder,
        _mortal_group(),
        patches.without_monitors(),
        patches.watching_for_the_node(),
        patches.without_reports(),
    ):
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
            patches.reread_environment()
            with patches.without_api_server():
                yield
    finally:
        patches.reread_environment()


@contextmanager
def _mortal_group() -> Iterator[None]:
    """Start Ray's processes in a group that is killed when this process ends, however it ends."""
    guard = subprocess.Popen(["/bin/sh", "-c", "read _; kill -s KILL 0"], stdin=subprocess.PIPE, process_group=0)
    with guard, patches.in_process_group(guard.pid):
        yield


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
