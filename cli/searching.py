"""What the commands that search have in common."""

import contextlib
import os
import signal
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import typer

from rayident.errors import Interrupted
from rayident.search.progress import Watcher
from rayident.settings import Command
from rayident.settings.durations import read_deadline
from rayident.settings.parsing import read_settings

from .terminal import tell

if TYPE_CHECKING:
    from rayident.runs.result import Result


class Request(NamedTuple):
    data: list[Path]
    out: Path | None
    config: Path | None
    deadline: str | None
    dry_run: bool
    as_json: bool
    options: dict[str, Any]


def start(command: Command, request: Request) -> None:
    settings, deadline = read_settings(request.options, request.config, engine="ray"), to_moment(request.deadline)
    from rayident import api
    from rayident.runs.folder import new_folder_name
    from rayident.runs.plan import Plan

    from .dry_run import print_plan

    if request.dry_run:
        print_plan(Plan.of(command, request.data, settings), request.as_json)
        return
    out = request.out or new_folder_name(request.data[0].name.split(".")[0])
    follow(lambda watch: api.start(command, request.data, settings, out, watch, deadline), request.as_json)


def to_moment(deadline: str | None) -> float | None:
    """A length of time counts from the start of the command."""
    import psutil

    return read_deadline(deadline, psutil.Process().create_time())


def follow(search: Callable[[Watcher], "Result"], as_json: bool) -> None:
    from rayident.runs.folder import resume_command

    from .live import watching
    from .summary import print_result

    _exit_on_a_second_signal()
    try:
        with watching() as watch:
            result = search(watch)
    except Interrupted as interruption:
        if interruption.result:
            with contextlib.suppress(OSError):  # the terminal may be gone
                print_result(interruption.result, as_json)
        tell(f"Interrupted. Go on with: {resume_command(interruption.run)}")
        raise typer.Exit(128 + interruption.signal) from None
    print_result(result, as_json)
    if not result.finished:
        tell(f"Stopped for the deadline. Go on with: {resume_command(result.run)}")


def _exit_on_a_second_signal() -> None:
    """A thread listens, since a handler would have to wait for a call into Ray that may never return."""
    received, sender = os.pipe()
    os.set_blocking(sender, False)
    signal.set_wakeup_fd(sender)

    def listen() -> None:
        numbers = (number for (number,) in iter(lambda: os.read(received, 1), b""))
        endings = (number for number in numbers if number in (signal.SIGINT, signal.SIGTERM))
        next(endings)
        os._exit(128 + next(endings))

    threading.Thread(target=listen, daemon=True).start()
