"""rayident export"""

import sys
from typing import Annotated

import typer

from rayident.errors import InputError

from .models import ModelPath, OutFile, Rename, open_model, writing
from .options import Pick


def export(
    model: ModelPath,
    to: Annotated[str, typer.Option(metavar="FORMAT", help="python, c, latex, excel or onnx.")],
    out: OutFile = None,
    pick: Pick = None,
    rename: Rename = None,
    name: Annotated[str, typer.Option(metavar="PREFIX", help="For the names in C.")] = "",
    single: Annotated[bool, typer.Option("--single", help="C in single precision, with its deviation.")] = False,
) -> None:
    """Write a model for another program.

    Example: rayident export runs/plant --to c --name nox --out nox.c
    """
    content = open_model(model, pick, rename).export(to, name, single)
    if isinstance(content, bytes) and not out and sys.stdout and sys.stdout.isatty():
        raise InputError(f"The format {to} is not text. Give --out FILE.")
    with writing(out, [model]) as file:
        file.write(content if isinstance(content, bytes) else content.encode())
