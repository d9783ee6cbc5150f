"""What the commands that search have in common."""

from pathlib import Path
from typing import Any, NamedTuple

import typer

from rayident.errors import Interrupted
from rayident.settings import Command, read_settings


class Request(NamedTuple):
    data: list[Path]
    out: Path | None
    config: Path | None
    dry_run: bool
    as_json: bool
    options: dict[str, Any]


def start(command: Command, request: Request) -> None:
    settings = read_settings(request.options, request.config, engine="ray")
    from rayident import pipeline
    from rayident.runs.folder import new_folder_name

    from .dry_run import print_plan
    from .live import watching
    from .summary import print_result

    plan = pipeline.plan(command, request.data, settings, request.out)
    if request.dry_run:
        print_plan(plan, request.as_json)
        return
    try:
        with watching() as watch:
            result = pipeline.run(plan, request.out or new_folder_name(request.data[0].name.split(".")[0]), watch)
    except Interrupted as interruption:
        print_result(interruption.result, request.as_json)
        raise typer.Exit(128 + interruption.signal) from None
    print_result(result, request.as_json)
