"""Read formula text. It is parsed and matched against the operators' patterns, and never executed."""

import ast
import math
import re
import warnings
from dataclasses import replace

from rayident.errors import InputError, suggestion
from rayident.expression.operators import OPERATORS, PLACEHOLDERS
from rayident.expression.tree import Call, Free, Signal, Tree, Variable, as_signal, call, lagged, size

MOST_CHARACTERS = 100_000
LARGEST_SIZE = 5_000
DEEPEST_NESTING = 200
FUNCTIONS = sorted({ast.unparse(op.pattern.func) for op in OPERATORS if isinstance(op.pattern, ast.Call)})
_TOO_DEEP = f"The formula is nested more than {DEEPEST_NESTING} levels deep. Shorten it."


def parse(text: str) -> Tree:
    tree = _to_tree(syntax_of(text))
    if size(tree) > LARGEST_SIZE:
        raise InputError(f"The formula has size {size(tree):,}, and the limit is {LARGEST_SIZE:,}.")
    return tree


def syntax_of(text: str) -> ast.expr:
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"The formula has {len(text):,} characters, and the limit is {MOST_CHARACTERS:,}.")
    try:
        with warnings.catch_warnings(action="ignore"):
            syntax = ast.parse(text.strip(), mode="eval").body
    except (RecursionError, MemoryError):
        raise InputError(_TOO_DEEP) from None
    except (SyntaxError, ValueError) as error:
        raise InputError(
            f"The formula cannot be read: {error.args[0]}. Write it as in Python, such as 2*x + col('flow rate')**2."
        ) from None
    if _depth(syntax) > DEEPEST_NESTING:
        raise InputError(_TOO_DEEP)
    return syntax


def _depth(syntax: ast.AST) -> int:
    level, depth = [syntax], 0
    while level := [child for node in level for child in ast.iter_child_nodes(node)]:
        depth += 1
    return depth


def _to_tree(syntax: ast.expr) -> Tree:
    match syntax:
        case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
            if abs(number) >= 2**1024 - 2**970:
                raise InputError("The formula has a constant that is too large for float64.")
            return float(number)
        case ast.Name(id="pi"):
            return math.pi
        case ast.Name(id=word) | ast.Call(func=ast.Name(id="col"), args=[ast.Constant(value=str(word))], keywords=[]):
            return word
        case ast.Call(func=ast.Name(id="fit"), args=[guess], keywords=[]) if isinstance(
            value := _to_tree(guess), float
        ):
            return Free(value)
        case ast.Subscript(value=column, slice=when) if isinstance(name := _to_tree(column), str):
            if steps := re.fullmatch(r"t(?: - (\d{1,9}))?", ast.unparse(when)):
                return lagged(name, int(steps[1] or 0))
        case ast.Call(func=ast.Name(id="mean"), args=[ast.Subscript(value=column, slice=when)], keywords=[]):
            ends = re.fullmatch(r"t - (\d{1,9}):t(?: (- \d{1,9}|\+ 1))?", ast.unparse(when))
            span = int(ends[1]) + int((ends[2] or "0").replace(" ", "")) if ends else 0
            if ends and span > 0 and isinstance(name := _to_tree(column), str):
                return Signal(name, int(ends[1]), span)
        case ast.Compare(left=left, ops=[ast.Eq() | ast.NotEq() as kind], comparators=[ast.Constant(value=str(level))]):
            if isinstance(source := _to_tree(left), Variable) and size(source) == 1:
                indicator = replace(as_signal(source), level=level)
                return indicator if isinstance(kind, ast.Eq) else call("sub", 1.0, indicator)
        case ast.UnaryOp(op=ast.UAdd(), operand=operand):
            return _to_tree(operand)
    for operator in OPERATORS:
        found: dict[str, ast.expr] = {}
        if _matches(operator.pattern, syntax, found):
            arguments = tuple(_to_tree(found[name]) for name in PLACEHOLDERS[: operator.arity])
            if operator.name == "neg" and isinstance(arguments[0], float):
                return type(arguments[0])(-arguments[0])
            return Call(operator, arguments)
    raise InputError(_complaint(syntax))


def _matches(pattern: object, syntax: object, found: dict[str, ast.expr]) -> bool:
    """Whether `syntax` has the pattern's shape. What stands in the placeholders goes into `found`."""
    if isinstance(pattern, ast.Name) and pattern.id in tuple(PLACEHOLDERS) and isinstance(syntax, ast.expr):
        found[pattern.id] = syntax
        return True
    if isinstance(pattern, ast.AST):
        return type(pattern) is type(syntax) and all(
            _matches(value, getattr(syntax, field), found) for field, value in ast.iter_fields(pattern)
        )
    if isinstance(pattern, list) and isinstance(syntax, list):
        return len(pattern) == len(syntax) and all(_matches(*pair, found) for pair in zip(pattern, syntax, strict=True))
    return pattern == syntax


def _complaint(syntax: ast.expr) -> str:
    match syntax:
        case ast.Call(func=ast.Name(id="col")):
            return "In a formula, col takes one column name in quotes, as in col('flow rate')."
        case ast.Call(func=ast.Name(id="mean")):
            return "In a formula, mean takes earlier rows of one column, as in mean(u[t-30:t])."
        case ast.Call(func=ast.Name(id="fit")):
            return "In a formula, fit takes the constant's starting value, as in fit(1.5)."
        case ast.Call(func=ast.Name(id=name)) if name in FUNCTIONS:
            usage = next(op.text for op in reversed(OPERATORS) if op.text.startswith(f"{name}("))
            return f"The formula gives {name} the wrong arguments. Write it as {usage}."
        case ast.Call(func=ast.Name(id=name)):
            return f"The formula calls an unknown function {name!r}. {suggestion(name, FUNCTIONS)}"
        case ast.Subscript():
            return f"The formula cannot contain {ast.unparse(syntax)[:60]!r}. Write an earlier value as u[t-3]."
        case ast.BinOp(op=ast.BitXor()):
            return "The formula uses ^. Write a power as x**2."
    return (
        f"The formula cannot contain {ast.unparse(syntax)[:60]!r}. It may have columns, numbers, pi, + - * / **, "
        f"single comparisons and {', '.join(FUNCTIONS)}."
    )
