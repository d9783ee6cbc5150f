"""Turn a formula over the user's columns into a genome over the search table's."""

from collections.abc import Sequence

import numpy as np

from rayident.expression.postfix import Nodes, flatten
from rayident.expression.simplifying import Product, essence, simplify, summands
from rayident.expression.tree import Call, Tree, Variable, call, variables, with_leaves
from rayident.problems.formulas.breeding import BreedingRules, is_allowed
from rayident.problems.formulas.genome import INTERCEPT_SIZE, NODE, term_size


class Encoder:
    def __init__(self, inputs: Sequence[Tree], rules: BreedingRules) -> None:
        """`inputs` are the table's columns, as formulas over the user's."""
        self._rules, self._names = rules, [variables(each)[0] for each in inputs]
        self._originals = dict(zip(self._names, map(_undone, inputs, self._names), strict=True))
        self._terms: dict[Product, tuple[Nodes, int] | None] = {}  # starts have many in common

    def genome(self, tree: Tree) -> Nodes | None:
        """None if it does not keep to the rules."""
        products = [essence(part) for part in summands(simplify(tree))]
        self._terms |= {product: self._term(product) for product in products if product not in self._terms}
        terms = [term for product in products if (term := self._terms[product])]
        size = INTERCEPT_SIZE + sum(size for _, size in terms)
        if not (0 < len(terms) == len(products) <= self._rules.max_terms and size <= self._rules.max_size):
            return None
        return np.concatenate([nodes for nodes, _ in terms])

    def _term(self, product: Product) -> tuple[Nodes, int] | None:
        """With its size."""
        term = with_leaves(product.times(1.0), lambda leaf: leaf if isinstance(leaf, float) else self._originals[leaf])
        with np.errstate(over="ignore"):
            nodes = flatten(simplify(term), self._names, np.float32).view(np.recarray)
        if not (np.isfinite(nodes.value).all() and is_allowed(self._rules, nodes, np.zeros(len(nodes), np.int64))):
            return None
        return nodes.view(np.ndarray).view(NODE), term_size(nodes, self._rules.prices)


def _undone(conditioned: Tree, name: Variable) -> Tree:
    """The user's column as a formula over the table's, which for now has the same name."""
    original: Tree = name
    while isinstance(conditioned, Call):
        first, second = conditioned.arguments
        is_scaled = conditioned.operator.name == "mul"
        original = call("div", original, first) if is_scaled else call("add", original, second)
        conditioned = second if is_scaled else first
    return original
