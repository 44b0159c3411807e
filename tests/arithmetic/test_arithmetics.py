"""One suite over every arithmetic."""

import pickle
import threading
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from oracles import PRECISIONS, assert_agrees

import cdsym as cd
from cdsym.arithmetic import Balls, Floats, deliver, exact_arithmetic, parse_number
from cdsym.arithmetic.formulas import evaluate

R, t = sympy.symbols("R t")
GOLDEN = (1 + sympy.sqrt(5)) / 2


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("entry", [sympy.Rational(2, 7), GOLDEN, sympy.cbrt(2) + GOLDEN, sympy.pi])
def test_solve_and_matmul(entry, precision):
    matrix = sympy.Matrix([[0, entry, 1], [2, 1, entry], [entry, 3, -1]])

    def compute(arithmetic):
        a = arithmetic.array(matrix.tolist())
        return arithmetic.solve(a, arithmetic.matmul(a, a))

    values = deliver(precision, compute, lambda: [entry], normwise=True)
    for value, expected in zip(values.ravel(), matrix, strict=True):
        assert_agrees(value, expected, precision, scale=1)


@pytest.mark.parametrize("entry", [sympy.Rational(1, 3), GOLDEN, R, R * sympy.sqrt(2) + 1 / t])
def test_nullspace(entry):
    field = exact_arithmetic([entry])
    rows = [[1, entry, entry + 1, 0], [entry, 2, entry + 2, 0], [0, 0, 0, 5]]
    kernel = field.to_sympy(field.nullspace(field.array(rows)))
    assert kernel.ravel().tolist() == [-1, -1, 1, 0]


def test_field_elements_invert_and_pickle():
    value = sympy.sqrt(2) * R + sympy.cbrt(3)
    field = exact_arithmetic([value])
    inverse = pickle.loads(pickle.dumps(1 / field.number(value)))
    assert abs((inverse.field.expression(inverse) * value).subs(R, 7).evalf(40) - 1) < 1e-38


def test_precision_rises_through_cancellation():
    def compute(arithmetic):
        return (arithmetic.array([sympy.pi]) + 1) - arithmetic.number(
            sympy.pi + 1 - sympy.Rational(1, 10**500)
        )

    assert_agrees(deliver(20, compute)[0], sympy.Rational(1, 10**500), 20)
    with pytest.raises(cd.FloatRangeError):
        deliver("float", compute)


@pytest.mark.parametrize(
    "formula",
    [
        sympy.exp(-t) * sympy.erf(t) / (1 + t**2),
        abs(t - 1) ** sympy.Rational(3, 2) + sympy.besselk(1, t),
        sympy.Piecewise((t, t < 1), (sympy.gamma(t), True)) + sympy.Max(t, 1, t**2),
    ],
)
def test_formulas(formula):
    points = [0.25, 1.0, 2.5]
    expected = [float(formula.subs(t, point)) for point in points]
    assert evaluate(formula, {t: np.array(points)}, Floats()) == pytest.approx(expected, 1e-13)
    with Balls(100) as balls:
        values = evaluate(formula, {t: balls.array(points)}, balls)
    assert values.astype(float) == pytest.approx(expected, 1e-13)


def test_long_decimals_lose_nothing():
    assert parse_number("0." + "3" * 5000) == Fraction((10**5000 - 1) // 3, 10**5000)
    assert parse_number(" -.5e+2 ") == -50


def test_threads_at_different_precisions():
    results = {}

    def work(digits):
        kernel = cd.CDKernel(cd.Torus(), 2, digits)
        results[digits] = [kernel.diagonal((3, 0, 0)) for _ in range(10)]

    threads = [threading.Thread(target=work, args=(digits,)) for digits in (10, 300)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(results) == [10, 300] and mpmath.mp.dps == 15
    for digits, values in results.items():
        for value in values:
            assert_agrees(value, "161261/14443", digits)
