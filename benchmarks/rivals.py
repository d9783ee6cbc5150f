"""The plain regressors that a formula should be measured against."""

import numpy as np
from lightgbm import LGBMRegressor
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.common import Outcome, inputs_of, unexplained

RIVALS = {
    "ridge": lambda seed: make_pipeline(StandardScaler(), RidgeCV(np.logspace(-3, 4, 29))),
    "LightGBM": lambda seed: LGBMRegressor(n_jobs=1, random_state=seed, verbose=-1),
    "extra trees": lambda seed: ExtraTreesRegressor(random_state=seed),
}


def run_rival(name, target, train, test, seed):
    regressor = RIVALS[name](seed).fit(inputs_of(train, target), train[target].to_numpy())
    errors = (
        unexplained(regressor.predict(inputs_of(rows, target)), rows[target].to_numpy()) for rows in (train, test)
    )
    return Outcome(*errors, 0, 0, 0)
