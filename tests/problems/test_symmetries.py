import numpy as np
import pytest

from rayident.data.table.sample import Sample
from rayident.data.table.table import Table
from rayident.expression.parsing import parse
from rayident.expression.printing import to_text
from rayident.problems.formulas.symmetries import reduce_inputs
from tests.support import by_numpy, process

DATA = process()


@pytest.mark.parametrize(
    ("law", "count"),
    [("a**2*tanh(b/c)/c", 1), ("sqrt(a)*sin(b - c)", 1), ("exp(-a*b**2/c)", 1), ("sin(a) + b*cos(c) + b**3", 3)],
)
@pytest.mark.parametrize("flattens", [False, True])
def test_what_is_left_is_a_function_of_the_reduced_inputs(law, count, flattens):
    factor, inputs, _ = reduce_inputs(
        parse(law), Sample(Table.read(DATA), np.arange(400), DATA["y"][None]), 0, flattens
    )
    assert len(inputs) == count
    if count == 1:
        dense = process(50_000)
        rest = by_numpy(law, dense) / by_numpy(to_text(factor), dense)
        steps = np.diff(rest[by_numpy(to_text(inputs[0]), dense).argsort()])
        assert np.median(abs(steps)) < 1e-3 * np.median(abs(np.diff(rest)))


def test_an_offset_does_not_hide_a_factor():
    found = reduce_inputs(parse("12 + a*sin(b)"), Sample(Table.read(DATA), np.arange(400), DATA["y"][None]), 0, False)
    assert found == ("a", ["b"], pytest.approx(12))
