"""The Christoffel–Darboux kernel as users see it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from cdsym.arithmetic import (
    Arithmetic,
    Array,
    Balls,
    Number,
    Precision,
    as_matrix,
    as_vector,
    check_precision,
    deliver,
    refine,
    rounded,
)
from cdsym.arithmetic.balls import magnitude
from cdsym.christoffel.classical import sphere_factors
from cdsym.christoffel.classical_route import ClassicalRoute
from cdsym.christoffel.cloud_route import CloudRoute
from cdsym.christoffel.moment_route import MomentRoute
from cdsym.christoffel.route import Route
from cdsym.christoffel.values import gram_values, paired_values, route_at
from cdsym.errors import InputError
from cdsym.limits import MAX_KERNEL_ENTRIES, check_size, whole_number
from cdsym.measures import Empirical, Measure, Points, as_measure
from cdsym.measures.base import precision_for
from cdsym.measures.uncertainty import check_noise
from cdsym.polynomials import graded_exponents, monomial_values, to_expression
from cdsym.records import Evidence


def choose_route(measure: Measure, degree: int, noise: Array | None, exact_inputs: bool) -> Route:
    """The route that suits `measure`."""
    exact_inputs = exact_inputs or (noise is not None and not noise.any())
    if sphere_factors(measure) is not None:
        return ClassicalRoute(measure, degree, noise, exact_inputs)
    if type(measure) is Empirical and not measure.is_symbolic:
        return CloudRoute(measure, degree, noise, exact_inputs)
    return MomentRoute(measure, degree, noise, exact_inputs)


class CDKernel:
    """K_n(x, y) = Σ P_α(x) P_α(y), over an orthonormal basis of the polynomials of degree ≤ n.

    p_n(x) = K_n(x, x), and Λ_n = 1/p_n = min{∫q² dμ : deg q ≤ n, q(x) = 1}. Off the variety of a
    singular measure p_n = ∞ and Λ_n = 0. Bare points stand for their `Empirical` measure. `noise`
    replaces the uncertainty of the points, for the rank and for membership of the variety. A
    method's own `precision` overrides the kernel's.

    >>> import cdsym as cd
    >>> kernel = CDKernel(cd.Interval(), 2)
    >>> kernel.diagonal("1/3"), kernel.christoffel(0), kernel(0, "1/2")
    (17/9, 4/9, 21/16)
    >>> kernel.polynomial()
    45*x**4/4 - 9*x**2/2 + 9/4
    """

    def __init__(self, mu: Any, degree: int, precision: object = None, noise: Any = None) -> None:
        self.degree = whole_number(degree, "the degree")
        self.precision = check_precision(precision)
        self.measure = as_measure(mu)
        self.noise = check_noise(noise, self.measure.dim)
        if self.measure.is_symbolic and self.precision not in (None, "exact"):
            raise InputError(
                f"{self.measure} is symbolic; give it numbers, or use precision='exact'"
            )
        self._routes: dict[bool, Route] = {}
        self.route()

    def __reduce__(self) -> tuple[Any, ...]:
        return CDKernel, (self.measure, self.degree, self.precision, self.noise)

    def __repr__(self) -> str:
        return f"CDKernel({self.measure}, degree {self.degree}, rank {self.rank})"

    def route(self, precision: object = None) -> Route:
        """The route behind results at `precision`; only "exact" changes how floats are read."""
        exact_inputs = (check_precision(precision) or self.precision) == "exact"
        if exact_inputs not in self._routes:
            route = choose_route(self.measure, self.degree, self.noise, exact_inputs)
            self._routes[exact_inputs] = route
        return self._routes[exact_inputs]

    def _precision(self, precision: object, *points: Points) -> Precision:
        return precision_for(check_precision(precision) or self.precision, self.measure, *points)

    @property
    def variables(self) -> tuple[Any, ...]:
        """The coordinates, as plain SymPy symbols."""
        return self.measure.variables

    @property
    def hilbert_function(self) -> list[int]:
        """The rank of M_k for k = 0 … n."""
        return list(self.route().hilbert_function)

    @property
    def rank(self) -> int:
        """The rank of M_n: the number of basis polynomials, and ∫ p_n dμ."""
        return self.route().hilbert_function[-1]

    @property
    def evidence(self) -> Evidence:
        """How the rank is known: "exact", or "estimated" at the tolerance of the data."""
        return self.route().evidence

    def _points(self, x: Any) -> tuple[Points, bool]:
        return self.measure.locate(x)

    def contains(self, x: Any, precision: object = None) -> Any:
        """Whether x lies on the variety: whether every q with ∫q² dμ = 0 vanishes there.

        >>> import cdsym as cd
        >>> CDKernel(cd.Circle(), 2).contains([(0.6, 0.8), (0.6, 0.8001)])
        array([ True, False])
        """
        points, single = self._points(x)
        on = self.route(precision).contains(points)
        return bool(on[0]) if single else on

    def _on_diagonal(self, x: Any, precision: object, reciprocal: bool) -> Any:
        points, single = self._points(x)
        chosen, route = self._precision(precision, points), self.route(precision)
        on = route.contains(points)
        values = np.full(len(points), _off_variety(chosen, reciprocal))
        values[on] = paired_values(route, [(points, np.flatnonzero(on))], chosen, reciprocal)
        return values[0] if single else as_vector(values)

    def diagonal(self, x: Any, precision: object = None) -> Any:
        """p_n(x) = K_n(x, x), at one point or at each of several.

        >>> import cdsym as cd
        >>> CDKernel(cd.Sphere(), 10).diagonal([("1/3", "2/3", "2/3"), (0, 0, 0)])
        [121, oo]
        """
        return self._on_diagonal(x, precision, reciprocal=False)

    def christoffel(self, x: Any, precision: object = None) -> Any:
        """The Christoffel function Λ_n(x) = 1/p_n(x).

        >>> CDKernel([0, 1, 2, 5], 1).christoffel(5)
        7/25
        """
        return self._on_diagonal(x, precision, reciprocal=True)

    def _require_on_variety(self, route: Route, points: Points, what: str) -> None:
        if not (on := route.contains(points)).all():
            point = ", ".join(map(str, points.values([int(np.argmin(on))])[0]))
            raise InputError(
                f"({point}) is off the variety of the measure, where p_n = ∞ and {what}; "
                "K.contains(x) tells which points are on it"
            )

    def __call__(self, x: Any, y: Any, precision: object = None) -> Any:
        """K_n(x, y). Two lists of points are taken in pairs; a single point goes with each."""
        (left, left_single), (right, right_single) = self._points(x), self._points(y)
        count = max(len(left), len(right))
        if {len(left), len(right)} - {1, count}:
            raise InputError(
                f"cannot pair {len(left)} points with {len(right)}; K.matrix(x, y) takes all pairs"
            )
        chosen, route = self._precision(precision, left, right), self.route(precision)
        if len(left) == len(right) and np.array_equal(left.values(), right.values()):
            values = self.diagonal(right if left.exact_by_default else left, precision)
            return values[0] if left_single and right_single else values
        for points in (left, right):
            self._require_on_variety(route, points, "K(x, y) is undefined")
        sides = [(points, np.arange(count) % len(points)) for points in (left, right)]
        values = paired_values(route, sides, chosen)
        return values[0] if left_single and right_single else as_vector(values)

    def matrix(self, x: Any, y: Any = None, precision: object = None) -> Any:
        """The matrix [K_n(x_i, y_j)]; y defaults to x.

        >>> import cdsym as cd
        >>> CDKernel(cd.Interval(), 1).matrix([0, 1])
        Matrix([
        [1, 1],
        [1, 4]])
        """
        left = self._points(x)[0]
        right = left if y is None else self._points(y)[0]
        check_size(len(left) * len(right), MAX_KERNEL_ENTRIES, "the number of pairs", "use fewer")
        chosen, route = self._precision(precision, left, right), self.route(precision)
        for points in (left, right):
            self._require_on_variety(route, points, "K(x, y) is undefined")
        return as_matrix(gram_values(route, left, right, chosen), chosen)

    def _expression(
        self,
        coefficients: Callable[[Arithmetic], Array],
        degree: int,
        precision: Precision,
        constants: Callable[[], list[Number]],
    ) -> Any:
        values = deliver(precision, coefficients, constants, normwise=True)
        exponents = graded_exponents(self.measure.dim, degree)
        return to_expression(exponents, values, self.variables, precision)

    def polynomial(self, precision: object = None) -> Any:
        """p_n as a SymPy expression of degree 2n. If μ is singular, it holds on the variety.

        >>> import cdsym as cd
        >>> CDKernel(cd.Disk(), 1).polynomial()
        4*x**2 + 4*y**2 + 1
        """
        chosen = self._precision(precision)
        route = route_at(self.route(precision), chosen)
        return self._expression(route.diagonal, 2 * self.degree, chosen, route.constants)

    def optimal_polynomial(self, x: Any, precision: object = None) -> Any:
        """The q of degree ≤ n with q(x) = 1 and the least ∫q² dμ: K_n(·, x)/p_n(x).

        Off the variety it is a polynomial that vanishes on the support.

        >>> import cdsym as cd
        >>> CDKernel(cd.Interval(), 2).optimal_polynomial(0)
        1 - 5*x**2/3
        """
        point = self._points(x)[0]
        if len(point) > 1:
            raise InputError(f"the optimal polynomial belongs to one point; got {len(point)}")
        self.measure.refuse_variables(point.constants)
        chosen = self._precision(precision, point)
        on = self.route(precision).contains(point)[0]
        route = route_at(self.route(precision), chosen) if on else self.route(precision)
        exponents = graded_exponents(self.measure.dim, self.degree)

        def coefficients(arithmetic: Arithmetic) -> Array:
            monomials = monomial_values(point.coordinates(arithmetic), exponents, arithmetic)[:, 0]
            if on:
                column = route.section(point, arithmetic)
            else:
                assert route.relations is not None
                column = route.relations.witness(monomials, arithmetic)
            return np.asarray(column / (column * monomials).sum())

        return self._expression(
            coefficients, self.degree, chosen, lambda: [*route.constants(), *point.constants]
        )

    def orthogonal_basis(self, precision: object = None) -> tuple[list[Any], list[Any]]:
        """Orthogonal polynomials P_α in order of degree, and their squared norms ∫P_α² dμ.

        Exact results are free of square roots; inexact ones are orthonormal.

        >>> import cdsym as cd
        >>> CDKernel(cd.Interval(), 2).orthogonal_basis()
        ([1, x, x**2 - 1/3], [1, 1/3, 4/45])
        """
        chosen = self._precision(precision)
        route = route_at(self.route(precision), chosen)

        def stacked(arithmetic: Arithmetic) -> Array:
            columns, norms = route.basis(arithmetic)
            scales = arithmetic.normalizers(norms)
            return np.vstack([columns / scales, norms / (scales * scales)])

        def with_scales(balls: Balls) -> tuple[Array, Array]:
            table = stacked(balls)
            sizes = np.array([[magnitude(column[:-1]) for column in table.T]] * (len(table) - 1))
            return table, np.vstack([sizes, table[-1]])

        if chosen == "exact":
            table = deliver(chosen, stacked, route.constants)
        else:
            balls = refine(with_scales, chosen, route.bits_lost_per_degree * self.degree)
            columns = [rounded(column, chosen, normwise=True) for column in balls[:-1].T]
            table = np.vstack([np.array(columns).T, rounded(balls[-1], chosen)])
        exponents = graded_exponents(self.measure.dim, self.degree)
        polynomials = [to_expression(exponents, c, self.variables, chosen) for c in table[:-1].T]
        return polynomials, table[-1].tolist()

    @cached_property
    def basis(self) -> list[Any]:
        """An orthonormal basis, in order of degree, as SymPy expressions.

        >>> import cdsym as cd
        >>> CDKernel(cd.Disk(), 1).basis
        [1, 2*x, 2*y]
        """
        import sympy

        polynomials, norms = self.orthogonal_basis()
        if self._precision(None) != "exact":
            return polynomials
        return [p * sympy.sqrt(1 / norm) for p, norm in zip(polynomials, norms, strict=True)]

    def plot(self, axes: Any = None, bounds: Any = None) -> Any:
        """A figure of p_n: its graph on a line, or its level sets in the plane, the rank in red.

        `bounds` holds (low, high) for each variable.

        >>> import cdsym as cd
        >>> CDKernel(cd.Disk(), 4).plot().axes[0].get_xlabel()
        'x'
        """
        from cdsym.christoffel.pictures import plot_kernel

        return plot_kernel(self, axes, bounds)


def _off_variety(precision: Precision, reciprocal: bool) -> Any:
    """p_n = ∞, or Λ_n = 0, in the number type of `precision`."""
    if precision == "float":
        return 0.0 if reciprocal else np.inf
    if precision == "exact":
        import sympy

        return np.array(sympy.S.Zero if reciprocal else sympy.oo, dtype=object)
    import mpmath

    return np.array(mpmath.mpf(0) if reciprocal else mpmath.inf, dtype=object)
