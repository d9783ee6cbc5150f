import pickle

import numpy as np
import pytest

from rayident import InputError, Model
from rayident.data.table.sample import Sample
from rayident.data.table.table import Table
from rayident.expression.parsing import parse
from rayident.fitting.classes.logistic import fit_logistic
from rayident.fitting.classes.thresholds import fit_thresholds
from rayident.fitting.constants import Fitter
from rayident.fitting.linear import Basis
from rayident.fitting.polishing import polish
from rayident.fitting.regression import fit_least_squares
from tests.support import by_numpy, process


def test_regression_errors():
    errors = Model(formula="2*x").score({"x": [1, 2, 3, 4], "y": [2, 3, 6, 11]}, "y")
    assert (errors.mae, errors.bias, errors.max_error) == (1, -0.5, 3)
    assert (errors.rmse, errors.r2) == pytest.approx((2.5**0.5, 1 - 10 / 49))


def test_a_model_that_has_predicted_can_be_pickled():
    model = Model(formula="2*sin(x)")
    assert model.predict({"x": [1]}) == pickle.loads(pickle.dumps(model)).predict({"x": [1]}) == 2 * np.sin(1)


def test_undefined_rows_are_not_hidden():
    model, data = Model(formula="1/x"), {"x": [0, 2], "y": [1, 2]}
    assert (model.score(data, "y").rmse, model.score(data, "y").undefined_rows) == (None, 1)
    np.testing.assert_array_equal(model.predict(data), [np.nan, 0.5])


def test_class_errors():
    model = Model(formula={"low": "0", "high": "log(x)"}, labels=["low", "high"], target="y")
    data = {"x": [0.5, 0.5, 2, 2, 2, -1], "y": ["low", "low", "low", "high", "new", "high"]}
    assert model.predict(data).tolist() == ["low", "low", "high", "high", "high", None]
    errors = model.score(data)
    assert (errors.accuracy, errors.balanced_accuracy) == pytest.approx((3 / 6, (2 / 3 + 1 / 2 + 0) / 3))
    assert errors.confusion["low"] == {"low": 2, "high": 1, "new": 0}
    assert errors.precision == {"low": 1, "high": 1 / 3, "new": None}


def test_predict_matches_columns_by_name():
    assert Model(formula="a - b").predict({"note": ["x"], "b": [1], "a": [3]}).tolist() == [2]
    with pytest.raises(InputError, match="no column 'b'"):
        Model(formula="a - b").predict({"a": [3]})


def test_an_exact_fit_gets_round_coefficients():
    terms = np.random.default_rng(0).uniform(1, 2, (2, 100))
    weights = fit_least_squares(Basis(terms), 0.1 + 3 * terms[0] - 2.5 * terms[1])
    assert (weights.intercepts.tolist(), weights.slopes.tolist()) == ([0.1], [[3, -2.5]])


def test_softmax_recovers_the_true_logits():
    rng = np.random.default_rng(0)
    x = rng.normal(5, 2, (1, 100_000))
    classes = (np.array([[0], [-4], [1]]) + np.array([[0], [0.5], [-0.6]]) * x + rng.gumbel(size=(3, 100_000))).argmax(
        0
    )
    weights = fit_logistic(Basis(x), classes, 3)
    np.testing.assert_allclose([weights.intercepts, weights.slopes[:, 0]], [[0, -4, 1], [0, 0.5, -0.6]], atol=0.06)


def test_thresholds_are_the_best_there_are():
    rng = np.random.default_rng(0)
    x = rng.normal(size=60).round(1)
    classes = np.digitize(x + rng.normal(0, 0.5, 60), [-1, 0.8])
    answers = fit_thresholds(Basis(x[None]), classes, 3).apply(x[None]).argmax(axis=0)
    best = max(np.sum(np.digitize(x, [low, high]) == classes) for low in x for high in x if low <= high)
    assert np.sum(answers == classes) == best


@pytest.mark.parametrize(
    ("clumsy", "plain"),
    [
        ("1.01*exp(1.02*log(a) - 1.9/c - 0.99*log(b))", "a*exp(-2.0/c)/b"),
        ("(a + 1.5)**2 - 2.25 - 2*min(a*b, 99)", "a**2 + 3.0*a - 2.0*a*b"),
    ],
)
def test_polishing_gives_the_plain_form(clumsy, plain):
    data = process()
    sample = Sample(Table.read(data), np.arange(400), by_numpy(plain, data)[None])
    polished = Model.of([polish(parse(clumsy), Fitter(sample, None)).tree])
    np.testing.assert_allclose(polished.predict(data), sample.target, rtol=1e-9)
    assert polished.size <= Model(formula=plain).size
