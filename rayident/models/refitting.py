"""Keep a model's structure, and fit its constants to new data by the loss and within the constraints that it has."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from rayident.data.copies import find_originals
from rayident.data.sample import Sample
from rayident.data.splits import Splitter
from rayident.data.statistics import indicators, root_mean_square, roots_of
from rayident.data.weights import read_weights
from rayident.errors import InputError
from rayident.expression.calculus import load_calculus
from rayident.expression.evaluation import load_interpreter
from rayident.expression.simplifying import signed_sum, signed_terms, unclipped, with_tidy_signs
from rayident.expression.tree import Call, Free, Tree, call, freed, walk, with_leaves
from rayident.models.constants import Fitter, free_places, respond, with_values
from rayident.models.constraints import Constraints
from rayident.models.linear import Matrix
from rayident.models.losses import LOSSES, Loss, loss_weights
from rayident.models.model import Model
from rayident.models.provenance import Provenance
from rayident.models.scoring import Trial, errors_on, open_trial
from rayident.models.sensitivity import Dynamics
from rayident.options import NO_BOUNDS
from rayident.settings import Settings

CONSTANTS = ("offset", "linear", "all")
_HELD_OUT, _STEPS, _MOST_ROWS = 0.2, 200, 100_000
_REWEIGHTINGS = 12
_HALVINGS = 30  # of a step, to find where a direction would break
_RIDGE = 0.01  # towards the old constants; keeps them finite when the classes can be separated

log = logging.getLogger(__name__)


class Refit(NamedTuple):
    model: Model  # its `test` errors are on the held-out rows
    before: Model  # with its errors on the same rows
    constants: list[tuple[float, float]]  # old and new, from left to right


def refit(model: Model, data: Any, constants: str | None, options: Mapping[str, Any]) -> Refit:
    """By default the constants that a typed formula marks with fit(...), or else the linear ones."""
    if constants not in (None, *CONSTANTS):
        raise InputError(f"--constants cannot be {constants!r}. Choose from {', '.join(CONSTANTS)}.")
    share = _held_out_share(options.get("test"))
    trial = open_trial(model, data, "refit", {name: own for name, own in options.items() if name != "test"})
    model, labels = trial.model, trial.labels
    if labels != model.labels and labels:
        raise InputError(f"The data have the class {labels[-1]!r}, for which the model has no formula.")
    settings = _settings_of(trial)
    train, test = _split(trial, share, settings)

    is_marked = not constants and any(map(free_places, model.trees))
    start = model.trees if is_marked else [_freed(tree, constants or "linear") for tree in model.trees]
    old = _values(start)
    if len(train) <= max(len(free_places(tree)) for tree in start):
        raise InputError(f"There are too few rows: {len(train)} to fit {len(old)} constants.")
    load_interpreter()
    load_calculus()
    trees = _fit_classes(start, train.thinned(_MOST_ROWS)) if labels else [_fit(start[0], model, train, settings)]

    def judged(own: Model) -> Model:
        errors = errors_on(own, {"train": train, "test": test}, labels, settings.horizon)
        return own.model_copy(update={"validation": None, "test": None} | errors)

    new = Provenance(train, model.target, settings, model).model([*map(with_tidy_signs, trees)], labels)
    return Refit(judged(new), judged(model), [*zip(old, _values(trees), strict=True)])


def _held_out_share(test: Any) -> float:
    try:
        share = _HELD_OUT if test is None else float(test)
    except (TypeError, ValueError):
        share = -1
    if not 0 <= share < 1:
        raise InputError("refit holds out the last share of DATA. Give --test as a share such as 0.2, or 0 for none.")
    return share


def _settings_of(trial: Trial) -> Settings:
    """How the model was fitted, unless the options say otherwise."""
    training, table = trial.model.training, trial.sample.table
    weights = training.weights and table.find(training.weights)
    if training.weights and not (weights or trial.settings.weights):
        log.warning("The model was fitted with the weights %r, which these data lack.", training.weights)
    loss = training.loss
    if trial.has_wild_rows and loss == "squared" and not trial.labels and "loss" not in trial.settings.model_fields_set:
        log.warning("So the loss is robust, and such rows only count if the formula explains them.")
        loss = "robust"
    settings = trial.settings.resolve(**training.as_settings() | {"weights": weights, "loss": loss})
    if trial.labels and (settings.bounds != NO_BOUNDS or settings.increasing or settings.decreasing):
        raise InputError(f"Directions and bounds are for a regression, but {settings.target!r} holds classes.")
    return settings


def _split(trial: Trial, share: float, settings: Settings) -> tuple[Sample, Sample]:
    model, sample = trial.model, trial.sample
    if settings.weights:
        weights = read_weights(sample.table, sample.table.require(settings.weights))
        sample = replace(sample, rows=sample.rows[weights[sample.rows] > 0], all_weights=weights)
    originals = None if model.history else find_originals(sample, model.variables, bool(trial.labels))
    splitter = Splitter(None, originals, model.history)
    test = sample.at(splitter.last(sample.rows, share) if share else sample.rows[:0])
    train = sample.at(splitter.without(sample.rows, test.rows))
    if not len(train):
        raise InputError("There are too few rows: none is left beside the held-out ones. Give --test 0.")
    return replace(train, all_weights=loss_weights(train, settings, bool(trial.labels))), test


def _values(trees: Sequence[Tree]) -> list[float]:
    return [float(node) for tree in trees for node in walk(tree) if isinstance(node, Free)]


def _fit(tree: Tree, model: Model, train: Sample, settings: Settings) -> Tree:
    if model.feedback and model.horizon != 1:
        sample = train.at(train.rows[-_MOST_ROWS:])
        response = Dynamics(str(model.target), float(train.target.mean()), model.horizon or 0).respond
    else:
        sample = train.at(train.table.complete(model.feedback, train.rows)).thinned(_MOST_ROWS)
        response = respond
    loss, constraints = LOSSES[settings.loss], Constraints(train, settings)

    def fitted(start: Tree) -> Tree:
        return _by_loss(start, loss, sample, response)

    tree = _within_directions(tree, fitted, constraints)
    clipped = constraints.clipped(tree)
    if isinstance(tree, float):
        return Free(clipped)  # type: ignore[arg-type]
    return tree if clipped == tree else _within_directions(clipped, fitted, constraints)


def _by_loss(tree: Tree, loss: Loss, sample: Sample, response: Callable[[Tree, Sample], Any]) -> Tree:
    for _ in range(_REWEIGHTINGS if loss.is_reweighted else 1):
        with np.errstate(all="ignore"):
            weights = loss.weights_near(response(tree, sample).outputs(), sample.target, sample.weights)
        estimate = Fitter(sample, weights, response).fit(tree, _STEPS)
        if not estimate:
            raise InputError(
                "The formula is undefined, or runs away, on some of these rows. Leave them out with --where."
            )
        tree = estimate.tree
    return tree


def _within_directions(start: Tree, fitted: Callable[[Tree], Tree], constraints: Constraints) -> Tree:
    """An active-set method: go towards the best fit until a direction would break, hold what breaks it, and repeat."""
    best = fitted(start)
    if constraints.keeps_directions(best):
        return best
    if not constraints.keeps_directions(start):
        raise InputError(
            "Neither the formula nor its best fit keeps to --increasing and --decreasing on the ranges of these data."
        )
    values, goal = np.array(_values([start])), np.array(_values([best]))
    is_held = np.zeros(len(values), bool)

    def is_allowed(trial: Matrix) -> bool:
        return constraints.keeps_directions(with_values(start, trial))

    while not is_allowed(goal):
        step = goal - values
        for _ in range(_HALVINGS):
            step = step / 2
            values = values + step if is_allowed(values + step) else values
        alone = np.where(np.eye(len(values), dtype=bool), goal, values)
        is_blocking = ~is_held & ~np.array([*map(is_allowed, alone)])
        if not is_blocking.any():
            return with_values(start, values)
        is_held |= is_blocking
        goal = values.copy()
        goal[~is_held] = _values([fitted(_holding(with_values(start, values), is_held))])
    return with_values(start, goal)


def _holding(tree: Tree, is_held: Matrix) -> Tree:
    remaining = iter(is_held)
    return with_leaves(tree, lambda leaf: float(leaf) if isinstance(leaf, Free) and next(remaining) else leaf)


def _fit_classes(trees: Sequence[Tree], train: Sample) -> list[Tree]:
    """By the logistic loss. Only its gradient is used, whose cost is linear in the classes."""
    responses, places = [respond(tree, train) for tree in trees], [*map(free_places, trees)]
    weights = roots_of(train.weights, len(train)) ** 2
    counts = indicators(train.target, len(trees), all_of_them=True) * weights
    cuts, start = np.cumsum([*map(len, places)])[:-1], np.array(_values(trees))
    # Steps are taken in mixtures of each formula's constants that have unrelated effects of size 1.
    mixings = [_whitening(response.slopes(own)) for response, own in zip(responses, places, strict=True)]

    def constants(steps: Matrix) -> list[Matrix]:
        parts = zip(np.split(start, cuts), mixings, np.split(steps, cuts), strict=True)
        return [old + mixing @ step for old, mixing, step in parts]

    def loss(steps: Matrix) -> tuple[float, Matrix]:
        for response, own, values in zip(responses, places, constants(steps), strict=True):
            response.nodes["value"][own] = values
        logs = log_softmax([response.outputs() for response in responses], axis=0)
        parts = zip(responses, places, mixings, np.exp(logs) * weights - counts, strict=True)
        gradient = np.concatenate([(response.slopes(own) @ excess) @ mixing for response, own, mixing, excess in parts])
        return _RIDGE * (steps @ steps) / 2 - np.vdot(logs, counts), gradient + _RIDGE * steps

    with np.errstate(all="ignore"):
        if not np.isfinite(loss(np.zeros(len(start)))[0]):
            raise InputError("A formula is undefined on some of these rows. Leave them out with --where.")
        options = {"maxiter": _STEPS // 2, "ftol": 1e-6}
        steps = minimize(loss, np.zeros(len(start)), jac=True, method="L-BFGS-B", options=options).x
    return [with_values(tree, values) for tree, values in zip(trees, constants(steps), strict=True)]


def _whitening(slopes: Matrix) -> Matrix:
    """`slopes` is (constant, row). Mixtures without any effect become zero."""
    if not len(slopes):
        return np.zeros((0, 0))
    sizes = root_mean_square(slopes)
    scaled = slopes / np.where(sizes, sizes, 1)[:, None]
    variances, directions = np.linalg.eigh(scaled @ scaled.T / slopes.shape[1])
    return directions / np.sqrt(np.where(variances > 1e-12, variances, np.inf)) / np.where(sizes, sizes, 1)[:, None]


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
