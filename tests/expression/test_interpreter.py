import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from rayident.expression.evaluation import evaluate
from rayident.expression.operators import BY_NAME, OPERATORS, PLACEHOLDERS
from rayident.expression.parsing import parse
from rayident.expression.printing import to_text
from rayident.expression.simplifying import simplify
from rayident.expression.tree import Call, size, walk
from tests.support import NUMPY_FUNCTIONS

ROWS = 301
RNG = np.random.default_rng(0)
DATA = {
    "x": RNG.normal(0, 2, ROWS),
    "y": RNG.uniform(0.1, 3, ROWS),
    "wild": RNG.choice([0.0, -1.0, 1.0, 1e300, -1e300, 1e-300, 800.0, np.inf, -np.inf, np.nan], ROWS),
}


def trees(operators, names):
    def calls(inner):
        return st.sampled_from(operators).flatmap(
            lambda operator: st.tuples(*[inner] * operator.arity).map(lambda arguments: Call(operator, arguments))
        )

    return st.recursive(st.sampled_from(names) | st.floats(-5, 5, width=32), calls, max_leaves=20)


def apply_in_numpy(operator, arguments):
    with np.errstate(all="ignore"):
        values = eval(operator.text, NUMPY_FUNCTIONS | dict(zip(PLACEHOLDERS, arguments, strict=False)))
    return values.astype(arguments[0].dtype)


@settings(max_examples=300)
@given(trees(OPERATORS, list(DATA)))
@example(parse("exp(wild)*0 + log(x)"))
def test_every_node_agrees_with_numpy_in_float64(tree):
    """Node by node, since a last-digit difference in exp would otherwise grow without bound in sin(exp(x))."""
    nodes = list(walk(tree))
    values = evaluate(nodes, DATA, ROWS)
    by_identity = {id(node): row for node, row in zip(nodes, values, strict=True)}
    for node, ours in zip(nodes, values, strict=True):
        if isinstance(node, Call):
            expected = apply_in_numpy(node.operator, [by_identity[id(argument)] for argument in node.arguments])
        else:
            expected = DATA.get(node, node)
        np.testing.assert_allclose(ours, expected, rtol=1e-14, atol=1e-307)


@given(
    trees(
        [BY_NAME[name] for name in ["add", "sub", "mul", "div", "square", "sqrt", "min", "max", "where", "abs"]],
        ["x", "y"],
    )
)
def test_float32_arithmetic_equals_numpy_bit_for_bit(tree):
    def expected(node):
        if isinstance(node, Call):
            return apply_in_numpy(node.operator, list(map(expected, node.arguments)))
        return np.full(ROWS, DATA.get(node, node), np.float32)

    np.testing.assert_array_equal(evaluate([tree], DATA, ROWS, np.float32)[0], expected(tree))


@settings(max_examples=300)
@given(trees(OPERATORS, list(DATA)))
def test_printed_text_reads_back_as_the_same_values(tree):
    read_back = parse(to_text(tree))
    np.testing.assert_allclose(*evaluate([tree, read_back], DATA, ROWS), rtol=1e-12)
    assert size(read_back) <= size(tree)


@settings(max_examples=300)
@given(trees([BY_NAME[name] for name in ["add", "sub", "mul", "div", "square", "min", "tanh"]], ["x", "y"]))
def test_simplifying_keeps_the_values_and_never_grows(tree):
    before, after = evaluate([tree, simplify(tree)], DATA, ROWS)
    sound = np.all([abs(values) < 1e4 for values in evaluate(list(walk(tree)), DATA, ROWS)], axis=0)
    np.testing.assert_allclose(after[sound], before[sound], rtol=1e-5, atol=1e-7)
    assert size(simplify(tree)) <= size(tree)


def test_dividing_by_a_negative_power_is_multiplying():
    assert to_text(simplify(parse("3*x/y**(-2)"))) == "3.0*x*y**2"


@pytest.mark.parametrize("rows", [16_384, 20_001, 1_100_003])
def test_long_columns_of_any_type_and_stride(rows):
    x, z = np.arange(2.0 * rows)[::2], np.arange(rows)
    values = evaluate([parse("2*x + 1"), parse("x - z")], {"x": x, "z": z}, rows)
    np.testing.assert_array_equal(values, [2 * x + 1, x - z])
