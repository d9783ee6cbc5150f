"""Power laws, exponentials and Arrhenius laws, which least squares on the logarithm finds without a search."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from rayident.data.table.sample import Sample
from rayident.data.table.statistics import spread
from rayident.expression.evaluation import evaluate
from rayident.expression.simplifying import Product, weighted_sum
from rayident.expression.tree import Call, Free, Tree, Variable, call, freed
from rayident.fitting.linear import Basis, Matrix

_MOST_FACTORS = 6  # more would hardly be a law
_ROWS_FOR_A_FACTOR = 3
_EXACT = 1e-9


def log_linear_formulas(inputs: Sequence[Variable], sample: Sample) -> list[Tree]:
    """With ever more factors x**a, exp(b*x) or exp(c/x), by forward selection. The target must have one sign."""
    forms: list[Tree] = [form for name in inputs for form in (call("log", name), name, call("div", 1.0, name))]
    values, target = evaluate(forms, sample, len(sample)), np.log(np.abs(sample.target))
    usable = np.flatnonzero(np.isfinite(values).all(axis=1)).tolist()

    def error_of(places: list[int]) -> float:
        return float(spread(Basis(values[places]).least_squares(target[None])[1][0]))

    formulas = []
    chosen: list[int] = []
    while usable and len(chosen) < min(_MOST_FACTORS, len(sample) // _ROWS_FOR_A_FACTOR):
        error, best = min((error_of([*chosen, place]), place) for place in usable)
        chosen.append(best)
        usable.remove(best)
        formulas.append(_formula([forms[place] for place in chosen], values[chosen], sample.target))
        if error < _EXACT:
            break
    return formulas


def _formula(forms: list[Tree], values: Matrix, target: Matrix) -> Tree:
    basis, logarithm = Basis(values), np.log(np.abs(target))[None]
    (intercept,), (slopes,) = basis.coefficients(logarithm.mean(axis=1), basis.least_squares(logarithm)[0], 0.0)
    with np.errstate(over="ignore"):
        factors: list[Tree] = [Free(np.sign(target[0]) * np.exp(intercept))]
    exponent: dict[Product, float] = {}
    for form, slope in zip(forms, slopes.tolist(), strict=True):
        if not isinstance(form, Call):
            exponent[Product((form,), ())] = slope
        elif form.operator.name == "div":
            exponent[Product((), form.arguments[1:])] = slope
        else:
            factors.append(call("pow", form.arguments[0], Free(slope)))
    if exponent:
        factors.append(call("exp", freed(weighted_sum(0.0, [*exponent.values()], [*exponent]))))
    return reduce(lambda left, right: call("mul", left, right), factors)
