"""Random trees, and a table on which they are finite."""

import numpy as np

from rayident.compiled.blocks import BLOCK_ROWS, aligned_zeros
from rayident.expression.evaluation import evaluate
from rayident.expression.operators import BY_NAME
from rayident.expression.tree import call

ARITHMETIC = ["add", "sub", "mul", "div"]
OPERATOR_SETS = {"arithmetic": ARITHMETIC, "transcendental": [*ARITHMETIC, "exp", "log", "sin", "cos", "tanh", "sqrt"]}
NAMES = [f"x{index}" for index in range(10)]
LARGEST = 50


def random_tree(rng, operators, nodes):
    fitting = [name for name in operators if BY_NAME[name].arity < nodes]
    if not fitting:
        return NAMES[rng.integers(len(NAMES))] if rng.random() < 0.7 else float(np.float32(rng.normal()))
    name = fitting[rng.integers(len(fitting))]
    if BY_NAME[name].arity == 1:
        return call(name, random_tree(rng, operators, nodes - 1))
    left = rng.integers(1, nodes - 1)
    return call(name, random_tree(rng, operators, left), random_tree(rng, operators, nodes - 1 - left))


def finite_trees(rng, operators, table, rows, count):
    """Each size is drawn once, so that dropping the trees that are not finite does not favour small ones."""
    data = dict(zip(NAMES, table, strict=True))
    for nodes in rng.integers(5, LARGEST + 1, count):
        while True:
            tree = random_tree(rng, operators, nodes)
            if all(np.isfinite(evaluate([tree], data, first, np.float32)).all() for first in (256, rows)):
                yield tree
                break


def random_table(rng, rows):
    table = aligned_zeros((len(NAMES), -(-rows // BLOCK_ROWS) * BLOCK_ROWS), np.float32)
    table[:, :rows] = rng.uniform(0.5, 3.0, (len(NAMES), rows))
    return table
