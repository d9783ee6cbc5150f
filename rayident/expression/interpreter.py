"""The one interpreter, compiled for float32 (the search) and for float64 (everything that is reported).

A tree is assembled into steps for a machine with one register, which holds a block of rows. A step applies an operator
to the register and to operands in memory, so a leaf costs no step of its own and most results are never stored.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rayident.compiled import functions
from rayident.compiled.blocks import (
    BLOCK_ROWS,
    address,
    aligned_zeros,
    keep_first,
    like_first,
    repeat,
    store,
    total,
    traced,
)
from rayident.compiled.cache import integer, kernel, routine
from rayident.compiled.lanes import INT64, Lanes, read, write
from rayident.expression.operators import OPERATORS, PLACEHOLDERS
from rayident.expression.postfix import ARITY, CODES, CONSTANT, VARIABLE, Nodes

_MOST_ARGUMENTS = len(PLACEHOLDERS)
# A step is an instruction, then an address and a row mask for each operand in memory. The mask is -1 for a column,
# which advances with the rows, and 0 for a scratch block. An operator's instruction is its code times _MOST_ARGUMENTS
# plus the position of the argument that is in the register.
_LOAD, _STORE = 0, 1
_STEP_WIDTH = 2 * _MOST_ARGUMENTS
_IN_REGISTER = 0  # in place of an address


class Machine(NamedTuple):
    steps: NDArray[np.int64]
    pending: NDArray[np.int64]  # while assembling: address and row mask of each value that awaits its operator
    scratch: NDArray[Any]  # blocks of constants and of results that had to leave the register


def new_machine(most_nodes: int, precision: DTypeLike) -> Machine:
    return Machine(
        np.zeros((2 * most_nodes + 1, _STEP_WIDTH), np.int64),
        np.zeros((most_nodes, 2), np.int64),
        aligned_zeros(most_nodes * BLOCK_ROWS, precision),
    )


@traced(like_first)
def _execute(builder: Any, register: Lanes, steps: Any, index: Any, row_bytes: Any) -> Lanes:
    """One step: a jump table with a case for each operator and each place that the register can take in it."""
    vector = register.value.type
    step = builder.gep(steps, [builder.mul(index, INT64(_STEP_WIDTH))])

    def operand_pointer(number: int) -> Any:
        base, mask = (builder.load(builder.gep(step, [INT64(2 * number + field)])) for field in (1, 2))
        return builder.inttoptr(builder.add(base, builder.and_(row_bytes, mask)), vector.as_pointer())

    def cases() -> Iterator[tuple[int, Lanes]]:
        yield _LOAD, read(builder, operand_pointer(0), vector)
        write(operand_pointer(0), register)
        yield _STORE, register
        for operator in OPERATORS:
            for position in range(operator.arity):
                arguments = [read(builder, operand_pointer(number), vector) for number in range(operator.arity - 1)]
                arguments.insert(position, register)
                yield CODES[operator.name] * _MOST_ARGUMENTS + position, operator.kernel(functions, *arguments)

    impossible, done, case = (builder.append_basic_block() for _ in range(3))
    switch = builder.switch(builder.load(step), impossible)
    with builder.goto_block(done):
        result = builder.phi(vector)
    builder.position_at_end(case)
    for instruction, value in cases():
        switch.add_case(INT64(instruction), case)
        result.add_incoming(value.value, builder.block)
        builder.branch(done)
        case = builder.append_basic_block()
        builder.position_at_end(case)
    builder.branch(impossible)
    builder.position_at_end(impossible)
    builder.unreachable()
    builder.position_at_end(done)
    return Lanes(builder, result)


@routine
def _emit(machine: Machine, count: int, instruction: int, first: int, stop: int) -> int:
    """Append a step whose operands are the pending values first..stop, but for the one in the register."""
    machine.steps[count, 0] = instruction
    field = 1
    for index in range(first, stop):
        if machine.pending[index, 0] != _IN_REGISTER:
            machine.steps[count, field] = machine.pending[index, 0]
            machine.steps[count, field + 1] = machine.pending[index, 1]
            field += 2
    return count + 1


def addresses_of(columns: Iterable[NDArray[Any]]) -> NDArray[np.int64]:
    """A table whose columns stay where they are. They must be contiguous, and outlive it."""
    return np.array([column.ctypes.data for column in columns], np.int64)


@routine
def _column_address(table: NDArray[Any], column: int) -> Any:
    if table.ndim == 1:
        return table[column]
    return address(table, column * table.shape[1])


@routine
def assemble(machine: Machine, nodes: Nodes, table: NDArray[Any]) -> int:
    """Turn one tree over the columns of `table` into the machine's steps, and return how many there are."""
    pending, scratch = machine.pending, machine.scratch
    count = height = used = 0
    held = -1  # the pending value that is in the register
    for node in nodes:
        if node.code == VARIABLE:
            pending[height, 0], pending[height, 1] = _column_address(table, int(node.value)), -1
        elif node.code == CONSTANT:
            store(scratch, used, repeat(node.value, BLOCK_ROWS))
            pending[height, 0], pending[height, 1] = address(scratch, used), 0
            used += BLOCK_ROWS
        else:
            top, height = height, height - ARITY[node.code]
            if held < height:
                if held >= 0:
                    pending[held, 0], pending[held, 1] = address(scratch, used), 0
                    used += BLOCK_ROWS
                    count = _emit(machine, count, integer(_STORE), held, held + 1)
                count = _emit(machine, count, integer(_LOAD), height, height + 1)
                held = height
                pending[held, 0] = _IN_REGISTER
            count = _emit(machine, count, node.code * _MOST_ARGUMENTS + held - height, height, top)
            held = height
            pending[held, 0] = _IN_REGISTER
        height += 1
    return count if held >= 0 else _emit(machine, count, integer(_LOAD), count, height)


@routine
def run(machine: Machine, count: int, start: int, stop: int, out: NDArray[Any]) -> None:
    """Run the assembled steps on the rows start..stop, and fill the rest of the last block of `out` with zeros.

    Whole blocks are read and written, so the table and `out` need BLOCK_ROWS - 1 rows of padding.
    """
    steps = machine.steps
    register = repeat(machine.scratch[0], BLOCK_ROWS)
    for row in range(start, stop, BLOCK_ROWS):
        for index in range(count):
            register = _execute(register, steps, index, row * out.itemsize)
        if stop - row < BLOCK_ROWS:
            register = keep_first(register, stop - row)
        store(out, row - start, register)


@routine
def run_row(machine: Machine, count: int, row: int) -> float:
    """The same steps with a register of one lane, for rows that depend on the ones before."""
    register = repeat(machine.scratch[0], 1)
    for index in range(count):
        register = _execute(register, machine.steps, index, row * machine.scratch.itemsize)
    return total(register)


@kernel
def evaluate(
    machine: Machine, nodes: Nodes, addresses: NDArray[np.int64], first: int, end: int, out: NDArray[Any]
) -> None:
    """Write the values of the trees that stand one after another in `nodes` to the same rows of `out`."""
    stop = len(nodes)
    for tree in range(len(out) - 1, -1, -1):
        start = stop - nodes[stop - 1].length
        run(machine, assemble(machine, nodes[start:stop], addresses), first, end, out[tree, first:])
        stop = start
