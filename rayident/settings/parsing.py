"""Read settings from keywords and from a file, and say what is wrong with them."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rayident.errors import InputError, suggestion
from rayident.migrations import migrate_settings
from rayident.settings import Settings
from rayident.settings.declaring import commands_of

SETTINGS_FORMAT = 2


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
        values = migrate_settings(values)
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
