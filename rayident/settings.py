"""Every setting, declared once. The options of the command line and the keys of a settings file come from here."""

import math
import os
import re
import secrets
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator, model_validator

from rayident.errors import InputError, suggestion
from rayident.expression.operators import BY_NAME, SEARCHABLE
from rayident.moments import to_seconds

Command = Literal["fit", "select"]

SETTINGS_FORMAT = 1
NO_BOUNDS = (-math.inf, math.inf)
DEFAULT_OPERATORS = (
    *("add", "sub", "mul", "div", "square", "sqrt", "pow"),
    *("exp", "log", "sin", "cos", "tanh", "min", "max", "where"),
)


def _split(value: Any) -> Any:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


def _one_or_many(value: Any) -> Any:
    return [os.fspath(value)] if isinstance(value, str | os.PathLike) else value


def _share_or_file(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    try:
        share = float(value)
    except (TypeError, ValueError):
        return value
    if not 0 < share < 1:
        raise ValueError("give a share between 0 and 1, such as 0.2, or a file")
    return share


def _window(value: Any) -> Any:
    if value == "off":
        return value
    try:
        start, step, largest = map(float, _split(value))
    except (TypeError, ValueError):
        raise ValueError("write START,STEP,MAX as shares of the rows, such as 0.2,0.1,0.4, or off") from None
    if not (0 < start <= largest <= 1 and 0.001 <= step <= largest):
        raise ValueError("the shares need 0 < START <= MAX <= 1, and 0.001 <= STEP <= MAX so that no row is skipped")
    return start, step, largest


def _lags(value: Any) -> Any:
    text = ":".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    if not (match := re.fullmatch(r"(\d{1,9})(?::(\d{1,9}))?", text.replace(" ", ""))):
        raise ValueError("write the first and the last lag in rows, such as 0:10")
    if int(match[1]) > int(match[2] or match[1]):
        raise ValueError("the first lag cannot be above the last")
    return match[1], match[2] or match[1]


def _bounds(value: Any) -> Any:
    try:
        low, high = value.split(":") if isinstance(value, str) else value
        ends = [whole if end in ("", None) else float(end) for end, whole in zip((low, high), NO_BOUNDS, strict=True)]
    except (TypeError, ValueError):
        raise ValueError("write LOW:HIGH, such as 0:100 or 0:") from None
    if not ends[0] < ends[1]:
        raise ValueError("LOW must be below HIGH")
    return ends


def _assignments(value: Any) -> Any:
    if isinstance(value, str) and not all(part.count("=") == 1 for part in _split(value)):
        raise ValueError("write NAME=NUMBER, with commas between several")
    return dict(part.replace(" ", "").split("=") for part in _split(value)) if isinstance(value, str) else value


def _option(metavar: str, group: str, description: str, only: Command | None = None, **field: Any) -> Any:
    """A setting that is also an option of the command line."""
    only = "fit" if group == "Formulas" else only
    commands = [only] if only else ["fit", "select", *["resume"] * (group == "Machines")]
    extra: dict[str, Any] = {"metavar": metavar, "group": group, "commands": commands}
    return Field(description=description, json_schema_extra=extra, **field)


Names = Annotated[tuple[str, ...], BeforeValidator(_one_or_many)]
Lags = Annotated[tuple[int, int], BeforeValidator(_lags)]
Bound = Annotated[float, Field(allow_inf_nan=True)]
Parents = Literal["random", "roulette", "tournament"]


class Settings(BaseModel):
    """`resolve` replaces the defaults that depend on the table, the budget or the machine."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    target: str | None = _option("NAME", "Data", "The column to predict.", default=None)
    inputs: Names = _option("A,B", "Data", "The candidates: names, globs or @file. Default: all columns.", default=())
    exclude: Names = _option("A,B", "Data", "Columns to leave out: names, globs or @file.", default=())
    lags: Lags = _option("0:10", "Data", "Earlier values of the inputs as candidates.", default=(0, 0))
    target_lags: Lags | None = _option(
        "1:10", "Data", "Earlier values of the target as candidates.", only="select", default=None
    )
    weights: str | None = _option("NAME", "Data", "A column that multiplies each row's loss.", default=None)
    task: Literal["regression", "classification"] | None = _option(
        "TASK", "Data", "regression or classification. Default: classification for text and booleans.", default=None
    )
    test: Annotated[float | str | None, BeforeValidator(_share_or_file)] = _option(
        "SHARE|FILE", "Data", "Rows that are only used to report errors.", default=None
    )
    split: Literal["last", "random"] = _option(
        "last|random", "Data", "Which rows a test share takes. Default: last.", default="last"
    )
    validation: float = Field(
        default=0.2, ge=0, le=0.5, description="The share of the other rows that chooses the model."
    )
    row_order: Literal["random", "given"] = Field(
        default="random", description="The order in which windows meet the rows."
    )
    search_rows: int = Field(default=100_000, ge=100, le=1_000_000, description="The search samples a larger table.")

    time_limit: Annotated[float | None, BeforeValidator(to_seconds)] = _option(
        "TIME", "Budget", "Wall time of the search: 30s, 10m, 2h. Default: until pressure ends it.", default=None, gt=0
    )
    evaluations: int | None = _option("N", "Budget", "Children to make; repeats exactly.", default=None, ge=1, lt=2**62)
    generations: int | None = Field(default=None, ge=1, description="Generations of each island.")
    seed: int = _option(
        "N",
        "Budget",
        "Default: drawn, printed and saved.",
        default_factory=lambda: secrets.randbits(31),
        ge=0,
        lt=2**63,
    )

    select: Literal["auto", "on", "off"] = _option(
        "auto|on|off", "Selection", "Select inputs first. Default: if there are many.", only="fit", default="auto"
    )
    require: Names = _option("A,B", "Selection", "Candidates to keep: names, globs or @file.", default=())
    max_inputs: int | None = _option("N", "Selection", "Most columns; their lags do not count.", default=None, ge=1)
    criterion: Literal["cv", "paper"] = _option(
        "cv|paper", "Selection", "How a subset is judged. Default: cv.", only="select", default="cv"
    )
    w: float = Field(default=0.8, gt=0, lt=1, description="The weight of the error in the paper's criterion.")
    delta: float = Field(default=0.05, ge=1e-6, le=10, description="Its memberships' width, as a share of the range.")
    trend: bool = Field(default=True, description="Under cv, the surface fits what a sparse polynomial leaves.")
    screening: bool = Field(default=True, description="Screen candidates and their pairs, to guide the search.")
    exhaustive_candidates: int = Field(default=8, ge=0, le=24, description="Up to so many, all subsets are tried.")
    climber_bits: int = Field(default=4, ge=0, le=8, description="Candidates that the hill climber varies at once.")

    operators: Annotated[tuple[str, ...], BeforeValidator(_split)] = _option(
        "A,B",
        "Formulas",
        f"Default: {' '.join(DEFAULT_OPERATORS)}. Also: {' '.join(sorted({*SEARCHABLE} - {*DEFAULT_OPERATORS}))}.",
        default=DEFAULT_OPERATORS,
        min_length=1,
    )
    max_size: int = _option(
        "N", "Formulas", "Most operators, constants and variables. Default: 100.", default=100, ge=5, le=1000
    )
    max_depth: int = _option("N", "Formulas", "Most levels in one term. Default: 10.", default=10, ge=1, le=40)
    loss: Literal["squared", "relative", "robust"] = _option(
        "LOSS", "Formulas", "squared; relative, for several decades; or robust, against outliers.", default="squared"
    )
    balance: Literal["on", "off"] = _option("on|off", "Formulas", "Let all classes count alike.", default="off")
    start: Names = _option(
        "FORMULA|MODEL", "Formulas", "Begin with this. Mark constants to fit as fit(1.0).", default=()
    )
    increasing: Names = _option("A,B", "Formulas", "Columns with which the formula must never fall.", default=())
    decreasing: Names = _option("A,B", "Formulas", "Columns with which it must never rise.", default=())
    bounds: Annotated[tuple[Bound, Bound], BeforeValidator(_bounds)] = _option(
        "LOW:HIGH", "Formulas", "Limits of the output. Either may be left out.", default=NO_BOUNDS
    )
    costs: Annotated[dict[str, Annotated[int, Field(ge=1, le=1000)]], BeforeValidator(_assignments)] = _option(
        "sin=3,exp=2", "Formulas", "What operators add to the size that the search pays for.", default={}
    )
    nesting: Annotated[dict[str, Annotated[int, Field(ge=0)]], BeforeValidator(_assignments)] = _option(
        "sin:cos=0", "Formulas", "How many levels of the second operator may stand inside the first.", default={}
    )
    max_terms: int = Field(default=15, ge=1, le=30, description="Most terms that least squares adds up.")
    parsimony: float = Field(
        default=0.0, ge=0, le=0.2, description="The share of the error that each unit of size must save."
    )
    laws: bool = Field(default=True, description="Given a close fit, spend up to half of the budget on its law.")
    classifier: Literal["softmax", "thresholds"] = Field(
        default="softmax", description="One formula for each class, or one for the class's rank that thresholds cut up."
    )

    islands: int = _option("N", "Search", "Default: from the budget and the CPUs.", default=1, ge=1, le=100_000)
    population: int = _option("N", "Search", "Of each island. Default: from the budget.", default=200, ge=2, le=100_000)
    sliding_window: Annotated[tuple[float, float, float] | Literal["off"], BeforeValidator(_window)] = _option(
        "START,STEP,MAX|off", "Search", "Shares of the rows. Default: on from 2,000 rows.", default=(0.25, 0.25, 0.5)
    )
    last_window: Literal["all", "sliding"] = Field(
        default="all", description="End on all rows, or where the window stops."
    )
    shift_pressure: float = _option("P", "Search", "Selection pressure that moves the window.", default=20, gt=1)
    shift_quorum: int = Field(default=1, ge=1, description="Islands that must pass that pressure.")
    stop_pressure: float = _option("P", "Search", "Selection pressure that ends the last window.", default=200, gt=1)
    success_ratio: float = Field(
        default=1.0, ge=0, le=1, description="The share of a generation that must beat its parents."
    )
    comparison_factor: float = Field(
        default=1.0, ge=0, le=1, description="Beat the worse parent (0) or the better one (1)."
    )
    parents: tuple[Parents, Parents] = Field(default=("tournament", "random"), description="How each parent is drawn.")
    tournament_size: int = Field(default=3, ge=1, description="Contestants in a tournament.")
    elites: int = Field(default=1, ge=0, description="The best members, which pass to the next generation.")
    crossover_rate: float = Field(default=0.3, ge=0, le=1, description="Children that cross; the others always mutate.")
    mutation_rate: float = Field(default=0.15, ge=0, le=1, description="Crossed children that also mutate.")
    archive_share: float = Field(default=0.1, ge=0, le=1, description="Extra children bred from the best of each size.")
    racing: bool = Field(default=True, description="Drop a child once part of the window shows it to be behind.")
    tuning: bool = Field(
        default=True, description="Fit the constants inside promising children by Levenberg-Marquardt."
    )
    topology: Literal["ring", "complete", "random"] = Field(default="ring", description="Where migrants go.")
    migration_interval: int = Field(default=10, ge=1, description="Epochs between migrations.")
    migrants: int = Field(default=2, ge=0, description="Elites that an island receives in a migration.")

    engine: Literal["ray", "threads"] = _option(
        "ray|threads", "Machines", "Where the islands run. Default: ray.", default="threads"
    )
    workers: int | None = _option("N", "Machines", "Default: every CPU that is free to use.", default=None, ge=1)
    address: str | None = _option(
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

    @field_validator("target_lags")
    @classmethod
    def _check_target_lags(cls, lags: tuple[int, int] | None) -> tuple[int, int] | None:
        if lags and not lags[0]:
            raise ValueError("the target cannot predict itself, so its lags start at 1")
        return lags

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if "population" in self.model_fields_set and self.elites >= self.population:
            raise ValueError(f"elites ({self.elites}) must be fewer than the population ({self.population})")
        if self.select == "off" and (self.require or self.max_inputs):
            raise ValueError("--require and --max-inputs steer the selection of inputs, but --select is off")
        if self.address and self.engine == "threads":
            raise ValueError("an address needs the ray engine, but the engine is threads")
        if self.success_ratio < 1 and not (self.has_budget or self.generations):
            raise ValueError(
                "with a success_ratio below 1, pressure may never end the run; give a time limit, evaluations or "
                "generations"
            )
        return self

    @property
    def has_budget(self) -> bool:
        return bool(self.time_limit or self.evaluations)

    def resolve(self, **defaults: Any) -> Self:
        """These settings, with `defaults` for those that were not given."""
        return self.model_copy(update={k: v for k, v in defaults.items() if k not in self.model_fields_set})


def read_settings(
    options: Mapping[str, Any], config: str | os.PathLike[str] | None = None, **defaults: Any
) -> Settings:
    """Options win over the settings file, and that over `defaults`. An option of None counts as not given."""
    given = {name: value for name, value in options.items() if value is not None}
    stored = _read_file(Path(config)) if config else {}
    if given.get("engine") == "threads":
        stored.pop("address", None)
    if given.get("address"):
        stored.pop("engine", None)
    values = stored | given
    if values.get("address"):
        defaults["engine"] = "ray"
    try:
        return Settings.model_validate(defaults | values)
    except ValidationError as error:
        raise InputError(_explain(error.errors()[0], values, "" if not config else f" in {config}", given)) from None


def _read_file(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"The settings file {path} cannot be read: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"The settings file {path} is not valid TOML: {error}.") from None
    if (version := values.pop("format", SETTINGS_FORMAT)) != SETTINGS_FORMAT:
        raise InputError(f"{path} has format {version!r}, and this rayident reads {SETTINGS_FORMAT}. Upgrade rayident.")
    return {name.replace("-", "_"): value for name, value in values.items()}


def _explain(error: Mapping[str, Any], values: Mapping[str, Any], in_file: str, given: Mapping[str, Any]) -> str:
    reason = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    reason += "" if reason.endswith((".", "?")) else "."
    if not error["loc"]:
        return f"The settings do not fit together: {reason}"
    name = str(error["loc"][0])
    if error["type"] == "extra_forbidden":
        return (
            f"There is no setting {name!r}{'' if name in given else in_file}. {suggestion(name, Settings.model_fields)}"
        )
    is_option = name in given and Settings.model_fields[name].json_schema_extra
    label = f"--{name.replace('_', '-')}" if is_option else name + ("" if name in given else in_file)
    return f"The setting {label} cannot be {values[name]!r}: {reason}"
