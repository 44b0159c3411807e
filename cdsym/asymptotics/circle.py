"""Measures on the unit circle: trigonometric moments, Verblunsky coefficients, Szegő's recurrence.

Monic polynomials obey Φ_{k+1} = z Φ_k − conj(α_k) Φ_k*, where Φ_k*(z) = z^k conj Φ_k(1/conj z).
"""

from abc import abstractmethod
from collections import deque
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

import flint
import numpy as np

from cdsym.arithmetic import (
    Arithmetic,
    Array,
    Balls,
    Floats,
    Number,
    each,
    exact_value,
    sign,
    to_sympy,
)
from cdsym.asymptotics.coefficients import leaves, require_positive
from cdsym.asymptotics.pairs import Pair, complex_points, coordinates, powers, stacked
from cdsym.asymptotics.quadrature import converged
from cdsym.asymptotics.weights import Weight, discretizer
from cdsym.errors import InputError
from cdsym.measures import Empirical, Measure, Mixture, Sphere, Weighted
from cdsym.measures.sampling import rejection_sample
from cdsym.polynomials.stepping import from_ratios, solve_recurrence
from cdsym.progress import track


def harmonic_parts(total: int, row: int) -> tuple[Array, Array]:
    """The integer coefficients of x^(total−b) y^b in Re and Im of z^row conj(z)^(total−row)."""
    product = flint.fmpz_poly([1, 1]) ** row * flint.fmpz_poly([1, -1]) ** (total - row)
    terms = np.array(product.coeffs(), dtype=object)
    real, imag = (np.resize(units, total + 1) * terms for units in ([1, 0, -1, 0], [0, 1, 0, -1]))
    return real, imag


def _laurent_terms(a: int, b: int) -> list[Any]:
    """The coefficients of z^(−a−b), z^(2−a−b), … in (z + 1/z)^a (z − 1/z)^b = (2x)^a (2iy)^b."""
    return list((flint.fmpz_poly([1, 1]) ** a * flint.fmpz_poly([-1, 1]) ** b).coeffs())


class OnCircle(Measure):
    """A measure on the unit circle of the plane, known by its trigonometric moments."""

    @abstractmethod
    def trigonometric(self, degree: int, arithmetic: Arithmetic) -> Pair:
        """∫ z^k dμ for k = 0 … degree."""

    def moments(self, exponents: Array, arithmetic: Arithmetic) -> Array:
        known = self.trigonometric(int(exponents.sum(axis=1).max()), arithmetic)
        values = []
        for a, b in exponents.tolist():
            terms = _laurent_terms(a, b)
            orders = np.arange(-a - b, a + b + 1, 2)
            parts = known.imag[abs(orders)] * np.sign(orders) if b % 2 else known.real[abs(orders)]
            values.append(parts.dot(arithmetic.array(terms)) * (-1) ** (b // 2) / 2 ** (a + b))
        return np.array(values, dtype=object)


class CircleWeight(OnCircle):
    """weight(θ)·dθ at z = exp(iθ), for a < θ < b, scaled to mass 1. By default −π < θ < π.

    >>> CircleWeight("1 + cos(t)").moment((1, 0))
    1/2
    """

    def __init__(self, weight: Any, a: Any = None, b: Any = None) -> None:
        import sympy

        self.angles = Weight(weight, -sympy.pi if a is None else a, sympy.pi if b is None else b)
        if self.angles.b - self.angles.a > 2 * sympy.pi + 1e-12:
            raise InputError(f"the arc from {a} to {b} is longer than the circle")
        super().__init__(2)

    @property
    def _span(self) -> tuple[tuple[Any, Any, Any]]:
        return ((self.angles.variable, self.angles.a, self.angles.b),)

    @property
    def is_elementary(self) -> bool:
        from cdsym.measures.integrals import is_elementary

        weight = self.angles.weight
        return hasattr(weight, "free_symbols") and (
            weight.is_number or is_elementary(weight, self._span)
        )

    @property
    def is_algebraic(self) -> bool:
        return self.is_elementary and all(value.is_algebraic for value in self.constants(2))

    @property
    def inexact_bits(self) -> int:
        return self.angles.inexact_bits

    def shaken(self, random: np.random.Generator, noise: Array | None) -> Self:
        return self

    def exact_mass(self, *waves: Any) -> Any:
        """∫ weight·Π waves dθ, before normalisation."""
        from cdsym.measures.integrals import product_integral

        weight = self.angles.weight
        if not hasattr(weight, "free_symbols"):
            raise InputError("a weight given as a function has no exact moments; ask for digits")
        factors = waves if weight.is_number else (weight, *waves)
        value = product_integral(factors, [1] * len(factors), self._span)
        return value * weight if weight.is_number else value

    @cached_property
    def band(self) -> int | None:
        """The degree of a weight that is a trigonometric polynomial on the whole circle."""
        import sympy

        weight, t = self.angles.weight, self.angles.variable
        if self.angles.b - self.angles.a != 2 * sympy.pi or not hasattr(weight, "free_symbols"):
            return None
        waves = [wave for wave in weight.atoms(sympy.sin, sympy.cos) if wave.has(t)]
        orders = [wave.args[0].diff(t) for wave in waves]
        names = [sympy.Dummy() for _ in waves]
        plain = weight.xreplace(dict(zip(waves, names, strict=True)))
        if plain.has(t) or not (plain.is_polynomial(*names) and all(k.is_Integer for k in orders)):
            return None
        monomials = sympy.Poly(plain, *names).monoms() if names else [()]
        return max(int(np.abs(orders) @ np.array(powers)) for powers in monomials)

    def constants(self, degree: int) -> list[Number]:
        """The real and imaginary parts of the trigonometric moments, in turn."""
        import sympy

        t, mass = self.angles.variable, self.exact_mass()
        last = degree if self.band is None else min(degree, self.band)
        waves = [wave(k * t) for k in range(1, last + 1) for wave in (sympy.cos, sympy.sin)]
        means = [self.exact_mass(wave) / mass for wave in track(waves, "moments")]
        return [sympy.S.One, sympy.S.Zero, *means, *[sympy.S.Zero] * (2 * (degree - last))]

    def trigonometric(self, degree: int, arithmetic: Arithmetic) -> Pair:
        if not isinstance(arithmetic, Balls) or self.is_elementary:
            return Pair(*arithmetic.array(self.constants(degree)).reshape(-1, 2).T)
        rule = discretizer(self.angles, 0, arithmetic)
        assert rule is not None

        def sums(level: int) -> tuple[Array, Array]:
            angles, masses = rule(level)
            z = Pair(each(flint.arb.cos, angles), each(flint.arb.sin, angles))
            values = _power_sums(z, masses, degree, arithmetic)
            return np.array([values.real, values.imag]), arithmetic.ones(2, degree + 1)

        return Pair(*converged(sums, arithmetic, max(4, degree.bit_length())))

    def draw(self, count: int, random: np.random.Generator) -> Array:
        angles = self.angles.draw(count, random)
        return np.hstack([np.cos(angles), np.sin(angles)])

    def _arguments(self) -> list[str]:
        return self.angles._arguments()


class Verblunsky(OnCircle):
    """The Bernstein–Szegő measure whose Verblunsky coefficients are α_0 … α_{m−1}, 0, 0, …

    >>> Verblunsky(["1/2 + i/3"]).moment((0, 1))
    -1/3
    """

    def __init__(self, coefficients: Any) -> None:
        parts = complex_points(coefficients, "Verblunsky coefficients")[0].values().astype(object)
        for k, (real, imag) in enumerate(each(lambda v: to_sympy(exact_value(v)), parts)):
            if sign(1 - real**2 - imag**2) in (0, -1):
                raise InputError(f"Verblunsky coefficient {k} must lie inside the unit circle")
        super().__init__(2, parts.ravel().tolist())

    def coefficients(self, count: int, arithmetic: Arithmetic) -> Pair:
        """α_0 … α_{count−1}."""
        given = arithmetic.array(self.parameters[: 2 * count]).reshape(-1, 2)
        return Pair(*np.vstack([given, arithmetic.zeros(count - len(given), 2)]).T)

    def monic(self, degree: int, arithmetic: Arithmetic) -> list[Pair]:
        """The coefficients of Φ_0 … Φ_degree."""
        alphas, zero = self.coefficients(degree, arithmetic), Pair(*arithmetic.zeros(2, 1))
        found = [Pair(arithmetic.ones(1), arithmetic.zeros(1))]
        for k in range(degree):
            mirrored = (found[-1][::-1] * alphas[k]).conjugate()
            found.append(
                stacked([zero, found[-1]], np.hstack) - stacked([mirrored, zero], np.hstack)
            )
        return found

    def trigonometric(self, degree: int, arithmetic: Arithmetic) -> Pair:
        known, *others = self.monic(degree, arithmetic)
        for monic in others:
            # Every Φ_k but the first has mean zero.
            known = stacked([known, (monic[:-1] * known).map(np.sum) * -1], np.hstack)
        return known

    def draw(self, count: int, random: np.random.Generator) -> Array:
        alphas = self.coefficients(len(self.parameters) // 2, Floats())

        def propose(size: int) -> tuple[Array, Array]:
            z = np.exp(2j * np.pi * random.uniform(size=size))
            (top,) = deque(_szego_in_floats(alphas, z), maxlen=1)
            return np.column_stack([z.real, z.imag]), abs(top) ** -2.0

        return rejection_sample(propose, count, random)


def _power_sums(z: Pair, masses: Array, degree: int, arithmetic: Arithmetic) -> Pair:
    """Σ masses·z^k for k ≤ degree, as one product of two matrices with √degree rows."""
    stride = int(np.sqrt(degree)) + 1
    low = powers(z, stride, arithmetic)
    high = powers(low[-1], degree // stride, arithmetic) * masses
    return high.matmul(low[:-1].map(np.transpose), arithmetic).map(np.ravel)[: degree + 1]


def is_unit_circle(measure: Measure) -> bool:
    """Whether `measure` is `cd.Circle()`."""
    return isinstance(measure, Sphere) and measure.parameters[1:] == (1, 0, 0)


def lies_on_circle(measure: Measure) -> bool:
    """Whether the support is known to lie on the unit circle; float atoms within their rounding."""
    from cdsym.christoffel import CDKernel

    def holds(part: Measure) -> bool:
        if isinstance(part, Empirical):
            return bool(CDKernel(Sphere(2), 2).contains(part.on_support().cloud).all())
        return isinstance(part, OnCircle) or is_unit_circle(part)

    return measure.dim == 2 and all(map(holds, leaves(measure)))


def trigonometric_moments(measure: Measure, degree: int, arithmetic: Arithmetic) -> Pair:
    """∫ z^k dμ for k = 0 … degree, for a measure on the unit circle."""
    if isinstance(measure, OnCircle):
        return measure.trigonometric(degree, arithmetic)
    if isinstance(measure, Empirical):
        z = coordinates(measure.cloud, arithmetic)
        return _power_sums(z, measure.weights(arithmetic), degree, arithmetic)
    total = Pair(*arithmetic.zeros(2, degree + 1))
    if isinstance(measure, Mixture):
        for weight, part in measure.terms:
            total += trigonometric_moments(part, degree, arithmetic) * arithmetic.number(weight)
    elif isinstance(measure, Weighted):
        band = measure.polynomial_degree
        source = trigonometric_moments(measure.source, degree + band, arithmetic)
        both = stacked([source[band:0:-1].conjugate(), source], np.hstack)
        for (a, b), coefficient in measure.polynomials[0].items():
            terms = _laurent_terms(a, b)
            unit = Pair(*[(1, 0), (0, -1), (-1, 0), (0, 1)][b % 4])
            for start, term in zip(range(band - a - b, 2 * band + 1, 2), terms, strict=False):
                factor = arithmetic.number(coefficient) * int(term) / 2 ** (a + b)
                total += both[start : start + degree + 1] * (unit * factor)
    else:
        total.real[0] = arithmetic.number(1)
        return total
    return total / total.real[0] if measure.normalize else total


def schur_parameters(measure: Measure, count: int, arithmetic: Arithmetic) -> tuple[Pair, Any]:
    """α_0 … α_{count−1} by Schur's algorithm, and the mass. It is linear for a banded weight."""
    if isinstance(measure, Verblunsky):
        return measure.coefficients(count, arithmetic), arithmetic.number(1)
    moments = trigonometric_moments(measure, count, arithmetic).conjugate()
    used = ~(arithmetic.is_zero(moments.real) & arithmetic.is_zero(moments.imag))
    bottom = moments[: np.flatnonzero(used).max() + 1]
    zero, alphas = Pair(*arithmetic.zeros(2, 1)), Pair(*arithmetic.zeros(2, count))
    top = stacked([bottom[1:], zero], np.hstack)
    for k in track(range(count), "Verblunsky coefficients"):
        top, bottom = top[: count - k], bottom[: count - k]
        require_positive(bottom.real[0], k, arithmetic)
        alpha = top[0] / bottom.real[0]
        alphas.real[k], alphas.imag[k] = alpha.real, alpha.imag
        shifted = stacked([top[1:] - bottom[1:] * alpha, zero], np.hstack)
        top, bottom = shifted, bottom - top * alpha.conjugate()
    if count and not isinstance(measure, Empirical):
        require_positive(bottom.real[0], count, arithmetic)
    return alphas, moments.real[0]


def _szego_in_floats(alphas: Pair, z: Array) -> Iterator[Array]:
    """Φ_0 … Φ_n at all of the complex points z."""
    value = mirrored = np.ones(len(z), dtype=complex)
    yield value
    for alpha in alphas.real + 1j * alphas.imag:
        raised = z * value
        value, mirrored = raised - np.conj(alpha) * mirrored, mirrored - alpha * raised
        yield value


def szego_values(alphas: Pair, mass: Any, z: Pair, arithmetic: Arithmetic) -> tuple[Pair, Array]:
    """Φ_0 … Φ_n (rows) at the points z, and their squared norms."""

    def values_at(point: Pair) -> Pair:
        def step(column: Any, state: Any) -> list[Any]:
            alpha, raised, mirrored = Pair(*column), Pair(*state[:2]) * point, Pair(*state[2:])
            value, mirrored = raised - mirrored * alpha.conjugate(), mirrored - raised * alpha
            return [value.real, value.imag, mirrored.real, mirrored.imag]

        columns, start = np.array([alphas.real, alphas.imag]), [*arithmetic.array([1, 0, 1, 0])]
        return Pair(*solve_recurrence(step, columns, start, arithmetic)[:2])

    if isinstance(arithmetic, Floats):
        table = np.array([*_szego_in_floats(alphas, z.real + 1j * z.imag)])
        values = Pair(table.real, table.imag)
    else:
        values = stacked([values_at(z[i]) for i in track(range(len(z)), "points")], np.column_stack)
    return values, from_ratios(1 - alphas.squared_modulus(), arithmetic) * mass
