"""The linear model of a free run, against SciPy's filters."""

import numpy as np
import pytest
from scipy.signal import lfilter

import rayident

LAGS = {"lags": "0:4", "target_lags": "1:4", "evaluations": 5_000, "seed": 1}
PLANT = [0, 0, 0.05, 0.03], [1, -1.7, 0.78]


def record(rows, noise, seed):
    rng = np.random.default_rng(seed)
    u = np.repeat(rng.normal(size=rows // 5), 5)
    return {"u": u, "y": 20 + lfilter(*PLANT, u) + noise * rng.normal(size=rows)}


def test_noise_on_the_output_does_not_bias_it():
    """A fit one step ahead takes the noisy lags for the state, and misses this resonance."""
    result, new = rayident.fit(record(2000, 0.3, seed=0), "y", **LAGS), record(1000, 0, seed=1)
    for model in (result.linear, result.model):
        assert np.sqrt(np.mean((model.predict(new) - new["y"])[10:] ** 2)) < 0.06


def test_it_begins_anew_in_each_recording():
    first, second = record(300, 0, seed=0), record(300, 0, seed=1)
    second = {name: values[50:] for name, values in second.items()}
    linear, new = rayident.fit([first, second], "y", **LAGS).linear, record(500, 0, seed=2)
    assert linear.predict(new)[10:] == pytest.approx(new["y"][10:], abs=1e-4)


def test_a_plant_that_is_clearly_not_linear_gets_a_formula():
    u = np.random.default_rng(0).uniform(-2, 2, 1000)
    result = rayident.fit({"u": u, "y": lfilter([0, 1], [1, -0.6], u**2)}, "y", **LAGS | {"evaluations": 40_000})
    assert result.model.train.rmse < 0.05 * result.linear.train.rmse
