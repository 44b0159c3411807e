"""Deliberately plain routes to the numbers that the tests expect. None of them uses cdsym."""

import itertools
import math
from fractions import Fraction
from pathlib import Path

import flint
import mpmath
import numpy as np
import pytest
import sympy

SHARED = Path(__file__).resolve().parents[2] / "shared"
PRECISIONS = ["exact", 40, "float"]


def shared_file(name):
    path = SHARED / name
    if not path.exists():
        pytest.skip(f"the reference file {name} is not beside the checkout")
    return path


def exponents(dim, degree):
    found = [e for e in itertools.product(range(degree + 1), repeat=dim) if sum(e) <= degree]
    return sorted(found, key=lambda e: (sum(e), [-power for power in e]))


def rational(value):
    fraction = Fraction(value)
    return flint.fmpq(fraction.numerator, fraction.denominator)


def cloud_diagonal(points, degree, queries, bits=3000):
    """p_n of a full-rank cloud by the textbook recipe, at a precision that makes it right."""
    monomials = exponents(len(points[0]), degree)

    def vandermonde(rows):
        balls = [[flint.arb(rational(c)) for c in row] for row in np.asarray(rows, object).tolist()]
        return flint.arb_mat([[math.prod(map(pow, x, e)) for e in monomials] for x in balls])

    with flint.ctx.workprec(bits):
        design, at = vandermonde(points), vandermonde(queries)
        product = at * (design.transpose() * design).solve(at.transpose()) * len(points)
        assert all(product[i, i].rel_accuracy_bits() > 60 for i in range(len(queries)))
        return np.array([float(product[i, i]) for i in range(len(queries))])


def assert_agrees(value, expected, precision, scale=None):
    """`value` has the type that `precision` promises, and equals the exact `expected`."""
    expected = sympy.sympify(expected)
    if precision == "exact":
        assert isinstance(value, sympy.Expr) and not value.has(sympy.Float)
        assert value == expected or sympy.simplify(value - expected) == 0
        return
    assert isinstance(value, float if precision == "float" else mpmath.mpf)
    digits = 8 if precision == "float" else precision
    with mpmath.workdps(digits + 30):
        target = mpmath.mpf(expected.evalf(digits + 30))
        assert abs(value - target) <= (scale or abs(target)) * mpmath.mpf(10) ** -digits


def rotated_t(count, seed=0):
    random = np.random.default_rng(seed)
    bar = random.uniform([-1, 0.7], [1, 1], (count // 2, 2))
    stem = random.uniform([-0.15, -1], [0.15, 0.7], (count - count // 2, 2))
    return np.vstack([bar, stem]) @ np.array([[0.8, 0.6], [-0.6, 0.8]])


def circle_points(count, seed=0):
    angles = np.random.default_rng(seed).uniform(0, 2 * np.pi, count)
    return np.column_stack([np.cos(angles), np.sin(angles)])
