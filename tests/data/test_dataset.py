import numpy as np
import pytest

from rayident import InputError
from rayident.data.preparation.prepare import prepare
from rayident.problems.formulas.least_squares import LeastSquares
from rayident.problems.formulas.table import build_search_table
from rayident.problems.matrix import as_matrix
from rayident.settings import Settings
from tests.support import process, write_csv

SORTED_CLASSES = process(300) | {"y": np.repeat(["ok", "worn", "broken"], [200, 90, 10])}


def prepared(columns, **settings):
    return prepare(columns, Settings(**{"target": "y", "seed": 0} | settings)).dataset


@pytest.mark.parametrize("split", ["last", "random"])
def test_the_parts_are_disjoint_and_hold_all_rows(split):
    data = prepared(process(1000), test=0.25, split=split, folds=0)
    assert (len(data.train), len(data.validation), len(data.test)) == (600, 150, 250)
    assert sorted([*data.train.rows, *data.validation.rows, *data.test.rows]) == list(range(1000))
    assert (data.test.rows[0] == 750) == (split == "last")


def test_validation_comes_in_several_blocks():
    assert 5 <= np.count_nonzero(np.diff(prepared(process(1000), folds=0).validation.rows) > 1) <= 14


def test_every_part_holds_every_class():
    data = prepared(SORTED_CLASSES, test=0.2, split="random", search_rows=100, folds=0)
    for part in (data.train, data.validation, data.test, data.searched):
        assert set(part.target) == {0, 1, 2}


def test_a_test_file_needs_only_the_columns_in_use(tmp_path):
    held_out = process(30, seed=1)
    del held_out["c"]
    data = prepared(process(200), exclude="c", test=write_csv(tmp_path / "test.csv", held_out))
    np.testing.assert_array_equal(data.test["a"], held_out["a"])


def test_constant_inputs_are_judged_on_the_training_rows():
    assert prepared(process(200) | {"c": np.arange(200) >= 160}, test=0.2).candidates.variables == ["a", "b"]


@pytest.mark.parametrize(
    ("columns", "settings", "complaint"),
    [
        (process(), {"target": None}, "The columns are 'a', 'b', 'c', 'y'"),
        (process(), {"target": "yy"}, "Did you mean 'y'"),
        (process(), {"inputs": ["a", "y"]}, "cannot also be"),
        (process(), {"exclude": "*"}, "No input is left"),
        (process(), {"task": "classification"}, "400 different labels"),
        (process(9), {}, "too few rows"),
        (process(12), {"test": 0.5}, "too few rows"),
        (process() | {"y": np.full(400, 0.1)}, {}, "constant"),
        (process() | {"y": np.arange(400) % 3}, {}, "--task"),
        (SORTED_CLASSES, {"test": 0.2}, "'broken' is missing from the training rows. Give --split random"),
        (SORTED_CLASSES, {"test": 0.02}, "'ok' is missing from the test rows"),
    ],
)
def test_bad_data_is_refused(columns, settings, complaint):
    with pytest.raises(InputError, match=complaint):
        prepared(columns, **settings)


def test_the_search_table_is_viewed_without_a_copy():
    data = prepared(process(200))
    table = build_search_table(LeastSquares(data.candidates.variables, data.searched, data.searched.targets))
    matrix = as_matrix(table.arrow)
    assert matrix.ctypes.data == table.arrow["columns"].chunk(0).buffers()[-1].address
    np.testing.assert_array_equal(matrix[1, : table.rows], data.searched["b"].astype(np.float32))
