"""What --dry-run prints."""

import tomli_w
from pydantic_core import to_json

from rayident.engines.engine import local_cpus
from rayident.errors import listing
from rayident.runs.plan import Plan
from rayident.settings import defaults

from .summary import describe_rows
from .terminal import printable


def print_plan(plan: Plan, as_json: bool) -> None:
    values = defaults.for_machine(plan.settings, local_cpus(plan.settings)).model_dump(exclude_none=True)
    names, (rows, _, size) = list(map(str, plan.dataset.candidates.variables)), plan.table_size()
    if as_json:
        facts = {"rows": plan.rows.model_dump(), "candidates": names, "table_bytes": size, "settings": values}
        print(to_json(facts, indent=2, inf_nan_mode="null").decode())
        return
    print(describe_rows(plan.rows))
    print(printable(f"Candidates: {len(names):,} ({listing(names)})."))
    print(f"Memory: {size / 1e6:,.1f} MB for a search table of {rows:,} rows, once on each machine.\n")
    print(tomli_w.dumps({name: value for name, value in values.items() if name != "inputs"}), end="")
