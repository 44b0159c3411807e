"""Christoffel-like functions: the least ∫q dμ over a cone of polynomials.

`families` describes the cones. With the one condition q(x) = 1, `closed_form` solves the problem.
Otherwise `statement` writes an exact semidefinite `program`, cvxpy solves it, `barrier` moves
the solution inside the cone, and `certificates` verifies its rational rounding.

>>> import cdsym as cd
>>> christoffel_like(cd.Interval(), 0, QuadraticModule(["1 - x^2"], 6)).value
16/45
"""

from cdsym.cones.conic.families import (
    Cone,
    Handelman,
    Preordering,
    QuadraticModule,
    SumsOfSquares,
)
from cdsym.cones.conic.function import christoffel_like
from cdsym.cones.conic.solution import ConeMinimum, Square
from cdsym.cones.conic.spectral import Pencil, spectral_christoffel

__all__ = [
    "Cone",
    "ConeMinimum",
    "Handelman",
    "Pencil",
    "Preordering",
    "QuadraticModule",
    "Square",
    "SumsOfSquares",
    "christoffel_like",
    "spectral_christoffel",
]
