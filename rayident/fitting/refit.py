"""Keep a model's structure, and fit its constants to new data by the loss and within the constraints that it has."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from rayident.data.preparation.copies import find_originals
from rayident.data.preparation.splits import Splitter
from rayident.data.preparation.weights import read_weights
from rayident.data.table.sample import Sample
from rayident.errors import InputError
from rayident.expression.calculus import load_calculus
from rayident.expression.conditions import conjunction, conjuncts
from rayident.expression.evaluation import load_interpreter
from rayident.expression.simplifying import signed_sum, signed_terms, unclipped, with_tidy_signs
from rayident.expression.tree import Call, Free, Tree, call, freed
from rayident.fitting.classes.decision import resolve_decision
from rayident.fitting.constants import free_places, free_values
from rayident.fitting.losses import loss_weights
from rayident.fitting.provenance import Provenance
from rayident.fitting.tasks import task_type
from rayident.model.record import ModelRecord
from rayident.model.scoring import Trial, errors_on, open_trial
from rayident.settings import Settings
from rayident.settings.declaring import NO_BOUNDS

CONSTANTS = ("offset", "linear", "all")
_HELD_OUT = 0.2

log = logging.getLogger(__name__)


def refit(
    model: ModelRecord, data: Any, constants: str | None, options: Mapping[str, Any]
) -> tuple[ModelRecord, ModelRecord, list[tuple[float, float]]]:
    """The new model, the old one with its errors on the same rows, and each constant's old and new value.

    By default it fits the constants that a typed formula marks with fit(...), or else the linear ones.
    """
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
    start = model.trees if is_marked else _with_free_constants(model, model.trees, constants or "linear")
    old = free_values(*start).tolist()
    if len(train) <= max(len(free_places(tree)) for tree in start):
        raise InputError(f"There are too few rows: {len(train)} to fit {len(old)} constants.")
    load_interpreter()
    load_calculus()
    task = task_type(settings, bool(labels), bool(model.feedback))
    trees = task.refit(start, model, train, settings)
    trees = _with_free_constants(model, trees, constants or "linear") if model.rules else trees

    def judged(own: ModelRecord) -> ModelRecord:
        errors = errors_on(own, {"train": train, "test": test}, labels, settings.horizon)
        return own.model_copy(update={"validation": None, "test": None} | errors)

    new = Provenance(train, model.target, settings, model).model([*map(with_tidy_signs, trees)], labels)
    pairs = [*zip(old, free_values(*trees).tolist(), strict=True)]
    pairs = [*dict.fromkeys(pairs)] if model.rules else pairs  # each class's formula has the same thresholds
    return judged(task.completed(new, train, settings)), judged(model), pairs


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
    earlier = training.as_settings() | {"weights": weights, "loss": loss}
    if trial.settings.mistake_costs or trial.settings.false_alarms:
        earlier |= {"mistake_costs": {}, "false_alarms": None}
    settings = resolve_decision(trial.settings.resolve(**earlier), trial.labels, trial.sample)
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


def _with_free_constants(model: ModelRecord, trees: Sequence[Tree], constants: str) -> list[Tree]:
    """Only differences between the formulas of classes count, so one that is 0 stays so."""
    if model.rules:
        return [_freed_rules(tree, constants) for tree in trees]
    fixed = trees.index(0.0) if model.labels and 0.0 in trees else None
    return [tree if place == fixed else _freed(tree, constants) for place, tree in enumerate(trees)]


def _freed(tree: Tree, constants: str) -> Tree:
    """Limits stay as they are. An offset or a coefficient that was left out as 0 or 1 is written out."""
    if isinstance(tree, Call) and unclipped(tree) is not tree:
        return Call(tree.operator, (_freed(tree.arguments[0], constants), tree.arguments[1]))
    terms = [*signed_terms(tree)]
    offset = Free(sum(sign * term for sign, term in terms if isinstance(term, float)))
    return signed_sum(
        ((sign, _freed_term(term, constants)) for sign, term in terms if not isinstance(term, float)), offset
    )


def _freed_rules(tree: Tree, constants: str) -> Tree:
    """Their probabilities, and for "all" their thresholds too."""
    if not isinstance(tree, Call):
        return freed(tree)
    *test, value, rest = tree.arguments
    condition = test[0] if len(test) == 1 else call("gt", *test)
    if constants == "all":
        condition = conjunction([*map(_with_a_free_threshold, conjuncts(condition))])
    return call("choose", condition, freed(value), _freed_rules(rest, constants))


def _with_a_free_threshold(condition: Tree) -> Tree:
    if isinstance(condition, Call) and condition.operator.name in ("gt", "le"):
        return Call(condition.operator, (condition.arguments[0], freed(condition.arguments[1])))
    return condition


def _freed_term(term: Tree, constants: str) -> Tree:
    term = term if constants == "offset" else _with_a_free_factor(term)
    return freed(term) if constants == "all" else term


def _with_a_free_factor(term: Tree) -> Tree:
    if isinstance(term, Call) and term.operator.name in ("mul", "div"):
        return Call(term.operator, (_with_a_free_factor(term.arguments[0]), term.arguments[1]))
    return Free(term) if isinstance(term, float) else call("mul", Free(1.0), term)
