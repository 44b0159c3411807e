"""Gauss rules of the classical weights in balls, from the differential equation of π_n.

With m the mean, σπ_n″ − (x − m)π_n′ + λπ_n = 0 for a polynomial σ of degree ≤ 2. So two values at a
guess of a node give the Taylor series there, and the weight is proportional to 1/(σπ_n′²).
"""

import math
from dataclasses import dataclass
from typing import Any

import flint
import numpy as np

from cdsym.arithmetic import Array, Balls, NeedsMoreBits
from cdsym.measures import Jacobi, Measure, Normal
from cdsym.progress import track

_MOST_NEWTON_STEPS = 40


def pearson_polynomial(measure: Measure, center: Any, unit: Any, balls: Balls) -> Any:
    """σ, in the variable (x − center)/unit."""
    x, parameters = flint.arb_poly([center, unit]), [*map(balls.number, measure.parameters)]
    if isinstance(measure, Jacobi):
        alpha, beta, a, b = parameters
        sigma = (x - a) * (b - x) * (1 / (alpha + beta + 2))
    else:
        sigma = flint.arb_poly([parameters[1]]) if isinstance(measure, Normal) else x
        sigma *= parameters[1]
    return sigma * (1 / (unit * unit))


@dataclass(frozen=True)
class Equation:
    """The differential equation of the orthogonal polynomial of degree `n`."""

    sigma: Any
    mean: Any
    n: int

    def _factors(self, x: Any) -> Any:
        """k ↦ (u, v, w) with u·c_k + v·c_{k+1} + w·c_{k+2} = 0, for the Taylor series at x."""
        n, bend, pull = self.n, self.sigma[2], self.mean - x
        value, slope = self.sigma(x), self.sigma.derivative()(x)
        return lambda k: (
            (bend * (k + n - 1) - 1) * (k - n),
            (slope * k + pull) * (k + 1),
            value * ((k + 1) * (k + 2)),
        )

    def polynomial(self) -> Any:
        """The monic solution."""
        factors, terms = self._factors(flint.arb(0)), [flint.arb(0), flint.arb(1)]
        for k in reversed(range(self.n)):
            u, v, w = factors(k)
            terms.append(-(v * terms[-1] + w * terms[-2]) / u)
        return flint.arb_poly(terms[:0:-1])

    def zero_near(self, x: Any, step: Any, bits: int) -> tuple[Any, Any]:
        """A ball around the zero z next to x, and π_n′(z)/π_n′(x); `step` is π_n(x)/π_n′(x)."""
        factors, terms = self._factors(x), [step, flint.arb(1)]

        def extend(length: int) -> None:
            for k in range(len(terms) - 2, length - 2):
                u, v, w = factors(k)
                terms.append(-(u * terms[-2] + v * terms[-1]) / w)

        # The zeros t of π_n′ are real, and Σ(x − t)⁻² = 4c_2² − 6c_3. So within `radius` of x the
        # term of order k of π_n′/π_n′(x) is at most ratio^k.
        extend(4)
        radius = (2 * self.n * abs(step)).upper()
        ratio = radius * (self.n * abs(4 * terms[2] * terms[2] - 6 * terms[3]).upper()).sqrt()
        if not 4 * ratio < 1:
            raise NeedsMoreBits
        order = math.ceil(bits / -math.log2(max(float(ratio), 2.0**-100)))
        extend(min(order, self.n) + 1)
        tail = flint.arb(0, (2 * ratio**order).upper() if order < self.n else 0)
        series, offset = flint.arb_poly(terms), flint.arb(0)
        slope = series.derivative()
        for _ in range(_MOST_NEWTON_STEPS):
            step = (series(offset) + tail * radius) / (slope(offset) + tail)
            if abs(step.mid()) <= 16 * step.rad():
                break
            offset = (offset - step).mid()
        else:
            raise NeedsMoreBits
        # A zero lies within n·|π_n/π_n′| of any point.
        offset += flint.arb(0, (self.n * abs(step)).upper())
        if not abs(offset) <= radius:
            raise NeedsMoreBits
        return x + offset, slope(offset) + tail

    def rule(self, guesses: Array, short: Balls) -> tuple[Array, Array]:
        """The nodes next to `guesses`, and multiples of their weights, at the precision `short`."""
        top = self.polynomial()
        derivative = top.derivative()

        def pair(x: Any) -> tuple[Any, Any]:
            value, slope = top(x), derivative(x)
            with short:
                node, growth = self.zero_near(x, value / slope, short.bits)
                return node, 1 / (self.sigma(node) * (slope * growth) ** 2)

        nodes, weights = np.array([pair(x) for x in track(guesses, "nodes")]).T
        return nodes, weights
