"""Operon's search, in the two set-ups that did best in trials."""

import time

import numpy as np
from pyoperon.sklearn import SymbolicRegressor

import rayident
from benchmarks.common import Outcome, inputs_of, unexplained

SETUPS = {
    "wide": {"allowed_symbols": "add,sub,mul,aq,exp,logabs,sqrtabs,tanh,constant,variable", "optimizer_iterations": 1},
    "rational": {"allowed_symbols": "add,mul,aq,constant,variable", "optimizer_iterations": 5, "population_size": 500},
}
_FUNCTIONS = {name: getattr(np, name) for name in ("exp", "log", "sqrt", "tanh", "abs")}


def run_operon(setup, target, train, test, seconds, seed):
    started = time.perf_counter()
    x, y = inputs_of(train, target), train[target].to_numpy()
    means, spreads = x.mean(axis=0), np.where(x.std(axis=0) > 0, x.std(axis=0), 1)
    regressor = SymbolicRegressor(
        **SETUPS[setup],
        objectives=["r2", "length"],
        model_selection_criterion="bayesian_information_criterion",
        max_time=seconds,
        generations=10**8,
        max_evaluations=10**12,
        n_threads=1,
        random_state=seed,
    ).fit((x - means) / spreads, (y - y.mean()) / y.std())
    spent = time.perf_counter() - started
    names = [f"x{index}" for index in range(x.shape[1])]
    formula = regressor.get_model_string(regressor.model_, 17, names).replace("^", "**")

    def error_on(table):
        columns = dict(zip(names, ((inputs_of(table, target) - means) / spreads).T, strict=True))
        with np.errstate(all="ignore"):
            return unexplained(eval(formula, _FUNCTIONS | columns) * y.std() + y.mean(), table[target].to_numpy())

    return Outcome(error_on(train), error_on(test), rayident.Model(formula=formula).size, seconds, spent)
