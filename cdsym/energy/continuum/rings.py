"""A radial kernel on a ball, as a kernel on the radii of concentric spheres.

The energy is convex and invariant under rotations, so some minimiser is a mixture of spheres.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import flint
import numpy as np
import sympy

from cdsym.arithmetic import Arithmetic, Array, Balls
from cdsym.energy.continuum import enclosures
from cdsym.energy.integration.parts import angle_weight
from cdsym.energy.kernels.analysis import Definiteness, T
from cdsym.energy.kernels.base import Kernel
from cdsym.energy.kernels.formula import Formula
from cdsym.measures.quadrature import gauss_legendre


class Rings(Kernel):
    """k(r, ρ), the mean of ψ(|x − y|) over |x| = r and |y| = ρ in R^space.

    A mean with no closed form comes from a Gauss rule or, given `proof_bits`, is enclosed.
    """

    dim = 1

    def __init__(self, kernel: Formula, space: int, proof_bits: int = 0) -> None:
        self.kernel, self.space = kernel, space
        self._terms = [_closed_mean(term, space) for term in sympy.Add.make_args(kernel.formula)]
        self.is_closed = all(self._terms)
        # The mean of 1/(b + a t²) over circles is a root, which floats can take too.
        rests = (term.as_independent(T)[1] for term in sympy.Add.make_args(kernel.formula))
        self._by_roots = space == 2 and all(
            rest.as_base_exp()[1] == -1 and rest.is_Pow for rest in rests
        )
        provable = not kernel.is_singular and enclosures.is_meromorphic(kernel.formula)
        self.proof_bits = proof_bits if provable and not self.is_closed else 0
        self.is_rigorous = self.is_closed or bool(self.proof_bits)
        self._rules: dict[int, tuple[Array, Array]] = {}

    def definiteness(self, dim: int) -> Definiteness:
        return self.kernel.definiteness(self.space)

    def _rule(self, numbers: Arithmetic) -> tuple[Array, Array]:
        """sin²(θ/2) and weights, with nodes that crowd where the two points are close."""
        bits = getattr(numbers, "bits", 0)
        if bits not in self._rules:
            with Balls(bits or 64):
                nodes, weights = gauss_legendre(64 + bits // 3)
                shares = (nodes + 1) / 2
                angles = flint.arb.pi() * shares**3
                weights = weights * shares**2 * np.sin(angles) ** (self.space - 2)
                rule = np.sin(angles / 2) ** 2, weights / weights.sum()
            self._rules[bits] = numbers.array(rule[0]), numbers.array(rule[1])
        return self._rules[bits]

    def values(self, x: Array, y: Array, arithmetic: Arithmetic) -> Array:
        r, rho = x[:, :1], y[:, 0]
        if self.is_closed and (self._by_roots or isinstance(arithmetic, Balls)):
            means = (
                term(r * r + rho * rho, 2 * r * rho, arithmetic) for term in self._terms if term
            )
            return np.asarray(reduce(np.add, means))
        if self.proof_bits and isinstance(arithmetic, Balls):
            return self._enclosed(r, rho)
        sines, weights = self._rule(arithmetic)
        squares = ((r - rho) * (r - rho))[..., None] + (4 * abs(r * rho))[..., None] * sines
        if not isinstance(arithmetic, Balls):
            squares = np.maximum(squares, 1e-200)
        distances = np.sqrt(arithmetic.midpoint(squares))
        return np.asarray(self.kernel.at(self.kernel.formula, {T: distances}, arithmetic) @ weights)

    def _enclosed(self, r: Array, rho: Array) -> Array:
        with Balls(self.proof_bits + 32) as balls:
            profile, power = enclosures.complex_function(self.kernel.formula, balls), self.space - 2
            total = 1 / balls.number(angle_weight(sympy.pi / 2, self.space))
            size = abs(profile(flint.acb(0)))

            def mean(a: Any, b: Any) -> Any:
                def integrand(angle: Any, analytic: bool) -> Any:
                    chord = 2 * (angle / 2).sin()
                    if a is b:
                        return profile(a * chord) * angle.sin() ** power
                    square = (a - b) * (a - b) + a * b * chord * chord
                    return profile(square.sqrt(analytic=analytic)) * angle.sin() ** power

                return enclosures.integral(integrand, flint.arb.pi(), self.proof_bits, size) / total

            return np.asarray(np.frompyfunc(mean, 2, 1)(r, rho))


def _closed_mean(term: Any, space: int) -> Callable[[Array, Array, Arithmetic], Any] | None:
    """The mean of c·exp(a t²) or c·(b + a t²)^p, where t² = A − B cos θ, as a function of A, B."""
    factor, rest = term.as_independent(T, as_Add=False)
    base, power = rest.as_base_exp()
    inner = power if base == sympy.E else base
    if rest == 1:
        return lambda total, _, balls: 0 * total + balls.number(factor)
    shift, slope = inner.subs(T, 0), sympy.expand((inner - inner.subs(T, 0)) / T**2)
    if not slope.is_number or (base != sympy.E and (power.has(T) or not shift.is_positive)):
        return None

    def mean(total: Array, cross: Array, numbers: Arithmetic) -> Any:
        c, b, a, half = numbers.array([factor, shift, slope, sympy.Rational(space, 2)])
        middle, swing = b + a * total, a * cross
        if base == sympy.E:
            bessel = np.frompyfunc(lambda z: z.hypgeom_0f1(half), 1, 1)
            return c * np.exp(middle) * bessel(swing * swing / 4)
        p = numbers.number(power)
        if space == 2 and power == -1:
            return c / np.sqrt((middle - swing) * (middle + swing))
        gauss = np.frompyfunc(lambda z: z.hypgeom_2f1(-p / 2, (1 - p) / 2, half), 1, 1)
        return c * middle**p * gauss(swing * swing / (middle * middle))

    return mean
