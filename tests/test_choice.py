"""The model that is handed over must hold on new rows, and say honestly how well."""

import logging

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import rayident
from rayident.data.preparation.folds import cut_folds
from rayident.expression.parsing import parse
from rayident.expression.printing import to_text
from rayident.expression.scales import with_fewer_constants, with_scales
from rayident.expression.tree import freed
from rayident.fitting.ridge import cross_validate, fit_ridge
from rayident.fitting.vote import Vote
from rayident.runs.plan import Plan
from rayident.settings import Settings
from tests.support import by_numpy, process, run, write_csv

BUDGET = {"evaluations": 100_000, "seed": 1}


def table_of(x, y):
    return {f"x{index}": column for index, column in enumerate(x)} | {"y": y}


def dataset_of(data, **settings):
    return Plan.of("fit", data, Settings(target="y", seed=0, **settings)).dataset


def weak_inputs(rows, seed, count=60):
    """Each adds a little, and they are correlated."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(count, rows)) + 0.5 * rng.normal(size=rows)
    return table_of(x, np.random.default_rng(0).normal(size=count) @ x + 4 * rng.normal(size=rows))


def test_every_row_is_left_out_equally_often_and_with_its_copies():
    data = {name: np.tile(column, 2) for name, column in process(160).items()}
    dataset = dataset_of(data)
    folds = cut_folds(dataset.searched, dataset.originals, 16, seed=0)
    by_row = folds.is_left_out[:, np.argsort(dataset.searched.rows)]
    assert len(folds) == 16 and (by_row.sum(axis=0) == 6).all() and len(dataset.train) == 320
    assert (by_row[:, :160] == by_row[:, 160:]).all()
    assert (np.diff(by_row[:, :160].astype(int)) == 1).sum(axis=1).max() <= 12  # in blocks


def test_a_wild_voter_does_not_move_the_vote():
    folds = cut_folds(dataset_of(data := process(noise=0)).searched, None, 8, seed=0)
    fronts = {fold: [parse("2 + 3*a*b + sin(a)")] for fold in range(8)} | {3: [parse("1/(a - 2)")]}
    rows = folds.sample
    np.testing.assert_allclose(Vote(folds, fronts, None).outputs(rows), data["y"][rows.rows])


@pytest.mark.parametrize("count", [20, 250])
def test_the_linear_model_is_ridge_regression(count):
    dataset = dataset_of(data := weak_inputs(200, 1, count))
    rows = dataset.searched
    ridge = cross_validate(cut_folds(rows, None, 8, seed=0), dataset.candidates.variables, None)
    x = np.column_stack([data[f"x{index}"] for index in range(count)])
    expected = Ridge(ridge.penalty).fit(x / x.std(axis=0), data["y"]).predict(x / x.std(axis=0))
    model = rayident.Model(formula=to_text(fit_ridge(ridge, rows, None)))
    np.testing.assert_allclose(model.predict(data), expected, atol=0.02 * ridge.error)


def test_the_luckiest_of_many_useless_candidates_are_no_evidence():
    rng = np.random.default_rng(0)
    dataset = dataset_of(table_of(rng.normal(size=(2000, 100)), y := rng.normal(size=100)))
    assert (
        cross_validate(cut_folds(dataset.searched, None, 8, 0), dataset.candidates.variables, None).error
        > 0.95 * y.std()
    )


def test_many_weak_inputs_get_the_linear_model_which_works_like_any_other(tmp_path):
    data, new = write_csv(tmp_path / "data.csv", weak_inputs(300, 1)), weak_inputs(2000, 2)
    result = rayident.fit(data, "y", out=tmp_path / "run", evaluations=20_000, seed=1)
    assert result.model.formula == result.linear.formula and len(result.model.columns) > 55
    assert result.model.score(new).rmse < 4.7 and result.model in result.front
    assert result.model.validation.rmse == pytest.approx(result.model.score(new).rmse, rel=0.15)
    assert result.linear.formula in run("show", tmp_path / "run").stdout
    module = {}
    exec(run("export", tmp_path / "run", "--pick", "linear", "--to", "python").stdout, module)
    np.testing.assert_allclose(module["predict"](new), by_numpy(result.linear.formula, new))
    assert "Predicted against" in rayident.report(tmp_path / "run")
    assert rayident.fit(data, "y", max_size=30, evaluations=5_000, seed=1).model.size <= 30


def test_the_linear_model_can_be_picked_where_it_has_lost(tmp_path):
    result = rayident.fit(write_csv(tmp_path / "data.csv", process()), "y", out=tmp_path / "run", **BUDGET)
    assert result.pick("linear") == result.linear != result.model
    assert result.linear.formula in run("show", tmp_path / "run").stdout
    assert "Give a size, or linear" in run("show", tmp_path / "run", "--pick", "best").stderr


@pytest.mark.parametrize("seed", [1, 2])
def test_few_noisy_rows_get_a_formula_near_the_truth_and_an_honest_error(seed):
    train, new = process(80, noise=2, seed=seed), process(5000, noise=2, seed=0)
    model = rayident.fit(train, "y", **BUDGET).model
    assert model.score(new).rmse < 2.2 and model.size < 20
    assert model.validation.rmse == pytest.approx(model.score(new).rmse, rel=0.2)


def test_pure_noise_gets_a_constant():
    rng = np.random.default_rng(0)
    assert rayident.fit(table_of(rng.normal(size=(5, 150)), rng.normal(size=150)), "y", **BUDGET).model.size == 1


def test_given_validation_rows_choose_instead_of_folds():
    result = rayident.fit(process(), "y", validation=0.25, evaluations=5_000, seed=1)
    assert (result.rows.validation, result.search.folds) == (100, 0)


def test_errors_that_grow_with_the_value_make_the_loss_relative(caplog):
    rng = np.random.default_rng(0)
    temperature = np.linspace(300, 600, 40)
    rate = 2e9 * np.exp(-8000 / temperature)
    with caplog.at_level(logging.INFO):
        result = rayident.fit({"T": temperature, "y": rate * np.exp(rng.normal(0, 0.03, 40))}, "y", **BUDGET)
    assert result.loss == "relative" and "grow with the value" in caplog.text and result.model.size == 6
    np.testing.assert_allclose(result.model.predict({"T": temperature}), rate, rtol=0.03)
    even = {"x": (x := rng.uniform(1, 10, 200)), "y": x**2 + rng.normal(0, 0.2, 200)}
    assert Plan.of("fit", even, Settings(target="y")).settings.loss == "squared"


def test_a_target_of_many_decades_gets_its_law():
    x = np.random.default_rng(0).uniform(1, 600, 300)
    assert rayident.fit({"x": x, "y": np.exp(x)}, "y", **BUDGET).model.formula == "exp(x)"


def test_wild_rows_are_named_and_do_not_steer(caplog):
    data, clean = process(300), process(300, noise=0)
    data["y"][20::17] += 40 * (-1) ** np.arange(17)
    result = rayident.fit(data, "y", **BUDGET)
    assert result.rows.unused == 17 and "row 21 " in caplog.text and "and 12 more" in caplog.text
    assert result.model.score(clean).rmse < 0.03
    assert len(dataset_of(data, loss="squared").train) == 300


def test_a_heavy_tail_and_a_true_peak_are_not_wild():
    rng = np.random.default_rng(0)
    x = rng.uniform(0.05, 3, (2, 500))
    for y in (x[0] + rng.lognormal(size=500), 1 / (x[0] * x[1])):
        assert len(dataset_of(table_of(x, y)).train) == 500


def test_a_target_that_is_never_negative_is_never_predicted_so():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, (3, 300))
    data, corners = (
        table_of(x, np.maximum(x.sum(axis=0) - 1 + rng.normal(0, 0.3, 300), 0)),
        rng.uniform(0, 0.1, (3, 99)),
    )
    result = rayident.fit(data, "y", evaluations=20_000, seed=1)
    assert all(model.predict(table_of(corners, corners[0])).min() >= 0 for model in (*result.front, result.linear))
    free = rayident.fit(data, "y", evaluations=2_000, seed=1, bounds=":").linear
    assert free.predict(table_of(corners, corners[0])).min() < 0


def test_a_law_is_preferred_to_a_fit_of_a_numerical_derivative():
    time = np.arange(400) * 0.05
    x, v = np.exp(-0.1 * time) * np.sin(time), np.exp(-0.1 * time) * np.cos(time)
    slope = np.gradient(x * v, time)
    model = rayident.fit(
        {"x": x[1:-1], "v": v[1:-1], "y": slope[1:-1] + 1e-3 * np.sin(time[1:-1] ** 1.2)}, "y", **BUDGET
    )
    assert model.model.size <= 20 and model.model.train.r2 > 0.9999


def test_an_approximation_is_not_called_exact():
    x = np.linspace(1, 2, 300)
    result = rayident.fit({"x": x, "y": np.log(x)}, "y", operators="add,mul,div", evaluations=300_000, seed=1)
    assert result.stopped_by == "precision"
    assert rayident.fit({"x": x, "y": 3 / x}, "y", **BUDGET).stopped_by == "exact"


@pytest.mark.parametrize(
    ("clumsy", "size"),
    [("1.38e-35*a*b/(4.547e-13*c)**2", 9), ("3.26e+226*exp(a - 521.57)", 4), ("sqrt(sqrt(a)**1.3333)", 3)],
)
def test_one_constant_where_one_will_do(clumsy, size):
    plain = to_text(with_fewer_constants(parse(clumsy)))
    np.testing.assert_allclose(by_numpy(plain, process()), by_numpy(clumsy, process()), rtol=1e-9)
    assert rayident.Model(formula=plain).size == size


def test_a_scale_stands_for_a_huge_factor():
    clumsy = "8380000000000.0*b*a**(-5.7)"
    plain = to_text(with_scales(freed(parse(clumsy))))
    np.testing.assert_allclose(by_numpy(plain, process()), by_numpy(clumsy, process()))
    assert plain.startswith("b*(a/185.0") and to_text(parse(clumsy)).startswith("8.38e+12*")


def test_a_single_event_is_not_taken_for_a_law():
    x = np.random.default_rng(1).uniform(1, 3, (2, 60))
    model = rayident.fit(table_of(x, 1.0 * (np.arange(60) == 7)), "y", task="regression", **BUDGET).model
    assert model.validation.rmse > 0.1


def test_inputs_that_a_quick_fit_leaves_out_are_not_taken_for_relative_noise():
    x = np.random.default_rng(0).lognormal(0, 1, (20, 300))
    data = table_of(x, x[0] * np.prod(x[1:] ** 0.02, axis=0))
    assert Plan.of("fit", data, Settings(target="y")).settings.loss == "squared"


@pytest.mark.parametrize("seed", [2, 9])
def test_a_law_that_the_folds_have_missed_is_not_judged_by_their_error(seed):
    rng = np.random.default_rng(0)
    temperature = np.linspace(290, 600, 40)
    rate = 3e11 * np.exp(-9800 / temperature) * (1 + 0.03 * rng.normal(size=40))
    model = rayident.fit({"T": temperature, "k": rate}, "k", evaluations=20_000, seed=seed).model
    assert model.predict({"T": [300.0, 550.0]}) == pytest.approx(3e11 * np.exp(-9800 / np.array([300, 550])), rel=0.1)
    assert model.validation.relative_rmse < 0.3
