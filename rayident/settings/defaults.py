"""The defaults that depend on the command, the table, the budget or the machine."""

import math
from typing import Any, NamedTuple

from rayident.settings import Command, Settings
from rayident.settings.formulas import DEFAULT_OPERATORS, RISKY_COSTS

_FEWEST_ROWS_FOR_WINDOWS = 2_000  # on fewer, a window saves less time than its noise costs
_LEAST_PARSIMONY = 0.0005  # without any, long tables get formulas that nobody can read
_LEAST_PARSIMONY_WITH_FOLDS = 0.001  # half of it gains 0.5 % in squared error, for formulas twice as large
_PARSIMONY_OF_RULES = 0.0005
_PARSIMONY_OF_LOGITS = 0.0001  # the size is that of all formulas together, and pays for the noise that it fits too
_MOST_PARSIMONY = 0.2  # the most that the setting takes
_LEAST_PARSIMONY_OF_A_CLASSIFIER = 0.008  # its error rests on the few rows near the borders
# One undefined output would be fed back for ever, so none of these has a stretch where it is undefined.
_OPERATORS_WITH_FEEDBACK = ("add", "sub", "mul", "div", "square", "sqrtabs", "exp", "sin", "tanh", "min", "max")
# A wave fits a border as well as a step does, and turns back beyond the rows.
_OPERATORS_FOR_CLASSES = tuple(name for name in DEFAULT_OPERATORS if name not in ("sin", "cos"))
# More folds give a steadier vote, and each less time.
_FOLDS_FROM_SECONDS, _FOLDS_WITHOUT_A_BUDGET, _MOST_FOLDS = {0: 8, 4: 16, 20: 32, 40: 64}, 16, 64
_CONDITIONS = 12  # of a list of rules; an operator would not read more
_FORMULAS_FOR_A_LIST_OF_RULES = 5  # in a population; rules gain more from many generations than from variety
_FEW_ISLANDS = 8  # up to so many, a ring spreads genomes fast enough
_ISLANDS_OF_A_WORKER = 4  # in a long run; more would leave each too few generations
# Fewer rows breed more children, and more rows judge each better.
_FEWEST_FORMULA_ROWS, _FORMULA_ROWS_OF_A_SECOND, _SECONDS_WITHOUT_A_BUDGET = 10_000, 3_000, 30
_CHILDREN_A_SECOND = 200_000  # only to put the two kinds of budget on one scale
# A subset takes hundreds of times as long to score as a formula, and screening has done much of the work.
_FOR_SUBSETS: dict[str, Any] = {
    "population": 8,
    "shift_pressure": 2.0,
    "stop_pressure": 4.0,
    "tournament_size": 2,
    "crossover_rate": 0.8,
    "mutation_rate": 1.0,
    "archive_share": 0.0,
}


class TableFacts(NamedTuple):
    searched_rows: int
    known_rows: int  # training and validation
    validates: bool
    has_folds: bool
    has_classes: bool
    has_feedback: bool


def for_command(settings: Settings, command: Command) -> Settings:
    if command == "fit":
        # What the user has set is not overruled by a default beside it.
        yielding: dict[str, dict[str, Any]] = {
            "validation": {"folds": 0},
            "max_size": {"linear_size": settings.max_size},
            "bounds": {"nonnegative": False},
            "loss": {"drop_wild_rows": False},
        }
        if settings.form == "rules":
            return settings.resolve(max_size=_CONDITIONS)
        for name in yielding.keys() & settings.model_fields_set:
            settings = settings.resolve(**yielding[name])
        return settings
    chosen = _FOR_SUBSETS | {"validation": 0.0, "population": max(_FOR_SUBSETS["population"], 2 * settings.elites)}
    return settings.resolve(**chosen).changed(select="on")


def for_selection_in_a_fit(settings: Settings) -> Settings:
    """A fit's own settings of the evolution are meant for its formulas."""
    standard = {name: Settings.model_fields[name].default for name in ("elites", "success_ratio", "generations")}
    return settings.changed(**_FOR_SUBSETS | standard)


def for_table(settings: Settings, table: TableFacts) -> Settings:
    settings = settings.resolve(parsimony=min(_parsimony(table, settings.form), _MOST_PARSIMONY))
    if table.has_folds and "max_size" not in settings.model_fields_set:  # a given limit counts plain size
        settings = settings.resolve(costs=RISKY_COSTS)
    if table.has_feedback:
        settings = settings.resolve(operators=_OPERATORS_WITH_FEEDBACK)
    if table.has_classes:
        settings = settings.resolve(operators=_OPERATORS_FOR_CLASSES)
    if table.known_rows < _FEWEST_ROWS_FOR_WINDOWS:
        settings = settings.resolve(sliding_window="off")
    return settings


def _parsimony(table: TableFacts, form: str) -> float:
    """Folds and validation rows weed out what is too large. Without them, size pays as in a description length."""
    rows = table.searched_rows
    if table.has_folds and table.has_classes:
        return _PARSIMONY_OF_RULES if form == "rules" else _PARSIMONY_OF_LOGITS
    if table.has_folds:
        return max(round(0.1 / rows, 5), _LEAST_PARSIMONY_WITH_FOLDS)
    parsimony = 0.25 / rows if table.validates else math.log(rows) / (2 * rows)
    return max(round(parsimony, 5), _LEAST_PARSIMONY_OF_A_CLASSIFIER if table.has_classes else _LEAST_PARSIMONY)


def for_machine(settings: Settings, cpus: int) -> Settings:
    """Every worker gets as many islands, and one and two workers get the same search."""
    seconds = min(settings.time_limit or math.inf, (settings.evaluations or math.inf) / _CHILDREN_A_SECOND)
    wanted = 2 if seconds < 8 or not settings.has_budget else 4 if seconds < 30 else 8
    workers = min(settings.workers or cpus, cpus)
    # A long run has islands to spare for nodes that join, and evens out their speeds.
    each = max(math.ceil(wanted / workers), _ISLANDS_OF_A_WORKER if settings.has_budget and seconds >= 600 else 1)
    population = 50 if seconds < 8 else 100 if seconds < 30 else 200
    population //= _FORMULAS_FOR_A_LIST_OF_RULES if settings.form == "rules" else 1
    settings = settings.resolve(islands=workers * each, population=max(population, 2 * settings.elites))
    if "search_rows" not in settings.model_fields_set:  # with little time, more children gain far more than more rows
        rows = _FORMULA_ROWS_OF_A_SECOND * math.sqrt(seconds if seconds < math.inf else _SECONDS_WITHOUT_A_BUDGET)
        settings = settings.resolve(formula_rows=max(int(round(rows, -3)), _FEWEST_FORMULA_ROWS))
    if settings.folds is None:
        by_budget = max(count for least, count in _FOLDS_FROM_SECONDS.items() if seconds >= least)
        fewest = by_budget if settings.has_budget else _FOLDS_WITHOUT_A_BUDGET
        fewest *= 2 if settings.task == "classification" else 1  # each of its folds has one voter, and not four
        settings = settings.changed(folds=min(max(fewest, settings.islands), _MOST_FOLDS))
    if settings.islands <= _FEW_ISLANDS:
        return settings
    # The first of many islands passes a limit early, and good genomes would take too long to go round a large ring.
    quorum = math.ceil(settings.islands / _FEW_ISLANDS)
    return settings.resolve(shift_quorum=quorum, topology="random")
