"""The one float32 table that all islands read: the inputs, then the targets, then the roots of the weights."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rayident.compiled.blocks import aligned_zeros
from rayident.data.table.statistics import root_mean_square, roots_of, spread, standardised
from rayident.expression.evaluation import evaluate
from rayident.expression.tree import Tree, Variable, call, variables
from rayident.problems.formulas.least_squares import Filter, LeastSquares
from rayident.problems.matrix import as_arrow, as_matrix, seal, table_shape

Series = NDArray[np.float64]

_LARGEST_PLAIN_EXPONENT = 20  # of two; products of a few such values still fit float32
_LEAST_ROOT = 1e-30  # the kernels count the rows whose root is not zero
_LEAST_SPREAD_FOR_ITS_OFFSET = 2.0**-10  # below it, float32 keeps too few digits of a column's changes


class SearchTable(NamedTuple):
    arrow: pa.Table  # a single buffer, which the object store shares without a copy
    variables: list[Tree]  # each input as the search sees it, over the user's own column
    rows: int
    outputs: int

    def correlations(self) -> Series:
        """How well each input alone fits the targets, up to a common factor."""
        columns = as_matrix(self.arrow)[: len(self.variables) + self.outputs, : self.rows]
        inputs, targets = np.split(columns, [len(self.variables)])
        return np.array([np.square(targets @ (each - each.mean())).sum() / (each.var() or 1) for each in inputs])


def build_search_table(problem: LeastSquares) -> SearchTable:
    if problem.filter:
        return _filtered_table(problem, problem.filter)
    sample, (outputs, rows) = problem.sample, problem.targets.shape
    columns = (
        sample[each] if isinstance(each, Variable) else evaluate([each], sample, rows)[0] for each in problem.inputs
    )
    values, conditioned = with_inputs(problem.inputs, columns, table_shape(rows, len(problem.inputs), outputs))
    roots = roots_of(problem.weights, rows)
    targets = standardised(problem.targets, problem.weights) * roots
    return SearchTable(seal(values, targets, np.maximum(roots, _LEAST_ROOT)), conditioned, rows, outputs)


def _filtered_table(problem: LeastSquares, through: Filter) -> SearchTable:
    """The filtered constant stands where the roots do, and the gains and the roots follow it."""
    inputs, rows = problem.inputs, problem.targets.shape[1]
    roots = np.ones(rows) if problem.weights is None else np.sqrt(problem.weights)
    constant = through.passed(np.ones((1, rows)))[0] * roots
    constant /= root_mean_square(constant)
    target = problem.targets[0] * roots
    rest = target - target @ constant / rows * constant
    columns = (through.columns[name] for name in variables(*inputs))
    values, conditioned = with_inputs(inputs, columns, table_shape(rows, len(inputs), len(through.gains) + 2))
    values[len(inputs) :, :rows] = np.vstack([rest / root_mean_square(rest), constant, through.gains, roots])
    return SearchTable(as_arrow(values), conditioned, rows, 1)


def with_inputs(names: Sequence[Tree], columns: Iterable[Series], shape: tuple[int, int]) -> tuple[Any, list[Tree]]:
    values, conditioned = aligned_zeros(shape, np.float32), []
    for index, (name, column) in enumerate(zip(names, columns, strict=True)):
        variable, values[index, : len(column)] = _condition(name, column)
        conditioned.append(variable)
    return values, conditioned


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
