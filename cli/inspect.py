"""rayident inspect"""

import json
from typing import Any

from rayident.settings.parsing import read_settings

from .options import AsJson, Data, with_settings
from .terminal import print_table


@with_settings
def inspect(data: Data, as_json: AsJson = False, **options: Any) -> None:
    """Say how a file is read, column by column.

    Example: rayident inspect plant.xlsx -t NOX --missing -200
    """
    settings = read_settings(options)
    from rayident.data.preparation import inspection

    found = inspection.inspect(data, settings)
    if as_json:
        print(json.dumps({"rows": found.rows, "columns": [column._asdict() for column in found.columns]}, indent=2))
        return
    print(f"{found.rows:,} rows, {len(found.columns):,} columns")
    rows = [[*map(_as_cell, column[:-1]), "; ".join(column.remarks)] for column in found.columns]
    print_table([["column", "kind", "use", "missing", "least", "median", "most", ""], *rows], left=(0, 1, 2, 7))


def _as_cell(value: Any) -> Any:
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else value
