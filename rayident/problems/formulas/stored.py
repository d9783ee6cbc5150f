"""Genomes that come from a checkpoint. The kernels check nothing, and would crash on a malformed one."""

from collections.abc import Sequence

import numpy as np

from rayident.errors import InputError
from rayident.expression.postfix import ARITY, CODES, END, FIRST_OPERATOR, VARIABLE, Nodes
from rayident.problems.formulas.breeding import BreedingRules
from rayident.problems.formulas.genome import INTERCEPT_SIZE, NODE, TERM_OVERHEAD


def are_well_formed(genomes: Nodes, rules: BreedingRules) -> bool:
    """Whether each is a row of whole terms over the table's inputs, within the limits of size."""
    if genomes.dtype != NODE or genomes.shape[1:] != (rules.max_size,):
        return False
    in_use = _in_use(genomes)
    codes, lengths = np.where(in_use, genomes["code"], END), genomes["length"].astype(int)
    if in_use[:, -1].any() or not ((codes >= 0) & (codes < len(ARITY))).all():
        return False
    columns = np.where(codes == VARIABLE, genomes["value"], 0)
    if not ((columns >= 0) & (columns < len(rules.prices.inputs))).all():
        return False
    heights = np.cumsum(np.where(in_use, 1 - ARITY[codes], 0), axis=1)  # of the interpreter's stack
    terms = heights[:, -1]
    prices = np.where(codes == VARIABLE, rules.prices.inputs[columns.astype(int)], rules.prices.codes[codes])
    fits = INTERCEPT_SIZE + TERM_OVERHEAD * terms + prices.sum(axis=1) <= rules.max_size
    has_true_lengths = (lengths == _expected_lengths(codes, lengths)) | ~in_use
    return bool((heights > 0).all() and has_true_lengths.all() and fits.all() and (terms <= rules.max_terms).all())


def with_todays_codes(genomes: Nodes, operators: Sequence[str]) -> Nodes:
    """`operators` names the codes that they were stored with. Raises InputError if one in use is unknown."""
    codes, in_use = genomes["code"], _in_use(genomes)
    recoded = genomes.copy()
    for code in np.unique(codes[in_use & (codes >= FIRST_OPERATOR)]):
        name = operators[code - FIRST_OPERATOR] if code - FIRST_OPERATOR < len(operators) else str(code)
        if name not in CODES:
            raise InputError(f"The checkpoint uses the operator {name!r}, which this rayident lacks. Upgrade rayident.")
        recoded["code"][in_use & (codes == code)] = CODES[name]
    return recoded


def _in_use(genomes: Nodes) -> np.ndarray:
    return np.logical_and.accumulate(genomes["code"] != END, axis=-1)


def _expected_lengths(codes: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """One for each node, plus the stored lengths of its arguments."""
    places, expected = np.arange(codes.shape[1]), np.ones(codes.shape, int)
    for argument in range(ARITY.max()):
        roots = np.clip(places - expected, 0, len(places) - 1)
        expected += np.where(ARITY[codes] > argument, np.take_along_axis(lengths, roots, axis=1), 0)
    return expected
