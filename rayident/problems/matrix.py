"""A float32 matrix of padded columns, as the one Arrow buffer that the object store shares without a copy."""

import math

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from rayident.compiled.blocks import WIDEST_BLOCK


def table_shape(rows: int, inputs: int, targets: int) -> tuple[int, int]:
    """Kernels read whole blocks from any row on, so there is a block of padding, enough for any node's CPU."""
    return inputs + targets + 1, (-(-rows // WIDEST_BLOCK) + 1) * WIDEST_BLOCK


def table_bytes(rows: int, inputs: int, targets: int) -> int:
    return 4 * math.prod(table_shape(rows, inputs, targets))


def seal(values: NDArray[np.float32], targets: NDArray[np.float64], roots: ArrayLike = 1) -> pa.Table:
    """Add the targets and the roots of the weights to a table whose inputs are filled in."""
    values[-1 - len(targets) : -1, : targets.shape[1]] = targets
    values[-1, : targets.shape[1]] = roots
    return as_arrow(values)


# Arrow's own conversions would import pandas, which takes half a second in every worker.
def as_arrow(values: NDArray[np.float32]) -> pa.Table:
    flat = pa.Array.from_buffers(pa.float32(), values.size, [None, pa.py_buffer(values)])
    return pa.Table.from_arrays([pa.FixedSizeListArray.from_arrays(flat, values.shape[1])], ["columns"])


def as_matrix(arrow: pa.Table) -> NDArray[np.float32]:
    """A read-only view, as (columns, padded rows)."""
    flat = arrow["columns"].chunk(0).values
    return np.frombuffer(memoryview(flat.buffers()[1]).toreadonly(), np.float32, len(flat)).reshape(arrow.num_rows, -1)
