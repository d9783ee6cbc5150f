"""The coefficients and constants of a classifier, by the logistic loss."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from rayident.data.table.sample import Sample
from rayident.data.table.statistics import RowWeights, indicators, root_mean_square, roots_of, spread
from rayident.errors import InputError
from rayident.expression.evaluation import evaluate
from rayident.expression.simplifying import Product, weighted_sum
from rayident.expression.tree import Tree
from rayident.fitting.constants import free_places, free_values, respond, with_values
from rayident.fitting.linear import Basis, Coefficients, Matrix, shorten
from rayident.model.links import log_probabilities

Singles = NDArray[np.float32]  # twice as quick, and a logit needs no more digits

_TOLERANCE_OF_LOGITS = 0.003  # a coefficient keeps the digits that move one by more
RIDGE = 0.01  # keeps the coefficients finite when the classes can be separated
_ITERATIONS = {"maxiter": 150, "ftol": 1e-6}  # more only sharpen borders that are sharp already
_STEPS_OF_A_PASS, _MOST_PASSES = 12, 5  # each pass begins with the curvature of the place that it has reached
_SETTLED = 1e-4  # the share of the loss that a further step would gain
_LONGEST_STEP = 4  # of a logit; Newton's own is endless for a row that is surely wrong
_LEAST_LOGIT = -30  # below the largest; arithmetic on much smaller probabilities would turn slow
_FARTHEST = 1e6  # spreads from the mean; a wilder value says no more about the class


class Design:
    """Standardised terms behind a row of ones."""

    def __init__(self, values: Matrix) -> None:
        """`values` is (term, row)."""
        self._means = values.mean(axis=1)
        self._spreads = np.where(np.ptp(values, axis=1) > 0, spread(values), np.inf)
        self.values = self.of(values)

    def of(self, values: Matrix) -> Singles:
        """The same terms on other rows. Where one is undefined, it counts as its mean."""
        design = np.ones((1 + len(values), values.shape[1]), np.float32)
        with np.errstate(all="ignore"):
            design[1:] = ((values - self._means[:, None]) / self._spreads[:, None]).clip(-_FARTHEST, _FARTHEST)
        design[np.isnan(design)] = 0
        return design

    def trees(self, factors: Matrix, terms: Sequence[Product]) -> list[Tree]:
        """A formula for each class. Only differences count, so the one with the fewest terms has no intercept."""
        intercepts = factors[:, 0] - factors[np.count_nonzero(factors, axis=1).argmin(), 0]
        trees = []
        for intercept, own in zip(intercepts, factors[:, 1:], strict=True):
            used = np.flatnonzero(own)
            slopes = [*map(shorten, own[used] / self._spreads[used], _TOLERANCE_OF_LOGITS / self._spreads[used])]
            offset = shorten(intercept - np.dot(slopes, self._means[used]), _TOLERANCE_OF_LOGITS)
            trees.append(weighted_sum(offset, slopes, [terms[place] for place in used.tolist()]))
        return trees


class Fit(NamedTuple):
    factors: Matrix  # (class, row of the design)
    shares: Singles  # the probabilities, as (class, row)
    loss: float  # summed over the rows


def class_counts(target: NDArray[Any], classes: int, weights: RowWeights) -> Singles:
    """How much each row counts for each class, as (class, row). A row counts 1 on average."""
    return (indicators(target, classes, all_of_them=True) * roots_of(weights, len(target)) ** 2).astype(np.float32)


def log_losses(logs: NDArray[Any], counts: Singles) -> Matrix:
    """Of each row, times its weight."""
    return -np.einsum("kr,kr->r", logs, counts).astype(float)


def fit_at(factors: Matrix, design: Singles, counts: Singles) -> Fit:
    logits = factors.astype(np.float32) @ design
    logits -= logits.max(axis=0)
    own = log_losses(logits, counts)
    shares = np.exp(np.maximum(logits, _LEAST_LOGIT, out=logits), out=logits)
    totals = shares.sum(axis=0)
    shares *= 1 / totals
    return Fit(factors, shares, float((own + np.log(totals) * counts.sum(axis=0)).sum()))


def newton_step(shares: Singles, counts: Singles) -> tuple[Singles, Singles]:
    """How many rows each logit lacks, and its curvature. Their ratio is the step that it should take."""
    expected = shares * counts.sum(axis=0)
    excess = counts - expected
    return excess, np.maximum(expected * (1 - shares), np.abs(excess) / _LONGEST_STEP)


def from_the_shares(counts: Singles, columns: int) -> Matrix:
    """The factors of the model that knows only how common each class is."""
    factors = np.zeros((len(counts), columns))
    factors[:, 0] = np.log(counts.sum(axis=1) + RIDGE)
    return factors - factors.max(axis=0)


def minimise(design: Singles, counts: Singles, start: Matrix, is_free: NDArray[np.bool_], ridge: float) -> Fit:
    """The logistic loss, plus a ridge on all factors but the intercepts. Its cost is linear in the classes."""
    ridges, factors = np.append(RIDGE / 100, np.full(len(design) - 1, ridge)), start.copy()
    for _ in range(_MOST_PASSES):
        factors, is_settled = _descend(design, counts, factors, is_free, ridges)
        if is_settled:
            break
    return fit_at(factors, design, counts)


def whitener(columns: Singles, weights: Singles, ridges: Matrix | float) -> Matrix:
    """The mixtures of the columns, as (mixture, column), along which the loss has a curvature of 1."""
    hessian = ((columns * weights) @ columns.T).astype(float)
    hessian += np.diag(ridges + 1e-6 * hessian.diagonal())  # the second makes up for rounding in single precision
    variances, directions = np.linalg.eigh(hessian)
    return (directions / np.sqrt(np.maximum(variances, np.min(ridges)))).T


def _descend(
    design: Singles, counts: Singles, start: Matrix, is_free: NDArray[np.bool_], ridges: Matrix
) -> tuple[Matrix, bool]:
    """Some steps of L-BFGS, in mixtures that undo each class's own curvature. True if no more are needed."""
    weights, widest = counts.sum(axis=0), int(is_free.sum(axis=1).max())
    is_taken = np.arange(widest) < is_free.sum(axis=1, keepdims=True)  # the free factors of each class, padded
    mixings = np.zeros((len(start), widest, widest))
    shares = fit_at(start, design, counts).shares
    bends = shares * (1 - shares) * weights
    for mixing, free, bend in zip(mixings, is_free, bends, strict=True):
        if count := free.sum():
            mixing[:count, :count] = whitener(design[free], bend, ridges[free])

    weighted, observed = (design * weights).T, counts @ design.T

    def moved(steps: Matrix) -> Matrix:
        factors = start.copy()
        factors[is_free] += (steps.reshape(len(start), 1, widest) @ mixings)[:, 0][is_taken]
        return factors

    def loss(steps: Matrix) -> tuple[float, Matrix]:
        factors, slopes = moved(steps), np.zeros(is_taken.shape)
        fit = fit_at(factors, design, counts)
        slopes[is_taken] = (fit.shares @ weighted - observed + ridges * factors)[is_free]
        return fit.loss + (ridges * factors**2).sum() / 2, (mixings @ slopes[..., None]).ravel()

    options = {"maxiter": _STEPS_OF_A_PASS, "ftol": _SETTLED}
    found = minimize(loss, np.zeros(is_taken.size), jac=True, method="L-BFGS-B", options=options)
    return moved(found.x), found.nit < _STEPS_OF_A_PASS


def fit_logistic(basis: Basis, target: NDArray[Any], classes: int, sureness: float = 1.0) -> Coefficients:
    """One formula for each class, with all terms. `sureness` is a factor on all of them."""
    counts = class_counts(target, classes, basis.weights)
    design = np.vstack([np.ones(len(target)), basis.values]).astype(np.float32)
    start = from_the_shares(counts, len(design))
    found = sureness * minimise(design, counts, start, np.ones(start.shape, bool), RIDGE).factors
    found -= found[start[:, 0].argmax()].copy()  # only differences count, so the commonest class gets the formula 0
    return basis.coefficients(found[:, 0], found[:, 1:], _TOLERANCE_OF_LOGITS)


class _Logit:
    """One class's formula. A step moves a mixture of its constants, and all steps have unrelated effects of size 1."""

    def __init__(self, tree: Tree, train: Sample) -> None:
        self._response, self._places, self._start = respond(tree, train), free_places(tree), free_values(tree)
        self._mixing = _whitening(self._response.slopes(self._places))
        self.count = len(self._start)
        self._plane: tuple[Matrix, Matrix] | None = None
        outputs, slopes = self.at(np.zeros(self.count))
        if np.array_equal(self.at(np.ones(self.count))[1], slopes):  # then it need not be evaluated again
            self._plane = outputs, slopes

    def constants(self, steps: Matrix) -> Matrix:
        return self._start + self._mixing @ steps

    def at(self, steps: Matrix) -> tuple[Matrix, Matrix]:
        """Its values, and their slopes as (step, row)."""
        if self._plane:
            return self._plane[0] + steps @ self._plane[1], self._plane[1]
        self._response.nodes["value"][self._places] = self.constants(steps)
        return self._response.outputs(), self._mixing.T @ self._response.slopes(self._places)


def refit_logistic(trees: Sequence[Tree], train: Sample) -> list[Tree]:
    """Their free constants, with a ridge towards the old ones. Its cost is linear in the classes."""
    weights = roots_of(train.weights, len(train)) ** 2
    counts = indicators(train.target, len(trees), all_of_them=True) * weights

    def loss(steps: Matrix) -> tuple[float, Matrix]:
        outputs, slopes = zip(*map(_Logit.at, logits, np.split(steps, cuts)), strict=True)
        logs = log_probabilities(np.array(outputs))
        gradient = np.concatenate([*map(np.matmul, slopes, np.exp(logs) * weights - counts)])
        return RIDGE * (steps @ steps) / 2 - np.vdot(logs, counts), gradient + RIDGE * steps

    if not np.isfinite(evaluate(trees, train, len(train))).all():
        raise InputError("A formula is undefined on some of these rows. Leave them out with --where.")
    with np.errstate(all="ignore"), threadpool_limits(1, "blas"):  # threads only slow such small matrices down
        logits = [_Logit(tree, train) for tree in trees]
        *cuts, count = np.cumsum([logit.count for logit in logits])
        steps = minimize(loss, np.zeros(count), jac=True, method="L-BFGS-B", options=_ITERATIONS).x
    return [
        with_values(*pair) for pair in zip(trees, map(_Logit.constants, logits, np.split(steps, cuts)), strict=True)
    ]


def _whitening(slopes: Matrix) -> Matrix:
    """`slopes` is (constant, row). Mixtures without any effect become zero."""
    if not len(slopes):
        return np.zeros((0, 0))
    sizes = root_mean_square(slopes)
    scaled = slopes / np.where(sizes, sizes, 1)[:, None]
    variances, directions = np.linalg.eigh(scaled @ scaled.T / slopes.shape[1])
    return directions / np.sqrt(np.where(variances > 1e-12, variances, np.inf)) / np.where(sizes, sizes, 1)[:, None]
