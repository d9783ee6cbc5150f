"""How far the three kernels are from what one core can do, with its own vectors and with AVX2 only."""

import os
import subprocess
import sys

import numba
import numpy as np

from benchmarks.common import fastest, pin_to_one_core, print_header, print_row
from benchmarks.trees import NAMES, OPERATOR_SETS, finite_trees, random_table
from rayident.compiled import functions
from rayident.compiled.blocks import BLOCK_ROWS, aligned_zeros, dot, like_first, load, repeat, store, total, traced
from rayident.compiled.lanes import INT64, fma, read
from rayident.expression import interpreter
from rayident.expression.postfix import flatten
from rayident.expression.tree import Call
from rayident.problems.inputs.surface import FuzzyRules, surface

AVX2_ONLY = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2"}
ROWS, TREES, TERMS, INPUTS = 2048, 20, 8, 5
# For a pair of rows: two for each input, ten for the membership, and two for the sums.
OPERATIONS_OF_A_PAIR = 2 * INPUTS + 12


@traced(like_first)
def step(builder, values, factor):
    return fma(values, factor, factor)


@numba.njit
def multiply_and_add(values, turns):
    block, factor = load(values, 0, BLOCK_ROWS), repeat(values[0], BLOCK_ROWS)
    for _ in range(turns):
        block = step(block, factor)
    return total(block)


def peak_operations():
    """Float32 multiply-adds a second, from eight registers, which hide the latency of two units."""
    values = np.full(BLOCK_ROWS, 0.5, np.float32)
    return BLOCK_ROWS * 2e6 / fastest(lambda: multiply_and_add(values, 2_000_000))


def without_interpreter(tree, stride):
    """The tree as vector code of its own."""

    @traced(like_first)
    def formula(builder, like, table, row):
        def values(node):
            if isinstance(node, Call):
                return node.operator.kernel(functions, *map(values, node.arguments))
            if isinstance(node, float):
                return like.full(node)
            place = builder.add(row, INT64(NAMES.index(node) * stride))
            return read(builder, builder.gep(table, [place]), like.value.type)

        return values(tree)

    @numba.njit
    def run(table, out, turns):
        for _ in range(turns):
            for row in range(0, stride, BLOCK_ROWS):
                store(out, row, formula(load(out, 0, BLOCK_ROWS), table, row))

    return run


def interpreting(operators):
    rng, turns = np.random.default_rng(0), 100
    table, out = random_table(rng, ROWS), aligned_zeros((1, ROWS), np.float32)
    ours = limit = work = 0
    for tree in finite_trees(rng, operators, table, ROWS, TREES):
        nodes, compiled = flatten(tree, NAMES, np.float32), without_interpreter(tree, ROWS)
        machine, repeated = interpreter.new_machine(len(nodes), np.float32), np.tile(nodes, turns)
        expected = np.zeros((turns, ROWS), np.float32)
        interpreter.evaluate(machine, repeated, interpreter.addresses_of(table), 0, ROWS, expected)
        ours += fastest(lambda machine=machine, nodes=nodes: interpret(machine, nodes, table, out[0], turns))
        limit += fastest(lambda compiled=compiled: compiled(table, out, turns))
        assert np.allclose(out[0], expected[0], rtol=1e-3, atol=1e-4)
        work += len(nodes) * ROWS * turns
    return work / ours, work / limit


@numba.njit
def interpret(machine, nodes, table, out, turns):
    for _ in range(turns):
        interpreter.run(machine, interpreter.assemble(machine, nodes, table), np.int64(0), np.int64(ROWS), out)


@numba.njit
def gram(values, turns):
    sums = 0.0
    for turn in range(turns):
        for other in range(TERMS):
            sums += dot(values, turn % TERMS * values.shape[1], values, other * values.shape[1], ROWS)
    return sums


def gram_products():
    values = aligned_zeros((TERMS, ROWS + 16), np.float32)
    return ROWS * TERMS * 2000 / fastest(lambda: gram(values, 2000))


def surface_pairs():
    points = aligned_zeros((INPUTS, ROWS), np.float32)
    points[:] = np.random.default_rng(0).uniform(-4, 4, points.shape)
    rules = FuzzyRules(points.copy(), points[:1].copy(), 1, 0)
    return ROWS**2 / fastest(lambda: surface(points, ROWS, rules, 1), 30)


def measure():
    peak = peak_operations()
    rates = {f"interpreter, {name}": interpreting(operators) for name, operators in OPERATOR_SETS.items()}
    rates["Gram matrix"] = gram_products(), peak / 2
    rates["fuzzy surface"] = surface_pairs(), peak / OPERATIONS_OF_A_PAIR
    for name, (ours, limit) in rates.items():
        print_row(name, 4 * BLOCK_ROWS, f"{ours / 1e9:.1f}", f"{limit / 1e9:.1f}", f"{ours / limit:.0%}")


if __name__ == "__main__":
    pin_to_one_core()
    if "NUMBA_CPU_NAME" not in os.environ:
        print_header("kernel", "bits of a vector", "billions a second", "limit", "share")
        measure()
        subprocess.run(sys.orig_argv, env=os.environ | AVX2_ONLY, check=True)
    else:
        measure()
