"""Measures, as descriptions that are free of any arithmetic.

A measure computes its moments in whichever arithmetic it is handed.

>>> Disk().weighted("1 - x^2 - y^2").moment((2, 0))
1/6
"""

from cdsym.measures.atoms import Empirical
from cdsym.measures.base import Measure, require_one_space
from cdsym.measures.constructions import Mixture, Product, Pushforward, Signed, Weighted
from cdsym.measures.line import Arcsine, Interval, Jacobi, Normal
from cdsym.measures.parametric import Density, Parametric
from cdsym.measures.points import Points, as_points
from cdsym.measures.polytopes import Box, Polygon, Simplex
from cdsym.measures.round import Ball, Circle, Disk, FlatTorus, Sphere, Torus
from cdsym.measures.sequences import Moments


def as_measure(source: object) -> Measure:
    """`source` if it is a measure; bare points, a data frame or a path give their `Empirical`."""
    return source if isinstance(source, Measure) else Empirical(source)


def as_measures(*sources: object) -> list[Measure]:
    """`as_measure` for sources in one space. Bare points take the column order of the first."""
    measures = [as_measure(sources[0])]
    for source in sources[1:]:
        if not isinstance(source, Measure):
            points = as_points(source)[0]
            source = points.in_order(measures[0].names) if points.dim == measures[0].dim else points
        measures.append(as_measure(source))
    require_one_space(measures)
    return measures


__all__ = [
    "Arcsine",
    "Ball",
    "Box",
    "Circle",
    "Density",
    "Disk",
    "Empirical",
    "FlatTorus",
    "Interval",
    "Jacobi",
    "Measure",
    "Mixture",
    "Moments",
    "Normal",
    "Parametric",
    "Points",
    "Polygon",
    "Product",
    "Pushforward",
    "Signed",
    "Simplex",
    "Sphere",
    "Torus",
    "Weighted",
    "as_measure",
    "as_measures",
    "as_points",
]
