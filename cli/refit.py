"""rayident refit"""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from rayident.errors import InputError

from .models import Formula, ModelAndData, Rename, Target, model_and_data, writing
from .options import AsJson, Pick, only_one, with_settings
from .terminal import print_table, printable


@with_settings
def refit(
    paths: ModelAndData,
    formula: Formula = None,
    target: Target = None,
    constants: Annotated[
        str | None,
        typer.Option(metavar="offset|linear|all", help="Default: those written as fit(1.0), or else linear."),
    ] = None,
    test: Annotated[
        float, typer.Option(metavar="SHARE", help="The last rows, which only report errors; 0 for none.")
    ] = 0.2,
    out: Annotated[Path | None, typer.Option(metavar="FILE.json", help="A new file. Default: one under runs/.")] = None,
    pick: Pick = None,
    rename: Rename = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Keep a model's structure, fit its constants to new data, and save that as a new model.

    Example: rayident refit runs/plant march.csv --constants offset --out march.json
    """
    from rayident.runs.folder import new_folder_name
    from rayident.runs.stored import model_json

    from .summary import print_errors, print_model

    if out and out.exists():
        raise InputError(f"{out} already exists, and a model is never overwritten. Give another --out.")
    model, data = model_and_data(paths, formula, pick, rename)
    new, old, pairs = model.refit(data, only_one("target", target), constants=constants, test=test, **options)
    if not out:
        (folder := new_folder_name("refit")).mkdir(parents=True)
        out = folder / "model.json"
    with writing(out, paths) as file:
        file.write(model_json(new).encode())
    if as_json:
        print(
            json.dumps(
                {"file": str(out), "model": new.model_dump(), "before": old.model_dump(), "constants": pairs}, indent=2
            )
        )
        return
    print_model(new, "Refitted model")
    print_table(
        [["constant", "old", "new"], *([place, f"{a:.8g}", f"{b:.8g}"] for place, (a, b) in enumerate(pairs, 1))]
    )
    print()
    rows = {
        "old, held-out rows": old.test,
        "new, held-out rows": new.test,
        "old, fitted rows": old.train,
        "new, fitted rows": new.train,
    }
    print_errors({name: errors for name, errors in rows.items() if errors})
    print()
    print(printable(f"Saved in {out}"))
