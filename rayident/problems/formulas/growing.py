"""Build new pieces of trees, with constants drawn to suit the values that they meet.

The search works in the user's units, where a blindly drawn constant is seldom of use. A few rows of a subtree show
where a threshold splits something and which factor brings an argument near 1.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from rayident.compiled.blocks import BLOCK_ROWS
from rayident.compiled.cache import integer, routine
from rayident.expression.interpreter import Machine, assemble, run
from rayident.expression.operators import ALIKE, ANY, OPERATORS, PLACEHOLDERS, UNIT
from rayident.expression.postfix import ARITY, CODES, CONSTANT, FIRST_OPERATOR, VARIABLE, Nodes, append, copy_nodes

_ADD, _SUB, _MUL, _WHERE = (CODES[name] for name in ("add", "sub", "mul", "where"))
_SCALES = np.array([[-1] * len(PLACEHOLDERS)] * FIRST_OPERATOR + [[*op.scales, -1, -1, -1][:4] for op in OPERATORS])
_ANY, _UNIT, _ALIKE = int(ANY), int(UNIT), int(ALIKE)
_SAMPLED_ROWS = 6
MOST_NODES_ADDED = 24  # by `wrap`, beyond the subtrees that it is given


class Grammar(NamedTuple):
    wheel: NDArray[np.int64]  # the codes of the allowed operators, each as often as its weight asks
    inputs: int
    can_shift: bool  # constants only bring operators with them that are allowed
    can_scale: bool
    can_gate: bool


class Probe(NamedTuple):
    machine: Machine
    table: NDArray[np.float32]
    values: NDArray[np.float32]
    start: int
    stop: int


class ValueSummary(NamedTuple):
    middle: float  # a point between two of the values
    magnitude: float


@routine
def below(rng: Generator, count: int) -> int:
    return int(rng.random() * count)


@routine
def sample(rng: Generator, probe: Probe, tree: Nodes) -> ValueSummary:
    rows = min(BLOCK_ROWS, probe.stop - probe.start)
    start = probe.start + below(rng, probe.stop - probe.start - rows + 1)
    run(probe.machine, assemble(probe.machine, tree, probe.table), start, start + rows, probe.values)
    magnitude = 0.0
    for index in range(_SAMPLED_ROWS):
        magnitude += abs(probe.values[index * rows // _SAMPLED_ROWS]) / _SAMPLED_ROWS
    first, second = probe.values[0], probe.values[rows - 1]
    return ValueSummary(first + rng.random() * (second - first), magnitude if magnitude > 0 else 1.0)


@routine
def append_constant(piece: Nodes, stop: int, value: float) -> int:
    return append(piece, stop, integer(CONSTANT), value)


@routine
def append_variable(rng: Generator, grammar: Grammar, piece: Nodes, stop: int) -> int:
    return append(piece, stop, integer(VARIABLE), float(below(rng, grammar.inputs)))


@routine
def scale(piece: Nodes, stop: int, factor: float) -> int:
    return append(piece, append_constant(piece, stop, factor), integer(_MUL), 0.0)


@routine
def shift(rng: Generator, piece: Nodes, stop: int, values: ValueSummary) -> int:
    """Move the last tree so that it crosses zero, or by a random amount of its own magnitude."""
    if rng.random() < 0.5:
        return append(piece, append_constant(piece, stop, values.middle), integer(_SUB), 0.0)
    offset = values.magnitude * np.exp(1.5 * rng.standard_normal() - 1)
    return append(piece, append_constant(piece, stop, offset), integer(_ADD), 0.0)


@routine
def swap_last_two(piece: Nodes, stop: int) -> None:
    """Exchange the two trees that end at `stop`, using the room after them."""
    middle = stop - piece[stop - 1].length
    start = middle - piece[middle - 1].length
    copy_nodes(piece[start:middle], piece, stop)
    copy_nodes(piece[middle : stop + middle - start], piece, start)


@routine
def gate(rng: Generator, grammar: Grammar, probe: Probe, seed: Nodes, piece: Nodes) -> int:
    """Write `seed` to `piece` so that it keeps one of its own values on one side of a threshold on some input."""
    stop = append_variable(rng, grammar, piece, integer(0))
    stop = append_constant(piece, stop, sample(rng, probe, piece[:stop]).middle)
    sample(rng, probe, seed)
    stop = append_constant(piece, copy_nodes(seed, piece, stop), float(probe.values[0]))
    if rng.random() < 0.5:
        swap_last_two(piece, stop)
    return append(piece, stop, integer(_WHERE), 0.0)


@routine
def wrap(rng: Generator, grammar: Grammar, probe: Probe, seed: Nodes, partner: Nodes, piece: Nodes) -> int:
    """Write a random operator with `seed` among its arguments to `piece`, and return its length.

    The next argument is `partner` unless that is empty. The others are leaves.
    """
    code = grammar.wheel[below(rng, len(grammar.wheel))]
    arity = ARITY[code]
    seed_position = below(rng, arity)
    if _SCALES[code, seed_position] == _ALIKE:
        seed_position -= 1
    stop, previous, partner_waits = integer(0), ValueSummary(0.0, 1.0), len(partner) > 0
    for position in range(arity):
        need, start = _SCALES[code, position], stop
        if position == seed_position:
            stop = copy_nodes(seed, piece, stop)
        elif partner_waits:
            stop, partner_waits = copy_nodes(partner, piece, stop), False
        elif rng.random() < (0.65 if need == _ALIKE else 0.5 if need == _UNIT else 0.1):
            alike = 0.0 if position > 1 and rng.random() < 0.7 else previous.middle
            stop = append_constant(piece, stop, alike if need == _ALIKE else 1.5 * rng.standard_normal())
            continue
        else:
            stop = append_variable(rng, grammar, piece, stop)

        sets_scale = position + 1 < arity and _SCALES[code, position + 1] == _ALIKE
        shifts = grammar.can_shift and need != _ALIKE and not sets_scale and rng.random() < 0.3
        scales = grammar.can_scale and need != _ANY and rng.random() < 0.7
        for last_look in range(2):
            if not ((scales or sets_scale) if last_look else shifts):
                continue
            values = sample(rng, probe, piece[start:stop])
            if not last_look:
                stop = shift(rng, piece, stop, values)
            elif scales:
                wanted = previous.magnitude if need == _ALIKE else 1.5
                stop = scale(piece, stop, rng.standard_normal() * wanted / values.magnitude)
            else:
                previous = values
    if arity > 1 and _SCALES[code, arity - 1] == _ALIKE and rng.random() < 0.5:
        swap_last_two(piece, stop)
    return append(piece, stop, code, 0.0)
