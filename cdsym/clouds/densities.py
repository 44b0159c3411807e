"""Density estimates. s(n) Λ_n alone is none: it tends to the density over the equilibrium one."""

import itertools
from typing import Any

import numpy as np

from cdsym.arithmetic import Arithmetic, Array, Number, deliver
from cdsym.christoffel import CDKernel
from cdsym.clouds.domains import inside, intrinsic_dimension, volume
from cdsym.clouds.inputs import as_float, one_or_all, precision_for, with_guard_digits
from cdsym.clouds.sampling import choose_degree
from cdsym.errors import InputError
from cdsym.measures import Empirical, Measure, Points, as_measure, as_points
from cdsym.measures.base import require_above
from cdsym.polynomials import graded_exponents, monomial_count
from cdsym.progress import track

_MOST_NODES = 1_000


def _degree_for(measure: Measure, dim: int, degree: int | None) -> int:
    if degree is not None:
        return degree
    if not isinstance(measure, Empirical):
        raise InputError(f"give a degree: {measure} has no sample size to choose it from")
    return choose_degree(len(measure.cloud), dim)


def _require_rank(kernel: CDKernel, rank: int, what: str) -> None:
    if kernel.rank != rank:
        raise InputError(
            f"the rank at degree {kernel.degree} is {kernel.rank}, but that of {what} is {rank}, "
            "so there is no density; use more points, a lower degree or another domain"
        )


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
    to the density if that is continuous and positive on the whole domain; otherwise use
    `local_density`. A measure may replace the points. `noise` is their distance from a surface.

    >>> import cdsym as cd
    >>> density(cd.Sphere().weighted("1 + z/2"), (0, 0, 1), cd.Sphere(), degree=1)
    11/(36*pi)
    """
    size, measure = volume(domain), as_measure(points)
    if measure.dim != domain.dim:
        raise InputError(f"wrong dimension: {measure} does not lie in R^{domain.dim}")
    if isinstance(measure, Empirical) and not (held := inside(domain, measure.cloud, noise)).all():
        raise InputError(
            f"point {int(np.argmin(held))} lies outside {domain}; "
            "choose a domain that holds the points, or pass noise= if they are rounded"
        )
    at, single = as_points(x, domain.dim)
    chosen = precision_for(precision, measure, domain, at)
    order = _degree_for(measure, intrinsic_dimension(domain), degree)
    kernel, uniform = (
        CDKernel(part, order, with_guard_digits(chosen), noise) for part in (measure, domain)
    )
    _require_rank(kernel, uniform.rank, str(domain))
    values = np.repeat(deliver(chosen, lambda arithmetic: arithmetic.zeros(1)), len(at))
    if (within := inside(domain, at, noise)).any():
        rest = at.take(within)
        factors = np.array([kernel.christoffel(rest), uniform.diagonal(rest)])
        if isinstance(chosen, int):
            values[within] = deliver(chosen, lambda a: a.array(factors).prod(0) / a.number(size))
        else:
            values[within] = factors.prod(0) / (size if chosen == "exact" else float(size))
    return one_or_all(values, single)


def _by_quadrature(kernel: CDKernel, at: Points, side: float) -> Array:
    """The mean of K(u, v) over each cube, by the Gauss rule that is exact for it."""
    nodes, weights = np.polynomial.legendre.leggauss(kernel.degree // 2 + 1)
    steps = np.array([*itertools.product(nodes * side / 2, repeat=at.dim)])
    shares = np.prod([*itertools.product(weights / 2, repeat=at.dim)], axis=1)
    centers = track(at.floats, "cubes")
    return np.array([shares @ kernel.matrix(center + steps) @ shares for center in centers])


def _by_monomials(kernel: CDKernel, at: Points, side: Number, arithmetic: Arithmetic) -> Array:
    """The same means, from the mean of each monomial over each cube."""
    exponents, width = graded_exponents(at.dim, kernel.degree), arithmetic.number(side)
    orders = arithmetic.array(range(1, kernel.degree + 2))[:, None]
    means = arithmetic.ones(len(exponents), len(at))
    for middle, powers in zip(at.coordinates(arithmetic), exponents.T, strict=True):
        high, low = (np.cumprod([middle + width / k] * len(orders), axis=0) for k in (2, -2))
        means *= ((high - low) / (orders * width))[powers]
    basis, norms = kernel.route().basis(arithmetic)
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
    at, single = as_points(x, measure.dim)
    chosen = precision_for(precision, measure, at, as_points(width)[0])
    kernel = CDKernel(measure, _degree_for(measure, measure.dim, degree), chosen)
    _require_rank(kernel, monomial_count(measure.dim, kernel.degree), "a set with interior")
    if chosen == "float" and (kernel.degree // 2 + 1) ** at.dim <= _MOST_NODES:
        length = as_float(width, "the side")
        # Far from the origin the nodes would be rounded too coarsely.
        if np.abs(at.bounds).max() < 1e4 * length:
            return one_or_all(1 / (_by_quadrature(kernel, at, length) * length**at.dim), single)
    values = deliver(
        chosen,
        lambda a: 1 / (_by_monomials(kernel, at, width, a) * a.number(width) ** at.dim),
        lambda: [*kernel.route().constants(), *at.constants, width],
    )
    return one_or_all(values, single)
