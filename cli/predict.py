"""rayident predict"""

import csv
import math
import re
import sys
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer

from rayident.errors import InputError

from .options import Pick
from .terminal import tell

_SPREADSHEET_FORMULA = re.compile(r"(?![+-]?[\d.]*$)[=+\-@]")


def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A run's folder, or a model.json.")],
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A file with the columns that the model needs.")],
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: standard output.")] = None,
    pick: Pick = None,
) -> None:
    """Write CSV with a prediction for each row of DATA."""
    from rayident.runs.files import replacing
    from rayident.runs.folder import files_of, load_model

    if out and out.exists() and any(source.exists() and out.samefile(source) for source in (data, *files_of(model))):
        raise InputError(f"{out} is an input of this command and would be lost. Give another --out.")
    loaded = load_model(model, pick)
    cells = [_to_cell(answer) for answer in loaded.predict(data).tolist()]
    if out is None:
        _write(cells, sys.stdout)
    else:
        try:
            with replacing(out) as draft, draft.open("w", encoding="utf-8", newline="") as file:
                _write(cells, file)
        except OSError as error:
            raise InputError(f"Cannot write {out}: {error.strerror}.") from None
    if loaded.history:
        tell(f"The first {loaded.history:,} rows only serve as history for the lags. Their predictions are empty.")
    if undefined := cells[loaded.history :].count(None):
        tell(f"The formula is undefined on {undefined:,} of {len(cells):,} rows. Their predictions are empty.")


def _to_cell(answer: Any) -> Any:
    if isinstance(answer, str):
        return f"'{answer}" if _SPREADSHEET_FORMULA.match(answer) else answer
    return None if isinstance(answer, float) and math.isnan(answer) else answer


def _write(cells: list[Any], file: TextIO) -> None:
    csv.writer(file, lineterminator="\n").writerows(zip(["prediction", *cells], strict=True))
