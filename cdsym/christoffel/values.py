"""Values of the kernel at points on its variety, at the promised accuracy."""

from collections.abc import Callable
from functools import partial

import numpy as np

from cdsym.arithmetic import (
    Arithmetic,
    Array,
    Balls,
    Precision,
    exact_arithmetic,
    refine,
    rounded,
)
from cdsym.arithmetic.floats import checked_columns
from cdsym.christoffel.cloud_route import CloudRoute
from cdsym.christoffel.route import FloatBasis, Route
from cdsym.measures.points import Points
from cdsym.progress import track

_FLOAT_CHUNK_ENTRIES = 1 << 19
_BALL_CHUNK_ENTRIES = 1 << 17


def _chunks(rows: Array, route: Route, entries: int) -> list[Array]:
    step = max(16, entries // route.hilbert_function[-1])
    return [rows[start : start + step] for start in range(0, len(rows), step)]


def route_at(route: Route, precision: Precision) -> Route:
    """`route`, or a cheaper stand-in whose ball arithmetic is accurate enough for `precision`."""
    if precision == "float" and isinstance(route, CloudRoute) and route.summary:
        return route.summary
    return route


def _first_values(
    route: Route, sides: list[tuple[Points, Array]], precision: Precision, reciprocal: bool
) -> tuple[Array, Array]:
    """The values that a cloud's pass over all points gives, and the places that it leaves open."""
    points, rows = sides[0]
    whole_diagonal = len(sides) == 1 and 2 * len(rows) > len(points)
    if not (precision == "float" and whole_diagonal and isinstance(route, CloudRoute)):
        return np.empty(len(rows), float if precision == "float" else object), np.arange(len(rows))
    values = route.float_diagonal(points)[rows]
    pending = np.flatnonzero(~((values > 1e-280) & (values < 1e280)))
    with np.errstate(all="ignore"):
        return (1 / values if reciprocal else values), pending


def _in_floats(basis: FloatBasis, points: Points, rows: Array) -> tuple[Array, Array]:
    return checked_columns(partial(basis, points, rows))


def _precisely(
    route: Route,
    sides: list[tuple[Points, Array]],
    combine: Callable[[Array, Array, Arithmetic], Array],
    precision: Precision,
) -> Array:
    """combine(L(x), R(y)) for one or two sets of points; the error is relative to √(p(x) p(y))."""
    route = route_at(route, precision)

    def factors(arithmetic: Arithmetic) -> list[tuple[Array, Array]]:
        return [route.factors(p.coordinates(arithmetic, rows), arithmetic) for p, rows in sides]

    if precision == "exact":
        field = exact_arithmetic([*route.constants(), *(c for p, _ in sides for c in p.constants)])
        pairs = factors(field)
        return field.to_sympy(combine(pairs[0][0], pairs[-1][1], field))

    def with_scales(balls: Balls) -> Array | tuple[Array, Array]:
        pairs = factors(balls)
        values = combine(pairs[0][0], pairs[-1][1], balls)
        if len(pairs) == 1:
            return values
        sizes = [balls.normalizers((left * right).sum(axis=0))[None, :] for left, right in pairs]
        return values, combine(sizes[0], sizes[1], balls)

    return rounded(
        refine(with_scales, precision, route.bits_lost_per_degree * route.degree), precision
    )


def _paired(left: Array, right: Array, _: Arithmetic) -> Array:
    return np.asarray((left * right).sum(axis=0))


def paired_values(
    route: Route,
    sides: list[tuple[Points, Array]],
    precision: Precision,
    reciprocal: bool = False,
) -> Array:
    """K(x_i, y_i) for two sets (points, rows) of one length, or K(x_i, x_i) for one."""
    values, pending = _first_values(route, sides, precision, reciprocal)
    if not len(pending):
        return values
    for basis in route.float_bases(len(values)) if precision == "float" else ():
        missed = []
        for chunk in track(_chunks(pending, route, _FLOAT_CHUNK_ENTRIES), "kernel"):
            results = [_in_floats(basis, points, rows[chunk]) for points, rows in sides]
            with np.errstate(all="ignore"):
                sums = np.einsum("ij,ij->j", results[0][0], results[-1][0])
                values[chunk] = 1 / sums if reciprocal else sums
            missed.append(chunk[~(results[0][1] & results[-1][1])])
        pending = np.hstack([pending[:0], *missed])
        if not len(pending):
            break

    def combine(left: Array, right: Array, arithmetic: Arithmetic) -> Array:
        sums = _paired(left, right, arithmetic)
        return 1 / sums if reciprocal else sums

    for chunk in track(_chunks(pending, route, _BALL_CHUNK_ENTRIES), "kernel"):
        chosen = [(points, rows[chunk]) for points, rows in sides]
        values[chunk] = _precisely(route, chosen, combine, precision)
    return values


def gram_values(route: Route, x: Points, y: Points, precision: Precision) -> Array:
    """The matrix K(x_i, y_j)."""
    sides = [(points, np.arange(len(points))) for points in (x, y)]
    for basis in route.float_bases(len(x) + len(y)) if precision == "float" else ():
        (left, left_trusted), (right, right_trusted) = (_in_floats(basis, *side) for side in sides)
        if left_trusted.all() and right_trusted.all():
            return np.asarray(left.T @ right)
    return _precisely(route, sides, lambda left, right, a: a.matmul(left.T, right), precision)
