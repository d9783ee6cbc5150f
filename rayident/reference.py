"""The reference page of settings, from their declaration. Write it with: python -m rayident.reference"""

from typing import Any, cast

from rayident.settings import Settings

_INTRODUCTION = """# Settings

Each is a keyword in Python and a key in a `--config` file. Those with an option can be given on the command line too,
and win over the file. `--dry-run` prints what they resolve to. `python -m rayident.reference` writes this page.
"""


def page() -> str:
    groups: dict[str, list[str]] = {}
    for name, field in Settings.model_fields.items():
        extra, meaning = cast(dict[str, Any], field.json_schema_extra or {}), str(field.description)
        if "Default" not in meaning and field.default not in (None, (), {}):
            meaning += f" Default: `{field.default}`."
        usage = f"`--{name.replace('_', '-')} {extra['metavar']}` | {', '.join(extra['commands'])}" if extra else ""
        cells = [f"`{name}`", *(usage.split(" | ") if usage else ()), meaning]
        groups.setdefault(extra.get("group", ""), []).append(" | ".join(cell.replace("|", "\\|") for cell in cells))
    tables = (
        f"\n## {group or 'Only in a file or in Python'}\n\n"
        + (
            "| setting | option | commands | meaning |\n|---|---|---|---|\n"
            if group
            else "| setting | meaning |\n|---|---|\n"
        )
        + "".join(f"| {row} |\n" for row in rows)
        for group, rows in sorted(groups.items(), key=lambda pair: not pair[0])
    )
    return _INTRODUCTION + "".join(tables)


if __name__ == "__main__":
    print(page(), end="")
