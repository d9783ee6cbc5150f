"""Look for the law behind a close fit.

Sums of many terms soon come very close to any smooth function, and then crowd out the short formula that is exact. So
the main search is parked for a while, and small searches try other views of the problem.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rayident.data.search_table import build_search_table
from rayident.data.statistics import spread
from rayident.evolution.archipelago import Archipelago
from rayident.expression.evaluation import evaluate
from rayident.expression.parsing import parse
from rayident.expression.postfix import unflatten
from rayident.expression.printing import to_text
from rayident.expression.simplifying import summands
from rayident.expression.tree import Call, Tree, Variable, call, depth, is_indicator, size, variables, walk
from rayident.formula_islands import formula_islands
from rayident.models.finishing import Candidate, Finisher, terms_on
from rayident.models.heads import Regression
from rayident.models.linear import Basis
from rayident.problems.formulas.problem import Brief, FormulaProblem
from rayident.problems.formulas.symmetries import product_of_powers, reduce_inputs
from rayident.problems.formulas.views import View, angles_to_try, powers_to_try
from rayident.search import Stage, Supervisor
from rayident.settings import DEFAULT_OPERATORS
from rayident.state import Detour, Kept

_CLOSE_FIT = 0.025  # of the variance
_HOPELESS = 0.004  # if the views' first turns leave more, it is noise or no short law, and the main search goes on
_FIRST_SHARE, _LAST_SHARE = 0.15, 0.5  # of the main search's budget, between which it may be parked
_SHARE_OF_THE_TIME = 0.85  # that is left then
_SHARE_OF_THE_EVALUATIONS = 0.6  # leaves enough for an epoch that the main search has ordered ahead
_FINALISTS = 3
_MOST_INPUTS_OF_A_PRODUCT = 20
_SECONDS_FOR_ALL_VIEWS = 10  # a shorter run needs its time for the main search
_LARGEST_LAW = 36  # a larger formula that fits exactly is taken for a mere approximation
_ROWS = 2_000
_MODELS_OF_A_VIEW, _STEPS = 3, 20
_FAR_BEHIND, _FEW_ROWS = 5, 200  # on few rows, the main search may be far ahead only by fitting noise
_WAYS = ("reduced", "whole", "flattened")
_KINKED = ("min", "max", "where", "abs")
_FUNCTIONS = ("exp", "log", "sin", "cos", "tanh")  # laws seldom nest them, and disguises of laws often do
_SMALL_SEARCH = {"population": 60, "stop_pressure": 40.0, "sliding_window": "off", "migrants": 0, "elites": 1}
_PARSIMONY = 0.02
_FEW_GENERATIONS = 15


class LawSearch:
    def __init__(self, supervisor: Supervisor, finisher: Finisher, inputs: Sequence[Variable]) -> None:
        self._inputs, self._reserved_share = inputs, 0.0  # of the time, for finishing
        self.supervisor, self.finisher, self.state = supervisor, finisher, supervisor.state
        searched, settings = finisher.dataset.searched, supervisor.settings
        self.sample = searched.thinned(_ROWS)
        self._spread = spread(self.sample.target, self.sample.weights)
        smooth = tuple(name for name in settings.operators if name not in _KINKED)
        is_plain = settings.loss != "robust" and not (
            finisher.dataset.labels
            or settings.increasing
            or settings.decreasing
            or finisher.dataset.feedback
            or any(map(is_indicator, inputs))
        )
        self._is_wanted = settings.laws and not settings.nesting and is_plain and {"mul", "div"} <= set(smooth)
        self._may_invert_angles = settings.operators == DEFAULT_OPERATORS or {"asin", "acos"} <= set(smooth)
        limits = {
            "operators": smooth,
            "nesting": {f"{outer}:{inner}": 0 for outer in _FUNCTIONS for inner in _FUNCTIONS},
            "max_terms": min(settings.max_terms, 4),
            "max_size": min(settings.max_size, 50),
            "parsimony": max(settings.parsimony, _PARSIMONY),
        }
        self.settings = settings.model_copy(update=_SMALL_SEARCH | limits)

    def products(self) -> list[Tree]:
        """Products of powers that fit closely, for the main search to start from."""
        if not self._is_wanted or len(self._inputs) > _MOST_INPUTS_OF_A_PRODUCT:
            return []
        allowed = set(self.settings.operators)
        waves = tuple(call(name, each) for name in ("sin", "cos") if name in allowed for each in self._inputs)
        with np.errstate(all="ignore"):
            found = (product_of_powers([*self._inputs, *more], self.sample) for more in dict.fromkeys([(), waves]))
            return [
                product
                for product in dict.fromkeys(found)
                if product
                and self._unexplained(product) < _CLOSE_FIT
                and {node.operator.name for node in walk(product) if isinstance(node, Call)} <= allowed
            ]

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
        self._reserved_share = main.budget.reserved_seconds / (self.settings.time_limit or math.inf)
        self.state.detour = Detour(self.supervisor.end_voyage(), surrogate, error, share, seconds)
        self.supervisor.checkpoint()

    def run(self) -> None:
        """Take what is left of the detour, and put the main search back in its place."""
        supervisor, detour = self.supervisor, self.state.detour
        if not (detour and detour.parked):
            return
        powers = powers_to_try(self.sample, self.settings.operators)
        turns: list[tuple[str, dict[str, Any]]] = [
            *((way, {"power": power}) for way in _WAYS for power in powers if way != "whole" or power == 1),
            *(("whole", {"angle": name}) for name in angles_to_try(self.sample, self._may_invert_angles)),
        ]
        limit = self.settings.time_limit
        portion = min(limit / _SECONDS_FOR_ALL_VIEWS, 1) * _SHARE_OF_THE_TIME if limit else _SHARE_OF_THE_EVALUATIONS
        left = max(1 - detour.share - self._reserved_share, 0)
        # Each view has a turn, and then the most promising ones share as much again.
        ends = np.cumsum([0.5 / len(turns)] * len(turns) + [0.5 / _FINALISTS] * _FINALISTS)
        while (done := len(detour.misses)) < len(ends) and not supervisor.halted_by:
            if done == len(turns) and detour.error > _HOPELESS and len(self.sample) >= _FEW_ROWS:
                break
            ranking = np.argsort(detour.misses[: len(turns)], kind="stable")
            way, form = turns[done if done < len(turns) else ranking[(done - len(turns)) % len(turns)]]
            share, miss = detour.share + left * portion * float(ends[done]), math.inf
            if self.state.voyage or supervisor.share_spent() < share:  # or else the earlier views have used its time
                with supervisor.timing():
                    view = self._view(detour, way)._replace(**form)
                miss = self._search(detour, view, share)
                supervisor.end_voyage()
            detour.misses.append(miss)
        detour.parked.began += supervisor.seconds - detour.seconds
        detour.parked.has_room_ahead = False
        supervisor.take_up(detour.parked)
        detour.parked = None

    def _view(self, detour: Detour, way: str) -> View:
        surrogate = parse(detour.surrogate)
        if way == "whole" or not variables(surrogate):
            return View([*self._inputs], 1.0)
        with np.errstate(all="ignore"):
            factor, inputs, offset = reduce_inputs(surrogate, self.sample, detour.error, flattens=way == "flattened")
        return View(inputs, factor, offset)

    def _search(self, detour: Detour, view: View, share: float) -> float:
        with np.errstate(all="ignore"):
            target, weights = view.target(self.sample)
        if not (detour.parked and np.isfinite([target, weights]).all() and spread(target, weights) > 0):
            return math.inf
        # Once a law is known, the other views only get a short try at a shorter one.
        is_brief = detour.parked.stopped_by == "exact" or not self.settings.has_budget
        changes = {
            "seed": self.settings.seed + len(detour.misses),
            "generations": _FEW_GENERATIONS if is_brief else None,
        }
        settings, table = (
            self.settings.model_copy(update=changes),
            build_search_table(self.sample, view.inputs, target[None], weights),
        )
        brief, stage = (
            Brief([size(each) for each in table.variables], caution=0),
            Stage("laws", lambda *_: _describe(view), None),
        )
        with formula_islands(self.supervisor, table, brief, settings, share) as islands:
            for _ in self.supervisor.follow(stage, islands):
                pass
            known, misses = len(self.state.kept), [math.inf]
            for genome in islands.harvest(islands.all_rows).genomes[-_MODELS_OF_A_VIEW:]:
                terms, values = terms_on(unflatten(genome, table.variables), self.sample)
                if np.isfinite(values).all():
                    (intercept,), (slopes,) = Regression().fit(Basis(values, weights), target)
                    with np.errstate(all="ignore"):
                        formula = view.formula(float(intercept), slopes.tolist(), terms, self.sample)
                        misses.append(self._offer(detour, formula) * math.exp(_PARSIMONY * size(formula)))
        if _has_a_law(islands) and len(self.state.kept) > known:
            detour.parked.stopped_by = "exact"
        return float(np.nanmin(misses))

    def _offer(self, detour: Detour, formula: Tree) -> float:
        """Finish it if it comes close, and return its error. The closest fit also shows the symmetries best."""
        sample, finisher, unexplained = self.sample, self.finisher, self._unexplained(formula)
        is_close = unexplained < max(_FAR_BEHIND * detour.error, _CLOSE_FIT if len(sample) < _FEW_ROWS else 0)
        miss = math.sqrt(unexplained)
        limits, levels = self.supervisor.settings, max(map(depth, summands(formula)), default=0)
        if not is_close or finisher.cost([formula]) > limits.max_size or levels > limits.max_depth:
            return miss
        if found := finisher.finish_typed(formula, _STEPS):
            self.state.kept.append(Kept.of(found))
            if (error := float(found.residual / self._spread) ** 2) < detour.error:
                detour.surrogate, detour.error = self.state.kept[-1].draft, max(error, FormulaProblem.exact_error)
        return miss

    def _unexplained(self, formula: Tree) -> float:
        sample = self.sample
        miss = self.finisher.head.miss(evaluate([formula], sample, len(sample)), sample.target, sample.weights)
        return float(np.square(miss / self._spread))


def _has_a_law(islands: Archipelago) -> bool:
    return islands.voyage.exact_epochs > 0 and islands.voyage.leader.best.sizes[0] <= _LARGEST_LAW


def _describe(view: View) -> str:
    target = "target" if view.factor == 1.0 else f"target/({to_text(view.factor)})"
    form = target if view.power == 1 else f"({target})**{view.power}" if view.power else f"log({target})"
    form = f"{view.angle}(target)" if view.angle else form
    return f"{form} from {', '.join(map(to_text, view.inputs))}"
