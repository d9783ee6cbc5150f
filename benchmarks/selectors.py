"""The selectors under test. Each returns a set of candidates. mRMR and LightGBM are told how many to keep."""

import functools
import time
import warnings

import numpy as np

import rayident


def by_rayident(problem, seed, classes=False, **settings):
    task = "classification" if classes else "regression"
    result = rayident.select(problem.columns(), "y", seed=seed, task=task, **{"workers": 1} | settings)
    return {int(name[1:]) for name in result.selection.inputs}


def by_boruta(problem, seed, classes=False):
    """With the forest that its authors advise."""
    from boruta import BorutaPy
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    forest = (RandomForestClassifier if classes else RandomForestRegressor)(max_depth=5, max_features="sqrt")
    selector = BorutaPy(forest, n_estimators="auto", random_state=seed).fit(problem.x.T, problem.y)
    return set(np.flatnonzero(selector.support_).tolist())


def by_mrmr(problem, seed, classes=False):
    import mrmr
    import pandas as pd

    rank = mrmr.mrmr_classif if classes else mrmr.mrmr_regression
    return set(rank(pd.DataFrame(problem.x.T), pd.Series(problem.y), len(problem.true), n_jobs=1, show_progress=False))


def by_lightgbm(problem, seed, classes=False):
    import lightgbm

    kind = lightgbm.LGBMClassifier if classes else lightgbm.LGBMRegressor
    model = kind(n_jobs=1, importance_type="gain", random_state=seed, verbose=-1).fit(problem.x.T, problem.y)
    return set(np.argsort(-model.feature_importances_)[: len(problem.true)].tolist())


SELECTORS = {"rayident": by_rayident, "Boruta": by_boruta, "mRMR": by_mrmr, "LightGBM": by_lightgbm}
VARIANTS = {"rayident without the trend": functools.partial(by_rayident, trend=False)}


def timed(name, problem, seed, **options):
    with warnings.catch_warnings(action="ignore"):
        started = time.perf_counter()
        return (SELECTORS | VARIANTS)[name](problem, seed, **options), time.perf_counter() - started


def warm_up():
    """Load every library and kernel before anything is timed."""
    from benchmarks.families import generate

    for name in SELECTORS:
        timed(name, generate("friedman", 60, 9, 0.1, 0), 0)
