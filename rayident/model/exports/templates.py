"""The text around exported formulas."""

from typing import Any

import jinja2


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"python": ascii, "c": _c_string, "apply": lambda value, function: function(value)}
    return environment.get_template(template).render(**values)


def _c_string(value: object) -> str:
    """Safe in code and in comments: nothing in it can close either, or make a trigraph."""
    letters = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\?*/' else f"\\{byte:03o}" for byte in str(value).encode()
    )
    return f'"{"".join(letters)}"'
