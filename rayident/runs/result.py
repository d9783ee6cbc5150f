"""The summary of a run, as `fit` returns it and result.json stores it."""

import re

from rayident.errors import InputError
from rayident.evolution.stopping import StopReason
from rayident.model.scores import Record
from rayident.runs.model import Model
from rayident.search.findings import Selection
from rayident.settings import Command

RESULT_FORMAT = 1


class RowCounts(Record):
    train: int
    validation: int
    test: int
    unused: int


class SearchFacts(Record):
    engine: str
    nodes: int
    workers: int
    islands: int
    seed: int
    seconds: float
    barrier_seconds: float  # that a worker spent between epochs, on average
    checkpoint_seconds: float
    evaluations: int
    duplicates: int
    rows_evaluated: int
    generations: int  # of an island, on average
    migrations: int
    shifts: int
    folds: int = 0  # that chose the model; 0 if validation rows did, or nothing


class Result(Record):
    format: int = RESULT_FORMAT
    run: str | None = None
    command: Command = "fit"
    data: list[str] = []  # the files that were read
    checksum: int = 0  # of the values in use
    stopped_by: StopReason | None  # None while the run is going
    finished: bool = True  # or else `resume` has a budget left to spend
    rows: RowCounts
    search: SearchFacts
    selection: Selection | None = None
    model: Model | None = None
    front: list[Model] = []  # smallest first; each fits the training rows better than the one before
    rivals: list[Model] = []  # on a small table, those of the front that the data cannot tell from the chosen one
    linear: Model | None = None
    last_value: Model | None = None  # with lags of the target, the forecast that nothing changes
    loss: str = "squared"

    def pick(self, size: int | str | None = None) -> Model:
        """The best model of at most that size, the linear one for "linear", or else the chosen one."""
        if not self.model:
            reason = "it only selected inputs" if self.finished else "so far it has only selected inputs"
            raise InputError(f"The run {self.run} has no formula: {reason}.")
        if size is None:
            return self.model
        if size == "linear":
            if not self.linear:
                raise InputError(f"The run {self.run} has no linear model, since it had too few rows for one.")
            return self.linear
        if not re.fullmatch(r"-?\d+", str(size)):
            raise InputError(f"--pick cannot be {size!r}. Give a size, or linear.")
        if not (fitting := [model for model in self.front if model.size <= int(size)]):
            raise InputError(f"No model has size {size} or less. The sizes are {[model.size for model in self.front]}.")
        return fitting[-1]

    def _repr_html_(self) -> str:
        from rayident.runs.cards import render

        return render("runs/summary.html.jinja", result=self)
