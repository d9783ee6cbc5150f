"""Elementary functions on `Lanes` of float32 and float64, within a few ulp."""

import functools
import math
from collections.abc import Callable

import numpy as np

from rayident.compiled import precisions
from rayident.compiled.lanes import FLOAT32, FLOAT64, Lanes, fma, if_any, libm, where
from rayident.compiled.precisions import LARGEST_FAST_ANGLE, Precision, Terms, fitted, odd_tail


def _precision_of(x: Lanes) -> Precision:
    return precisions.single() if x.is_single else precisions.double()


def _polynomial(x: Lanes, coefficients: Terms) -> Lanes:
    *lower, highest = coefficients
    return functools.reduce(lambda result, coefficient: fma(result, x, coefficient), reversed(lower), x.full(highest))


def _odd_series(x: Lanes, tail: Terms) -> Lanes:
    square = x * x
    return fma(_polynomial(square, tail) * square, x, x)


def _minus_multiple(x: Lanes, count: Lanes, unit: Terms) -> Lanes:
    return functools.reduce(lambda rest, part: fma(count, -part, rest), unit, x)


def _power_of_two(exponent: Lanes, precision: Precision) -> Lanes:
    return ((exponent + precision.bias) << precision.mantissa_bits).from_bits()


def _split_exp(x: Lanes, precision: Precision) -> tuple[Lanes, Lanes]:
    """The integer n and the small fraction f with exp(x) = 2**n * (1 + f)."""
    shifted = fma(x, 1 / math.log(2), precision.rounder)
    rest = _minus_multiple(x, shifted - precision.rounder, precision.ln2)
    tail = _polynomial(rest, precision.exp_tail)
    return shifted.bits() - x.full(precision.rounder).bits(), fma(tail, rest * rest, rest)


def _clip(x: Lanes, low: float, high: float) -> Lanes:
    """NaN stays NaN."""
    x = where(x < low, low, x)
    return where(x > high, high, x)


def _exp(x: Lanes, precision: Precision) -> Lanes:
    exponent, fraction = _split_exp(_clip(x, *precision.exp_limits), precision)
    half = exponent >> 1  # two factors reach the subnormal numbers and infinity
    first = _power_of_two(half, precision)
    return fma(fraction, first, first) * _power_of_two(exponent - half, precision)


def _log(x: Lanes, precision: Precision) -> Lanes:
    subnormal = x < 2.0 ** (1 - precision.bias)
    bits = where(subnormal, x * 2.0**precision.mantissa_bits, x).bits()
    exponent = (bits - x.full(math.sqrt(0.5)).bits()) >> precision.mantissa_bits
    f = (bits - (exponent << precision.mantissa_bits)).from_bits() - 1.0
    count = (exponent + x.full(precision.rounder).bits()).from_bits() - precision.rounder
    count = where(subnormal, count - precision.mantissa_bits, count)
    if precision.log_tail:
        near = fma(_polynomial(f, precision.log_tail), f * f, f)
    else:  # twice the inverse tanh of f/(f + 2)
        near = _odd_series(f / (f + 2.0), [1 / k for k in range(3, 23, 2)]) * 2.0
    result = where(x < math.inf, fma(count, math.log(2), near), x)
    return where(x <= 0.0, where(x < 0.0, math.nan, x.full(-math.inf)), result)


def _sine(x: Lanes, phase: float) -> Lanes:
    """sin(x + phase*pi)."""
    precision = _precision_of(x)
    shifted = (fma(x, 1 / math.pi, phase) + precision.rounder) if phase else fma(x, 1 / math.pi, precision.rounder)
    near = _odd_series(_minus_multiple(x, shifted - precision.rounder - phase, precision.pi), precision.sine_tail)
    return (near.bits() ^ (shifted.bits() << precision.bits - 1)).from_bits()


def _trigonometric(name: str, x: Lanes, fast: Lanes) -> Lanes:
    return if_any((abs(x) > LARGEST_FAST_ANGLE) & (abs(x) < math.inf), fast, lambda: libm(name, x))


def _in_float32(function: Callable[..., Lanes]) -> Callable[..., Lanes]:
    """For float64, use the C library's function of the same name."""

    @functools.wraps(function)
    def by_precision(*arguments: Lanes) -> Lanes:
        return function(*arguments) if arguments[0].is_single else libm(function.__name__, *arguments)

    return by_precision


def rough_exp2(x: Lanes) -> Lanes:
    """2**x to four digits, for float32 from -125 to 125."""
    precision = precisions.single()
    shifted = x + precision.rounder
    fraction = _polynomial(x - (shifted - precision.rounder), fitted(np.exp2, 3, -0.5, 0.5))
    return (fraction.bits() + (shifted.bits() << precision.mantissa_bits)).from_bits()


def one_if(mask: Lanes, like: Lanes) -> Lanes:
    return where(mask, like.full(1.0), 0.0)


def minimum(a: Lanes, b: Lanes) -> Lanes:
    """NaN if either is, as in NumPy."""
    return where(a.equals(a), where(a < b, a, b), a)


def maximum(a: Lanes, b: Lanes) -> Lanes:
    return where(a.equals(a), where(a > b, a, b), a)


def sqrt(x: Lanes) -> Lanes:
    return x.intrinsic("sqrt")


def exp(x: Lanes) -> Lanes:
    return _exp(x, _precision_of(x))


def log(x: Lanes) -> Lanes:
    return _log(x, _precision_of(x))


@_in_float32
def pow(base: Lanes, exponent: Lanes) -> Lanes:
    # The logarithm's error is multiplied by the exponent, so it needs more digits than float32 has.
    widened = precisions.widened()
    magnitude = _exp(exponent.to(FLOAT64) * _log(abs(base).to(FLOAT64), widened), widened).to(FLOAT32)
    magnitude = where(
        exponent.equals(0.0) | base.equals(1.0) | (base.equals(-1.0) & (abs(exponent) > 0.0)), 1.0, magnitude
    )
    whole = exponent.intrinsic("floor").equals(exponent)
    half = exponent * 0.5
    signed = where(whole & (half.intrinsic("floor") < half), magnitude.intrinsic("copysign", base), magnitude)
    return where((base < 0.0) & (base > -math.inf) & ~whole, math.nan, signed)


def tanh(x: Lanes) -> Lanes:
    precision = _precision_of(x)
    exponent, fraction = _split_exp(_clip(abs(x) * 2.0, 0.0, 2 * precision.tanh_limit), precision)
    scale = _power_of_two(exponent, precision)
    grown = fma(fraction, scale, scale - 1.0)
    return (grown / (grown + 2.0)).intrinsic("copysign", x)


def sin(x: Lanes) -> Lanes:
    return _trigonometric("sin", x, _sine(abs(x), 0.0) * x.full(1.0).intrinsic("copysign", x))


def cos(x: Lanes) -> Lanes:
    return _trigonometric("cos", x, _sine(x, 0.5))


@_in_float32
def tan(x: Lanes) -> Lanes:
    precision = precisions.single()
    shifted = fma(abs(x), 2 / math.pi, precision.rounder)
    rest = _minus_multiple(abs(x), shifted - precision.rounder, [part / 2 for part in precision.pi])
    near = _odd_series(rest, odd_tail(np.tan, 6, 0.8))
    result = where((shifted.bits() & 1).equals(0), near, -1.0 / near)
    return _trigonometric("tan", x, result * x.full(1.0).intrinsic("copysign", x))


def _angle(opposite: Lanes, adjacent: Lanes) -> Lanes:
    """The angle of a right triangle with these sides, neither of them negative."""
    steep = opposite > adjacent
    small = _odd_series(
        where(steep, adjacent, opposite) / where(steep, opposite, adjacent), odd_tail(np.arctan, 8, 1.0)
    )
    return where(steep, math.pi / 2 - small, small)


@_in_float32
def atan(x: Lanes) -> Lanes:
    return _angle(abs(x), x.full(1.0)).intrinsic("copysign", x)


@_in_float32
def asin(x: Lanes) -> Lanes:
    return _angle(abs(x), sqrt(fma(-x, x, 1.0))).intrinsic("copysign", x)


@_in_float32
def acos(x: Lanes) -> Lanes:
    angle = _angle(sqrt(fma(-x, x, 1.0)), abs(x))
    return where(x < 0.0, math.pi - angle, angle)
