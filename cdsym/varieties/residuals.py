"""The exact values of generators at points, and in balls the distances that these imply."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from cdsym.arithmetic import (
    EPSILON,
    Array,
    Balls,
    Floats,
    Number,
    Scalar,
    exact_arithmetic,
    exact_value,
    to_sympy,
)
from cdsym.arithmetic.balls import midpoint_fraction
from cdsym.arithmetic.numbers import is_sympy
from cdsym.errors import UndecidedError
from cdsym.measures import Points
from cdsym.measures.constructions import terms_values
from cdsym.polynomials import Terms
from cdsym.varieties.generators import Generator

_FEW_IRRATIONALS = 4


def is_small_field(numbers: Sequence[Number]) -> bool:
    """Whether exact arithmetic with all of these numbers at once is within reach."""
    import sympy

    kinds = sympy.Pow, sympy.Function, sympy.NumberSymbol, sympy.CRootOf
    parts = {part for value in filter(is_sympy, numbers) for part in value.atoms(*kinds)}
    irrationals = [part for part in parts if not (part.is_Pow and part.exp.is_Integer)]
    return len(irrationals) <= _FEW_IRRATIONALS and exact_arithmetic(irrationals).canonical


def value_at(generator: Generator, point: Sequence[Number]) -> Any:
    """The exact value at one point or along formulas, written as 0 if it is provably zero."""
    import sympy

    coordinates = tuple(to_sympy(exact_value(coordinate)) for coordinate in point)
    value = Generator(generator.terms).expression(coordinates)
    waves = [sympy.sin, sympy.cos, sympy.tan, sympy.sinh, sympy.cosh, sympy.tanh]
    if sympy.expand(sympy.numer(sympy.together(value.rewrite(waves, sympy.exp)))) == 0:
        return sympy.S.Zero
    if value.is_zero is False:
        return value
    field = exact_arithmetic([value])
    try:
        return sympy.S.Zero if field.is_zero(field.array([value]))[0] else value
    except UndecidedError:
        return value


def exact_values(generators: list[Generator], points: Points) -> Array:
    """SymPy numbers: one row for each point, one column for each generator."""
    constants = [*points.constants, *(c for g in generators for c in g.terms.values())]
    if is_small_field(constants):
        field = exact_arithmetic(constants)
        coordinates = points.coordinates(field)
        rows = [field.to_sympy(terms_values(g.terms, coordinates, field)) for g in generators]
    else:
        rows = [np.array([value_at(g, point) for point in points.values()]) for g in generators]
    return np.array(rows, dtype=object).reshape(len(generators), len(points)).T


def slope_terms(terms: Terms, axis: int) -> Terms:
    """∂/∂x_axis."""
    return {
        (*e[:axis], e[axis] - 1, *e[axis + 1 :]): c * e[axis] for e, c in terms.items() if e[axis]
    }


def _with_derivatives(generator: Generator) -> tuple[list[Terms], list[Terms], list[Terms]]:
    slopes = [slope_terms(generator.terms, axis) for axis in generator.variables]
    bends = [slope_terms(slope, axis) for slope in slopes for axis in generator.variables]
    return [generator.terms], slopes, bends


def distances(generators: list[Generator], points: Points) -> Array:
    """Each point's distance (columns) from the zeros of each generator (rows), as Fractions.

    This is |g|/|∇g|, with a term in the second derivatives that keeps it finite where ∇g = 0.
    """
    degree = max(generator.degree for generator in generators)
    with Balls(2 * int(points.bits.max()) + 64 * degree + 128) as balls:
        coordinates = points.coordinates(balls)

        def squares(polynomials: list[Terms]) -> Array:
            values = [terms_values(terms, coordinates, balls) for terms in polynomials if terms]
            return balls.midpoint(sum((v * v for v in values), balls.zeros(len(points))))

        rows = []
        for generator in generators:
            own, slopes, bends = _with_derivatives(generator)
            size = balls.normalizers(squares(own))
            scale = balls.midpoint(squares(slopes) + balls.normalizers(squares(bends)) * size / 2)
            rows.append([*map(_distance, size, scale)])
    return np.array(rows, dtype=object)


def verdicts_in_floats(generators: list[Generator], points: Points, reach: Array) -> Array:
    """1 where all `distances` are plainly within `reach`, 0 where one is plainly not, else NaN."""
    floats, coordinates = Floats(), points.floats.T

    def norm_bounds(polynomials: list[Terms]) -> Array:
        """Below and above the norm of their values, whatever the rounding."""
        squares = np.zeros((2, len(points)))
        for terms in filter(None, polynomials):
            value = np.abs(terms_values(terms, coordinates, floats))
            size = terms_values({e: abs(c) for e, c in terms.items()}, abs(coordinates), floats)
            error = (len(terms) + 2 * max(map(sum, terms))) * EPSILON * size + 1e-150
            squares += np.array([(value - error).clip(0), value + error]) ** 2
        return np.asarray(np.sqrt(squares))

    near, far = np.ones(len(points), dtype=bool), np.zeros(len(points), dtype=bool)
    with np.errstate(all="ignore"):
        for generator in generators:
            sizes, slopes, bends = map(norm_bounds, _with_derivatives(generator))
            near &= (sizes[1] < 0.99 * reach * slopes[0]) & np.isfinite(slopes[1])
            far |= sizes[0] > 1.01 * reach * np.sqrt(slopes[1] ** 2 + bends[1] * sizes[0] / 2)
    return np.where(far, 0, np.where(near, 1, np.nan))


def _distance(size: Scalar, scale: Scalar) -> Fraction | float:
    if size == 0 or scale == 0:
        return Fraction(0) if size == 0 else np.inf
    return midpoint_fraction(size / scale.sqrt())
