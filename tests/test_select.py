import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.special import ndtr

import rayident
from rayident.runs.plan import Plan
from rayident.settings import Settings
from tests.support import by_numpy, run, write_csv

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 1000))
NOISE = RNG.normal(size=1000)
BITS = (X[:30] > 0) * 1.0
SLOW = lfilter([0.14], [1, -0.99], RNG.normal(size=(101, 1500)))[:, 500:]
SORTED = np.vstack([np.linspace(0, 5, 40), X[:3, :40]])


def table(x, y):
    return {f"x{index}": column for index, column in enumerate(x)} | {"y": y}


def select(x, y, **settings):
    return rayident.select(table(x, y), "y", **{"seed": 1} | settings).selection


def numbers(names):
    return [int(name[1:]) for name in names]


CASES = {
    "products": (X, X[0] * X[1] + X[2] * X[3] + 0.3 * NOISE, 4),
    "three at once": (X, X[0] * X[1] * X[2] + 0.2 * NOISE, 3),
    "waves": (X, np.cos(12 * (ndtr(X[0]) - ndtr(X[1]))) + 0.2 * NOISE, 2),
    "a weak input": (X, np.sin(2 * X[0]) + X[1] + 0.03 * X[2] + 0.1 * NOISE, 3),
    "decoys": (np.vstack([X[:2], X[:2] + 0.3 * X[2:4], X[4:]]), np.tanh(X[0]) * X[1] + 0.1 * NOISE, 2),
    "heavy tails": (np.exp(2 * X), np.exp(2 * X[0] - 2 * X[1]), 2),
    "extreme units": (X * 1e-150 + 1e-145, 1e150 * (X[0] + NOISE), 1),
    "repeated rows": (np.tile(X[:, :300], 3), np.tile((X[0] + NOISE)[:300], 3), 1),
    "classes": (X, np.array(list("abcd"))[(X[0] > 0) + 2 * (X[1] * X[2] > 0)], 3),
    "parity": (BITS, BITS[:3].sum(axis=0) % 2 > 0, 3),
    "slow inputs": (SLOW[:-1], SLOW[0] + SLOW[1] * SLOW[2] + 0.2 * NOISE, 3),
    "sorted by an input": (SORTED, np.sin(SORTED[0]) + 0.1 * NOISE[:40], 1),
    "sorted by class": (X[:, X[0].argsort()], np.sort(X[0]) > 0, 1),
    "noise": (X, NOISE, 0),
    "wild noise": (X, NOISE / X[-1, ::-1], 0),
    "unrelated slow signals": (SLOW[:-1], SLOW[-1], 0),
    "rare flags and a rare class": (X > 1.9, NOISE > 1.9, 0),
    "only the spread": (X, X[0] * NOISE, 0),
}


@pytest.mark.parametrize("case", CASES)
def test_exactly_the_true_inputs(case):
    x, y, count = CASES[case]
    assert numbers(select(x, y).inputs) == list(range(count))


def test_the_surface_alone_finds_clusters():
    y = np.sin(3 * X[0]) * np.sin(3 * X[1]) + 0.1 * NOISE
    assert numbers(select(X[:6], y, trend=False).inputs) == [0, 1]


def test_the_errors_and_the_stand_in():
    selection = select(np.vstack([X[:20], 2 * X[0] + 1]), 2 * X[0] + X[1] + NOISE, test=0.3)
    assert (selection.inputs, selection.stand_ins) == (["x0", "x1"], {"x0": ["x20"]})
    assert [each.inputs for each in selection.alternatives] == [["x1", "x20"]]
    assert [each.inputs for each in selection.by_size[:3]] == [[], ["x0"], ["x0", "x1"]]
    assert selection.error_without == pytest.approx({"x0": 5 / 6, "x1": 2 / 6}, abs=0.06)
    assert (selection.error, selection.test_error) == pytest.approx((1 / 6, 1 / 6), abs=0.04)


def test_require_and_max_inputs():
    y = 3 * X[0] + 2 * X[1] + X[2] + 0.1 * NOISE
    for candidates in (6, 40):
        assert numbers(select(X[:candidates], y, require="x5").inputs) == [0, 1, 2, 5]
        assert numbers(select(X[:candidates], y, require="x5", max_inputs=3).inputs) == [0, 1, 5]


def test_lags_do_not_count_as_columns():
    y = lfilter([0, 0, 1, 0, -1], [1, -0.6], X[0]) + lfilter([1], [1, -0.6], 0.1 * NOISE)
    lags = {"lags": "0:6", "target_lags": "1:4"}
    assert select(X[:3], y, max_inputs=2, **lags).inputs == ["x0[t-2]", "x0[t-4]", "y[t-1]"]
    assert select(X[:3], y, require="x0,x1[t-3]", **lags).inputs == ["x0[t-2]", "x0[t-4]", "x1[t-3]", "y[t-1]"]


def test_a_small_budget_reports_how_many_pairs_it_covered():
    x = np.random.default_rng(1).normal(size=(1200, 200))
    assert select(x, x[0] + 0.1 * NOISE[:200], evaluations=50).pair_coverage < 0.1
    assert select(x, x[0] + 0.1 * NOISE[:200]).pair_coverage == 1


def test_fit_selects_by_itself_and_is_blind_to_the_rows_that_judge_it():
    data, options = table(X, X[0] * X[1] + 0.1 * NOISE), {"evaluations": 20_000, "seed": 1, "test": 0.2}
    result = rayident.fit(data, "y", **options)
    assert result.selection.inputs == sorted(result.model.inputs) == ["x0", "x1"]
    assert result.search.evaluations == 20_000 and result.model.test.r2 > 0.98

    planned = Plan.of("fit", data, Settings(target="y", **options)).dataset
    changed = {name: column.copy() for name, column in data.items()}
    for column in changed.values():
        column[planned.validation.rows] *= -2
        column[planned.test.rows] += 1
    blind = rayident.fit(changed, "y", **options).selection
    assert blind.model_dump(exclude={"test_error"}) == result.selection.model_dump(exclude={"test_error"})


def test_fit_answers_a_constant_when_no_input_matters():
    result = rayident.fit(table(X, NOISE), "y", evaluations=5000, seed=1)
    assert result.selection.inputs == result.model.inputs == [] and result.model.size == 1


def test_a_formula_with_lags_predicts_within_each_recording():
    def recording(u):
        return {"flow rate": u, "y": np.append([0, 0], 3 * u[:-2]) + u}

    model = rayident.fit([recording(X[0]), recording(X[1])], "y", lags="0:3", evaluations=20_000, seed=1).model
    assert sorted(model.inputs) == ["flow rate", "flow rate[t-2]"] and model.train.max_error < 1e-9
    predicted = model.predict([recording(X[2]), recording(X[3])]).reshape(2, -1)
    assert np.isnan(predicted[:, :2]).all()
    printed = model.formula.replace("col('flow rate')[t-2]", "earlier")
    np.testing.assert_allclose(predicted[1, 2:], by_numpy(printed, {"flow rate": X[3, 2:], "earlier": X[3, :-2]}))


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"lags": "0:600"}, r"120,200 candidates from 200 columns, and the limit is 100,000"),
        ({"lags": "1000", "inputs": "x0"}, "lags alone take 1,000"),
        ({"lags": "5:2"}, "first lag"),
        ({"target_lags": "0:2"}, "start at 1"),
        ({"require": "x0", "exclude": "x0"}, "excluded"),
        ({"require": "x0,x1", "max_inputs": 1}, "2 columns, but --max-inputs is 1"),
        ({"criterion": "paper"}, "is 0 in some rows"),
    ],
)
def test_refusals(settings, complaint):
    with pytest.raises(rayident.InputError, match=complaint):
        select(X, np.round(10 * NOISE), **settings)


def test_the_gas_furnace(public_data):
    found = rayident.select(public_data / "papers/gas_furnace.csv", "y", lags="0:10", target_lags="1:10", seed=1)
    assert "y[t-1]" in found.selection.inputs and len(found.selection.inputs) <= 5


def test_all_relevant_inputs_include_the_redundant_ones(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 800))
    x[3], x[4] = x[0] + 0.5 * x[3], x[1] + 0.5 * x[4]  # the second only acts in a product
    data = {f"x{index}": column for index, column in enumerate(x)} | {
        "y": x[0] + x[1] * x[2] + 0.3 * rng.normal(size=800)
    }
    arguments = ["select", write_csv(tmp_path / "data.csv", data), "-t", "y", "--engine", "threads", "--seed", 1]
    printed = run(*arguments, "--all-relevant", "--out", tmp_path / "run").stdout
    selection = rayident.load(tmp_path / "run").selection
    assert sorted(selection.inputs) == ["x0", "x1", "x2", "x3", "x4"] and selection.smallest == ["x0", "x1", "x2"]
    assert selection.chosen_in_folds == dict.fromkeys(selection.smallest, 1) and "All 5 relevant" in printed


def test_twins_share_the_folds():
    rng = np.random.default_rng(3)
    cause = rng.normal(size=300)
    data = {name: cause + 0.02 * rng.normal(size=300) for name in "ab"} | {"y": cause + rng.normal(size=300)}
    shares = rayident.select(data, "y", seed=1).selection.chosen_in_folds
    assert shares.keys() == {"a", "b"} and sum(shares.values()) == 1


def test_a_strong_input_of_a_slow_plant_is_not_lost(public_data):
    plant = public_data / "plant"
    options = {"target_file": plant / "debutanizer_lab.csv", "lags": "0:6h", "test": 0.4, "evaluations": 100}
    for seed in (1, 3):
        assert "u5" in rayident.select(plant / "debutanizer_log.csv", "y", seed=seed, **options).selection.columns
