"""The one float32 table that all islands read: the inputs, then the targets, then the roots of the weights."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from rayident.compiled.blocks import WIDEST_BLOCK, aligned_zeros
from rayident.data.sample import Sample
from rayident.data.statistics import RowWeights, root_mean_square, spread, standardised
from rayident.expression.evaluation import evaluate
from rayident.expression.tree import Tree, Variable, call

_LARGEST_PLAIN_EXPONENT = 20  # of two; products of a few such values still fit float32
_LEAST_ROOT = 1e-30
_LEAST_SPREAD_FOR_ITS_OFFSET = 2.0**-10


class SearchTable(NamedTuple):
    arrow: pa.Table  # a single buffer, which the object store shares without a copy
    variables: list[Tree]  # each input as the search sees it, over the user's own column
    rows: int


def build_search_table(
    sample: Sample, inputs: Sequence[Tree], targets: NDArray[np.float64], weights: RowWeights = None
) -> SearchTable:
    rows = len(sample)
    values = aligned_zeros(table_shape(rows, len(inputs), len(targets)), np.float32)
    variables = []
    for index, name in enumerate(inputs):
        variable, values[index, :rows] = _condition(
            name, sample[name] if isinstance(name, Variable) else evaluate([name], sample, rows)[0]
        )
        variables.append(variable)
    roots = np.ones(rows) if weights is None else np.maximum(np.sqrt(weights / weights.mean()), _LEAST_ROOT)
    return SearchTable(seal(values, standardised(targets, weights) * roots, roots), variables, rows)


def seal(values: NDArray[np.float32], targets: NDArray[np.float64], roots: ArrayLike = 1) -> pa.Table:
    """Add the targets and the roots of the weights to a table whose inputs are filled in."""
    values[-1 - len(targets) : -1, : targets.shape[1]] = targets
    values[-1, : targets.shape[1]] = roots
    return pa.table({"columns": pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])})


def table_shape(rows: int, inputs: int, targets: int) -> tuple[int, int]:
    """Kernels read whole blocks from any row on, so there is a block of padding, enough for any node's CPU."""
    return inputs + targets + 1, (-(-rows // WIDEST_BLOCK) + 1) * WIDEST_BLOCK


def table_bytes(rows: int, inputs: int, targets: int) -> int:
    return 4 * math.prod(table_shape(rows, inputs, targets))


def as_matrix(arrow: pa.Table) -> NDArray[np.float32]:
    """A read-only view, as (columns, padded rows)."""
    return arrow["columns"].chunk(0).values.to_numpy(zero_copy_only=True).reshape(arrow.num_rows, -1)


def _condition(name: Tree, values: NDArray[np.float64]) -> tuple[Tree, NDArray[np.float64]]:
    """Leave a column in its own units if float32 can bear it, since centring hides products and power laws."""
    variable: Tree = name
    mean, deviation = float(values.mean()), float(spread(values))
    if 0 < deviation < abs(mean) * _LEAST_SPREAD_FOR_ITS_OFFSET:
        offset = round(mean, -math.floor(math.log10(deviation)))
        variable, values = call("sub", variable, offset), values - offset
    exponent = math.frexp(root_mean_square(values))[1]
    if abs(exponent) > _LARGEST_PLAIN_EXPONENT:
        factor = math.ldexp(1, min(-exponent, 1023))
        variable, values = call("mul", factor, variable), values * factor
    return variable, values
