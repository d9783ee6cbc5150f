"""Islands of formulas on a run's workers."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa

from rayident.compiled.cache import compile_once
from rayident.data.search_table import SearchTable, as_matrix, table_shape
from rayident.evolution.archipelago import Archipelago
from rayident.evolution.host import Host
from rayident.evolution.island import Island, Orders
from rayident.evolution.windows import Window
from rayident.problems.formulas.problem import Brief, FormulaProblem
from rayident.search import Supervisor
from rayident.settings import Settings


@contextmanager
def formula_islands(
    supervisor: Supervisor, table: SearchTable, brief: Brief, settings: Settings, share: float, spends_it: bool
) -> Iterator[Archipelago]:
    """They may search until that share of the run's budget is spent."""
    build = functools.partial(_build_host, brief, settings)
    with supervisor.engine.workers(settings.islands, build, table.arrow) as workers, supervisor.timing():
        budget, voyage = supervisor.embark(settings, (share, share), spends_it)
        yield Archipelago(workers, budget, table.rows, FormulaProblem.exact_error, voyage)


@functools.cache
def load_kernels() -> None:
    compile_once("formula search", _rehearse)


def _build_host(brief: Brief, settings: Settings, table: pa.Table) -> Host:
    load_kernels()
    return Host(FormulaProblem(as_matrix(table), brief, settings), settings)


def _rehearse() -> None:
    table = np.ones(table_shape(rows=8, inputs=1, targets=1), np.float32)
    table.flags.writeable = False
    settings, window = Settings(population=2), Window(0, 8)
    Island(FormulaProblem(table, Brief([1]), settings), settings).found(0, window).run_epoch(Orders(window, 2, 1))
