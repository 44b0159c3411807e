"""Sequences against mpmath's polynomials, exact solves and known formulas."""

import json
import math
from fractions import Fraction

import flint
import mpmath
import numpy as np
import pytest
import sympy
from oracles import PRECISIONS, assert_agrees, cloud_diagonal, exponents, rational, shared_file

import cdsym as cd
from cdsym.asymptotics import ComplexKernel, Laguerre, Weight, christoffel_enclosures

L_SHAPE = cd.Polygon([(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)])


def by_solving(measure, point, degree):
    """Λ_n from the definition, for a measure of full rank."""
    monomials = exponents(measure.dim, degree)
    sums = {tuple(np.add(a, b)) for a in monomials for b in monomials}
    moments = {e: rational(str(measure.moment(e))) for e in sums}
    gram = flint.fmpq_mat([[moments[tuple(np.add(a, b))] for a in monomials] for b in monomials])
    v = flint.fmpq_mat([[math.prod(map(pow, map(rational, point), e))] for e in monomials])
    return str(1 / (v.transpose() * gram.solve(v))[0, 0])


@pytest.mark.parametrize(
    ("measure", "point"),
    [
        (cd.Jacobi(2, "-1/2", 0, 3), ["1/3"]),
        (cd.Arcsine(), [-2]),
        (cd.Normal(1, 2), [3]),
        (Laguerre("1/2", 2), [1]),
        (cd.Ball(1, 1, 2, "1/3"), ["1/2"]),
        (cd.Simplex(1, [1, 2]), ["1/5"]),
        (cd.Disk(center=(1, 0), radius=2, exponent="-1/2"), ["1/3", "1/5"]),
        (cd.Ball(3, exponent="-3/4"), [2, 0, 1]),
        (cd.Simplex(2, [1, "-1/2", "-3/4"]), ["1/3", "4/5"]),
        (cd.Simplex(3), [0, "1/4", "1/5"]),
        (cd.Product(cd.Interval(0, 1), cd.Disk()), [1, "1/2", 0]),
        (cd.Polygon([(0, 0), (2, 1), (1, 3)]), [1, 1]),
        (cd.Polygon([(0, 0), (2, 1), (3, 4), (1, 3)]), [1, 2]),
        (cd.Mixture([(9, cd.Interval()), (2, cd.Empirical(["5/3", 0, -3], [1, 2, 3]))]), ["5/3"]),
        (cd.Mixture([(9, cd.Normal()), (2, cd.Empirical([2]))], normalize=False), ["1/3"]),
        (cd.Mixture([(1, cd.Interval(-2, -1)), (2, cd.Arcsine(1, 3))]), [0]),
        (cd.Interval().weighted("1 + x^2"), ["1/2"]),
        (cd.Disk().weighted("2 + x"), ["1/2", 1]),
        (L_SHAPE, ["1/2", "1/2"]),
    ],
    ids=str,
)
def test_every_route_matches_the_definition(measure, point):
    degrees = [4, 0, 1, 4, 3]
    expected = [by_solving(measure, point, n) for n in degrees]
    for precision in PRECISIONS:
        values = cd.christoffel_sequence(measure, [point], degrees, precision)
        assert isinstance(values, np.ndarray if precision == "float" else list)
        for value, truth in zip(values, expected, strict=True):
            assert_agrees(value, truth, precision)


def jacobi_by_recurrence(alpha, beta, x, n):
    """Λ_n from the textbook recurrence of P_k^(α,β) and its norms."""
    a, b, x = (
        mpmath.mpf(Fraction(v).numerator) / Fraction(v).denominator for v in (alpha, beta, x)
    )
    before, value = 1, (a + 1) + (a + b + 2) * (x - 1) / 2
    total, norm = 1, (a + 1) * (b + 1)
    for k in range(1, n + 1):
        t = 2 * k + a + b
        total += value**2 * (t + 1) / norm
        norm *= (k + 1 + a) * (k + 1 + b) / ((k + 1) * (k + 1 + a + b))
        top = (t + 1) * ((t + 2) * t * x + a * a - b * b) * value
        top -= 2 * (k + a) * (k + b) * (t + 2) * before
        before, value = value, top / (2 * (k + 1) * (k + a + b + 1) * t)
    return 1 / total


@pytest.mark.parametrize(("alpha", "beta"), [(0, 0), ("-1/2", "-1/2"), ("7/3", "-9/10"), (40, 3)])
@pytest.mark.parametrize("x", [0, "1/3", "-0.9", "0.9999", 1, -1, "1.0001", "-5/4"])
def test_one_high_degree_and_all_degrees(alpha, beta, x):
    measure, n = cd.Jacobi(alpha, beta), 1500
    with mpmath.workdps(70):
        expected = jacobi_by_recurrence(alpha, beta, x, n)
        for degrees in ([n], range(n + 1)):
            assert abs(cd.christoffel_sequence(measure, x, degrees, 50)[-1] / expected - 1) < 1e-50
    if expected > 1e-300:
        value = cd.christoffel_sequence(measure, x, range(n + 1))[-1]
        assert value == pytest.approx(float(expected), rel=1e-8, abs=0)


@pytest.mark.parametrize(
    ("measure", "power"), [(cd.Interval(0, 1), 2), (Laguerre(0, 0.3), 1)], ids=str
)
def test_floats_at_an_end_that_moving_the_inputs_leaves_in_place(measure, power):
    n = np.arange(70_000)
    values = cd.christoffel_sequence(measure, 0, n)
    assert abs(values * (n + 1.0) ** power - 1).max() < 1e-8


@pytest.mark.parametrize("x", [0.3, 1, -1.001])
def test_long_float_sequences_of_weights_and_sums(x):
    halves = cd.Mixture([(1, cd.Interval(-1, "1/3")), ("1/2", cd.Interval("1/3", 1))])
    cases = [(halves, 0, 0), (halves.weighted("(1 - x)*(1 + x)^2"), 1, 2), (cd.Interval(), 0, 0)]
    for (measure, alpha, beta), n in zip(cases, (400, 400, 5001), strict=True):
        with mpmath.workdps(30):
            expected = float(jacobi_by_recurrence(alpha, beta, x, n))
        value = cd.christoffel_sequence(measure, x, range(n + 1))[-1]
        assert value == pytest.approx(expected, rel=1e-8, abs=0)


@pytest.mark.parametrize("atom", ["1/2", 2])
def test_long_float_sequences_with_an_atom(atom):
    def with_atom(weight):
        return cd.Mixture([(3, weight), (1, cd.Empirical([atom]))])

    values = cd.christoffel_sequence(with_atom(cd.Interval().weighted("1 + x")), "1/5", [160])
    exact = cd.CDKernel(with_atom(cd.Jacobi(0, 1)), 160, 12).christoffel("1/5")
    assert values[0] == pytest.approx(float(exact), rel=1e-8)


def test_huge_degrees_against_closed_forms():
    with mpmath.workdps(80):
        for n in (10**6, 10**9):
            angle = mpmath.acos(mpmath.mpf(1) / 3)
            p = n + 0.5 + mpmath.sin((2 * n + 1) * angle) / (2 * mpmath.sin(angle))
            assert abs(cd.christoffel_sequence(cd.Arcsine(), "1/3", [n], 50)[0] * p - 1) < 1e-50
            at_end = cd.christoffel_sequence(cd.Interval(), 1, [n], 50)[0]
            assert abs(at_end * (n + 1) ** 2 - 1) < 1e-50
        p = 10**6 + 0.5 + mpmath.sinh((2 * 10**6 + 1) * mpmath.log(2)) * 2 / 3
        assert abs(cd.christoffel_sequence(cd.Arcsine(), "5/4", [10**6], 50)[0] * p - 1) < 1e-50


@pytest.mark.parametrize("x", [0, 3, -2, 900])
def test_laguerre_and_hermite_at_high_degree(x):
    with mpmath.workdps(60):
        hermite, laguerre, sums, norm = [0, 1], [0, 1], [0, 0], 1
        for k in range(1202):
            sums = [sums[0] + hermite[1] ** 2 / mpmath.fac(k), sums[1] + laguerre[1] ** 2 / norm]
            hermite = [hermite[1], x * hermite[1] - k * hermite[0]]
            top = (2 * k + 1.5 - x) * mpmath.mpf(laguerre[1]) - (k + 0.5) * laguerre[0]
            laguerre, norm = [laguerre[1], top / (k + 1)], norm * mpmath.mpf(k + 1.5) / (k + 1)
        for measure, p in zip((cd.Normal(), Laguerre("1/2")), sums, strict=True):
            assert abs(cd.christoffel_sequence(measure, x, [1201], 40)[0] * p - 1) < 1e-40


def test_several_variables_far_beyond_matrices():
    def p(measure, point, n, precision=30):
        return 1 / cd.christoffel_sequence(measure, point, [n], precision)[0]

    with mpmath.workdps(50):
        # At the centre of the disk only the radial polynomials of even degree count.
        assert abs(p(cd.Disk(), (0, 0), 1000) / 501**2 - 1) < 1e-29
        boundary = math.comb(1004, 4) + math.comb(1003, 4)
        assert abs(p(cd.Ball(3), ("3/5", 0, "4/5"), 1000) / boundary - 1) < 1e-29
        assert abs(p(cd.Simplex(2), (0, 1), 300) / math.comb(302, 2) ** 2 - 1) < 1e-29
        corner = sum((2 * k + 1) * (501 - k) ** 2 for k in range(501))
        assert abs(p(cd.Box([(0, 1)] * 2), (1, 0), 500) / corner - 1) < 1e-29
    assert p(cd.Sphere(), (0.6, 0, 0.8), 5000, None) == pytest.approx(5001**2)
    assert p(cd.FlatTorus(), (1, 0, "3/5", "4/5"), 400, "exact") == 2 * 400**2 + 2 * 400 + 1
    for measure in (cd.Disk(exponent="1/3"), cd.Simplex(2, [1, 0, "1/2"])):
        basis = cd.CDKernel(measure, 150).diagonal(np.array([0.3, 0.25]))
        assert p(measure, (0.3, 0.25), 150, None) == pytest.approx(basis, rel=1e-8)
    in_floats = cd.christoffel_sequence(cd.Disk(), (0, 0), range(6001))
    assert in_floats == pytest.approx(1 / (np.arange(6001) // 2 + 1) ** 2, rel=1e-8, abs=0)


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize(
    ("measure", "point", "expected"),
    [
        (cd.Sphere(), (0, 0, "1/2"), {0: 1, 1: "4/7", 2: 0, 900: 0}),
        (cd.Sphere(), (0, 0, 0), {5: 0}),
        (cd.Torus(), (0, 0, 0), {3: "13/137", 4: 0, 5: 0}),
        (cd.Torus(), (0, 0, 0), {4: 0}),
        (cd.Torus(), (3, 0, 0), {0: 1, 2: "14443/161261"}),
        (cd.Empirical([0, 1, 2, 5]), 5, {1: "7/25", 3: "1/4", 10**9: "1/4"}),
        (cd.Empirical([0, 1, 2, 5]), 2 + sympy.sqrt(7), {1: "1/3", 4: 0}),
        (cd.Interval(), sympy.sqrt(15) / 5, {2: "5/18"}),
        (cd.Moments([1, 0, 1, 0, 3]), 0, {2: "2/3"}),
        (cd.Mixture([(1, cd.Interval()), (1, cd.Empirical([1]))]), 1, {99: "10001/20000"}),
    ],
)
def test_singular_measures_and_algebraic_points(measure, point, expected, precision):
    values = cd.christoffel_sequence(measure, point, list(expected), precision)
    for value, truth in zip(values, expected.values(), strict=True):
        assert_agrees(value, truth, precision)


def test_symbols_give_exact_results():
    t, r = sympy.Symbol("t"), sympy.Symbol("r", positive=True)
    (value,) = cd.christoffel_sequence(cd.Interval(), t, [2])
    assert sympy.expand(1 / value) == (9 - 18 * t**2 + 45 * t**4) / 4
    (value,) = cd.christoffel_sequence(cd.Disk(radius=r), (1, 0), [1])
    assert sympy.simplify(1 / value - 1 - 4 / r**2) == 0


@pytest.mark.parametrize("precision", ["float", 20])
def test_cloud(precision):
    cloud = np.random.default_rng(1).normal(1000, [1, 0.01], (60, 2))
    expected = [cloud_diagonal(cloud, n, cloud[:1], 1000)[0] for n in range(6)]
    values = cd.christoffel_sequence(cloud, cloud[0], range(6), precision)
    assert 1 / np.array(values, dtype=float) == pytest.approx(expected, rel=1e-8)


def test_enclosures_hold_the_exact_value():
    for measure, point in [(L_SHAPE, ("1/2", 3)), (cd.Disk(), ("1/3", "1/5"))]:
        bounds = christoffel_enclosures(measure, point, [2, 6], 25)
        assert bounds.evidence == "certified"
        for n, *ends in zip(bounds.degrees, bounds.lower, bounds.upper, strict=True):
            low, high = (Fraction(int(end.man)) * Fraction(2) ** end.exp for end in ends)
            assert (
                low
                <= Fraction(by_solving(measure, point, n))
                <= high
                < low * (1 + Fraction(1, 10**25))
            )
    assert christoffel_enclosures(Weight("exp(x^2)"), 0, [3]).evidence == "estimated"


def test_reference_file():
    entries = json.loads(shared_file("math/christoffel-values.json").read_text())["values"]
    entries = {entry["id"]: entry for entry in entries}
    measures = {
        "legendre_n1000": cd.Interval(),
        "legendre_n50_endpoint": cd.Interval(),
        "chebyshev_n20": cd.Arcsine(),
        "disk_n20_boundary": cd.Disk(),
        "sphere_n10": cd.Sphere(),
        "ringtorus_n2_inner": cd.Torus(),
        "ringtorus_n4_outer": cd.Torus(),
        "flattorus_n6": cd.FlatTorus(),
        "mixture_n10_outside_at_atom": cd.Mixture([(9, cd.Interval()), (1, cd.Empirical([2]))]),
        "jacobi_endpoint_n12": cd.Jacobi(2, "1/2"),
        "disk_n20": cd.Disk(),
        "ball3_n10": cd.Ball(3),
        "triangle_n15": cd.Simplex(2),
        "square_n20": cd.Box([(-1, 1)] * 2),
        "lshape_n8": L_SHAPE,
        "mixture_n10_outside": cd.Mixture([(9, cd.Interval()), (1, cd.Empirical([2]))]),
    }
    for precision in PRECISIONS:
        for name, measure in measures.items():
            point, degree = entries[name]["point"], entries[name]["degree"]
            (value,) = cd.christoffel_sequence(measure, [point], [degree], precision)
            assert_agrees(value, 1 / sympy.Rational(entries[name]["exact"]), precision)
        entry = entries["bergman_disk_n10"]
        value = ComplexKernel(cd.Disk(), entry["degree"], precision).diagonal(entry["point"][0])
        assert_agrees(value, entry["exact"], precision)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ((cd.Interval(), 0, 5), cd.InputError, "sequence"),
        ((cd.Interval(), 0, []), cd.InputError, "no degrees"),
        ((cd.Interval(), 0, [1.5]), cd.InputError, "integer"),
        ((cd.Interval(), 0, range(-1, 3)), cd.InputError, "negative"),
        ((cd.Interval(), 0, np.array([3, -1])), cd.InputError, "negative"),
        ((cd.Interval(), [0, 1], [1]), cd.InputError, "one point"),
        ((cd.Disk(), 0, [1]), cd.InputError, "dimension"),
        ((cd.Interval(), 0, [10**10]), cd.LimitError, "limit"),
        ((cd.Interval(), 0, range(10**8)), cd.LimitError, "number of degrees"),
        ((cd.Interval(), 0, [10**6], "exact"), cd.LimitError, "digits"),
        ((cd.Simplex(2), (0, 0), [10**5]), cd.LimitError, "simplex"),
        ((cd.Interval(), 2, [10**4]), cd.FloatRangeError, "precision"),
        ((cd.Moments([1, 0, 1, 0, "1/2"]), 0, [2]), cd.NotPositiveError, "positive"),
    ],
)
def test_bad_input(arguments, error, words):
    with pytest.raises(error, match=words):
        cd.christoffel_sequence(*arguments)


def test_global_precision_is_left_alone():
    before = mpmath.mp.prec, flint.ctx.prec
    cd.christoffel_sequence(Weight(mpmath.exp), 0, [3], 40)
    assert (mpmath.mp.prec, flint.ctx.prec) == before
