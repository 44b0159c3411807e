"""Values from the literature, in every precision."""

import json

import pytest
import sympy
from oracles import PRECISIONS, assert_agrees, shared_file

import cdsym as cd

L_SHAPE = cd.Polygon([(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)])
MEASURES = {
    "legendre": cd.Interval(),
    "gauss": cd.Interval(),
    "chebyshev": cd.Arcsine(),
    "jacobi": cd.Jacobi(2, "1/2"),
    "disk": cd.Disk(),
    "ball3": cd.Ball(3),
    "triangle": cd.Simplex(2),
    "square": cd.Box([(-1, 1)] * 2),
    "sphere": cd.Sphere(),
    "ringtorus": cd.Torus(2, 1),
    "flattorus": cd.FlatTorus(),
    "lshape": L_SHAPE,
    "mixture": cd.Mixture([("9/10", cd.Interval()), ("1/10", cd.Empirical([2]))]),
    "cloud8": cd.Empirical([(0, 0), (1, 0), (0, 1), (1, 1), (2, 1), (1, 3), (-1, 2), (3, -1)]),
}


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("family", MEASURES)
def test_reference_file(family, precision):
    entries = json.loads(shared_file("math/christoffel-values.json").read_text())["values"]
    entries = [entry for entry in entries if entry["id"].split("_")[0] == family]
    assert entries
    for entry in entries:
        kernel = cd.CDKernel(MEASURES[family], entry["degree"], precision)
        point, quantity = sympy.sympify(entry["point"]), entry["quantity"]
        if quantity.startswith("rank"):
            assert kernel.rank == int(entry["exact"])
            continue
        if quantity.startswith("K_n"):
            value = kernel(*point)
        else:
            evaluate = kernel.christoffel if quantity.startswith("Lambda") else kernel.diagonal
            value = evaluate(point[0] if len(point) == 1 else point)
        assert_agrees(value, entry["exact"], precision)


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize(
    ("measure", "degree", "point", "expected"),
    [
        (cd.Interval(), 300, 1, 301**2),
        (cd.Interval(0, 1), 2, "2/3", "17/9"),
        (cd.Disk(), 20, ("3/5", "4/5"), 3311),
        (cd.Simplex(2), 4, (0, 1), 225),
        (cd.Box([(-1, 1)] * 2), 2, (1, 1), 26),
        (cd.Sphere(), 25, ("1/3", "2/3", "2/3"), 26**2),
        (cd.FlatTorus(), 6, ("3/5", "4/5", "5/13", "12/13"), 85),
        (cd.Torus(), 2, (3, 0, 0), "161261/14443"),
        (cd.Torus(), 3, (0, 0, 0), "137/13"),
        (L_SHAPE, 2, ("1/2", "1/2"), "3249/1270"),
        (cd.Empirical([0, 1, 2, 5]), 1, 5, "25/7"),
        (cd.Empirical([0, 1, 2, 5]), 7, 2, 4),
        (cd.Normal(), 2, 0, "3/2"),
        (cd.Mixture([(1, cd.Interval()), (1, cd.Empirical([1]))]), 9, 1, "200/101"),
    ],
)
def test_known_values(measure, degree, point, expected, precision):
    assert_agrees(cd.CDKernel(measure, degree, precision).diagonal(point), expected, precision)
