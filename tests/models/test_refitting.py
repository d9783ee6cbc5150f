import numpy as np
import pandas as pd
import pytest

from rayident import InputError, Model
from tests.support import by_loop, by_numpy, process

DATA = process()
MODEL = Model(formula="1 + 2*a*b + sin(1.1*a)", target="y")


def test_the_offset_and_the_coefficients_are_those_of_least_squares():
    a, b, y = (DATA[name][:320] for name in "aby")
    offset = MODEL.refit(DATA, constants="offset")
    assert offset.constants == [(1, pytest.approx(np.mean(y - 2 * a * b - np.sin(1.1 * a))))]
    linear = MODEL.refit(DATA)
    expected = np.linalg.lstsq(np.column_stack([a**0, a * b, np.sin(1.1 * a)]), y)[0]
    np.testing.assert_allclose(linear.constants, np.column_stack([[1, 2, 1], expected]), rtol=1e-6)
    for model in (linear.model, linear.before):
        assert model.test.mae == pytest.approx(np.abs(by_numpy(model.formula, DATA) - DATA["y"])[320:].mean())


def test_all_constants_or_the_marked_ones():
    np.testing.assert_allclose(np.array(MODEL.refit(DATA, constants="all").constants)[:, 1], [2, 3, 1, 1], atol=0.03)
    typed = Model(formula="2 + fit(2.9)*a*b + sin(fit(0.9)*a)").refit(DATA, "y")
    np.testing.assert_allclose(typed.constants, [(2.9, 3), (0.9, 1)], atol=0.01)
    with pytest.raises(InputError, match="undefined"):
        Model(formula="log(a - 2)").refit(DATA, "y")


def test_a_free_run_is_refitted_without_the_bias_of_one_step():
    rng = np.random.default_rng(0)
    data = {"u": rng.normal(size=3000), "y": np.zeros(3000)}
    data["y"] = np.nan_to_num(by_loop("0.9*y[t-1] + u[t-1]", data, 1)) + rng.normal(size=3000)
    refitted = Model(formula="0.5*y[t-1] + 0.7*u[t-1]", target="y").refit(data)
    np.testing.assert_allclose(np.array(refitted.constants)[:, 1], [0, 0.9, 1], atol=0.02)


def test_a_classifier_follows_its_border():
    model = Model(formula={"cold": "0.0", "hot": "-20.0 + 10.0*a"}, labels=["cold", "hot"], target="y")
    refitted = model.refit(DATA | {"y": np.where(DATA["a"] > 2.4, "hot", "cold")}, constants="offset")
    assert refitted.before.test.accuracy < 0.95 and refitted.model.test.accuracy > 0.98


def test_renaming_and_errors_by_month_and_by_column():
    frame = pd.DataFrame(DATA).assign(when=pd.date_range("2030-01-01", periods=400, freq="4h"), line=["x", "z"] * 200)
    residuals = pd.Series(by_numpy(MODEL.formula, DATA) - DATA["y"])
    renamed, frame = MODEL.renamed({"a": "new a", "y": "Y2"}), frame.rename(columns={"a": "new a", "y": "Y2"})
    for by, groups in [("month", frame["when"].dt.strftime("%Y-%m")), ("line", frame["line"])]:
        biases = {key: errors.bias for key, errors in renamed.score_by(frame, by).items()}
        assert biases == pytest.approx(residuals.groupby(groups).mean().to_dict() | {"": residuals.mean()})
