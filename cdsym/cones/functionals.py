"""Linear functionals on polynomials, as rows of their values on the graded monomials."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from cdsym.arithmetic import Arithmetic, Array, Number, Precision, check_precision, choose_precision
from cdsym.christoffel import CDKernel
from cdsym.cones.exact import sympy_numbers
from cdsym.errors import InputError
from cdsym.limits import whole_number
from cdsym.measures import Box, Measure, Points, as_measure, as_points
from cdsym.measures.base import as_sequence
from cdsym.polynomials import monomial_values


def numeric_measure(source: Any, task: str) -> Measure:
    """`source` as a measure with no symbolic parameter."""
    measure = as_measure(source)
    if measure.is_symbolic:
        raise InputError(f"{task} needs numbers, but {measure} is symbolic")
    return measure


def as_orders(derivatives: Any, count: int, dim: int) -> Array:
    """The orders of differentiation, one row for each of `count` points."""
    if derivatives is None:
        return np.zeros((count, dim), dtype=int)
    rows = []
    for order in as_sequence(derivatives, "derivatives (one for each point)", count):
        if np.ndim(order) == 0 and (dim == 1 or order == 0):
            order = [order] * dim
        name = "the order of a derivative"
        rows.append([whole_number(k, name) for k in as_sequence(order, name, dim)])
    return np.array(rows)


def as_values(values: Any, count: int) -> Points:
    """The prescribed values, one for each of `count` points; a single one goes with each."""
    given, single = as_points(values, 1, "values")
    if single:
        return given.take(np.zeros(count, dtype=int))
    if len(given) != count:
        raise InputError(f"there are {count} points but {len(given)} values")
    return given


def derivative_rows(
    coordinates: Array, orders: Array, exponents: Array, arithmetic: Arithmetic
) -> Array:
    """∂^order x^e at each point (rows), for each exponent e (columns)."""
    rows = monomial_values(coordinates, exponents, arithmetic).T
    for i in np.flatnonzero(orders.any(axis=1)):
        order = orders[i].tolist()
        factors = [math.prod(map(math.perm, e, order)) for e in exponents.tolist()]
        lowered = np.maximum(exponents - orders[i], 0)
        values = monomial_values(coordinates[:, i : i + 1], lowered, arithmetic)[:, 0]
        rows[i] = values * np.array(factors, dtype=object)
    return rows


@dataclass(frozen=True)
class Derivatives:
    """The conditions q ↦ ∂^order q(x), one for each point."""

    points: Points
    orders: Array

    @property
    def is_exact(self) -> bool:
        return self.points.is_exact

    @property
    def constants(self) -> list[Number]:
        return self.points.constants

    def shaken(self, random: np.random.Generator, noise: None) -> "Derivatives":
        return Derivatives(self.points.shaken(random, noise), self.orders)

    def rows(self, exponents: Array, arithmetic: Arithmetic) -> Array:
        coordinates = self.points.coordinates(arithmetic)
        return derivative_rows(coordinates, self.orders, exponents, arithmetic)


@dataclass(frozen=True)
class Average:
    """The one condition on the mean of q over a cube; its `side` is one point of a line."""

    center: Points
    side: Points

    @property
    def is_exact(self) -> bool:
        return self.center.is_exact and self.side.is_exact

    @property
    def constants(self) -> list[Number]:
        return [*self.center.constants, *self.side.constants]

    def shaken(self, random: np.random.Generator, noise: None) -> "Average":
        return Average(self.center.shaken(random, noise), self.side.shaken(random, noise))

    def rows(self, exponents: Array, arithmetic: Arithmetic) -> Array:
        half = sympy_numbers(self.side.values()).item() / 2
        cube = Box([(c - half, c + half) for c in sympy_numbers(self.center.values()[0])])
        return cube.moments(exponents, arithmetic)[None, :]


def kernel_for(
    measure: Measure, degree: int, precision: object, *given: Points | Measure, iterative: bool
) -> tuple[CDKernel, Precision]:
    """The kernel that reads floats as `precision` says, and the precision of the result."""
    parts = [measure, *given]
    by_default = all(part.exact_by_default for part in parts) and not iterative
    chosen = choose_precision(precision, by_default or any(part.is_symbolic for part in parts))
    return CDKernel(measure, degree, check_precision(precision)), chosen
