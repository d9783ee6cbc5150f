"""Options that several commands share, and those that are generated from the settings."""

import functools
import inspect
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from rayident.errors import InputError, listing
from rayident.settings import Settings

_GROUPS_GIVEN_ONCE = ("Data", "Reading", "Time")
_LISTS_IN_ONE_VALUE = ("operators", "costs", "nesting", "bounds", "mistake_costs", "false_alarms")

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on standard output.")]
Pick = Annotated[
    str | None,
    typer.Option(metavar="SIZE|linear", help="Take the run's best model of at most this size, or its linear model."),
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
    given_once = []
    for name, field in Settings.model_fields.items():
        extra = typing.cast(dict[str, Any], field.json_schema_extra)
        if extra and command.__name__ in extra["commands"]:
            flags = [f"--{name.replace('_', '-')}", *(["-t"] if name == "target" else [])]
            option = typer.Option(
                *flags, metavar=extra["metavar"] or None, help=field.description, rich_help_panel=extra["group"]
            )
            if field.default != () and (extra["group"] in _GROUPS_GIVEN_ONCE or name in _LISTS_IN_ONE_VALUE):
                given_once.append(name)
            kind: Any = list[str] | None if field.default == () or name in given_once else str | None
            annotations[name] = Annotated[bool | None if field.annotation is bool else kind, option]
            parameters.append(
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotations[name])
            )

    @functools.wraps(command)
    def checked(**options: Any) -> None:
        command(**options | {name: only_one(name, options[name]) for name in given_once})

    checked.__dict__["__signature__"] = inspect.Signature(parameters)
    checked.__annotations__ = annotations
    return checked


def only_one(name: str, values: list[str] | None) -> str | None:
    """The last of several would win silently, where the user has meant them all."""
    if values and len(set(values)) > 1:
        raise InputError(f"--{name.replace('_', '-')} is given as {listing(values)}, but can only be given once.")
    return values[0] if values else None
