"""LaTeX that needs amsmath."""

from sympy.printing.latex import latex_escape

from rayident.model.exports.dialect import ANY, ATOM, POWER, PRODUCT, SUM, Form, Phrase, comparisons, infix
from rayident.model.exports.program import Input, Program
from rayident.model.exports.typesetting import Typesetter


class _Latex(Typesetter):
    brackets, pi = r"\left({}\right)", r"\pi"
    forms = {
        "add": infix("{} + {}", SUM),
        "sub": infix("{} - {}", SUM),
        "mul": Form(r"{} \cdot {}", PRODUCT, (PRODUCT, PRODUCT)),
        "div": Form(r"\frac{{{}}}{{{}}}", POWER),
        "pow": Form("{}^{{{}}}", POWER, (ATOM, ANY)),
        "neg": Form("-{}", SUM, (PRODUCT,)),
        "sqrt": Form(r"\sqrt{{{}}}"),
        "abs": Form(r"\left|{}\right|"),
        "where": Form(r"\left(\begin{{cases}} {1} & \text{{if }} {0} \\ {2} & \text{{otherwise}} \end{{cases}}\right)"),
        **comparisons("<", r"\le", ">", r"\ge", "=", r"\ne"),
    }

    def call(self, function: str, arguments: list[str]) -> str:
        return rf"\operatorname{{{self.functions.get(function, function)}}}" + self.brackets.format(
            ", ".join(arguments)
        )

    def input(self, value: Input) -> Phrase:
        signal = value.signal
        name, newest = _text(signal.column), signal.steps - signal.span + 1
        if signal.span > 1:
            return Phrase(rf"{{\overline{{{name}}}_{{t-{signal.steps} \ldots t-{newest}}}}}")
        name += f"_{{t-{signal.steps}}}" if signal.steps else ""
        return Phrase(f"{{{name}}}" if signal.level is None else rf"\left[{name} = {_text(signal.level)}\right]")


def write(program: Program) -> str:
    sides = [f"f_{{{_text(name)}}}" if program.labels else _text(name) for name in program.equations]
    lines = [f"{side} &= {_Latex().text(formula)}" for side, formula in zip(sides, program.scores, strict=True)]
    remark = "% The answer is the label whose formula is largest.\n" if program.labels else ""
    if program.horizon:
        remark = f"% It predicts {program.horizon} steps ahead of the measured values.\n"
    return remark + "\\begin{align*}\n" + " \\\\\n".join(lines) + "\n\\end{align*}\n"


def _text(value: object) -> str:
    return rf"\text{{{latex_escape(' '.join(str(value).split()))}}}"
