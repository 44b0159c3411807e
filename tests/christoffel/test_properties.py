"""Identities that every kernel satisfies, on seeded random input and in every precision."""

import itertools
import pickle
import random
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from oracles import PRECISIONS, assert_agrees, exponents

import cdsym as cd

x, y, z = sympy.symbols("x y z")
ROOT2 = sympy.sqrt(2)


def fraction(rng):
    return Fraction(rng.randint(-20, 20), rng.randint(1, 9))


def on_circle(rng):
    t = fraction(rng)
    return ((1 - t * t) / (1 + t * t), 2 * t / (1 + t * t))


def on_sphere(rng):
    (c, s), (u, v) = on_circle(rng), on_circle(rng)
    return (c * u, c * v, s)


def on_torus(rng):
    (c, s), (u, v) = on_circle(rng), on_circle(rng)
    return ((2 + c) * u, (2 + c) * v, s)


def anywhere(dim):
    return lambda rng: tuple(fraction(rng) / 10 for _ in range(dim))


def cloud(draw, count):
    rng = random.Random(5)
    return cd.Empirical([draw(rng) for _ in range(count)], [1 + i % 3 for i in range(count)])


def on_cubic(rng):
    t = fraction(rng)
    return (t, t**2, t**3)


CLASSICAL = {
    "jacobi": (cd.Jacobi("-1/2", 3, 1, 4), anywhere(1)),
    "arcsine": (cd.Arcsine(), anywhere(1)),
    "normal": (cd.Normal(1, "1/2"), anywhere(1)),
    "disk": (cd.Disk(center=(1, "1/2"), radius=3), anywhere(2)),
    "weighted ball": (cd.Ball(3, exponent="-1/2"), anywhere(3)),
    "simplex": (cd.Simplex(3, [0, "1/2", 2, "-1/2"]), anywhere(3)),
    "box": (cd.Box([(0, 1), (-2, ROOT2)]), anywhere(2)),
    "circle": (cd.Circle(), on_circle),
    "two points": (cd.Sphere(1), lambda rng: (rng.choice([-1, 1]),)),
    "sphere": (cd.Sphere(), on_sphere),
    "flat torus": (cd.FlatTorus(), lambda rng: on_circle(rng) + on_circle(rng)),
    "cylinder": (cd.Product(cd.Circle(), cd.Normal()), lambda r: (*on_circle(r), fraction(r))),
    "triangle": (cd.Simplex(2).pushforward([2 * x + y - 1, x - y]), anywhere(2)),
}
GENERAL = {
    "torus": (cd.Torus(), on_torus),
    "polygon": (cd.Polygon([(0, 0), (3, 0), (1, 1), (0, 2)]), anywhere(2)),
    "weighted sphere": (cd.Sphere().weighted(1 + z / 2), on_sphere),
    "twisted cubic": (cd.Interval().pushforward([x, x**2, x**3]), on_cubic),
    "mixture": (cd.Mixture([(3, cd.Disk()), (1, cd.Empirical([(2, 1)]))]), anywhere(2)),
    "cloud": (cloud(anywhere(2), 40), anywhere(2)),
    "cloud on a circle": (cloud(on_circle, 30), on_circle),
    "density": (cd.Density(1 + x * y, [(0, 1), (0, 2)]), anywhere(2)),
}
CASES = CLASSICAL | GENERAL
every_case = pytest.mark.parametrize("name", CASES)
every_precision = pytest.mark.parametrize("precision", PRECISIONS)


def integral(measure, polynomial):
    """∫ polynomial dμ from the exact moments, and the size of the terms in that sum."""
    exact = polynomial.xreplace({f: sympy.Rational(f) for f in polynomial.atoms(sympy.Float)})
    terms = sympy.Poly(exact, *measure.variables).terms()
    moments = [measure.moment(exponent) for exponent, _ in terms]
    size = max(abs(c) for _, c in terms) * sum(abs(m) for m in moments)
    return sympy.expand(sum(c * m for (_, c), m in zip(terms, moments, strict=True))), size


def assert_integral(measure, polynomial, expected, precision):
    value, size = integral(measure, polynomial)
    error = sympy.expand(value - expected)
    if precision == "exact":
        assert error == 0
    else:
        assert abs(error).evalf(80) <= size / 10 ** (8 if precision == "float" else precision)


@every_precision
@every_case
def test_mean_of_diagonal_is_rank(name, precision):
    measure, _ = CASES[name]
    degree = 4 if measure.dim < 4 else 2
    kernel = cd.CDKernel(measure, degree, precision)
    assert_integral(measure, kernel.polynomial(), kernel.rank, precision)


@every_precision
@every_case
def test_reproducing_property(name, precision):
    measure, draw = CASES[name]
    rng = random.Random(name)
    point = draw(rng)
    q = sum(
        rng.randint(-5, 5) * sympy.prod(map(pow, measure.variables, e))
        for e in exponents(measure.dim, 3)
    )
    optimal = cd.CDKernel(measure, 3, precision).optimal_polynomial([point])
    optimal = optimal.xreplace({f: sympy.Rational(f) for f in optimal.atoms(sympy.Float)})
    (christoffel,) = cd.CDKernel(measure, 3).christoffel([point])
    expected = q.subs(dict(zip(measure.variables, point, strict=True))) * christoffel
    assert_integral(measure, optimal * q, expected, precision)


@every_precision
@pytest.mark.parametrize("name", ["disk", "sphere", "torus", "polygon", "cloud on a circle"])
def test_basis_is_orthonormal(name, precision):
    measure, _ = CASES[name]
    kernel = cd.CDKernel(measure, 2, precision)
    basis = [p.xreplace({f: sympy.Rational(f) for f in p.atoms(sympy.Float)}) for p in kernel.basis]
    assert len(basis) == kernel.rank
    for i, p in enumerate(basis):
        for j, q in enumerate(basis[: i + 1]):
            assert_integral(measure, sympy.expand(p * q), int(i == j), precision)


@every_precision
@every_case
def test_affine_invariance(name, precision):
    measure, draw = CASES[name]
    rng = random.Random(name)
    dim = measure.dim
    matrix = sympy.Matrix(dim, dim, lambda *_: fraction(rng)) + 70 * sympy.eye(dim)
    shift = sympy.Matrix(dim, 1, lambda *_: fraction(rng))
    image = measure.pushforward(list(matrix * sympy.Matrix(measure.variables) + shift))
    points = [draw(rng) for _ in range(3)]
    moved = [list(matrix * sympy.Matrix(point) + shift) for point in points]
    values = cd.CDKernel(image, 3, precision).diagonal(moved)
    for value, expected in zip(values, cd.CDKernel(measure, 3).diagonal(points), strict=True):
        assert_agrees(value, expected, precision)


@every_precision
@every_case
def test_christoffel_function_decreases(name, precision):
    measure, draw = CASES[name]
    point = [draw(random.Random(name))]
    values = [cd.CDKernel(measure, n, precision).christoffel(point)[0] for n in range(6)]
    assert float(values[0]) == pytest.approx(1) and values[-1] < 0.6
    slack = 1 if precision == "exact" else 1 + 1e-8
    assert all(low <= high * slack for high, low in itertools.pairwise(values))


@every_precision
@pytest.mark.parametrize("name", CLASSICAL)
def test_closed_form_equals_general_route(name, precision):
    measure, draw = CLASSICAL[name]
    degree = 5 if measure.dim < 3 else 3
    moments = cd.Moments({e: measure.moment(e) for e in exponents(measure.dim, 2 * degree)})
    closed, general = cd.CDKernel(measure, degree, precision), cd.CDKernel(moments, degree)
    assert closed.hilbert_function == general.hilbert_function
    rng = random.Random(name)
    points = [draw(rng) for _ in range(3)]
    got, expected = closed.matrix(points), general.matrix(points)
    for i in range(3):
        for j in range(3):
            scale = float(sympy.sqrt(expected[i, i] * expected[j, j]))
            assert_agrees(got[i, j], expected[i, j], precision, scale)


@pytest.mark.parametrize("name", GENERAL)
def test_many_float_points_agree_with_exact_values(name):
    measure, draw = GENERAL[name]
    rng = random.Random(name)
    points = [draw(rng) for _ in range(70)]
    kernel = cd.CDKernel(measure, 5)
    floats = np.array(points, dtype=float)
    assert kernel.diagonal(floats) == pytest.approx(np.array(kernel.diagonal(points), float), 1e-8)
    pairs = np.array(kernel(points[0], points), float)
    assert kernel(floats[0], floats) == pytest.approx(pairs, abs=1e-8 * np.abs(pairs).max())


@every_case
def test_polynomial_gives_the_values(name):
    measure, draw = CASES[name]
    point = draw(random.Random(name))
    kernel = cd.CDKernel(measure, 6 if measure.dim < 3 else 3)
    at_point = kernel.polynomial().subs(dict(zip(measure.variables, point, strict=True)))
    assert sympy.expand(at_point - kernel.diagonal([point])[0]) == 0


@every_case
def test_kernels_pickle(name):
    measure, draw = CASES[name]
    kernel, point = cd.CDKernel(measure, 2), [draw(random.Random(1))]
    assert pickle.loads(pickle.dumps(kernel)).diagonal(point) == kernel.diagonal(point)


def test_global_precision_is_neither_used_nor_changed():
    import flint

    with mpmath.workdps(5), flint.ctx.workprec(20):
        value = cd.CDKernel(cd.Torus(), 2, 60).diagonal((3, 0, 0))
        assert (mpmath.mp.dps, flint.ctx.prec) == (5, 20)
    assert_agrees(value, "161261/14443", 60)
