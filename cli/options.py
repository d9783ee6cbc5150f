"""Options that several commands share, and those that are generated from the settings."""

import inspect
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from rayident.settings import Settings

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on standard output.")]
Pick = Annotated[
    int | None, typer.Option(metavar="SIZE", help="Take the run's best model of at most this size, not the chosen one.")
]
Data = Annotated[
    list[Path],
    typer.Argument(metavar="DATA...", help="Text, Excel, Parquet or Arrow files with the same columns, or -."),
]
Out = Annotated[Path | None, typer.Option(metavar="RUN", help="A new folder. Default: one under runs/.")]
Deadline = Annotated[
    str | None,
    typer.Option(
        metavar="WHEN",
        help="End and save by then, everything included: 2h, 17:30, 2030-01-31T17:30.",
        rich_help_panel="Budget",
    ),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Print the rows, inputs and settings, and stop.")]
Config = Annotated[
    Path | None, typer.Option(metavar="FILE.toml", help="A file with any of the settings. Options win over it.")
]


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command an option for each common setting, in place of its `**keywords`. `Settings` checks the values."""
    parameters = [p for p in inspect.signature(command).parameters.values() if p.kind is not p.VAR_KEYWORD]
    annotations = typing.get_type_hints(command, include_extras=True)
    for name, field in Settings.model_fields.items():
        extra = typing.cast(dict[str, Any], field.json_schema_extra)
        if extra and command.__name__ in extra["commands"]:
            flags = [f"--{name.replace('_', '-')}", *(["-t"] if name == "target" else [])]
            option = typer.Option(
                *flags, metavar=extra["metavar"], help=field.description, rich_help_panel=extra["group"]
            )
            kind: Any = list[str] | None if field.default == () else str | None
            annotations[name] = Annotated[kind, option]
            parameters.append(
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotations[name])
            )
    command.__dict__["__signature__"] = inspect.Signature(parameters)
    command.__annotations__ = annotations
    return command
