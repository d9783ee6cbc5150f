"""Look for the law behind a close fit.

Sums of many terms soon come very close to any smooth function, and then crowd out the short formula that is exact. So
the main search is parked for a while, and small searches try other views of the problem.
"""

from collections.abc import Sequence

import numpy as np

from rayident.data.search_table import SearchTable, build_search_table
from rayident.data.statistics import spread
from rayident.evolution.archipelago import Archipelago
from rayident.expression.parsing import parse
from rayident.expression.postfix import Nodes, unflatten
from rayident.expression.printing import to_text
from rayident.expression.tree import Variable, size, variables
from rayident.formula_islands import formula_islands
from rayident.models.finishing import Candidate, Finisher, terms_on
from rayident.models.heads import Regression
from rayident.models.linear import Basis
from rayident.problems.formulas.problem import Brief
from rayident.problems.formulas.symmetries import reduce_inputs
from rayident.problems.formulas.views import View, powers_to_try
from rayident.search import Stage, Supervisor
from rayident.settings import Settings
from rayident.state import Detour, Law

_CLOSE_FIT = 0.01  # of the variance
_FIRST_SHARE, _LAST_SHARE = 0.2, 0.5  # of the main search's budget, between which it may be parked
_SHARE_OF_THE_REST = 0.6  # leaves enough for an epoch that the main search has ordered ahead
_LARGEST_LAW = 36  # a larger formula that fits exactly is taken for a mere approximation
_ROWS = 2_000
_MODELS_OF_A_VIEW, _STEPS = 3, 20
_KINKED = ("min", "max", "where", "abs")
_FUNCTIONS = ("exp", "log", "sin", "cos", "tanh")  # laws seldom nest them, and disguises of laws often do
_SMALL_SEARCH = {"population": 60, "stop_pressure": 40.0, "sliding_window": "off", "migrants": 0, "elites": 1}
_PARSIMONY = 0.02
_FEW_GENERATIONS = 15


class LawSearch:
    def __init__(self, supervisor: Supervisor, finisher: Finisher, inputs: Sequence[Variable]) -> None:
        self._inputs = inputs
        self.supervisor, self.finisher, self.state = supervisor, finisher, supervisor.state
        searched, settings = finisher.dataset.searched, supervisor.settings
        self.sample = searched.at(searched.rows[:: -(-len(searched) // _ROWS)])
        smooth = tuple(name for name in settings.operators if name not in _KINKED)
        is_plain = settings.loss != "robust" and not (
            finisher.dataset.labels or settings.increasing or settings.decreasing
        )
        self._is_wanted = settings.laws and is_plain and {"mul", "div"} <= set(smooth)
        limits = {
            "operators": smooth,
            "nesting": settings.nesting | {f"{outer}:{inner}": 0 for outer in _FUNCTIONS for inner in _FUNCTIONS},
            "max_terms": min(settings.max_terms, 4),
            "max_size": min(settings.max_size, 50),
            "parsimony": max(settings.parsimony, _PARSIMONY),
        }
        self.settings = settings.model_copy(update=_SMALL_SEARCH | limits)

    def is_due(self, main: Archipelago) -> bool:
        voyage = main.voyage
        if self.state.detour or not (self._is_wanted and voyage.reports) or _has_a_law(main):
            return False
        share = max(main.budget.shares_spent(voyage.tallies).values())
        is_time = share < _LAST_SHARE and (share >= _FIRST_SHARE or voyage.stopped_by is not None)
        return is_time and voyage.leader.best_error < _CLOSE_FIT

    def begin(self, main: Archipelago, leader: Candidate | None) -> None:
        main.snapshot()
        surrogate, error = to_text(leader.draft[0]) if leader else "0", main.voyage.leader.best_error
        share, seconds = self.supervisor.share_spent(), self.supervisor.seconds
        self.state.detour = Detour(self.supervisor.end_voyage(), surrogate, error, share, seconds)
        self.supervisor.checkpoint()

    def run(self) -> None:
        """Take what is left of the detour, and put the main search back in its place."""
        supervisor, detour = self.supervisor, self.state.detour
        if not (detour and detour.parked):
            return
        turns: list[tuple[bool | None, int]] = [
            (flattens, power)
            for flattens in (False, True)
            for power in powers_to_try(self.sample, self.settings.operators)
        ]
        turns.insert(len(turns) // 2, (None, 1))  # the reduction may be wrong
        while detour.views_done < len(turns) and not supervisor.halted_by:
            share = detour.share + (1 - detour.share) * _SHARE_OF_THE_REST * (detour.views_done + 1) / len(turns)
            # Once a law is known, the other views only get a short try at a shorter one.
            is_brief = detour.parked.stopped_by == "exact" or not self.settings.has_budget
            changes = {
                "seed": self.settings.seed + detour.views_done,
                "generations": _FEW_GENERATIONS if is_brief else None,
            }
            view = self._view(detour, *turns[detour.views_done])
            is_exact, laws = self._search(view, self.settings.model_copy(update=changes), share)
            supervisor.end_voyage()
            self._note(detour, laws)
            detour.parked.stopped_by = "exact" if is_exact else detour.parked.stopped_by
            if not supervisor.halted_by:
                supervisor.checkpoint()
        detour.parked.began += supervisor.seconds - detour.seconds
        supervisor.take_up(detour.parked)
        detour.parked = None

    def candidates(self) -> list[Candidate]:
        laws = self.state.detour.laws if self.state.detour else []
        return [Candidate([parse(law.draft)], [parse(law.final)], law.residual, law.miss) for law in laws]

    def _view(self, detour: Detour, flattens: bool | None, power: int) -> View:
        surrogate = parse(detour.surrogate)
        if flattens is None or not variables(surrogate):
            return View([*self._inputs], 1.0, power)
        with np.errstate(all="ignore"):
            factor, inputs = reduce_inputs(surrogate, self.sample, detour.error, flattens)
        return View(inputs, factor, power)

    def _note(self, detour: Detour, laws: list[Law]) -> None:
        """A closer fit shows the symmetries better."""
        detour.laws, detour.views_done = detour.laws + laws, detour.views_done + 1
        for law in laws:
            if (error := (law.residual / spread(self.sample.target, self.sample.weights)) ** 2) < detour.error:
                detour.surrogate, detour.error = law.draft, float(error)

    def _search(self, view: View, settings: Settings, share: float) -> tuple[bool, list[Law]]:
        with np.errstate(all="ignore"):
            target, weights = view.target(self.sample)
        if not (np.isfinite(target).all() and np.isfinite(weights).all() and np.ptp(target)):
            return False, []
        table = build_search_table(self.sample, view.inputs, target[None], weights)
        brief, stage = Brief([size(each) for each in table.variables]), Stage("laws", lambda _: _describe(view), None)
        with formula_islands(self.supervisor, table, brief, settings, share, spends_it=True) as islands:
            for _ in self.supervisor.follow(stage, islands):
                pass
            best = islands.harvest(islands.all_rows).genomes[-_MODELS_OF_A_VIEW:]
            found = (self._finish(view, table, genome, (target, weights)) for genome in best)
            laws = [
                Law(to_text(each.draft[0]), to_text(each.trees[0]), each.residual, each.miss) for each in found if each
            ]
        return _has_a_law(islands) and bool(laws), laws

    def _finish(
        self, view: View, table: SearchTable, genome: Nodes, goal: tuple[np.ndarray, np.ndarray]
    ) -> Candidate | None:
        terms, values = terms_on(unflatten(genome, table.variables), self.sample)
        if not np.isfinite(values).all():
            return None
        (intercept,), (slopes,) = (part.tolist() for part in Regression().fit(Basis(values, goal[1]), goal[0]))
        if not slopes[0]:
            return None
        with np.errstate(all="ignore"):
            candidate = self.finisher.finish_typed(view.formula(intercept, slopes, terms, self.sample), _STEPS)
        return (
            candidate
            if candidate and self.finisher.cost(candidate.trees) <= self.supervisor.settings.max_size
            else None
        )


def _has_a_law(islands: Archipelago) -> bool:
    return islands.voyage.exact_epochs > 0 and islands.voyage.leader.best.sizes[0] <= _LARGEST_LAW


def _describe(view: View) -> str:
    target = "target" if view.factor == 1.0 else f"target/({to_text(view.factor)})"
    form = target if view.power == 1 else f"({target})**{view.power}" if view.power else f"log({target})"
    return f"{form} from {', '.join(map(to_text, view.inputs))}"
