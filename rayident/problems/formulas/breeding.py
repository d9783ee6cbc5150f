"""Crossover and mutation. A child is its first parent with one term changed, added or dropped."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from rayident.compiled.cache import integer, kernel, routine
from rayident.expression.postfix import ARITY, CODES, CONSTANT, END, VARIABLE, Nodes, argument_of, copy_nodes
from rayident.problems.formulas.genome import INTERCEPT_SIZE, Prices, find_terms, term_size
from rayident.problems.formulas.growing import Grammar, Probe, append_variable, below, gate, wrap

# What a mutation does, and what a crossover does with a subtree of the second parent.
_TUNE_CONSTANT, _CHANGE_NODE, _WRAP_SUBTREE, _REPLACE_SUBTREE, _DELETE_NODE, _NEW_TERM, _DROP_TERM, _GATE = range(8)
_GRAFT, _COMBINE, _ADOPT = range(8, 11)


def _wheel(weights: dict[int, int]) -> NDArray[np.int64]:
    """Each change as often as its weight, to draw from."""
    return np.repeat([*weights], [*weights.values()])


# Small changes succeed most often, and large ones keep the search from stalling.
_MUTATIONS = _wheel(
    {
        _TUNE_CONSTANT: 6,
        _CHANGE_NODE: 3,
        _WRAP_SUBTREE: 8,
        _REPLACE_SUBTREE: 1,
        _DELETE_NODE: 2,
        _NEW_TERM: 3,
        _DROP_TERM: 1,
        _GATE: 2,
    }
)
_CROSSOVERS = _wheel({_GRAFT: 1, _COMBINE: 1, _ADOPT: 2})
_KEEP_ORIGINAL_TERM = 0.3  # beside its changed copy; more makes formulas grow, and less loses good terms
_ATTEMPTS = 10  # at a child that keeps to the rules
_MUL = CODES["mul"]


class BreedingRules(NamedTuple):
    prices: Prices
    indicators: NDArray[np.bool_]  # of each input; those only read well as factors
    nesting: NDArray[np.int64]  # rows of an outer code, an inner code, and the most levels of that in it
    max_size: int
    max_terms: int
    crossover_rate: float
    mutation_rate: float


class BreedingBuffers(NamedTuple):
    term: Nodes  # the term that is being changed
    piece: Nodes  # what goes into it
    bounds: NDArray[np.int64]  # of the terms of both parents
    depths: NDArray[np.int64]


@routine
def _random_subtree(rng: Generator, nodes: Nodes) -> tuple[int, int]:
    root = below(rng, len(nodes))
    return root + 1 - nodes[root].length, root + 1


@routine
def _splice(buffers: BreedingBuffers, length: int, start: int, stop: int, piece_length: int) -> int:
    """Put the piece in place of the term's subtree start..stop, and return the term's new length."""
    term, piece = buffers.term, buffers.piece
    for index in range(stop, length):
        if index - term[index].length < start:
            term[index].length += piece_length - (stop - start)
    return copy_nodes(piece[: copy_nodes(term[stop:length], piece, piece_length)], term, start)


@routine
def _tune_constant(rng: Generator, term: Nodes) -> bool:
    """Change a constant by anything from a fraction of a percent to its sign, if there is one."""
    chosen, seen = -1, 0
    for index in range(len(term)):
        if term[index].code == CONSTANT:
            seen += 1
            if rng.random() * seen < 1:
                chosen = index
    if seen:
        value = term[chosen].value
        term[chosen].value += (value if value else 1.0) * rng.standard_normal() * np.exp(-4 * rng.random())
    return seen > 0


@routine
def _change_node(rng: Generator, grammar: Grammar, term: Nodes, index: int) -> None:
    if not ARITY[term[index].code]:
        append_variable(rng, grammar, term, index)
        return
    for _ in range(_ATTEMPTS):
        code = grammar.wheel[below(rng, len(grammar.wheel))]
        if code != term[index].code and ARITY[code] == ARITY[term[index].code]:
            term[index].code = code
            return


@routine
def _vary(
    rng: Generator, grammar: Grammar, probe: Probe, buffers: BreedingBuffers, length: int, how: int, gift: Nodes
) -> int:
    """Change the term in the buffers, and return its new length. `gift` is a subtree of the second parent."""
    term, piece = buffers.term, buffers.piece
    if how == _DROP_TERM:
        return 0
    if how == _ADOPT:
        return copy_nodes(gift, term, integer(0))
    if how == _TUNE_CONSTANT and _tune_constant(rng, term[:length]):
        return length
    if how == _GATE and grammar.can_gate:
        return _splice(buffers, length, integer(0), length, gate(rng, grammar, probe, term[:length], piece))
    start, stop = (0, length) if how == _NEW_TERM or rng.random() < 0.25 else _random_subtree(rng, term[:length])
    if how == _CHANGE_NODE:
        _change_node(rng, grammar, term, stop - 1)
        return length
    if how == _GRAFT:
        return _splice(buffers, length, start, stop, copy_nodes(gift, piece, integer(0)))
    if how == _DELETE_NODE and stop - start > 1:
        first, last = argument_of(term, stop - 1, below(rng, ARITY[term[stop - 1].code]))
        return _splice(buffers, length, start, stop, copy_nodes(term[first:last], piece, integer(0)))

    wraps = 1
    if how in (_NEW_TERM, _REPLACE_SUBTREE):
        length = _splice(buffers, length, start, stop, append_variable(rng, grammar, piece, integer(0)))
        stop, wraps = start + 1, below(rng, integer(3))
    for _ in range(wraps):
        grown = wrap(rng, grammar, probe, term[start:stop], gift[: len(gift) * (how == _COMBINE)], piece)
        length, stop = _splice(buffers, length, start, stop, grown), start + grown
    return length


@routine
def _levels(term: Nodes, outer: int, inner: int, depths: NDArray[np.int64]) -> int:
    """The most `inner` nodes on a path below an `outer` one. END stands for any code."""
    height = most = 0
    for node in term:
        deepest = 0
        for _ in range(ARITY[node.code]):
            height -= 1
            deepest = max(deepest, depths[height])
        code = integer(node.code)
        if outer in (integer(END), code):
            most = max(most, deepest)
        depths[height] = deepest + (inner in (integer(END), code))
        height += 1
    return most


@routine
def _is_a_factor(term: Nodes, leaf: int) -> bool:
    for parent in range(leaf + 1, len(term)):
        if parent - term[parent].length < leaf and term[parent].code != _MUL:
            return False
    return True


@routine
def is_allowed(rules: BreedingRules, term: Nodes, depths: NDArray[np.int64]) -> bool:
    has_variable = False
    for index, node in enumerate(term):
        has_variable |= node.code == VARIABLE
        if node.code == VARIABLE and rules.indicators[int(node.value)] and not _is_a_factor(term, index):
            return False
    for rule in rules.nesting:
        if _levels(term, rule[0], rule[1], depths) > rule[2]:
            return False
    return has_variable and INTERCEPT_SIZE + term_size(term, rules.prices) <= rules.max_size


@routine
def _assemble_child(
    rules: BreedingRules, term: Nodes, parent: Nodes, bounds: NDArray[np.int64], omit: int, child: Nodes
) -> None:
    """The new term, then as many of the parent's as fit: the least useful ones stand last and make room."""
    stop, terms, size = copy_nodes(term, child, integer(0)), int(len(term) > 0), INTERCEPT_SIZE
    if terms:
        size += term_size(term, rules.prices)
    for index in range(len(bounds) - 1):
        inherited = parent[bounds[index] : bounds[index + 1]]
        grown = size + term_size(inherited, rules.prices)
        if index != omit and grown <= rules.max_size and terms < rules.max_terms:
            stop, terms, size = copy_nodes(inherited, child, stop), terms + 1, grown
    child[stop].code = END


@kernel
def breed(
    rng: Generator,
    rules: BreedingRules,
    grammar: Grammar,
    probe: Probe,
    buffers: BreedingBuffers,
    genomes: Nodes,
    parents: NDArray[np.intp],
    children: Nodes,
) -> None:
    """Fill `children`. A first parent without terms has a child with one random term."""
    bounds, donor_bounds = buffers.bounds[0], buffers.bounds[1]
    terms = 0
    for child in range(len(children)):
        parent, donor = genomes[parents[0, child]], genomes[parents[1, child]]
        if child == 0 or parents[0, child] != parents[0, child - 1]:
            terms = find_terms(parent, bounds)
        length, omit = integer(0), -1
        for _ in range(_ATTEMPTS):
            chosen = below(rng, terms)
            length = copy_nodes(parent[bounds[chosen] : bounds[min(chosen + 1, terms)]], buffers.term, integer(0))
            crosses = terms > 0 and rng.random() < rules.crossover_rate
            mutates = not crosses or rng.random() < rules.mutation_rate
            omit = chosen if rng.random() > _KEEP_ORIGINAL_TERM else -1
            for step in range(1 - crosses, 1 + mutates):
                start = stop = 0
                if step:
                    how = _MUTATIONS[below(rng, len(_MUTATIONS))] if terms else _NEW_TERM
                else:
                    how = _CROSSOVERS[below(rng, len(_CROSSOVERS))] if rules.max_terms > 1 else _GRAFT
                    given = below(rng, find_terms(donor, donor_bounds))
                    start, stop = donor_bounds[given], donor_bounds[given + 1]
                    if how != _ADOPT or rng.random() < 0.3:
                        first, last = _random_subtree(rng, donor[start:stop])
                        start, stop = start + first, start + last
                length = _vary(rng, grammar, probe, buffers, length, how, donor[start:stop])
                omit = chosen if how == _DROP_TERM else -1 if how in (_NEW_TERM, _ADOPT) else omit
            if is_allowed(rules, buffers.term[:length], buffers.depths) if length else terms > 1:
                break
            length, omit = 0, -1
        _assemble_child(rules, buffers.term[:length], parent, bounds[: terms + 1], omit, children[child])
