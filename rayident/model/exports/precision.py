"""Whether a model survives single precision. Feedback can add up rounding errors, so a long run is tried."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.compiled.cache import compile_once
from rayident.errors import InputError
from rayident.expression.evaluation import evaluate_flat, load_interpreter
from rayident.expression.feedback import Loop, simulate
from rayident.expression.postfix import flatten
from rayident.model.exports.examples import example_inputs
from rayident.model.exports.program import Program

ROWS_OF_A_LONG_RUN = 100_000
_ROWS = 2_000
_HOLDS = (1, 30, 1_000)  # rows for which the inputs of a long run stand still, so that slow plants move too
# What single precision may change: a share of the model's own error, or of the range of its outputs.
_SHARE_OF_THE_ERROR, _SHARE_OF_THE_RANGE, _SHARE_WITHOUT_AN_ERROR = 0.1, 1e-4, 1e-3
_CHANGE_OF_A_LOGIT = 0.01
_ROUNDING = 1e-6  # of the largest output


class Examples(NamedTuple):
    inputs: NDArray[np.float64]  # (input, row)
    values: NDArray[np.float64]  # (formula, row)


def evaluated_examples(program: Program) -> Examples:
    """On rows where the formulas are defined."""
    inputs = example_inputs(program, _ROWS)
    values = _evaluated(program, inputs, np.float64)
    is_defined = np.isfinite(values).all(axis=0)
    return Examples(inputs[:, is_defined], values[:, is_defined])


def deviation_in_single(program: Program, examples: Examples) -> float:
    """The most that single precision changed a result. Raises InputError if that is no longer the same model."""
    trials = [(examples.values, _evaluated(program, examples.inputs, np.float32))]
    if program.measured and program.horizon != 1:
        for hold in _HOLDS:
            inputs = example_inputs(program, ROWS_OF_A_LONG_RUN, hold)
            trials.append((_simulated(program, inputs, np.float64), _simulated(program, inputs, np.float32)))
    return max(_checked(program, exact, rough) for exact, rough in trials)


def _checked(program: Program, exact: NDArray[Any], rough: NDArray[Any]) -> float:
    is_defined = np.isfinite(exact)
    exact, deviations = exact[is_defined], np.abs(rough[is_defined] - exact[is_defined])
    if not len(exact):
        return 0.0
    if not np.isfinite(deviations).all():
        raise InputError("In single precision the formula overflows or is undefined. Leave out --single.")
    if program.labels:
        allowed = _CHANGE_OF_A_LOGIT
    elif program.error is None:
        allowed = _SHARE_WITHOUT_AN_ERROR * np.ptp(exact)
    else:
        allowed = max(_SHARE_OF_THE_ERROR * program.error, _SHARE_OF_THE_RANGE * np.ptp(exact))
    # A row right at a jump may take the other branch in any precision.
    usual = np.quantile(deviations, 0.99)
    if usual > max(allowed, _ROUNDING * np.abs(exact).max()):
        when = " over a long run" if program.measured else ""
        raise InputError(
            f"Single precision changes the results of this model by {usual:.2g}{when}. Leave out --single."
        )
    return float(deviations.max())


def _evaluated(program: Program, inputs: NDArray[np.float64], precision: Any) -> NDArray[Any]:
    load_interpreter()
    flat = [flatten(tree, program.variables, precision) for tree in program.trees]
    return evaluate_flat(flat, [*inputs], inputs.shape[1], precision)


def _simulated(program: Program, inputs: NDArray[np.float64], precision: Any) -> NDArray[Any]:
    """In one free run, or in runs as long as the horizon."""
    places = [each.place for each in program.driving + program.fed_back]
    nodes = flatten(program.trees[0], [program.variables[place] for place in places], precision)
    starts = np.arange(0, inputs.shape[1], program.horizon or inputs.shape[1])
    loop = Loop(
        lags=np.array([each.signal.steps for each in program.fed_back]),
        runs=np.column_stack([starts, np.append(starts[1:], inputs.shape[1])]),
        memories=np.full((len(starts), program.depth), program.usual_output),
        settles=np.zeros(len(starts), bool),
    )
    table = inputs[places].astype(precision)
    compile_once(
        f"simulator in {np.dtype(precision)}", lambda: simulate(nodes, table, loop._replace(runs=loop.runs[:0]))
    )
    return simulate(nodes, table, loop)
