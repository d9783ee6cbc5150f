import numpy as np
import pyarrow.parquet
import pytest

import rayident
from tests.support import by_loop

LAW = "0.6*y[t-1] - 0.25*y[t-3] + 0.8*u[t-2] + 0.3*u[t-4]*y[t-1]"
MODEL = rayident.Model(formula="0.2 + 0.7*tanh(y[t-1]) - 0.3*y[t-3]*u[t-1] + mean(u[t-4:t])", target="y")
SEARCH = {"lags": "0:5", "target_lags": "1:4", "seed": 1}


def record(rows=600, noise=0.02, seed=0, law=LAW):
    rng = np.random.default_rng(seed)
    columns = dict(zip("uvy", rng.uniform(-1, 1, (3, rows + 4)), strict=True))
    columns["y"] = by_loop(law, columns, 4) + noise * rng.normal(size=rows + 4)
    return {name: values[4:] for name, values in columns.items()}


@pytest.fixture(scope="module")
def fitted():
    return rayident.fit(record(), "y", test=0.25, evaluations=150_000, **SEARCH)


def test_a_free_run_equals_a_loop_and_ignores_the_later_targets():
    data = record()
    np.testing.assert_allclose(MODEL.predict(data), by_loop(MODEL.formula, data, 4), rtol=1e-12)
    np.testing.assert_array_equal(
        MODEL.predict(data | {"y": np.append(data["y"][:4], np.full(596, 99.0))}), MODEL.predict(data)
    )


@pytest.mark.parametrize("horizon", [1, 2, 7])
def test_steps_ahead_equal_a_loop_from_each_row(horizon):
    data = record(60)
    expected = [by_loop(MODEL.formula, data, t - horizon + 1)[t] for t in range(3 + horizon, 60)]
    np.testing.assert_allclose(MODEL.predict(data, horizon=horizon), [np.nan] * (3 + horizon) + expected, rtol=1e-12)
    assert not np.allclose(MODEL.predict(data, horizon=horizon + 1)[20:], expected[-40:])


def test_without_a_target_it_starts_from_a_given_or_steady_state():
    model, u = rayident.Model(formula="0.5*y[t-1] + 0.25*y[t-2] + u", target="y"), {"u": np.full(3, 2.0)}
    np.testing.assert_allclose(model.predict(u), 8)
    np.testing.assert_allclose(model.predict(u, initial=[4, 0]), [3, 3.5, 4.5])
    with pytest.raises(rayident.InputError, match="needs the measured column"):
        model.predict(u, horizon=1)


def test_a_run_begins_anew_after_a_missing_input():
    data = record(60)
    gappy = data | {"u": np.where(np.arange(60) == 30, np.nan, data["u"])}
    predicted = MODEL.predict(gappy, max_gap=0)
    assert np.flatnonzero(np.isnan(predicted)).tolist() == [0, 1, 2, 3, 31, 32, 33, 34]
    np.testing.assert_allclose(predicted[35:], by_loop(MODEL.formula, data, 35)[35:], rtol=1e-12)


def test_a_difference_equation_is_recovered_with_its_lags(fitted):
    assert sorted(fitted.model.inputs) == ["u[t-2]", "u[t-4]", "y[t-1]", "y[t-3]"] and fitted.model.history == 4
    clean = record(noise=0, seed=5)
    np.testing.assert_allclose(fitted.model.predict(clean)[4:], clean["y"][4:], atol=0.02)


def test_another_one_among_many_columns():
    data = record(law="0.8*y[t-1] - 0.3*y[t-2] + u[t-1]**2 - 0.5*u[t-3]")
    data |= {f"w{k}": np.random.default_rng(k + 9).normal(size=600) for k in range(6)}
    result = rayident.fit(data, "y", evaluations=200_000, select="on", **SEARCH)
    assert sorted(result.model.inputs) == ["u[t-1]", "u[t-3]", "y[t-1]", "y[t-2]"]


def test_the_reported_errors_are_those_of_the_free_run_and_are_labelled(fitted):
    data, errors, rows = record(), fitted.model.test, slice(-fitted.rows.test, None)
    misses = by_loop(fitted.model.formula, data, 4) - data["y"]
    assert (errors.prediction, errors.one_step.prediction) == ("free run", "one step ahead")
    assert errors.rmse == pytest.approx(np.sqrt(np.mean(misses[rows] ** 2)))
    assert fitted.last_value.test.rmse == pytest.approx(np.sqrt(np.mean(np.diff(data["y"])[rows] ** 2)))
    assert fitted.linear.test.rmse > 3 * errors.rmse
    assert fitted.model.score(data).rmse == pytest.approx(np.sqrt(np.nanmean(misses**2)))


@pytest.mark.parametrize(("horizon", "label"), [(1, "one step ahead"), (5, "5 steps ahead")])
def test_a_fit_for_a_horizon(horizon, label):
    model = rayident.fit(record(), "y", horizon=horizon, evaluations=60_000, **SEARCH).model
    assert model.train.prediction == label and model.train.rmse < 0.04
    np.testing.assert_array_equal(model.predict(record()), model.predict(record(), horizon=horizon))


def test_a_slow_process_is_found_in_noise_as_large_as_itself():
    model = rayident.fit(record(2000, 1.3, law="0.9*y[t-1] + u[t-1]"), "y", evaluations=60_000, **SEARCH).model
    clean = record(noise=0, seed=5, law="0.9*y[t-1] + u[t-1]")
    assert model.score(clean).r2 > 0.9


@pytest.mark.parametrize("law", ["y[t-1] + u[t-1]", LAW])
def test_no_model_runs_away_on_inputs_that_it_has_not_met(law):
    data = record(law=law)
    for model in rayident.fit(data, "y", evaluations=20_000, **SEARCH).front:
        outputs = model.predict(data | {"u": data["u"] + 3})[5:]
        assert np.abs(outputs).max() < 10 * np.ptp(data["y"])


def test_a_free_run_is_fitted_to_sparse_targets():
    data = record(3000, law="0.9*y[t-1] + u[t-1]")
    sparse = data | {"y": np.where(np.arange(3000) % 12 == 7, data["y"], np.nan)}
    model = rayident.fit(sparse, "y", lags="0:2", target_lags=1, evaluations=60_000, seed=1).model
    assert np.sqrt(np.mean((model.predict(sparse) - data["y"])[100:] ** 2)) < 0.05


def test_the_history_shows_when_the_process_changed(tmp_path):
    x = np.random.default_rng(0).uniform(1, 2, (2, 4000))
    data = {"a": x[0], "b": x[1], "y": np.where(np.arange(4000) < 2000, 3 * x[0], 3 * x[1])}
    rayident.fit(
        data,
        "y",
        row_order="given",
        validation=0,
        sliding_window="0.25,0.25,0.25",
        evaluations=40_000,
        seed=1,
        out=tmp_path / "r",
    )
    best = [
        text
        for text in pyarrow.parquet.read_table(tmp_path / "r" / "history.parquet")["best_model"].to_pylist()
        if text
    ]
    assert best[:4] == ["3.0*a", "3.0*a", "3.0*b", "3.0*b"]


def test_a_branch_that_only_a_late_stretch_takes_is_kept():
    law, rng = "0.5*y[t-1] + min(u[t-1], 2)", np.random.default_rng(3)
    data = {"u": rng.uniform(-1, 1, 45_000), "y": np.zeros(45_000)}
    data["u"][40_000:] *= 6
    data["y"][1:] = by_loop(law, data, 1)[1:] + 0.01 * rng.normal(size=44_999)
    model = rayident.fit(data, "y", lags="1:1", target_lags="1:1", start=[law], evaluations=100, seed=1).model
    assert model.train.rmse < 0.011
