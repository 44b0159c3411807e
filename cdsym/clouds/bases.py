"""Sums over a kernel's orthonormal basis in float64, a chunk of points at a time."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from cdsym.arithmetic import Array, Floats
from cdsym.arithmetic.floats import checked_columns
from cdsym.christoffel import CDKernel
from cdsym.christoffel.moment_route import MomentRoute
from cdsym.christoffel.route import FloatBasis, Route
from cdsym.measures.points import slices
from cdsym.progress import track

# One vector (a column) for each of some rows, made from the values of a basis.
Vectors: TypeAlias = Callable[[FloatBasis, Array, Floats], Array]

_CHUNK_ENTRIES = 1 << 17


def row_chunks(count: int, width: int) -> list[Array]:
    """The rows below `count`, in runs that fit the cache if each gives rise to `width` floats."""
    step = max(1, _CHUNK_ENTRIES // width)
    return [np.arange(span.start, span.stop) for span in slices(count, step)]


def standard_exponents(kernel: CDKernel) -> Array:
    """The exponents of monomials that are a basis on the cloud of `kernel`."""
    route = kernel.route()
    assert isinstance(route, MomentRoute)
    return route.standard


def inner_products(route: Route, sides: list[Vectors], count: int, nodes: int = 1) -> Array:
    """The products of `count` pairs of vectors, or the squares of one side; NaN where in doubt.

    Each vector needs the basis at `nodes` points.
    """
    values = np.full(count, np.nan)
    for basis in route.float_bases(count * nodes):
        pending = np.flatnonzero(np.isnan(values))
        for chunk in track(row_chunks(len(pending), nodes * route.hilbert_function[-1]), "kernel"):
            rows = pending[chunk]
            results = [checked_columns(partial(side, basis, rows)) for side in sides]
            (left, left_trusted), (right, right_trusted) = results[0], results[-1]
            products = np.einsum("ij,ij->j", left, right)
            values[rows] = np.where(left_trusted & right_trusted, products, np.nan)
    return values


def first_accurate(
    route: Route, count: int, compute: Callable[[FloatBasis, Floats], Array]
) -> Array | None:
    """A matrix made from the basis at `count` points, if floats give all its columns accurately."""
    for basis in route.float_bases(count):
        values, accurate = checked_columns(partial(compute, basis))
        if accurate.all():
            return values
    return None
