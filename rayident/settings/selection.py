"""The settings of a selection of inputs."""

from typing import Literal

from pydantic import Field

from rayident.settings.declaring import Names, option
from rayident.settings.evolution import VariationSettings


class SubsetSettings(VariationSettings):
    """How a worker judges and breeds subsets."""

    criterion: Literal["cv", "paper"] = option(
        "cv|paper", "Selection", "How a subset is judged. Default: cv.", commands=["select"], default="cv"
    )
    row_order: Literal["random", "given"] = option(
        "random|given", "Search", "The order in which windows meet the rows. Default: random.", default="random"
    )
    w: float = Field(default=0.8, gt=0, lt=1, description="The weight of the error in the paper's criterion.")
    delta: float = Field(default=0.05, ge=1e-6, le=10, description="Its memberships' width, as a share of the range.")
    trend: bool = Field(default=True, description="Under cv, the surface fits what a sparse polynomial leaves.")
    climber_bits: int = Field(default=4, ge=0, le=8, description="Candidates that the hill climber varies at once.")


class SelectionSettings(SubsetSettings):
    select: Literal["auto", "on", "off"] = option(
        "auto|on|off", "Selection", "Select inputs first. Default: if there are many.", commands=["fit"], default="auto"
    )
    require: Names = option("A,B", "Selection", "Candidates to keep: names, globs or @file.", default=())
    max_inputs: int | None = option("N", "Selection", "Most columns; their lags do not count.", default=None, ge=1)
    all_relevant: bool = option(
        "", "Selection", "Every input that carries information, not only a smallest set.", ["select"], default=False
    )
    widen_selection: bool = Field(
        default=True, description="In a fit, give the formulas all inputs if the linear model shows that they help."
    )
    screening: bool = Field(default=True, description="Screen candidates and their pairs, to guide the search.")
    exhaustive_candidates: int = Field(default=8, ge=0, le=24, description="Up to so many, all subsets are tried.")
