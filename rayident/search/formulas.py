"""Search a dataset for formulas, round by round, and finish them within the time limit."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from rayident.data.preparation.folds import cut_folds
from rayident.evolution.archipelago import ArchipelagoState
from rayident.evolution.population import Population
from rayident.evolution.stopping import StopReason
from rayident.evolution.windows import Window
from rayident.expression.parsing import parse
from rayident.expression.printing import to_text
from rayident.expression.simplifying import summands
from rayident.expression.tree import Tree, Variable, variables
from rayident.fitting.candidates import Candidate, StoredCandidate
from rayident.fitting.choice import Contender, best_of, choose, front_of
from rayident.fitting.linear_model import LinearModel
from rayident.fitting.pooling import pooled_sums
from rayident.fitting.tasks.guarded import GuardedTask
from rayident.fitting.tasks.task import Rounds, Task
from rayident.fitting.vote import Vote
from rayident.model.record import ModelRecord
from rayident.search import shares
from rayident.search.findings import Findings
from rayident.search.folds import FoldSearch, FoldState
from rayident.search.formula_islands import FormulaIslands, thinned
from rayident.search.islands import IslandSearch, Stage
from rayident.search.laws import LawSearch, LawState
from rayident.search.scheduler import Scheduler
from rayident.search.shares import Mark
from rayident.search.strategy import Barrier, Barriers
from rayident.settings.evolution import EvolutionSettings

# More give a finer table of sizes, and take longer to finish.
_MODELS_OF_A_ROUND = {Rounds.ONE: 24, Rounds.REWEIGHTED: 12, Rounds.LINEARISED: 8}
_MODELS_IN_A_PREVIEW = 8
_STEPS_FOR_A_START = 200  # of Levenberg-Marquardt; the user's constants may be far off
_VOTERS_TO_START_FROM = 32  # the largest; more would leave no room for random members
_SKETCH_ROWS = 2_000  # enough for the few digits that a watcher sees
_PRESSURE_FOR_A_PILOT = 50.0  # a pilot only has to be near

log = logging.getLogger(__name__)


@dataclass
class FormulaState:
    round: int = 0
    pilot: str | None = None  # the best formula of the rounds before
    kept: list[StoredCandidate] = field(default_factory=list)  # of those rounds
    folds: FoldState | None = None
    laws: LawState | None = None
    islands: ArchipelagoState | None = None  # of this round


class FormulaSearch:
    """Without inputs, its only model is a constant."""

    def __init__(
        self,
        task: Task,
        inputs: Sequence[Variable],
        linear: LinearModel | None,
        state: FormulaState,
        scheduler: Scheduler,
    ) -> None:
        """Without a `linear` contender, the task's own linear model only stands beside the formulas."""
        self.task, self.inputs, self.state, self.scheduler = task, inputs, state, scheduler
        self._ends = shares.ends_of_rounds(task.rounds, scheduler.limits.time_limit)
        self._laws = LawSearch(task, inputs, state.laws, scheduler)
        self._typed = [task.finish_typed(parse(text), _STEPS_FOR_A_START) for text in task.settings.start]
        self._islands = self._islands_near(None, 0)
        needs_its_own = not linear or task.rounds is not Rounds.ONE  # as the first pilot
        self._linear, self._contender = task.linear(self._islands.table) if needs_its_own else None, linear
        self._folds: FoldSearch | None = None  # while it is under way
        self._search: IslandSearch | None = None  # while it is open
        self._leaders: list[Candidate | None] = []  # the folds' best short formulas, fitted to the measured rows
        self._voters: list[Tree] = []
        self._found: list[Candidate | None] = []  # by the last round

    def advance(self) -> Barriers:
        state = self.state
        if any(variables(tree) and self._islands.genome(tree) is None for tree in self._typed_starts()):
            log.warning(
                "A starting formula is beyond the limits of size, depth or nesting, so nothing is bred from it."
            )
        while self.inputs:
            is_last = self._end == 1
            if state.islands or is_last or self.scheduler.share_spent < self._end:  # or else others used its time
                yield from self._run_round()
                if is_last:
                    return
                self._hand_on_the_pilot()
            state.round += 1
            yield Barrier(ends_a_part=True)

    def findings(self, is_last: bool) -> Findings:
        task, found = self.task, self._found
        if self._folds:
            task = self._guarded(self._folds)
            found = [task.finish(summands(voter)) for voter in task.vote.voters]
        elif self._search and is_last:
            found = self._harvest(self._search)
        elif self._search:
            archipelago = self._search.archipelago
            found = self._finish(archipelago.harvest(archipelago.window), _MODELS_IN_A_PREVIEW)
        linear = self._contender.candidate if self._contender else self._linear
        vote = task.vote if isinstance(task, GuardedTask) else None
        choice = choose(task, map(task.judged_anew, self._with_earlier(found)), is_last, self._contending(vote))
        return Findings(
            stopped_by=self._reason_to_stop(choice.model),
            linear=task.model(linear) if linear else None,
            last_value=task.last_value(),
            folds=vote.folds if vote else 0,
            **choice._asdict(),
        )

    def _contending(self, vote: Vote | None) -> Contender | None:
        if not (self._contender and self._contender.candidate):
            own = self.task.doubt_about(self._linear) if self._linear else None
            return Contender(self._linear, own) if self._linear and own is not None else None
        doubt = self._contender.against(vote.unseen).doubt if vote else 0.0
        return Contender(self._contender.candidate, doubt)

    def _reason_to_stop(self, model: ModelRecord) -> StopReason | None:
        """The islands work in single precision, and take a close approximation for exact."""
        reason = self.state.islands.stopped_by if self.state.islands else None
        return "precision" if reason == "exact" and not self.task.is_exact(model) else reason

    @property
    def _end(self) -> float:
        """Of this round. A run that was given more time may have fewer rounds than it has had already."""
        return self._ends[min(self.state.round, len(self._ends) - 1)]

    def _run_round(self) -> Barriers:
        state, settings = self.state, self._evolution_settings()
        pilot = parse(state.pilot) if state.pilot else self.task.first_pilot(self._linear)
        if pilot is not None:
            self._islands = self._islands_near(pilot, state.round)
        if self._end == 1 and self.task.dataset.has_folds:
            yield from self._take_a_vote(pilot)
            self._islands = self._islands_near(pilot, state.round)
        state.islands = state.islands or ArchipelagoState.seeded(settings.seed)
        stage = Stage("formulas", self._describe)
        with self._islands.open(self.scheduler, settings, state.islands, stage, self._starts()) as search:
            self._search = search
            yield from self._evolve(search)
            if self._laws.is_due(search):
                yield from self._look_for_a_law(search)
                yield from self._evolve(search)
            self._search, self._found = None, self._harvest(search)

    def _take_a_vote(self, pilot: Tree | None) -> Barriers:
        dataset, settings = self.task.dataset, self.task.settings
        folds = cut_folds(dataset.searched, dataset.originals, settings.folds or 0, settings.seed)
        self.state.folds = state = self.state.folds or FoldState(self.scheduler.share_spent)
        self._folds = FoldSearch(self.task, self._islands.problem, folds, self._starts(), state, self.scheduler)
        yield from self._folds.advance()
        guarded = self._guarded(self._folds)
        self._leaders = [self.task.finish(summands(tree)) for tree in guarded.vote.leaders]
        self.task, self._folds = guarded, None
        voters = [*dict.fromkeys(reversed(guarded.vote.voters))]
        problem, largest = guarded.least_squares(self.inputs, pilot, 0), guarded.breeding_settings().max_size
        self._voters = pooled_sums(voters, problem, largest) + voters[:_VOTERS_TO_START_FROM]

    def _guarded(self, folds: FoldSearch) -> GuardedTask:
        return GuardedTask(self.task, folds.findings(is_last=True), self.inputs, folds.problem.weights)

    def _evolve(self, search: IslandSearch) -> Barriers:
        """Until the round's end, or until it is time to look for a law."""
        barriers = self.scheduler.run([search], Mark.at(self._end))
        while not self._laws.is_due(search) and (barrier := next(barriers, None)):
            yield barrier
            is_time = search.budget.shares_spent([])["time"] > shares.BEFORE_TIMING_THE_FINISH
            if self._end == 1 and is_time and not search.budget.reserved_seconds:
                self._finish_leader(search)

    def _look_for_a_law(self, search: IslandSearch) -> Barriers:
        search.archipelago.pause()
        if not self.state.laws:
            self.state.laws = self._laws.begin(search, self._finish_leader(search))
            yield Barrier(ends_a_part=True)
        yield from self._laws.advance()
        if self.state.laws.is_exact:
            search.state.stopped_by = "exact"

    def _hand_on_the_pilot(self) -> None:
        front = front_of(self.task, self._with_earlier(self._found))
        self.state.kept = [*map(StoredCandidate.of, front)]
        self.state.pilot = to_text(best_of(self.task, front).draft[0])
        self.state.islands, self._found = None, []

    def _islands_near(self, pilot: Tree | None, number: int) -> FormulaIslands:
        problem = self.task.least_squares(self.inputs, pilot, number)
        return FormulaIslands(problem, self.task.breeding_settings(), self.task.directions(problem))

    def _evolution_settings(self) -> EvolutionSettings:
        settings = self.task.evolution_settings().reseeded(self.state.round)
        if self._end == 1:
            return settings
        return settings.changed(stop_pressure=min(settings.stop_pressure, _PRESSURE_FOR_A_PILOT))

    def _starts(self) -> list[Tree]:
        earlier = [self.state.pilot, *(each.draft for each in self.state.kept)] if self.state.pilot else []
        laws = [*self._laws.products(), *(each.draft[0] for each in self._laws.log_linear)]
        return [*self._typed_starts(), *map(parse, earlier), *laws, *self._voters]

    def _typed_starts(self) -> list[Tree]:
        return [each.draft[0] for each in self._typed if each] or [*map(parse, self.task.settings.start)]

    def _with_earlier(self, found: list[Candidate | None]) -> list[Candidate | None]:
        kept = [each.restored() for each in self.state.kept]
        return [*self._typed, *kept, *self._laws.findings(is_last=True), *self._leaders, *found]

    def _harvest(self, search: IslandSearch) -> list[Candidate | None]:
        front = search.archipelago.harvest(search.archipelago.all_rows)
        return self._finish(front, _MODELS_OF_A_ROUND[self.task.rounds])

    def _finish(self, front: Population, most: int) -> list[Candidate | None]:
        islands = self._islands
        return [self.task.finish(islands.terms(genome), islands.problem) for genome in thinned(front, most).genomes]

    def _describe(self, best: Population, window: Window) -> str:
        terms, searched = self._islands.terms(best.genomes[0]), self.task.dataset.searched
        # The table may have the vote's rows among the measured ones, and so be longer.
        share = min(len(searched) / self._islands.table.rows, 1)
        rows = searched.rows[int(share * window.start) : math.ceil(share * window.stop)]
        sketch = self.task.sketch(terms, searched.at(rows).thinned(_SKETCH_ROWS))
        return sketch or self._islands.describe(best.genomes[0])

    def _finish_leader(self, search: IslandSearch) -> Candidate | None:
        """The first time, this also shows how early the search must stop."""
        scheduler, started = self.scheduler, self.scheduler.seconds
        (candidate,) = self._finish(search.state.leader.best[:1], 1)
        if candidate and scheduler.limits.time_limit and not search.budget.reserved_seconds:
            finished = scheduler.seconds
            self.task.model(candidate)
            for_the_front = _MODELS_OF_A_ROUND[Rounds.ONE] * (scheduler.seconds - started)  # with room to polish
            for_all_rows = (scheduler.seconds - finished) / self.task.share_scored
            scheduler.reserve(search, for_the_front + for_all_rows)
        return candidate
