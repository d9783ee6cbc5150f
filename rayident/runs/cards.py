"""HTML from the package's templates, which are named by their path in it. All of the user's text is escaped."""

from typing import Any

import jinja2

from rayident.model.wording import caption


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(loader=jinja2.PackageLoader("rayident", "."), autoescape=True, trim_blocks=True)
    environment.filters |= {
        "typeset": lambda model: model._repr_html_(),
        "caption": lambda model: (text := caption(model))[0].upper() + text[1:],
        "figure": lambda x: "undefined" if x is None else f"{x:.4g}",
    }
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template(template).render(**values)
