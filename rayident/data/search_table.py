"""The one float32 table that all islands read: the inputs, then the targets, then the roots of the weights."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from rayident.compiled.blocks import aligned_zeros
from rayident.data.matrix import as_arrow, table_shape
from rayident.data.sample import Sample
from rayident.data.statistics import RowWeights, root_mean_square, roots_of, spread, standardised
from rayident.expression.evaluation import evaluate
from rayident.expression.tree import Tree, Variable, call

Series = NDArray[np.float64]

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
    columns = (sample[name] if isinstance(name, Variable) else evaluate([name], sample, rows)[0] for name in inputs)
    values, variables = _with_inputs(inputs, columns, table_shape(rows, len(inputs), len(targets)))
    roots = np.maximum(roots_of(weights, rows), _LEAST_ROOT)
    return SearchTable(seal(values, standardised(targets, weights) * roots, roots), variables, rows)


def build_feedback_table(
    inputs: Mapping[Variable, Series], target: Series, constant: Series, gains: Series, roots: Series
) -> SearchTable:
    """For terms that are passed through `gains`, as `target` and the `constant` have been. Gains come last."""
    rows, constant = len(target), constant * roots / root_mean_square(constant * roots)
    values, variables = _with_inputs([*inputs], inputs.values(), table_shape(rows, len(inputs), len(gains) + 2))
    rest = target * roots - (target * roots) @ constant / rows * constant
    values[len(inputs) :, :rows] = np.vstack([rest / root_mean_square(rest), constant, gains, roots])
    return SearchTable(as_arrow(values), variables, rows)


def _with_inputs(names: Sequence[Tree], columns: Iterable[Series], shape: tuple[int, int]) -> tuple[Any, list[Tree]]:
    values, variables = aligned_zeros(shape, np.float32), []
    for index, (name, column) in enumerate(zip(names, columns, strict=True)):
        variable, values[index, : len(column)] = _condition(name, column)
        variables.append(variable)
    return values, variables


def seal(values: NDArray[np.float32], targets: NDArray[np.float64], roots: ArrayLike = 1) -> pa.Table:
    """Add the targets and the roots of the weights to a table whose inputs are filled in."""
    values[-1 - len(targets) : -1, : targets.shape[1]] = targets
    values[-1, : targets.shape[1]] = roots
    return as_arrow(values)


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
