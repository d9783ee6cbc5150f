"""The settings of a search for formulas."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from rayident.errors import suggestion
from rayident.expression.operators import BY_NAME, SEARCHABLE
from rayident.settings.declaring import (
    FITTING,
    NO_BOUNDS,
    Names,
    alarm,
    assignments,
    by_label,
    option,
    split,
    to_bounds,
)
from rayident.settings.evolution import VariationSettings

DEFAULT_OPERATORS = (
    *("add", "sub", "mul", "div", "square", "sqrt", "pow"),
    *("exp", "log", "sin", "cos", "tanh", "min", "max", "where"),
)
# A wave, a jump or a free exponent fits much more noise than its size says.
RISKY_COSTS = {"sin": 5, "cos": 5, "where": 5, "pow": 3}
SMALLEST_SIZE = 5  # of an intercept and one term
MOST_CONDITIONS = 50  # a longer list of rules would nest too deeply for other languages

Bound = Annotated[float, Field(allow_inf_nan=True)]


class BreedingSettings(VariationSettings):
    """What a genome may hold, and what its size costs."""

    operators: Annotated[tuple[str, ...], BeforeValidator(split)] = option(
        "A,B",
        "Formulas",
        f"Default: {' '.join(DEFAULT_OPERATORS)}. Also: {' '.join(sorted({*SEARCHABLE} - {*DEFAULT_OPERATORS}))}.",
        default=DEFAULT_OPERATORS,
        min_length=1,
    )
    max_size: int = option(
        "N",
        "Formulas",
        "Most operators, constants and variables. Default: 100. For rules, most conditions. Default: 12.",
        default=100,
        ge=1,
        le=1000,
    )
    max_depth: int = option("N", "Formulas", "Most levels in one term. Default: 10.", default=10, ge=1, le=40)
    costs: Annotated[dict[str, Annotated[int, Field(ge=1, le=1000)]], BeforeValidator(assignments)] = option(
        "sin=3,exp=2", "Formulas", "What operators add to the size that the search pays for.", default={}
    )
    nesting: Annotated[dict[str, Annotated[int, Field(ge=0)]], BeforeValidator(assignments)] = option(
        "sin:cos=0", "Formulas", "How many levels of the second operator may stand inside the first.", default={}
    )
    max_terms: int = Field(default=15, ge=1, le=30, description="Most terms that least squares adds up.")
    parsimony: float = Field(
        default=0.0, ge=0, le=0.2, description="The share of the error that each unit of size must save."
    )
    tuning: bool = Field(
        default=True, description="Fit the constants inside promising children by Levenberg-Marquardt."
    )

    @field_validator("operators")
    @classmethod
    def _check_operators(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if name not in SEARCHABLE:
                raise ValueError(f"there is no operator {name!r}. {suggestion(name, SEARCHABLE)}")
        return tuple(dict.fromkeys(names))

    @field_validator("costs")
    @classmethod
    def _check_costs(cls, costs: dict[str, int]) -> dict[str, int]:
        for name in cls._check_operators(tuple(costs)):
            if costs[name] < BY_NAME[name].size:
                raise ValueError(f"{name} cannot cost less than the size of its text, {BY_NAME[name].size}")
        return costs

    @field_validator("nesting")
    @classmethod
    def _check_nesting(cls, rules: dict[str, int]) -> dict[str, int]:
        if any(pair.count(":") != 1 for pair in rules):
            raise ValueError("write OUTER:INNER=LEVELS, such as sin:cos=0")
        cls._check_operators(tuple(name for pair in rules for name in pair.split(":")))
        return rules


class FormulaSettings(BreedingSettings):
    """Also what a finished model is fitted under."""

    loss: Literal["squared", "relative", "robust"] = option(
        "LOSS",
        "Formulas",
        "squared; relative, for several decades; or robust, against outliers.",
        FITTING,
        default="squared",
    )
    balance: Literal["on", "off"] = option("on|off", "Formulas", "Let all classes count alike.", default="off")
    form: Literal["formula", "rules"] = option(
        "formula|rules", "Formulas", "For classes: formulas, or an ordered list of if-then rules.", default="formula"
    )
    mistake_costs: Annotated[dict[str, Annotated[float, Field(gt=0)]], BeforeValidator(by_label)] = option(
        "LABEL=COST,...", "Formulas", "What it costs to miss a row of each class. Default: 1.", FITTING, default={}
    )
    false_alarms: Annotated[tuple[str, Annotated[float, Field(gt=0, lt=1)]] | None, BeforeValidator(alarm)] = option(
        "[LABEL=]SHARE",
        "Formulas",
        "The largest share of the other rows that may get this label. Default: True, 1 or the rarest.",
        FITTING,
        default=None,
    )
    start: Names = option(
        "FORMULA|MODEL", "Formulas", "Begin with this. Mark constants to fit as fit(1.0).", default=()
    )
    increasing: Names = option(
        "A,B", "Formulas", "Columns with which the formula must never fall.", FITTING, default=()
    )
    decreasing: Names = option("A,B", "Formulas", "Columns with which it must never rise.", FITTING, default=())
    bounds: Annotated[tuple[Bound, Bound], BeforeValidator(to_bounds)] = option(
        "LOW:HIGH", "Formulas", "Limits of the output. Either may be left out.", FITTING, default=NO_BOUNDS
    )
    laws: bool = Field(
        default=True, description="Given a close fit, spend up to three quarters of the budget on its law."
    )
    linear_size: int = Field(
        default=5_000, ge=0, description="Up to this size the linear model competes. Default: any, or a given max_size."
    )
    nonnegative: bool = Field(
        default=True, description="A target that is never negative gets a floor at 0. Default: unless bounds are given."
    )
    classifier: Literal["softmax", "thresholds"] = Field(
        default="softmax", description="One formula for each class, or one for the class's rank that thresholds cut up."
    )

    @model_validator(mode="after")
    def _check_form(self) -> Self:
        has_rules, has_own_size = self.form == "rules", "max_size" in self.model_fields_set
        if self.max_size < SMALLEST_SIZE and not has_rules:
            raise ValueError(f"a formula needs a max_size of at least {SMALLEST_SIZE}")
        if has_rules and has_own_size and self.max_size > MOST_CONDITIONS:
            raise ValueError(f"for rules, max_size counts the conditions, and the limit is {MOST_CONDITIONS}")
        if has_rules and self.start:
            raise ValueError("--start is for formulas, and not for rules")
        if self.mistake_costs and self.false_alarms:
            raise ValueError("--mistake-costs and --false-alarms both move the decision, so give only one")
        if self.classifier == "thresholds" and (has_rules or self.mistake_costs or self.false_alarms):
            raise ValueError("rules, costs of mistakes and false alarms need the classifier softmax")
        return self
