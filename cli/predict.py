"""rayident predict"""

from pathlib import Path
from typing import Annotated, Any

import typer

from .imports import do_without
from .models import ModelPath, OutFile, Rename, open_model, writing
from .options import Pick, with_settings


@with_settings
def predict(
    model: ModelPath,
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A file with the columns that the model needs, or -.")],
    out: OutFile = None,
    pick: Pick = None,
    rename: Rename = None,
    keep: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Columns to carry along; '*' for all.")] = None,
    probabilities: Annotated[bool, typer.Option("--probabilities", help="Add a column for each class.")] = False,
    initial: Annotated[
        str | None, typer.Option(metavar="Y[,Y]", help="The target's values before a free run, oldest first.")
    ] = None,
    **options: Any,
) -> None:
    """Write a prediction for each row of DATA: as CSV, or in the format that the name of --out asks for.

    Example: rayident predict runs/plant new.csv --keep time --out predicted.csv
    """
    do_without("scipy")  # Numba would load it
    from rayident.model.prediction_files import writer_for
    from rayident.model.streaming import predicted_blocks

    loaded, write = open_model(model, pick, rename), writer_for(out)
    with writing(out, [model, data]) as file:
        write(predicted_blocks(loaded, data, keep or (), probabilities, initial or (), options), file)
