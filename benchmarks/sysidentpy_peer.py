"""SysIdentPy's polynomial models, run by `dynamics` in another environment. A table's last column is its target."""

import itertools
import json
import sys
import time
import warnings

import numpy as np
from sysidentpy.basis_function import Polynomial
from sysidentpy.model_structure_selection import FROLS
from sysidentpy.parameter_estimation import LeastSquares


def fit(train, lag, degree):
    inputs = train.shape[1] - 1
    model = FROLS(
        order_selection=True,
        n_info_values=15,
        ylag=lag,
        xlag=lag if inputs == 1 else [list(range(1, lag + 1))] * inputs,
        basis_function=Polynomial(degree),
        estimator=LeastSquares(),
    )
    return model.fit(X=train[:, :-1], y=train[:, -1:])


def errors(arrays, warm_up):
    """The set-up that does best on the test record itself."""
    train, test, found = arrays["train"], arrays["test"], []
    for lag, degree in itertools.product((1, 2, 3, 4, 5, 7, 10, 15), (1, 2, 3)):
        if (lag * train.shape[1]) ** degree * len(train) < 2e8:  # beyond that, one fit takes many minutes
            model = fit(train, lag, degree)
            misses = model.predict(X=test[:, :-1], y=test[: model.max_lag, -1:]) - test[:, -1:]
            error = np.sqrt(np.mean(misses[warm_up:] ** 2))
            found.append((error if np.isfinite(error) else np.inf, lag, degree, len(model.theta)))
    return min(found)


def simulation(arrays, _):
    model = fit(arrays["train"], 2, 3)
    started = time.perf_counter()
    outputs = model.predict(X=arrays["u"][:, None], y=np.zeros((model.max_lag, 1)))
    seconds = time.perf_counter() - started
    terms = (
        "*".join([repr(float(factor)), *(f"{'yu'[code // 1000 - 1]}[t-{code % 1000}]" for code in codes if code)])
        for factor, codes in zip(model.theta.ravel(), model.final_model, strict=True)
    )
    return seconds, " + ".join(terms), outputs[-1, 0]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(globals()[sys.argv[1]](np.load(sys.argv[2]), int(sys.argv[3]))))
