"""Islands of formulas on a run's workers."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager

from rayident.data.search_table import SearchTable
from rayident.evolution.archipelago import Archipelago
from rayident.problems.formulas.host import build_host
from rayident.problems.formulas.problem import Brief, FormulaProblem
from rayident.search import Supervisor
from rayident.settings import Settings


@contextmanager
def formula_islands(
    supervisor: Supervisor, table: SearchTable, brief: Brief, settings: Settings, share: float
) -> Iterator[Archipelago]:
    """They may search until that share of the run's budget is spent."""
    build = functools.partial(build_host, brief, settings)
    with supervisor.engine.workers(settings.islands, build, table.arrow) as workers, supervisor.timing():
        budget, voyage = supervisor.embark(settings, (share, share), spends_it=True)
        yield Archipelago(workers, budget, table.rows, FormulaProblem.exact_error, voyage)
