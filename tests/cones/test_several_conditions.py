"""Multi-point, matrix and regularised functions; the inverse problem; the Pell identity; plots."""

import json
import math
import pickle

import numpy as np
import pytest
import sympy
from oracles import PRECISIONS, assert_agrees, shared_file
from sympy import Rational

import cdsym as cd
from cdsym.cones import (
    disintegrate,
    inverse_christoffel,
    matrix_christoffel,
    pell_identity,
    plot_functions,
    regularized_christoffel,
)

X, Y = sympy.symbols("x y")
U, SQUARE = cd.Interval(), cd.Box([(-1, 1), (-1, 1)])


def gram(functionals, degree):
    """Some functionals paired through the Legendre polynomials."""
    rows = [[f(sympy.legendre(k, X)) for k in range(degree + 1)] for f in functionals]
    return sympy.Matrix(rows) * sympy.diag(*range(1, 2 * degree + 2, 2)) * sympy.Matrix(rows).T


@pytest.mark.parametrize("precision", PRECISIONS)
def test_reference_values(precision):
    entries = json.loads(shared_file("math/christoffel-values.json").read_text())["values"]
    exact = {entry["id"]: entry["exact"] for entry in entries}
    both = cd.multipoint_christoffel(U, 2, [0, "1/2"], [1, 1], precision=precision)
    assert_agrees(both.value, Rational(exact["multipoint_n2"]), precision)
    averaged = regularized_christoffel(U, 10, 0, "1/2", precision)
    assert_agrees(averaged.value, Rational(exact["modified_n10"]) / 2, precision)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_derivatives(precision):
    points, orders, values = [0, 0, Rational(1, 2)], [0, 1, 2], sympy.Matrix([1, -2, 3])
    pairs = zip(points, orders, strict=True)
    inverse = gram([lambda q, x=x, k=k: q.diff(X, k).subs(X, x) for x, k in pairs], 5).inv()
    result = cd.multipoint_christoffel(U, 5, points, values, orders, precision, cross_check=True)
    assert_agrees(result.value, values.dot(inverse * values), precision)
    assert float(result.polynomial.diff(X, 2).subs(X, points[2])) == pytest.approx(3)
    assert_agrees(
        matrix_christoffel(U, 5, points, orders, precision)[0, 2], inverse[0, 2], precision, 1
    )


def test_dependent_and_contradictory_conditions():
    a = sympy.Symbol("a")
    assert cd.multipoint_christoffel(U, 1, [0, 1], [0, a]).value == a**2 / 3
    assert cd.multipoint_christoffel(U, 1, [0, 1, 2], [1, 2, 3]).polynomial == X + 1
    assert cd.multipoint_christoffel(U, 1, [0.1, 0.2, 0.3], [0.3, 0.6, 0.9]).value == pytest.approx(
        3
    )
    result = cd.multipoint_christoffel(U, 1, [0, 1, 2], [1, 2, 4])
    assert (result.status, result.value, result.polynomial) == ("infeasible", sympy.oo, None)
    on_a_line = [(0.1, 0.3), (0.2, 0.6), (0.3, 0.9)]
    assert cd.multipoint_christoffel(SQUARE, 1, on_a_line, [1, 2, 3]).value == pytest.approx(10 / 3)
    assert cd.multipoint_christoffel(SQUARE, 1, on_a_line, [1, 2, 4]).status == "infeasible"
    with pytest.raises(cd.InputError, match="depend"):
        matrix_christoffel(U, 1, [0, 1, 2])


def test_tolerances_do_not_depend_on_the_origin():
    atoms = np.arange(4.0) + 10_000
    assert cd.multipoint_christoffel(atoms, 4, [10_000.5, 10_001], [0, 1]).value == 1 / 4
    assert regularized_christoffel(atoms, 4, 10_000.5, 0.1).value == 0
    slope = U.pushforward([X, 3 * X])
    assert regularized_christoffel(slope, 1, (0.1, 0.3), 0.5).value == pytest.approx(1 / 1.03)
    line = cd.multipoint_christoffel(U, 1, [1000.1, 1000.2, 1000.3], [0.1, 0.2, 0.3])
    assert line.value == pytest.approx(1000**2 + 1 / 3)


def test_more_points_than_polynomials():
    points = np.linspace(-1, 1, 200)
    result = cd.multipoint_christoffel(U, 30, points, np.sin(points))
    assert result.value == pytest.approx(1 / 2 - math.sin(2) / 4, rel=1e-12)
    off = np.sin(points) + 1e-11 * (-1) ** np.arange(200)
    assert cd.multipoint_christoffel(U, 30, points, off).status == "infeasible"


@pytest.mark.parametrize("count", [8, 40])
def test_floats_at_gauss_points_and_at_crowded_ones(count):
    # Gauss's rule integrates q² exactly, so the matrix is that of its weights.
    points, weights = np.polynomial.legendre.leggauss(count)
    assert np.allclose(matrix_christoffel(U, count - 1, points), np.diag(weights / 2), atol=1e-13)
    crowded = [0.5, 0.5 + 2.0**-count]
    expected = gram([lambda q, x=x: q.subs(X, Rational(x)) for x in crowded], 4).inv()
    assert cd.multipoint_christoffel(U, 4, crowded).value == pytest.approx(sum(expected), rel=1e-8)


@pytest.mark.parametrize("point", [("3/5", "4/5"), (0.6, 0.8), (sympy.sqrt(2) / 2,) * 2])
def test_a_condition_off_the_variety_is_free(point):
    result = cd.multipoint_christoffel(cd.Circle(), 2, [point, (0, 0)], [1, 2], cross_check=True)
    assert float(result.value) == pytest.approx(1 / 5)
    assert float(pickle.loads(pickle.dumps(result)).polynomial.subs({X: 0, Y: 0})) == pytest.approx(
        2
    )


def test_the_regularized_function():
    expected = (
        1 / gram([lambda q: 5 * sympy.integrate(q, (X, Rational(2, 5), Rational(3, 5)))], 6)[0]
    )
    assert regularized_christoffel(U, 6, "1/2", "1/5", cross_check=True).value == expected
    assert regularized_christoffel(U, 6, [0.5, 0], 0.2).value[0] == pytest.approx(float(expected))
    assert regularized_christoffel(U, 1000, 0.0, 0.5).value * 2 == pytest.approx(0.5006, abs=5e-5)
    exact = regularized_christoffel(cd.Disk(), 5, ("1/4", 0), "1/2").value
    assert regularized_christoffel(cd.Disk(), 5, (0.25, 0), 0.5).value == pytest.approx(
        float(exact)
    )
    assert regularized_christoffel(cd.Circle(), 2, (1, 0), "1/2").value == 0


@pytest.mark.parametrize("precision", PRECISIONS)
def test_the_inverse_problem(precision):
    moments = inverse_christoffel(1 + X**4, precision=precision, cross_check=True).moments
    assert_agrees(moments[4,], Rational(3, 2), precision)
    assert_agrees(moments[2,], sympy.sqrt(3) / 2, precision)


def test_the_inverse_problem_recovers_a_measure():
    legendre = sum((2 * k + 1) * sympy.legendre(k, X - 3) ** 2 for k in range(9))
    assert inverse_christoffel(legendre).moments[16,] == pytest.approx(
        (4**17 - 2**17) / 34, rel=1e-10
    )
    found = inverse_christoffel(cd.CDKernel(cd.Simplex(2), 2).polynomial(), precision="exact")
    assert found.moments[2, 1] == Rational(2 * 2, math.factorial(5))


@pytest.mark.parametrize("text", ["x^2", "1 + x^3", "x^2 - 1", "0", "1 + x^2 + y^2 + 3*x*y"])
def test_polynomials_outside_the_cone(text):
    with pytest.raises(cd.InputError, match="not inside"):
        inverse_christoffel(text)


def test_disintegration():
    assert disintegrate(SQUARE, 1, "1/2", "exact").conditional.moments[2,] == Rational(7, 12)
    assert disintegrate(SQUARE, 2, 0).conditional.moments[0,] == pytest.approx(1.293, abs=5e-4)
    parts = disintegrate(cd.Disk(), 3, 0.25)
    product = parts.marginal * cd.CDKernel(parts.conditional.measure, 3).christoffel(0.5)
    assert product == pytest.approx(cd.CDKernel(cd.Disk(), 3).christoffel((0.25, 0.5)), rel=1e-9)


@pytest.mark.parametrize(
    ("domain", "constant"),
    [
        (cd.Interval(0, 3), 5),
        (cd.Disk((1, 0), 2), 9),
        (SQUARE, 13),
        (cd.Simplex(2), 15),
        (cd.Simplex(3), 35),
    ],
)
def test_the_pell_identity(domain, constant):
    identity = pell_identity(domain, 2)
    assert identity.holds and identity.constant == constant
    assert sympy.expand(sum(g * p for g, p in identity.terms)) == constant


def test_the_pell_identity_is_that_of_chebyshev_and_can_fail():
    (_, first), (_, second) = pell_identity(U, 3).terms
    assert sympy.expand(first - 1 - 2 * sum(sympy.chebyshevt(k, X) ** 2 for k in (1, 2, 3))) == 0
    assert sympy.expand(second - 2 * sum(sympy.chebyshevu(k, X) ** 2 for k in range(3))) == 0
    assert not pell_identity(U, 3, ["1 - x^2"]).holds


def test_the_plot_draws_each_function():
    from matplotlib.figure import Figure

    cone, axes = cd.cones.QuadraticModule(["1 - x^2"], 4), Figure().add_subplot()
    plot_functions(U, 2, [cone], [1], ["1/2"], segment=[-1, 1], count=3, axes=axes)
    middles = [line.get_ydata()[1] for line in axes.get_lines()]
    assert np.allclose(middles, [4 / 9, 4 / 9, 2 ** (2 / 3) - 1, 1024 / 2149])
