"""The exact derivative of a tree by one of its leaves, as another tree that the interpreter can run."""

import numpy as np

from rayident.compiled.cache import integer, routine
from rayident.expression.operators import OPERATORS, PLACEHOLDERS
from rayident.expression.parsing import parse
from rayident.expression.postfix import (
    CODES,
    CONSTANT,
    END,
    FIRST_OPERATOR,
    VARIABLE,
    Nodes,
    append,
    argument_of,
    copy_nodes,
    flatten,
    node_type,
)

JUMPS, TOO_LONG = -1, -2
_JUMPS_WITH = np.array([0] * FIRST_OPERATOR + [operator.jumps_with for operator in OPERATORS])
_MUL = CODES["mul"]
_LONGEST_RULE = 16


def _rules() -> Nodes:
    """By operator and argument, the partial derivative over variables that stand for the arguments, and then END."""
    rules = np.zeros((FIRST_OPERATOR + len(OPERATORS), len(PLACEHOLDERS), _LONGEST_RULE), node_type(np.float64))
    for operator in OPERATORS:
        for position, text in enumerate(operator.partials.split(";")):
            nodes = flatten(parse(text), list(PLACEHOLDERS), np.float64)
            rules[CODES[operator.name], position, : len(nodes)] = nodes
    return rules


_CODES, _VALUES = (np.ascontiguousarray(_rules()[field]) for field in ("code", "value"))


@routine
def derivative(tree: Nodes, leaf: int, out: Nodes) -> int:
    """Write the product of the partial derivatives from that node up to the root, and return its length.

    The length is 0 if the derivative is zero everywhere. It may also be JUMPS or TOO_LONG.
    """
    stop, child = integer(0), leaf
    for parent in range(leaf + 1, len(tree)):
        if parent - tree[parent].length >= leaf:
            continue
        code, position = tree[parent].code, 0
        while argument_of(tree, parent, position)[1] != child + 1:
            position += 1
        child, codes, values = parent, _CODES[code, position], _VALUES[code, position]
        if codes[0] == CONSTANT and codes[1] == END and values[0] == 1:
            continue
        if position < _JUMPS_WITH[code]:
            return JUMPS
        if codes[0] == CONSTANT and codes[1] == END and values[0] == 0:
            return 0
        if stop + 4 * tree[parent].length + _LONGEST_RULE > len(out):
            return TOO_LONG
        start = stop
        for step in range(_LONGEST_RULE):
            if codes[step] == VARIABLE:
                first, last = argument_of(tree, parent, int(values[step]))
                stop = copy_nodes(tree[first:last], out, stop)
            elif codes[step] != END:
                stop = append(out, stop, integer(codes[step]), values[step])
        if start:
            stop = append(out, stop, integer(_MUL), 0.0)
    return stop if stop or not len(out) else append(out, stop, integer(CONSTANT), 1.0)
