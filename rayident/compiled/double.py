"""Elementary functions on `Lanes` of float64, by their series. They are within a few ulp of the C library's."""

import functools
import math
from collections.abc import Iterable

from rayident.compiled.lanes import Lanes, fma, if_any, libm, where

_ROUNDER = 1.5 * 2.0**52  # adding it rounds a number to an integer, which then stands in the low bits
_LN2 = (math.log(2), 2.3190468138462996e-17)  # and what float64 leaves of it
_PI = (math.pi, 1.2246467991473532e-16, -2.9947698097183397e-33)
_LARGEST_FAST_ANGLE = 1e6


def _series(x: Lanes, coefficients: Iterable[float]) -> Lanes:
    """From the constant one on."""
    *lower, highest = coefficients
    return functools.reduce(lambda result, coefficient: fma(result, x, coefficient), reversed(lower), x.full(highest))


def _minus_multiple(x: Lanes, count: Lanes, unit: Iterable[float]) -> Lanes:
    return functools.reduce(lambda rest, part: fma(count, -part, rest), unit, x)


def _split_exp(x: Lanes) -> tuple[Lanes, Lanes]:
    """The integer n and the small fraction f with exp(x) = 2**n * (1 + f)."""
    x = where(x < -750.0, -750.0, where(x > 750.0, 750.0, x))
    shifted = fma(x, 1 / _LN2[0], _ROUNDER)
    rest = _minus_multiple(x, shifted - _ROUNDER, _LN2)
    tail = _series(rest, (1 / math.factorial(k) for k in range(2, 14)))
    return shifted.bits() - x.full(_ROUNDER).bits(), fma(tail, rest * rest, rest)


def _power_of_two(exponent: Lanes) -> Lanes:
    return ((exponent + 1023) << 52).from_bits()


def exp(x: Lanes) -> Lanes:
    exponent, fraction = _split_exp(x)
    first = _power_of_two(half := exponent >> 1)  # two factors reach the subnormal numbers and infinity
    return fma(fraction, first, first) * _power_of_two(exponent - half)


def tanh(x: Lanes) -> Lanes:
    exponent, fraction = _split_exp(where(abs(x) > 40.0, 80.0, abs(x) * 2.0))
    grown = fma(fraction, scale := _power_of_two(exponent), scale - 1.0)
    return (grown / (grown + 2.0)).intrinsic("copysign", x)


def log1p_near_zero(f: Lanes) -> Lanes:
    ratio = f / (f + 2.0)
    return fma(ratio * ratio * ratio, _series(ratio * ratio, (2 / k for k in range(3, 23, 2))), ratio * 2.0)


def _sine(name: str, x: Lanes, phase: float) -> Lanes:
    """sin(x + phase*pi)."""
    shifted = fma(x, 1 / math.pi, phase) + _ROUNDER
    rest = _minus_multiple(x, shifted - _ROUNDER - phase, _PI)
    tail = _series(rest * rest, ((-1) ** k / math.factorial(2 * k + 1) for k in range(1, 11)))
    fast = (fma(tail * rest * rest, rest, rest).bits() ^ (shifted.bits() << 63)).from_bits()
    return if_any(abs(x) > _LARGEST_FAST_ANGLE, fast, lambda: libm(name, x))


def sin(x: Lanes) -> Lanes:
    return _sine("sin", x, 0.0)


def cos(x: Lanes) -> Lanes:
    return _sine("cos", x, 0.5)
