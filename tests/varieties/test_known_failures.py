"""Inputs on which the SVD of the Vandermonde matrix gives a silent wrong answer."""

import numpy as np
import pytest
import sympy
from equations_study import is_true_within_bars
from oracles import circle_points

import cdsym as cd

x, y, z = sympy.symbols("x y z")
CIRCLE = x**2 + y**2 - 1
pytestmark = pytest.mark.parametrize("seed", range(4))


def jitter(points, sigma, seed):
    return points + sigma * np.random.default_rng(seed + 100).normal(size=points.shape)


def arc(length, seed):
    angles = 0.7 + np.random.default_rng(seed).uniform(0, length, 500)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def nullities(result):
    dim = len(result.variables)
    return [sympy.binomial(n + dim, dim) - rank for n, rank in enumerate(result.hilbert_function)]


def distance_from_circle(generator):
    scaled = sympy.Poly(generator / generator.coeff(x, 2) - CIRCLE, x, y)
    return max(abs(c) for c in scaled.coeffs())


def test_circle_far_from_the_origin(seed):
    result = cd.equations(circle_points(500, seed) + np.array([1000, 2000]), 4)
    assert result.generators == [sympy.expand((x - 1000) ** 2 + (y - 2000) ** 2 - 1)]
    assert nullities(result)[4] == 6


def test_circle_printed_to_six_decimals(seed):
    result = cd.equations(circle_points(500, seed).round(6), 6)
    assert (result.generators, nullities(result)[6], result.evidence) == ([CIRCLE], 15, "estimated")
    assert result.noise == pytest.approx([1e-6 / 12**0.5] * 2, rel=0.3)
    assert 3e-7 < result.distance < 1e-6


def test_noisy_circle(seed):
    result = cd.equations(jitter(circle_points(500, seed), 1e-3, seed), 6, noise=1e-3)
    assert (result.generators, nullities(result)[2::2]) == ([CIRCLE], [1, 6, 15])


def test_noisy_twisted_cubic(seed):
    t = np.random.default_rng(seed).uniform(-1, 1, 500)
    result = cd.equations(jitter(np.column_stack([t, t**2, t**3]), 1e-4, seed), 4, noise=1e-4)
    assert set(result.generators) == {x**2 - y, x * y - z, x * z - y**2}
    assert nullities(result)[2:] == [3, 10, 22]


def test_exact_arc_of_a_milliradian(seed):
    result = cd.equations(arc(1e-3, seed), 2)
    assert nullities(result) == [0, 0, 1]


def test_short_arc_at_six_decimals(seed):
    result = cd.equations(arc(0.1, seed).round(6), 2)
    ((generator,), (bars,)) = result.generators, result.errors
    assert result.distance < 2e-6
    assert is_true_within_bars(generator, bars, (x, y), circle_points(100))
    (generator,) = cd.equations(arc(0.2, seed).round(6), 2).generators
    assert distance_from_circle(generator) < 0.1


def test_arc_too_short_for_its_noise(seed):
    result = cd.equations(jitter(arc(0.1, seed), 1e-3, seed), 2, noise=1e-3)
    assert (result.generators, result.evidence) == ([], "undetermined")
    assert "would settle it" in result.notes[-1]


def test_badly_scaled_columns(seed):
    (generator,) = cd.equations(circle_points(500, seed) * [1e-6, 1e6], 3).generators
    assert generator == 10**24 * x**2 + y**2 - 10**12


def test_few_points_many_times(seed):
    points = np.repeat(np.random.default_rng(seed).normal(size=(8, 2)), 60, axis=0)
    result = cd.equations(points, 3)
    assert (result.generators, result.complete_degree, result.evidence) == ([], 2, "undetermined")
    assert "8 distinct points" in result.notes[-1]
    assert cd.equations(points).evidence == "estimated"


@pytest.mark.parametrize("count", [5, 50])
@pytest.mark.parametrize("reach", [1.5, 30])
def test_scattered_points(seed, count, reach):
    points = jitter(circle_points(500, seed), 1e-4, seed)
    points[:count] = np.random.default_rng(seed).uniform(-reach, reach, (count, 2))
    result = cd.equations(points, 3, noise=1e-4, outliers=0.1)
    assert result.generators == [CIRCLE]
    assert result.outliers == np.flatnonzero(abs(np.hypot(*points.T) - 1) > 8e-4).tolist()
    assert cd.equations(points, 3, noise=1e-4).generators == []


def test_full_dimensional_clouds(seed):
    random = np.random.default_rng(seed)
    draw = [
        lambda: random.uniform(size=(3000, 2)),
        lambda: random.dirichlet([1, 1, 1], 3000)[:, :2],
        lambda: random.lognormal(size=(3000, 2)),
        lambda: random.lognormal(size=(3000, 2)),
    ][seed]
    result = cd.equations(draw(), 20)
    assert (result.generators, result.hilbert_function[20]) == ([], 231)


def test_circle_and_parabola(seed):
    t = np.random.default_rng(seed).uniform(-1.5, 1.5, 250)
    result = cd.equations(np.vstack([circle_points(250, seed), np.column_stack([t, t * t])]), 5)
    assert set(result.factors()) == {CIRCLE, x**2 - y}


def test_irrational_coefficients(seed):
    golden = (1 + sympy.sqrt(5)) / 2
    for constant in (sympy.sqrt(2), golden, sympy.cbrt(2)):
        points = circle_points(500, seed) * [1, float(constant) ** -0.5]
        (generator,) = cd.equations(points, 2).generators
        ratio = generator / generator.coeff(x, 2)
        assert not generator.has(sympy.Float)
        assert sympy.simplify(ratio - (x**2 + constant * y**2 - 1)) == 0


def test_a_constant_needs_digits_to_spare(seed):
    for radius in np.random.default_rng(seed).uniform(1, 2, 6):
        for digits in (3, 6):
            result = cd.equations((circle_points(500, seed) * radius).round(digits), 2)
            constant = (result.generators[0] - x**2 - y**2).evalf()
            assert result.generators[0].has(sympy.Float)
            assert abs(constant + radius**2) <= result.largest_error_bars()[0] < 10.0**-digits


def test_exponential_at_four_decimals_cannot_be_told_from_a_conic(seed):
    t = np.random.default_rng(seed).uniform(0, 1, 500)
    points = np.column_stack([t, np.exp(t)]).round(4)
    result = cd.equations(points, 2)
    assert result.evidence in ("estimated", "undetermined")
    assert all(generator.has(sympy.Float) for generator in result.generators)
    assert not result.generators or result.distance < 2e-4
    assert cd.equations(np.column_stack([t, np.exp(t)]).round(7), 2).generators == []


def test_heavy_noise_is_corrected(seed):
    radius = 1.2345
    result = cd.equations(jitter(radius * circle_points(100_000, seed), 0.1, seed), 2, "auto")
    (generator,) = result.generators
    assert result.noise == pytest.approx([0.1, 0.1], rel=0.02)
    # Without the correction the constant is off by 2σ² = 0.02.
    assert abs(generator.subs({x: 0, y: 0}) / generator.coeff(x, 2) + radius**2) < 0.005
