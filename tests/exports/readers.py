"""Read typeset formulas back as Python, the way a person would read them."""

import html
import re
from xml.etree import ElementTree

_FUNCTIONS = {"ln": "log", "arcsin": "asin", "arccos": "acos", "arctan": "atan", "π": "pi"}
_SIGNS = {"\u2212": "-", "·": "*", "≤": "<=", "≥": ">=", "=": "==", "≠": "!="}


def from_mathml(page):
    """Each line's formula. Inputs are named as in formula text."""
    formulas = []
    for line in re.findall(r"<p class='formula'>(.*?)</p>", page):
        line = re.sub(r"&(?!lt|gt|amp|quot)\w+;", lambda match: html.unescape(match[0]), line)
        _, *parts = ElementTree.fromstring(f"<p>{line}</p>")
        text = "".join(_read(part) for part in parts if part.tag == "math")
        for note in (part.text for part in parts if part.tag == "span"):
            text = f"{'min' if 'most' in note else 'max'}({text}, {note.split()[-1]})"
        formulas.append(text)
    return formulas


def _read(node):
    match node.tag, [*node]:
        case "mn" | "mo" | "mi", _:
            return (_SIGNS | _FUNCTIONS).get(node.text, node.text)
        case "mfrac", [above, below]:
            return f"(({_read(above)})/({_read(below)}))"
        case "msup", [base, exponent]:
            return f"{_read(base)}**({_read(exponent)})"
        case "msub", [name, lag]:
            return f"{name.text}[t-{lag.text[2:]}]"
        case "msqrt", parts:
            return f"sqrt({''.join(map(_read, parts))})"
        case "mrow", [first, *inner, _] if first.text == "|":
            return f"abs({''.join(map(_read, inner))})"
        case "mrow", [first, cases, _] if first.text == "{":
            chosen, otherwise = cases
            return f"where({_read(chosen[1])}, {_read(chosen[0])}, {_read(otherwise[0])})"
    return "".join(map(_read, node))


def from_latex(source):
    return [_latex(line) for line in re.findall(r"&= (.*?)(?: \\\\)?\n", source)]


def _latex(text):
    for pattern, replacement in [
        (
            r"\\left\[\\text\{(\w+)\}(?:_\{(t-\d+)\})? = \\text\{(\w+)\}\\right\]",
            lambda m: f"({m[1]}[{m[2] or 't'}] == '{m[3]}')",
        ),
        (
            r"\\overline\{\\text\{(\w+)\}\}_\{t-(\d+) \\ldots t-(\d+)\}",
            lambda m: f"mean({m[1]}[t-{m[2]}:t-{int(m[3]) - 1}])",
        ),
        (r"_\{(t-\d+)\}", r"[\1]"),
        (r"\\text\{(\w+)\}(?! \\end)", r"\1"),
        (r"\\operatorname\{(\w+)\}", lambda match: _FUNCTIONS.get(match[1], match[1])),
        (" = ", " == "),
    ]:
        text = re.sub(pattern, replacement, text)
    for word, python in {
        r"\begin{cases}": "(",
        r"& \text{if }": ") if (",
        "\\\\": ") else (",
        r"& \text{otherwise} \end{cases}": ")",
        r"\left|": "abs(",
        r"\right|": ")",
        r"\left": "",
        r"\right": "",
        r"\cdot": "*",
        r"\le": "<=",
        r"\ge": ">=",
        r"\ne": "!=",
        r"\frac": "",
        "}{": "}/{",
        "^": "**",
        "\\": "",
        "{": "(",
        "}": ")",
    }.items():
        text = text.replace(word, python)
    return text
