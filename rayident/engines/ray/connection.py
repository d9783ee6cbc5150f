"""Connect to the user's Ray cluster, or to a private Ray, for the length of a search."""

import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

from rayident.engines.ray.patches import without_reports
from rayident.engines.ray.private import private_ray
from rayident.errors import InputError

_SECONDS_TO_ANSWER = 5


@contextmanager
def connected(address: str | None, cpus: int) -> Iterator[bool]:
    """True for a private Ray. A program that has connected to Ray itself keeps its connection."""
    with ExitStack() as stack:
        is_private = False
        if not ("ray" in sys.modules and sys.modules["ray"].is_initialized()):
            address = address or os.environ.get("RAY_ADDRESS") or "local"
            handler = signal.getsignal(signal.SIGTERM)
            stack.enter_context(private_ray(cpus) if (is_private := address == "local") else _cluster(address))
            if handler is not None and threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGTERM, handler)  # ray.init has replaced it
        yield is_private


@contextmanager
def _cluster(address: str) -> Iterator[None]:
    if address != "auto":
        _check_reachable(address)
    import ray

    with without_reports():
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
            ray.shutdown()
            reason = " ".join(str(error).split())[:400]
            raise InputError(f"Cannot join the Ray cluster at {address}: {reason}") from None
        try:
            yield
        finally:
            ray.shutdown()


def _check_reachable(address: str) -> None:
    """Ray itself would keep trying for minutes."""
    try:
        place = urlsplit(f"//{address}")
        if "://" in address or not place.hostname or not place.port:
            raise ValueError(address)
        socket.create_connection((place.hostname, place.port), _SECONDS_TO_ANSWER).close()
    except ValueError:
        raise InputError(
            f"The Ray address {address!r} must be the head's HOST:PORT, or auto. Run rayident on a node of the cluster."
        ) from None
    except OSError as error:
        raise InputError(
            f"The Ray cluster at {address} cannot be reached: {error.strerror or error}. Check --address and "
            "RAY_ADDRESS, or leave both out to run on this machine."
        ) from None
