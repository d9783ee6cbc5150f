"""A finished model. It is its text: what is printed is what predicts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self

from pydantic import computed_field, model_validator
from typing_extensions import TypedDict  # pydantic does not take Python 3.11's own

from rayident.data.table.labels import Label
from rayident.errors import InputError, suggestion
from rayident.expression import tree
from rayident.expression.conditions import conditions_of, conjuncts, is_a_list_of_rules
from rayident.expression.parsing import parse
from rayident.expression.printing import to_text
from rayident.model.links import Link, link_for
from rayident.model.scores import Errors, Record
from rayident.settings import Settings
from rayident.settings.declaring import to_bounds
from rayident.settings.reading import DEFAULT_MAX_GAP, Reading


class Constant(Record):
    value: float
    standard_error: float | None  # None if the data do not determine it


class Range(NamedTuple):
    low: float
    mean: float
    high: float


# `if` is in formula text, and None in the last rule. `rows` are the training rows that the rule answers for, and
# `right` is the share of those that have its label.
Rule = TypedDict("Rule", {"if": str | None, "then": Label, "rows": int, "right": float | None})


class Training(Record):
    """What a model was fitted under, by the names of the settings. A refit keeps to it."""

    loss: str = "squared"
    weights: str | None = None
    balance: str = "off"
    bounds: tuple[float | None, float | None] = (None, None)  # JSON has no infinity
    increasing: tuple[str, ...] = ()
    decreasing: tuple[str, ...] = ()
    form: str = "formula"
    classifier: str = "softmax"
    mistake_costs: dict[str, float] = {}
    false_alarms: tuple[str, float] | None = None

    @classmethod
    def of(cls, settings: Settings) -> Self:
        values = {name: getattr(settings, name) for name in cls.model_fields}
        return cls.model_validate(values | {"bounds": [end if math.isfinite(end) else None for end in settings.bounds]})

    def as_settings(self) -> dict[str, Any]:
        return dict(self) | {"bounds": tuple(to_bounds(self.bounds))}


class ModelRecord(Record):
    """All that a model is and knows. `rayident.Model` adds the methods that users call."""

    formula: str | dict[str, str]  # a classifier has one for each label
    target: str | None = None
    labels: list[Label] | None = None  # as numbers, booleans or text, like the training data's
    shifts: list[float] | None = None  # added to the labels' formulas before the largest is taken
    rules: list[Rule] | None = None  # what the formulas amount to, if they are a list of rules
    train: Errors | None = None
    validation: Errors | None = None  # from before the coefficients were fitted to these rows too
    test: Errors | None = None
    poles: list[str] = []  # the parts that may be infinite or undefined in or near the ranges of the inputs
    constants: list[Constant] = []  # those that were fitted, on a small table
    ranges: dict[str, Range] = {}  # of its numeric columns and its target, on the training and validation rows
    levels: dict[str, list[str]] = {}  # of its text columns, likewise
    units: dict[str, str] = {}  # of those columns whose cells had one, such as % or kg
    period: float | None = None  # seconds between the rows that it was trained on
    horizon: int | None = None  # the steps ahead that it was made for; None for a free run
    reading: Reading = Reading.model_construct()
    training: Training = Training()

    @classmethod
    def of(cls, trees: Sequence[tree.Tree], **facts: Any) -> Self:
        texts, labels = list(map(to_text, trees)), facts.get("labels")
        model = cls(formula=dict(zip(map(str, labels), texts, strict=True)) if labels else texts[0], **facts)
        vars(model)["trees"] = list(trees)  # reading the text back would take longer than fitting it did
        return model

    @model_validator(mode="after")
    def _check_labels(self) -> Self:
        if (None if isinstance(self.formula, str) else list(self.formula)) != (
            list(map(str, self.labels)) if self.labels else None
        ):
            raise ValueError("a classifier needs one formula for each of its labels")
        if self.shifts and len(self.shifts) != len(self.labels or ()):
            raise ValueError("there must be one shift for each label")
        if self.rules and not (self.labels and all(map(self._has_the_rules, self.trees))):
            raise ValueError("the formulas are not those of the rules")
        return self

    def _has_the_rules(self, formula: tree.Tree) -> bool:
        """An edited rule would be shown, while the formulas predict otherwise."""
        texts = [rule["if"] for rule in self.rules or ()]
        return is_a_list_of_rules(formula) and texts == [*map(to_text, conditions_of(formula)), None]

    @cached_property
    def trees(self) -> list[tree.Tree]:
        return [parse(text) for text in ([self.formula] if isinstance(self.formula, str) else self.formula.values())]

    @property
    def equations(self) -> dict[str, tree.Tree]:
        """By the target's name, or for a classifier by its labels."""
        names = [self.target or "y"] if isinstance(self.formula, str) else self.formula
        return dict(zip(names, self.trees, strict=True))

    @property
    def link(self) -> Link:
        return link_for(self.labels, self.shifts)

    @cached_property
    def variables(self) -> list[tree.Variable]:
        return tree.variables(*self.trees)

    @computed_field  # type: ignore[prop-decorator]
    @cached_property
    def size(self) -> int:
        if self.rules:
            return sum(len(conjuncts(condition)) for condition in conditions_of(self.trees[0]))
        return max(map(tree.size, self.trees))

    @computed_field  # type: ignore[prop-decorator]
    @cached_property
    def inputs(self) -> list[str]:
        return list(map(str, self.variables))

    @property
    def feedback(self) -> list[tree.Variable]:
        """Its states: the lags of its target."""
        return [each for each in self.variables if isinstance(each, tree.Signal) and each.column == self.target]

    @property
    def columns(self) -> list[str]:
        """Those that a table must have."""
        return list(dict.fromkeys(tree.column_of(each) for each in self.variables if each not in self.feedback))

    @property
    def text_columns(self) -> list[str]:
        """Those that it reads indicators of."""
        return list(dict.fromkeys(tree.column_of(each) for each in self.variables if tree.is_indicator(each)))

    @property
    def max_gap(self) -> int:
        """The rows for which an input's last reading stands in for missing ones."""
        if not self.history:
            return 0
        return DEFAULT_MAX_GAP if self.reading.max_gap is None else int(self.reading.max_gap)

    @property
    def usual_output(self) -> float:
        """From which a free run looks for its steady state."""
        return self.ranges[self.target].mean if self.target in self.ranges else 0.0

    @property
    def history(self) -> int:
        """The first rows of a recording, which get no prediction since the lags reach before them."""
        return tree.history_of(self.variables)

    def renamed(self, names: Mapping[str, str]) -> Self:
        """With new names for some of its columns."""
        reading, known = self.reading, [*self.columns, *filter(None, [self.target, self.reading.group])]
        clocks = reading.time_column.split(",") if reading.time_column else []
        for old in names.keys() - {*known, *clocks}:
            raise InputError(f"The model has no column {old!r} to rename. {suggestion(old, known)}")

        def new(name: Any) -> Any:
            return names.get(name, name)

        def leaf(old: Any) -> Any:
            return replace(old, column=new(old.column)) if isinstance(old, tree.Signal) else new(old)

        def rule(old: Rule) -> Rule:
            return old | {"if": old["if"] and to_text(tree.with_leaves(parse(old["if"]), leaf))}

        markers = (text.rpartition("=") for text in reading.missing)
        facts = {name: getattr(self, name) for name in type(self).model_fields if name != "formula"} | {
            "target": new(self.target),
            "rules": self.rules and [*map(rule, self.rules)],
            "ranges": {new(name): own for name, own in self.ranges.items()},
            "levels": {new(name): own for name, own in self.levels.items()},
            "units": {new(name): own for name, own in self.units.items()},
            "training": self.training.model_copy(
                update={name: tuple(map(new, getattr(self.training, name))) for name in ("increasing", "decreasing")}
            ),
            "reading": reading.of_reading(
                missing=tuple(new(name) + sign + value for name, sign, value in markers),
                group=new(reading.group),
                time_column=",".join(map(new, clocks)) or None,
            ),
        }
        return self.of([tree.with_leaves(each, leaf) for each in self.trees], **facts)
