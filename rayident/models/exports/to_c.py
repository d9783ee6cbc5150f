"""C99 that allocates nothing, in double or single precision."""

import logging
from typing import Any

import numpy as np
import sympy
from sympy.printing.c import C99CodePrinter

from rayident.errors import InputError
from rayident.expression.evaluation import evaluate
from rayident.expression.tree import as_signal, is_indicator
from rayident.models.exports.examples import example_columns, levels_of
from rayident.models.exports.symbolic import Operations, literal
from rayident.models.exports.templates import render
from rayident.models.model import Model

_TEST_VECTORS, _ROWS_FOR_THE_DEVIATION = 4, 2_000

log = logging.getLogger(__name__)


class _Printer(Operations, C99CodePrinter):  # type: ignore[misc]
    def __init__(self, prefix: str, suffix: str) -> None:
        super().__init__()
        self.suffix = suffix
        self.templates = {"where": "({} ? {} : {})", "min": prefix + "least({}, {})", "max": prefix + "most({}, {})"}

    def call(self, name: str, arguments: str) -> str:
        return f"{'fabs' if name == 'abs' else name.lower()}{self.suffix}({arguments})"

    def _print_Float(self, number: Any) -> str:
        return _constant(float(number), self.suffix)


def write(model: Model, name: str, single: bool) -> str:
    prefix, suffix, precision = f"{name}_" * bool(name), "f" * single, np.float32 if single else np.float64
    symbols = {variable: sympy.Symbol(f"inputs[{place}]") for place, variable in enumerate(model.variables)}
    formulas = [_Printer(prefix, suffix)._print(literal(tree, symbols.__getitem__)) for tree in model.trees]
    inputs, exact = _examples(model)
    deviation = _deviation(model, inputs, exact, precision) if single else 0.0
    answers = exact.argmax(axis=0) if model.labels else exact[0]
    ends = [(0, 0, 1) if is_indicator(each) else model.ranges.get(as_signal(each).column) for each in model.variables]
    return render(
        "source.c.jinja",
        model=model,
        formulas=formulas,
        p=prefix,
        f=suffix,
        real="float" if single else "double",
        number=lambda value: _constant(value, suffix),
        ends=[(own[0], own[2]) if own else (-np.inf, np.inf) for own in ends],
        signals=[*map(as_signal, model.variables)],
        levels={column: levels_of(model, column) for column in model.columns},
        vectors=[(inputs[:, row].tolist(), answers[row]) for row in range(min(_TEST_VECTORS, len(answers)))],
        tolerance=0.0
        if model.labels
        else 4 * deviation + (1e-5 if single else 1e-9) * np.abs(exact).max(initial=1e-30),
        deviation=deviation,
    )


def _constant(value: float, suffix: str) -> str:
    if np.isinf(value):
        return f"{'-' * (value < 0)}HUGE_VAL{suffix.upper()}"
    if suffix and value and not 1e-37 < abs(value) < 3e38:
        raise InputError(
            f"The model has the constant {value:.3g}, which single precision cannot hold. Leave out --single."
        )
    return f"{float(value)!r}{suffix}"


def _examples(model: Model) -> tuple[Any, Any]:
    """The inputs as (input, row), and the formulas' values, on rows where they are defined."""
    from rayident.data.table import Table

    rows = np.arange(model.history, model.history + _ROWS_FOR_THE_DEVIATION)
    table = Table.read(example_columns(model, rows[-1] + 1) or {"": np.zeros(rows[-1] + 1)})
    inputs = np.array([table.values(variable, rows) for variable in model.variables]).reshape(-1, len(rows))
    values = evaluate(model.trees, dict(zip(model.variables, inputs, strict=True)), len(rows))
    is_defined = np.isfinite(values).all(axis=0)
    return inputs[:, is_defined], values[:, is_defined]


def _deviation(model: Model, inputs: Any, exact: Any, precision: Any) -> float:
    rough = evaluate(model.trees, dict(zip(model.variables, inputs, strict=True)), inputs.shape[1], precision)
    if not np.isfinite(deviation := float(np.abs(rough - exact).max(initial=0))):
        raise InputError("In single precision the formula overflows or is undefined. Leave out --single.")
    step = " of one step" * bool(model.feedback)
    log.info(
        "In single precision the result%s deviates by up to %.2g on rows within the training ranges.", step, deviation
    )
    return deviation
