"""The settings that say how long and where a run searches."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from rayident.settings.declaring import Declared, option
from rayident.settings.durations import to_seconds


class BudgetSettings(Declared):
    time_limit: Annotated[float | None, BeforeValidator(to_seconds)] = option(
        "TIME", "Budget", "Wall time of the search: 30s, 10m, 2h. Default: until pressure ends it.", default=None, gt=0
    )
    evaluations: int | None = option("N", "Budget", "Children to make; repeats exactly.", default=None, ge=1, lt=2**62)

    @property
    def has_budget(self) -> bool:
        return bool(self.time_limit or self.evaluations)


class MachineSettings(Declared):
    engine: Literal["ray", "threads"] = option(
        "ray|threads", "Machines", "Where the islands run. Default: ray.", default="threads"
    )
    workers: int | None = option("N", "Machines", "Default: every CPU that is free to use.", default=None, ge=1)
    address: str | None = option(
        "ADDRESS", "Machines", "An existing Ray cluster; also RAY_ADDRESS. Default: a private Ray.", default=None
    )
    checkpoint_interval: Annotated[float, BeforeValidator(to_seconds)] = Field(
        default=30, gt=0, description="Time between checkpoints."
    )
    worker_timeout: Annotated[float, BeforeValidator(to_seconds)] = Field(
        default=60,
        gt=0,
        description="After so long without an answer, a worker counts as lost. It grows with the work.",
    )
