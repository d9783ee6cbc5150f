"""The defaults that depend on the table, the budget or the machine."""

import math
from pathlib import Path

from rayident.data.dataset import Dataset
from rayident.settings import Settings

_FEWEST_ROWS_FOR_WINDOWS = 2_000
_LEAST_PARSIMONY = 0.0005
_CHILDREN_A_SECOND = 200_000  # only to put the two kinds of budget on one scale


def for_dataset(settings: Settings, dataset: Dataset) -> Settings:
    rows = len(dataset.searched)
    # Validation rows weed out what is too large. Without them, size must pay for itself as in a description length.
    parsimony = 0.25 / rows if len(dataset.judged) else math.log(rows) / (2 * rows)
    settings = settings.resolve(parsimony=max(round(parsimony, 5), _LEAST_PARSIMONY))
    if len(dataset.train) + len(dataset.validation) < _FEWEST_ROWS_FOR_WINDOWS:
        settings = settings.resolve(sliding_window="off")
    test = str(Path(settings.test).absolute()) if isinstance(settings.test, str) else settings.test
    return settings.model_copy(update={"task": dataset.task, "inputs": (*dataset.inputs,), "exclude": (), "test": test})


def for_machine(settings: Settings, cpus: int) -> Settings:
    """Every worker gets as many islands, and one and two workers get the same search."""
    seconds = min(settings.time_limit or math.inf, (settings.evaluations or math.inf) / _CHILDREN_A_SECOND)
    wanted = 2 if seconds < 8 or not settings.has_budget else 4 if seconds < 30 else 8
    workers = min(settings.workers or cpus, cpus)
    settings = settings.resolve(
        islands=workers * math.ceil(wanted / workers), population=max(100 if seconds < 8 else 200, 2 * settings.elites)
    )
    return settings.model_copy(update={"workers": min(workers, settings.islands)})
