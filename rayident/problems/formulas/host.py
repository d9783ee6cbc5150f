"""What a worker holds to search formulas. Each worker imports this at its start, so it imports little."""

import functools

import numpy as np
import pyarrow as pa

from rayident.compiled.cache import compile_once
from rayident.evolution.host import Host
from rayident.evolution.island import Island, Orders
from rayident.evolution.windows import Window
from rayident.problems.formulas.problem import FormulaProblem, SearchSpace
from rayident.problems.matrix import as_matrix, table_shape
from rayident.settings.evolution import IslandSettings
from rayident.settings.formulas import BreedingSettings


def build_host(space: SearchSpace, breeding: BreedingSettings, islands: IslandSettings, table: pa.Table) -> Host:
    load_kernels()
    return Host(FormulaProblem(as_matrix(table), space, breeding), islands)


@functools.cache
def load_kernels() -> None:
    compile_once("formula search", _rehearse)


def _rehearse() -> None:
    table = np.ones(table_shape(rows=8, inputs=1, targets=1), np.float32)
    table.flags.writeable = False
    problem, window = FormulaProblem(table, SearchSpace([1]), BreedingSettings.model_construct()), Window(0, 8)
    island = Island(problem, IslandSettings.model_construct(population=2))
    island.found(0, window).run_epoch(Orders(window, 2, 1))
