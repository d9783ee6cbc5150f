"""The table of operators, walked through everything that reads it."""

import numpy as np
import pytest

import rayident
from rayident.compiled.cache import kernel
from rayident.expression.derivatives import derivative
from rayident.expression.evaluation import evaluate
from rayident.expression.interpreter import new_machine
from rayident.expression.intervals import bounds, new_ranges
from rayident.expression.operators import OPERATORS, PLACEHOLDERS
from rayident.expression.parsing import parse
from rayident.expression.postfix import CONSTANT, flatten, node_type, unflatten
from rayident.expression.printing import to_text
from rayident.expression.tree import Call, call, walk
from tests.support import by_numpy, process

NAMES = list(PLACEHOLDERS)
DATA = dict(zip(NAMES, np.random.default_rng(0).uniform(0.1, 0.9, (4, 200)), strict=True))
every_operator = pytest.mark.parametrize("operator", OPERATORS, ids=lambda operator: operator.name)


@kernel
def compiled_bounds(machine, ranges, nodes):
    return bounds(machine, ranges, nodes)


@kernel
def compiled_derivative(nodes, constant, out):
    return derivative(nodes, constant, out)


def bounds_of(tree, limits):
    ranges = new_ranges(np.array(limits, float), 50, np.float32)
    return compiled_bounds(new_machine(50, np.float32), ranges, flatten(tree, NAMES, np.float32))


@every_operator
def test_text_tree_and_values(operator):
    tree = Call(operator, tuple(NAMES[: operator.arity]))
    assert parse(operator.text) == tree
    assert to_text(tree) == operator.text
    assert unflatten(flatten(tree, NAMES, np.float32), NAMES) == [tree]
    for precision in (np.float32, np.float64):
        np.testing.assert_allclose(evaluate([tree], DATA, 200, precision)[0], by_numpy(operator.text, DATA), atol=1e-5)


@every_operator
def test_derivatives_equal_finite_differences(operator):
    for position in range(operator.arity):

        def tree(factor, position=position):
            inner = [call("mul", factor, x) if k == position else x for k, x in enumerate(NAMES[: operator.arity])]
            return call("sin", Call(operator, tuple(inner)))

        nodes, out = flatten(tree(1.05), NAMES, np.float64), np.zeros(100, node_type(np.float64))
        length = compiled_derivative(nodes, int(np.argmax(nodes["code"] == CONSTANT)), out)
        exact = evaluate(unflatten(out[: max(length, 0)], NAMES) or [0.0], DATA, 200)[0]
        above, below = (by_numpy(to_text(tree(1.05 + step)), DATA) for step in (1e-7, -1e-7))
        np.testing.assert_allclose(exact, (above - below) / 2e-7, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("operator", [op for op in OPERATORS if op.weight], ids=lambda operator: operator.name)
def test_intervals_hold_all_values_and_are_tight(operator):
    rng, tree = np.random.default_rng(1), Call(operator, tuple(NAMES[: operator.arity]))
    finite = 0
    for scale in [0.5, 1, 4] * 20:
        limits = np.sort(rng.uniform(-scale, 2 * scale, (4, 2)).astype(np.float32))
        low, high = bounds_of(tree, limits)
        grid = {name: rng.choice(np.linspace(*ends, 100), 20_000) for name, ends in zip(NAMES, limits, strict=True)}
        values = by_numpy(operator.text, grid)
        if np.isfinite(low):
            finite += 1
            slack = 1e-5 * max(abs(low), abs(high), 1)
            assert low - slack <= values.min() and values.max() <= high + slack
            assert operator.name in ("where", "pow") or np.ptp(values) > 0.7 * (high - low)
    assert finite > 5


@pytest.mark.parametrize(
    "text", ["1/(a - 2)", "log(a - 1.5)", "sqrt(2 - a)", "tan(a)", "tanh(1/(a - b))", "(a - 2)**b"]
)
def test_poles_and_domain_errors_are_found(text):
    assert bounds_of(parse(text), [[1, 3], [0.5, 1.5]]) == (-np.inf, np.inf)


@pytest.mark.parametrize("operator", [op for op in OPERATORS if op.weight], ids=lambda operator: operator.name)
def test_the_search_uses_it_when_nothing_else_is_allowed(operator):
    data = {name: values / 5 for name, values in process().items()}
    data["y"] = by_numpy(operator.text, data | {"d": data["a"]}) + data["c"]
    model = rayident.fit(data, "y", operators=operator.name, evaluations=20_000, seed=1).model
    assert model.train.r2 > 0.999
    used = {node.operator.name for node in walk(model.trees[0]) if isinstance(node, Call)}
    assert used <= {operator.name, "add", "sub", "mul", "square", "pow"}
