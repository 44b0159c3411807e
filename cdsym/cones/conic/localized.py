"""m(x) = inf{∫ g s² dμ : deg s ≤ k, s(x) = 1}, for one multiplier g of either sign."""

from abc import ABC, abstractmethod
from fractions import Fraction
from typing import Any

import flint
import numpy as np

from cdsym.arithmetic import (
    RATIONALS,
    Array,
    Balls,
    Floats,
    Precision,
    each,
    exact_arithmetic,
    sign,
    to_sympy,
)
from cdsym.christoffel import CDKernel
from cdsym.cones import exact
from cdsym.errors import InputError
from cdsym.measures import Ball, Jacobi, Measure, Points, Product, Simplex
from cdsym.measures.constructions import terms_values
from cdsym.measures.uncertainty import REACH, relative_uncertainty
from cdsym.polynomials import Terms, graded_exponents, monomial_count, monomial_values


def _uncertainty(terms: Terms, coordinates: Array, shifts: Array, bits: int, balls: Balls) -> Array:
    """How far g moves with `shifts` in the coordinates, and with coefficients of `bits` bits."""
    exponents, at = np.array([*terms]), balls.array(coordinates)
    coefficients, total = balls.array([[*terms.values()]]), balls.zeros(at.shape[1])
    if bits:
        sizes = balls.matmul(abs(coefficients), monomial_values(abs(at), exponents, balls))[0]
        total += sizes * balls.number(relative_uncertainty(bits))
    here = balls.matmul(coefficients, monomial_values(at, exponents, balls))[0]
    for axis, shift in zip(balls.eye(len(at)), shifts, strict=True):
        moved = monomial_values(at + np.outer(axis, shift), exponents, balls)
        total += abs(balls.matmul(coefficients, moved)[0] - here)
    return total


def generator_values(
    terms: Terms, points: Points, in_floats: bool, bits: int | None, are_atoms: bool = False
) -> Array:
    """g at points, with a right sign.

    Unless `bits`, the precision of its coefficients, is None, a value within its uncertainty is
    zero. Atoms are uncertain at the scale of their column, and other points at their own.
    """
    field = exact_arithmetic([*terms.values(), *points.constants])

    def exactly(rows: Any) -> Array:
        return field.to_sympy(terms_values(terms, points.coordinates(field, rows), field))

    if points.is_symbolic:
        return exactly(slice(None))
    with np.errstate(all="ignore"):
        coordinates = points.coordinates(Floats())
        scales = abs(coordinates)
        if are_atoms:
            scales = np.maximum(scales, 1e-9 * scales.max(axis=1, keepdims=True))
        floats = terms_values(terms, coordinates, Floats())
        sizes = terms_values({e: abs(c) for e, c in terms.items()}, scales, Floats())
    doubtful = np.flatnonzero(~(abs(floats) > 1e-4 * sizes))
    values = floats if in_floats else exactly(slice(None))
    if len(doubtful):
        close = exactly(doubtful)
        if bits is not None:
            with Balls(256 + 2 * max(bits, *points.bits.tolist())) as balls:
                at = points.coordinates(balls, doubtful)
                reach = balls.array(points.scales)[:, None] + 0 * at if are_atoms else abs(at)
                shifts = reach * balls.array(points.relative_uncertainty)[:, None]
                noise = REACH * _uncertainty(terms, at, shifts, bits, balls)
                close[abs(balls.array(close)) <= noise] *= 0
        values[doubtful] = Floats().array(close) if in_floats else close
    return values


def signs(values: Array) -> Array:
    """−1, 0 or 1 for each float or SymPy number."""
    return np.sign(values).astype(int) if values.dtype != object else each(sign, values).astype(int)


def absorb(measure: Measure, terms: Terms) -> Measure | None:
    """gμ with mass 1 as a classical measure, if g is a product of the faces of μ's support."""
    if not exact.is_rational([*terms.values(), *measure.constants(0)]):
        return None
    ring = flint.fmpq_mpoly_ctx.get(("v", measure.dim), "lex")
    rest = ring.from_dict({e: RATIONALS.number(c) for e, c in terms.items()})

    def times_dividing(face: Any) -> int:
        nonlocal rest
        count = 0
        while (parts := divmod(rest, face))[1].is_zero():
            rest, count = parts[0], count + 1
        return count

    def raised(part: Measure, variables: Any) -> Measure:
        if isinstance(part, Product):
            return Product(*(raised(factor, own) for factor, own in part.split(variables)))
        if not isinstance(part, Jacobi | Ball | Simplex):
            return part
        numbers = RATIONALS.array(np.array(part.parameters, dtype=object))
        if isinstance(part, Simplex):
            faces = [*variables, 1 - variables.sum()]
            return Simplex(part.dim, numbers + [times_dividing(face) for face in faces])
        if isinstance(part, Ball):
            face = numbers[1] ** 2 - ((variables - numbers[2:]) ** 2).sum()
            return Ball(part.dim, part.center, part.radius, numbers[0] + times_dividing(face))
        alpha, beta, a, b = numbers
        alpha, beta = (
            alpha + times_dividing(b - variables[0]),
            beta + times_dividing(variables[0] - a),
        )
        return Jacobi(alpha, beta, a, b)

    result = raised(measure, each(ring.gen, np.arange(measure.dim).astype(object)))
    if not (rest.is_constant() and rest.leading_coefficient() > 0):
        return None
    result.names = measure.names
    return result


class Localized(ABC):
    """The quadratic form s ↦ ∫ g s² dμ on the polynomials of degree at most k."""

    is_certain = True

    @abstractmethod
    def minima(self, points: Points, precision: Precision) -> Array:
        """m at the points: floats, or else exact SymPy numbers with the digits of `precision`."""

    @abstractmethod
    def root(self, point: Points, precision: Precision) -> Any:
        """The s that attains m."""


class Positive(Localized):
    """gμ = mass · ν for a measure ν, so that m = mass · Λ_k of ν."""

    def __init__(self, kernel: CDKernel, mass: Any) -> None:
        self.kernel, self.mass = kernel, mass
        self.is_certain = kernel.evidence == "exact"

    def minima(self, points: Points, precision: Precision) -> Array:
        # Only the kernel's own precision may decide that floats are exact.
        values = self.kernel.christoffel(points, precision)
        if precision == "float":
            return np.asarray(values * float(self.mass))
        return np.asarray(exact.sympy_numbers(values) * self.mass)

    def root(self, point: Points, precision: Precision) -> Any:
        return self.kernel.optimal_polynomial(point, precision)


class Vanishing(Localized):
    """The zero form, of a multiplier that vanishes on the support."""

    def __init__(self, is_certain: bool) -> None:
        self.is_certain = is_certain

    def minima(self, points: Points, precision: Precision) -> Array:
        return np.full(len(points), 0.0 if precision == "float" else to_sympy(Fraction(0)))

    def root(self, point: Points, precision: Precision) -> Any:
        return to_sympy(Fraction(1))


class Indefinite(Localized):
    """A form with a negative direction, taken modulo what vanishes on the support of gμ.

    With two of them m = −∞. With one, m = 1/(vᵀM⁺v) where x is on the variety, v is in the range
    of M and that number is negative; and −∞ elsewhere.
    """

    def __init__(self, localized: Measure, moments: Array, kernel: CDKernel) -> None:
        """`moments` are those of gμ in rationals, and `kernel` has the same support."""
        self.measure, self.kernel, self.half = localized, kernel, kernel.degree
        self.standard = exact.standard_rows(kernel)
        matrix = exact.hankel(moments, localized.dim, self.half)
        self.factors = exact.diagonalize(matrix[np.ix_(self.standard, self.standard)], 1)
        is_rational = exact.has_rational_moments(localized, self.half)
        self.is_certain = is_rational and kernel.evidence == "exact"

    def _solved(self, points: Points) -> tuple[Any, Array, Array]:
        """The field, the points in the diagonal basis, and M⁺v in that basis."""
        assert self.factors is not None
        field = exact_arithmetic(points.constants)
        columns, diagonal = self.factors
        exponents = graded_exponents(points.dim, self.half)[self.standard]
        monomials = monomial_values(points.coordinates(field), exponents, field)
        values = field.matmul(field.array(columns.T), monomials)
        inverses = field.array([1 / d if d else Fraction(0) for d in diagonal])
        return field, values, values * inverses[:, None]

    def minima(self, points: Points, precision: Precision) -> Array:
        import sympy

        if points.is_symbolic:
            raise InputError("a generator is negative on the support; give the point numbers")
        minima = np.full(len(points), -sympy.oo)
        if self.factors is not None:
            field, values, solved = self._solved(points)
            sums = (values * solved).sum(axis=0)
            in_range = field.is_zero(values[self.factors[1] == 0]).all(axis=0)
            finite = in_range & self.kernel.contains(points) & (signs(field.to_sympy(sums)) < 0)
            minima[finite] = field.to_sympy(1 / sums[finite])
        return minima.astype(float) if precision == "float" else minima

    def root(self, point: Points, precision: Precision) -> Any:
        assert self.factors is not None
        field, values, solved = self._solved(point)
        column = field.zeros(monomial_count(point.dim, self.half))
        column[self.standard] = field.matmul(field.array(self.factors[0]), solved)[:, 0]
        column = field.to_sympy(column / (values * solved).sum())
        return exact.expression(column, self.measure, self.half, precision)
