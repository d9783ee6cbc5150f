import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from rayident.sklearn import InputSelector, SymbolicClassifier, SymbolicRegressor
from tests.support import by_numpy, process

FRAME = pd.DataFrame(process()).rename(columns={"a": "flow rate"})
X, Y = FRAME.drop(columns="y"), FRAME["y"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [SymbolicRegressor, SymbolicClassifier, InputSelector])
def test_the_checks_of_scikit_learn(kind):
    by_chance = {"check_sample_weight_equivalence_on_dense_data": "repeated rows make other folds and other children"}
    outcomes = check_estimator(kind(evaluations=500, workers=1), on_fail=None, expected_failed_checks=by_chance)
    assert len(outcomes) > 40
    assert {each["check_name"]: repr(each["exception"]) for each in outcomes if each["status"] == "failed"} == {}


def test_names_and_text_columns_reach_the_formula_and_survive_pickling():
    graded = X.assign(grade=np.where(X["c"] > 2, "A", "B"))
    regressor = SymbolicRegressor(evaluations=5000, seed=1, settings={"max_terms": 3}).fit(graded, Y)
    restored = pickle.loads(pickle.dumps(regressor))
    assert "col('flow rate')" in restored.model_.formula and [*restored.feature_names_in_] == [*graded]
    columns = {name: values.to_numpy() for name, values in graded.items()}
    np.testing.assert_allclose(restored.predict(graded), by_numpy(regressor.model_.formula, columns))


def test_a_pipeline_in_a_parallel_grid_search():
    steps = InputSelector(seed=1).set_output(transform="pandas"), SymbolicRegressor(evaluations=3000, seed=1)
    search = GridSearchCV(make_pipeline(*steps), {"symbolicregressor__max_size": [5, 20]}, cv=2, n_jobs=2).fit(X, Y)
    assert search.best_params_ == {"symbolicregressor__max_size": 20} and search.best_score_ > 0.99
    assert [*search.best_estimator_[0].get_feature_names_out()] == ["flow rate", "b"]
