"""Recurrences, the Christoffel–Darboux formula and Gauss rules."""

import mpmath
import numpy as np
import pytest
import scipy.special
import sympy
from oracles import PRECISIONS, assert_agrees
from sympy import Rational

import cdsym as cd
from cdsym.asymptotics import Laguerre, Weight, cd_formula, gauss_rule, recurrence


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize(
    ("measure", "b", "a_squared"),
    [
        (cd.Interval(0, 2), lambda k: 1, lambda k: Rational(k * k, 4 * k * k - 1)),
        (cd.Normal(0, 2), lambda k: 0, lambda k: 4 * k),
        (Laguerre(2), lambda k: 2 * k + 3, lambda k: k * (k + 2)),
        (cd.Moments([sympy.factorial(k) for k in range(13)]), lambda k: 2 * k + 1, lambda k: k * k),
        # Gram's polynomials on nine points.
        (
            cd.Empirical(range(9)),
            lambda k: 4,
            lambda k: Rational(k * k * (81 - k * k), 16 * k * k - 4),
        ),
    ],
)
def test_known_recurrences(measure, b, a_squared, precision):
    found = recurrence(measure, 6, precision)
    for k in range(6):
        assert_agrees(found.b[k], b(k), precision, scale=1 + b(k))
        assert_agrees(found.a_squared[k], a_squared(k + 1), precision)
        assert_agrees(found.a[k], sympy.sqrt(a_squared(k + 1)), precision)


@pytest.mark.parametrize(
    ("weight", "a_squared"),
    [
        (
            Weight("(1 - x^2)^(-99/100)"),
            lambda k: k * (k - Rational(99, 50)) / ((2 * k - Rational(99, 50)) ** 2 - 1),
        ),
        (Weight("abs(t)*exp(-t^2)", "-inf", "inf"), lambda k: Rational(k + k % 2, 2)),
        (Weight("exp(x)/sqrt(-x)", -np.inf, 0), lambda k: k * (k - Rational(1, 2))),
        (Weight("exp(-(x - 300)^2/2)", "-oo", "oo"), lambda k: k),
        (Weight(lambda x: 1 / mpmath.cosh(mpmath.pi * x / 2), "-inf", "inf"), lambda k: k * k),
        (cd.Density("sqrt(1 - x^2)", cd.Interval()), lambda k: Rational(1, 4)),
    ],
)
def test_weights_with_singular_or_infinite_ends(weight, a_squared):
    found = recurrence(weight, 8, 30)
    assert found.evidence == "estimated"
    for k, value in enumerate(found.a_squared, 1):
        assert_agrees(value, a_squared(k), 30)


@pytest.mark.parametrize(
    ("weight", "k", "b"),
    [
        (Weight("exp(-x)", 0, "inf"), 39, 79),
        (Weight("exp(-x*10^20)", 0, "inf"), 2, "5/10**20"),
        (Weight("exp(-x/10^20)", 0, "inf"), 2, 5 * 10**20),
        # Stieltjes and Wigert's polynomials.
        (Weight("exp(-log(x)^2/2)/x", 0, "inf"), 9, "exp(17/2)*(exp(10) + exp(9) - 1)"),
        (Weight("1 + 10^4*exp(-(x - 3/10)^2*10^8)"), 0, "3*sqrt(pi)/(10*(2 + sqrt(pi)))"),
        (Weight("floor(x)", 0, 4), 0, "17/6"),
        (Weight("exp(-1/x^2)"), 3, 0),
    ],
)
def test_mass_that_a_survey_could_miss(weight, k, b):
    assert_agrees(recurrence(weight, k + 1, 20).b[k], b, 20, scale=None if b else 1)


def test_several_intervals_with_masses_by_quadrature():
    def mixture(first):
        return cd.Mixture([(2, first), (1, cd.Interval(2, 3)), (1, cd.Empirical([5, 0]))])

    found = recurrence(mixture(Weight("sqrt(1 - x)")).weighted("1 + x^2"), 12, 30)
    exact = recurrence(mixture(cd.Jacobi("1/2", 0)).weighted("1 + x^2"), 12)
    for value, truth in zip(found.a + found.b, exact.a + exact.b, strict=True):
        assert_agrees(value, truth, 29)


def test_weight_is_a_measure():
    weight = Weight("exp(-x)", 0, "inf")
    assert weight.moment(3, "exact") == 6
    assert cd.CDKernel(weight, 3).diagonal(0) == pytest.approx(4)
    assert weight.sample(20_000, seed=0).mean() == pytest.approx(1, abs=0.03)
    assert Laguerre(1, 2).sample(20_000, seed=0).mean() == pytest.approx(4, abs=0.1)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_christoffel_darboux_formula(precision):
    x, y = Rational(1, 3), Rational(-1, 2)
    for other in (y, x, x + Rational(1, 10**30)):
        terms = [(2 * k + 1) * sympy.legendre(k, x) * sympy.legendre(k, other) for k in range(41)]
        value = cd_formula(cd.Interval(), 40, x, other, precision)
        assert_agrees(value, sum(terms), precision, scale=30)
    assert_agrees(
        cd_formula(cd.Moments([1, 0, 1, 0, 3]), 2, 0, precision=precision), "3/2", precision
    )


def test_formula_at_high_degree():
    with mpmath.workdps(50):
        s, t = mpmath.acos(mpmath.mpf(1) / 3), mpmath.acos(mpmath.mpf(-1) / 5)

        def dirichlet(n, angle):
            return mpmath.sin((n + 0.5) * angle) / (2 * mpmath.sin(angle / 2))

        diagonal = cd_formula(cd.Arcsine(), 10**6, "1/3", precision=30)
        assert abs(diagonal - 10**6 - 0.5 - dirichlet(10**6, 2 * s)) < 1e-24
        value = cd_formula(cd.Arcsine(), 10**4, "1/3", "-1/5", "float")
        assert abs(value - dirichlet(10**4, s + t) - dirichlet(10**4, s - t)) < 1e-8 * 10**4


def test_formula_with_symbols():
    s, t = sympy.symbols("s t")
    assert sympy.expand(cd_formula(cd.Interval(), 1, s, t)) == 1 + 3 * s * t


@pytest.mark.parametrize("precision", PRECISIONS)
def test_five_point_rule(precision):
    rule = gauss_rule(cd.Interval(), 5, precision)
    assert_agrees(rule.weights[4], "(322 - 13*sqrt(70))/1800", precision)
    assert abs(rule.nodes[4] - np.sqrt(5 + 2 * np.sqrt(10 / 7)) / 3) < 1e-15
    assert rule.nodes[2] == 0


@pytest.mark.parametrize(
    ("measure", "moment"),
    [
        (cd.Interval(0, 1), lambda k: mpmath.mpf(1) / (k + 1)),
        (cd.Jacobi(0, "-1/2", 0, 1), lambda k: mpmath.mpf(1) / (2 * k + 1)),
        (Laguerre(), mpmath.fac),
        (cd.Normal(), lambda k: 0 if k % 2 else mpmath.fac2(k - 1)),
        (Weight("-log(x)", 0, 1), lambda k: mpmath.mpf(1) / (k + 1) ** 2),
    ],
)
def test_rules_integrate_polynomials(measure, moment):
    rule = gauss_rule(measure, 15, 60)
    with mpmath.workdps(80):
        for k in range(30):
            terms = [w * x**k for w, x in zip(rule.weights, rule.nodes, strict=True)]
            assert abs(sum(terms) - moment(k)) < 1e-57 * sum(map(abs, terms))


def test_float_rule_and_clustered_nodes():
    nodes, weights = scipy.special.roots_hermitenorm(120)
    rule = gauss_rule(cd.Normal(), 120)
    assert rule.nodes == pytest.approx(nodes, abs=1e-10)
    assert rule.weights == pytest.approx(weights / weights.sum(), rel=1e-9, abs=0)
    rule = gauss_rule([0, "1e-30", 2, 5], 4, 50)
    assert abs(rule.nodes[1] * 1e30 - 1) < 1e-15
    assert all(abs(weight - 0.25) < 1e-50 for weight in rule.weights)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: recurrence(cd.Disk(), 2), cd.InputError, "line"),
        (lambda: recurrence([0, 1, 2], 3, 20), cd.InputError, "3 atoms"),
        (lambda: gauss_rule([0, 1, 2], 4), cd.InputError, "3 atoms"),
        (lambda: recurrence(cd.Moments([1, 0, 1]), 2), cd.InputError, "missing"),
        (lambda: recurrence(Weight("x"), 2), cd.NotPositiveError, "negative"),
        (lambda: recurrence(Weight("sqrt(x)"), 2), cd.InputError, "not real"),
        (lambda: recurrence(Weight("1/x", 0, 1), 2), cd.UndecidedError, "converge"),
        (lambda: recurrence(Weight(lambda x: abs(3 * x - 1)), 2), cd.UndecidedError, "kink"),
        (lambda: recurrence(Weight(lambda x: float(x * x)), 2), cd.InputError, "floats"),
        (lambda: recurrence(Weight(np.exp), 2), cd.InputError, "mpmath"),
        (lambda: cd_formula(cd.Interval(), 10**6, "1/3"), cd.LimitError, "digits"),
        (lambda: gauss_rule(cd.Normal(), 2000), cd.FloatRangeError, "digits"),
        (lambda: Weight("x*y"), cd.InputError, "one variable"),
        (lambda: Weight("x", 2, 1), cd.InputError, "a < b"),
        (lambda: recurrence(Weight("exp(x)"), 10**5), cd.LimitError, "limit"),
    ],
)
def test_bad_input(call, error, words):
    with pytest.raises(error, match=words):
        call()
