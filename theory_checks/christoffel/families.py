"""The measures and points on which the Christoffel claims are tried."""

import cdsym as cd
from cdsym.claims import Choice, Integers, Lists, Rationals

UNIFORM = cd.Interval()
SQUARE = cd.Box([(-1, 1), (-1, 1)])

ON_LINE = Choice(
    {
        "uniform": UNIFORM,
        "arcsine": cd.Arcsine(),
        "Jacobi(2, 1/2)": cd.Jacobi(2, "1/2"),
        "uniform with an atom": cd.Mixture([(3, UNIFORM), (1, cd.Empirical(["1/2"]))]),
    },
    deep={"weight 2 + x³": UNIFORM.weighted("2 + x^3"), "Jacobi(-1/3, 5)": cd.Jacobi("-1/3", 5)},
)
IN_PLANE = Choice(
    {
        "disk": cd.Disk(),
        "square": SQUARE,
        "triangle": cd.Simplex(2),
        "L shape": cd.Polygon([(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)]),
    },
    deep={"disk with weight 2 + x": cd.Disk().weighted("2 + x")},
)

COORDINATE = Rationals(-2, 2)
POINT = Lists(COORDINATE, 2)
COEFFICIENTS = Lists(Integers(-5, 5), 1, 10)
CLOUD = Lists(Lists(Integers(-9, 9), 2), 8, 12, distinct=True, deep=30)
