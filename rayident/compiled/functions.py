"""Elementary functions on `Lanes`: polynomials within 4 ulp for float32, and for float64 `double` or the C library."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from rayident.compiled import double
from rayident.compiled.lanes import FLOAT32, FLOAT64, Lanes, fma, if_any, libm, where

LARGEST_FAST_ANGLE = 100_000.0  # beyond it three float32 parts of pi are too few, and the C library takes over
_LN2 = math.log(2)


class _Precision(NamedTuple):
    mantissa_bits: int
    bias: int
    exp_degree: int
    log_degree: int

    @property
    def rounder(self) -> float:
        """Adding this to a number rounds it to an integer, which then stands in the low bits of the sum."""
        return 1.5 * 2.0**self.mantissa_bits


# The float64 polynomials only serve the float32 power, and are as long as that needs.
_PRECISIONS = {FLOAT32: _Precision(23, 127, 4, 7), FLOAT64: _Precision(52, 1023, 5, 12)}


def _polynomial(x: Lanes, function: Callable[[Any], Any], degree: int, low: float, high: float) -> Lanes:
    """The polynomial that meets `function` at the Chebyshev points of low..high, by Horner's rule."""
    fitted = Chebyshev.interpolate(function, degree, domain=[low, high]).convert(kind=Polynomial)
    leading, *rest = (float(coefficient) for coefficient in fitted.coef[::-1])
    return functools.reduce(lambda result, coefficient: fma(result, x, coefficient), rest, x.full(leading))


def _odd_series(x: Lanes, function: Callable[[Any], Any], degree: int, limit: float) -> Lanes:
    """An odd function with slope 1 at zero, for |x| up to `limit`."""
    square = x * x
    tail = _polynomial(square, lambda s: (function(np.sqrt(s)) / np.sqrt(s) - 1) / s, degree, 0, limit**2)
    return fma(tail * square, x, x)


def _minus_multiple(x: Lanes, count: Lanes, unit: float, parts: int, unit_rounding: float = 0.0) -> Lanes:
    """x - count*unit, with `unit` split into parts that float32 holds exactly."""
    for _ in range(parts):
        part = float(np.float32(unit + unit_rounding))
        x, unit = fma(count, -part, x), unit - part
    return x


def _power_of_two(exponent: Lanes, precision: _Precision) -> Lanes:
    return ((exponent + precision.bias) << precision.mantissa_bits).from_bits()


def _split_exp(x: Lanes) -> tuple[Lanes, Lanes]:
    """The integer n and the small fraction f with exp(x) = 2**n * (1 + f)."""
    precision = _PRECISIONS[x.element]
    shifted = fma(x, 1 / _LN2, precision.rounder)
    rest = _minus_multiple(x, shifted - precision.rounder, _LN2, parts=2)
    # The interval is lopsided so that no interpolation point is zero.
    tail = _polynomial(rest, lambda r: (np.expm1(r) - r) / r**2, precision.exp_degree, -0.35, 0.36)
    return shifted.bits() - x.full(precision.rounder).bits(), fma(tail, rest * rest, rest)


def _clip(x: Lanes, low: float, high: float) -> Lanes:
    """NaN stays NaN."""
    x = where(x < low, low, x)
    return where(x > high, high, x)


def _exp(x: Lanes) -> Lanes:
    precision = _PRECISIONS[x.element]
    exponent, fraction = _split_exp(_clip(x, -105.0, 90.0))
    half = exponent >> 1  # two factors reach the subnormal numbers and infinity
    first = _power_of_two(half, precision)
    return fma(fraction, first, first) * _power_of_two(exponent - half, precision)


def _log(x: Lanes, is_rough: bool = True) -> Lanes:
    precision = _PRECISIONS[x.element]
    subnormal = x < 2.0 ** (1 - precision.bias)
    bits = where(subnormal, x * 2.0**precision.mantissa_bits, x).bits()
    exponent = (bits - x.full(math.sqrt(0.5)).bits()) >> precision.mantissa_bits
    f = (bits - (exponent << precision.mantissa_bits)).from_bits() - 1.0
    count = (exponent + x.full(precision.rounder).bits()).from_bits() - precision.rounder
    count = where(subnormal, count - precision.mantissa_bits, count)
    if is_rough:
        ends = math.sqrt(0.5) - 1, math.sqrt(2) - 1
        near = fma(_polynomial(f, lambda f: (np.log1p(f) - f) / f**2, precision.log_degree, *ends), f * f, f)
    else:
        near = double.log1p_near_zero(f)
    result = where(x < math.inf, fma(count, _LN2, near), x)
    return where(x <= 0.0, where(x < 0.0, math.nan, x.full(-math.inf)), result)


def _flip_sign(x: Lanes, odd: Lanes) -> Lanes:
    return (x.bits() ^ (odd << 31)).from_bits()


def _sine(x: Lanes, phase: float) -> Lanes:
    """sin(x + phase*pi)."""
    rounder = _PRECISIONS[FLOAT32].rounder
    shifted = (fma(x, 1 / math.pi, phase) + rounder) if phase else fma(x, 1 / math.pi, rounder)
    rest = _minus_multiple(x, shifted - rounder - phase, math.pi, parts=3, unit_rounding=math.sin(math.pi))
    return _flip_sign(_odd_series(rest, np.sin, 3, 1.59), shifted.bits())


def _trigonometric(name: str, x: Lanes, fast: Lanes) -> Lanes:
    return if_any((abs(x) > LARGEST_FAST_ANGLE) & (abs(x) < math.inf), fast, lambda: libm(name, x))


def _in_float32(function: Callable[..., Lanes]) -> Callable[..., Lanes]:
    """For float64, use the function of the same name in `double`, or else the C library's."""

    @functools.wraps(function)
    def by_precision(*arguments: Lanes) -> Lanes:
        in_double = getattr(double, function.__name__, functools.partial(libm, function.__name__))
        return (function if arguments[0].is_single else in_double)(*arguments)

    return by_precision


def rough_exp2(x: Lanes) -> Lanes:
    """2**x to four digits, for float32 from -125 to 125."""
    precision = _PRECISIONS[FLOAT32]
    shifted = x + precision.rounder
    fraction = _polynomial(x - (shifted - precision.rounder), np.exp2, 3, -0.5, 0.5)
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


@_in_float32
def exp(x: Lanes) -> Lanes:
    return _exp(x)


def log(x: Lanes) -> Lanes:
    return _log(x, is_rough=x.is_single)


@_in_float32
def pow(base: Lanes, exponent: Lanes) -> Lanes:
    # The logarithm's error is multiplied by the exponent, so it needs more digits than float32 has.
    magnitude = _exp(exponent.to(FLOAT64) * _log(abs(base).to(FLOAT64))).to(FLOAT32)
    magnitude = where(
        exponent.equals(0.0) | base.equals(1.0) | (base.equals(-1.0) & (abs(exponent) > 0.0)), 1.0, magnitude
    )
    whole = exponent.intrinsic("floor").equals(exponent)
    half = exponent * 0.5
    signed = where(whole & (half.intrinsic("floor") < half), magnitude.intrinsic("copysign", base), magnitude)
    return where((base < 0.0) & (base > -math.inf) & ~whole, math.nan, signed)


@_in_float32
def tanh(x: Lanes) -> Lanes:
    exponent, fraction = _split_exp(_clip(abs(x) * 2.0, 0.0, 20.0))
    scale = _power_of_two(exponent, _PRECISIONS[FLOAT32])
    grown = fma(fraction, scale, scale - 1.0)
    return (grown / (grown + 2.0)).intrinsic("copysign", x)


@_in_float32
def sin(x: Lanes) -> Lanes:
    return _trigonometric("sin", x, _sine(abs(x), 0.0) * x.full(1.0).intrinsic("copysign", x))


@_in_float32
def cos(x: Lanes) -> Lanes:
    return _trigonometric("cos", x, _sine(x, 0.5))


@_in_float32
def tan(x: Lanes) -> Lanes:
    rounder = _PRECISIONS[FLOAT32].rounder
    shifted = fma(abs(x), 2 / math.pi, rounder)
    rest = _minus_multiple(abs(x), shifted - rounder, math.pi / 2, parts=3, unit_rounding=math.sin(math.pi) / 2)
    near = _odd_series(rest, np.tan, 6, 0.8)
    result = where((shifted.bits() & 1).equals(0), near, -1.0 / near)
    return _trigonometric("tan", x, result * x.full(1.0).intrinsic("copysign", x))


def _angle(opposite: Lanes, adjacent: Lanes) -> Lanes:
    """The angle of a right triangle with these sides, neither of them negative."""
    steep = opposite > adjacent
    small = _odd_series(where(steep, adjacent, opposite) / where(steep, opposite, adjacent), np.arctan, 8, 1.0)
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
