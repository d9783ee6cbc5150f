"""The float32 interpreter against Operon's EvaluateTrees, on one core and the same finite trees."""

import statistics

import numpy as np
import pyoperon

from benchmarks.common import fastest, pin_to_one_core, print_header, print_row
from benchmarks.trees import LARGEST, NAMES, OPERATOR_SETS, finite_trees, random_table
from rayident.compiled.blocks import aligned_zeros
from rayident.expression import interpreter
from rayident.expression.postfix import flatten
from rayident.expression.tree import Call

TREES = 200


def operon_nodes(tree, hashes):
    if isinstance(tree, Call):
        # Operon keeps an operator's first argument nearest to it.
        arguments = [node for argument in reversed(tree.arguments) for node in operon_nodes(argument, hashes)]
        return [*arguments, getattr(pyoperon.Node, tree.operator.name.capitalize())()]
    if isinstance(tree, float):
        return [pyoperon.Node.Constant(tree)]
    node = pyoperon.Node.Variable(1.0)
    node.HashValue = hashes[tree]
    return [node]


def compare(operators, rows):
    """Billions of node-rows a second, ours and Operon's."""
    rng = np.random.default_rng(rows)
    table = random_table(rng, rows)
    trees = list(finite_trees(rng, operators, table, rows, TREES))

    flat = [flatten(tree, NAMES, np.float32) for tree in trees]
    nodes, machine = np.concatenate(flat), interpreter.new_machine(LARGEST, np.float32)
    ours = aligned_zeros((TREES, table.shape[1]), np.float32)
    addresses = interpreter.addresses_of(table)
    our_seconds = fastest(lambda: interpreter.evaluate(machine, nodes, addresses, 0, rows, ours))

    matrix = np.asfortranarray(table[:, :rows].T)  # the dataset only borrows it
    dataset = pyoperon.Dataset(matrix)
    hashes = {NAMES[variable.Index]: variable.Hash for variable in dataset.Variables}
    operon_trees = [pyoperon.Tree(operon_nodes(tree, hashes)).UpdateNodes() for tree in trees]
    theirs = aligned_zeros(TREES * rows, np.float32)
    their_seconds = fastest(lambda: pyoperon.EvaluateTrees(operon_trees, dataset, pyoperon.Range(0, rows), theirs, 1))

    agreeing = np.isclose(ours[:, :rows], theirs.reshape(TREES, rows), rtol=1e-3, atol=1e-4).mean()
    assert agreeing > 0.97, f"only {agreeing:.1%} of the values agree, so the trees are not the same"
    return len(nodes) * rows / our_seconds / 1e9, len(nodes) * rows / their_seconds / 1e9


def main():
    pin_to_one_core()
    print_header("operators", "rows", "rayident", "Operon", "ratio")
    ratios = []
    for label, operators in OPERATOR_SETS.items():
        for rows in (1_000, 10_000, 100_000):
            ours, theirs = compare(operators, rows)
            ratios.append(ours / theirs)
            print_row(label, f"{rows:,}", f"{ours:.1f}", f"{theirs:.1f}", f"{ratios[-1]:.1f}")
    print(f"\nBillions of node-rows a second. Geometric mean of the ratios: {statistics.geometric_mean(ratios):.1f}")


if __name__ == "__main__":
    main()
