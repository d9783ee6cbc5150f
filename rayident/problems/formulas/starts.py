"""Turn a formula over the user's columns into a genome over the search table's."""

from collections.abc import Sequence

import numpy as np

from rayident.expression.postfix import Nodes, flatten
from rayident.expression.simplifying import essence, simplify, summands
from rayident.expression.tree import Call, Tree, Variable, call, variables, with_leaves
from rayident.problems.formulas.breeding import BreedingRules, is_allowed
from rayident.problems.formulas.genome import INTERCEPT_SIZE, NODE, term_size


def to_genome(tree: Tree, inputs: Sequence[Tree], rules: BreedingRules) -> Nodes | None:
    """`inputs` are the table's columns, as formulas over the user's. None if it does not keep to the rules."""
    names = [variables(each)[0] for each in inputs]
    originals = dict(zip(names, map(_undone, inputs, names), strict=True))
    terms = []
    for part in summands(simplify(tree)):
        term = with_leaves(essence(part).times(1.0), lambda leaf: leaf if isinstance(leaf, float) else originals[leaf])
        with np.errstate(over="ignore"):
            terms.append(flatten(simplify(term), names, np.float32).view(np.recarray))
    size = INTERCEPT_SIZE + sum(term_size(term, rules.prices) for term in terms)
    fits = 0 < len(terms) <= rules.max_terms and size <= rules.max_size
    fits = fits and all(np.isfinite(term.value).all() for term in terms)
    if not (fits and all(is_allowed(rules, term, np.zeros(len(term), np.int64)) for term in terms)):
        return None
    return np.concatenate([term.view(np.ndarray).view(NODE) for term in terms])


def _undone(conditioned: Tree, name: Variable) -> Tree:
    """The user's column as a formula over the table's, which for now has the same name."""
    original: Tree = name
    while isinstance(conditioned, Call):
        first, second = conditioned.arguments
        is_scaled = conditioned.operator.name == "mul"
        original = call("div", original, first) if is_scaled else call("add", original, second)
        conditioned = second if is_scaled else first
    return original
