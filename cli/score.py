"""rayident score"""

from pathlib import Path
from typing import Annotated

import typer

from rayident.errors import InputError

from .options import AsJson, Pick


def score(
    paths: Annotated[
        list[Path], typer.Argument(metavar="[MODEL] DATA", help="A run's folder or a model.json, and a data file.")
    ],
    formula: Annotated[str | None, typer.Option(metavar="TEXT", help="A typed formula, in place of MODEL.")] = None,
    target: Annotated[
        str | None, typer.Option("--target", "-t", metavar="NAME", help="The measured column. Default: the model's.")
    ] = None,
    pick: Pick = None,
    as_json: AsJson = False,
) -> None:
    """Print a model's errors on DATA."""
    from rayident.models.model import Model
    from rayident.models.scores import ClassErrors
    from rayident.runs.folder import load_model

    from .summary import print_classes, print_errors

    if len(paths) != (2 if formula is None else 1) or (formula is not None and pick is not None):
        raise InputError("Give MODEL and DATA, or else --formula and DATA without --pick.")
    model = load_model(paths[0], pick) if formula is None else Model(formula=formula)
    errors = model.score(paths[-1], target)
    if as_json:
        print(errors.model_dump_json(indent=2))
        return
    print_errors({paths[-1].name: errors})
    if isinstance(errors, ClassErrors):
        print_classes(errors, "in these rows")
