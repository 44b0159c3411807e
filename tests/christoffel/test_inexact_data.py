"""Floats and mpmath numbers: ranks at their tolerance, and accuracy where the recipe fails."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from oracles import circle_points, cloud_diagonal, rotated_t

import cdsym as cd

RANDOM = np.random.default_rng(1)
HARD_CLOUDS = {
    "rotated T": (rotated_t(600), 14),
    "far from the origin": (rotated_t(300) + np.array([1e9, -1e7]), 6),
    "thin": (RANDOM.normal(size=(200, 2)) @ np.array([[1, 1], [0, 1e-10]]), 5),
    "badly scaled": (RANDOM.normal(size=(200, 2)) * [1e-120, 1e120], 5),
    "heavy tails": (RANDOM.standard_cauchy((300, 2)), 8),
    "nearly a circle": (circle_points(200) + 1e-11 * RANDOM.normal(size=(200, 2)), 4),
    "two tight clusters": (np.arange(40)[:, None] % 2 + 1e-9 * RANDOM.normal(size=(40, 1)), 7),
    "equispaced": (np.linspace(0, 1, 70)[:, None], 69),
}


@pytest.mark.parametrize("name", HARD_CLOUDS)
def test_float_accuracy(name):
    points, degree = HARD_CLOUDS[name]
    extreme = points[np.argsort(np.abs(points).sum(axis=1))[-3:]]
    queries = np.vstack([points[:5], extreme, (points[:5] + points[5:10]) / 2])
    kernel = cd.CDKernel(points, degree)
    assert kernel.diagonal(queries) == pytest.approx(cloud_diagonal(points, degree, queries), 1e-8)
    assert kernel.diagonal(points).mean() == pytest.approx(kernel.rank, 1e-8)


@pytest.mark.parametrize("precision", ["float", 30])
@pytest.mark.parametrize("shift", [0, 1000, 1e8])
def test_float_points_on_a_circle(shift, precision):
    points = circle_points(100) + shift
    kernel = cd.CDKernel(points, 4, precision)
    assert kernel.hilbert_function == [1, 3, 5, 7, 9]
    assert float(sum(kernel.diagonal(points))) == pytest.approx(900, 1e-8)
    assert kernel.contains((shift + 0.6, shift + 0.8))
    assert kernel.christoffel((shift + 0.6, shift + 0.8 + 1e-12 * (1 + shift))) == 0


def test_exact_precision_takes_binary_values():
    points = circle_points(8)
    assert cd.CDKernel(points, 2, "exact").rank == 6
    assert cd.CDKernel(cd.Circle(), 2).diagonal((0.6, 0.8)) == pytest.approx(5)
    assert cd.CDKernel(cd.Circle(), 2, "exact").diagonal((0.6, 0.8)) is sympy.oo
    assert (
        cd.CDKernel(cd.Circle(), 2, 30).diagonal(("0.6", "0.8000000000000000000001")) == mpmath.inf
    )


@pytest.mark.parametrize("seed", range(5))
def test_rank_of_few_points_on_a_sphere(seed):
    ranks = [cd.CDKernel(cd.Sphere().sample(n, seed), 2).rank for n in (8, 9, 10, 20)]
    assert ranks == [8, 9, 9, 9]


def test_repeated_points_and_zero_weights():
    points = np.repeat(np.random.default_rng(0).normal(size=(8, 2)), 60, axis=0)
    kernel = cd.CDKernel(points, 5)
    assert kernel.rank == 8
    assert kernel.christoffel(points[::60]) == pytest.approx(np.full(8, 1 / 8))
    assert kernel.christoffel((0.1, 0.2)) == 0
    assert cd.CDKernel(cd.Empirical([0.0, 1.0, 2.0], [1, 0, 1]), 4).rank == 2
    assert cd.CDKernel(cd.Empirical([0.0, 1.0, 2.0], [1, 1e-60, 1]), 4).rank == 3


def test_constant_and_repeated_columns():
    t = np.random.default_rng(0).normal(size=50)
    points = np.column_stack([0 * t, t, 0 * t + 0.1, 3 * t])
    expected = cloud_diagonal(t[:, None], 3, t[:, None])
    for precision in ("float", 20):
        values = cd.CDKernel(points, 3, precision).diagonal(points)
        assert np.array(values, dtype=float) == pytest.approx(expected, 1e-8)


def test_noise_sets_the_tolerance():
    points = circle_points(300) + 1e-4 * np.random.default_rng(0).normal(size=(300, 2))
    assert cd.CDKernel(points, 3).rank == 10
    kernel = cd.CDKernel(points, 3, noise=1e-4)
    assert (kernel.rank, kernel.evidence) == (7, "estimated")
    assert kernel.contains(points).all() and not kernel.contains((1.01, 0))
    assert cd.CDKernel(points, 3, noise=1e-6).rank == 10


def test_mpmath_points_keep_their_digits():
    with mpmath.workdps(60):
        on = [(mpmath.cos(k), mpmath.sin(k)) for k in range(20)]
        near = [(a + mpmath.mpf(10) ** -40 * (k % 3), b) for k, (a, b) in enumerate(on)]
    assert cd.CDKernel(on, 3).rank == 7
    assert cd.CDKernel(near, 3).rank == 10
    assert cd.CDKernel(on, 3).contains([on[0], near[1]]).tolist() == [True, False]


def test_float_moments():
    exact = cd.moment_matrix(cd.Circle(radius="7/3"), 6)
    moments = {e: float(m) for e, m in zip(exact.exponents, exact.matrix[0, :], strict=True)}
    kernel = cd.CDKernel(cd.Moments(moments), 3)
    assert kernel.hilbert_function == [1, 3, 5, 7]
    assert kernel.diagonal([(7 / 3, 0.0), (1.0, 1.0)]) == pytest.approx([7, np.inf])
    with pytest.raises(cd.UndecidedError, match="too imprecise"):
        cd.CDKernel(cd.Moments([1 / (k + 1) for k in range(41)]), 20)


def test_a_rotated_copy_of_a_circle_is_the_same_circle():
    x, y = cd.Circle().variables
    turned = cd.Circle().pushforward([0.6 * x - 0.8 * y, 0.8 * x + 0.6 * y])
    assert cd.CDKernel(cd.Mixture([(1, cd.Circle()), (1, turned)]), 3).rank == 7


def test_exact_points_far_from_the_origin():
    points = [10**15 + Fraction(k, 7) for k in range(9)]
    expected = cloud_diagonal([[p] for p in points], 3, [[p] for p in points])
    assert cd.CDKernel(points, 3, "float").diagonal(points) == pytest.approx(expected, 1e-8)
    far = cd.Interval(10**15, 10**15 + 1)
    assert cd.CDKernel(far, 2, "float").diagonal(10**15 + Fraction(2, 3)) == pytest.approx(17 / 9)


@pytest.mark.parametrize("measure", [cd.Interval(), cd.Empirical(np.linspace(-1, 1, 30))])
def test_overflow_is_not_a_point_off_the_variety(measure):
    kernel = cd.CDKernel(measure, 20)
    for evaluate in (kernel.diagonal, kernel.christoffel):
        with pytest.raises(cd.FloatRangeError, match="precision="):
            evaluate(1e20)
    assert 800 < mpmath.log10(kernel.diagonal(1e20, precision=15)) < 830


def test_a_precise_point_at_the_mean_lies_on_its_line():
    with mpmath.workdps(200):
        points = [(mpmath.mpf(k), k * mpmath.sqrt(2)) for k in range(9)]
    values = cd.CDKernel(points, 1, "float").diagonal(points)
    assert values == pytest.approx([1 + (k - 4) ** 2 * 3 / 20 for k in range(9)])
