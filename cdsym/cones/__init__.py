"""The convex side of the Christoffel function.

Λ_n(x) is the least ∫q² dμ with q(x) = 1. `conic` replaces the squares by a cone, `lp` the
exponent 2 by p, and `multipoint` and `regularized` the condition by others. `design` optimises
over the measure, and `inverse` and `pell` go from polynomials back to moments.

>>> import cdsym as cd
>>> mu = cd.Interval()
>>> christoffel_like(mu, 0, SumsOfSquares(6)).value, cd.CDKernel(mu, 3).christoffel(0)
(4/9, 4/9)
>>> christoffel_like(mu, 0, QuadraticModule(["1 - x^2"], 6)).value
16/45
"""

from cdsym.cones.conic import (
    Cone,
    ConeMinimum,
    Handelman,
    Pencil,
    Preordering,
    QuadraticModule,
    Square,
    SumsOfSquares,
    christoffel_like,
    spectral_christoffel,
)
from cdsym.cones.design import Design, Runs, optimal_design
from cdsym.cones.disintegration import Disintegration, disintegrate
from cdsym.cones.inverse import InverseChristoffel, inverse_christoffel
from cdsym.cones.lp import LpMinimum, lp_christoffel
from cdsym.cones.multipoint import matrix_christoffel, multipoint_christoffel
from cdsym.cones.pell import PellIdentity, pell_identity
from cdsym.cones.pictures import plot_functions
from cdsym.cones.regularized import regularized_christoffel
from cdsym.cones.results import Minimum, Several

__all__ = [
    "Cone",
    "ConeMinimum",
    "Design",
    "Disintegration",
    "Handelman",
    "InverseChristoffel",
    "LpMinimum",
    "Minimum",
    "PellIdentity",
    "Pencil",
    "Preordering",
    "QuadraticModule",
    "Runs",
    "Several",
    "Square",
    "SumsOfSquares",
    "christoffel_like",
    "disintegrate",
    "inverse_christoffel",
    "lp_christoffel",
    "matrix_christoffel",
    "multipoint_christoffel",
    "optimal_design",
    "pell_identity",
    "plot_functions",
    "regularized_christoffel",
    "spectral_christoffel",
]
