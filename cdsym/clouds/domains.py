"""The geometry of the uniform measures: volume, dimension, corners and membership."""

import itertools
import math
from typing import Any

import numpy as np

from cdsym.arithmetic import Array, exact_value, to_sympy
from cdsym.christoffel import CDKernel
from cdsym.errors import InputError
from cdsym.measures import (
    Ball,
    Empirical,
    Jacobi,
    Measure,
    Mixture,
    Points,
    Polygon,
    Product,
    Simplex,
    Sphere,
    Torus,
    Weighted,
)

_MOST_CORNERS = 4_096
_CHUNK_ROWS = 1 << 15
# A point of the boundary stays in the domain when it is rounded.
_SLACK = 1e-12


def volume(domain: Any) -> Any:
    """The length, area or volume of the support of a uniform measure, as a SymPy number."""
    import sympy

    if isinstance(domain, Product):
        return math.prod(map(volume, domain.components))
    values = [to_sympy(exact_value(value)) for value in getattr(domain, "parameters", ())]
    if isinstance(domain, Jacobi) and not any(values[:2]):
        return values[3] - values[2]
    if isinstance(domain, Ball | Sphere) and values[0] in (0, -1):
        half = sympy.Rational(domain.dim, 2)
        ball = sympy.pi**half / sympy.gamma(half + 1) * values[1] ** domain.dim
        return ball if isinstance(domain, Ball) else ball * domain.dim / values[1]
    if isinstance(domain, Simplex) and not any(values):
        return 1 / sympy.factorial(domain.dim)
    if isinstance(domain, Torus):
        return 4 * sympy.pi**2 * values[0] * values[1]
    if isinstance(domain, Polygon):
        x, y = np.array(values[::2]), np.array(values[1::2])
        return abs((x * np.roll(y, -1) - y * np.roll(x, -1)).sum()) / 2
    raise InputError(
        "the domain must be the uniform measure on an interval, box, ball, simplex, polygon, "
        f"sphere or torus, or a product of them; got {domain!r:.60}"
    )


def intrinsic_dimension(domain: Measure) -> int:
    """The dimension of the support of a uniform measure."""
    return domain.dim - sum(isinstance(part, Sphere | Torus) for part in domain.parts())


def inside(domain: Measure, points: Points, noise: Any = None) -> Array:
    """Which points lie in the closed support of a uniform measure."""
    within = np.hstack([_within_walls(domain, chunk.T) for chunk in points.chunks(_CHUNK_ROWS)])
    if domain.full_dimensional:
        return within
    degree = 4 if any(isinstance(part, Torus) for part in domain.parts()) else 2
    return np.asarray(within & CDKernel(domain, degree, noise=noise).contains(points))


def _within_walls(domain: Measure, coordinates: Array) -> Array:
    if isinstance(domain, Product):
        return np.asarray(np.all([_within_walls(*part) for part in domain.split(coordinates)], 0))
    values = domain.float_parameters()
    slack = _SLACK * np.abs(values).max(initial=0)
    if isinstance(domain, Jacobi):
        return np.asarray(
            (coordinates[0] >= values[2] - slack) & (coordinates[0] <= values[3] + slack)
        )
    if isinstance(domain, Ball):
        return np.asarray(
            np.hypot.reduce(coordinates - values[2:, None], initial=0) <= values[1] + slack
        )
    if isinstance(domain, Simplex):
        return np.asarray((coordinates >= -_SLACK).all(axis=0) & (coordinates.sum(0) <= 1 + _SLACK))
    if isinstance(domain, Polygon):
        return _in_polygon(values[::2] + 1j * values[1::2], np.dot([1, 1j], coordinates), slack)
    return np.ones(coordinates.shape[1], dtype=bool)


def _in_polygon(vertices: Array, z: Array, slack: float) -> Array:
    """By the winding number, with the edges included."""
    turning, on_edge = np.zeros(len(z)), np.zeros(len(z), dtype=bool)
    for start, end in zip(vertices, np.roll(vertices, -1), strict=True):
        turning += np.angle((end - z) * np.conj(start - z))
        nearest = start + ((z - start) / (end - start)).real.clip(0, 1) * (end - start)
        on_edge |= np.abs(z - nearest) <= slack
    return np.asarray(on_edge | (np.abs(turning) > np.pi))


def corners(measure: Measure) -> Array:
    """Points of the support at which p_n tends to peak, and which a sample would miss."""
    if isinstance(measure, Empirical):
        return measure.on_support().cloud.floats
    if isinstance(measure, Mixture | Weighted):
        return np.vstack([corners(part) for part in measure.components])
    if isinstance(measure, Product):
        choices = itertools.product(*map(corners, measure.components))
        return np.array([np.hstack(choice) for choice in itertools.islice(choices, _MOST_CORNERS)])
    if isinstance(measure, Simplex):
        return np.eye(measure.dim + 1, measure.dim)
    if isinstance(measure, Jacobi):
        return measure.float_parameters()[2:, None]
    if isinstance(measure, Polygon):
        return measure.float_parameters().reshape(-1, 2)
    if isinstance(measure, Ball):
        _, radius, *center = measure.float_parameters()
        return np.asarray(center + radius * np.vstack([np.eye(measure.dim), -np.eye(measure.dim)]))
    return measure.sample(1, seed=0)
