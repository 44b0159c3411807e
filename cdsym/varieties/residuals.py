"""The values of generators at points, and the distances that these imply, in balls."""

from fractions import Fraction

import numpy as np

from cdsym.arithmetic import Arithmetic, Array, Balls, Scalar
from cdsym.arithmetic.balls import midpoint_fraction
from cdsym.measures import Points
from cdsym.measures.constructions import terms_values
from cdsym.polynomials import Terms
from cdsym.varieties.generators import Generator


def values_at(generators: list[Generator], coordinates: Array, arithmetic: Arithmetic) -> Array:
    """One row for each generator, one column for each point."""
    rows = [terms_values(generator.terms, coordinates, arithmetic) for generator in generators]
    return np.array(rows).reshape(len(generators), coordinates.shape[1])


def slope_terms(terms: Terms, axis: int) -> Terms:
    """∂/∂x_axis."""
    return {
        (*e[:axis], e[axis] - 1, *e[axis + 1 :]): c * e[axis] for e, c in terms.items() if e[axis]
    }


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
            slopes = [slope_terms(generator.terms, axis) for axis in generator.variables]
            bends = [slope_terms(slope, axis) for slope in slopes for axis in generator.variables]
            size = balls.normalizers(squares([generator.terms]))
            scale = balls.midpoint(squares(slopes) + balls.normalizers(squares(bends)) * size / 2)
            rows.append([*map(_distance, size, scale)])
    return np.array(rows, dtype=object)


def _distance(size: Scalar, scale: Scalar) -> Fraction | float:
    if size == 0 or scale == 0:
        return Fraction(0) if size == 0 else np.inf
    return midpoint_fraction(size / scale.sqrt())
