"""`fit` and `select` from end to end: read, search, choose, save."""

import logging
import os
from pathlib import Path
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from rayident import defaults
from rayident.data.dataset import Dataset, prepare
from rayident.engines.engine import Engine, check_room, open_engine
from rayident.errors import InputError, Interrupted
from rayident.interrupts import Interrupts
from rayident.progress import Watcher
from rayident.runs import folder
from rayident.runs.result import Result, RowCounts
from rayident.search import Supervisor
from rayident.settings import Command, Settings, read_settings

PathName = str | os.PathLike[str]
log = logging.getLogger(__name__)


class Plan(NamedTuple):
    command: Command
    dataset: Dataset
    settings: Settings

    @property
    def selects(self) -> bool:
        return self.settings.select == "on"

    @property
    def rows(self) -> RowCounts:
        data = self.dataset
        used = {"train": len(data.train), "validation": len(data.validation), "test": len(data.test)}
        return RowCounts(**used, unused=data.train.table.rows - sum(used.values()))

    def table_size(self) -> tuple[int, int, int]:
        """The rows, candidates and bytes of the first search's table."""
        from rayident.data.search_table import table_bytes
        from rayident.data.selection_table import rows_to_select_on

        rows, candidates = len(self.dataset.searched), len(self.dataset.candidates.variables)
        rows = rows_to_select_on(rows, candidates) if self.selects else rows
        return rows, candidates, table_bytes(rows, (1 + self.selects) * candidates, len(self.dataset.labels or [0]))


def fit(
    data: Any,
    target: str | None = None,
    *,
    config: PathName | None = None,
    out: PathName | None = None,
    watch: Watcher | None = None,
    **settings: Any,
) -> Result:
    """Find formulas that predict the column `target`.

    `data` is a path, an Arrow table, a pandas or Polars frame or a dict of columns, or a list of those. The keywords
    are the settings' names, and win over the file `config`. A run's folder is written only to `out`. `watch` is called
    with a `Progress` between epochs.
    """
    return run(plan("fit", data, read_settings({"target": target, **settings}, config), out), out, watch)


def select(
    data: Any,
    target: str | None = None,
    *,
    config: PathName | None = None,
    out: PathName | None = None,
    watch: Watcher | None = None,
    **settings: Any,
) -> Result:
    """Find the inputs that matter for the column `target`. The arguments are those of `fit`."""
    return run(plan("select", data, read_settings({"target": target, **settings}, config), out), out, watch)


def plan(command: Command, data: Any, settings: Settings, out: PathName | None = None) -> Plan:
    """Check everything that can be checked without a search."""
    if out:
        folder.check_free(Path(out))
    if command == "fit" and settings.target_lags:
        raise InputError("fit cannot use the target's lags. Only select takes target_lags.")
    settings = defaults.for_command(settings, command)
    dataset = prepare(data, settings)
    return Plan(command, dataset, defaults.for_dataset(settings, dataset))


def run(plan: Plan, out: PathName | None, watch: Watcher | None) -> Result:
    from rayident import formula_search, input_search  # they load Numba, which bad input should not wait for

    if plan.selects:
        input_search.load_kernels()
    if plan.command == "fit":
        formula_search.load_kernels()
    # With one BLAS thread, rounding does not depend on the number of CPUs.
    with open_engine(plan.settings) as engine, threadpool_limits(1, "blas"), Interrupts() as interrupts:
        check_room(engine, *plan.table_size())
        settings = defaults.for_machine(plan.settings, engine.cpus)
        if out:
            folder.claim(Path(out), settings)
        log.info(
            "Searching %s candidates on %s training rows: %s islands, %s workers, seed %s.",
            *(f"{len(plan.dataset.candidates.variables):,}", f"{len(plan.dataset.train):,}"),
            *(settings.islands, settings.workers, settings.seed),
        )
        supervisor = Supervisor(settings, interrupts, watch)
        found = _search(plan, engine, supervisor)
        result = Result(
            run=os.fspath(out) if out else None, rows=plan.rows, search=supervisor.facts(engine.nodes), **found
        )
        if out:
            folder.save(Path(out), result, supervisor.history)
    if interrupts.received:
        raise Interrupted(result, interrupts.received)
    return result


def _search(plan: Plan, engine: Engine, supervisor: Supervisor) -> dict[str, Any]:
    from rayident.formula_search import FormulaSearch
    from rayident.input_search import InputSearch

    found: dict[str, Any] = {}
    variables = plan.dataset.candidates.variables
    if plan.selects:
        selected = InputSearch(plan.dataset, supervisor, is_alone=plan.command == "select").run(engine)
        found, variables = {"stopped_by": selected.stopped_by, "selection": selected.selection}, selected.useful
    if plan.command == "fit":
        found |= FormulaSearch(plan.dataset, variables, supervisor).run(engine)
    return found
