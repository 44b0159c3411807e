from fractions import Fraction

import mpmath
import numpy as np
import pytest
import scipy.linalg
import sympy
from oracles import PRECISIONS, assert_agrees, circle_points, cloud_diagonal, exponents

import cdsym as cd
from cdsym import clouds

BOUNDS = [(-1, 1), (-1.5, 1.5)]


def sign_moments(degree, number=Fraction):
    return cd.Moments(
        {(a, b): number(Fraction(1 - (a + b) % 2, a + 1)) for a, b in exponents(2, 2 * degree)}
    )


@pytest.mark.parametrize(("degree", "number"), [(4, Fraction), (4, float), (8, float)])
def test_a_jump_is_recovered_without_overshoot(degree, number):
    x = np.linspace(-1, 1, 100)
    recovered = clouds.recover_function(sign_moments(degree, number), degree, BOUNDS)
    np.testing.assert_allclose(recovered(x), np.sign(x), atol=1e-5)


def test_a_piecewise_polynomial_from_points():
    x = np.linspace(-1, 1, 400)
    y = np.where(x < 0.3, x**2, -x)
    recovered = clouds.recover_function(np.column_stack([x, y]), 7, BOUNDS)
    away = np.abs(x - 0.3) > 0.05
    np.testing.assert_allclose(recovered(x[away][::5]), y[away][::5], atol=1e-3)


def test_the_minimiser_to_thirty_digits():
    # At degree 1 it is the regression line of μ + β·box: slope (1/3)/((1 + β)/3).
    x = sympy.Symbol("x")
    line = clouds.recover_function(cd.Interval().pushforward([x, x]), 1, BOUNDS, "1/100")
    assert_agrees(line("1/2", 30), "50/101", 30)
    assert line(0) == 0


def test_a_tie_goes_to_the_least_value():
    assert clouds.recover_function(sign_moments(4), 4, BOUNDS)(0) == pytest.approx(-1, abs=1e-5)


def doubling_map(count, seed):
    bits = np.random.default_rng(seed).integers(2, size=count + 49)
    return np.correlate(bits, 0.5 ** np.arange(1, 51))


def test_rotation_plus_doubling_map():
    y = np.exp(0.9j * np.arange(200_000)) + np.exp(2j * np.pi * doubling_map(200_000, 0))
    spectrum = clouds.koopman_spectrum(y, 200)
    np.testing.assert_allclose(spectrum.angles, [0.9], atol=1e-4)
    np.testing.assert_allclose([*spectrum.masses, spectrum.atom_mass(0.9)], 0.5, atol=0.01)
    np.testing.assert_allclose(spectrum.density([-2, -0.9, 0, 2, 3]), 0.5, atol=0.08)
    assert spectrum.mean_square == pytest.approx(2, rel=0.01)
    assert len(spectrum.plot().axes[0].get_lines()) == 2


def test_a_mixing_map_has_a_density_and_no_atom():
    # Its correlations are 2^−k, so the density is Poisson's kernel.
    spectrum = clouds.koopman_spectrum(doubling_map(200_000, 1) - 0.5, 100)
    angles = np.linspace(-3, 3, 7)
    assert not len(spectrum.angles)
    np.testing.assert_allclose(spectrum.density(angles), 3 / (5 - 4 * np.cos(angles)), rtol=0.1)


def test_a_short_trajectory_leaves_its_atoms_undetermined():
    assert clouds.koopman_spectrum(np.cos(np.arange(100))).evidence == "undetermined"
    assert clouds.koopman_spectrum(np.cos(np.arange(1000))).evidence == "estimated"


def test_atoms_at_zero_and_pi_and_a_light_one():
    k = np.arange(50_000)
    spectrum = clouds.koopman_spectrum(3 + 2 * (-1) ** k + 0.3 * np.exp(-2j * k))
    np.testing.assert_allclose(spectrum.angles, [-2, 0, np.pi], atol=1e-4)
    np.testing.assert_allclose(spectrum.masses, np.array([0.09, 9, 4]) / 13.09, rtol=0.03)


@pytest.mark.parametrize("precision", ["float", 30])
def test_zeta_against_its_definition(precision):
    y = [1, 2j, -1, 3 + 1j, 0, 2]
    with mpmath.workdps(50):
        m = [mpmath.fdot(y[k:], y[: 6 - k], conjugate=True) / 20 for k in range(3)]
        rows = [[m[j - k] if j >= k else mpmath.conj(m[k - j]) for k in range(3)] for j in range(3)]
        v = mpmath.matrix([mpmath.expj(k) for k in range(3)])
        zeta = 3 / (v.H * (mpmath.matrix(rows) + mpmath.eye(3)) ** -1 * v)[0].real - 1
        assert_agrees(clouds.koopman_spectrum(y, 2).density(1, precision), zeta, precision)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_an_added_atom_against_the_moment_matrix(precision):
    # p_10(2) is about 10¹⁰ times larger before the update, so the formula cancels that much.
    moments = [
        sympy.Rational(9 * (1 - k % 2), 10 * (k + 1)) + sympy.S(2) ** k / 10 for k in range(21)
    ]
    inverse = sympy.Matrix(11, 11, lambda i, j: moments[i + j]).inv()
    v, w = (sympy.Matrix([sympy.S(x) ** k for k in range(11)]) for x in ("2", "1/3"))
    updated = clouds.add_point_masses(cd.CDKernel(cd.Interval(), 10), 2, "1/9")
    assert_agrees(updated.diagonal(2, precision), v.dot(inverse * v), precision)
    assert_agrees(updated.christoffel("1/3", precision), 1 / w.dot(inverse * w), precision)
    assert_agrees(updated(2, "1/3", precision), v.dot(inverse * w), precision, scale=10)


@pytest.mark.parametrize("added", [0, 3])
def test_removing_and_adding_points_equals_a_refit(added):
    cloud = np.random.default_rng(0).normal(size=(64 + added, 2))
    kernel, changed = cd.CDKernel(cloud[:64], 3), np.vstack([cloud[:4], cloud[64:]])
    updated = clouds.add_point_masses(kernel, changed, [-1 / 64] * 4 + [1 / 64] * added)
    expected = cloud_diagonal(cloud[4:], 3, cloud)
    np.testing.assert_allclose(updated.diagonal(cloud), expected, rtol=1e-8)
    # The kernel reproduces the polynomial x·y against the changed cloud.
    products = updated(cloud[4:], (0.5, 0.3)) * cloud[4:].prod(axis=1)
    assert products.mean() == pytest.approx(0.15, rel=1e-8)


def test_more_atoms_than_polynomials_and_a_far_one():
    cloud = np.random.default_rng(2).normal(size=(100, 2))
    cloud[-1] = 300, -200
    updated = clouds.add_point_masses(cd.CDKernel(cloud[:50], 4), cloud[50:], 1 / 50)
    np.testing.assert_allclose(updated.diagonal(cloud), cloud_diagonal(cloud, 4, cloud), rtol=1e-8)


def test_atoms_on_and_off_a_circle():
    kernel = cd.CDKernel(cd.Circle(), 2)
    on = clouds.add_point_masses(kernel, (1, 0), 1, normalize=False)
    assert on.diagonal([(1, 0), (0, 0)]) == [sympy.Rational(5, 6), sympy.oo]
    assert on.christoffel((0, 0), 20) == 0
    assert clouds.add_point_masses(kernel, (0, 0), "1/3").diagonal((0, 0)) == 4


@pytest.mark.parametrize("mass", ["-1/4", "-1/2"])
def test_removing_too_much_is_refused(mass):
    with pytest.raises(cd.InputError, match="lower rank"):
        clouds.add_point_masses(cd.CDKernel([0, 1, 2, 5], 3), 5, mass)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_bounds_under_a_weight_are_its_values_at_the_gauss_nodes(precision):
    bounds = clouds.perturbation_bounds(
        cd.Interval(), cd.Interval().weighted("1 + x"), 2, precision
    )
    assert_agrees(bounds.upper, "1 + sqrt(3/5)", precision)
    assert_agrees(bounds.lower, "1 - sqrt(3/5)", precision)


def test_bounds_for_clouds_against_a_generalised_eigenproblem():
    cloud = np.random.default_rng(3).normal(size=(3000, 2))
    design = np.prod(cloud[:, None, :] ** np.array(exponents(2, 3)), axis=2)
    ratios = scipy.linalg.eigvalsh(design[:500].T @ design[:500] / 500, design.T @ design / 3000)
    bounds = clouds.perturbation_bounds(cloud, cloud[:500], 3)
    np.testing.assert_allclose([bounds.lower, bounds.upper], ratios[[0, -1]], rtol=1e-8)
    circle = circle_points(200)
    assert clouds.perturbation_bounds(circle, np.vstack([circle, (0, 0)]), 2).upper == np.inf


def test_bounds_hold_for_moved_points():
    random = np.random.default_rng(1)
    cloud, at = random.normal(size=(100, 2)), random.normal(size=(50, 2))
    moved = cloud + 0.01 * random.normal(size=cloud.shape)
    bounds = clouds.perturbation_bounds(cloud, moved, 3)
    ratios = cloud_diagonal(cloud, 3, at) / cloud_diagonal(moved, 3, at)
    assert 0.8 < bounds.lower <= ratios.min() < ratios.max() <= bounds.upper < 1.2


@pytest.mark.parametrize("precision", PRECISIONS)
def test_bounds_when_mass_leaves_the_variety(precision):
    assert clouds.perturbation_bounds(cd.Circle(), cd.Disk(), 2, precision).upper == sympy.oo
    assert clouds.perturbation_bounds(cd.Disk(), cd.Circle(), 2, precision).lower == 0


def test_the_area_of_a_disk_ignores_atoms():
    assert clouds.cloud_moments(cd.Disk(), 0, 12, 8)[0] == sympy.Rational(9, 10)
    mixed = cd.Mixture([(3, cd.Disk()), (1, cd.Empirical([(2, 0), (0, "1/2"), (-1, 1)]))])
    assert clouds.cloud_moments(mixed, 0, 40, 24, "float")[0, 0] == pytest.approx(25 / 26, abs=0.01)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_a_circle_is_filled(precision):
    # Its Hessenberg matrix is a shift, so a finite cutoff gives the moments of the disk exactly.
    moments = clouds.cloud_moments(cd.Circle(center=(1000, 2), radius=3), 1, 8, precision=precision)
    expected = 9 * np.array([[1, 1000 - 2j], [1000 + 2j, 1000**2 + 4 + 4.5]])
    np.testing.assert_allclose(np.array(moments.tolist(), dtype=complex), expected, rtol=1e-9)
    powers = (1000 + 2j) ** np.arange(2)
    b = clouds.exponential_transform(moments)
    np.testing.assert_allclose(b, 9 * np.outer(powers, powers.conj()), rtol=1e-9)


def test_a_cardioid_among_scattered_and_embedded_outliers():
    def image(w):
        return 100 + 5j + np.exp(0.7j) * (w + 0.4 * w**2)

    random = np.random.default_rng(0)
    scattered = image(0) + random.uniform(1.7, 4, 60) * np.exp(7j * random.random(60))
    dense = image(cd.Disk().sample(20_000, seed=0) @ [1, 1j])
    found = clouds.extract_cloud(np.hstack([scattered, np.full(500, image(0.3)), dense]))
    assert found.outliers.tolist() == list(range(60))
    assert found.embedded.tolist() == list(range(60, 560))
    assert found.area == pytest.approx(1.32 * np.pi, rel=0.02)
    assert complex(*found.centroid) == pytest.approx(image(0) + np.exp(0.7j) * 0.4 / 1.32, abs=0.02)
    rim = np.exp(1j * np.linspace(-2.5, 2.5, 30))
    assert found.contains(image(0.93 * rim)).all() and not found.contains(image(1.08 * rim)).any()


def test_a_long_ellipse():
    frame = np.array([[60, 80], [-0.8, 0.6]])
    found = clouds.extract_cloud(np.vstack([(0, 2), cd.Disk().sample(5000, seed=0)]) @ frame + 500)
    assert found.outliers.tolist() == [0] and found.area == pytest.approx(100 * np.pi, rel=0.02)
    rim = circle_points(30) @ frame
    assert found.contains(500 + 0.95 * rim).all() and not found.contains(500 + 1.05 * rim).any()


def test_points_on_a_segment_enclose_nothing():
    with pytest.raises(cd.UndecidedError, match="no area"):
        clouds.extract_cloud(np.linspace(0, 1 + 1j, 3000))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: clouds.recover_function(sign_moments(2), 3, BOUNDS), "is missing"),
        (lambda: clouds.recover_function(sign_moments(2), 2, BOUNDS[:1]), "one pair of bounds"),
        (lambda: clouds.recover_function(sign_moments(2), 2, BOUNDS)(2), "outside the bounds"),
        (lambda: clouds.recover_function(sign_moments(2), 2, [(-1, 1), (0, 1)]), "coordinate 2"),
        (lambda: clouds.recover_function([(0, 0), (1, 5)], 2, BOUNDS), "coordinate 2"),
        (lambda: clouds.exponential_transform([[1, 2], [3]]), "square matrix"),
        (lambda: clouds.koopman_spectrum([[1, 2], [3]]), "observations"),
        (lambda: clouds.koopman_spectrum(np.zeros(10)), "not all may be zero"),
        (lambda: clouds.koopman_spectrum(np.ones((10, 3))), "flat sequence"),
        (lambda: clouds.koopman_spectrum(np.ones(10), 10), "below the number"),
        (lambda: clouds.add_point_masses(cd.Disk(), (0, 0), 1), "must be a CDKernel"),
        (lambda: clouds.perturbation_bounds(cd.Disk(), cd.Interval(), 1), "wrong dimension"),
        (lambda: clouds.cloud_moments(cd.Disk(), 0, 10, 10), "cutoff"),
        (lambda: clouds.extract_cloud(circle_points(100)), "1,000 distinct points"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(cd.InputError, match=message):
        call()


@pytest.mark.parametrize("slope", ["0", "1e-45", "1e-25", "1/3"])
def test_bounds_in_digits_however_the_eigenvalues_cluster(slope):
    tilted = cd.Interval().weighted(f"1 + ({slope})*x")
    bounds = clouds.perturbation_bounds(cd.Interval(), tilted, 3, 40)
    node = sympy.sqrt((3 + 2 * sympy.sqrt(sympy.Rational(6, 5))) / 7)
    assert_agrees(bounds.upper, 1 + sympy.Rational(slope) * node, 40)
    assert_agrees(bounds.lower, 1 - sympy.Rational(slope) * node, 40)
