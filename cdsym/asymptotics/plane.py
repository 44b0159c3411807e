"""Kernels of polynomials in z: Szegő's on the circle, Bergman's on regions, and on clouds."""

import os
from functools import cached_property, partial
from typing import Any

import numpy as np

from cdsym.arithmetic import (
    Arithmetic,
    Array,
    Floats,
    Number,
    Precision,
    as_vector,
    check_precision,
    each,
    exact_arithmetic,
    exact_value,
    refine,
    rounded,
)
from cdsym.arithmetic.floats import checked_columns
from cdsym.asymptotics.circle import (
    Verblunsky,
    is_unit_circle,
    leaves,
    lies_on_circle,
    schur_parameters,
    szego_values,
)
from cdsym.asymptotics.gram import arnoldi, complex_basis, complex_gram, hessenberg_values
from cdsym.asymptotics.pairs import Pair, complex_points, coordinates, deliver_complex, powers
from cdsym.asymptotics.sequences import as_degrees, one_point, precision_for
from cdsym.asymptotics.sizes import (
    MAX_COMPLEX_DEGREE,
    MAX_COMPLEX_ENTRIES,
    MAX_RECURRENCE_DEGREE,
    MAX_WEIGHT_DEGREE,
)
from cdsym.asymptotics.stepping import STEPPING_BITS, from_ratios
from cdsym.errors import InputError
from cdsym.limits import MAX_DEGREE, check_size, whole_number
from cdsym.measures import Empirical, Measure, Points
from cdsym.measures.round import Radial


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


def distinct_atoms(measure: Measure) -> set[tuple[Any, ...]] | None:
    """The support of a measure that is made of atoms; None for any other measure."""
    atoms: set[tuple[Any, ...]] = set()
    for part in leaves(measure):
        if not isinstance(part, Empirical):
            return None
        atoms |= set(_keys(part.on_support().cloud))
    return atoms


def _keys(points: Points) -> list[tuple[Any, ...]]:
    values = points.values()
    return [*map(tuple, (each(exact_value, values) if values.dtype == object else values).tolist())]


class ComplexKernel:
    """K_n(z, w) = Σ_{k ≤ n} P_k(z) conj P_k(w), for polynomials in z = x + iy alone.

    `measure` is any measure in the plane, or complex points. A point is a complex number, or text
    such as "1/3 + i/5". With N atoms the rank stops at N, and from degree N on p_n = ∞ off them.

    >>> import cdsym as cd
    >>> bergman = ComplexKernel(cd.Disk(), 2)
    >>> bergman("1/2", "i/2"), bergman.diagonal("1/2")
    (13/16 - I/2, 27/16)
    """

    def __init__(self, measure: Any, degree: int, precision: object = None) -> None:
        self.measure = planar_measure(measure)
        self.degree = whole_number(degree, "the degree", most=MAX_RECURRENCE_DEGREE)
        self.precision = check_precision(precision)
        self._atoms = distinct_atoms(self.measure)
        self.rank = min(self.degree + 1, len(self._atoms or ()) or self.degree + 1)
        self._on_circle = self._atoms is None and lies_on_circle(self.measure)
        self._fits: dict[int | None, Any] = {}
        self._basis: tuple[Any, Any] = (None, None)
        if self._on_circle and not isinstance(self.measure, Radial):
            check_circle_degree(self.measure, self.degree)
        elif not isinstance(self.measure, Radial):
            check_size(self.rank - 1, MAX_COMPLEX_DEGREE, "the degree")
            entries = self.rank * len(self._atoms or ())
            check_size(entries, MAX_COMPLEX_ENTRIES, "the number of points times the degree")

    def __reduce__(self) -> tuple[Any, ...]:
        return ComplexKernel, (self.measure, self.degree, self.precision)

    def __repr__(self) -> str:
        return f"ComplexKernel({self.measure}, degree {self.degree}, rank {self.rank})"

    def _precision(self, precision: object, *points: Points) -> Precision:
        return precision_for(check_precision(precision) or self.precision, self.measure, *points)

    def _constants(self, *points: Points) -> list[Number]:
        order = self.degree if self._on_circle else 2 * self.rank - 2
        return [*self.measure.constants(order), *(c for p in points for c in p.constants)]

    @cached_property
    def _spare_bits(self) -> int:
        closed = self._on_circle or isinstance(self.measure, Radial)
        return STEPPING_BITS if closed else 8 * self.rank

    def _values(self, points: Points, arithmetic: Arithmetic) -> tuple[Pair, Array]:
        """Orthogonal polynomials (rows) at the points, and their squared norms as a column."""
        z, top = coordinates(points, arithmetic), self.rank - 1
        if isinstance(self.measure, Radial):
            power, radius, *center = arithmetic.array(self.measure.parameters)
            k = arithmetic.array(range(top))
            norms = from_ratios((k + 1) / (k + power + 2), arithmetic)
            return powers((z - Pair(*center)) / radius, top, arithmetic), norms[:, None]
        key = getattr(arithmetic, "bits", arithmetic)
        if self._basis[0] != key and self._on_circle:
            self._basis = key, schur_parameters(self.measure, top, arithmetic)
        elif self._basis[0] != key:
            gram = complex_gram(self.measure, top, top, arithmetic)
            self._basis = key, complex_basis(gram, arithmetic)
        table, norms = self._basis[1]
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

    def _in_floats(self, points: Points, chosen: Precision, rows: Any = None) -> Array | None:
        """The orthonormal basis of a cloud at points, or its partial sums, if float64 is enough."""
        if chosen != "float" or type(self.measure) is not Empirical or self.measure.is_symbolic:
            return None

        def compute(floats: Floats) -> Array:
            matrix, center, constant = self._fit(floats)
            x, y = floats.array(points.offsets(np.array([center.real, center.imag])))
            values = hessenberg_values(matrix, constant, x + 1j * y)
            if rows is not None:
                return np.reshape(np.sqrt(np.cumsum(abs(values) ** 2, axis=0)[rows]), (1, -1))
            return np.vstack([values.real, values.imag])

        values, trusted = checked_columns(compute)
        return values if trusted.all() else None

    def _off_support(self, points: Points) -> Array:
        if self.rank > self.degree:
            return np.zeros(len(points), dtype=bool)
        return np.array([key not in (self._atoms or ()) for key in _keys(points)])

    def _diagonals(self, points: Points, degrees: Array, chosen: Precision, power: int) -> Array:
        """p_n^power, with a row for each degree and a column for each point."""
        rows = np.minimum(degrees, self.rank - 1)

        def compute(arithmetic: Arithmetic) -> Array:
            values, norms = self._values(points, arithmetic)
            return np.asarray(np.cumsum(values.squared_modulus() / norms, axis=0)[rows] ** power)

        if chosen == "exact":
            import sympy

            field = exact_arithmetic(self._constants(points))
            table, infinite = field.to_sympy(compute(field)), sympy.oo
        elif (roots := self._in_floats(points, chosen, rows)) is not None:
            table, infinite = roots.reshape(len(rows), -1) ** (2 * power), np.inf
        else:
            import mpmath

            table, infinite = rounded(refine(compute, chosen, self._spare_bits), chosen), mpmath.inf
        table[np.ix_(degrees >= self.rank, self._off_support(points))] = infinite**power
        return table

    def _at_top_degree(self, z: Any, precision: object, power: int) -> Any:
        points, single = complex_points(z)
        chosen = self._precision(precision, points)
        values = self._diagonals(points, np.array([self.degree]), chosen, power)[0]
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
        point = one_point(complex_points(z)[0], 2)
        wanted = as_degrees(range(self.degree + 1) if degrees is None else degrees, self.degree)
        return as_vector(
            self._diagonals(point, wanted, self._precision(precision, point), -1)[:, 0]
        )

    def __call__(self, z: Any, w: Any, precision: object = None) -> Any:
        """K_n(z, w). Two lists of points are taken in pairs; a single point goes with each."""
        (left, left_single), (right, right_single) = complex_points(z), complex_points(w)
        if len({len(left), len(right)} - {1}) > 1:
            raise InputError(f"cannot pair {len(left)} points with {len(right)}")
        if self._off_support(left).any() or self._off_support(right).any():
            raise InputError(f"from degree {self.rank} on, K(z, w) is defined on the atoms alone")
        chosen = self._precision(precision, left, right)

        def compute(arithmetic: Arithmetic) -> tuple[Pair, Array]:
            (p, norms), (q, _) = (self._values(side, arithmetic) for side in (left, right))
            sizes = [(side.squared_modulus() / norms).sum(axis=0) for side in (p, q)]
            return (p * q.conjugate() / norms).map(lambda a: a.sum(axis=0)), sizes[0] * sizes[1]

        p, q = (self._in_floats(side, chosen) for side in (left, right))
        if p is None or q is None:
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
