"""The `rayident` command."""

import logging
import sys
from typing import Annotated

import typer

import rayident

from . import fit, predict, resume, score, select, show
from .terminal import MessageHandler, tell

_BAD_INPUT, _FAILED = 2, 1

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (fit.fit, select.select, resume.resume, show.show, predict.predict, score.score):
    app.command()(command)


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
    except OSError as error:
        tell(f"Error: {error}")
        sys.exit(_FAILED)
