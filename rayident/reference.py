"""The reference page of settings, from their declaration. Write it with: python -m rayident.reference"""

from typing import Any, cast

from rayident.settings import Settings

_INTRODUCTION = """# Settings

Each is a keyword in Python and a key in a `--config` file. Those with an option can be given on the command line too,
and win over the file. `--dry-run` prints what they resolve to. `python -m rayident.reference` writes this page.
"""
_WITHOUT_AN_OPTION = "Only in a file or in Python"
_GROUPS = ("Reading", "Data", "Time", "Budget", "Selection", "Formulas", "Search", "Machines", _WITHOUT_AN_OPTION)


def page() -> str:
    rows: dict[str, list[str]] = {group: [] for group in _GROUPS}
    for name, field in Settings.model_fields.items():
        option = cast(dict[str, Any], field.json_schema_extra or {})
        meaning = str(field.description)
        if "Default" not in meaning and field.default not in (None, (), {}):
            meaning += f" Default: `{field.default}`."
        usage = [_usage(name, option["metavar"]), ", ".join(option["commands"])] if option else []
        rows[option.get("group", _WITHOUT_AN_OPTION)].append(_row([f"`{name}`", *usage, meaning]))
    return _INTRODUCTION + "".join(_table(group, own) for group, own in rows.items())


def _usage(name: str, metavar: str) -> str:
    return "`" + f"--{name.replace('_', '-')} {metavar}".strip() + "`"


def _table(group: str, rows: list[str]) -> str:
    titles = ["setting", "meaning"] if group == _WITHOUT_AN_OPTION else ["setting", "option", "commands", "meaning"]
    return f"\n## {group}\n\n{_row(titles)}{'|---' * len(titles)}|\n{''.join(rows)}"


def _row(cells: list[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"


if __name__ == "__main__":
    print(page(), end="")
