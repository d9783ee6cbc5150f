"""Formulas for classes: their fit, their choice, how they read, and where they draw the line."""

import re

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

import rayident
from rayident import InputError, Model
from rayident.data.preparation.folds import cut_folds
from rayident.data.table.sample import Sample
from rayident.data.table.table import Table
from rayident.expression.conditions import comparison
from rayident.expression.evaluation import evaluate
from rayident.expression.parsing import parse
from rayident.expression.tree import variables
from rayident.fitting.classes.logistic import Design, class_counts, from_the_shares, minimise
from rayident.sklearn import SymbolicClassifier, SymbolicRegressor

BRIEF = {"evaluations": 30_000, "seed": 1}


def alarms(rows=1500, seed=0):
    """The logit of a fault is 3*a - 3."""
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, rows))
    return {"a": a, "b": b, "state": np.where(rng.random(rows) < expit(3 * a - 3), "fault", "all fine")}


def three_classes(rows=1200, seed=0):
    rng = np.random.default_rng(seed)
    a, b, c, d = rng.uniform(-2, 2, (4, rows))
    logits = np.array([0 * a, 4 * a * b, 4 * c - 2])
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=0)
    return {"a": a, "b": b, "c": c, "d": d, "y": np.array(["p", "q", "r"])[labels]}, softmax(logits, axis=0).T


@pytest.mark.parametrize("ridge", [0.1, 30.0])
def test_the_fit_is_that_of_scikit_learn(ridge):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(4, 4)) @ rng.normal(size=(4, 500))
    target = (rng.normal(size=(3, 4)) @ values + rng.gumbel(size=(3, 500))).argmax(axis=0)
    weights, design = rng.uniform(0.5, 1.5, 500), Design(values)
    counts = class_counts(target, 3, weights)
    fit = minimise(design.values, counts, from_the_shares(counts, 5), np.ones((3, 5), bool), ridge)
    standard = design.values[1:].T.astype(float)
    peer = LogisticRegression(C=1 / ridge, tol=1e-10, max_iter=5000).fit(standard, target, weights / weights.mean())
    assert np.abs(fit.shares.T - peer.predict_proba(standard)).max() < 0.02


def test_each_class_takes_only_its_own_terms():
    model = rayident.fit(three_classes()[0], "y", evaluations=100_000, seed=1).model
    new, truth = three_classes(5000, seed=1)
    assert np.abs(model.probabilities(new) - truth).mean() < 0.03
    assert {"a", "b"} <= {*variables(model.equations["q"])}
    assert len(variables(model.equations["r"])) < 4


def test_the_figures_are_those_of_scikit_learn():
    table, _ = three_classes()
    model = Model(formula={"p": "0", "q": "2*a*b", "r": "where(c > 0, 1, -1)"}, labels=["p", "q", "r"], target="y")
    errors, shares = model.score(table), model.probabilities(table)
    assert errors.log_loss == pytest.approx(log_loss(table["y"], shares))
    assert errors.roc_auc == pytest.approx(roc_auc_score(table["y"], shares, multi_class="ovr"))
    steps = Model(formula={"all fine": "0", "fault": "where(a > 1, 1, -1)"}, labels=["all fine", "fault"])
    assert steps.score(alarms(), "state").roc_auc == pytest.approx(
        roc_auc_score(alarms()["state"] == "fault", alarms()["a"] > 1)
    )


def test_many_weak_inputs_get_the_regularised_linear_model():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(60, 4300))
    labels = rng.random(4300) < expit(0.3 * inputs.sum(axis=0))
    train, test = (
        {f"x{k}": own[rows] for k, own in enumerate(inputs)} | {"y": labels[rows]}
        for rows in np.split(np.arange(4300), [300])
    )
    result = rayident.fit(train, "y", **BRIEF)
    assert result.model.formula == result.linear.formula
    plain = LogisticRegression().fit(inputs[:, :300].T, labels[:300]).predict_proba(inputs[:, 300:].T)
    errors = result.model.score(test)
    assert errors.log_loss < log_loss(labels[300:], plain)
    assert result.model.validation.accuracy == pytest.approx(errors.accuracy, abs=0.07)


def test_noise_gets_no_better_estimate_than_guessing():
    rng = np.random.default_rng(0)
    table = {f"x{k}": rng.normal(size=300) for k in range(5)} | {"y": rng.random(300) < 0.5}
    for form in ("formula", "rules"):
        assert rayident.fit(table, "y", form=form, **BRIEF).model.validation.accuracy < 0.6


def test_two_classes_read_as_one_threshold():
    rng = np.random.default_rng(0)
    light, other = rng.uniform(0, 1500, (2, 2000))
    table = {"Light": light, "CO2": other, "Occupancy": (light + rng.logistic(0, 20, 2000) > 354).astype(int)}
    model = rayident.fit(table, "Occupancy", task="classification", max_size=8, **BRIEF).model
    condition, probability = model.describe().splitlines()
    threshold = float(re.fullmatch(r"Occupancy = 1 if Light > (.*), else 0", condition)[1])
    assert threshold == pytest.approx(354, abs=10)
    assert [*model.predict({"Light": [threshold - 0.1, threshold + 0.1, 1e5]})] == [0, 1, 1]
    text = probability.removeprefix("probability of 1 = ")
    assert Model(formula=text).predict(table) == pytest.approx(model.probabilities(table)[:, 1])


@pytest.mark.parametrize(
    "term",
    [
        "3 - 2*x",
        "-log(x + 5)/4",
        "tanh(0.5*x)",
        "min(x, 1)*2",
        "max(-1, x)",
        "where(x > 0.3, -2, 2)",
        "where(0.3 > x, 1, -1)",
        "sqrt(x + 3) - 1.5",
        "exp(-x)",
    ],
)
@pytest.mark.parametrize("bound", [-9.0, -0.41, 0.31, 9.0])
def test_a_solved_condition_holds_on_the_same_rows(term, bound):
    x = {"x": np.linspace(-2.9, 2.9, 201) + 1e-4}
    values, above, below = evaluate(
        [parse(term), *(comparison(parse(term), bound, side) for side in (True, False))], x, 201
    )
    assert (above == (values > bound)).all()
    assert (below == (values <= bound)).all()


def test_shared_terms_are_named_once():
    formulas = {"p": "0.5", "q": "1 + 2*tanh(a)/b - c", "r": "-3*tanh(a)/b + exp(c)"}
    lines = Model(formula=formulas, labels=[*formulas]).describe().splitlines()
    assert lines == ["p: 0.5", "q: 1.0 + 2.0*term1 - c", "r: -3.0*term1 + exp(c)", "term1 = tanh(a)/b"]


@pytest.mark.parametrize("validation", [{}, {"validation": 0.2}])
def test_costs_move_the_decision_and_leave_the_probabilities(validation):
    plain, new = rayident.fit(alarms(), "state", **BRIEF | validation).model, alarms(3000, seed=1)
    model = rayident.fit(alarms(), "state", mistake_costs="FAULT=9", **BRIEF | validation).model
    shares = model.probabilities(new)[:, 1]
    assert shares == pytest.approx(plain.probabilities(new)[:, 1])
    assert ((model.predict(new) == "fault") == (shares > 0.1)).all()
    again = model.refit(new).model
    assert ((again.predict(new) == "fault") == (again.probabilities(new)[:, 1] > 0.1)).all()


@pytest.mark.parametrize("form", ["formula", "rules"])
def test_false_alarms_stay_near_their_limit_on_new_rows(form):
    model, new = rayident.fit(alarms(4000), "state", form=form, false_alarms=0.2, **BRIEF).model, alarms(20_000, seed=1)
    errors = model.score(new)
    assert model.train.recall["all fine"] >= 0.8
    assert 0.78 < errors.recall["all fine"] < (0.84 if form == "formula" else 0.95)
    assert errors.recall["fault"] > 0.75
    assert model.refit(new, false_alarms=0.01, test=0).model.score(new).recall["all fine"] >= 0.99


@pytest.mark.parametrize(
    ("target", "settings", "message"),
    [
        ("state", {"mistake_costs": "falut=3"}, "no class 'falut'.*fault"),
        ("state", {"mistake_costs": "fault=0"}, "greater than 0"),
        ("state", {"mistake_costs": "fault"}, "LABEL=NUMBER"),
        ("state", {"false_alarms": 5}, "less than 1"),
        ("state", {"false_alarms": 0.1, "mistake_costs": "fault=2"}, "only one"),
        ("a", {"false_alarms": 0.1}, "is a quantity"),
        ("a", {"form": "rules"}, "is a quantity"),
        ("state", {"form": "rules", "max_size": 80}, "limit is 50"),
        ("state", {"form": "rules", "folds": 0}, "chosen by folds"),
        ("state", {"max_size": 3}, "at least 5"),
    ],
)
def test_bad_settings_name_their_cause(target, settings, message):
    with pytest.raises(InputError, match=message):
        rayident.fit(alarms(), target, **settings)


def test_every_fold_has_every_class_of_a_sorted_table():
    classes = np.repeat([0, 1, 2], [300, 8, 300])
    sample = Sample(Table.read({"y": classes}), np.arange(608), classes[None])
    folds = cut_folds(sample, None, 16, seed=0, has_classes=True)
    assert all(len({*classes[folds.own(fold)]}) == 3 for fold in range(16))


def test_a_class_of_one_row_and_a_table_of_ten():
    table = {"x": np.sqrt(np.arange(10.0)), "y": [*"aaaaabbbbc"]}
    for form in ("formula", "rules"):
        assert [*rayident.fit(table, "y", form=form, **BRIEF).model.predict({"x": [0.5, 2.6]})] == ["a", "b"]


def test_a_classifier_by_thresholds_is_refitted_by_thresholds():
    rng = np.random.default_rng(0)
    x, z = rng.uniform(0, 1, (2, 900))
    old, new = (
        {"x": x, "z": z, "y": np.digitize(x + slope * z, cuts)} for slope, cuts in ((1, [0.8, 1.2]), (2, [1, 2]))
    )
    model = rayident.fit(old, "y", task="classification", classifier="thresholds", **BRIEF).pick("linear")
    refitted = model.refit(new).model
    assert refitted.test.accuracy > 0.93
    first, second = np.diff(evaluate(refitted.trees, new, 900), axis=0)
    assert np.ptp(first - second) < 1e-9  # one rank, cut twice


def test_the_estimators_take_weights_and_costs():
    rng = np.random.default_rng(0)
    x, counts = rng.uniform(-1, 1, (600, 1)), np.arange(600) % 2
    regressor = SymbolicRegressor(**BRIEF).fit(x, np.where(counts, 2 * x[:, 0], 50), sample_weight=counts)
    assert regressor.predict([[0.5]]) == pytest.approx([1])
    labels = np.where(counts, "up", "down")
    classifier = SymbolicClassifier(**BRIEF).fit(x, labels, sample_weight=1 + 2 * counts)
    assert classifier.predict_proba(x)[:, 1].mean() == pytest.approx(0.75, abs=0.02)
    wary = SymbolicClassifier(**BRIEF, settings={"mistake_costs": {"down": 20}}).fit(x, labels, 1 + 2 * counts)
    assert {*wary.predict(x)} == {"down"}
