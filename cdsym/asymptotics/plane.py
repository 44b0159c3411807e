"""Kernels of polynomials in z: Szegő's on the circle, Bergman's on regions, and on clouds."""

import os
from functools import cached_property, partial
from typing import Any

import numpy as np

from cdsym.arithmetic import (
    Arithmetic,
    Array,
    Balls,
    Floats,
    Number,
    Precision,
    as_vector,
    check_precision,
    deliver,
    refine,
    rounded,
)
from cdsym.arithmetic.balls import magnitude
from cdsym.arithmetic.floats import checked_columns
from cdsym.asymptotics.circle import (
    Verblunsky,
    is_unit_circle,
    lies_on_circle,
    schur_parameters,
    szego_values,
)
from cdsym.asymptotics.coefficients import check_exact_degree, leaves
from cdsym.asymptotics.complex_atoms import distinct_atoms
from cdsym.asymptotics.gram import (
    arnoldi,
    complex_basis,
    complex_gram,
    hessenberg_values,
    overlaps,
    values_at_atoms,
)
from cdsym.asymptotics.pairs import Pair, complex_points, coordinates, deliver_complex, powers
from cdsym.asymptotics.sequences import as_degrees
from cdsym.asymptotics.sizes import (
    MAX_COMPLEX_DEGREE,
    MAX_COMPLEX_ENTRIES,
    MAX_RECURRENCE_DEGREE,
    MAX_WEIGHT_DEGREE,
)
from cdsym.errors import InputError
from cdsym.limits import MAX_DEGREE, check_size, whole_number
from cdsym.measures import Empirical, Measure, Points
from cdsym.measures.base import precision_for
from cdsym.measures.points import one_point
from cdsym.measures.round import Radial
from cdsym.polynomials.stepping import STEPPING_BITS, from_ratios

# With fewer points, or fewer polynomials, balls are as fast.
_FEWEST_IN_FLOATS = 3


def planar_measure(source: Any) -> Measure:
    """A measure in the plane z = x + iy. Complex numbers stand for their `Empirical` measure."""
    if isinstance(source, str | os.PathLike):
        source = Empirical(source)
    if not isinstance(source, Measure):
        return Empirical(complex_points(source)[0])
    if type(source) is Empirical and source.dim == 1:
        points = complex_points(source.points[:, 0])[0]
        return Empirical(points, source.masses, source.normalize)
    if source.dim == 1:
        return source.pushforward([source.variables[0], 0])
    if source.dim != 2:
        raise InputError(f"wrong dimension: polynomials in z need the plane, not R^{source.dim}")
    return source


class ComplexKernel:
    """K_n(z, w) = Σ_{k ≤ n} P_k(z) conj P_k(w), for polynomials in z = x + iy alone.

    `measure` is any measure in the plane, or complex points. A point is a complex number, or text
    such as "1/3 + i/5". With N atoms the rank stops at N, and from degree N on p_n = ∞ off them.

    >>> import cdsym as cd
    >>> bergman = ComplexKernel(cd.Disk(), 2)
    >>> bergman("1/2", "i/2"), bergman.diagonal("1/2")
    (13/16 - I/2, 27/16)
    """

    def __init__(self, mu: Any, degree: int, precision: object = None) -> None:
        self.measure = planar_measure(mu)
        self.degree = whole_number(degree, "the degree", most=MAX_RECURRENCE_DEGREE)
        self.precision = check_precision(precision)
        most = min(self.degree, MAX_COMPLEX_DEGREE + 1) + 1
        self._atoms = distinct_atoms(self.measure, most, self.precision)
        self.rank = len(self._atoms) if self._atoms and len(self._atoms) < most else self.degree + 1
        self._on_circle = self._atoms is None and lies_on_circle(self.measure)
        self._fits: dict[int | None, Any] = {}
        self._basis: tuple[Any, Any] = (None, None)
        if self._on_circle and not isinstance(self.measure, Radial):
            check_circle_degree(self.measure, self.degree)
        elif not isinstance(self.measure, Radial):
            check_size(self.rank - 1, MAX_COMPLEX_DEGREE, "the degree")
            entries = self.rank * sum(
                len(p.cloud) for p in leaves(self.measure) if isinstance(p, Empirical)
            )
            check_size(entries, MAX_COMPLEX_ENTRIES, "the number of points times the degree")

    def __reduce__(self) -> tuple[Any, ...]:
        return ComplexKernel, (self.measure, self.degree, self.precision)

    def __repr__(self) -> str:
        return f"ComplexKernel({self.measure}, degree {self.degree}, rank {self.rank})"

    def _precision(self, precision: object, *points: Points) -> Precision:
        chosen = precision_for(check_precision(precision) or self.precision, self.measure, *points)
        check_exact_degree(self.rank - 1, chosen)
        return chosen

    def _constants(self, *points: Points) -> list[Number]:
        order = self.degree if self._on_circle else 2 * self.rank - 2
        return [*self.measure.constants(order), *(c for p in points for c in p.constants)]

    @cached_property
    def _spare_bits(self) -> int:
        closed = self._on_circle or isinstance(self.measure, Radial)
        return STEPPING_BITS if closed else 8 * self.rank

    def _table(self, arithmetic: Arithmetic) -> tuple[Pair, Any]:
        """Verblunsky coefficients and the mass, or the coefficients of a basis and its norms."""
        key, top = getattr(arithmetic, "bits", arithmetic), self.rank - 1
        if self._basis[0] != key and self._on_circle:
            self._basis = key, schur_parameters(self.measure, top, arithmetic)
        elif self._basis[0] != key:
            gram = complex_gram(self.measure, top, top, arithmetic)
            self._basis = key, complex_basis(gram, arithmetic)
        table: tuple[Pair, Any] = self._basis[1]
        return table

    @cached_property
    def _float_table(self) -> tuple[Pair, Any]:
        """Verblunsky coefficients and the mass, or a Hessenberg matrix and P_0, in floats."""
        top = self.rank - 1

        def compute(balls: Balls) -> tuple[Array, Array]:
            if self._on_circle:
                table, first = self._table(balls)
            else:
                gram = complex_gram(self.measure, top, top, balls)
                table, first = overlaps(gram, balls)[0], gram.real[0, 0].rsqrt()
            size = 1 if self._on_circle else magnitude(table.real)
            values = np.hstack([first, table.real.ravel(), table.imag.ravel()])
            return values, np.hstack([first, np.full(len(values) - 1, size)])

        values = refine(compute, 17, self._spare_bits).astype(float)
        shape = (2, top) if self._on_circle else (2, top + 1, top)
        return Pair(*values[1:].reshape(shape)), values[0]

    def _values(self, points: Points, arithmetic: Arithmetic) -> tuple[Pair, Array]:
        """Orthogonal polynomials (rows) at the points, and their squared norms as a column."""
        z, top = coordinates(points, arithmetic), self.rank - 1
        if isinstance(self.measure, Radial):
            power, radius, *center = arithmetic.array(self.measure.parameters)
            k = arithmetic.array(range(top))
            norms = from_ratios((k + 1) / (k + power + 2), arithmetic)
            return powers((z - Pair(*center)) / radius, top, arithmetic), norms[:, None]
        if isinstance(arithmetic, Floats):
            table, norms = self._float_table[0].map(arithmetic.array), self._float_table[1]
        else:
            table, norms = self._table(arithmetic)
        if self._on_circle:
            values, norms = szego_values(table, norms, z, arithmetic)
        else:
            values = table.map(np.transpose).matmul(powers(z, top, arithmetic), arithmetic)
        return values, norms[:, None]

    def _fit(self, floats: Floats) -> tuple[Array, complex, float]:
        assert isinstance(self.measure, Empirical)
        if floats.seed not in self._fits:
            self._fits[floats.seed] = arnoldi(self.measure, self.rank - 1, floats)
        fit: tuple[Array, complex, float] = self._fits[floats.seed]
        return fit

    def _in_floats(
        self, points: Points, chosen: Precision, rows: Any = None
    ) -> tuple[Array, Array]:
        """The orthonormal basis at points, or its partial sums; and where float64 is enough."""
        cloud = self.measure if type(self.measure) is Empirical else None
        worthwhile = cloud is not None or min(len(points), self.rank) >= _FEWEST_IN_FLOATS
        if chosen != "float" or self.measure.is_symbolic or points.is_symbolic or not worthwhile:
            return np.zeros((0, len(points))), np.zeros(len(points), dtype=bool)

        def basis(floats: Floats) -> Array:
            if cloud is None and not (self._on_circle or isinstance(self.measure, Radial)):
                table, constant = self._float_table[0].map(floats.array), self._float_table[1]
                x, y = points.coordinates(floats)
                return hessenberg_values(table.real + 1j * table.imag, constant, x + 1j * y)
            if cloud is None:
                values, norms = self._values(points, floats)
                return np.asarray((values.real + 1j * values.imag) / np.sqrt(norms))
            if points.same_as(cloud.cloud) and cloud.weights(Floats()).all():
                return values_at_atoms(cloud, self.rank - 1, floats)
            matrix, center, constant = self._fit(floats)
            x, y = floats.array(points.offsets(np.array([center.real, center.imag])))
            return hessenberg_values(matrix, constant, x + 1j * y)

        def compute(floats: Floats) -> Array:
            values = basis(floats)
            if rows is not None:
                return np.reshape(np.sqrt(np.cumsum(abs(values) ** 2, axis=0)[rows]), (1, -1))
            return np.vstack([values.real, values.imag])

        values, trusted = checked_columns(compute)
        return values.reshape(-1, len(points)), np.asarray(
            trusted.reshape(-1, len(points)).all(axis=0)
        )

    def _off_support(self, points: Points, precision: object) -> Array:
        if self._atoms is None or self.rank > self.degree:
            return np.zeros(len(points), dtype=bool)
        return ~self._atoms.hold(points, check_precision(precision) or self.precision)

    def _diagonals(self, points: Points, degrees: Array, precision: object, power: int) -> Array:
        """p_n^power, with a row for each degree and a column for each point."""
        rows, chosen = np.minimum(degrees, self.rank - 1), self._precision(precision, points)

        def compute(at: Points, arithmetic: Arithmetic) -> Array:
            values, norms = self._values(at, arithmetic)
            return np.asarray(np.cumsum(values.squared_modulus() / norms, axis=0)[rows] ** power)

        if chosen == "exact":
            import sympy

            table = deliver(chosen, partial(compute, points), partial(self._constants, points))
            infinite = sympy.oo
        else:
            import mpmath

            roots, trusted = self._in_floats(points, chosen, rows)
            table = np.empty((len(rows), len(points)), float if chosen == "float" else object)
            if trusted.any():
                table[:, trusted] = roots[:, trusted] ** (2 * power)
            if not trusted.all():
                in_balls = partial(compute, points.take(~trusted))
                table[:, ~trusted] = rounded(refine(in_balls, chosen, self._spare_bits), chosen)
            infinite = mpmath.inf
        table[np.ix_(degrees >= self.rank, self._off_support(points, precision))] = infinite**power
        return table

    def _at_top_degree(self, z: Any, precision: object, power: int) -> Any:
        points, single = complex_points(z)
        values = self._diagonals(points, np.array([self.degree]), precision, power)[0]
        return values[0] if single else as_vector(values)

    def diagonal(self, z: Any, precision: object = None) -> Any:
        """p_n(z) = K_n(z, z), at one point or at each of several."""
        return self._at_top_degree(z, precision, 1)

    def christoffel(self, z: Any, precision: object = None) -> Any:
        """Λ_n(z) = 1/p_n(z) = min{∫|q|² dμ : deg q ≤ n, q(z) = 1}."""
        return self._at_top_degree(z, precision, -1)

    def sequence(self, z: Any, degrees: Any = None, precision: object = None) -> Any:
        """Λ_k(z) for each k in `degrees`; by default k = 0 … n.

        >>> import cdsym as cd
        >>> ComplexKernel(cd.Circle().weighted("1 + x"), 3).sequence(0)
        [1, 3/4, 2/3, 5/8]
        """
        point = one_point(complex_points(z)[0], "xy")
        wanted = as_degrees(range(self.degree + 1) if degrees is None else degrees, self.degree)
        return as_vector(self._diagonals(point, wanted, precision, -1)[:, 0])

    def __call__(self, z: Any, w: Any, precision: object = None) -> Any:
        """K_n(z, w). Two lists of points are taken in pairs; a single point goes with each."""
        (left, left_single), (right, right_single) = complex_points(z), complex_points(w)
        if len({len(left), len(right)} - {1}) > 1:
            raise InputError(f"cannot pair {len(left)} points with {len(right)}")
        if any(self._off_support(side, precision).any() for side in (left, right)):
            raise InputError(f"from degree {self.rank} on, K(z, w) is defined on the atoms alone")
        chosen = self._precision(precision, left, right)

        def compute(arithmetic: Arithmetic) -> tuple[Pair, Array]:
            (p, norms), (q, _) = (self._values(side, arithmetic) for side in (left, right))
            sizes = [(side.squared_modulus() / norms).sum(axis=0) for side in (p, q)]
            return (p * q.conjugate() / norms).map(lambda a: a.sum(axis=0)), sizes[0] * sizes[1]

        (p, p_trusted), (q, q_trusted) = (self._in_floats(side, chosen) for side in (left, right))
        if not (p_trusted.all() and q_trusted.all()):
            constants = partial(self._constants, left, right)
            values = deliver_complex(chosen, compute, constants, self._spare_bits)
        else:
            n = self.rank
            values = ((p[:n] + 1j * p[n:]) * (q[:n] - 1j * q[n:])).sum(axis=0)
        return values[0] if left_single and right_single else as_vector(values)


def check_circle_degree(measure: Measure, degree: int) -> None:
    """Refuse a degree past the limit for a measure on the circle."""
    banded = isinstance(measure, Verblunsky) or all(map(is_unit_circle, leaves(measure)))
    check_size(degree, MAX_DEGREE if banded else MAX_WEIGHT_DEGREE, "the degree")
