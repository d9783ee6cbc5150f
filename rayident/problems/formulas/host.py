"""What a worker holds to search formulas. Each worker imports this at its start, so it imports little."""

import functools

import numpy as np
import pyarrow as pa

from rayident.compiled.cache import compile_once
from rayident.data.matrix import as_matrix, table_shape
from rayident.evolution.host import Host
from rayident.evolution.island import Island, Orders
from rayident.evolution.windows import Window
from rayident.problems.formulas.problem import Brief, FormulaProblem
from rayident.settings import Settings


def build_host(brief: Brief, settings: Settings, table: pa.Table) -> Host:
    load_kernels()
    return Host(FormulaProblem(as_matrix(table), brief, settings), settings)


@functools.cache
def load_kernels() -> None:
    compile_once("formula search", _rehearse)


def _rehearse() -> None:
    table = np.ones(table_shape(rows=8, inputs=1, targets=1), np.float32)
    table.flags.writeable = False
    settings, window = Settings(population=2), Window(0, 8)
    Island(FormulaProblem(table, Brief([1]), settings), settings).found(0, window).run_epoch(Orders(window, 2, 1))
