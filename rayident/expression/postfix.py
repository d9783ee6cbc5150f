"""A formula as a flat array of nodes, each operator after its arguments."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rayident.compiled.cache import routine
from rayident.expression.operators import OPERATORS
from rayident.expression.tree import Call, Tree, Variable, walk

END, CONSTANT, VARIABLE, FIRST_OPERATOR = range(4)
CODES = {operator.name: FIRST_OPERATOR + index for index, operator in enumerate(OPERATORS)}
ARITY = np.array([0, 0, 0, *(operator.arity for operator in OPERATORS)])

Nodes = NDArray[Any]


def node_type(precision: DTypeLike) -> np.dtype[Any]:
    """`length` counts the nodes of the subtree that ends here. `value` is a constant, or a variable's column."""
    return np.dtype([("code", np.int16), ("length", np.int16), ("value", precision)], align=True)


def flatten(tree: Tree, names: Sequence[Variable], precision: DTypeLike) -> Nodes:
    nodes: list[tuple[int, int, float]] = []
    for node in walk(tree):
        if isinstance(node, Call):
            length = 1
            for _ in node.arguments:
                length += nodes[-length][1]
            nodes.append((CODES[node.operator.name], length, 0.0))
        else:
            nodes.append((VARIABLE, 1, names.index(node)) if isinstance(node, Variable) else (CONSTANT, 1, node))
    return np.array(nodes, node_type(precision))


def unflatten(nodes: Nodes, variables: Sequence[Tree]) -> list[Tree]:
    """The trees that stand one after another in `nodes`, with `variables[k]` in place of column k."""
    trees: list[Tree] = []
    for code, value in zip(nodes["code"].tolist(), nodes["value"], strict=True):
        if code == VARIABLE:
            trees.append(variables[int(value)])
        elif code == CONSTANT:
            trees.append(float(str(value)))  # the shortest decimal that names the same float32
        elif code == END:
            break
        else:
            operator = OPERATORS[code - FIRST_OPERATOR]
            trees[-operator.arity :] = [Call(operator, tuple(trees[-operator.arity :]))]
    return trees


@routine
def copy_nodes(source: Nodes, target: Nodes, at: int) -> int:
    """Write `source` into `target` from index `at` on, and return the index after it."""
    for index in range(len(source)):
        target[at + index] = source[index]
    return at + len(source)


@routine
def append(nodes: Nodes, stop: int, code: int, value: float) -> int:
    """Add a node, which takes the trees before it as its arguments."""
    length = 1
    for _ in range(ARITY[code]):
        length += nodes[stop - length].length
    nodes[stop].code, nodes[stop].length, nodes[stop].value = code, length, value
    return stop + 1


@routine
def argument_of(nodes: Nodes, root: int, position: int) -> tuple[int, int]:
    """Where one of an operator's arguments starts and stops."""
    stop = root
    for _ in range(ARITY[nodes[root].code] - 1 - position):
        stop -= nodes[stop - 1].length
    return stop - nodes[stop - 1].length, stop
