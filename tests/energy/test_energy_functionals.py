"""Kernels, energies, potentials and MMD against closed forms and plain sums."""

import pickle

import mpmath
import numpy as np
import pytest
import sympy
from oracles import PRECISIONS, assert_agrees
from scipy.spatial.distance import cdist
from sympy import Rational, S, atan, erf, exp, log, pi, sqrt

import cdsym as cd
from cdsym.energy import kernels

UNIT = cd.Interval(0, 1)
HALF = S.Half

VALUES = [
    (kernels.Exponential(2), exp(-HALF / 2)),
    (kernels.Triangular(2), Rational(3, 4)),
    (kernels.Gaussian(2), exp(-Rational(1, 16))),
    (kernels.Cauchy(2), Rational(16, 17)),
    (kernels.Matern32(HALF), 2 * exp(-1)),
    (kernels.Matern52(HALF), Rational(7, 3) * exp(-1)),
    (kernels.Matern(1, HALF), sympy.besselk(1, 1)),
    (kernels.Brownian(), HALF),
    (kernels.Power("3/2"), -sqrt(2) / 4),
    (kernels.Riesz("1/2"), sqrt(2)),
    (kernels.Logarithmic(), log(2)),
    (kernels.Periodic(1, 2), exp(-1)),
    (2 * kernels.Cauchy(2) + kernels.Brownian() * kernels.Triangular(2), Rational(307, 136)),
    (kernels.Formula("min(x, y) - x*y/4"), Rational(3, 8)),
    (kernels.Power(1).reduced([0]), S.One),
]


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize(("kernel", "expected"), VALUES, ids=str)
def test_one_formula_serves_every_precision(kernel, expected, precision):
    assert_agrees(pickle.loads(pickle.dumps(kernel))("1/2", 1, precision), expected, precision)


UNIFORM = [
    (kernels.Exponential("1/3"), 2 * (2 + exp(-3)) / 9),
    (kernels.Matern32("1/2"), (1 + 5 * exp(-2)) / 2),
    (kernels.Gaussian(1), sqrt(pi) * erf(1) - 1 + exp(-1)),
    (kernels.Cauchy("1/2"), atan(2) - log(5) / 4),
    (kernels.Triangular("2/5"), Rational(26, 75)),
    (kernels.Riesz("1/2"), Rational(8, 3)),
    (kernels.Logarithmic(), Rational(3, 2)),
    (kernels.Brownian(), Rational(1, 3)),
]


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize(("kernel", "expected"), UNIFORM, ids=str)
def test_energy_of_the_uniform_measure(kernel, expected, precision):
    assert_agrees(kernel.energy(UNIT, precision), expected, precision)


SQUARE = cd.Box([(0, 1), (0, 1)])
OTHERS = [
    (kernels.Riesz(1), cd.Ball(3), Rational(6, 5)),
    (kernels.Power(1), cd.Disk(), -128 / (45 * pi)),
    (kernels.Logarithmic(), cd.Arcsine(0, 1), log(4)),
    (kernels.Exponential(1), cd.Sphere(), (1 - 3 * exp(-2)) / 2),
    (kernels.Power(1), SQUARE, -(2 + sqrt(2) + 5 * log(1 + sqrt(2))) / 15),
    (kernels.Gaussian(1), cd.Box([(0, 1)] * 4), (sqrt(pi) * erf(1) - 1 + exp(-1)) ** 4),
    (kernels.Gaussian(1), cd.Normal(3, 1), 1 / sqrt(5)),
    (kernels.Power(2), cd.Simplex(2), -Rational(2, 9)),
    (kernels.Power(2), cd.Polygon([(0, 0), (1, 0), (1, 1), (0, 1)]), -Rational(1, 3)),
    (kernels.Power(1), UNIT.weighted("x"), -Rational(4, 15)),
    (kernels.Power(1), cd.Density("x", UNIT), -Rational(4, 15)),
    (kernels.Power(2), UNIT.pushforward(["x^2"]), -Rational(8, 45)),
    (kernels.Tensor(kernels.Brownian(), kernels.Triangular(1)), SQUARE, Rational(2, 9)),
    (kernels.Exponential(1), cd.Mixture([(2, cd.Empirical([0, 1])), (1, UNIT)]), Rational(2, 3)),
]


@pytest.mark.parametrize(("kernel", "measure", "expected"), OTHERS, ids=str)
def test_energy_of_reference_measures(kernel, measure, expected):
    assert_agrees(kernel.energy(measure, "float"), expected, "float")


def test_potentials():
    assert kernels.Brownian().potential(UNIT, ["1/2", 1]) == [Rational(3, 8), HALF]
    level = kernels.Riesz("1/2").potential(cd.Jacobi("-1/4", "-1/4", 0, 1), [0, 0.3, 1])
    assert level == pytest.approx([2.6220575542921198] * 3, rel=1e-9)
    newton = kernels.Riesz(1).potential(cd.Ball(3), [(0.5, 0, 0), (0, 2, 0)])
    assert newton == pytest.approx([11 / 8, 1 / 2], rel=1e-9)
    assert kernels.Riesz(1).potential([0, 1], [0.0, 0.5]).tolist() == [np.inf, 2]


def test_infinite_energies():
    assert kernels.Logarithmic().energy([0.0, 1.0]) == np.inf
    assert kernels.Riesz(1).energy(UNIT, "float") == np.inf


def test_mmd_survives_cancellation():
    gaussian = kernels.Gaussian(1)
    assert gaussian.mmd([0], [1e-9]) == pytest.approx(2**0.5 * 1e-9, rel=1e-12)
    assert_agrees(gaussian.mmd([0], ["1e-9"], 40), sqrt(2 - 2 * exp(-(S(10) ** -18))), 40)
    assert gaussian.mmd(UNIT, UNIT) == gaussian.mmd([0.1, 0.7], [0.7, 0.1]) == 0


def test_large_clouds_go_in_blocks():
    x, y = np.random.default_rng(0).random((2, 900, 2))
    pairs = [(x, x), (y, y), (x, y)]
    own, other, cross = (np.exp(-cdist(a, b)).mean() for a, b in pairs)
    found = kernels.Exponential(1).mmd(x, y, squared=True)
    assert found == pytest.approx(own + other - 2 * cross, rel=1e-8)


def test_reduced_kernel():
    points = ["0.1", "0.3", "0.5", "0.7", "0.9"]
    reduced = kernels.Power(1).reduced(UNIT)
    assert reduced.energy(points) == Rational(1, 150)
    assert reduced.energy(UNIT) == 0
    assert reduced.reduced([0])(2, 3) == 4
    assert reduced("1/2", "1/2") == Rational(1, 6)


def test_symbolic_scale_and_untouched_precision():
    scale = sympy.Symbol("l", positive=True)
    found = kernels.Exponential(scale).energy(UNIT)
    assert sympy.simplify(found - 2 * scale**2 * (1 / scale - 1 + exp(-1 / scale))) == 0
    kernels.Gaussian(1).energy(UNIT, 60)
    assert mpmath.mp.dps == 15


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kernels.Gaussian(0), "greater than 0"),
        (lambda: kernels.Formula("x*y^2"), "symmetric"),
        (lambda: kernels.Gram([[1, 2], [3, 4]]), "symmetric"),
        (lambda: kernels.Gram([[1, 2, 3]]), "square"),
        (lambda: kernels.Brownian()(-1, 1), "negative"),
        (lambda: kernels.Brownian().energy(cd.Disk()), "dimension"),
        (lambda: kernels.Power(3).mmd([0, 2], [1]), "negative"),
        (lambda: kernels.Gaussian(1).reduced(cd.Signed([0], [2])), "mass 1"),
        (lambda: kernels.Gaussian(1).energy(cd.Moments({(0,): 1})), "atoms or a density"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(cd.InputError, match=message):
        call()


def test_the_exact_distance_of_long_integers():
    far = 10**400 + 1
    assert cd.kernels.Power(1)((0, 0), (3 * far, 4 * far)) == -5 * far
