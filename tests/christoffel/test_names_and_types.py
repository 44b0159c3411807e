"""Columns and symbols match by name; results keep their type, and travel."""

import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pandas as pd
import pytest
import sympy
from click.testing import CliRunner
from oracles import circle_points, cloud_diagonal

import cdsym as cd
from cdsym.cli import main

x, y = sympy.symbols("x y")
FRAME = pd.DataFrame({"h": [1.0, 2, 4, 5], "w": [1.0, 7, 2, 3]})


def test_columns_match_by_name():
    kernel, expected = cd.CDKernel(FRAME, 1), cloud_diagonal(FRAME.values, 1, FRAME.values)
    assert kernel.diagonal(FRAME[["w", "h"]]) == pytest.approx(expected)
    assert kernel.diagonal(FRAME.set_axis(["a", "b"], axis=1)) == pytest.approx(expected)
    assert float(kernel.diagonal(FRAME[["w", "h"]], 20)[1]) == pytest.approx(expected[1])
    with pytest.raises(cd.InputError, match="do not match"):
        kernel.diagonal(FRAME.set_axis(["w", "z"], axis=1))
    with pytest.raises(cd.InputError, match="order their variables differently"):
        cd.Mixture([(1, cd.Empirical(FRAME)), (1, cd.Empirical(FRAME[["w", "h"]]))])


def test_columns_of_a_file_match_by_name(tmp_path):
    FRAME.to_csv(cloud := tmp_path / "a.csv", index=False)
    FRAME[["w", "h"]].to_csv(swapped := tmp_path / "b.csv", index=False)
    own, other = (
        CliRunner().invoke(main, ["christoffel", str(cloud), "-n", "1", "--at", str(at)]).stdout
        for at in (cloud, swapped)
    )
    assert own == other and "3.98" in own


def test_symbols_match_by_name():
    kernel = cd.CDKernel(cd.Interval(0, sympy.Symbol("a")), 1)
    assert kernel.diagonal(sympy.Symbol("a", positive=True)) == 4
    with pytest.raises(cd.InputError, match="x is a variable"):
        kernel.optimal_polynomial(x)


def test_a_float_on_either_side_gives_a_float():
    kernel = cd.CDKernel(cd.Disk(), 2)
    for value in (kernel(("1/2", 0), (0.5, 0)), kernel((0.5, 0), ("1/2", 0))):
        assert isinstance(value, float) and value == pytest.approx(25 / 8)


def test_sympy_columns_are_points_and_maps():
    assert cd.CDKernel(cd.Disk(), 1).diagonal(sympy.Matrix([1, 0])) == 5
    assert cd.Interval().pushforward(sympy.Matrix([x, x**2])).moment((0, 1)) == Fraction(1, 3)


def test_a_matrix_of_digits_pickles():
    moments = cd.moment_matrix(cd.Disk(), 2, 40)
    assert pickle.loads(pickle.dumps(moments)).matrix.tolist() == moments.matrix.tolist()


@pytest.mark.parametrize(
    "support", [cd.Circle(radius=1.0), circle_points(40)], ids=["set", "cloud"]
)
def test_a_localising_matrix_that_vanishes(support):
    assert cd.localizing_matrix(support, 1 - x**2 - y**2, 1).rank == 0


@pytest.mark.parametrize("weight", ["1 - x", "x*y", "1 - x^2 - y^2", "1 - x^2 - y^2 + x/10^9"])
def test_float_sums_over_atoms_survive_cancellation(weight):
    points = np.vstack([circle_points(30), -circle_points(30)])
    exact, floats = (cd.localizing_matrix(points, weight, 1, p).matrix for p in ("exact", "float"))
    exact = np.array(exact, dtype=float)
    assert np.abs(floats - exact).max() <= 1e-8 * np.abs(exact).max()
    assert cd.Empirical(points).moment((2, 1)) == 0


def test_a_weight_must_not_be_negative_anywhere():
    with pytest.raises(cd.NotPositiveError, match="negative at"):
        cd.Interval().weighted(x + sympy.Rational(9, 10))


def test_a_repeated_column_keeps_the_rank_of_a_thin_cloud():
    random = np.random.default_rng(2)
    turn = np.linalg.qr(random.normal(size=(3, 3)))[0]
    thin = (random.random((36, 3)) * [1, 1, 1e-12]) @ turn
    assert cd.CDKernel(np.c_[thin, thin[:, 0]], 4).hilbert_function == [1, 4, 10, 20, 35]


def test_exact_points_within_rounding_of_a_curve():
    points = [[*map(Fraction, point)] for point in circle_points(200)]
    found = cd.CDKernel(points, 8, "float").diagonal(points[:2])
    assert found == pytest.approx(cloud_diagonal(points, 8, points[:2]), rel=1e-8)


def test_a_cloud_with_many_columns():
    points = np.random.default_rng(0).normal(size=(900, 760))
    design = np.linalg.qr(np.c_[np.ones(900), points])[0]
    assert cd.CDKernel(points, 1).diagonal(points) == pytest.approx(900 * (design**2).sum(axis=1))


@pytest.mark.parametrize(
    ("measure", "output"),
    [("density:2,(0,1),normalize=False", "1  2\n"), ("density:x,(0,1),(0,2)", "True or False")],
)
def test_a_flag_on_the_command_line(measure, output):
    assert output in CliRunner().invoke(main, ["moments", measure, "-n", "0"]).output


@pytest.mark.parametrize(
    "at",
    [
        lambda x: cd.christoffel_sequence(FRAME, x[:1], [1]),
        lambda x: cd.christoffel_like(FRAME, x, cd.cones.SumsOfSquares(2)).value,
        lambda x: cd.lp_christoffel(FRAME, 1, x, 4).value,
        lambda x: cd.multipoint_christoffel(FRAME, 1, x, [1, 2]).value,
        lambda x: cd.clouds.mahalanobis(FRAME, x),
        lambda x: cd.clouds.least_squares(FRAME, [1, 0, 3, 1], 1)(x),
        lambda x: cd.clouds.find_outliers(pd.concat([FRAME * k for k in range(1, 9)])).score(x),
        lambda x: cd.kernels.Cauchy(1).potential(cd.Empirical(FRAME), x),
        lambda x: cd.kernels.Cauchy(1).matrix(FRAME, x),
        lambda x: cd.kernels.Cauchy(1).mmd(FRAME, x),
        lambda x: cd.equations(cd.Empirical(FRAME)).contains(x) * 1,
    ],
)
def test_every_subject_matches_columns_by_name(at):
    assert at(FRAME[["w", "h"]][1:3]) == pytest.approx(at(FRAME.values[1:3]), rel=1e-7)


@pytest.mark.parametrize("precision", ["float", 30])
def test_the_end_of_an_interval_at_a_high_degree(precision):
    # p_n(−1) for the weight (1 − x)^a (1 + x)^b, from Szegő's formula for K_n(1, 1).
    n, a, b = 30_000, sympy.Rational(3, 10), sympy.Rational(-9, 10)
    with mpmath.workdps(50):
        a_, b_, rising = mpmath.mpf(3) / 10, mpmath.mpf(-9) / 10, mpmath.rf
        expected = rising(b_ + 2, n) * rising(a_ + b_ + 2, n) / (rising(a_ + 1, n) * rising(1, n))
        found = cd.CDKernel(cd.Jacobi(a, b, 0, 3), n, precision).diagonal(0)
        assert abs(found / expected - 1) < (1e-8 if precision == "float" else 1e-29)


@pytest.mark.parametrize(
    "make",
    [
        lambda: cd.Density("1 + t", (0, 1)),
        lambda: cd.Interval().weighted("1 + t"),
        lambda: cd.Parametric(["t", "t^2"], ("t", 0, 1), weight="1 + s"),
        lambda: cd.asymptotics.CircleWeight("1 + cos(u)/2 + v"),
    ],
)
def test_a_weight_in_the_wrong_letter_is_refused(make):
    with pytest.raises(cd.InputError):
        make()


def test_exponentials_of_a_symbol_are_told_from_zero():
    scale = sympy.Symbol("l", positive=True)
    variance = cd.blue(cd.kernels.Exponential(scale), [0, 1]).variance
    assert sympy.simplify(variance - (1 + sympy.exp(-1 / scale)) / 2) == 0
