import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from oracles import PRECISIONS, assert_agrees, circle_points, cloud_diagonal, exponents, shared_file

import cdsym as cd
from cdsym import clouds

LINE = [0, 1, 2, 5]


@pytest.mark.parametrize("precision", PRECISIONS)
def test_four_points_by_hand(precision):
    # The mean is 2 and the variance 7/2; without the 5 they are 1 and 2/3.
    assert_agrees(clouds.mahalanobis(LINE, 5, precision), "3/sqrt(7/2)", precision)
    assert clouds.mahalanobis(LINE, 2, precision) == 0
    assert_agrees(clouds.leverage(LINE, 1, precision)[3], "25/28", precision)
    assert_agrees(clouds.leave_one_out(LINE, 1, precision)[3], 25, precision)
    assert_agrees(clouds.leave_one_out(LINE, 1, precision)[0], "45/13", precision)
    assert_agrees(clouds.predictive_variance(LINE, 1, 3, 2, precision), "9/14", precision)
    fit = clouds.least_squares(LINE, [1, 2, 2, 7], 1, precision)
    assert_agrees(fit.coefficients[1], "17/14", precision)
    assert_agrees(fit.residual_sum_of_squares, "19/14", precision)
    assert_agrees(fit(3), "59/14", precision)
    assert_agrees(fit.variance(3), "(19/28) * (9/28)", precision)


@pytest.mark.parametrize(("width", "shift"), [(1, 0), (1e-4, 0), (1e-4, 1e9), (1e-10, 0)])
def test_mahalanobis_on_a_thin_cloud(width, shift):
    cloud = np.random.default_rng(0).normal(size=(200, 2)) @ [[1, 1], [0, width]] + shift
    at = np.vstack([cloud[:5], cloud.mean(axis=0)])
    rows, targets = (sympy.Matrix(a).applyfunc(sympy.Rational) for a in (cloud, at))
    mean = sympy.ones(1, 200) * rows / 200
    inverse = (rows.T * rows / 200 - mean.T * mean).inv()
    squares = [((targets[i, :] - mean) * inverse).dot(targets[i, :] - mean) for i in range(6)]
    expected = np.sqrt(np.array(squares, dtype=float))
    np.testing.assert_allclose(clouds.mahalanobis(cloud, at), expected, rtol=1e-8)


@pytest.mark.parametrize("precision", ["float", 20])
def test_mahalanobis_with_constant_and_repeated_columns(precision):
    x = np.random.default_rng(1).normal(size=50)
    cloud = np.column_stack([np.full(50, 0.1), x, 3 * x + 1])
    found = np.array(clouds.mahalanobis(cloud, precision=precision), dtype=float)
    np.testing.assert_allclose(found, abs(x - x.mean()) / x.std(), rtol=1e-8)
    assert clouds.mahalanobis(cloud, (0.2, 0, 1), precision) == np.inf
    assert list(clouds.mahalanobis(np.ones((3, 2)), [(1, 1), (1, 2)], precision)) == [0, np.inf]


def test_leave_one_out_against_refits():
    cloud = np.random.default_rng(2).normal(size=(30, 2))
    cloud[0] = 500, 700  # Its leverage is 1 to ten digits.
    expected = [cloud_diagonal(np.delete(cloud, i, 0), 2, cloud[[i]])[0] for i in range(30)]
    np.testing.assert_allclose(clouds.leave_one_out(cloud, 2), expected, rtol=1e-8)


def test_a_point_off_the_variety_of_the_others_scores_infinity():
    scores = clouds.leave_one_out(np.vstack([circle_points(30), [(0.2, 0.1)]]), 2)
    assert np.isinf(scores).tolist() == [False] * 30 + [True]
    assert clouds.leave_one_out(LINE, 3) == [sympy.oo] * 4


@pytest.mark.parametrize("as_floats", [False, True])
def test_filip_to_twelve_digits(as_floats):
    lines = shared_file("data/nist_filip.csv").read_text().split()[1:]
    y, x = zip(*(line.split(",") for line in lines), strict=True)
    with mpmath.workdps(80):
        design = mpmath.matrix([[mpmath.mpf(v) ** k for k in range(11)] for v in x])
        expected = np.array(mpmath.qr_solve(design, mpmath.matrix(y))[0], dtype=float)
    data = (np.array(x, float), np.array(y, float)) if as_floats else (x, y)
    fit = clouds.least_squares(*data, 10, "float")
    np.testing.assert_allclose(fit.coefficients, expected.ravel(), rtol=1e-12)
    assert fit.residual_sum_of_squares == pytest.approx(7.95851382172941e-4, rel=1e-12, abs=0)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_an_exact_fit_has_no_residual(precision):
    fit = clouds.least_squares(range(21), [1 + x**2 + x**5 for x in range(21)], 6, precision)
    assert list(fit.coefficients) == [1, 0, 1, 0, 0, 1, 0]
    assert fit.residual_sum_of_squares == 0


def test_a_large_fit_against_lapack():
    random = np.random.default_rng(3)
    cloud = random.uniform(1, 3, (20_000, 2))
    values = np.sin(cloud.sum(axis=1)) + 0.1 * random.normal(size=20_000)
    fit = clouds.least_squares(cloud, values, 3)
    design = np.prod(cloud[:, None, :] ** np.array(fit.exponents), axis=2)
    expected, (residual,), *_ = np.linalg.lstsq(design, values)
    np.testing.assert_allclose(fit.coefficients, expected, atol=1e-9)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(fit))(cloud), design @ expected, atol=1e-9)
    assert fit.residual_sum_of_squares == pytest.approx(residual, rel=1e-9)


def test_a_fit_on_a_circle_predicts_only_there():
    cloud = circle_points(40)
    fit = clouds.least_squares(cloud, cloud[:, 1] ** 2, 2)
    assert (fit.rank, fit((0.6, 0.8))) == (5, pytest.approx(0.64))
    with pytest.raises(cd.InputError, match="off the variety"):
        fit((0, 0))


@pytest.mark.parametrize("shape", ["sphere", "binary"])
def test_a_large_fit_on_a_variety_against_lapack(shape):
    random = np.random.default_rng(6)
    cloud, values = cd.Sphere().sample(3000, seed=0), random.normal(size=3000)
    if shape == "binary":
        cloud[:, 1], cloud[:, 2] = cloud[:, 1] > 0, 5
    fit = clouds.least_squares(cloud, values, 3)
    design = np.prod(cloud[:, None, :] ** np.array(fit.exponents), axis=2)
    expected = design @ np.linalg.lstsq(design, values, rcond=1e-10)[0]
    np.testing.assert_allclose([fit(cloud), design @ fit.coefficients], [expected] * 2, atol=1e-9)
    assert fit.residual_sum_of_squares == pytest.approx(((expected - values) ** 2).sum(), rel=1e-9)


def test_predictive_variance_by_simulation():
    x = np.linspace(0, 1, 15)
    noise = 3 * np.random.default_rng(4).normal(size=(15, 40_000))
    simulated = np.polyval(np.polyfit(x, noise, 3), 1.2).var()
    assert clouds.predictive_variance(x, 3, 1.2, 9) == pytest.approx(simulated, rel=0.03)


def test_the_concentration_bound_holds_and_uses_the_peak():
    bound = clouds.concentration_bound(cd.Interval(), 4, 2000)
    assert bound.peak == pytest.approx(25)
    assert bound.relative_error == pytest.approx(np.sqrt(16 * 25 * np.log(100) / 6000))
    draws = np.random.default_rng(5).uniform(-1, 1, (100, 2000))
    basis = np.polynomial.legendre.legvander(draws, 4) * np.sqrt([1, 3, 5, 7, 9])
    spectra = np.linalg.eigvalsh(basis.transpose(0, 2, 1) @ basis / 2000)
    assert np.quantile(np.abs(spectra - 1).max(axis=1), 0.95) < bound.relative_error
    peaks = [(cd.Box([(-1, 1)] * 2), 2, 26), (cd.Simplex(2), 4, 225), (cd.Disk(), 20, 3311)]
    for measure, degree, peak in [*peaks, (cd.Sphere(), 3, 16)]:
        assert clouds.concentration_bound(measure, degree, 10).peak == pytest.approx(peak)


def test_degrees_from_the_sample_size():
    assert [clouds.choose_degree(n, 1) for n in (1, 999, 1000, 10**9)] == [1, 9, 10, 40]
    # 16 (n + 1)² log(20 (n + 1)) / (3 · 10⁵) is 0.034 at n = 10 and 0.042 at n = 11.
    assert clouds.largest_degree(cd.Interval(), 0.2, 10**5) == 10


def test_the_support_estimate_converges_and_the_mean_level_does_not():
    radii = np.linspace(0, 1.5, 1501)
    rays = np.exp(1j * np.arange(8))[:, None] * radii
    grid = np.column_stack([rays.real.ravel(), rays.imag.ravel()])
    errors = []
    for count in (300, 30_000):
        support = clouds.estimate_support(cd.Disk().sample(count, seed=0))
        wrong = support.contains(grid).reshape(8, -1) != (radii <= 1)
        errors.append(np.abs(radii - 1)[wrong.any(axis=0)].max())
    assert errors[1] < 0.01 and errors[1] < errors[0] / 4
    assert support.kernel.diagonal((0.95, 0.0)) > support.rank


def test_the_support_keeps_a_hole():
    support = clouds.estimate_support(clouds.shape("ring", 5000, seed=0))
    assert support.contains([(0.6, 0), (0.85, 0), (1.1, 0)]).tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("domain", "weight", "point", "expected"),
    [
        (cd.Interval(0, 2), "1 + x", 0.5, 1.5 / 4),
        (cd.Box([(-1, 1), (0, 3)]), "1 + x/2", (0.5, 1.0), 1.25 / 6),
        (cd.Disk(radius=2), "1 + x/4", (1.0, 0.0), 1.25 / (4 * np.pi)),
        (cd.Simplex(2), "1 + x", (0.25, 0.25), 1.25 * 1.5),
        (cd.Polygon([(-1, 0), (1, 0), (1, 2), (0, 1), (-1, 2)]), "2 + x", (0.5, 0.5), 1.25 / 3),
        (cd.Sphere(), "1 + z/2", (0.6, 0, 0.8), 1.4 / (4 * np.pi)),
        (cd.Torus(), "1 + z/2", (2.6, 0, 0.8), 1.4 / (8 * np.pi**2)),
        (cd.FlatTorus(), "1 + x1/2", (0.6, 0.8, 1, 0), 1.3 / (4 * np.pi**2)),
    ],
)
def test_densities_of_samples(domain, weight, point, expected):
    cloud = domain.weighted(weight).sample(30_000, seed=0)
    assert clouds.density(cloud, point, domain, 5) == pytest.approx(expected, rel=0.1)
    assert clouds.density(cloud[:500], np.add(point, 9), domain, 2) == 0


@pytest.mark.parametrize("precision", PRECISIONS)
def test_densities_by_hand(precision):
    # z has mean 1/6 and variance 11/36, so p_1 is 36/11 at the pole, against 4.
    tilted = cd.Sphere().weighted("1 + z/2")
    value = clouds.density(tilted, (0, 0, 1), cd.Sphere(), 1, precision)
    assert_agrees(value, "11/(36*pi)", precision)
    # Over [0, 1] the Legendre polynomials have the means 1, 1/2 and 0.
    value = clouds.local_density(cd.Interval(), "1/2", 1, 2, precision)
    assert_agrees(value, 1 / (1 + Fraction(3, 4)), precision)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_smoothing_on_a_circle_is_fejers(precision):
    # (1 + 2 cos θ + 2 cos 2θ)²/5 at cos θ = 3/5, over the length of the circle.
    value = clouds.smoothed_density([(1, 0)], ("3/5", "4/5"), cd.Circle(), 2, precision)
    assert_agrees(value, "(1 + 6/5 - 14/25)**2 / (10*pi)", precision)


def test_smoothing_converges_where_the_domain_is_partly_empty():
    cloud = np.linspace(0, 1, 2000)
    coarse, fine = (clouds.smoothed_density(cloud, [-0.5, 0.5], cd.Interval(), n) for n in (5, 40))
    assert np.abs(fine - [0, 1]).max() < 0.03 < np.abs(coarse - [0, 1]).max()


def test_smoothed_earthquakes_have_mass_one():
    def on_sphere(z, angle):
        return np.column_stack(
            [np.sqrt(1 - z**2) * np.cos(angle), np.sqrt(1 - z**2) * np.sin(angle), z]
        )

    table = np.radians(np.loadtxt(shared_file("data/quakes_latlon.csv"), delimiter=",", skiprows=1))
    heights, weights = np.polynomial.legendre.leggauss(12)
    grid = on_sphere(np.repeat(heights, 24), np.tile(np.arange(24) * np.pi / 12, 12))
    values = clouds.smoothed_density(on_sphere(np.sin(table[:, 0]), table[:, 1]), grid, cd.Sphere())
    assert values.min() > 0 and values @ np.repeat(weights, 24) * np.pi / 12 == pytest.approx(1)


@pytest.mark.parametrize("width", [1, 1e-10])
def test_the_local_density_against_rational_moments(width):
    cloud = np.random.default_rng(7).normal(size=(30, 2)) @ [[1, 1], [0, width]]
    rows, powers = sympy.Matrix(cloud).applyfunc(sympy.Rational), exponents(2, 3)
    design = sympy.Matrix([[x**a * y**b for a, b in powers] for x, y in rows.tolist()])

    def mean(middle, k):
        return ((middle + sympy.S.Half) ** (k + 1) - (middle - sympy.S.Half) ** (k + 1)) / (k + 1)

    means = sympy.Matrix([mean(rows[0, 0], a) * mean(rows[0, 1], b) for a, b in powers])
    solved = (design.T * design / 30).to_DM().lu_solve(means.to_DM()).to_Matrix()
    found = clouds.local_density(cloud, cloud[0], 1, 3)
    assert found == pytest.approx(float(1 / means.dot(solved)), rel=1e-8, abs=0)


def test_the_local_density_needs_no_domain():
    cloud = cd.Disk().sample(20_000, seed=0)
    inner, outer = clouds.local_density(cloud, [(0, 0), (2, 0)], 1, degree=12)
    assert inner == pytest.approx(1 / np.pi, rel=0.25) and outer < 1e-6


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: clouds.least_squares(LINE, [1, 2], 1), "4 points but 2 values"),
        (lambda: clouds.least_squares(LINE, LINE, 3).variance(0), "interpolates"),
        (lambda: clouds.leverage(cd.Disk(), 2), "points of equal weight"),
        (lambda: clouds.leave_one_out([1], 1), "at least 2"),
        (lambda: clouds.predictive_variance(LINE, 1, 0, -1), "noise variance"),
        (lambda: clouds.concentration_bound(cd.Normal(), 2, 100), "bounded support"),
        (lambda: clouds.concentration_bound(cd.Disk(), 2), "sample size"),
        (lambda: clouds.estimate_support(cd.Disk()), "give a degree"),
        (lambda: clouds.density(LINE, 0, cd.Interval()), "point 2 lies outside"),
        (lambda: clouds.density(LINE, 0, cd.Normal()), "uniform measure"),
        (lambda: clouds.density(LINE, 0, cd.Interval(0, 5), 4), "no density"),
        (lambda: clouds.local_density(circle_points(50), (0, 0), 1, 2), "no density"),
        (lambda: clouds.shape("Q"), "no shape"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(cd.InputError, match=message):
        call()


@pytest.mark.parametrize(("kind", "shift"), [(np.float32, 1e4), (np.float64, 1e12)])
def test_mahalanobis_takes_no_rounding_for_a_dimension(kind, shift):
    t = np.random.default_rng(4).normal(size=2000)
    cloud = (np.column_stack([t, t / 3]) + shift).astype(kind)
    distances = clouds.mahalanobis(cloud)
    assert (distances**2).mean() == pytest.approx(1)
    assert cloud.flags.writeable
