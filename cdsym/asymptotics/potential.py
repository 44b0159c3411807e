"""Equilibrium densities and extremal functions of intervals, balls, simplices and products."""

from functools import lru_cache, partial
from typing import Any

import numpy as np
import sympy

from cdsym.arithmetic import Array, as_vector, each
from cdsym.asymptotics.branches import Formula, by_cases
from cdsym.asymptotics.expressions import Judge, choose_for, delivered, exactly, parameters
from cdsym.asymptotics.intervals import Intervals, joukowski
from cdsym.asymptotics.pairs import complex_points
from cdsym.asymptotics.supports import merged, preimage, stretches, take_apart
from cdsym.errors import InputError, UndecidedError
from cdsym.measures import (
    Measure,
    Points,
    Product,
    Pushforward,
    Simplex,
    Sphere,
    as_measure,
)
from cdsym.measures.round import Radial
from cdsym.progress import track

_FEW_POINTS = 10


def exact_point(point: Points) -> list[Any]:
    """The coordinates of one point as SymPy objects."""
    return [*each(exactly, point.values().tolist()[0])]


def unit_coordinates(measure: Radial, x: list[Any], judge: Judge) -> tuple[list[Any], Judge]:
    """(x − center)/radius, and the judge in that unit."""
    _, radius, *center = parameters(measure)
    u = [(value - middle) / radius for value, middle in zip(x, center, strict=True)]
    return u, judge.in_units(radius, *center)


def factors_with_points(measure: Product, x: list[Any]) -> list[tuple[Measure, list[Any]]]:
    """Each factor of a product with its own coordinates."""
    return [(part, [*own]) for part, own in measure.split(np.array(x, dtype=object))]


@lru_cache(maxsize=8)
def _known_set(measure: Measure) -> Any:
    """The support of the continuous part: `Intervals`, or a measure of a kind that is covered."""
    parts = take_apart(measure)
    if measure.dim == 1 and (found := stretches(parts)):
        return Intervals(merged(found))
    base = (parts.common_base() or (None, None))[1]
    affine = isinstance(base, Pushforward) and base.is_invertible_affine
    if affine or isinstance(base, Radial | Simplex | Product):
        return base
    raise UndecidedError(
        f"no formula is known here for the support of {measure!s:.80}; the known sets are unions "
        "of intervals, balls, spheres, simplices, their products and their affine images"
    )


def _density(measure: Measure, x: list[Any], judge: Judge) -> Any:
    shape, d = _known_set(measure), measure.dim
    if isinstance(shape, Intervals):
        place, _ = shape.locate(x[0], judge)
        return shape.density(x[0]) if place > 0 else sympy.oo if place == 0 else sympy.S.Zero
    if isinstance(shape, Product):
        values = [_density(*part, judge) for part in factors_with_points(shape, x)]
        return (
            sympy.S.Zero if 0 in values else sympy.oo if sympy.oo in values else sympy.Mul(*values)
        )
    if isinstance(shape, Pushforward):
        source, judge, stretch = preimage(shape, x, judge)
        singular = not shape.source.full_dimensional
        return _density(shape.source, source, judge) / (1 if singular else stretch)
    if isinstance(shape, Simplex):
        depths, volume = [*x, 1 - sum(x)], 1
    else:
        u, judge = unit_coordinates(shape, x, judge)
        depths = [1 - sum(c**2 for c in u)]
        volume = parameters(shape)[1] ** d
    place = min(map(judge, depths))
    if isinstance(shape, Sphere):
        return sympy.Integer(place == 0)
    if place <= 0:
        return sympy.oo if place == 0 else sympy.S.Zero
    half = sympy.Rational(d + 1, 2)
    return sympy.gamma(half) / (sympy.pi**half * volume * sympy.sqrt(sympy.Mul(*depths)))


def extremal(measure: Measure, z: list[Any], judge: Judge) -> Any:
    """Siciak's function at a real or complex point: Lundin's formula, and Baran's for a simplex."""
    shape, real = _known_set(measure), not any(c.has(sympy.I) for c in z)
    if isinstance(shape, Intervals):
        inside = real and shape.locate(z[0], judge)[0] >= 0
        return sympy.S.One if inside else shape.extremal(z[0])
    if isinstance(shape, Product):
        values = [extremal(*part, judge) for part in factors_with_points(shape, z)]
        closed = not any(value.has(sympy.Dummy) for value in values)
        return sympy.oo if sympy.oo in values else sympy.Max(*values, evaluate=closed)
    if isinstance(shape, Pushforward):
        return extremal(shape.source, *preimage(shape, z, judge)[:2])
    if isinstance(shape, Simplex):
        size = sum(map(abs, z)) + abs(1 - sum(z))
        return sympy.S.One if real and judge(1 - size) >= 0 else joukowski(size)
    u, judge = unit_coordinates(shape, z, judge)
    depth = sympy.expand(1 - sum(c**2 for c in u))
    if isinstance(shape, Sphere) and judge(abs(depth)):
        return sympy.oo
    if real:
        return sympy.S.One if judge(depth) >= 0 else joukowski(sympy.sqrt(1 - depth))
    return sympy.sqrt(joukowski(sum(abs(c) ** 2 for c in u) + abs(depth)))


def equilibrium_density(domain: Any, x: Any, precision: object = None) -> Any:
    """The density ω(x) of the equilibrium measure of the support of `domain`, atoms left out.

    It is against Lebesgue measure, or on a sphere against normalised area. Symbols lie inside.

    >>> import cdsym as cd
    >>> equilibrium_density(cd.Disk(), (0, "3/5"), precision="exact")
    5/(8*pi)
    """
    measure = as_measure(domain)
    points, single = measure.locate(x)
    results = _results(partial(_density, measure), measure, points, measure.dim, precision, 1)
    return results.item() if single else as_vector(results)


def _has_one_formula(measure: Measure) -> bool:
    """Whether symbols can stand for the point, in each case that a judge tells apart."""
    shape = _known_set(measure)
    if isinstance(shape, Product):
        return all(map(_has_one_formula, shape.components))
    if isinstance(shape, Intervals):
        return len(shape.intervals) == 1
    return not isinstance(shape, Pushforward)


def _results(
    formula: Formula, measure: Measure, points: Points, width: int, precision: object, assumed: int
) -> Array:
    """`formula` at each run of `width` entries of `points`; `assumed` is as for a `Judge`."""
    judge, given = Judge.of(measure, points, precision, assumed), [measure, points]
    rows = points.values().astype(object).reshape(-1, width)
    numeric = not (measure.is_symbolic or points.is_symbolic)
    chosen = choose_for(precision, [], given)
    if chosen != "exact" and numeric and len(rows) > _FEW_POINTS and _has_one_formula(measure):
        return by_cases(formula, rows, judge, chosen)
    values = [formula([*each(exactly, row)], judge) for row in track(rows, "formulas")]
    chosen = choose_for(precision, values, given)
    results = [delivered(value, chosen) for value in track(values, "points")]
    return np.array(results, dtype=float if chosen == "float" else object)


def _at_complex_points(domain: Any, z: Any, precision: object, function: Any) -> Any:
    measure, entries = as_measure(domain), np.asarray(z, dtype=object)
    point_axes = int(measure.dim > 1)
    if (point_axes or entries.ndim > 1) and entries.shape[-1:] != (measure.dim,):
        raise InputError(f"wrong dimension: a point has {measure.dim} coordinates here")
    flat = z.ravel() if isinstance(z, np.ndarray) else entries.ravel().tolist()
    points = complex_points(flat, "coordinates")[0]

    def formula(parts: list[Any], judge: Judge) -> Any:
        point = [x + sympy.I * y for x, y in zip(parts[::2], parts[1::2], strict=True)]
        return function(extremal(measure, point, judge))

    results = _results(formula, measure, points, 2 * measure.dim, precision, -1)
    return results.item() if entries.ndim == point_axes else as_vector(results)


def extremal_function(domain: Any, z: Any, precision: object = None) -> Any:
    """Siciak's Φ(z) = sup |q(z)|^(1/deg q) over |q| ≤ 1 on the support of `domain`.

    It is the limit of p_n(z)^(1/2n). The coordinates may be complex. Symbols lie outside.

    >>> import cdsym as cd
    >>> extremal_function(cd.Interval(), "5/4"), extremal_function(cd.Disk(), (1, "3/4"))
    (2, 2)
    """
    return _at_complex_points(domain, z, precision, lambda value: value)


def green_function(domain: Any, z: Any, precision: object = None) -> Any:
    """g(z) = log Φ(z): the Green function with its pole at infinity.

    >>> import cdsym as cd
    >>> green_function(cd.Interval(), "3/4*i", precision="exact")
    log(2)
    """
    return _at_complex_points(domain, z, precision, sympy.log)
