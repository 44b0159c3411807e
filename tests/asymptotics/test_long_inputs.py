"""The routes that take over for long recurrences, many nodes and many points."""

from fractions import Fraction

import flint
import mpmath
import numpy as np
import pytest
import sympy

import cdsym as cd
from cdsym.arithmetic import Balls, NeedsMoreBits
from cdsym.asymptotics import (
    Laguerre,
    equilibrium_density,
    extremal_function,
    gauss_rule,
    green_function,
    recurrence,
)
from cdsym.asymptotics.halving import recurrence_by_halves


def close(found, expected, digits):
    pairs = zip(found, expected, strict=True)
    return all(a == b or abs(a - b) <= abs(b) * mpmath.mpf(10) ** -digits for a, b in pairs)


@pytest.mark.parametrize(
    ("measure", "peer"),
    [
        (cd.Jacobi("5/2", "-3/4"), ("jacobi", 2.5, -0.75)),
        (cd.Jacobi(3, 3), ("jacobi", 3, 3)),
        (Laguerre("1/2"), ("glaguerre", 0.5)),
        (cd.Normal(0, sympy.sqrt(2) / 2), ("hermite",)),
    ],
)
def test_classical_rules_match_mpmath(measure, peer):
    rule = gauss_rule(measure, 41, 45)
    with mpmath.workdps(110):
        nodes, weights = mpmath.gauss_quadrature(41, *peer)
        assert max(abs(a - b) for a, b in zip(rule.nodes, nodes, strict=True)) < 1e-43
        assert close(rule.weights, [w / sum(weights) for w in weights], 44)


def test_a_long_chebyshev_rule_has_its_closed_form():
    rule = gauss_rule(cd.Arcsine(1, 5), 500, 60)
    with mpmath.workdps(80):
        angles = (mpmath.mpf(2 * k + 1) / 1000 for k in range(500))
        assert close(rule.nodes, [3 - 2 * mpmath.cospi(t) for t in angles], 58)
        assert close(rule.weights, [mpmath.mpf(1) / 500] * 500, 59)


def test_a_node_that_floats_cannot_tell_from_the_end():
    measure = cd.Jacobi(Fraction(1, 10**40) - 1, 0, -1, 0)
    rule = gauss_rule(measure, 30, 60)
    with mpmath.workdps(80):
        total = mpmath.fdot(rule.weights, [x**59 for x in rule.nodes])
        assert close([total], [-1 / (59 * mpmath.mpf(10) ** 40 + 1)], 55)


@pytest.mark.parametrize("precision", ["float", 40])
def test_an_interval_in_two_pieces_has_legendres_recurrence(precision):
    pieces = cd.Mixture([(1, cd.Interval(0, 1)), (3, cd.Interval(1, 4))])
    found, digits = recurrence(pieces, 200, precision), 9 if precision == "float" else 39
    with mpmath.workdps(60):
        squares = [mpmath.mpf(4 * k * k) / (4 * k * k - 1) for k in range(1, 201)]
        assert close(found.a_squared, squares, digits)
        assert close(found.a, map(mpmath.sqrt, squares), digits)
        assert close([*found.b, found.mass], [2] * 200 + [1], digits)


def test_halving_encloses_the_truth_at_every_precision_that_it_accepts():
    accepted = []
    for bits in range(100, 600, 7):
        with Balls(bits) as balls:
            moments = balls.array([Fraction(1, k + 1) for k in range(90)])
            try:
                shifts, products = recurrence_by_halves(moments, balls)
            except (NeedsMoreBits, cd.NotPositiveError):
                continue
        accepted.append(bits)
        assert all(shift.contains(flint.fmpq(1, 2)) for shift in shifts)
        for k, product in enumerate(products[1:], 1):
            with Balls(2000):
                assert product.contains(flint.arb(k * k) / (16 * k * k - 4))
    assert 100 < accepted[0] < 500


@pytest.mark.parametrize("precision", ["float", 20])
def test_a_weight_that_changes_sign_is_refused_at_a_high_degree(precision):
    with pytest.raises(cd.NotPositiveError):
        recurrence(cd.Interval().weighted("x + 0.999"), 160, precision)


GRID = [Fraction(k, 5) for k in (-7, -5, -3, 0, 4, 5)]
PLANAR = [cd.Disk(), cd.Circle(), cd.Simplex(2), cd.Box([(-1, 1), (0, 1)])]


@pytest.mark.parametrize("precision", ["float", 30])
@pytest.mark.parametrize("domain", PLANAR, ids=repr)
def test_many_points_get_the_values_of_single_ones(domain, precision):
    real = [(x, y) for x in GRID for y in GRID]
    if precision == "float":
        real = [(float(x), float(y)) for x, y in real]
    mixed = [*real[::4], (0.5, 2j), (0.25, 0.5j), (1 + 1j, 0.5), (1.25, 0.75j), (1j, 3 - 1j)]
    for function, points in ((equilibrium_density, real), (green_function, real + mixed)):
        singles = [function(domain, point, precision) for point in points]
        assert close(function(domain, points, precision), singles, 12)


def test_an_interval_at_many_points():
    x = np.linspace(-3, 3, 601)
    inside = abs(x) < 1
    density = equilibrium_density(cd.Interval(), x)
    assert np.allclose(density[inside], 1 / (np.pi * np.sqrt(1 - x[inside] ** 2)), 1e-12, 0)
    assert density[[199, 200, 400, 401]].tolist() == [0, np.inf, np.inf, 0]
    for z in (x + 0j, x + 0.3j):
        expected = abs(z + np.sqrt(z - 1) * np.sqrt(z + 1))
        assert np.allclose(extremal_function(cd.Interval(), z), expected, 1e-12, 0)


@pytest.mark.parametrize("gap", ["1/2", "1/100", "1e-9"])
def test_the_green_function_of_two_intervals_is_that_of_their_square(gap):
    inner = Fraction(gap)
    domain = cd.Mixture([(1, cd.Interval(-1, -inner)), (1, cd.Interval(inner, 1))])
    points = [0, 3, -1 - 2.0**-30, 0.75 + 2.0**-20 * 1j, -0.625 - 0.5j, 1e6j]
    with mpmath.workdps(90):
        low = mpmath.mpf(inner.numerator) ** 2 / inner.denominator**2
        images = [(2 * mpmath.mpc(z) ** 2 - 1 - low) / (1 - low) for z in points]
        expected = [mpmath.acosh(u).real / 2 for u in images]
        assert close(green_function(domain, points, 30), expected, 29)


def test_exact_roots_of_long_squares():
    width = 10**400 + 1
    assert recurrence(cd.Interval(-width, width), 1).a == [width * sympy.sqrt(3) / 3]
    assert cd.clouds.mahalanobis([-1, 0, 1], width) == width * sympy.sqrt(6) / 2


def test_exact_roots_of_long_rationals_match_the_digits():
    pentagon = cd.Polygon([(0, 0), (3, 0), (4, 2), (1, 3), (-1, 1)])
    exact, floats = (cd.asymptotics.hessenberg(pentagon, 9, p) for p in ("exact", "float"))
    assert np.allclose(np.array(exact.evalf(), dtype=complex), floats, 0, 1e-12)
    std = sympy.sqrt(sympy.Rational(18 * (10**200 + 3), 7**5))
    assert recurrence(cd.Normal(0, std), 1).a == [std]
