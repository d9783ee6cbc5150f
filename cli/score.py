"""rayident score"""

import json
from typing import Annotated, Any

import typer

from .models import Formula, ModelAndData, Rename, Target, model_and_data
from .options import AsJson, Pick, only_one, with_settings


@with_settings
def score(
    paths: ModelAndData,
    formula: Formula = None,
    target: Target = None,
    by: Annotated[
        str | None, typer.Option(metavar="month|NAME", help="Also for each month, or each value of a column.")
    ] = None,
    pick: Pick = None,
    rename: Rename = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Print a model's errors on DATA.

    Example: rayident score runs/plant new.csv --by month
    """
    from rayident.model import scoring
    from rayident.model.scores import ClassErrors

    from .summary import print_classes, print_errors

    model, data = model_and_data(paths, formula, pick, rename)
    errors, groups, files = scoring.score(
        model, data, by, options | {"target": only_one("target", target) or model.target}
    )
    if as_json:
        parts = {
            name: {key: own.model_dump() for key, own in part.items()}
            for name, part in [("by", groups), ("files", files)]
            if part
        }
        print(json.dumps(errors.model_dump() | parts, indent=2))
        return
    rows = files | {f"{by} {key}": own for key, own in groups.items()}
    print_errors(rows | {"all rows" if rows else data[0].name: errors})
    if isinstance(errors, ClassErrors):
        print_classes(errors, "in these rows")
