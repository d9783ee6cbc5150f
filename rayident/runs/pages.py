"""HTML from the templates beside this file. All of the user's text is escaped."""

from typing import Any

import jinja2

from rayident.runs.result import Result


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True)
    environment.filters |= {
        "typeset": lambda model: model._repr_html_(),
        "figure": lambda x: "undefined" if x is None else f"{x:.4g}",
    }
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template(template).render(**values)


def summary_html(result: Result) -> str:
    return render("summary.html.jinja", result=result)
