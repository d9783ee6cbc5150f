"""The summary of a run, as `fit` returns it and result.json stores it."""

from rayident.errors import InputError
from rayident.evolution.stopping import StopReason
from rayident.models.model import Model
from rayident.models.scores import Record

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
    evaluations: int
    duplicates: int
    rows_evaluated: int
    generations: int  # of an island, on average
    migrations: int
    shifts: int


class Result(Record):
    format: int = RESULT_FORMAT
    run: str | None = None
    stopped_by: StopReason
    rows: RowCounts
    search: SearchFacts
    model: Model
    front: list[Model]  # smallest first; each fits the training rows better than the one before
    linear: Model | None

    def pick(self, size: int) -> Model:
        """The best model of at most that size."""
        if not (fitting := [model for model in self.front if model.size <= size]):
            raise InputError(f"No model has size {size} or less. The sizes are {[model.size for model in self.front]}.")
        return fitting[-1]
