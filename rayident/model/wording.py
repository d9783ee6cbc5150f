"""A model as people read it. Its formula text stays what predicts."""

from collections import Counter
from collections.abc import Sequence

from rayident.data.table.labels import Label
from rayident.expression.conditions import comparison, conditions_of, in_words
from rayident.expression.printing import to_text
from rayident.expression.simplifying import Product, factorise, signed_sum, signed_terms
from rayident.expression.tree import Call, Tree, Variable, call
from rayident.model.record import ModelRecord

_DIGITS_OF_A_THRESHOLD = 5


def caption(model: ModelRecord) -> str:
    """Its size, and how to read its lines."""
    if model.rules:
        return f"{model.size} condition{'s' * (model.size != 1)}. The first rule that holds gives the answer"
    if model.labels and not _is_one_condition(model):
        return f"size {model.size}. It answers the label whose formula is largest" + _after_the_shifts(model)
    return f"size {model.size}"


def lines(model: ModelRecord) -> list[str]:
    if not model.labels:
        return [f"{model.target} = {model.formula}"]
    if model.rules:
        return _rule_lines(model)
    return _condition_lines(model, model.labels) if _is_one_condition(model) else _class_lines(model, model.labels)


def _answer(model: ModelRecord, label: Label) -> str:
    is_computed = any(sign in str(model.target) for sign in "<>=")
    return f"({model.target}) = {label}" if is_computed else f"{model.target} = {label}"


def _rule_lines(model: ModelRecord) -> list[str]:
    conditions = [*map(in_words, conditions_of(model.trees[0]))]
    heads = [f"{'else ' * bool(place)}if {words} then " for place, words in enumerate(conditions)]
    found = []
    for head, rule in zip([*heads, "else " * bool(heads)], model.rules or (), strict=True):
        right = "" if rule["right"] is None else f", {100 * rule['right']:.1f} % right"
        found.append(f"{head}{_answer(model, rule['then'])}   ({rule['rows']:,} rows{right})")
    return found


def _is_one_condition(model: ModelRecord) -> bool:
    return len(model.trees) == 2 and sum(isinstance(tree, float) for tree in model.trees) == 1 and bool(model.variables)


def _condition_lines(model: ModelRecord, labels: Sequence[Label]) -> list[str]:
    other = int(isinstance(model.trees[1], float))
    own, shifts = 1 - other, model.shifts or [0.0, 0.0]
    logit = model.trees[own] if model.trees[other] == 0.0 else call("sub", model.trees[own], model.trees[other])
    parts = [*signed_terms(logit)]
    bound = shifts[other] - shifts[own] - sum(sign * part for sign, part in parts if isinstance(part, float))
    (sign, first), *rest = [(sign, part) for sign, part in parts if not isinstance(part, float)]
    factor, product = factorise(first)
    condition = comparison(signed_sum(rest, product.times(sign * factor)), bound, is_above=True)
    if isinstance(condition, Call) and isinstance(threshold := condition.arguments[1], float):
        rounded = float(f"{threshold:.{_DIGITS_OF_A_THRESHOLD}g}")
        low, _, high = model.ranges.get(str(condition.arguments[0]), (0.0, 0.0, abs(threshold)))
        if abs(rounded - threshold) < 1e-3 * (high - low):  # a column with a large offset needs its digits
            condition = Call(condition.operator, (condition.arguments[0], rounded))
    return [
        f"{_answer(model, labels[own])} if {in_words(condition)}, else {labels[other]}",
        f"probability of {labels[own]} = 1/(1 + exp(-({to_text(logit)})))",
    ]


def _class_lines(model: ModelRecord, labels: Sequence[Label]) -> list[str]:
    """A term that several classes share is written once, under a name."""
    sums = [[(sign, *factorise(part)) for sign, part in signed_terms(tree)] for tree in model.trees]
    uses = Counter(product for parts in sums for _, _, product in parts if _is_compound(product))
    stem = "term"
    while any(column.startswith(stem) for column in model.columns):
        stem += "_"
    shared = [product for product, count in uses.items() if count > 1]
    names = {product: f"{stem}{number}" for number, product in enumerate(shared, 1)}

    def named(factor: float, product: Product) -> Tree:
        return (Product((names[product],), ()) if product in names else product).times(factor)

    found = []
    for label, parts in zip(labels, sums, strict=True):
        (_, first), *rest = [(sign, named(factor, product)) for sign, factor, product in parts]
        found.append(f"{label}: {to_text(signed_sum(rest, first))}")
    return found + [f"{name} = {to_text(product.times(1.0))}" for product, name in names.items()]


def _is_compound(product: Product) -> bool:
    return not isinstance(product.times(1.0), Variable | float)


def _after_the_shifts(model: ModelRecord) -> str:
    pairs = zip(model.labels or (), model.shifts or (), strict=False)
    shifts = ", ".join(f"{shift:.4g} to {label}" for label, shift in pairs if shift)
    return f", after adding {shifts}" if shifts else ""
