"""The settings that turn a table into a dataset."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from rayident.settings.declaring import (
    JUDGING,
    LOOKING,
    Declared,
    Lags,
    Names,
    Text,
    lags_or_auto,
    option,
    share_or_file,
)


class DataSettings(Declared):
    """The target, the candidates, the rows and their splits."""

    target: Text = option(
        "NAME", "Data", "The column to predict, or a formula over columns such as 'NOX > 80'.", LOOKING, default=None
    )
    inputs: Names = option(
        "A,B", "Data", "The candidates: names, globs or @file. Default: all usable columns.", LOOKING, default=()
    )
    exclude: Names = option("A,B", "Data", "Columns to leave out: names, globs or @file.", LOOKING, default=())
    where: str | None = option(
        "CONDITION", "Data", "Only these rows count; the others serve as history.", JUDGING, default=None
    )
    target_file: Text = option("FILE", "Data", "Lab values of the target, to join by time.", JUDGING, default=None)
    target_samples: Literal["all", "real"] | None = option(
        "all|real", "Data", "Which rows of a held or interpolated target count.", JUDGING, default=None
    )
    weights: str | None = option(
        "NAME", "Data", "A column that multiplies each row's loss.", ("fit", "select", "refit"), default=None
    )
    task: Literal["regression", "classification"] | None = option(
        "TASK", "Data", "regression or classification. Default: classification for text and booleans.", default=None
    )
    test: Annotated[float | str | None, BeforeValidator(share_or_file)] = option(
        "SHARE|FILE", "Data", "Rows that are only used to report errors.", default=None
    )
    split: Literal["last", "random"] = option(
        "last|random", "Data", "Which rows a test share takes. Default: last.", default="last"
    )
    validation: float = Field(
        default=0.2,
        ge=0,
        le=0.5,
        description="Without folds, the share of the other rows that chooses the model. 0 turns both off.",
    )
    folds: int | None = Field(
        default=None,
        ge=0,
        le=64,
        description="That choose the model. Default: by the budget and the islands; 0 if validation is given.",
    )
    drop_wild_rows: bool = Field(
        default=True, description="A fit leaves out a few rows far from all others. Default: unless a loss is given."
    )
    split_copies: bool = Field(default=False, description="Copies of a row may lie on both sides of a split.")
    search_rows: int = Field(default=100_000, ge=100, le=1_000_000, description="The search samples a larger table.")
    formula_rows: int | None = Field(
        default=None,
        ge=100,
        description="Formulas are bred on so many of them. Default: by the budget; all if search_rows is set.",
    )

    @field_validator("folds")
    @classmethod
    def _check_folds(cls, folds: int | None) -> int | None:
        if folds in (1, 2):
            raise ValueError("give at least 3, or 0 for validation rows")
        return folds


class LagSettings(Declared):
    lags: Annotated[tuple[int | str, int | str] | Literal["auto"], BeforeValidator(lags_or_auto)] = option(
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

    @field_validator("target_lags")
    @classmethod
    def _check_target_lags(cls, lags: Any) -> Any:
        if lags and not lags[0]:
            raise ValueError("the target cannot predict itself, so its lags start at 1")
        return lags
