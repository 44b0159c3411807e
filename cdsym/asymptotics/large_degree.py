"""p_n of the classical weights at one huge degree, in balls, without the degrees below it.

The confluent Christoffel–Darboux formula needs P_n, P_{n+1} and their slopes. They come from
Hahn's expansion inside the interval, or from the terms that matter in a hypergeometric sum.
"""

import math
from collections.abc import Callable
from typing import Any

import flint
import numpy as np
from flint import acb, arb

from cdsym.arithmetic import Balls, NeedsMoreBits, Scalar
from cdsym.asymptotics.weights import Laguerre
from cdsym.measures import Jacobi, Measure

# Up to this degree the recurrence is as fast.
ISOLATED_FROM = 200
# A sum that cancels more bits than this is slower than the recurrence.
_MOST_CANCELLED_BITS = 30_000


class TooCostly(Exception):
    """No short sum gives this value; the recurrence must."""


def isolated_diagonal(measure: Measure, x: Scalar, n: int, balls: Balls) -> Scalar:
    """p_n(x) of a Jacobi, Laguerre or normal measure, for n ≥ 4."""
    first, second, *ends = map(balls.number, measure.parameters)
    if isinstance(measure, Jacobi):
        u = ((x - ends[0]) + (x - ends[1])) / (ends[1] - ends[0])
        if u.mid() < 0:
            first, second, u = second, first, -u
        return _jacobi_diagonal(n, first, second, u, balls)
    if isinstance(measure, Laguerre):
        return _laguerre_diagonal(n, first, x / second, balls)
    # Even and odd Hermite polynomials are Laguerre polynomials in x²/2.
    u, half = (x - first) / second, arb(0.5)
    even = _laguerre_diagonal(n // 2, -half, u * u / 2, balls)
    return even + u * u * _laguerre_diagonal((n - 1) // 2, half, u * u / 2, balls)


def _gammas(top: list[Any], bottom: list[Any]) -> Scalar:
    return arb(sum(arb(z).lgamma() for z in top) - sum(arb(z).lgamma() for z in bottom)).exp()


def _jacobi_diagonal(n: int, alpha: Scalar, beta: Scalar, x: Scalar, balls: Balls) -> Scalar:
    s = alpha + beta + 1
    low, high = (_jacobi(k, alpha, beta, x, balls) for k in (n, n + 1))
    if abs(1 - x * x) > 1e-3:
        t, bottom = 2 * n + s + 1, (2 * n + s + 1) * (1 - x * x)
        low_slope = (n + s) * ((t * x + alpha - beta) * low - 2 * (n + 1) * high) / bottom
        inner = 2 * (n + 1 + alpha) * (n + 1 + beta) * low
        high_slope = ((n + 1) * (alpha - beta - t * x) * high + inner) / bottom
    else:
        low_slope, high_slope = (
            (k + s) / 2 * _jacobi(k - 1, alpha + 1, beta + 1, x, balls) for k in (n, n + 1)
        )
    factor = _gammas([n + 2, n + s + 1, alpha + 1, beta + 1], [n + alpha + 1, n + beta + 1, s + 1])
    return 2 * factor / (2 * n + s + 1) * (high_slope * low - low_slope * high)


def _laguerre_diagonal(n: int, alpha: Scalar, x: Scalar, balls: Balls) -> Scalar:
    low, high = (_laguerre(k, alpha, x, balls) for k in (n, n + 1))
    low_slope, high_slope = (_laguerre(k - 1, alpha + 1, x, balls) for k in (n, n + 1))
    return _gammas([n + 2, alpha + 1], [n + alpha + 1]) * (high_slope * low - low_slope * high)


def _laguerre(n: int, alpha: Scalar, x: Scalar, balls: Balls) -> Scalar:
    def term(k: int) -> Scalar:
        return _gammas([n + alpha + 1], [n - k + 1, k + alpha + 1, k + 1]) * _power(-x, k)

    def ratio(k: Any) -> Any:
        return (k - n) * x / ((k + 1) * (k + 1 + alpha))

    return _peaked_sum(term, ratio, n, 2.9 * math.sqrt(n * max(float(x), 0)), balls)


def _jacobi(n: int, alpha: Scalar, beta: Scalar, x: Scalar, balls: Balls) -> Scalar:
    """P_n^(α,β)(x), for x not much below zero."""
    angle = float(x.acos()) if x < 1 else 0.0
    if n * angle > balls.bits and (value := _hahn(n, alpha, beta, x, balls)) is not None:
        return value

    def term(k: int) -> Scalar:
        bottom = [n - k + 1, k + alpha + 1, k + 1, n - k + beta + 1]
        powers = _power((x - 1) / 2, k) * _power((x + 1) / 2, n - k)
        return _gammas([n + alpha + 1, n + beta + 1], bottom) * powers

    def ratio(k: Any) -> Any:
        return (n - k) * (n - k + beta) / ((k + 1) * (k + 1 + alpha)) * ((x - 1) / (x + 1))

    return _peaked_sum(term, ratio, n, n * math.log2(1 + math.sin(angle)), balls)


def _power(base: Scalar, exponent: int) -> Scalar:
    return base**exponent if exponent else arb(1)


def _peaked_sum(
    term: Callable[[int], Scalar], ratio: Callable[[Any], Any], n: int, lost: float, balls: Balls
) -> Scalar:
    """Σ_{k ≤ n} term(k), where |ratio(k)| = |term(k+1)/term(k)| decreases and `lost` bits cancel.

    Only the terms around the largest are added; geometric series bound both tails.
    """
    if lost > _MOST_CANCELLED_BITS:
        raise TooCostly
    if lost > balls.bits:
        raise NeedsMoreBits
    low, peak = -1, n
    while peak - low > 1:
        middle = (low + peak) // 2
        low, peak = (middle, peak) if abs(ratio(middle)) > 1 else (low, middle)
    total, negligible = arb(1), arb(2) ** -balls.bits
    for direction, end in ((1, n), (-1, 0)):
        k, last = peak, arb(1)
        while k != end:
            steps = np.array(range(k, end, direction)[:128], dtype=object)
            ratios = ratio(steps) if direction > 0 else 1 / ratio(steps - 1)
            terms = np.cumprod(ratios) * last
            k, last, total = k + direction * len(steps), terms[-1], total + terms.sum()
            if abs(last) < negligible and abs(ratios[-1]) < 1:
                total += arb(0, 1) * (abs(last) / (1 - abs(ratios[-1])))
                break
    return total * term(peak)


def _hahn(n: int, alpha: Scalar, beta: Scalar, x: Scalar, balls: Balls) -> Scalar | None:
    """P_n^(α,β)(cos θ) by Hahn's expansion; None if its terms do not become negligible.

    The series is Appell's F₃: the mean of (1 − uS)^(|α|−½) (1 − vT)^(|β|−½) over a Dirichlet
    variable (S, T). Since Re u = Re v = ½, each factor stays between ½ and 1 + |u| in modulus,
    and Taylor's theorem bounds the remainder by 2^(m+1) times the terms of order m, and `growth`.
    """
    angle, half = x.acos(), arb(0.5)
    bottom = 2 * n + alpha + beta + 2
    if not bottom > abs(alpha) + abs(beta) + 1:
        return None
    sine, cosine = (angle / 2).sin_cos()
    u, v = acb(half, -cosine / sine / 2), acb(half, sine / cosine / 2)
    growth = 2 * (1 + abs(u)) ** abs(alpha) * (1 + abs(v)) ** abs(beta)
    for count in (16 << doubling for doubling in range(balls.bits.bit_length() - 2)):
        k = balls.array(range(count))
        left, right = (
            np.cumprod(np.hstack([1, (k + half + p) * (k + half - p) / (k + 1)]))
            for p in (alpha, beta)
        )
        divisors = np.cumprod(np.hstack([1, k + bottom]))
        orders = np.arange(count + 1).astype(object)
        last = (abs(left) * abs(u) ** orders).dot((abs(right) * abs(v) ** orders)[::-1])
        remainder = growth * last / divisors[-1] * arb(2) ** count
        if remainder < arb(2) ** -balls.bits:
            break
    else:
        return None
    factors = [flint.acb_poly([*(c * z**orders)]) for c, z in ((left, u), (right, v))]
    terms = (factors[0] * factors[1]).coeffs()[:count]
    series = sum(t / d for t, d in zip(terms, divisors, strict=False))
    phase = (bottom - 1) / 2 * angle - (alpha + half) * arb.pi() / 2
    wave = (series * acb(0, phase).exp()).real + arb(0, 1) * remainder
    amplitude = arb(2) ** (bottom - 1) * _gammas([n + alpha + 1, n + beta + 1], [bottom]) / arb.pi()
    return amplitude * wave / (sine ** (alpha + half) * cosine ** (beta + half))
