"""Ball arithmetic on the summary of a cloud, at a cost that does not grow with the cloud.

A polynomial is fixed by its values at rank-many nodes. So the float Gram matrix of the ordinary
points gives their moment matrix, to a small error *relative to itself* however ill conditioned it
is. The exceptional points add their own moments. The kernel of the sum has float accuracy.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from cdsym.arithmetic import (
    EPSILON,
    Arithmetic,
    Array,
    Balls,
    Floats,
    NeedsMoreBits,
    with_enough_bits,
)
from cdsym.arithmetic.balls import magnitude
from cdsym.arithmetic.floats import column_squares
from cdsym.christoffel.cloud_basis import CloudBasis
from cdsym.christoffel.moment_route import MomentRoute
from cdsym.christoffel.relations import Relations
from cdsym.christoffel.route import FloatBasis
from cdsym.christoffel.sketch import Sketch, Tally
from cdsym.measures import Empirical
from cdsym.measures.matrices import MomentTable
from cdsym.measures.points import Points
from cdsym.polynomials import monomial_values, sum_of_products

_TEST_POINTS = 48
_ALLOWED_COEFFICIENT_ERROR = 5e-9


class _SummaryTable(MomentTable):
    """Moment matrices from a tally. They are not of Hankel form, so there are no moments."""

    def __init__(self, atoms: Empirical, sketch: Sketch, tally: Tally) -> None:
        import scipy.linalg

        super().__init__(atoms, sketch.degree)
        values = sketch.basis.values(sketch.sample.points, slice(None), Floats())
        # Pivoting picks nodes at which interpolation is well conditioned.
        order = scipy.linalg.qr(values / np.linalg.norm(values, axis=0), mode="r", pivoting=True)[1]
        nodes, others = np.split(order, [len(values)])
        self.nodes = sketch.sample.points.take(nodes)
        self.others = others
        self.lagrange = np.linalg.inv(values[:, nodes])
        self.root = self.lagrange @ np.linalg.cholesky(tally.gram)
        self.mass = tally.mass
        self.exceptions = None
        if len(rows := np.sort(tally.exceptional)):
            masses = None if atoms.masses is None else atoms.masses.take(rows)
            self.exceptions = MomentTable(
                Empirical(atoms.cloud.take(rows), masses, normalize=False), self.degree
            )

    def matrix(
        self, arithmetic: Arithmetic, rows: Array | None = None, columns: Array | None = None
    ) -> Array:
        assert rows is not None and columns is None
        at_nodes = monomial_values(self.nodes.coordinates(arithmetic), rows, arithmetic)
        factor = arithmetic.matmul(at_nodes, arithmetic.array(self.root))
        matrix = arithmetic.matmul(factor, factor.T)
        if self.exceptions is not None:
            matrix += self.exceptions.matrix(arithmetic, rows)
        return np.asarray(matrix / self.mass)


class SummaryRoute(MomentRoute):
    """Stands in for the route `full` in float precision, if `error` is small enough.

    `error` is set by the owner: how far off the moment matrix is, relative to itself.
    """

    error = np.inf

    def __init__(self, full: MomentRoute, atoms: Empirical, sketch: Sketch, tally: Tally) -> None:
        super().__init__(atoms, full.degree, full.noise, full.exact_inputs)
        self.full, self.sketch = full, sketch
        self.table = self._summary = _SummaryTable(atoms, sketch, tally)
        self.standard, self.hilbert_function = full.standard, full.hilbert_function

    @cached_property
    def relations(self) -> Relations | None:
        return self.full.relations

    def float_bases(self, point_count: int) -> Iterator[FloatBasis]:
        yield from ()

    def _rounded_values(self, points: Points) -> Array:
        """The orthonormal basis (rows) at `points`, correct to float64 in each column's norm."""

        def attempt(balls: Balls) -> Array:
            values = self.factors(points.coordinates(balls), balls)[0]
            if not magnitude([value.rad() for value in values.flat]) < 1e-18 * values[0, 0]:
                raise NeedsMoreBits
            return np.asarray(values.astype(float))

        bits = 128 + self.bits_lost_per_degree * self.degree
        return with_enough_bits(attempt, bits, 17 * bits)

    @cached_property
    def float_basis(self) -> CloudBasis:
        """The basis written in the sketch's by interpolation, and tested at some other points."""
        correction = self._rounded_values(self._summary.nodes) @ self._summary.lagrange
        others = np.sort(self._summary.others)
        points = self.sketch.sample.points.take(others[:: len(others) // _TEST_POINTS + 1])
        if not len(points):
            return CloudBasis(self.sketch.basis, correction, np.inf)
        expected = self._rounded_values(points)
        errors = correction @ self.sketch.basis.values(points, slice(None), Floats()) - expected
        slack = np.sqrt(column_squares(errors) / column_squares(expected)).max()
        return CloudBasis(self.sketch.basis, correction, float(slack) + 8 * EPSILON)

    # Coefficients are promised relative to the largest, which `error` alone does not ensure: it
    # mixes each polynomial with the earlier ones, whose coefficients may be far larger.

    def _reach(self, balls: Arithmetic) -> Array:
        """[a, j]: the norm of the coefficients of monomial a in the polynomials up to j."""
        columns = balls.midpoint(self._orthogonal(balls)[0])
        return balls.normalizers(np.cumsum(columns * columns, axis=1))

    def _is_accurate(self, coefficients: Array, reach: Array) -> bool:
        allowed = _ALLOWED_COEFFICIENT_ERROR * magnitude(coefficients)
        return not self.error * magnitude(reach) > allowed

    def basis(self, arithmetic: Arithmetic) -> tuple[Array, Array]:
        columns, norms = super().basis(arithmetic)
        accurate = all(map(self._is_accurate, columns.T, self._reach(arithmetic).T))
        return (columns, norms) if accurate else self.full.basis(arithmetic)

    def diagonal(self, arithmetic: Arithmetic) -> Array:
        coefficients, reach = super().diagonal(arithmetic), self._reach(arithmetic)[:, -1:]
        reach = sum_of_products(reach, self.standard, reach, self.standard, arithmetic)
        accurate = self._is_accurate(coefficients, reach)
        return coefficients if accurate else self.full.diagonal(arithmetic)

    def section(self, point: Points, arithmetic: Arithmetic) -> Array:
        coefficients = super().section(point, arithmetic)
        values = self.factors(point.coordinates(arithmetic), arithmetic)[0]
        reach = self._reach(arithmetic)[:, -1] * (values * values).sum().sqrt()
        accurate = self._is_accurate(coefficients, reach)
        return coefficients if accurate else self.full.section(point, arithmetic)
