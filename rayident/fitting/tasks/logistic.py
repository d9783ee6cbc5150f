"""Formulas for classes, by the logistic loss."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from rayident.data.table.sample import Rows, Sample
from rayident.expression.evaluation import evaluate
from rayident.expression.simplifying import Product, factorise, summands
from rayident.expression.tree import Tree, Variable, size
from rayident.fitting.candidates import Candidate
from rayident.fitting.classes.guard import Guard, drawn_by_weight
from rayident.fitting.classes.logistic import Design, from_the_shares, minimise, newton_step
from rayident.fitting.classes.stepwise import Limits, grow
from rayident.fitting.classes.vote import Voter
from rayident.fitting.linear import Matrix
from rayident.fitting.tasks.task import terms_on
from rayident.fitting.tasks.voted import Parts, Stretches, VotedTask
from rayident.model.links import log_probabilities
from rayident.problems.formulas.genome import INTERCEPT_SIZE, TERM_OVERHEAD
from rayident.problems.formulas.least_squares import LeastSquares

_RIDGE_OF_A_VOTER = 0.3  # on standardised terms, in rows
_MOST_TERMS_IN_THE_POOL = 400  # the first ones; each costs time in every step
_MOST_CANDIDATES, _FEWEST_STEPS = 14, 4
_GAIN_BY_CHANCE = 0.5  # of a unit of size: by so much the summed loss of known rows falls below that of new ones
_SHARE_OF_THE_PRICE = 0.4  # models grow past the size that pays on the fitted rows, and the choice decides
_ROWS_OF_ALL_CLASSES, _FEWEST_ROWS_OF_A_CLASS = 6_000, 500  # in the last search
_CAUTION = 0.2  # as in `Shape`. A logit reaches much further than it does near the border
_NEWTON_STREAM = 4


class LogisticTask(VotedTask):
    """The folds fit each class's indicator. The last search takes a step of Newton's method for each class."""

    def problem_of_the_folds(self, inputs: Sequence[Variable]) -> LeastSquares:
        return self.least_squares(inputs, None, 0)

    def voter(self, parts: Parts, own: Rows) -> Voter:
        terms, values = _defined_terms(parts, self.known.at(self.known.rows[own]))
        design, counts = Design(values), self._counts[:, own]
        start = from_the_shares(counts, len(design.values))
        is_free = np.repeat(self.may_have_terms[:, None], len(design.values), axis=1)
        factors = minimise(design.values, counts, start, is_free, _RIDGE_OF_A_VOTER).factors.astype(np.float32)
        trees = [term.times(1.0) for term in terms]
        return lambda sample: np.exp(log_probabilities(factors @ design.of(evaluate(trees, sample, len(sample)))))

    def candidates(self, guard: Guard, found: Sequence[Parts], has_time: Callable[[], bool]) -> list[Candidate | None]:
        pool = [*dict.fromkeys(term for parts in found for term in parts)][:_MOST_TERMS_IN_THE_POOL]
        terms, values = _defined_terms([*guard.inputs, *pool], guard.blend)
        design, settings = Design(values), self.settings
        sizes = np.array([size(term.times(1.0), settings.costs) for term in terms], int)
        price = _SHARE_OF_THE_PRICE * self.cost_of_size
        least_gain = _SHARE_OF_THE_PRICE * _GAIN_BY_CHANCE * (1 - guard.weight)
        limits = Limits(sizes, settings.max_size, settings.max_terms, price, least_gain, self.may_have_terms)
        steps = []
        for factors in grow(design.values, guard.counts, limits):
            steps.append(factors)
            if len(steps) >= _FEWEST_STEPS and not has_time():
                break
        places = np.unique((np.linspace(0, 1, _MOST_CANDIDATES) ** 1.5 * (len(steps) - 1)).round()) if steps else ()
        return [self.candidate(design.trees(steps[int(place)], terms)) for place in places]

    def last_problem(
        self, guard: Guard, inputs: Sequence[Variable], pilot: list[Tree]
    ) -> tuple[LeastSquares, Stretches]:
        """Each class gets a stretch of its own, with the rows near its border."""
        rng = np.random.default_rng([self.settings.seed, _NEWTON_STREAM])
        logits, classes = evaluate(pilot, guard.blend, len(guard.blend)), np.flatnonzero(self.may_have_terms)
        excess, bends = newton_step(np.exp(log_probabilities(logits)), guard.counts)
        most = max(_ROWS_OF_ALL_CLASSES // len(classes), _FEWEST_ROWS_OF_A_CLASS)
        places, targets, weights = [], [], []
        for own in classes:
            rows, drawn_weights = drawn_by_weight(bends[own].astype(float), most, rng)
            places.append(rows)
            targets.append(logits[own, rows] + excess[own, rows] / bends[own, rows])
            weights.append(drawn_weights / drawn_weights.mean())
        edges = np.cumsum([0, *map(len, places)]).tolist()
        sample, target = guard.rows(np.concatenate(places)), np.concatenate(targets)[None]
        problem = LeastSquares(inputs, sample, target, np.concatenate(weights), caution=_CAUTION)
        return problem, [*itertools.pairwise(edges)]

    def _own_loss(self, candidate: Candidate) -> float:
        """Terms are picked among thousands, so each unit of size fits some noise."""
        return candidate.training_error**2 + _GAIN_BY_CHANCE * self.cost(candidate.trees) / len(self.known)

    def cost(self, trees: Sequence[Tree]) -> int:
        """Of all formulas together, where a term that they share counts once."""
        uses = [factorise(part)[1].times(1.0) for tree in trees for part in summands(tree)]
        once = sum(size(term, self.settings.costs) - 1 for term in {*uses})
        return INTERCEPT_SIZE + once + (TERM_OVERHEAD + 1) * len(uses)


def _defined_terms(parts: Parts, sample: Sample) -> tuple[list[Product], Matrix]:
    terms, values = terms_on(parts, sample)
    with np.errstate(over="ignore", invalid="ignore"):
        kept = np.flatnonzero(np.isfinite(np.ptp(values, axis=1) + values.sum(axis=1)))
    return [terms[place] for place in kept], values[kept]
