"""On sequences with known limits, the true error never exceeds the reported one."""

import pickle

import mpmath
import numpy as np
import pytest
import sympy
from mpmath import exp, log, mpf, sin, sqrt

import cdsym as cd
from cdsym.asymptotics import closed_form, extrapolate, fit_growth

# Each tends to 1; the number is how many digits 300 values of 40 digits must give.
CONVERGENT = {
    "constant": (lambda n: n / n, 35),
    "rational": (lambda n: (n + 3) / (n + 1), 20),
    "e": (lambda n: (1 + 1 / n) ** n / exp(1), 20),
    "root": (lambda n: 1 + 3 / sqrt(n), 30),
    "odd power": (lambda n: 1 + n**-0.7, 30),
    "two powers": (lambda n: 1 + n**-1.5 - n**-0.6 / 100, 0),
    "geometric": (lambda n: 1 + mpf(0.97) ** n, 25),
    "alternating": (lambda n: 1 + (-1) ** n / sqrt(n), 15),
    "wave": (lambda n: 1 + sin(n) / n, 8),
    "n-th root": (lambda n: n ** (1 / n), 5),
    "stretched": (lambda n: 1 + exp(-sqrt(n)), 5),
    "slow wave": (lambda n: 1 + sin(n / 100) / n, 0),
    "slow wave in a root": (lambda n: 1 - 2.73 * sin(sqrt(n) / 45) / n**1.5, 0),
    "chirp": (lambda n: 1 + sin(n * n) / n, 0),
    "wave in log n": (lambda n: 1 + sin(log(n)) / n, 0),
    "tiny power": (lambda n: 1 + n**-0.1, 0),
    "hidden power": (lambda n: 1 + 1 / n + n**-0.2 / 10**6, 0),
    "logarithmic": (lambda n: 1 + 1 / log(n + 1), 0),
    "log squared": (lambda n: 1 + log(n) ** 2 / n, 0),
}
DIVERGENT = {
    "log": log,
    "log log": lambda n: log(log(n + 2)),
    "root": sqrt,
    "exponential": lambda n: mpf(1.1) ** n,
    "sine": sin,
    "slow sine": lambda n: sin(n / 30),
    "sine of log": lambda n: sin(log(n)),
    "two limits": lambda n: (-1) ** n * (1 + 1 / n),
    "hidden wave": lambda n: 1 / n + sin(n) / 10**6,
}


def table(term, count):
    with mpmath.workdps(40):
        return [term(mpf(n)) for n in range(1, count + 1)]


@pytest.mark.parametrize("name", CONVERGENT)
def test_reported_error_covers_the_true_one(name):
    term, digits = CONVERGENT[name]
    values = table(term, 300)
    for part in (values[:25], values[:70], np.array(values, dtype=float), values):
        found = extrapolate(part, precision=38)
        assert found.evidence == "undetermined" or abs(found.value - 1) <= found.error
    assert (found.digits or 0) >= digits


@pytest.mark.parametrize("name", DIVERGENT)
def test_no_limit_is_undetermined(name):
    values = table(DIVERGENT[name], 500)
    for part in (values[:60], np.array(values, dtype=float)):
        found = extrapolate(part)
        assert (found.evidence, found.value) == ("undetermined", None)


@pytest.mark.parametrize(("x", "digits"), [("1/3", 30), ("0.01", 30), ("0.99999", 0)])
def test_interior_limit_from_computed_values_alone(x, digits):
    degrees = range(1, 8001)
    values = cd.christoffel_sequence(cd.Interval(), x, degrees, 60)
    truth = sympy.pi * sympy.sqrt(1 - sympy.Rational(x) ** 2) / 2
    with mpmath.workdps(60):
        found = extrapolate([(n + 1) * value for n, value in zip(degrees, values, strict=True)])
        assert found.value is None or abs(found.value - mpf(truth.evalf(70))) <= found.error
    if digits:
        assert found.digits >= digits and found.closed_form == truth


def test_sparse_degrees_and_records():
    degrees = [round(1.3**k) for k in range(8, 40)]
    found = extrapolate([sympy.Rational(2 * n + 1, n + 5) for n in degrees], degrees)
    assert found.closed_form == 2
    assert pickle.loads(pickle.dumps(found)).as_dict()["closed_form"] == "2"
    assert "fewer" in extrapolate([1.0, 0.5]).method


@pytest.mark.parametrize(("x", "order", "rate"), [("1/3", -1, 1), (1, -2, 1), ("5/4", 0, 0.25)])
def test_growth_of_christoffel_functions(x, order, rate):
    growth = fit_growth(cd.christoffel_sequence(cd.Interval(), x, range(1, 501), 30))
    assert abs(growth.order.value - order) <= growth.order.error < 1e-4
    assert abs(growth.rate.value - rate) <= growth.rate.error < 1e-4


def test_growth_that_is_no_power():
    assert fit_growth(table(mpmath.fac, 100)).evidence == "undetermined"
    assert fit_growth([0, 1] * 40).evidence == "undetermined"
    assert "pairs" in fit_growth(range(1, 60), range(1, 119, 2)).order.method


@pytest.mark.parametrize(
    "form", ["-27/32", "pi**2/6", "(1 + sqrt(5))/2", "2**(1/3)/pi", "3*log(2)"]
)
def test_closed_forms(form):
    number = sympy.sympify(form)
    assert sympy.simplify(closed_form(number.evalf(30)) - number) == 0
    assert closed_form(str(number.evalf(4))) is None


def test_random_digits_get_no_closed_form():
    assert not any(map(closed_form, np.random.default_rng(0).uniform(0.1, 10, 100)))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (([1.0, np.nan],), "finite"),
        (([1, 2], [1]), "2 values but 1"),
        (([1, 2], [3, 3]), "repeated"),
        (([1, 2], None, "exact"), "never exact"),
    ],
)
def test_bad_input(arguments, words):
    with pytest.raises(cd.InputError, match=words):
        extrapolate(*arguments)
