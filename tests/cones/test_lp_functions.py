"""L^p Christoffel functions against closed forms, linear programs and plain quadrature."""

import math
import pickle

import mpmath
import numpy as np
import pytest
import sympy
from oracles import assert_agrees, exponents
from scipy.optimize import brentq, linprog
from sympy import Rational

import cdsym as cd

X, Y = sympy.symbols("x y")
U = cd.Interval()
TWO_PIECES = cd.Mixture([(1, cd.Interval(-1, "-1/2")), (1, cd.Interval("1/2", 1))])


@pytest.mark.parametrize("precision", ["float", 60])
@pytest.mark.parametrize(
    ("degree", "x", "p", "expected"),
    [
        (1, 1, 1, sympy.sqrt(2) - 1),
        (2, 0, 1, 2 ** Rational(2, 3) - 1),
        (3, 0, 1, 2 ** Rational(2, 3) - 1),
        (1, 1, 4, sympy.CRootOf(256 * X**3 - 113 * X**2 + 18 * X - 1, 0)),
        (
            4,
            "1/3",
            2,
            1 / sum((2 * k + 1) * sympy.legendre(k, Rational(1, 3)) ** 2 for k in range(5)),
        ),
        (5, 2, math.inf, Rational(1, 362)),
        (5, "1/2", "inf", 1),
        (0, 3, 1.5, 1),
    ],
)
def test_known_values(degree, x, p, expected, precision):
    assert_agrees(cd.lp_christoffel(U, degree, x, p, precision).value, expected, precision)


def test_exact_results():
    assert cd.lp_christoffel(U, 2, 0, 2).value == Rational(4, 9)
    assert cd.lp_christoffel(cd.Disk(), 2, (3, 4), sympy.oo).value == Rational(1, 49)
    assert cd.lp_christoffel(cd.Circle(), 2, (0, 0), 3).value == 0
    with pytest.raises(cd.UndecidedError, match="closed form"):
        cd.lp_christoffel(U, 2, 0, 3, precision="exact")


@pytest.mark.parametrize(
    ("measure", "density", "ends", "degree", "p"),
    [
        (U, lambda t: 0.5, [-1, 1], 20, 1),
        (U, lambda t: 0.5, [-1, 1], 6, 1.5),
        (U, lambda t: 0.5, [-1, 1], 4, 40),
        (cd.Arcsine(), lambda t: 1 / mpmath.pi / mpmath.sqrt(1 - t * t), [-1, 1], 4, 1),
        (U.weighted("1 + x"), lambda t: (1 + t) / 2, [-1, 1], 3, 3),
        (cd.Normal(), mpmath.npdf, [-14, 14], 3, 1.25),
        (cd.Density("exp(x)", [(0, 1)]), lambda t: mpmath.exp(t) / (mpmath.e - 1), [0, 1], 3, 1),
    ],
)
def test_the_condition_for_a_minimum(measure, density, ends, degree, p):
    """∫|q|^(p−1) sign(q) r dμ = value · r(x) for every r, and q itself has that integral."""
    result = cd.lp_christoffel(measure, degree, 0.3, p)
    with mpmath.workdps(25):
        coefficients = [mpmath.mpf(c) for c in sympy.Poly(result.polynomial, X).all_coeffs()]
        zeros = [
            z.real for z in np.roots([*map(float, coefficients)]) if ends[0] < z.real < ends[1]
        ]
        cuts = sorted([*ends, *zeros])

        def against(r):
            def integrand(t):
                q = mpmath.polyval(coefficients, t)
                return mpmath.sign(q) * abs(q) ** (p - 1) * r(t) * density(t)

            return float(mpmath.quad(integrand, cuts, maxdegree=5))

        assert against(lambda t: mpmath.polyval(coefficients, t)) == pytest.approx(
            result.value, rel=1e-8
        )
        for k in (0, degree):
            assert against(lambda t, k=k: t**k) == pytest.approx(result.value * 0.3**k, abs=1e-7)


@pytest.mark.parametrize(("p", "dim"), [(1, 2), (1.5, 2), (3, 2), (4, 3), (1, 3), (1.5, 7)])
def test_the_centre_of_a_ball_within_the_reported_error(p, dim):
    # By symmetry q = 1 − a·s for s = |x|², whose law has the density (d/2) s^(d/2 − 1).
    def integral(a, power, tilt):
        def integrand(s):
            q = 1 - a * s
            return dim / 2 * s ** (dim / 2 - 1 + tilt) * abs(q) ** power * mpmath.sign(q) ** tilt

        return float(mpmath.quad(integrand, [0, 1 / a, 1]))

    expected = integral(brentq(integral, 1.01, 3, (p - 1, 1), xtol=1e-13), p, 0)
    result = cd.lp_christoffel(cd.Ball(dim), 2, (0,) * dim, p, precision="float")
    assert abs(result.value - expected) <= result.error + 1e-14 < 1e-8 * expected


def test_many_atoms_near_p_equal_to_one():
    points = np.random.default_rng(0).normal(size=3000)
    at_one, beside = (cd.lp_christoffel(points, 5, 0.5, p) for p in (1, 1 + 1e-9))
    assert abs(at_one.value - beside.value) < 1e-8 * at_one.value and beside.status == "optimal"


def test_a_coarse_rule_reports_its_error():
    # By symmetry this is a problem in the radius, as at the centre of a disk: 2^(2/5) − 1.
    result = cd.lp_christoffel(cd.Product(cd.Ball(3)), 2, (0, 0, 0), 1)
    assert result.status == "inaccurate" and abs(result.value - (2**0.4 - 1)) < result.error < 1e-4


@pytest.mark.parametrize(
    ("surface", "x", "line"),
    [
        # As a product, the sphere is integrated over, with no use of its symmetry.
        (cd.Product(cd.Sphere()), (0.6, 0.8, 0), U),
        (cd.Simplex(2), (1, 0), cd.Jacobi(1, 0, 0, 1)),
        (cd.Simplex(3), (1, 0, 0), cd.Jacobi(2, 0, 0, 1)),
    ],
)
def test_the_error_covers_the_kinks_of_a_problem_in_one_variable(surface, x, line):
    result, expected = cd.lp_christoffel(surface, 3, x, 1), cd.lp_christoffel(line, 3, 1, 1, 20)
    assert result.status == "optimal" and abs(result.value - expected.value) < result.error


@pytest.mark.parametrize("precision", ["float", 25])
@pytest.mark.parametrize(
    ("measure", "x"),
    [
        (cd.Ball(3, (1, 0, 2), 2, "1/2"), (2, 1, 1)),
        (cd.Disk((1, 0), 3), (2, 1)),
        (cd.Sphere(4, None, 2), (1, 1, -1, 1)),
        (cd.Box([(1000, 1001), (0, 1)]), ("1000.25", 1)),
    ],
)
def test_other_coordinates_give_the_same_minimiser(measure, x, precision):
    moments = cd.Moments({e: measure.moment(e) for e in exponents(measure.dim, 8)})
    result, expected = (cd.lp_christoffel(m, 2, x, 4, precision) for m in (measure, moments))
    tolerance = 1e-9 if precision == "float" else 1e-24
    assert abs(result.value / expected.value - 1) < tolerance
    for point in measure.sample(3, seed=0):
        at = dict(zip(measure.variables, map(Rational, point), strict=True))
        assert abs((result.polynomial - expected.polynomial).subs(at)) < 1e-6


@pytest.mark.parametrize(
    "make",
    [
        lambda c: cd.Interval(c, c + 1).weighted(X - c),
        lambda c: cd.Normal(c, 1),
        lambda c: cd.Empirical([c + k for k in range(9)]),
        lambda c: cd.Mixture([(1, cd.Interval(c, c + 1)), (1, cd.Empirical([c + 2]))]),
    ],
)
def test_far_from_the_origin(make):
    near, far = (cd.lp_christoffel(make(c), 3, c + 1, 1.5).value for c in (0, 10**18))
    assert far == pytest.approx(near, rel=1e-10)


def test_a_point_beyond_the_range_of_floats():
    # Far away only the leading coefficient counts, and the least monic ∫|q| dx is 2^(1−n).
    value = cd.lp_christoffel(U, 10, 10**40, 1, precision=20).value
    assert_agrees(value, Rational(1, 2**10 * 10**400), 20)


def test_the_supremum_leaves_out_what_has_no_mass():
    assert cd.lp_christoffel(cd.Density("Max(x, 0)", U), 2, -1, "inf").value == pytest.approx(
        1 / 17
    )
    lines = cd.Product(cd.Empirical([0, 1, 2, 3]).weighted("3 - x"), U)
    assert cd.lp_christoffel(lines, 2, (3, 0), "inf").value == pytest.approx(1 / 7)


def test_the_supremum_over_an_image_that_folds_near_its_end():
    image = cd.Interval(0, 1).pushforward([(X - Rational(1, 1000)) ** 2])
    expected = 1 / math.cosh(4 * math.acosh(1 + 2e-6 / 0.999**2))
    assert cd.lp_christoffel(image, 4, -1e-6, "inf").value == pytest.approx(expected, rel=1e-9)


def test_even_powers_from_moments_agree_with_quadrature():
    triangle, x = cd.Simplex(2), ("1/3", "1/5")
    digits = cd.lp_christoffel(triangle, 2, x, 4, precision=30)
    assert cd.lp_christoffel(triangle, 2, x, 4).value == pytest.approx(
        float(digits.value), rel=1e-9
    )
    moments = cd.Moments({(k,): Rational(1 - k % 2, k + 1) for k in range(5)})
    assert cd.lp_christoffel(moments, 1, 1, 4).value == pytest.approx(0.134710644695282, rel=1e-10)


@pytest.mark.parametrize("p", [1, math.inf])
def test_atoms_against_a_linear_program(p):
    points, x = cd.Disk().sample(60, seed=1), (0.9, 0.5)
    table = np.array([[math.prod(t**e) for e in exponents(2, 3)] for t in [*points, np.array(x)]])
    slack = np.eye(60) if p == 1 else np.ones((60, 1))
    expected = linprog(
        np.r_[np.zeros(10), slack.mean(axis=0)],
        A_ub=np.block([[table[:-1], -slack], [-table[:-1], -slack]]),
        b_ub=np.zeros(120),
        A_eq=[np.r_[table[-1], 0 * slack[0]]],
        b_eq=[1],
        bounds=(None, None),
    ).fun
    result = cd.lp_christoffel(points, 3, x, p, cross_check=True)
    assert result.value == pytest.approx(expected, rel=1e-8)
    if p == 1:
        assert float(cd.lp_christoffel(points, 3, x, 1, 25).value) == pytest.approx(
            expected, rel=1e-9
        )


@pytest.mark.parametrize("precision", ["float", 50])
def test_the_supremum_over_two_intervals(precision):
    # In s = x² the support is [1/4, 1], and 0 lies at 5/3 of its half-length from the middle.
    result = cd.lp_christoffel(TWO_PIECES, 6, 0, "inf", precision)
    assert_agrees(result.value, 1 / sympy.chebyshevt(3, Rational(5, 3)), precision)


@pytest.mark.parametrize(
    ("measure", "degree", "x", "p"),
    [
        (U, 5, 0.3, 1),
        (U, 5, 2, 3),
        (U, 4, 0.3, 2),
        (cd.Circle(), 2, (0.6, 0.8), 1),
        (cd.Disk(), 1, (0.6, 0.7), 1),
        (TWO_PIECES, 5, 0.1, "inf"),
        (cd.Simplex(2), 2, (1, 0.5), "inf"),
        (cd.Box([(0, 1), (0, 2)]), 2, (-0.5, 2.5), "inf"),
    ],
)
def test_cvxpy_agrees(measure, degree, x, p):
    result = pickle.loads(pickle.dumps(cd.lp_christoffel(measure, degree, x, p, cross_check=True)))
    assert result.cross_check["cvxpy"] == pytest.approx(result.value, rel=1e-6)
    at = dict(zip(measure.variables, np.atleast_1d(x), strict=True))
    assert float(result.polynomial.subs(at)) == pytest.approx(1, rel=1e-9)


@pytest.mark.parametrize(
    "measure",
    [
        cd.Torus(),
        cd.Density("abs(x)", [(-1, 2)]),
        cd.Sphere(3, (1, 0, 0), 2),
        cd.Polygon([(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)]),
        cd.Simplex(2, [1, "-1/2", 0]),
        cd.Product(cd.Empirical([0, 1, 3]), cd.Jacobi(1, 2)),
        cd.Mixture([(1, cd.Disk()), (2, cd.Empirical([(2, 0)]))]),
        U.pushforward([X, X**2]),
    ],
)
def test_quadrature_follows_the_measure(measure):
    x = measure.sample(1, seed=0)[0]
    value = cd.lp_christoffel(measure, 1, x, 4).value
    moments = cd.Moments({e: measure.moment(e, 30) for e in exponents(measure.dim, 4)})
    assert value == pytest.approx(cd.lp_christoffel(moments, 1, x, 4).value, rel=1e-9)


@pytest.mark.parametrize(
    ("measure", "p", "message"),
    [
        (U, 0.5, "at least 1"),
        (U, 1e6, "limit"),
        (U, math.nan, "finite"),
        (cd.Moments({(0,): 1, (1,): 0, (2,): 1}), 3, "support"),
        (cd.Interval(0, sympy.Symbol("b")), 3, "symbolic"),
    ],
)
def test_bad_input(measure, p, message):
    with pytest.raises(cd.InputError, match=message):
        cd.lp_christoffel(measure, 1, 0, p)
