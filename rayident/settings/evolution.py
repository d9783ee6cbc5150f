"""The settings of evolution, whatever evolves."""

import secrets
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from rayident.settings.declaring import (
    Declared,
    option,
    window,
)

Parents = Literal["random", "roulette", "tournament"]


class IslandSettings(Declared):
    """Of one population under offspring selection."""

    seed: int = option(
        "N",
        "Budget",
        "Default: drawn, printed and saved.",
        default_factory=lambda: secrets.randbits(31),
        ge=0,
        lt=2**63,
    )
    population: int = option("N", "Search", "Of each island. Default: from the budget.", default=200, ge=2, le=100_000)
    generations: int | None = Field(default=None, ge=1, description="Generations of each island.")
    success_ratio: float = Field(
        default=1.0, ge=0, le=1, description="The share of a generation that must beat its parents."
    )
    comparison_factor: float = Field(
        default=1.0, ge=0, le=1, description="Beat the worse parent (0) or the better one (1)."
    )
    parents: tuple[Parents, Parents] = Field(default=("tournament", "random"), description="How each parent is drawn.")
    tournament_size: int = Field(default=3, ge=1, description="Contestants in a tournament.")
    elites: int = Field(default=1, ge=0, description="The best members, which pass to the next generation.")
    archive_share: float = Field(default=0.1, ge=0, le=1, description="Extra children bred from the best of each size.")
    migrants: int = Field(default=2, ge=0, description="Elites that an island receives in a migration.")

    def reseeded(self, number: int) -> Self:
        """For the search with that number in a series."""
        return self.changed(seed=(self.seed + number) % 2**63)

    @model_validator(mode="after")
    def _check_elites(self) -> Self:
        if "population" in self.model_fields_set and self.elites >= self.population:
            raise ValueError(f"elites ({self.elites}) must be fewer than the population ({self.population})")
        return self


class EvolutionSettings(IslandSettings):
    """Of the islands together: their windows, their migration, and the pressures that end them."""

    islands: int = option("N", "Search", "Default: from the budget and the CPUs.", default=1, ge=1, le=100_000)
    sliding_window: Annotated[tuple[float, float, float] | Literal["off"], BeforeValidator(window)] = option(
        "START,STEP,MAX|off", "Search", "Shares of the rows. Default: on from 2,000 rows.", default=(0.25, 0.25, 0.5)
    )
    last_window: Literal["all", "sliding"] = Field(
        default="all", description="End on all rows, or where the window stops."
    )
    shift_pressure: float = option("P", "Search", "Selection pressure that moves the window.", default=20, gt=1)
    shift_quorum: int = Field(default=1, ge=1, description="Islands that must pass that pressure.")
    stop_pressure: float = option("P", "Search", "Selection pressure that ends the last window.", default=200, gt=1)
    topology: Literal["ring", "complete", "random"] = Field(default="ring", description="Where migrants go.")
    migration_interval: int = Field(default=3, ge=1, description="Epochs between migrations.")


class VariationSettings(Declared):
    """How any problem makes and scores children."""

    crossover_rate: float = Field(default=0.3, ge=0, le=1, description="Children that cross; the others always mutate.")
    mutation_rate: float = Field(default=0.15, ge=0, le=1, description="Crossed children that also mutate.")
    racing: bool = Field(default=True, description="Drop a child once part of the window shows it to be behind.")
