"""The settings that say how a table is read. A model keeps those of its training data."""

import zoneinfo
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from rayident.settings.declaring import Declared, Span, Text, as_texts, option

DEFAULT_MAX_GAP = 5  # rows; more would keep a dead sensor's last reading in use for longer


class Reading(Declared):
    missing: Annotated[tuple[str, ...], BeforeValidator(as_texts)] = option(
        "[NAME=]VALUE", "Reading", "A number or word that marks a missing reading, or none. Repeatable.", default=()
    )
    sheet: Text = option("NAME", "Reading", "Of a workbook; also its number.", default=None)
    header: Annotated[int, Field(ge=1)] | Literal["none"] | None = option(
        "ROW|none", "Reading", "The row with the columns' names. Default: found.", default=None
    )
    delimiter: str | None = option("CHARACTER", "Reading", "Also tab or space. Default: found.", default=None)
    decimal: Literal[".", ","] | None = option(
        ".|,", "Reading", "The decimal mark, where a file does not show it.", default=None
    )
    encoding: str | None = option("NAME", "Reading", "Default: UTF-8, UTF-16 or Windows-1252, as found.", default=None)
    time_column: Text = option(
        "NAME[,NAME]", "Reading", "When each row was taken, or none. Default: found, if lags need it.", default=None
    )
    date_order: Literal["dmy", "mdy"] | None = option(
        "dmy|mdy", "Reading", "What 01/02/2030 means, where a file does not show it.", default=None
    )
    time_zone: str | None = option(
        "ZONE", "Reading", "Of times that name none, where --target-file joins them to times that do.", default=None
    )
    group: Text = option("NAME", "Reading", "Which recording each row belongs to.", default=None)
    max_gap: Span | None = option(
        "ROWS|TIME",
        "Reading",
        "How long an input's last reading stands in for missing ones. Default: 5 with lags.",
        default=None,
    )

    @field_validator("delimiter")
    @classmethod
    def _check_delimiter(cls, text: str | None) -> str | None:
        text = {"tab": "\t", "\\t": "\t", "space": " "}.get(text or "", text)
        if text is not None and (len(text) != 1 or not text.isascii() or text in '"\r\n'):
            raise ValueError("give one character, tab or space")
        return text

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")
        except LookupError:
            raise ValueError("name an encoding such as utf-8, cp1251 or shift_jis") from None
        return name

    @field_validator("time_zone")
    @classmethod
    def _check_time_zone(cls, name: str | None) -> str | None:
        try:
            return name and zoneinfo.ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            raise ValueError("name a zone such as UTC or Europe/Vienna") from None

    def markers_of(self, column: str) -> list[str]:
        """The values of --missing that hold for this column."""
        pairs = (text.rpartition("=") for text in self.missing)
        return [value.strip() for name, _, value in pairs if name.strip().casefold() in ("", column.casefold())]

    def of_reading(self, **changes: Any) -> "Reading":
        """Without any other settings that this object has."""
        return Reading.model_construct(**{name: getattr(self, name) for name in Reading.model_fields} | changes)
