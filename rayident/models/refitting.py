"""Keep a model's structure, and fit its constants to new data."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from rayident.data import splits
from rayident.data.sample import Sample
from rayident.data.statistics import indicators
from rayident.errors import InputError
from rayident.expression.calculus import load_calculus
from rayident.expression.evaluation import load_interpreter
from rayident.expression.simplifying import signed_sum, signed_terms, unclipped
from rayident.expression.tree import Call, Free, Tree, call, freed, walk
from rayident.models.constants import Fitter, descend, free_places, respond, with_values
from rayident.models.linear import Matrix
from rayident.models.model import Model
from rayident.models.provenance import Provenance
from rayident.models.scoring import errors_on, open_trial
from rayident.models.sensitivity import Dynamics

CONSTANTS = ("offset", "linear", "all")
_HELD_OUT, _STEPS, _MOST_ROWS = 0.2, 200, 100_000


class Refit(NamedTuple):
    model: Model  # its `test` errors are on the held-out rows
    before: Model  # with its errors on the same rows
    constants: list[tuple[float, float]]  # old and new, from left to right


def refit(model: Model, data: Any, constants: str | None, options: Mapping[str, Any]) -> Refit:
    """By default the constants that a typed formula marks with fit(...), or else the linear ones."""
    if constants not in (None, *CONSTANTS):
        raise InputError(f"--constants cannot be {constants!r}. Choose from {', '.join(CONSTANTS)}.")
    model, sample, labels, settings = open_trial(model, data, options)
    if labels != model.labels and labels:
        raise InputError(f"The data have the class {labels[-1]!r}, for which the model has no formula.")
    if isinstance(settings.test, str):
        raise InputError("refit holds out the last share of DATA. Give --test as a share, such as 0.2.")
    test = sample.at(splits.last_share(sample.rows, settings.test or _HELD_OUT))
    train = sample.at(splits.without(sample.rows, test.rows, model.history))
    is_marked = not constants and any(map(free_places, model.trees))
    start = model.trees if is_marked else [_freed(tree, constants or "linear") for tree in model.trees]
    if len(train) <= (count := len(old := _values(start))):
        raise InputError(f"There are too few rows: {len(train)} to fit {count} constants.")
    load_interpreter()
    load_calculus()
    trees = _fit_classes(start, train.thinned(_MOST_ROWS)) if labels else [_fit(start[0], model, train)]

    def judged(own: Model) -> Model:
        errors = errors_on(own, {"train": train, "test": test}, labels, settings.horizon)
        return own.model_copy(update={"validation": None} | errors)

    new = Provenance(train, model.target).model(trees, labels, model.horizon, model.period)
    return Refit(judged(new), judged(model), [*zip(old, _values(trees), strict=True)])


def _values(trees: Sequence[Tree]) -> list[float]:
    return [float(node) for tree in trees for node in walk(tree) if isinstance(node, Free)]


def _fit(tree: Tree, model: Model, train: Sample) -> Tree:
    if model.feedback and model.horizon != 1:
        dynamics = Dynamics(str(model.target), float(train.target.mean()), model.horizon or 0)
        fitter = Fitter(rows := train.at(train.rows[-_MOST_ROWS:]), rows.weights, dynamics.respond)
    else:
        fitter = Fitter(
            rows := train.at(train.table.complete(model.feedback, train.rows)).thinned(_MOST_ROWS), rows.weights
        )
    if not (estimate := fitter.fit(tree, _STEPS)):
        raise InputError("The formula is undefined, or runs away, on some of these rows. Leave them out with --where.")
    return estimate.tree


def _fit_classes(trees: Sequence[Tree], train: Sample) -> list[Tree]:
    """By the squared error of the probabilities."""
    responses, places = [respond(tree, train) for tree in trees], [*map(free_places, trees)]
    truth, cuts = indicators(train.target, len(trees), all_of_them=True), np.cumsum([*map(len, places)])[:-1]

    def shares(values: Matrix) -> Matrix:
        for response, own, part in zip(responses, places, np.split(values, cuts), strict=True):
            response.nodes["value"][own] = part
        return softmax([response.outputs() for response in responses], axis=0)

    def slopes(values: Matrix) -> Matrix:
        now, identity = shares(values), np.eye(len(trees))[:, :, None]
        blocks = (
            response.slopes(own)[:, None] * (now * (identity[index] - now[index]))
            for index, (response, own) in enumerate(zip(responses, places, strict=True))
        )
        return np.concatenate([block.reshape(len(block), truth.size) for block in blocks]).T

    with np.errstate(all="ignore"):
        if not np.isfinite(shares(start := np.array(_values(trees)))).all():
            raise InputError("A formula is undefined on some of these rows. Leave them out with --where.")
        found = descend(lambda values: (shares(values) - truth).ravel(), slopes, start, _STEPS // 4)
    return [with_values(tree, part) for tree, part in zip(trees, np.split(found, cuts), strict=True)]


def _freed(tree: Tree, constants: str) -> Tree:
    """Limits stay as they are. An offset or a coefficient that was left out as 0 or 1 is written out."""
    if isinstance(tree, Call) and unclipped(tree) is not tree:
        return Call(tree.operator, (_freed(tree.arguments[0], constants), tree.arguments[1]))
    terms = [*signed_terms(tree)]
    offset = Free(sum(sign * term for sign, term in terms if isinstance(term, float)))
    return signed_sum(
        ((sign, _freed_term(term, constants)) for sign, term in terms if not isinstance(term, float)), offset
    )


def _freed_term(term: Tree, constants: str) -> Tree:
    term = term if constants == "offset" else _with_a_free_factor(term)
    return freed(term) if constants == "all" else term


def _with_a_free_factor(term: Tree) -> Tree:
    if isinstance(term, Call) and term.operator.name in ("mul", "div"):
        return Call(term.operator, (_with_a_free_factor(term.arguments[0]), term.arguments[1]))
    return Free(term) if isinstance(term, float) else call("mul", Free(1.0), term)
