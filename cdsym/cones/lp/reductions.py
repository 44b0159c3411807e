"""The same L^p problem in better coordinates: about the origin, or about an axis of symmetry."""

from abc import ABC, abstractmethod
from fractions import Fraction
from typing import Any

import numpy as np

from cdsym.arithmetic import RATIONALS, Array, Balls, Precision, each, to_sympy
from cdsym.christoffel import CDKernel
from cdsym.cones import exact
from cdsym.cones.centering import centered, less
from cdsym.cones.patches import Meridian
from cdsym.measures import Ball, Disk, Jacobi, Measure, Points, as_points
from cdsym.measures.round import Radial
from cdsym.polynomials import Terms, expand_products, monomial_count, positions, to_terms


class Reduction(ABC):
    """The problem of `measure` as one of `kernel`, with the same minimum."""

    measure: Measure
    kernel: CDKernel

    @abstractmethod
    def point(self, x: Points) -> Points:
        """Where x lies in the new coordinates."""

    @abstractmethod
    def _substitution(self, terms: Terms, x: Points) -> tuple[Terms, list[Any]]:
        """The polynomial `terms` in some quantities, and those in the variables of `measure`."""

    def polynomial(self, reduced: Any, x: Points, precision: Precision) -> Any:
        """The minimiser at x, from that of the new problem."""
        measure, degree = self.measure, self.kernel.degree
        terms, quantities = self._substitution(to_terms(reduced, self.kernel.measure.names), x)
        bits, factors = exact.working_bits(precision, degree), []
        for own in (to_terms(quantity, measure.names) for quantity in quantities):
            factors.append(dict(zip(own, exact.rational_array([*own.values()], bits), strict=True)))
        monomials, products = expand_products(factors, np.array([*terms]), measure.dim, RATIONALS)
        column, places = RATIONALS.zeros(monomial_count(measure.dim, degree)), positions(monomials)
        for coefficient, (at, values) in zip(terms.values(), products, strict=True):
            column[places[at]] += values * RATIONALS.number(coefficient)
        return exact.expression(column, measure, degree, precision)


class Translation(Reduction):
    def __init__(self, measure: Measure, kernel: CDKernel, offset: Array) -> None:
        self.measure, self.kernel, self.offset = measure, kernel, offset

    def point(self, x: Points) -> Points:
        return as_points(less(x.values(), self.offset))[0]

    def _substitution(self, terms: Terms, x: Points) -> tuple[Terms, list[Any]]:
        return terms, [*self.measure.variables - each(to_sympy, self.offset)]


class Rotation(Reduction):
    """On a ball or sphere some minimiser is symmetric about the axis through x, by convexity.

    It is a polynomial in the height t along that axis and, on a ball, the distance r from it.
    """

    def __init__(self, measure: Radial, degree: int, precision: Precision) -> None:
        self.measure, dim, self.bits = measure, measure.dim, exact.working_bits(precision, degree)
        power, self.radius, *self.center = exact.sympy_numbers(measure.parameters)
        section: Measure = Jacobi(Fraction(dim - 3, 2), Fraction(dim - 3, 2))
        if isinstance(measure, Ball):
            section = Disk(exponent=power) if dim == 2 else Meridian(dim, power)
        self.kernel = CDKernel(section, degree)

    def _polar(self, x: Points) -> tuple[Any, Array]:
        """The distance from the centre in radii, and the direction; rounded to rationals."""
        offsets = (exact.sympy_numbers(x.values()[0]) - self.center) / self.radius
        if not offsets.any():
            return 0, np.eye(len(offsets), dtype=int)[0]
        with Balls(self.bits) as balls:
            own = balls.array(offsets)
            distance = (own * own).sum().sqrt()
            rounded = exact.to_rationals(np.append(own / distance, distance))
        *direction, distance = RATIONALS.to_sympy(rounded)
        return distance, np.array(direction)

    def point(self, x: Points) -> Points:
        on_sphere = self.kernel.measure.dim == 1
        return as_points([[1]] if on_sphere else [[0, self._polar(x)[0]]])[0]

    def _substitution(self, terms: Terms, x: Points) -> tuple[Terms, list[Any]]:
        offsets = (np.array(self.measure.variables) - self.center) / self.radius
        height = offsets @ self._polar(x)[1]
        if self.kernel.measure.dim == 1:
            return terms, [height]
        even: Terms = {(r // 2, t): c for (r, t), c in terms.items() if r % 2 == 0}
        return even, [offsets @ offsets - height**2, height]


def reduction_of(kernel: CDKernel, precision: Precision) -> Reduction | None:
    """Better coordinates for the measure of `kernel`, if there are any."""
    measure = kernel.measure
    if isinstance(measure, Radial) and measure.dim > 1:
        return Rotation(measure, kernel.degree, precision)
    moved, offset = centered(kernel)
    return Translation(measure, moved, offset) if offset.any() else None
