"""The kernel of a measure whose orthogonal basis is known."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from cdsym.arithmetic import Arithmetic, Array, Floats, Number, Scalar, exact_arithmetic
from cdsym.christoffel.classical import (
    LONG_RECURRENCE,
    Basis,
    classical_basis,
    hilbert_of_quadrics,
    sphere_factors,
)
from cdsym.christoffel.moment_route import MomentRoute
from cdsym.christoffel.relations import Relations
from cdsym.christoffel.route import FloatBasis, Route
from cdsym.limits import MAX_CLOSED_FORM_BASIS, check_size
from cdsym.measures import Measure
from cdsym.measures.matrices import check_matrix_size
from cdsym.measures.points import Points
from cdsym.polynomials import monomial_count, positions
from cdsym.records import Evidence


class ClassicalRoute(Route):
    """Intervals, balls, spheres and simplices, their products, and their affine images."""

    def __init__(
        self, measure: Measure, degree: int, noise: Array | None, exact_inputs: bool
    ) -> None:
        super().__init__(measure, degree, noise, exact_inputs)
        self.bits_lost_per_degree = 0 if measure.dim == 1 and degree > LONG_RECURRENCE else 3
        self._spheres = sphere_factors(measure) or 0
        what = f"the number of polynomials at degree {degree:,} in dimension {measure.dim}"
        check_size(
            hilbert_of_quadrics(measure.dim, self._spheres, degree), MAX_CLOSED_FORM_BASIS, what
        )

    @cached_property
    def hilbert_function(self) -> list[int]:
        return [
            hilbert_of_quadrics(self.measure.dim, self._spheres, n) for n in range(self.degree + 1)
        ]

    @property
    def evidence(self) -> Evidence:
        return "exact"

    @cached_property
    def relations(self) -> Relations | None:
        if not self._spheres or self.degree < 2:
            return None
        return MomentRoute(self.measure, 2, None, exact_inputs=True).exact_relations

    def constants(self) -> list[Number]:
        return self.measure.constants(0)

    def factors(self, coordinates: Array, arithmetic: Arithmetic) -> tuple[Array, Array]:
        basis = classical_basis(self.measure, coordinates, self.degree, arithmetic)
        return basis.values, basis.values / basis.squared_norms[:, None]

    def float_bases(self, point_count: int) -> Iterator[FloatBasis]:
        def values(points: Points, rows: Array, floats: Floats) -> Array:
            coordinates = points.coordinates(floats, rows)
            return classical_basis(self.measure, coordinates, self.degree, floats).values

        yield values

    def _symbolic(self, extra: Sequence[Number] = ()) -> tuple[Any, list[Any], Basis]:
        """The basis as polynomials: the same recurrences, run at a point made of symbols."""
        import sympy

        check_matrix_size(self.measure.dim, self.degree)
        variables = [sympy.Dummy() for _ in range(self.measure.dim)]
        field = exact_arithmetic([*self.constants(), *extra, *variables])
        point = field.array(variables)[:, None]
        return field, variables, classical_basis(self.measure, point, self.degree, field)

    def _coefficients(
        self, field: Any, variables: list[Any], polynomial: Scalar, degree: int, into: Arithmetic
    ) -> Array:
        terms = field.terms(polynomial, variables)
        column = into.zeros(monomial_count(self.measure.dim, degree))
        column[positions(np.array([*terms]))] = into.array([*terms.values()])
        return column

    def basis(self, arithmetic: Arithmetic) -> tuple[Array, Array]:
        field, variables, basis = self._symbolic()
        columns = [
            self._coefficients(field, variables, polynomial, self.degree, arithmetic)
            for polynomial in basis.values[:, 0]
        ]
        return np.array(columns).T, arithmetic.array(basis.squared_norms)

    def diagonal(self, arithmetic: Arithmetic) -> Array:
        field, variables, basis = self._symbolic()
        values = basis.values[:, 0]
        total = (values * values / basis.squared_norms).sum()
        return self._coefficients(field, variables, total, 2 * self.degree, arithmetic)

    def section(self, point: Points, arithmetic: Arithmetic) -> Array:
        field, variables, basis = self._symbolic(point.constants)
        _, weights = self.factors(point.coordinates(field), field)
        total = (basis.values * weights).sum()
        return self._coefficients(field, variables, total, self.degree, arithmetic)
