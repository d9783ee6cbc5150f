"""`fit` from end to end: read, search, choose, save."""

import logging
import os
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from rayident import defaults
from rayident.data.dataset import Dataset, prepare
from rayident.engines.engine import open_engine
from rayident.errors import Interrupted
from rayident.interrupts import Interrupts
from rayident.progress import Watcher
from rayident.runs import folder
from rayident.runs.result import Result, RowCounts
from rayident.search import Supervisor
from rayident.settings import Settings, read_settings

PathName = str | os.PathLike[str]
log = logging.getLogger(__name__)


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
    return run_fit(data, read_settings({"target": target, **settings}, config), Path(out) if out else None, watch)


def plan(data: Any, settings: Settings, out: Path | None) -> tuple[Dataset, Settings]:
    """Check everything that can be checked without a search."""
    if out:
        folder.check_free(out)
    dataset = prepare(data, settings)
    return dataset, defaults.for_dataset(settings, dataset)


def run_fit(data: Any, settings: Settings, out: Path | None, watch: Watcher | None) -> Result:
    dataset, settings = plan(data, settings, out)
    from rayident.formula_search import FormulaSearch  # loads Numba, which bad input should not wait for

    search = FormulaSearch(dataset, settings)
    # With one BLAS thread, a fit's rounding does not depend on the number of CPUs.
    with open_engine(settings) as engine, threadpool_limits(1, "blas"), Interrupts() as interrupts:
        settings = defaults.for_machine(settings, engine.cpus)
        if out:
            folder.claim(out, settings)
        log.info(
            "Searching %s inputs on %s training rows: %s islands, %s workers, seed %s.",
            *(f"{len(dataset.inputs):,}", f"{len(dataset.train):,}", settings.islands, settings.workers, settings.seed),
        )
        supervisor = Supervisor(engine.nodes, interrupts, watch)
        found = search.run(engine, settings, supervisor)
        result = Result(run=str(out) if out else None, rows=count_rows(dataset), **found)
        if out:
            folder.save(out, result, supervisor.history)
    if interrupts.received:
        raise Interrupted(result, interrupts.received)
    return result


def count_rows(dataset: Dataset) -> RowCounts:
    used = {"train": len(dataset.train), "validation": len(dataset.validation), "test": len(dataset.test)}
    return RowCounts(**used, unused=dataset.train.table.rows - sum(used.values()))
