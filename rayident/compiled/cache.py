"""Numba's decorators, with a disk cache that cannot go stale and is filled by one process at a time."""

import atexit
import contextlib
import functools
import hashlib
import logging
import os
import pickle
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from filelock import FileLock
from numba.core.codegen import get_host_cpu_features

from rayident.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba compiles a routine anew for each literal that it is called with, unless the number is passed through this.
integer = cast(Callable[[Any], int], np.int64)

CPU_FEATURES: str = get_host_cpu_features() if numba.config.CPU_FEATURES is None else numba.config.CPU_FEATURES
_PACKAGE = Path(__file__).resolve().parent.parent
_PACKAGES_WITH_KERNELS = ("compiled", "expression", "evolution", "problems")
_DAMAGE = (EOFError, pickle.UnpicklingError)  # what Numba raises for a file of its cache that was cut

log = logging.getLogger(__name__)


@functools.cache
def cache_folder() -> Path:
    """Numba only notices changes to a kernel's own file, so the folder is named after all that kernels depend on."""
    digest = hashlib.sha256(repr((sys.version, numba.__version__, numba.config.CPU_NAME, CPU_FEATURES)).encode())
    for package in _PACKAGES_WITH_KERNELS:
        for source in sorted((_PACKAGE / package).rglob("*.py")):
            digest.update(f"{source} {source.stat().st_mtime_ns}".encode() + source.read_bytes())
    root = Path(os.environ.get("RAYIDENT_CACHE") or platformdirs.user_cache_path("rayident"))
    folder = root / digest.hexdigest()[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        return _writable_copy(folder, error)
    return folder


def _writable_copy(folder: Path, error: OSError) -> Path:
    """Numba does not even read a cache that it cannot write to."""
    if not os.access(folder, os.R_OK | os.X_OK) or not any(folder.glob("*.done")):
        raise InputError(
            f"Compiled code cannot be kept in {folder.parent}: {error.strerror}. "
            "Set RAYIDENT_CACHE to a writable folder."
        ) from error
    copy = Path(tempfile.mkdtemp(prefix="rayident-kernels-"))
    atexit.register(shutil.rmtree, copy, ignore_errors=True)
    for file in filter(Path.is_file, folder.rglob("*")):
        (copy / file.relative_to(folder)).parent.mkdir(exist_ok=True)
        shutil.copyfile(file, copy / file.relative_to(folder))
    return copy


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    outer, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder())
    try:
        return cast(Function, numba.njit(function, cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True))
    finally:
        numba.config.CACHE_DIR = outer


def routine(function: Function) -> Function:
    """Compile a function that only kernels call.

    It counts no references, which would cost more than its work, so it must neither allocate nor return an array.
    """
    return cast(Function, numba.extending.register_jitable(error_model="numpy", _nrt=False)(function))


def compile_once(name: str, rehearse: Callable[[], object]) -> None:
    """Load the kernels that `rehearse` calls. The first process on a machine compiles them while the others wait."""
    done = cache_folder() / f"{name}.done"
    if done.exists():
        with contextlib.suppress(*_DAMAGE):
            rehearse()
            return
    log.warning("Compiling the %s for this machine. This happens only once.", name)
    with FileLock(cache_folder() / "lock"):
        try:
            rehearse()
        except _DAMAGE:
            for file in [*cache_folder().glob("*.done"), *cache_folder().rglob("*.nb[ic]")]:
                file.unlink()
            rehearse()
        done.touch()
