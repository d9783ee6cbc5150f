"""What --dry-run prints."""

import json
import math

import tomli_w

from rayident import defaults
from rayident.data.dataset import Dataset
from rayident.data.search_table import table_shape
from rayident.engines.engine import local_cpus
from rayident.errors import listing
from rayident.pipeline import count_rows
from rayident.settings import Settings

from .summary import describe_rows
from .terminal import printable


def print_plan(dataset: Dataset, settings: Settings, as_json: bool) -> None:
    values = defaults.for_machine(settings, local_cpus(settings)).model_dump(exclude_none=True)
    table_bytes = 4 * math.prod(table_shape(len(dataset.searched), len(dataset.inputs), len(dataset.labels or [0])))
    rows = count_rows(dataset)
    if as_json:
        plan = {"rows": rows.model_dump(), "candidates": dataset.inputs, "table_bytes": table_bytes, "settings": values}
        print(json.dumps(plan, indent=2))
        return
    print(describe_rows(rows))
    print(printable(f"Candidates: {len(dataset.inputs):,} ({listing(dataset.inputs)})."))
    print(f"Memory: {table_bytes / 1e6:,.1f} MB for the search table, once on each machine.\n")
    print(tomli_w.dumps({name: value for name, value in values.items() if name != "inputs"}), end="")
