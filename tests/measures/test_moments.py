"""Moments against direct integration by SymPy and mpmath."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from oracles import PRECISIONS, assert_agrees, exponents
from sympy import Rational, cos, integrate, pi, sin, sqrt

import cdsym as cd

x, y, z, s, t, u = sympy.symbols("x y z s t u")
TURN, HALF_TURN = (t, 0, 2 * pi), (s, 0, pi)

# name: (measure, coordinates, density, ranges)
CASES = {
    "interval": (cd.Interval("1/2", 3), [t], 1, [(t, Rational(1, 2), 3)]),
    "jacobi": (cd.Jacobi(2, 1, 0, 3), [t], (3 - t) ** 2 * t, [(t, 0, 3)]),
    "arcsine": (cd.Arcsine(), [cos(s)], 1, [HALF_TURN]),
    "normal": (cd.Normal(1, 2), [1 + 2 * t], sympy.exp(-(t**2) / 2), [(t, -sympy.oo, sympy.oo)]),
    "disk": (cd.Disk((1, -2), 3), [1 + u * cos(t), u * sin(t) - 2], u, [(u, 0, 3), TURN]),
    "circle": (cd.Circle(radius=sqrt(2)), [sqrt(2) * cos(t), sqrt(2) * sin(t)], 1, [TURN]),
    "sphere": (cd.Sphere(), [sin(s) * cos(t), sin(s) * sin(t), cos(s)], sin(s), [TURN, HALF_TURN]),
    "torus": (
        cd.Torus(3, 2),
        [(3 + 2 * cos(s)) * cos(t), (3 + 2 * cos(s)) * sin(t), 2 * sin(s)],
        3 + 2 * cos(s),
        [TURN, (s, 0, 2 * pi)],
    ),
    "simplex": (cd.Simplex(2, [1, 0, 2]), [s, t], s * (1 - s - t) ** 2, [(t, 0, 1 - s), (s, 0, 1)]),
    "polygon": (
        cd.Polygon([(1, 1), (1, 3), (2, 5), (2, 1)]),
        [s, t],
        1,
        [(t, 1, 1 + 2 * s), (s, 1, 2)],
    ),
    "weighted": (cd.Box([(0, 1), (1, 2)]).weighted(x + y), [s, t], s + t, [(s, 0, 1), (t, 1, 2)]),
    "pushforward": (cd.Interval().pushforward([x**2 - 1, x**3]), [t**2 - 1, t**3], 1, [(t, -1, 1)]),
    "density": (cd.Density(sympy.exp(-x), cd.Interval(0, 2)), [t], sympy.exp(-t), [(t, 0, 2)]),
    "semicircle": (cd.Density(sqrt(1 - x**2), (-1, 1)), [cos(s)], sin(s) ** 2, [HALF_TURN]),
    "helix": (cd.Parametric([cos(t), sin(t), t], (t, 0, pi)), [cos(s), sin(s), s], 1, [HALF_TURN]),
}


@pytest.mark.parametrize("name", CASES)
def test_moments_match_integrals(name):
    measure, coordinates, density, ranges = CASES[name]
    mass = integrate(density, *ranges)
    for exponent in exponents(measure.dim, 4)[:: 2 * measure.dim - 1]:
        integrand = sympy.expand(density * sympy.prod(map(pow, coordinates, exponent)))
        expected = integrate(integrand, *ranges) / mass
        for precision in PRECISIONS:
            scale = None if expected != 0 else 1
            assert_agrees(measure.moment(exponent, precision), expected, precision, scale)


@pytest.mark.parametrize("name", CASES)
def test_samples_have_the_moments(name):
    measure = CASES[name][0]
    points = measure.sample(20_000, seed=3)
    assert np.array_equal(points, measure.sample(20_000, seed=3))
    for exponent in exponents(measure.dim, 2):
        values = (points**exponent).prod(axis=1)
        error = abs(values.mean() - measure.moment(exponent, "float"))
        assert error <= 4.5 * values.std() / math.sqrt(len(points)) + 1e-12


def test_samples_of_a_nonconvex_polygon_and_a_mixture():
    points = cd.Polygon([(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)]).sample(9000, seed=0)
    assert not (points > 1).all(axis=1).any()
    assert (points[:, 0] > 1).mean() == pytest.approx(1 / 3, abs=0.02)
    mixture = cd.Mixture([(1, cd.Interval()), (1, cd.Empirical([5], [3], normalize=False))])
    assert (mixture.sample(9000, seed=0) == 5).mean() == pytest.approx(3 / 4, abs=0.02)


@pytest.mark.parametrize("dim", [1, 2, 5, 30])
def test_balls_and_spheres_in_any_dimension(dim):
    fourth = (4,) + (0,) * (dim - 1)
    assert cd.Sphere(dim).moment(fourth) == Rational(3, dim * (dim + 2))
    assert cd.Ball(dim).moment(fourth) == Rational(3, (dim + 2) * (dim + 4))


def test_symbolic_torus():
    R, r = sympy.symbols("R r", positive=True)
    moments = cd.moment_matrix(cd.Torus(R, r), 2)
    assert moments.rank == 10 and moments.exponents == exponents(3, 2)
    rho = R + r * cos(s)
    expected = integrate(sympy.expand(rho**3 * (r * sin(s)) ** 2), (s, 0, 2 * pi)) / (4 * pi * R)
    assert sympy.expand(moments.matrix[4, 9] - expected) == 0
    assert cd.CDKernel(cd.Torus(R, r), 2).diagonal((R + r, 0, 0)).subs({R: 2, r: 1}) == Rational(
        161261, 14443
    )
    assert cd.CDKernel(cd.Torus(R, r), 4).rank == 34


def test_symbolic_and_algebraic_parameters():
    a, b = sympy.symbols("a b")
    kernel = cd.CDKernel(cd.Interval(a, b), 3)
    assert kernel.diagonal(b) == 16
    assert cd.CDKernel(cd.Jacobi(a, b), 1).diagonal(1).equals((a + 2) * (a + b + 2) / (b + 1))
    hexagon = cd.Polygon([(cos(k * pi / 3), sin(k * pi / 3)) for k in range(6)])
    assert hexagon.moment((2, 0)) == Rational(5, 24)
    assert cd.CDKernel(hexagon, 1).diagonal((Rational(1, 2), sqrt(3) / 2)) == Rational(29, 5)


def test_normalisation():
    assert cd.Empirical([1, 3], [2, 6]).moment(1) == Rational(5, 2)
    assert cd.Empirical([1, 3], [2, 6], normalize=False).moment(1) == 20
    assert cd.Mixture([(2, cd.Interval()), (1, cd.Normal())], normalize=False).moment(0) == 3
    assert cd.Interval().weighted(x**2, normalize=False).moment(0) == Rational(1, 3)
    assert cd.CDKernel(cd.Empirical([0, 1], normalize=False), 1).christoffel(0) == 1


def test_symbols_match_by_name():
    real_x = sympy.Symbol("x", real=True)
    assert cd.Interval().weighted(1 + real_x).moment(1) == Rational(1, 3)
    assert cd.FlatTorus().variables == sympy.symbols("x1:5")


@pytest.mark.parametrize("precision", PRECISIONS)
def test_localizing_matrix(precision):
    result = cd.localizing_matrix(cd.Interval(), Rational(1, 2) - x**2, 2, precision)
    for i in range(3):
        for j in range(3):
            expected = integrate((Rational(1, 2) - x**2) * x ** (i + j), (x, -1, 1)) / 2
            assert_agrees(result.matrix[i, j], expected, precision, 1)
    assert result.rank == 3
    assert cd.localizing_matrix(cd.Circle(), 1 - x**2 - y**2, 2, precision).rank == 0


def test_default_precision_follows_the_input():
    assert isinstance(cd.moment_matrix([(1, "0.1"), (Fraction(1, 3), 2)], 1).matrix, sympy.Matrix)
    for measure in (cd.Disk(radius=0.5), np.array([[1, 2]]), cd.Density(sympy.exp(x), (0, 1))):
        assert cd.moment_matrix(measure, 1).matrix.dtype == float
    assert cd.Disk(radius=0.1).moment((2, 0), "exact") == Rational(Fraction(0.1)) ** 2 / 4


@pytest.mark.parametrize(
    ("density", "cuts"),
    [
        (1 / (1 + x**2), [-1, 1]),
        (abs(x - Rational(1, 3)) + 1, [-1, Rational(1, 3), 1]),
        (sympy.Piecewise((1, x < 0), (sympy.exp(x**2), True)), [-1, 0, 1]),
        (-sympy.log((1 + x) / 2) / sqrt(2 - x), [-1, 1]),
    ],
)
def test_quadrature(density, cuts):
    function = sympy.lambdify(x, density, "mpmath")
    with mpmath.workdps(60):
        ends = [mpmath.mpf(sympy.N(cut, 60)) for cut in cuts]
        expected = mpmath.quad(lambda v: v**3 * function(v), ends) / mpmath.quad(function, ends)
        assert abs(cd.Density(density, (-1, 1)).moment(3, 40) - expected) < 1e-40


def test_singular_ends_by_quadrature():
    density = cd.Density((1 - x) ** Rational(-3, 4) * (1 + x) ** Rational(1, 3), (-1, 1))
    expected = cd.CDKernel(cd.Jacobi("-3/4", "1/3"), 6).diagonal("1/5")
    assert_agrees(cd.CDKernel(density, 6, 30).diagonal("1/5"), expected, 30)


def test_curves_and_surfaces_are_singular():
    ellipse = cd.CDKernel(cd.Parametric([2 * cos(t), sin(t)], TURN), 3)
    assert ellipse.hilbert_function == [1, 3, 5, 7]
    assert ellipse.contains([(1.2, 0.8), (1.2, 0.81)]).tolist() == [True, False]
    with mpmath.workdps(30):
        speed = lambda a: mpmath.hypot(2 * mpmath.sin(a), mpmath.cos(a))  # noqa: E731
        square = mpmath.quad(lambda a: speed(a) * mpmath.sin(a) ** 2, [0, 1, mpmath.pi / 2])
        expected = 1 + mpmath.quad(speed, [0, 1, mpmath.pi / 2]) / square
    assert cd.CDKernel(ellipse.measure, 1).diagonal((0, 1)) == pytest.approx(float(expected), 1e-10)
    surface = cd.Parametric(CASES["torus"][1], TURN, (s, 0, 2 * pi))
    assert cd.moment_matrix(surface, 2).matrix == cd.moment_matrix(cd.Torus(3, 2), 2).matrix
