"""Every setting, declared once. The options of the command line and the keys of a settings file come from here."""

import os
import secrets
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, field_validator, model_validator

from rayident import options
from rayident.errors import InputError, suggestion
from rayident.expression.operators import BY_NAME, SEARCHABLE
from rayident.moments import to_seconds
from rayident.options import NO_BOUNDS, Lags, Names, Text, commands_of, option
from rayident.reading import Reading

Command = Literal["fit", "select"]

SETTINGS_FORMAT = 2
# Format 1 read and split tables in these ways, and its runs go on so.
SETTINGS_OF_FORMAT_1 = {"split_copies": True, "bridge_long_gaps": False, "time_zone": "UTC"}
DEFAULT_OPERATORS = (
    *("add", "sub", "mul", "div", "square", "sqrt", "pow"),
    *("exp", "log", "sin", "cos", "tanh", "min", "max", "where"),
)


Bound = Annotated[float, Field(allow_inf_nan=True)]
_LOOKING = ("fit", "select", "inspect")
_FITTING = ("fit", "refit")
_JUDGING = (*_LOOKING, "score", "refit")
Parents = Literal["random", "roulette", "tournament"]


class Settings(Reading):
    """`resolve` replaces the defaults that depend on the table, the budget or the machine."""

    target: Text = option("NAME", "Data", "The column to predict.", _LOOKING, default=None)
    inputs: Names = option(
        "A,B", "Data", "The candidates: names, globs or @file. Default: all usable columns.", _LOOKING, default=()
    )
    exclude: Names = option("A,B", "Data", "Columns to leave out: names, globs or @file.", _LOOKING, default=())
    where: str | None = option(
        "CONDITION", "Data", "Only these rows count; the others serve as history.", _JUDGING, default=None
    )
    target_file: Text = option("FILE", "Data", "Lab values of the target, to join by time.", _JUDGING, default=None)
    target_samples: Literal["all", "real"] | None = option(
        "all|real", "Data", "Which rows of a held or interpolated target count.", _JUDGING, default=None
    )
    weights: str | None = option(
        "NAME", "Data", "A column that multiplies each row's loss.", ("fit", "select", "refit"), default=None
    )
    task: Literal["regression", "classification"] | None = option(
        "TASK", "Data", "regression or classification. Default: classification for text and booleans.", default=None
    )
    test: Annotated[float | str | None, BeforeValidator(options.share_or_file)] = option(
        "SHARE|FILE", "Data", "Rows that are only used to report errors.", default=None
    )
    split: Literal["last", "random"] = option(
        "last|random", "Data", "Which rows a test share takes. Default: last.", default="last"
    )
    validation: float = Field(
        default=0.2, ge=0, le=0.5, description="The share of the other rows that chooses the model."
    )
    split_copies: bool = Field(default=False, description="Copies of a row may lie on both sides of a split.")
    row_order: Literal["random", "given"] = option(
        "random|given", "Search", "The order in which windows meet the rows. Default: random.", default="random"
    )
    search_rows: int = Field(default=100_000, ge=100, le=1_000_000, description="The search samples a larger table.")
    formula_rows: int | None = Field(
        default=None,
        ge=100,
        description="Formulas are bred on so many of them. Default: by the budget; all if search_rows is set.",
    )

    lags: Annotated[tuple[int | str, int | str] | Literal["auto"], BeforeValidator(options.lags_or_auto)] = option(
        "0:10|auto", "Time", "Earlier values of the inputs as candidates; 0:2h with a time column.", default=(0, 0)
    )
    column_lags: dict[str, Lags] = Field(default={}, description="Lags of their own for some columns or globs.")
    means: bool = Field(default=True, description="Moving averages over the lags as candidates too.")
    bridge_long_gaps: bool = Field(
        default=True, description="In training, the last reading also fills the start of a gap longer than max_gap."
    )
    target_lags: Lags | None = option("1:10", "Time", "Earlier values of the target as candidates.", default=None)
    horizon: int | None = option(
        "N",
        "Time",
        "Predict N steps ahead, or 0 for a free run. Default: a free run, or what a model was made for.",
        ("fit", "predict", "score"),
        default=None,
        ge=0,
        le=1000,
    )

    time_limit: Annotated[float | None, BeforeValidator(to_seconds)] = option(
        "TIME", "Budget", "Wall time of the search: 30s, 10m, 2h. Default: until pressure ends it.", default=None, gt=0
    )
    evaluations: int | None = option("N", "Budget", "Children to make; repeats exactly.", default=None, ge=1, lt=2**62)
    generations: int | None = Field(default=None, ge=1, description="Generations of each island.")
    seed: int = option(
        "N",
        "Budget",
        "Default: drawn, printed and saved.",
        default_factory=lambda: secrets.randbits(31),
        ge=0,
        lt=2**63,
    )

    select: Literal["auto", "on", "off"] = option(
        "auto|on|off", "Selection", "Select inputs first. Default: if there are many.", commands=["fit"], default="auto"
    )
    require: Names = option("A,B", "Selection", "Candidates to keep: names, globs or @file.", default=())
    max_inputs: int | None = option("N", "Selection", "Most columns; their lags do not count.", default=None, ge=1)
    criterion: Literal["cv", "paper"] = option(
        "cv|paper", "Selection", "How a subset is judged. Default: cv.", commands=["select"], default="cv"
    )
    w: float = Field(default=0.8, gt=0, lt=1, description="The weight of the error in the paper's criterion.")
    delta: float = Field(default=0.05, ge=1e-6, le=10, description="Its memberships' width, as a share of the range.")
    trend: bool = Field(default=True, description="Under cv, the surface fits what a sparse polynomial leaves.")
    screening: bool = Field(default=True, description="Screen candidates and their pairs, to guide the search.")
    exhaustive_candidates: int = Field(default=8, ge=0, le=24, description="Up to so many, all subsets are tried.")
    climber_bits: int = Field(default=4, ge=0, le=8, description="Candidates that the hill climber varies at once.")

    operators: Annotated[tuple[str, ...], BeforeValidator(options.split)] = option(
        "A,B",
        "Formulas",
        f"Default: {' '.join(DEFAULT_OPERATORS)}. Also: {' '.join(sorted({*SEARCHABLE} - {*DEFAULT_OPERATORS}))}.",
        default=DEFAULT_OPERATORS,
        min_length=1,
    )
    max_size: int = option(
        "N", "Formulas", "Most operators, constants and variables. Default: 100.", default=100, ge=5, le=1000
    )
    max_depth: int = option("N", "Formulas", "Most levels in one term. Default: 10.", default=10, ge=1, le=40)
    loss: Literal["squared", "relative", "robust"] = option(
        "LOSS",
        "Formulas",
        "squared; relative, for several decades; or robust, against outliers.",
        _FITTING,
        default="squared",
    )
    balance: Literal["on", "off"] = option("on|off", "Formulas", "Let all classes count alike.", default="off")
    start: Names = option(
        "FORMULA|MODEL", "Formulas", "Begin with this. Mark constants to fit as fit(1.0).", default=()
    )
    increasing: Names = option(
        "A,B", "Formulas", "Columns with which the formula must never fall.", _FITTING, default=()
    )
    decreasing: Names = option("A,B", "Formulas", "Columns with which it must never rise.", _FITTING, default=())
    bounds: Annotated[tuple[Bound, Bound], BeforeValidator(options.bounds)] = option(
        "LOW:HIGH", "Formulas", "Limits of the output. Either may be left out.", _FITTING, default=NO_BOUNDS
    )
    costs: Annotated[dict[str, Annotated[int, Field(ge=1, le=1000)]], BeforeValidator(options.assignments)] = option(
        "sin=3,exp=2", "Formulas", "What operators add to the size that the search pays for.", default={}
    )
    nesting: Annotated[dict[str, Annotated[int, Field(ge=0)]], BeforeValidator(options.assignments)] = option(
        "sin:cos=0", "Formulas", "How many levels of the second operator may stand inside the first.", default={}
    )
    max_terms: int = Field(default=15, ge=1, le=30, description="Most terms that least squares adds up.")
    parsimony: float = Field(
        default=0.0, ge=0, le=0.2, description="The share of the error that each unit of size must save."
    )
    laws: bool = Field(
        default=True, description="Given a close fit, spend up to three quarters of the budget on its law."
    )
    classifier: Literal["softmax", "thresholds"] = Field(
        default="softmax", description="One formula for each class, or one for the class's rank that thresholds cut up."
    )

    islands: int = option("N", "Search", "Default: from the budget and the CPUs.", default=1, ge=1, le=100_000)
    population: int = option("N", "Search", "Of each island. Default: from the budget.", default=200, ge=2, le=100_000)
    sliding_window: Annotated[tuple[float, float, float] | Literal["off"], BeforeValidator(options.window)] = option(
        "START,STEP,MAX|off", "Search", "Shares of the rows. Default: on from 2,000 rows.", default=(0.25, 0.25, 0.5)
    )
    last_window: Literal["all", "sliding"] = Field(
        default="all", description="End on all rows, or where the window stops."
    )
    shift_pressure: float = option("P", "Search", "Selection pressure that moves the window.", default=20, gt=1)
    shift_quorum: int = Field(default=1, ge=1, description="Islands that must pass that pressure.")
    stop_pressure: float = option("P", "Search", "Selection pressure that ends the last window.", default=200, gt=1)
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
    migration_interval: int = Field(default=3, ge=1, description="Epochs between migrations.")
    migrants: int = Field(default=2, ge=0, description="Elites that an island receives in a migration.")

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
    def _check_target_lags(cls, lags: Any) -> Any:
        if lags and not lags[0]:
            raise ValueError("the target cannot predict itself, so its lags start at 1")
        return lags

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if "population" in self.model_fields_set and self.elites >= self.population:
            raise ValueError(f"elites ({self.elites}) must be fewer than the population ({self.population})")
        if self.select == "off" and (self.require or self.max_inputs):
            raise ValueError("--require and --max-inputs steer the selection of inputs, but --select is off")
        if self.horizon and not self.target_lags and self.target:
            raise ValueError("--horizon is for a model that feeds back its target, so it needs --target-lags")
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
    keywords: Mapping[str, Any], config: str | os.PathLike[str] | None = None, **defaults: Any
) -> Settings:
    """Options win over the settings file, and that over `defaults`. An option of None counts as not given."""
    given = {name: value for name, value in keywords.items() if value is not None}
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


def check_options(command: str, options: Mapping[str, Any]) -> None:
    """Raises InputError for a setting that would have no effect on a command that uses a model."""
    for name, value in options.items():
        field = Settings.model_fields.get(name)
        if field and value is not None and command not in commands_of(field):
            raise InputError(f"The setting {name!r} does not apply to {command}.")


def _read_file(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"The settings file {path} cannot be read: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"The settings file {path} is not valid TOML: {error}.") from None
    version = values.pop("format", SETTINGS_FORMAT)
    if version == 1:
        values = SETTINGS_OF_FORMAT_1 | values
    elif version != SETTINGS_FORMAT:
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
