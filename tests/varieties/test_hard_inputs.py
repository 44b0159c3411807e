"""Sets that only resemble varieties, and small inputs whose direct treatment is out of reach."""

import random
from fractions import Fraction

import numpy as np
import pandas
import pytest
import sympy
from equations_study import is_true_within_bars
from oracles import circle_points
from sympy import Rational, cos, pi, sin, sqrt

import cdsym as cd

x, y, z, t, a, b = sympy.symbols("x y z t a b")
CIRCLE = x**2 + y**2 - 1


def rational_points(count, dim):
    rng = random.Random(0)
    return [
        tuple(Fraction(rng.randint(-99, 99), rng.randint(1, 30)) for _ in range(dim))
        for _ in range(count)
    ]


@pytest.mark.parametrize("seed", range(3))
def test_transcendental_curves_get_no_equation_of_high_degree(seed):
    u = np.random.default_rng(seed).uniform(-1, 1, 500)
    assert cd.equations(np.column_stack([u, np.sin(3 * u)])).generators == []
    helix = np.column_stack([np.cos(6 * u), np.sin(6 * u), u]).round(6)
    assert cd.equations(helix).generators == [CIRCLE]


def test_unknown_noise_is_not_mistaken_for_shape():
    rng = np.random.default_rng(0)
    circle = circle_points(500) + 1e-3 * rng.normal(size=(500, 2))
    (ellipse,) = cd.equations(circle * [1, 15], noise="auto").generators
    assert float(ellipse.coeff(x, 2) / ellipse.coeff(y, 2)) == pytest.approx(225, rel=1e-3)
    assert cd.equations(rng.normal(size=(500, 2)) * [1, 20], noise="auto").generators == []
    for height in (1e-3 * rng.normal(size=500), np.zeros(500)):
        found = cd.equations(np.column_stack([circle, height]), 3, "auto")
        assert found.generators == [z, CIRCLE]


def test_strays_near_the_set():
    result = cd.equations([(k, k * k) for k in range(40)] + [(3, 5), (7, 1)], 3, outliers=0.1)
    assert (result.generators, result.outliers) == ([x**2 - y], [40, 41])


def test_rounding_to_whole_numbers_is_pointed_out():
    celsius = np.arange(-20, 40)
    frame = pandas.DataFrame({"id": range(60), "C": celsius, "F": (1.8 * celsius + 32).round()})
    notes = " ".join(cd.equations(frame).notes)
    assert "degree up to 1 hold approximately" in notes and "skipped column 1" in notes


@pytest.mark.parametrize(
    ("points", "generator"),
    [
        ([(k, sqrt(k)) for k in range(60)], y**2 - x),
        ([(Rational(k, 41), sqrt(1 - Rational(k, 41) ** 2)) for k in range(40)], CIRCLE),
        ([(cos(2 * pi * k / 50), sin(2 * pi * k / 50)) for k in range(50)], CIRCLE),
        ([(cos(k), sin(k)) for k in range(20)], CIRCLE),
    ],
)
def test_points_in_a_huge_field(points, generator):
    result = cd.equations(points, 4)
    assert (result.generators, result.errors, result.evidence) == ([generator], [0], "exact")
    assert result.hilbert_function == [1, 3, 5, 7, 9]
    assert result.contains([*points, (3, 1)]).tolist() == [True] * len(points) + [False]
    assert result.residuals(points, "exact").is_zero_matrix


def test_an_equation_that_holds_to_250_digits_is_not_exact():
    tiny = Rational(1, 10**250)
    unverified = cd.equations([(sqrt(k), sqrt(k) + tiny * k * k) for k in range(30)], 1)
    assert (unverified.generators, unverified.evidence) == ([], "undetermined")
    small_field = cd.equations([(k, sqrt(2) * k + tiny * k * k) for k in range(9)], 2)
    (generator,) = small_field.generators
    assert sympy.expand(generator / generator.coeff(y)) == y - sqrt(2) * x - tiny * x**2


def test_lissajous_curve():
    result = cd.equations(cd.Parametric([cos(3 * t), sin(2 * t)], (t, 0, 2 * pi)), 7)
    # cos(6t) is both 2x² − 1 and ±T₃(√(1 − y²)), so its square is a polynomial in y.
    expected = (2 * x**2 - 1) ** 2 - (1 - y**2) * (1 - 4 * y**2) ** 2
    assert (result.generators, result.evidence) == ([sympy.expand(expected)], "exact")


def test_a_short_last_piece_of_a_curve_counts():
    corner = Rational(9999, 10000)
    (generator,) = cd.equations(cd.Parametric([t, abs(t - corner)], (t, 0, 1)), 2).generators
    assert generator == sympy.expand(10**8 * ((x - corner) ** 2 - y**2))


def test_points_that_only_interpolate():
    points = rational_points(60, 2)
    for source in (points * 10, [(a * p + q, b * q + p * p) for p, q in points]):
        result = cd.equations(source)
        assert result.generators == [] and result.complete_degree == 9


def test_a_large_finite_set_stops_at_the_budget():
    result = cd.equations(cd.Empirical(rational_points(400, 2)))
    assert result.hilbert_function[-1] == 210 and "higher max_degree" in result.notes[-1]


def test_lex_basis_of_points():
    few = cd.equations(cd.Empirical([(0, 0, 1), (1, 0, 1), (0, 1, 2), (1, 1, 2), (2, 1, 0)]))
    for order in ("lex", "grlex"):
        expected = sympy.groebner(few.generators, x, y, z, order=order, field=True).exprs
        assert set(few.groebner_basis(order)) == set(expected)
    points = rational_points(30, 3)
    heights = sympy.prod(z - height for height in {point[2] for point in points})
    assert cd.equations(cd.Empirical(points)).groebner_basis("lex")[-1] == heights.expand()


def test_a_shared_factor_is_written_once():
    (generator,) = cd.equations((circle_points(100) * [np.e, 1]).round(6), 2).generators
    assert generator.subs(x, 0) == y**2 - 1
    assert float(generator.coeff(x, 2)) == pytest.approx(np.e**-2, rel=1e-6)


def test_a_rare_class_in_a_long_table():
    rng = np.random.default_rng(0)
    for decimals in (16, 3):
        rows = np.column_stack([rng.normal(size=(30_000, 2)).round(decimals), np.zeros(30_000)])
        rows[::3000, 2] = 1
        assert cd.equations(rows, 2 if decimals == 3 else None).generators == [z**2 - z]


@pytest.mark.parametrize("seed", range(3))
def test_rounding_that_half_the_points_share_does_not_average_out(seed):
    along = np.random.default_rng(seed).uniform(-1, 1, (4000, 1))
    cross = along * np.tile(np.eye(2), (2000, 1)) + [0.123449, 0.654349]
    result = cd.equations(cross.round(4), 2)
    assert is_true_within_bars(result.generators[0], result.errors[0], (x, y), cross[:100])


@pytest.mark.parametrize(("top", "decimals"), [(7, 4), (10, 4), (30, 3), (7, 5)])
def test_an_arc_has_no_second_equation(top, decimals):
    found = []
    for seed in range(4):
        axes = (
            np.random.default_rng(seed).uniform(1, top, 400) if seed else np.linspace(1, top, 400)
        )
        found.append(cd.equations(np.c_[axes, axes**1.5].round(decimals)))
    assert all(V.generators in ([], [x**3 - y**2]) for V in found)
    assert all(V.hilbert_function == [1, 3, 6, 9][: V.complete_degree + 1] for V in found)
    assert decimals == 5 or any(V.generators for V in found)


@pytest.mark.parametrize("noise", [1e-4, "auto"])
@pytest.mark.parametrize("seed", range(6))
def test_strays_inside_a_figure_of_eight(seed, noise):
    random = np.random.default_rng(seed)
    angles = random.uniform(0, 2 * np.pi, 600)
    points = np.c_[np.sin(angles), np.sin(2 * angles)] + 1e-4 * random.normal(size=(600, 2))
    points[:30] = random.uniform(-1, 1, (30, 2))
    found = cd.equations(points, 4, noise, outliers=0.1)
    assert found.generators == [4 * x**4 - 4 * x**2 + y**2]
    assert set(found.outliers) <= set(range(30)) and len(found.outliers) >= 28


def test_a_rare_label_in_a_long_exact_table():
    random = np.random.default_rng(0)
    table = np.c_[random.integers(0, 1000, (20_000, 2)), random.random(20_000) < 0.002]
    found = cd.equations(table)
    assert found.generators == [z**2 - z] and found.complete_degree >= 5


@pytest.mark.parametrize("seed", range(3))
def test_a_space_curve_keeps_only_its_exact_quadrics(seed):
    u = np.random.default_rng(seed).uniform(1, 2, 400)
    found = cd.equations(np.c_[u, 1 / u, np.sqrt(u)].round(6), 2)
    assert {sympy.simplify(g.subs({x: t**2, y: t**-2, z: t})) for g in found.generators} <= {0}
    assert found.evidence == "undetermined"


@pytest.mark.parametrize("decimals", [3, 4, 5])
def test_a_short_smooth_arc_is_no_conic(decimals):
    u = np.linspace(1, 2, 400)
    for values in (u**1.5, np.exp(u - 1)):
        assert cd.equations(np.c_[u, values].round(decimals), 2).generators == []


def test_membership_of_many_floats_agrees_with_that_of_each_number():
    random = np.random.default_rng(0)
    points = circle_points(400) * (1 + 10 ** random.uniform(-17, -11, (400, 1)))
    circle = cd.equations(cd.Circle())
    at_once = circle.contains(points)
    as_objects = circle.contains([(0, 1), *points.tolist()])[1:]
    assert np.array_equal(at_once, as_objects) and 50 < at_once.sum() < 350
