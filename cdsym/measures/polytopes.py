"""Boxes, simplices and polygons."""

import itertools
import math
from typing import Any

import numpy as np

from cdsym.arithmetic import RATIONALS, Arithmetic, Array, Number, each, is_symbolic
from cdsym.arithmetic.balls import Balls, midpoint_fraction
from cdsym.errors import InputError
from cdsym.limits import MAX_DIMENSION, MAX_VERTICES, check_size, whole_number
from cdsym.measures.base import Measure, as_sequence, require_above, rising_factorials
from cdsym.measures.constructions import Product
from cdsym.measures.line import Interval
from cdsym.measures.points import Points, as_points


class Box(Product):
    """The uniform measure on [a_1, b_1] × … × [a_d, b_d].

    >>> Box([(0, 1), (0, 2)]).moment((1, 1))
    1/2
    """

    def __init__(self, bounds: Any) -> None:
        pairs = [as_sequence(pair, "each side (a, b)", 2) for pair in as_sequence(bounds, "a box")]
        super().__init__(*(Interval(a, b) for a, b in pairs))

    @property
    def bounds(self) -> list[tuple[Number, Number]]:
        return [(side.parameters[2], side.parameters[3]) for side in self.components]

    def _arguments(self) -> list[str]:
        return ["[" + ", ".join(f"({a}, {b})" for a, b in self.bounds) + "]"]


class Simplex(Measure):
    """The uniform measure on x_i ≥ 0, Σ x_i ≤ 1, or the density ∝ Π x_i^exponents[i] on it.

    There are dim + 1 exponents: the last belongs to 1 − Σ x_i.

    >>> Simplex(2).moment((1, 1))
    1/12
    """

    full_dimensional = True

    def __init__(self, dim: int, exponents: Any = None) -> None:
        faces = whole_number(dim, "the dimension", 1, MAX_DIMENSION) + 1
        powers = [0] * faces if exponents is None else as_sequence(exponents, "exponents", faces)
        super().__init__(dim, [require_above(power, -1, "an exponent") for power in powers])

    @property
    def exponents(self) -> tuple[Number, ...]:
        return self.parameters

    def moments(self, exponents: Array, arithmetic: Arithmetic) -> Array:
        shapes = arithmetic.array(self.parameters) + 1
        totals = exponents.sum(axis=1)
        values = 1 / rising_factorials(shapes.sum(), totals.max(), arithmetic)[totals]
        for shape, powers in zip(shapes[:-1], exponents.T, strict=True):
            values *= rising_factorials(shape, powers.max(), arithmetic)[powers]
        return np.asarray(values)

    def draw(self, count: int, random: np.random.Generator) -> Array:
        return random.dirichlet(self.float_parameters() + 1, count)[:, :-1]

    def _arguments(self) -> list[str]:
        weights = [f"[{', '.join(super()._arguments())}]"] if any(self.parameters) else []
        return [str(self.dim), *weights]


class Polygon(Measure):
    """Normalised area on a simple polygon, convex or not, with its vertices in order.

    >>> Polygon([(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)]).moment((1, 0))
    5/6
    """

    full_dimensional = True

    def __init__(self, vertices: Any) -> None:
        points, _ = as_points(vertices, 2, "vertices")
        check_size(len(points), MAX_VERTICES, "the number of vertices", "simplify the outline")
        corners = points.values().astype(object)
        corners = corners[(corners != np.roll(corners, -1, axis=0)).any(axis=1)]
        if len(corners) < 3:
            raise InputError("a polygon needs at least three distinct vertices")
        self._in_floats = points.in_floats
        super().__init__(2, corners.ravel().tolist())
        if not any(map(is_symbolic, self.parameters)):
            _require_simple(as_points(corners)[0])

    @property
    def vertices(self) -> list[tuple[Number, Number]]:
        return list(zip(self.parameters[::2], self.parameters[1::2], strict=True))

    @property
    def in_floats(self) -> bool:
        return self._in_floats

    def moments(self, exponents: Array, arithmetic: Arithmetic) -> Array:
        x0, y0 = arithmetic.array(self.vertices).T
        x1, y1 = np.roll(x0, -1), np.roll(y0, -1)
        areas = x0 * y1 - x1 * y0
        # Over the triangle (0, p, q) the moment (a, b) is 2·area·a!b!/(a+b+2)! times the
        # coefficient of s^a t^b in 1/((1 − p·(s,t)) (1 − q·(s,t))); here by total degree.
        one_factor = both = areas[None, :]
        sums = [both.sum(axis=1)]
        for _ in range(exponents.sum(axis=1).max()):
            one_factor = _times_linear(one_factor, x0, y0, arithmetic)
            both = _times_linear(both, x1, y1, arithmetic) + one_factor
            sums.append(both.sum(axis=1))
        values = [
            2 * sums[a + b][b] / (math.comb(a + b, a) * (a + b + 1) * (a + b + 2))
            for a, b in exponents.tolist()
        ]
        return np.asarray(np.array(values, dtype=object) / sums[0][0])

    def draw(self, count: int, random: np.random.Generator) -> Array:
        triangles = triangulate(self.float_parameters().reshape(-1, 2))
        areas = np.abs(np.linalg.det(triangles[:, 1:] - triangles[:, :1]))
        chosen = triangles[random.choice(len(areas), count, p=areas / areas.sum())]
        return np.asarray(np.einsum("nk,nkd->nd", random.dirichlet([1, 1, 1], count), chosen))

    def _arguments(self) -> list[str]:
        return ["[" + ", ".join(f"({x}, {y})" for x, y in self.vertices) + "]"]


def _times_linear(forms: Array, x: Array, y: Array, arithmetic: Arithmetic) -> Array:
    """Binary forms (columns, by the power of t) times x·s + y·t."""
    product = np.vstack([forms * x, arithmetic.zeros(1, len(x))])
    product[1:] += forms * y
    return product


def triangulate(corners: Array) -> Array:
    """The triangles of a simple polygon, from the trapezoids between consecutive abscissas.

    `corners` has a row of floats or rationals for each vertex. Some triangles may have no area.
    """
    start, end = corners, np.roll(corners, -1, axis=0)
    cuts = np.unique(corners[:, 0])
    triangles = []
    for left, right in itertools.pairwise(cuts):
        crossing = (np.minimum(start, end)[:, 0] <= left) & (np.maximum(start, end)[:, 0] >= right)
        (x0, y0), (x1, y1) = start[crossing].T, end[crossing].T
        heights = np.array([y0 + (y1 - y0) * (x - x0) / (x1 - x0) for x in (left, right)]).T
        for (a, b), (c, d) in heights[np.argsort(heights.sum(axis=1))].reshape(-1, 2, 2):
            triangles += [[(left, a), (right, b), (right, d)], [(left, a), (right, d), (left, c)]]
    return np.array(triangles)


def _require_simple(points: Points) -> None:
    """Refuse an outline that meets itself: its signed area would not be a measure."""
    if points.constants:
        with Balls(256) as balls:
            start = RATIONALS.array(each(midpoint_fraction, points.coordinates(balls).T))
    else:
        start = points.coordinates(RATIONALS).T
    end = np.roll(start, -1, axis=0)
    if (start[:, 0] * end[:, 1] - start[:, 1] * end[:, 0]).sum() == 0:
        raise InputError("the polygon has no area, or crosses itself; list its vertices in order")
    # Ranks in place of coordinates make the test of bounding boxes both exact and fast.
    ranks = np.array([np.unique(column, return_inverse=True)[1] for column in start.T])
    low, high = (extreme(ranks, np.roll(ranks, -1, axis=1)) for extreme in (np.minimum, np.maximum))
    for i in range(len(start) - 2):
        later = slice(i + 2, len(start) - (i == 0))
        overlaps = (low[:, later] <= high[:, i, None]) & (high[:, later] >= low[:, i, None])
        if not len(near := i + 2 + np.flatnonzero(overlaps[0] & overlaps[1])):
            continue
        p, q, r, s = start[i], end[i], start[near], end[near]
        meets = (_turn(p, q, r) * _turn(p, q, s) <= 0) & (_turn(r, s, p) * _turn(r, s, q) <= 0)
        if meets.any():
            raise InputError(
                f"the polygon crosses or touches itself, at edges {i} and {near[meets][0]}; "
                "list its vertices in order"
            )


def _turn(p: Array, q: Array, r: Array) -> Array:
    u, v = q - p, r - p
    return np.asarray(u[..., 0] * v[..., 1] - u[..., 1] * v[..., 0])
