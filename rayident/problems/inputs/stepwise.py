"""Follow screening's leads, and keep only what the evidence on all rows confirms."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from rayident.evolution.workers import Workers, chunks_of, ordered_map
from rayident.problems.inputs.columns import Subset
from rayident.problems.inputs.cross_validation import cost_of_an_input
from rayident.problems.inputs.host import InputHost
from rayident.problems.inputs.problem import Guide
from rayident.problems.inputs.screening import NO_PAIRS, Pairs, Screen, Singles, rows_for_pairs
from rayident.problems.inputs.subsets import Limits, as_subset

Move = frozenset[int]  # the candidates that enter or leave

_MOST_ROUNDS = 40
_SINGLE_LEADS, _PAIR_LEADS, _GROUP_SIZES = 10, 8, (2, 3, 4, 6)
_LEAST_LIKENESS, _LOOKALIKES = 0.4, 3
_LEAST_ADVANTAGE = 1.0
_CANDIDATES_IN_A_CHUNK = 128
_VALUES_IN_A_BLOCK = 1 << 20
_TILES_FOR_A_WORKER = 16  # between two barriers
_COSTLY_LOOKS = ((Screen.triple, 100), (Screen.wavy_pair, 250))  # among so many of the most promising
_GUIDED = 2_000


@dataclass
class Trail:
    """How far the steps have come. It is all that they need to go on."""

    subset: Subset
    promise: NDArray[np.float64]  # the most evidence that screening has had for each candidate
    pairs: Pairs = NO_PAIRS  # the best of all scans
    coverage: float = 0.0
    rounds: int = 0
    is_settled: bool = False
    scan_order: NDArray[np.intp] = field(default_factory=lambda: np.zeros(0, np.intp))  # empty between scans
    scan_tiles: int = 0
    scan_pairs: Pairs = NO_PAIRS


class Stepwise:
    def __init__(self, workers: Workers, limits: Limits, trail: Trail) -> None:
        self.workers, self.limits, self.trail = workers, limits, trail
        self.candidates = len(limits.columns)
        self._input_cost = cost_of_an_input(self.candidates)
        self._screened: tuple[Subset, Singles] | None = None

    def run(self, has_time: Callable[[], bool], most_tiles: float) -> Iterator[str]:
        """Yields what it is doing, wherever it can be left and taken up again. The first round is always made."""
        trail = self.trail
        while not trail.is_settled:
            if not len(trail.scan_order):
                trail.rounds += 1
                if not self.advance(self._single_moves()):
                    trail.scan_order = np.argsort(-trail.promise, kind="stable")
                    trail.scan_tiles, trail.scan_pairs = 0, NO_PAIRS
                doing = "screening"
            elif (covered := self._scan(most_tiles)) < 1 and trail.scan_tiles < most_tiles and has_time():
                yield f"screening pairs, {covered:.0%}"
                continue
            else:
                trail.scan_order, doing = trail.scan_order[:0], "screening"
                trail.is_settled = not self.advance(self._pair_moves())
            has_scanned = trail.coverage > 0 or not len(trail.scan_order)
            trail.is_settled |= trail.rounds >= _MOST_ROUNDS or (has_scanned and not has_time())
            yield doing

    def advance(self, moves: Iterable[Move]) -> bool:
        """Make the moves that the evidence supports, the best first. True if the subset has changed."""
        before = self.trail.subset
        options = [move for move in dict.fromkeys(moves) if move and self.limits.allow(_moved(before, move))]
        advantages = self._advantages([_moved(before, move) for move in options])
        for index in np.argsort(-advantages, kind="stable")[: np.count_nonzero(advantages > _LEAST_ADVANTAGE)]:
            leaving, current = options[index].intersection(before), self.trail.subset
            subset = as_subset({*current, *options[index]} - leaving)
            if subset == current or not self.limits.allow(subset):
                continue
            if current == before or self._advantages([subset])[0] > _LEAST_ADVANTAGE:
                self.trail.subset = subset
        if self.trail.subset != before:
            self._prune()
        # Evidence is not transitive: by way of a larger subset, pruning can lose an input that is proven on its own.
        if set(self.trail.subset) < set(before):
            pruned, self.trail.subset = self.trail.subset, before
            if self._advantages([pruned])[0] > 0:
                self.trail.subset = pruned
        return self.trail.subset != before

    def lookalikes(self) -> list[tuple[int, int]]:
        """Chosen inputs, each with other candidates that have much in common with it."""
        subset, likeness = self.trail.subset, self._singles().likeness
        ranked = (self._outsiders(column, _LEAST_LIKENESS)[:_LOOKALIKES] for column in likeness.T)
        return [(chosen, other) for chosen, others in zip(subset, ranked, strict=True) for other in others]

    def all_relevant(self) -> list[int]:
        """The chosen inputs, and every candidate that is proven on its own or in the place of one of them."""
        chosen = self.trail.subset
        relevant = dict.fromkeys(chosen)
        for base in dict.fromkeys([(), *(_moved(chosen, {index}) for index in chosen)]):
            evidence = self._screen(base).mean
            leads = [index for index in self._outsiders(evidence, self._input_cost / 2) if index not in relevant]
            advantages = ordered_map(
                self.workers, InputHost.advantage, [(_moved(base, {each}), base) for each in leads]
            )
            relevant |= {lead: None for lead, own in zip(leads, advantages, strict=True) if own > _LEAST_ADVANTAGE}
        return [*relevant]

    def guide(self) -> Guide:
        ranking = [*self.trail.subset, *self._outsiders(self.trail.promise, -np.inf)[:_GUIDED]]
        return Guide(np.array(ranking), self.trail.pairs.members, len(self.trail.subset))

    def _prune(self) -> None:
        while subset := self.trail.subset:
            smaller = [each for index in subset if self.limits.allow(each := _moved(subset, {index}))]
            advantages = self._advantages(smaller)
            # Inputs that only work together must pay for all of them.
            weakest = [set(subset) - set(smaller[index]) for index in np.argsort(-advantages, kind="stable")[:3]]
            together = [_moved(subset, set().union(*weakest[:count])) for count in range(2, len(weakest) + 1)]
            if advantages.max(initial=-1) <= 0:
                smaller = list(filter(self.limits.allow, together))
                advantages = self._advantages(smaller)
            if advantages.max(initial=-1) <= 0:
                return
            self.trail.subset = smaller[advantages.argmax()]

    def _advantages(self, subsets: list[Subset]) -> NDArray[np.float64]:
        return np.array(ordered_map(self.workers, InputHost.advantage, [(new, self.trail.subset) for new in subsets]))

    def _singles(self) -> Singles:
        if not self._screened or self._screened[0] != self.trail.subset:
            self._screened = self.trail.subset, self._screen(self.trail.subset)
        return self._screened[1]

    def _screen(self, subset: Subset) -> Singles:
        tasks = [(subset, chunk) for chunk in chunks_of(range(self.candidates), _CANDIDATES_IN_A_CHUNK)]
        return Singles.joined(ordered_map(self.workers, InputHost.singles, tasks))

    def _single_moves(self) -> Iterator[Move]:
        singles, bar = self._singles(), self._input_cost / 2
        self.trail.promise = np.maximum(self.trail.promise, singles.mean + singles.spread)
        by_mean, by_spread = self._outsiders(singles.mean, bar), self._outsiders(singles.spread, bar)
        yield from (frozenset([index]) for index in (*by_mean[:_SINGLE_LEADS], *by_spread[:3]))
        yield from (frozenset(leads[:size]) for leads in (by_mean, by_spread) for size in _GROUP_SIZES)
        yield from map(frozenset, self.lookalikes())

    def _pair_moves(self) -> Iterator[Move]:
        trail, pairs = self.trail, self.trail.scan_pairs
        trail.pairs = Pairs.best_of(trail.pairs, pairs)
        for members in pairs.members[pairs.evidence > self._input_cost / 2][:_PAIR_LEADS].tolist():
            yield frozenset(members).difference(trail.subset)
        promising = [*trail.subset, *self._outsiders(trail.promise, -np.inf)]
        tasks = [(trail.subset, look, promising[:count]) for look, count in _COSTLY_LOOKS]
        for evidence, members in ordered_map(self.workers, InputHost.costly_lead, tasks):
            if evidence > self._input_cost:
                yield frozenset(members).difference(trail.subset)

    def _scan(self, most_tiles: float) -> float:
        """Screen the next tiles of pairs, and return the share of all that is done. The promising ones come first."""
        trail = self.trail
        blocks = chunks_of(trail.scan_order.tolist(), _VALUES_IN_A_BLOCK // rows_for_pairs(self.candidates))
        first, second = np.triu_indices(len(blocks))
        stop = int(min(trail.scan_tiles + _TILES_FOR_A_WORKER * self.workers.workers, most_tiles, len(first)))
        tiles = [(trail.subset, blocks[first[tile]], blocks[second[tile]]) for tile in range(trail.scan_tiles, stop)]
        trail.scan_pairs = Pairs.best_of(trail.scan_pairs, *ordered_map(self.workers, InputHost.pairs, tiles))
        sizes = np.array(list(map(len, blocks)))
        areas = sizes[first] * sizes[second] * (1 + (first != second))
        covered = float(areas[:stop].sum() / areas.sum())
        trail.scan_tiles, trail.coverage = stop, max(trail.coverage, covered)
        return covered

    def _outsiders(self, evidence: NDArray[np.float64], bar: float) -> list[int]:
        """The candidates above the bar that are not chosen, best first."""
        order = np.argsort(-evidence, kind="stable")[: np.count_nonzero(evidence > bar)]
        return [index for index in order[: _GUIDED + self.limits.largest].tolist() if index not in self.trail.subset]


def _moved(subset: Subset, move: Iterable[int]) -> Subset:
    return as_subset(set(subset).symmetric_difference(move))
