"""Density estimates. s(n) Λ_n alone is none: it tends to the density over the equilibrium one."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from cdsym.arithmetic import Arithmetic, Array, Floats, Number, Precision, deliver
from cdsym.christoffel import CDKernel
from cdsym.christoffel.route import FloatBasis, Route
from cdsym.christoffel.values import route_at
from cdsym.clouds.bases import first_accurate, inner_products, row_chunks
from cdsym.clouds.domains import inside, intrinsic_dimension, volume
from cdsym.clouds.inputs import as_float
from cdsym.clouds.results import infinities, one_or_all, with_guard_digits
from cdsym.clouds.sampling import degree_for
from cdsym.errors import InputError
from cdsym.measures import Empirical, Measure, Points, as_measure, as_measures, as_points
from cdsym.measures.base import precision_for, require_above
from cdsym.polynomials import graded_exponents, monomial_count
from cdsym.progress import track

_MOST_NODES = 5_000
# An exact term takes the room of about so many floats.
_EXACT_WIDTH = 500


def _require_rank(kernel: CDKernel, rank: int, what: str) -> None:
    if kernel.rank != rank:
        raise InputError(
            f"the rank at degree {kernel.degree} is {kernel.rank}, but that of {what} is {rank}, "
            "so there is no density; use more points, a lower degree or another domain"
        )


def _in_domain(
    estimate: Callable[[Measure, CDKernel, Points, Precision], Array],
    points: Any,
    x: Any,
    domain: Measure,
    degree: int | None,
    precision: object,
    noise: Any,
) -> Any:
    """estimate(measure, the domain's kernel, x, precision) over the volume; zero outside."""
    size, measure = volume(domain), as_measures(domain, points)[1]
    if isinstance(measure, Empirical) and not (held := inside(domain, measure.cloud, noise)).all():
        raise InputError(
            f"point {int(np.argmin(held))} lies outside {domain}; "
            "choose a domain that holds the points, or pass noise= if they are rounded"
        )
    at, single = domain.locate(x)
    chosen = precision_for(precision, measure, domain, at)
    order = degree_for(measure, intrinsic_dimension(domain), degree)
    finer = with_guard_digits(chosen)
    values = np.repeat(deliver(chosen, lambda arithmetic: arithmetic.zeros(1)), len(at))
    if (within := inside(domain, at, noise)).any():
        factors = estimate(measure, CDKernel(domain, order, finer, noise), at.take(within), finer)
        if isinstance(chosen, int):
            values[within] = deliver(chosen, lambda a: a.array(factors).prod(0) / a.number(size))
        else:
            values[within] = factors.prod(0) / (size if chosen == "exact" else float(size))
    return one_or_all(values, single)


def _ratio(measure: Measure, uniform: CDKernel, at: Points, precision: Precision) -> Array:
    kernel = CDKernel(measure, uniform.degree, precision, uniform.noise)
    _require_rank(kernel, uniform.rank, str(uniform.measure))
    return np.array([kernel.christoffel(at), uniform.diagonal(at)])


def density(
    points: Any,
    x: Any,
    domain: Measure,
    degree: int | None = None,
    precision: object = None,
    noise: Any = None,
) -> Any:
    """The density at x per unit of length, area or volume of `domain`: Λ_n/(Λ_n^domain · volume).

    `domain` is a uniform measure, such as a box, a ball, a sphere or a torus. The estimate tends
    to the density if that is continuous and positive on the whole domain. It misses narrow peaks,
    so for clumped points use `smoothed_density`. A measure may replace the points. `noise` is how
    far they may lie from a surface.

    >>> import cdsym as cd
    >>> density(cd.Sphere().weighted("1 + z/2"), (0, 0, 1), cd.Sphere(), degree=1)
    11/(36*pi)
    """
    return _in_domain(_ratio, points, x, domain, degree, precision, noise)


def _smoothed(measure: Measure, uniform: CDKernel, at: Points, precision: Precision) -> Array:
    """Σ w_i K(x, x_i)²/p_n(x_i), as a quadratic form in the basis at x."""
    if not isinstance(measure, Empirical):
        raise InputError(f"smoothing takes points, not {measure}; use density")
    route, cloud = uniform.route(), measure.cloud

    def form(
        factors: Callable[[Points, Array], tuple[Array, Array]], arithmetic: Arithmetic
    ) -> Array:
        weights, gram = measure.weights(arithmetic), arithmetic.zeros(uniform.rank, uniform.rank)
        for rows in track(row_chunks(len(cloud), uniform.rank), "smoothing"):
            left, right = factors(cloud, rows)
            gram += arithmetic.matmul(right * (weights[rows] / (left * right).sum(axis=0)), right.T)
        lefts = (factors(at, rows)[0] for rows in row_chunks(len(at), uniform.rank))
        return np.hstack([(left * arithmetic.matmul(gram, left)).sum(axis=0) for left in lefts])

    def in_floats(basis: FloatBasis, floats: Floats) -> Array:
        def factors(points: Points, rows: Array) -> tuple[Array, Array]:
            values = basis(points, rows, floats)
            return values, values

        # The error counts relative to the mean density, which is 1, where the value is far less.
        return np.vstack([form(factors, Floats()), np.ones(len(at))])

    def precisely(arithmetic: Arithmetic) -> Array:
        def factors(points: Points, rows: Array) -> tuple[Array, Array]:
            return route.factors(points.coordinates(arithmetic, rows), arithmetic)

        if precision != "exact":
            return np.append(form(factors, arithmetic), arithmetic.number(1))
        # Each term has its own denominator, and a Gram matrix would give every term all of them.
        weights, values = measure.weights(arithmetic), arithmetic.zeros(len(at))
        targets = factors(at, np.arange(len(at)))[0].T
        for rows in track(row_chunks(len(cloud), _EXACT_WIDTH * len(at)), "smoothing"):
            left, right = factors(cloud, rows)
            shares = weights[rows] / (left * right).sum(axis=0)
            values += (arithmetic.matmul(targets, right) ** 2 * shares).sum(axis=1)
        return np.append(values, arithmetic.number(1))

    if precision == "float":
        values = first_accurate(route, len(cloud) + len(at), in_floats)
        if values is not None:
            return values[:1].clip(min=0)
    constants = [*route.constants(), *measure.constants(0), *at.constants]
    return deliver(precision, precisely, lambda: constants, normwise=True)[None, :-1]


def smoothed_density(
    points: Any,
    x: Any,
    domain: Measure,
    degree: int | None = None,
    precision: object = None,
    noise: Any = None,
) -> Any:
    """Like `density`, but each point is spread as K_n(x, x_i)²/p_n(x_i), with the domain's kernel.

    The estimate has mass exactly 1, and the points may be clumped or leave parts of the domain
    empty. On a circle it is Fejér's. Its error is relative to the mean density, or to itself.

    >>> import cdsym as cd
    >>> smoothed_density([(0, 0, 1)], [(0, 0, 1), (1, 0, 0)], cd.Sphere(), degree=1)
    [1/pi, 1/(16*pi)]
    """
    return _in_domain(_smoothed, points, x, domain, degree, precision, noise)


def _by_quadrature(route: Route, at: Points, side: float) -> Array:
    """The mean of K(u, v) over each cube, by a Gauss rule that is exact for it; NaN if in doubt."""
    nodes, weights = np.polynomial.legendre.leggauss(route.degree // 2 + 1)
    if len(nodes) ** at.dim > _MOST_NODES or not np.abs(at.bounds).max() + side < 1e300:
        return np.full(len(at), np.nan)
    steps = np.array([*itertools.product(nodes * side / 2, repeat=at.dim)])
    shares = np.prod([*itertools.product(weights / 2, repeat=at.dim)], axis=1)

    def means(basis: FloatBasis, rows: Array, floats: Floats) -> Array:
        grid = as_points(floats.array(at.float_rows(rows)[:, None] + steps).reshape(-1, at.dim))[0]
        values = basis(grid, np.arange(len(grid)), floats)
        return np.asarray(values.reshape(-1, len(rows), len(steps)) @ floats.array(shares))

    return inner_products(route, [means], len(at), len(steps))


def _by_monomials(route: Route, at: Points, side: Number, arithmetic: Arithmetic) -> Array:
    """The same means, from the mean of each monomial over each cube."""
    exponents, width = graded_exponents(at.dim, route.degree), arithmetic.number(side)
    orders = arithmetic.array(range(1, route.degree + 2))[:, None]
    means = arithmetic.ones(len(exponents), len(at))
    for middle, powers in zip(at.coordinates(arithmetic), exponents.T, strict=True):
        high, low = (np.cumprod([middle + width / k] * len(orders), axis=0) for k in (2, -2))
        means *= ((high - low) / (orders * width))[powers]
    basis, norms = route.basis(arithmetic)
    values = arithmetic.matmul(basis.T, means)
    return np.asarray((values * values / norms[:, None]).sum(axis=0))


def local_density(
    points: Any, x: Any, side: Any, degree: int | None = None, precision: object = None
) -> Any:
    """The density in R^d near x, with no knowledge of the support: side^−d over the mean of K_n.

    The mean of K_n(u, v) is over u and v in the cube of that `side` around x. As n grows the value
    falls to the harmonic mean of the density on the cube; it is too high until n · side is several
    times the width of the cloud.

    >>> import cdsym as cd
    >>> round(local_density(cd.Interval(), 0.0, side=0.5, degree=10), 4)
    np.float64(0.5525)
    """
    measure, width = as_measure(points), require_above(side, 0, "the side")
    at, single = measure.locate(x)
    chosen = precision_for(precision, measure, at, as_points(width)[0])
    kernel = CDKernel(measure, degree_for(measure, measure.dim, degree), chosen)
    _require_rank(kernel, monomial_count(measure.dim, kernel.degree), "a set with interior")
    route = kernel.route()
    values, pending = infinities(len(at), chosen), np.ones(len(at), dtype=bool)
    if chosen == "float":
        length = as_float(width, "the side")
        with np.errstate(all="ignore"):
            values = 1 / (_by_quadrature(route, at, length) * np.float64(length) ** at.dim)
        pending = ~((values > 1e-280) & (values < 1e280))
    if pending.any():
        route, rest = route_at(route, chosen), at.take(pending)
        values[pending] = deliver(
            chosen,
            lambda a: 1 / (_by_monomials(route, rest, width, a) * a.number(width) ** at.dim),
            lambda: [*route.constants(), *at.constants, width],
        )
    return one_or_all(values, single)
