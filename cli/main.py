"""The `rayident` command."""

import gc
import logging
import os
import signal
import sys
from typing import Annotated, Any

import typer

import rayident

from . import export, fit, inspect, predict, refit, report, resume, score, select, show
from .imports import do_without
from .terminal import MessageHandler, tell

_BAD_INPUT, _FAILED = 2, 1

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
_COMMANDS: dict[str, list[Any]] = {
    "Search": [inspect.inspect, select.select, fit.fit, resume.resume],
    "Look at a run": [show.show, report.report],
    "Use a model": [predict.predict, score.score, refit.refit, export.export],
}
for panel, commands in _COMMANDS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"rayident {rayident.__version__}")
        raise typer.Exit


@app.callback()
def _rayident(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Turn a table of measurements into formulas."""


def main() -> None:
    do_without("pandas")  # Arrow would load it
    gc.set_threshold(50_000)  # imports make many objects and no garbage
    log = logging.getLogger("rayident")
    log.setLevel(logging.INFO)
    log.addHandler(MessageHandler())
    log.propagate = False
    try:
        app()
    except (rayident.InputError, rayident.RunError) as error:
        tell(f"Error: {error}")
        sys.exit(_BAD_INPUT if isinstance(error, rayident.InputError) else _FAILED)
    except MemoryError:
        tell("Error: There is not enough memory. Use fewer columns, or lower search_rows, --population or --workers.")
        sys.exit(_FAILED)
    except BrokenPipeError:
        os._exit(128 + signal.SIGPIPE)
    except OSError as error:
        tell(f"Error: {error}")
        sys.exit(_FAILED)
    finally:
        gc.freeze()  # or Python would go through all objects once more as it exits
