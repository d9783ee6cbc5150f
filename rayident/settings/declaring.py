"""What it takes to declare a setting, and to read its value as users write it."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self, TypeVar, cast

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.fields import FieldInfo

from rayident.settings.durations import to_seconds

NO_BOUNDS = (-math.inf, math.inf)
# The commands that take an option.
_SEARCHES = ("fit", "select")
FITTING = ("fit", "refit")
LOOKING = (*_SEARCHES, "inspect")
JUDGING = (*LOOKING, "score", "refit")
_COMMANDS = {
    "Reading": (*_SEARCHES, "inspect", "predict", "score", "refit"),
    "Formulas": ("fit",),
    "Machines": (*_SEARCHES, "resume"),
}


Group = TypeVar("Group", bound="Declared")


class Declared(BaseModel):
    """A group of settings."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    def part(self, group: type[Group], **changes: Any) -> Group:
        """Only that group of these settings, validated with the changes."""
        return group.model_validate({name: getattr(self, name) for name in group.model_fields} | changes)

    def changed(self, **changes: Any) -> Self:
        """Validated. Settings that were not given still count as defaults."""
        unchanged = {name: getattr(self, name) for name in self.model_fields_set}
        validated = self.model_validate(unchanged | changes)
        return self.model_copy(update={name: getattr(validated, name) for name in changes})

    def resolve(self, **defaults: Any) -> Self:
        """These settings, with `defaults` for those that were not given."""
        return self.changed(**{name: own for name, own in defaults.items() if name not in self.model_fields_set})


def option(metavar: str, group: str, description: str, commands: Sequence[str] = (), **field: Any) -> Any:
    """A setting that is also an option of the command line."""
    extra: dict[str, Any] = {
        "metavar": metavar,
        "group": group,
        "commands": commands or _COMMANDS.get(group, _SEARCHES),
    }
    return Field(description=description, json_schema_extra=extra, **field)


def commands_of(field: FieldInfo) -> Sequence[str]:
    """Those that have an option for this setting."""
    return cast(dict[str, Any], field.json_schema_extra or {}).get("commands", ())


def split(value: Any) -> Any:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


def one_or_many(value: Any) -> Any:
    return [os.fspath(value)] if isinstance(value, str | os.PathLike) else value


def as_texts(value: Any) -> Any:
    return [str(each) for each in (value if isinstance(value, list | tuple) else [value])]


def as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int | os.PathLike) else value


def share_or_file(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    try:
        share = float(value)
    except (TypeError, ValueError):
        return value
    if not 0 < share < 1:
        raise ValueError("give a share between 0 and 1, such as 0.2, or a file")
    return share


def window(value: Any) -> Any:
    if value == "off":
        return value
    try:
        start, step, largest = map(float, split(value))
    except (TypeError, ValueError):
        raise ValueError("write START,STEP,MAX as shares of the rows, such as 0.2,0.1,0.4, or off") from None
    if not (0 < start <= largest <= 1 and 0.001 <= step <= largest):
        raise ValueError("the shares need 0 < START <= MAX <= 1, and 0.001 <= STEP <= MAX so that no row is skipped")
    return start, step, largest


def _span(value: Any) -> Any:
    """A number of rows, or a length of time as it was written."""
    if re.fullmatch(r"\d{1,9}", text := str(value).strip()):
        return int(text)
    if not re.fullmatch(r"[\d.]+ ?[a-z]+", text):
        raise ValueError("write a number of rows, or a time such as 2h")
    to_seconds(text)
    return text


def _lags(value: Any) -> Any:
    ends = [*value] if isinstance(value, list | tuple) else str(value).split(":")
    if not 1 <= len(ends) <= 2:
        raise ValueError("write the first and the last lag, such as 0:10 or 0:2h")
    first, last = _span(ends[0]), _span(ends[-1])
    if type(first) is type(last) and to_seconds(first) > to_seconds(last):
        raise ValueError("the first lag cannot be above the last")
    return first, last


def to_bounds(value: Any) -> Any:
    try:
        low, high = value.split(":") if isinstance(value, str) else value
        ends = [whole if end in ("", None) else float(end) for end, whole in zip((low, high), NO_BOUNDS, strict=True)]
    except (TypeError, ValueError):
        raise ValueError("write LOW:HIGH, such as 0:100 or 0:") from None
    if not ends[0] < ends[1]:
        raise ValueError("LOW must be below HIGH")
    return ends


def assignments(value: Any) -> Any:
    if isinstance(value, str) and not all(part.count("=") == 1 for part in split(value)):
        raise ValueError("write NAME=NUMBER, with commas between several")
    return dict(part.replace(" ", "").split("=") for part in split(value)) if isinstance(value, str) else value


def by_label(value: Any) -> Any:
    """A label may hold spaces and equals signs, and in Python it may be a number."""
    if not isinstance(value, str):
        return {str(label): own for label, own in value.items()} if isinstance(value, Mapping) else value
    if not all("=" in part for part in split(value)):
        raise ValueError("write LABEL=NUMBER, with commas between several")
    return {label.strip(): number for label, _, number in (part.rpartition("=") for part in split(value))}


def alarm(value: Any) -> Any:
    """As a label, which is empty until the data have settled it, and a share."""
    if value is None or isinstance(value, list | tuple):
        return value and (str(value[0]), *value[1:])
    label, _, share = str(value).rpartition("=")
    return label.strip(), share


def lags_or_auto(value: Any) -> Any:
    return value if value == "auto" else _lags(value)


Names = Annotated[tuple[str, ...], BeforeValidator(one_or_many)]
Text = Annotated[str | None, BeforeValidator(as_text)]
Span = Annotated[int | str, BeforeValidator(_span)]
Lags = Annotated[tuple[int | str, int | str], BeforeValidator(_lags)]
