"""rayident show"""

from pathlib import Path
from typing import Annotated

import typer

from .options import AsJson, Pick


def show(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder.")],
    pick: Pick = None,
    as_json: AsJson = False,
) -> None:
    """Print a run's models or inputs, also while it is going.

    Example: rayident show runs/plant --pick 20
    """
    from rayident.runs.stored import load_result

    from .summary import print_result

    result = load_result(run)
    print_result(result if pick is None else result.model_copy(update={"model": result.pick(pick)}), as_json)
