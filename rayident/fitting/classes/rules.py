"""An ordered list of rules: which rows each answers for, and its probabilities."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.data.table.sample import Rows, Sample
from rayident.expression.conditions import conditions_of, conjunction, conjuncts, first_that_holds
from rayident.expression.evaluation import evaluate
from rayident.expression.printing import to_text
from rayident.expression.tree import Call, Tree
from rayident.fitting.classes.logistic import Singles
from rayident.fitting.linear import Matrix, shorten
from rayident.model.record import ModelRecord, Rule

_PRIOR_ROWS = 1.0  # with the classes' overall shares, so that no rule is ever quite sure
_ROUNDING = 1e-9
_DIGITS_OF_A_LOGARITHM = 3


class _Split(NamedTuple):
    """A threshold, and the rows whose rule it decides."""

    threshold: float
    rows: Rows
    values: Matrix
    rule_above: Rows | int
    rule_below: Rows | int


def owners_of(conditions: Sequence[Tree], sample: Sample) -> Rows:
    """For each row, the first rule that holds. The last rule has no condition."""
    return np.vstack([_truths(conditions, sample), np.ones(len(sample), bool)]).argmax(axis=0)


def shares_by_rule(owners: Rows, counts: Singles, rules: int) -> Matrix:
    """The probabilities, as (class, rule)."""
    masses = np.array([np.bincount(owners, own, rules) for own in counts])
    overall = masses.sum(axis=1, keepdims=True) + _PRIOR_ROWS
    masses += _PRIOR_ROWS * overall / overall.sum()
    return masses / masses.sum(axis=0)


def rule_trees(conditions: Sequence[Tree], sample: Sample, counts: Singles) -> list[Tree]:
    """For each class, the logarithm of its probability."""
    shares = shares_by_rule(owners_of(conditions, sample), counts, len(conditions) + 1)
    return [first_that_holds(conditions, own) for own in (np.log(shares).round(_DIGITS_OF_A_LOGARITHM) + 0.0).tolist()]


def rules_of(model: ModelRecord, train: Sample) -> list[Rule]:
    conditions = conditions_of(model.trees[0])
    answers = model.link.indices(np.array([_values_of(tree) for tree in model.trees]))
    owners = owners_of(conditions, train)
    rows, right = (np.bincount(owners, own, len(answers)) for own in (None, answers[owners] == train.target))
    texts, labels = [*map(to_text, conditions), None], model.labels or []
    return [
        {"if": text, "then": labels[answer], "rows": int(count), "right": float(hits / count) if count else None}
        for text, answer, count, hits in zip(texts, answers, rows, right, strict=True)
    ]


def pruned(conditions: Sequence[Tree], sample: Sample, counts: Singles, price: float | None) -> list[Tree]:
    """Without the single conditions that put no more rows right.

    With a `price`, the probabilities matter: then one must lower the Brier score by that share.
    """
    rules = [*map(conjuncts, conditions)]
    singles = [*dict.fromkeys(part for parts in rules for part in parts)]
    truths = dict(zip(singles, _truths(singles, sample), strict=True))

    def score(own: list[list[Tree]]) -> float:
        owners = np.full(len(sample), len(own))
        for rule, parts in reversed([*enumerate(own)]):
            owners[np.all([truths[part] for part in parts], axis=0)] = rule
        masses = np.array([np.bincount(owners, each) for each in counts])
        if price is None:
            return float(masses.sum() - masses.max(axis=0).sum())
        return float(masses.sum() - (np.square(masses).sum(axis=0) / (masses.sum(axis=0) + _PRIOR_ROWS)).sum())

    def shorter() -> Iterator[list[list[Tree]]]:
        for rule, parts in enumerate(rules):
            yield rules[:rule] + rules[rule + 1 :]
            for index in range(len(parts)) if len(parts) > 1 else ():
                yield [*rules[:rule], parts[:index] + parts[index + 1 :], *rules[rule + 1 :]]

    while rules and score(best := min(shorter(), key=score)) <= (1 + (price or _ROUNDING)) * score(rules):
        rules = best
    return [*map(conjunction, rules)]


def with_round_thresholds(conditions: Sequence[Tree], sample: Sample) -> list[Tree]:
    """Each in the middle of the gap between the rows that it parts, in few digits. No row changes its rule."""

    def rounded(split: _Split) -> float:
        values, threshold = split.values, split.threshold
        below, above = values[values <= threshold], values[values > threshold]
        return _between(below.max(), above.min()) if len(below) and len(above) else threshold

    return _with_thresholds(conditions, sample, rounded)


def with_best_thresholds(conditions: Sequence[Tree], sample: Sample, counts: Singles) -> list[Tree]:
    """Each in turn goes where the Brier score is least, for the probabilities that the rules have."""
    shares = shares_by_rule(owners_of(conditions, sample), counts, len(conditions) + 1)
    scores = np.square(shares).sum(axis=0)[:, None] * counts.sum(axis=0) - 2 * shares.T @ counts  # (rule, row)

    def best(split: _Split) -> float:
        levels, level_of = np.unique(split.values, return_inverse=True)
        if len(levels) < 2:
            return split.threshold
        costs_of_being_below = scores[split.rule_below, split.rows] - scores[split.rule_above, split.rows]
        totals = np.bincount(level_of, costs_of_being_below).cumsum()[:-1]
        return _between(*levels[totals.argmin() :][:2])

    return _with_thresholds(conditions, sample, best)


def _with_thresholds(conditions: Sequence[Tree], sample: Sample, place: Callable[[_Split], float]) -> list[Tree]:
    conditions, is_open = [*conditions], np.ones(len(sample), bool)
    for rule, condition in enumerate(conditions):
        parts, later = conjuncts(condition), rule + 1 + owners_of(conditions[rule + 1 :], sample)
        for index, part in enumerate(parts):
            if isinstance(part, Call) and part.operator.name in ("gt", "le") and isinstance(part.arguments[1], float):
                rows = np.flatnonzero(is_open & _truths(parts[:index] + parts[index + 1 :], sample).all(axis=0))
                (values,) = evaluate(part.arguments[:1], sample, len(sample))
                rows = rows[np.isfinite(values[rows])]
                sides = (rule, later[rows]) if part.operator.name == "gt" else (later[rows], rule)
                threshold = place(_Split(part.arguments[1], rows, values[rows], *sides))
                parts[index] = Call(part.operator, (part.arguments[0], threshold))
        conditions[rule] = conjunction(parts)
        is_open &= ~_truths(parts, sample).all(axis=0)
    return conditions


def _between(low: float, high: float) -> float:
    """The number with the fewest digits in the middle half of the gap."""
    middle, width = low / 2 + high / 2, high - low
    numbers = (shorten(middle, width * factor) for factor in (1e3, 1e2, 10, 1, 0.1))
    return next((number for number in numbers if abs(number - middle) <= width / 4 and number < high), float(low))


def _truths(conditions: Sequence[Tree], sample: Sample) -> NDArray[np.bool_]:
    return evaluate(conditions, sample, len(sample)) == 1


def _values_of(tree: Tree) -> list[float]:
    """Rule by rule."""
    values: list[Any] = []
    while isinstance(tree, Call):
        values.append(tree.arguments[-2])
        tree = tree.arguments[-1]
    values.append(tree)
    return values
