import math

import numpy as np
import pytest
from scipy.optimize import curve_fit

import rayident
from rayident.expression.tree import Call, walk
from tests.support import QUICK, by_numpy, process

RNG = np.random.default_rng(0)
A, B = RNG.uniform(1, 4, (2, 400))
NOISE = RNG.normal(size=400)
GRID = dict(zip("ab", np.meshgrid(np.linspace(A.min(), A.max(), 150), np.linspace(B.min(), B.max(), 50)), strict=True))


def fit(y, a=A, b=B, others=None, **settings):
    return rayident.fit({"a": a, "b": b, "y": y} | (others or {}), "y", **QUICK | settings)


def on_grid(model):
    return by_numpy(model.formula, {name: values.ravel() for name, values in GRID.items()}).reshape(GRID["a"].shape)


def test_weights_multiply_each_rows_loss():
    weights = np.where(B > 2.5, 0.01, 1) * (A < 3.5)
    result = fit(A + 3 * (B > 2.5), others={"w": weights}, weights="w", inputs="a", max_size=5, validation=0)
    assert result.rows.unused == sum(A >= 3.5)
    line = np.polyfit(A, A + 3 * (B > 2.5), 1, w=np.sqrt(weights))
    np.testing.assert_allclose(result.linear.predict({"a": A}), np.polyval(line, A), atol=0.005)


def test_the_search_follows_the_weights():
    heavy = np.arange(400) % 2 == 0
    model = fit(np.where(heavy, A * B, 9 * np.sin(3 * A)), others={"w": np.where(heavy, 1, 1e-9)}, weights="w").model
    np.testing.assert_allclose(model.predict({"a": A, "b": B}), A * B, rtol=1e-3)


def test_a_relative_loss_fits_the_small_values_too():
    truth = np.exp(4 * A) / B
    relative, squared = (
        fit(truth * (1 + 0.03 * NOISE), loss=loss, evaluations=100_000).model for loss in ("relative", "squared")
    )
    assert relative.train.relative_rmse < 0.035 < squared.train.relative_rmse
    np.testing.assert_allclose(relative.predict({"a": A, "b": B}), truth, rtol=0.04)


def test_a_robust_loss_ignores_outliers():
    truth = A * np.sin(B) + 1 / A
    y = truth + 0.02 * NOISE + np.where(np.arange(400) % 10 == 0, 10 ** (A + NOISE.clip(-1, 1)), 0)
    result = fit(y, loss="robust", evaluations=150_000)
    assert result.search.evaluations == 150_000
    np.testing.assert_allclose(result.model.predict({"a": A, "b": B}), truth, atol=0.03)


def test_balance_finds_a_rare_class_and_probabilities_are_calibrated():
    rng = np.random.default_rng(1)
    a, b = rng.normal(size=(2, 8000))
    chance = 1 / (1 + np.exp(3.5 - 1.5 * a))
    y = rng.random(8000) < chance
    plain, balanced = (fit(y, a, b, balance=balance, test=0.5).model for balance in ("off", "on"))
    assert plain.test.recall["True"] < 0.3 and balanced.test.recall["True"] > 0.65
    assert np.mean(abs(plain.probabilities({"a": a, "b": b})[:, 1] - chance)) < 0.015


def test_costs_and_nesting():
    def nestings(model):
        calls = [node for node in walk(model.trees[0]) if isinstance(node, Call)]
        return {
            (outer.operator.name, node.operator.name)
            for outer in calls
            for node in [*walk(outer)][:-1]
            if isinstance(node, Call)
        }

    y, options = np.sin(np.exp(A)) * B, {"operators": "add,mul,sin,exp", "evaluations": 60_000}
    assert ("sin", "exp") in nestings(fit(y, **options).model)
    assert not any(("sin", "exp") in nestings(model) for model in fit(y, nesting="sin:exp=0", **options).front)
    assert all(model.formula.count("sin") < 2 for model in fit(y, costs="sin=60", **options).front)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_a_starting_formula_is_fitted_and_bred_from(offset):
    wave = f"sin(fit(23)*(a - {offset}))*exp(-fit(1)/b)"
    y, data = 5 * np.sin(23.1 * A) * np.exp(-2 / B), {"a": A + offset, "b": B}
    np.testing.assert_allclose(
        fit(y, A + offset, start=f"fit(1)*{wave}", evaluations=1).model.predict(data), y, atol=1e-4
    )
    assert fit(y + B, A + offset, start=f"fit(1)*{wave}").model.train.r2 > 0.9999


def test_a_saved_model_as_the_start(tmp_path):
    first = rayident.fit(process(), "y", out=tmp_path, **QUICK).model
    for start in (tmp_path, tmp_path / "model.json"):
        assert rayident.fit(process(), "y", start=start, evaluations=1).model.train.rmse < 1.05 * first.train.rmse


def test_directions_hold_between_the_rows():
    y = A + 0.6 * np.sin(3 * A) - B**2 / 4 + 0.1 * NOISE
    assert np.diff(on_grid(fit(y).model)).min() < -0.005
    result = fit(y, increasing="a", decreasing="b")
    for values in map(on_grid, result.front):
        assert np.diff(values, axis=1).min() >= -1e-12 and np.diff(values, axis=0).max() <= 1e-12
    assert result.model.train.rmse < 0.8 * result.linear.train.rmse


def test_bounds_hold_between_the_rows():
    result = fit(np.clip(A * B - 4, 0, 6) + 0.3 * NOISE, bounds="0:6", max_size=30)
    assert all(on_grid(model).min() >= 0 and on_grid(model).max() <= 6 and model.size <= 30 for model in result.front)
    assert result.model.train.rmse < 0.33


@pytest.mark.parametrize(
    ("y", "formulas"),
    [
        (2 * math.pi * A / B, ["2.0*pi*a/b"]),
        (A * B / 3 + 1e-4 * NOISE, ["1.0/3.0*a*b", "1.0/3.0*b*a"]),
        (np.exp(-A / 2) + 1e-3 * NOISE, ["exp(-0.5*a)"]),
    ],
    ids=range(3),
)
def test_constants_snap_to_plain_values(y, formulas):
    assert fit(y).model.formula in formulas


@pytest.mark.parametrize(
    "law",
    ["b*sqrt(a**2 + b**2)", "exp(-((a - b)/b)**2/2)/b", "asin(sin(2*a)/b)", "sin(a)*cos(a)**2*cos(b)/sin(b)/b**3"],
)
def test_a_law_is_found_behind_a_close_fit(law):
    model = fit(by_numpy(law, {"a": A, "b": B}), evaluations=300_000).model
    far_outside = {"a": 3 * A, "b": 9 * B}
    np.testing.assert_allclose(model.predict(far_outside), by_numpy(law, far_outside), rtol=1e-9)


def test_standard_errors_are_those_of_least_squares():
    y = 7.37 * np.exp(-0.617 * A[:60]) + 0.01 * NOISE[:60]
    model = fit(y, A[:60], B[:60], operators="mul,exp", inputs="a").model
    values, covariance = curve_fit(lambda a, c, k: c * np.exp(k * a), A[:60], y, (7, -0.6))
    assert [each.value for each in model.constants] == pytest.approx(values, rel=1e-3)
    assert [each.standard_error for each in model.constants] == pytest.approx(np.diag(covariance) ** 0.5, rel=0.01)


def test_a_pole_is_named_and_a_failing_polish_costs_nothing(monkeypatch):
    def fail(*_):
        raise np.linalg.LinAlgError

    assert [part.count("b") for part in fit(A / (B - 0.9), start="a/(b - fit(0.8))").model.poles] == [1]
    monkeypatch.setattr("rayident.fitting.tasks.regression.polish", fail)
    assert fit(A * B).model.train.r2 > 0.999999


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"weights": "w"}, "negative in data row"),
        ({"loss": "relative"}, "data row 1 of the table, where 'y' is 0"),
        ({"balance": "on"}, "for classes"),
        ({"increasing": "a", "decreasing": "*"}, "both"),
        ({"bounds": "3:1"}, "LOW must be below"),
        ({"costs": "sine=2"}, "Did you mean 'sin'"),
        ({"nesting": "sin=0"}, "OUTER:INNER"),
        ({"start": "fit(1)*aa"}, "Did you mean 'a'"),
        ({"start": "fit(a)"}, "starting value"),
        ({"start": "a[t-2]"}, "Widen --lags"),
        ({"start": "log(-a)"}, "undefined"),
    ],
)
def test_refusals(settings, complaint):
    with pytest.raises(rayident.InputError, match=complaint):
        fit(A - A[0], others={"w": NOISE}, **settings)


def test_a_branch_that_no_row_takes_goes_even_from_a_long_formula():
    waves = " + ".join(f"fit(1)*sin(fit({k})*a)" for k in range(1, 8))
    y = 30 * B + by_numpy(waves.replace("fit", ""), {"a": A}) + 0.01 * NOISE
    model = fit(y, start=f"{waves} + fit(30)*min(b, a + 1e6)", evaluations=1, max_size=100).model
    assert "min" not in model.formula and model.train.rmse < 0.011
