"""Lengths of time and deadlines, as users write them."""

import datetime
import re
import time
from typing import Any

from rayident.errors import InputError

_SECONDS_IN = {"": 1, "ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_LEAST_TIMESTAMP = 1e9


def to_seconds(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if match := re.fullmatch(r"(\d+\.?\d*|\.\d+) ?(ms|[smhd]?)", value.strip()):
        return float(match[1]) * _SECONDS_IN[match[2]]
    raise ValueError("write a time such as 30s, 10m or 2h")


def read_deadline(value: Any, began: float | None = None) -> float | None:
    """In seconds since 1970. A length of time counts from `began`, or from now."""
    if value is None:
        return None
    text, now = str(value).strip(), datetime.datetime.now()
    try:
        if re.fullmatch(r"\d\d?:\d\d(:\d\d)?", text):
            today = datetime.datetime.combine(now, datetime.time(*map(int, text.split(":"))))  # type: ignore[arg-type]
            moment = (today + datetime.timedelta(days=today < now)).timestamp()
        elif "-" in text:
            moment = datetime.datetime.fromisoformat(text).timestamp()
        elif (moment := to_seconds(text)) < _LEAST_TIMESTAMP:
            moment += began or time.time()
    except ValueError:
        raise InputError(
            f"The deadline cannot be {text!r}. Write 2h, 17:30, 2030-01-31T17:30, or the seconds since 1970."
        ) from None
    if moment < time.time():
        raise InputError(f"The deadline, {time.ctime(moment)}, has passed.")
    return moment
