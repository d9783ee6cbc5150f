import gc
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import rayident
from examples.reactor import readings
from rayident.data.table.table import Table
from rayident.model.streaming import predicted_blocks
from rayident.problems.formulas.problem import FormulaProblem
from tests.support import QUICK, by_numpy, process, write_csv


def renamed(names):
    return dict(zip([*names, "y"], process().values(), strict=True))


def rescaled(**changes):
    return {name: changes.get(name, lambda x: x)(values) for name, values in process().items()}


AWKWARD = {
    "keywords": renamed(["E", "lambda", "t"]),
    "functions": renamed(["exp", "flow rate (%)", "pi"]),
    "huge": rescaled(a=lambda x: x * 1e20, b=lambda x: x * 1e20, y=lambda x: x * 1e20),
    "tiny": rescaled(a=lambda x: x * 1e-20, b=lambda x: x * 1e-20, y=lambda x: x * 1e-20),
    "both": rescaled(a=lambda x: x * 1e20, b=lambda x: x * 1e-20),
    "offset": rescaled(a=lambda x: x + 1e9, y=lambda x: x + 1e9),
}


@pytest.mark.parametrize("columns", AWKWARD.values(), ids=AWKWARD)
def test_the_printed_formula_is_the_model(columns):
    result = rayident.fit(columns, "y", test=0.25, evaluations=60_000, seed=1)
    measured = columns["y"][300:]
    for model in [*result.front, result.linear]:
        expected = by_numpy(model.formula, columns)
        np.testing.assert_allclose(model.predict(columns), expected, rtol=1e-11)
        assert model.test.rmse == pytest.approx(np.sqrt(np.mean((expected[300:] - measured) ** 2)), rel=1e-6, abs=0)
        assert model.size <= 100
    assert result.model.test.r2 > 0.9998


def test_an_exact_law_ends_the_search_and_reads_well():
    columns = process()
    result = rayident.fit(columns | {"y": 1.5 + 2 * columns["a"] / columns["b"]}, "y", time_limit="10m", seed=1)
    assert (result.stopped_by, result.model.formula) == ("exact", "1.5 + 2.0*a/b")


def test_without_a_budget_pressure_ends_the_search():
    result = rayident.fit(process(60), "y", population=20, seed=1)
    assert (result.stopped_by, result.rows.validation, result.search.folds) == ("pressure", 0, 16)
    assert set(result.model.inputs) == {"a", "b"}


@pytest.mark.parametrize("settings", [{}, {"islands": 300}])
def test_a_tiny_time_limit_still_gives_a_model(settings):
    result = rayident.fit(process(3000), "y", time_limit="1ms", seed=1, **settings)
    assert result.stopped_by == "time" and result.model.train.r2 > 0.5


def test_changing_the_test_rows_does_not_change_the_model():
    columns = process(3000)
    changed = {name: np.append(values[:2400], 1e12 * values[2400:] - 7) for name, values in columns.items()}
    first, second = (rayident.fit(table, "y", test=0.2, **QUICK) for table in (columns, changed))
    assert [model.formula for model in first.front] == [model.formula for model in second.front]
    assert first.model.formula == second.model.formula and first.model.test != second.model.test


@pytest.mark.parametrize("labels", [[True, False], ["worn", "=ok", "broken"], [10, 20, 30, 40, 50]])
def test_classification_with_the_users_labels(labels):
    columns = process(1500)
    product = columns["a"] * columns["b"]
    columns["y"] = np.array(labels)[np.digitize(product, np.quantile(product, np.arange(1, len(labels)) / len(labels)))]
    model = rayident.fit(columns, "y", task="classification", test=0.2, **QUICK).model
    largest = np.argmax([by_numpy(text, columns) for text in model.formula.values()], axis=0)
    assert list(map(str, model.predict(columns))) == [list(model.formula)[index] for index in largest]
    assert model.test.accuracy == np.mean((model.predict(columns) == columns["y"])[1200:]) > 0.93


def test_the_front_is_ordered_and_can_be_picked_from():
    result = rayident.fit(readings(), "product", evaluations=150_000, seed=1)
    sizes = [model.size for model in result.front]
    assert sizes == sorted(set(sizes)) and sizes[0] == 1
    assert result.pick(12).size == max(size for size in sizes if size <= 12)
    assert set(result.model.inputs) == {"feed", "temperature", "pressure"}
    assert result.model.validation.rmse < 0.15 < result.linear.validation.rmse


def test_the_library_is_light_and_writes_nothing(tmp_path):
    program = (
        "import sys, rayident; assert not {'ray', 'numba'} & set(sys.modules)\n"
        "rayident.fit({'x': range(20), 'y': range(20)}, 'y', evaluations=100); assert 'ray' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("scenario", range(1, 6))
def test_the_papers_scenarios_run(public_data, scenario):
    config = Path(__file__).parent.parent / f"examples/sliding-window-paper/scenario-{scenario}.toml"
    result = rayident.fit(public_data / "papers/thyroid.csv", config=config, **QUICK)
    assert (result.rows.train, result.rows.test) == (5760, 1440)
    assert result.model.size <= 60 and result.model.test.accuracy > 0.931


def test_polishing_keeps_a_branch_that_only_rows_outside_its_sample_take():
    rng = np.random.default_rng(3)
    x = rng.uniform(-1, 1, 60_000)
    x[[1, 2, 3, 5]] += 50  # of the first six rows, polishing takes 0 and 4
    data = {"x": x, "y": 3 * np.minimum(x, 2) + 0.01 * rng.normal(size=len(x))}
    options = {"validation": 0, "row_order": "given", "search_rows": 60_000, "evaluations": 100, "seed": 1}
    assert rayident.fit(data, "y", start=["3*min(x, 2)"], **options).model.train.rmse < 0.011


def test_a_short_run_breeds_on_a_sample_and_reports_all_rows():
    data, sizes = process(60_000), set()
    result = rayident.fit(data, "y", validation=0, watch=lambda progress: sizes.add(progress.rows), laws=False, **QUICK)
    misses = by_numpy(result.model.formula, data) - data["y"]
    assert sizes == {10_000} and result.model.train.rmse == pytest.approx(np.sqrt(np.mean(misses**2)))
    assert result.model.train.rmse < 0.06


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_a_rare_event_gets_more_rows(task):
    x, sizes = np.random.default_rng(0).random(30_000), set()
    data = {"x": x, "y": (x > 0.9995).astype(int)}
    rayident.fit(
        data, "y", task=task, validation=0, watch=lambda progress: sizes.add(progress.rows), laws=False, **QUICK
    )
    assert sizes == {30_000}


def test_a_table_is_freed_without_the_garbage_collector(tmp_path):
    path, model = write_csv(tmp_path / "data.csv", process()), rayident.Model(formula="a*b", target="y")
    rayident.fit(path, "y", evaluations=500)  # loading the kernels leaves cycles
    gc.collect()
    gc.disable()
    try:
        before = sum(type(each) in (Table, FormulaProblem) for each in gc.get_objects())
        rayident.fit(path, "y", inputs="a,b", evaluations=500, seed=1)
        model.score(path)
        list(predicted_blocks(model, path, ["c"], False, (), {}))
        assert sum(type(each) in (Table, FormulaProblem) for each in gc.get_objects()) == before
    finally:
        gc.enable()


def test_a_sample_meets_every_step_of_a_cycle():
    step = np.tile([1.0, 2.0, 3.0, 4.0], 10_000)
    data = {"step": step, "y": step**2 + 0.01 * np.random.default_rng(0).normal(size=len(step))}
    assert rayident.fit(data, "y", validation=0, row_order="given", **QUICK).model.train.rmse < 0.011
