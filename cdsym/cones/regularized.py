"""The regularised Christoffel function, whose condition is an average over a small cube."""

from functools import partial, reduce
from typing import Any

import numpy as np

from cdsym.arithmetic import Array, Floats
from cdsym.arithmetic.floats import checked_columns
from cdsym.christoffel import CDKernel
from cdsym.cones.functionals import Average, kernel_for
from cdsym.cones.interpolation import Interpolation
from cdsym.cones.results import Minimum, Several
from cdsym.convex import check_solver
from cdsym.measures import Points, as_measure, as_points
from cdsym.measures.base import require_above
from cdsym.polynomials import monomial_count
from cdsym.progress import track

_MOST_ENTRIES = 1 << 23


def _in_floats(kernel: CDKernel, centers: Points, side: float) -> Array:
    """The values from a Gauss rule on each cube; NaN where float64 is not enough."""
    from scipy.special import roots_legendre

    dim, count = centers.dim, kernel.degree // 2 + 1
    values = np.full(len(centers), np.nan)
    step = _MOST_ENTRIES // (count**dim * kernel.rank)
    if not step or kernel.rank < monomial_count(dim, kernel.degree):
        return values
    nodes, weights = roots_legendre(count)
    offsets = np.reshape(np.meshgrid(*[nodes * side / 2] * dim), (dim, -1)).T
    weights = reduce(np.kron, [weights / 2] * dim)

    def averages(way: Any, cubes: Array, floats: Floats) -> Array:
        points = as_points(floats.array((cubes[:, None] + offsets).reshape(-1, dim)))[0]
        table = way(points, np.arange(len(points)), floats)
        return np.asarray(table.reshape(len(table), len(cubes), -1) @ weights)

    for way in kernel.route().float_bases(len(centers) * len(weights)):
        for start in track(range(0, len(centers), step), "cubes"):
            rows = slice(start, start + step)
            table, trusted = checked_columns(partial(averages, way, centers.floats[rows]))
            values[rows][trusted] = 1 / (table[:, trusted] ** 2).sum(axis=0)
        if not np.isnan(values).any():
            break
    return values


def _polynomial(kernel: CDKernel, centers: Points, index: int, side: Points) -> Any:
    return Interpolation(kernel, Average(centers.take([index]), side), None).polynomial("float")


def regularized_christoffel(
    mu: Any,
    degree: int,
    x: Any,
    side: Any,
    precision: object = None,
    solver: object = "auto",
    cross_check: bool = False,
) -> Any:
    """min{∫q² dμ : deg q ≤ n, q has mean 1 on the cube of the given `side` around x}.

    Divided by side^d, it decreases with n to the harmonic mean of the density on the cube.

    >>> import cdsym as cd
    >>> regularized_christoffel(cd.Interval(), 2, 0, "1/2").value
    1024/2149
    """
    source = as_measure(mu)
    centers, single = source.locate(x)
    width = require_above(side, 0, "the side of the cube")
    widths = as_points([width], 1)[0]
    closed_form = check_solver(solver) == "auto"
    kernel, chosen = kernel_for(
        source, degree, precision, centers, widths, iterative=not closed_form
    )
    quick = np.full(len(centers), np.nan)
    if chosen == "float" and closed_form and not cross_check:
        quick = _in_floats(kernel, centers, widths.floats.item())

    def at(index: int, value: float) -> Minimum:
        if np.isnan(value):
            problem = Interpolation(kernel, Average(centers.take([index]), widths), None)
            return problem.minimum(chosen, solver, cross_check)
        polynomial = partial(_polynomial, kernel, centers, index, widths)
        return Minimum(value, "optimal", "estimated", chosen, None, polynomial)

    results = [at(*pair) for pair in enumerate(track(quick.tolist(), "cubes"))]
    return results[0] if single else Several.of(results)
