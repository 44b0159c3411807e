import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from sympy import I, Rational, cos, exp, log, pi, sin, sqrt

import cdsym as cd
from cdsym.claims import (
    Enclosure,
    at_least,
    at_most,
    converges,
    equal,
    greater,
    holds,
    less,
    plot,
    probability_at_most,
    rate,
)

x = sympy.Symbol("x")
positive = sympy.Symbol("p", positive=True)
TINY = Rational(1, 10**300)
N = np.arange(1, 401)


def result(comparison):
    worst = comparison.worst()
    return f"{worst.status} {worst.evidence}"


@pytest.mark.parametrize(
    ("compare", "left", "right", "expected"),
    [
        (equal, Fraction(1, 3), "1/3", "holds exact"),
        (equal, 1 + TINY, 1, "fails exact"),
        (equal, sqrt(2) + sqrt(3), sqrt(5 + 2 * sqrt(6)), "holds exact"),
        (equal, sqrt(2) + sqrt(3) + TINY, sqrt(5 + 2 * sqrt(6)), "fails certified"),
        (equal, log(6), log(2) + log(3), "holds exact"),
        (equal, 4 * sympy.atan(Rational(1, 5)) - sympy.atan(Rational(1, 239)), pi / 4, "holds"),
        (equal, (x + 1) ** 2, x**2 + 2 * x + 1, "holds exact"),
        (equal, sin(x) ** 2 + cos(x) ** 2, 1, "holds exact"),
        (equal, sqrt(x**2), x, "fails exact"),
        (equal, sympy.Abs(positive + 1), positive + 1, "holds exact"),
        (equal, (1 + I) ** 2, 2 * I, "holds exact"),
        (equal, 1 + I, 1 - I, "fails exact"),
        (equal, (x + I) * (x - I), x**2 + 1, "holds exact"),
        (equal, 1j, I, "holds estimated"),
        (equal, 0.1 + 0.2, "3/10", "holds estimated"),
        (equal, 1e-20, 2e-20, "fails estimated"),
        (equal, [1.0, 1e-17], [1, 0], "holds estimated"),
        (equal, sympy.Matrix([1, 2]), [1, 2], "holds exact"),
        (equal, np.eye(2, dtype=int), sympy.eye(2), "holds exact"),
        (equal, sympy.oo, sympy.oo, "holds exact"),
        (equal, sympy.oo, math.inf, "holds estimated"),
        (equal, [1e10, 1.0], [1e10, 2.0], "fails estimated"),
        (equal, sympy.Abs(x + 100), x + 100, "fails exact"),
        (equal, sympy.sign(x) ** 2, 1, "fails exact"),
        (equal, 3.0 * x**2 + 0.1, 3 * x**2 + Rational(1, 10), "holds estimated"),
        (equal, 3.0 * x**2, 3 * x**2 + x, "fails estimated"),
        (equal, sympy.Sum(1 / x**2, (x, 1, sympy.oo)), pi**2 / 6, "holds exact"),
        (equal, sympy.cbrt(-1), (1 + sqrt(3) * I) / 2, "holds exact"),
        (equal, sqrt(sympy.expand((sqrt(2) - 1) ** 200)), (2**0.5 - 1) ** 100, "holds estimated"),
        (less, abs(1 + exp(I)), "1.7552", "holds certified"),
        (less, abs(1 + exp(I)), "1.7551", "fails certified"),
        (less, mpmath.iv.exp(1), 3, "holds certified"),
        (at_most, Enclosure(1, 3), 3, "holds certified"),
        (at_least, Enclosure(1, 3), 1, "holds certified"),
        (at_least, Enclosure(1, 3), 3, "open undetermined"),
        (less, Enclosure(1, 3), 3, "open undetermined"),
        (less, Enclosure(3, 4), 3, "fails certified"),
        (greater, Enclosure(1, 3), 3, "fails certified"),
        (equal, sympy.zeta(3), "6/5", "fails estimated"),
        (less, 10**400, sympy.oo, "holds exact"),
        (less, pi**sympy.E, exp(pi), "holds certified"),
        (less, 1, 1, "fails exact"),
        (less, 1.0, 1.0 + 1e-12, "open estimated"),
        (greater, exp(TINY), 1 + TINY, "holds certified"),
        (at_most, [1, 2, 4], 3, "fails exact"),
        (at_least, cos(pi / 7) - cos(2 * pi / 7) + cos(3 * pi / 7), "1/2", "holds exact"),
        (at_most, Enclosure(1, 2), 3, "holds certified"),
        (at_most, Enclosure(1, 4), 3, "open undetermined"),
        (equal, Enclosure(1, 2), Enclosure(3, 4), "fails certified"),
        (equal, Enclosure(1, 4), 3, "open undetermined"),
    ],
)
def test_status_and_evidence(compare, left, right, expected):
    assert result(compare(left, right)).startswith(expected)


def test_tolerance():
    assert result(equal(pi, "22/7", tolerance="1/100")) == "holds certified"
    assert result(equal(pi, "22/7", tolerance="1/1000")) == "fails certified"
    assert result(equal(Enclosure(1, 2), 5, tolerance=2)) == "fails certified"
    assert result(equal(3 + 4 * I, 0, tolerance=4)) == "fails exact"
    assert result(equal(3 + 4j, 0, tolerance=4)) == "fails estimated"
    assert result(equal(3 + 4 * I, 0, tolerance=5)) == "holds exact"
    assert result(equal(1e-17, 0, tolerance=1e-12)) == "holds estimated"
    assert result(equal(sympy.oo, math.inf, tolerance=1)).startswith("holds")


def test_an_mpmath_number_is_trusted_to_its_own_length_only():
    short = cd.CDKernel(cd.Interval(), 2).diagonal("1/3", precision=20)
    with mpmath.workdps(80):
        assert result(equal(short, "17/9")) == "holds estimated"


@pytest.mark.parametrize(
    "call",
    [
        lambda: equal(math.nan, 1),
        lambda: equal([1, 2], [1, 2, 3]),
        lambda: equal([[1, 2, 3], [4, 5, 6]], [[1, 2], [3, 4], [5, 6]]),
        lambda: equal(None, 1),
        lambda: equal("__import__('os')", 1),
        lambda: equal({1}, {1}),
        lambda: less(x, 1),
        lambda: less(1j, 1),
        lambda: holds(0.5),
        lambda: Enclosure(2, 1),
        lambda: equal(1, 2) and equal(1, 1),
        lambda: converges([1, 2], 3),
        lambda: converges([1, 2, 3], 3, [10, 11, 12]),
        lambda: converges(math.sqrt, 3),
        lambda: rate([1, 0, 1, 1], 1),
        lambda: probability_at_most(0.3, 0.5),
        lambda: probability_at_most(lambda random: None, 0.5),
        lambda: converges([1, 2, 3, 4], math.inf),
        lambda: equal(1.5 * sin(x), x),
        lambda: plot([1, 2], {"a": [1]}),
        lambda: plot([1], {"a": [1]}, log=True),
    ],
)
def test_bad_input(call):
    with pytest.raises(cd.InputError):
        call()


@pytest.mark.parametrize(
    ("values", "limit", "expected"),
    [
        (1 + 1 / N, 1, "holds"),
        (1 + np.cos(N) / N, 1, "holds"),
        (1 + 0.5**N, 1, "holds"),
        (1 + 1 / np.sqrt(N), 1, "holds"),
        (np.log(N) / N, 0, "holds"),
        (1 + 1 / N, 0.9999, "fails"),
        (1e-4 + 1 / N, 0, "fails"),
        (1 + 1e-3 * (-1.0) ** N, 1, "fails"),
        (1 + 1e-4 * np.log(N), 1, "fails"),
    ],
)
def test_limits(values, limit, expected):
    assert result(converges(values, limit)) == f"{expected} estimated"


def test_limit_from_a_few_doublings():
    degrees = [16, 32, 64, 128]
    assert result(converges(lambda n: 2 + Fraction(9, n), 2, degrees, tolerance=0.05))[0] == "h"
    assert result(converges(lambda n: 2 + Fraction(1, n), "1.99", degrees))[0] == "f"
    assert result(converges(lambda n: 2 + Fraction(1, n), "1.998", degrees))[0] == "f"
    assert result(converges(lambda n: 2 + Fraction(99, n), 2, degrees))[0] == "o"


def test_rates():
    assert result(rate((N + 3.0) ** 2, 2)) == "holds estimated"
    assert result(rate(N**2 * np.log(N + 1), 2)) == "fails estimated"
    assert result(rate(lambda n: n * 3**n, 1, range(1, 900), ratio=3)) == "holds estimated"
    assert result(rate(lambda n: n * 3**n, 1, range(1, 900), ratio=2.99)) == "fails estimated"


@pytest.mark.parametrize(("bound", "expected"), [(0.4, "holds"), (0.2, "fails"), (0.299, "open")])
def test_probability(bound, expected):
    found = probability_at_most(lambda random: random.random() < 0.3, bound)
    assert result(found) == f"{expected} estimated"


def test_too_few_trials_support_no_small_bound():
    assert result(probability_at_most(lambda _: False, 1e-4, trials=1000)) == "open estimated"
