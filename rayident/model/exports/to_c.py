"""C99 that allocates nothing, in double or single precision."""

import logging
import math

import numpy as np

from rayident.errors import InputError
from rayident.expression.feedback import STEPS_TO_SETTLE
from rayident.model.exports.dialect import Dialect, Form, Phrase
from rayident.model.exports.precision import ROWS_OF_A_LONG_RUN, deviation_in_single, evaluated_examples
from rayident.model.exports.program import Input, Program
from rayident.model.exports.templates import render
from rayident.model.links import link_for

_TEST_VECTORS = 4

log = logging.getLogger(__name__)


class _C(Dialect):
    def __init__(self, prefix: str, suffix: str) -> None:
        """`suffix` is f for single precision."""
        self._suffix = suffix
        self.forms = {
            **Dialect.forms,
            "where": Form("({} ? {} : {})"),
            "min": Form(prefix + "least({}, {})"),
            "max": Form(prefix + "most({}, {})"),
        }

    def call(self, function: str, arguments: list[str]) -> str:
        return super().call(("fabs" if function == "abs" else function) + self._suffix, arguments)

    def number(self, value: float) -> Phrase:
        if self._suffix and value and not 1e-37 < abs(value) < 3e38:
            raise InputError(
                f"The model has the constant {value:.3g}, which single precision cannot hold. Leave out --single."
            )
        plain = super().number(float(value))
        return plain._replace(text=plain.text + self._suffix)

    def nearest(self, value: float) -> str:
        """For a value that is only compared with, and may be beyond the precision's range."""
        with np.errstate(all="ignore"):
            rounded = float(np.float32(value)) if self._suffix else float(value)
        if math.isinf(rounded):
            return f"{'-' if value < 0 else ''}HUGE_VAL{self._suffix.upper()}"
        return f"{float(value) if rounded else 0.0!r}{self._suffix}"

    def input(self, value: Input) -> Phrase:
        return Phrase(f"inputs[{value.place}]")


def write(program: Program, name: str = "", single: bool = False) -> str:
    prefix, suffix = f"{name}_" if name else "", "f" if single else ""
    dialect = _C(prefix, suffix)
    formulas = [*map(dialect.text, program.formulas)]
    examples = evaluated_examples(program)
    deviation = deviation_in_single(program, examples) if single else 0.0
    runs_freely = program.measured and not program.horizon
    trial = f"in free runs of {ROWS_OF_A_LONG_RUN:,} made-up rows" if runs_freely else "on made-up rows"
    if single:
        log.info("Single precision changed a result by up to %.2g, %s within the training ranges.", deviation, trial)
    answers = link_for(program.labels, program.shifts).indices(examples.values)
    rounding = (1e-5 if single else 1e-9) * np.abs(examples.values).max(initial=1e-30)
    return render(
        "source.c.jinja",
        program=program,
        formulas=formulas,
        p=prefix,
        f=suffix,
        real="float" if single else "double",
        number=dialect.nearest,
        vectors=[*zip(examples.inputs.T[:_TEST_VECTORS].tolist(), answers.tolist(), strict=False)],
        tolerance=0.0 if program.labels else 4 * deviation + rounding,
        deviation=deviation,
        trial=trial,
        steps_to_settle=STEPS_TO_SETTLE,
    )
