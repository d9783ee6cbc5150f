"""The numbers with which `functions` reaches each precision. They are only worked out when a kernel is compiled."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

Terms = Sequence[float]  # a polynomial's coefficients from the constant on, or the parts of a number

LARGEST_FAST_ANGLE = 100_000.0  # beyond it three float32 parts of pi are too few, and the C library takes over


class Precision(NamedTuple):
    bits: int
    mantissa_bits: int
    ln2: Terms
    pi: Terms
    exp_limits: tuple[float, float]  # beyond which it is 0 or infinite
    tanh_limit: float  # beyond which it is 1
    exp_tail: Terms  # (exp(x) - 1 - x)/x**2
    log_tail: Terms  # (log(1 + x) - x)/x**2; none where a polynomial would be too long
    sine_tail: Terms

    @property
    def bias(self) -> int:
        return (1 << (self.bits - self.mantissa_bits - 2)) - 1

    @property
    def rounder(self) -> float:
        """Adding this to a number rounds it to an integer, which then stands in the low bits of the sum."""
        return 1.5 * 2.0**self.mantissa_bits


def single(exp_degree: int = 4, log_degree: int = 7) -> Precision:
    return Precision(
        bits=32,
        mantissa_bits=23,
        ln2=_in_single_parts(math.log(2), 2),
        pi=_in_single_parts(math.pi, 3, rounding=math.sin(math.pi)),
        exp_limits=(-105.0, 90.0),
        tanh_limit=10.0,
        # The interval is lopsided so that no interpolation point is zero.
        exp_tail=fitted(lambda x: (np.expm1(x) - x) / x**2, exp_degree, -0.35, 0.36),
        log_tail=fitted(lambda x: (np.log1p(x) - x) / x**2, log_degree, math.sqrt(0.5) - 1, math.sqrt(2) - 1),
        sine_tail=odd_tail(np.sin, 3, 1.59),
    )


def widened() -> Precision:
    """Float64 with just the digits that a float32 power needs."""
    return single(5, 12)._replace(bits=64, mantissa_bits=52)


def double() -> Precision:
    return Precision(
        bits=64,
        mantissa_bits=52,
        ln2=(math.log(2), 2.3190468138462996e-17),
        pi=(math.pi, 1.2246467991473532e-16, -2.9947698097183397e-33),
        exp_limits=(-750.0, 750.0),
        tanh_limit=40.0,
        exp_tail=[1 / math.factorial(k) for k in range(2, 14)],
        log_tail=(),
        sine_tail=[(-1) ** k / math.factorial(2 * k + 1) for k in range(1, 11)],
    )


def fitted(function: Callable[[Any], Any], degree: int, low: float, high: float) -> Terms:
    """The polynomial that meets `function` at the Chebyshev points of low..high."""
    return [*map(float, Chebyshev.interpolate(function, degree, domain=[low, high]).convert(kind=Polynomial).coef)]


def odd_tail(function: Callable[[Any], Any], degree: int, limit: float) -> Terms:
    """(function(x) - x)/x**3 in powers of x**2, for |x| up to `limit`."""
    return fitted(lambda square: (function(np.sqrt(square)) / np.sqrt(square) - 1) / square, degree, 0, limit**2)


def _in_single_parts(number: float, count: int, rounding: float = 0.0) -> Terms:
    """`rounding` is what float64 has left of the number."""
    parts = []
    for _ in range(count):
        parts.append(float(np.float32(number + rounding)))
        number -= parts[-1]
    return parts
