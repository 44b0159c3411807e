"""An orthonormal basis as a function of points, in float64 or in balls."""

from functools import partial
from typing import Any

import numpy as np

from cdsym.arithmetic import (
    Arithmetic,
    Array,
    Balls,
    Floats,
    Precision,
    refine,
    rounded,
    with_enough_bits,
)
from cdsym.arithmetic.balls import magnitude
from cdsym.arithmetic.floats import checked_columns
from cdsym.christoffel import CDKernel
from cdsym.cones import exact
from cdsym.measures import Points, as_points
from cdsym.polynomials import graded_exponents, monomial_values


class Orthonormal:
    """The orthonormal polynomials of `kernel`, to be evaluated in the region of `probes`.

    Of the kernel's ways to work in float64, the first that is accurate at the probes is kept.
    Without one the values come from balls. `values` holds them at the probes.
    """

    def __init__(self, kernel: CDKernel, probes: Points) -> None:
        self.kernel, self.route = kernel, kernel.route()
        self._way, self.probes = None, probes
        for way in self.route.float_bases(max(len(probes), 1 << 16)):
            self.values, trusted = checked_columns(partial(way, probes, np.arange(len(probes))))
            if trusted.all():
                self._way = way
                return
        self.values = self._from_balls(probes)

    def _from_balls(self, points: Points) -> Array:
        def compute(balls: Balls) -> tuple[Array, Array]:
            values = self.in_balls(points.coordinates(balls), balls)
            return values, np.array([magnitude(column) for column in values.T])

        spare = self.route.bits_lost_per_degree * self.kernel.degree
        return rounded(refine(compute, "float", spare), "float", normwise=True)

    def in_balls(self, coordinates: Array, balls: Balls) -> Array:
        """An orthonormal basis (rows) at points (columns); it need not be that of the floats."""
        return self.route.factors(coordinates, balls)[0]

    def __call__(self, coordinates: Array, arithmetic: Arithmetic | None = None) -> Array:
        """The basis (rows) at points, from one row of `coordinates` for each variable."""
        if isinstance(arithmetic, Balls):
            return self.in_balls(coordinates, arithmetic)
        points = as_points(coordinates.T)[0]
        if self._way is None:
            return self._from_balls(points)
        return self._way(points, np.arange(len(points)), Floats())

    def at(self, point: Points) -> tuple[Array, Any]:
        """The basis at one point, which may be far away: floats, and the ball that scales them."""
        if self._way is not None:
            values, trusted = checked_columns(partial(self._way, point, np.arange(1)))
            if trusted[0]:
                return values[:, 0], 1
        chosen = well_spread(self.values)

        def by_way_of_probes(balls: Balls) -> tuple[Array, Any]:
            # The basis in balls may be another one than that of the floats.
            table = self.in_balls(self.probes.coordinates(balls, chosen), balls)
            shares = balls.solve(table, self.in_balls(point.coordinates(balls), balls))
            column = balls.matmul(balls.array(self.values[:, chosen]), shares)[:, 0]
            return column, magnitude(column)

        column = refine(by_way_of_probes, "float", exact.working_bits(1, self.kernel.degree))
        with Balls(64):
            return (column / magnitude(column)).astype(float), magnitude(column)


def interpolant(kernel: CDKernel, nodes: Array, values: Array, precision: Precision) -> Any:
    """The polynomial of the kernel's space with `values` at as many `nodes` as its rank."""
    exponents = graded_exponents(kernel.measure.dim, kernel.degree)
    standard = exact.standard_rows(kernel)

    def attempt(balls: Balls) -> Array:
        matrix = monomial_values(balls.array(nodes), exponents[standard], balls).T
        column = balls.zeros(len(exponents))
        column[standard] = balls.solve(matrix, balls.array(values)[:, None])[:, 0]
        return exact.to_rationals(column)

    column = with_enough_bits(attempt, exact.working_bits(precision, kernel.degree))
    return exact.expression(column, kernel.measure, kernel.degree, precision)


def well_spread(values: Array) -> Array:
    """As many columns of `values` as it has rows, picked greedily for a large determinant."""
    from scipy.linalg import qr

    return np.asarray(qr(values, mode="r", pivoting=True)[1][: len(values)])
