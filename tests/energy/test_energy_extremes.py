"""Extreme scales, far domains, degenerate input, and evidence that must not be claimed."""

import numpy as np
import pytest
import sympy
from scipy.integrate import quad
from scipy.spatial.distance import cdist
from scipy.special import i0

import cdsym as cd
from cdsym.energy import design, kernels, parzen_limit, questions

UNIT, SQUARE = cd.Interval(0, 1), cd.Box([(0, 1), (0, 1)])
LINE = np.random.default_rng(0).random(120)
FOUR_ATOMS = 0.377900229741428466878


def close(value):
    return pytest.approx(value, rel=1e-8, abs=0)


def bracket(kernel_of_floats, grid):
    """[2 min P − E, E] around the minimum on an interval, from plain sums over a finer grid."""
    found = cd.minimum_energy(kernels.Gram(kernel_of_floats(grid[:, None], grid)))
    atoms, fine = grid[found.indices], np.linspace(grid[0], grid[-1], 20 * len(grid))
    least = (kernel_of_floats(fine[:, None], atoms) @ found.weights).min()
    return 2 * least - found.energy, found.energy


ROUGH = [
    (
        kernels.Exponential(1) + kernels.Brownian(),
        lambda x, y: np.exp(-abs(x - y)) + np.minimum(x, y),
        1e-3,
    ),
    (
        kernels.Triangular("2/5") + kernels.Exponential(1),
        lambda x, y: np.maximum(0, 1 - 2.5 * abs(x - y)) + np.exp(-abs(x - y)),
        1e-6,
    ),
    (kernels.Formula("exp(-8*t^(3/2))"), lambda x, y: np.exp(-8 * abs(x - y) ** 1.5), 1e-6),
]


@pytest.mark.parametrize(("kernel", "plain", "width"), ROUGH, ids=["mixed", "knot", "power"])
def test_rough_kernels_get_a_rigorous_interval_on_a_line(kernel, plain, width):
    found = cd.minimum_energy(kernel, cd.Interval(1, 2))
    lower, upper = bracket(plain, np.linspace(1, 2, 501))
    assert found.rigorous and found.evidence == "undetermined" and found.gap < width
    assert found.lower <= upper and lower <= found.upper
    points = found.points
    assert found.weights @ plain(points[:, None], points) @ found.weights == close(found.energy)


@pytest.mark.parametrize(("start", "unit"), [(10**20, "1"), (0, "1e-200"), (0, "1e30")])
def test_the_optimum_moves_and_scales_with_its_interval(start, unit):
    length = sympy.Rational(unit)
    found = cd.minimum_energy(kernels.Gaussian(length / 3), cd.Interval(start, start + length))
    assert (found.evidence, len(found.weights)) == ("certified", 4)
    assert found.lower <= FOUR_ATOMS <= found.upper


def test_a_tiny_kernel_earns_no_digits_by_being_tiny():
    found = cd.minimum_energy("1e-30" * kernels.Gaussian("1/3"), UNIT)
    assert found.gap < 1e-9 * found.energy and found.energy == close(1e-30 * FOUR_ATOMS)
    signed = cd.minimum_energy("1e-30" * kernels.Formula("exp(-t^1.5)"), UNIT, signed=True)
    assert signed.evidence == "undetermined"
    assert cd.minimum_energy(kernels.Formula("0"), [0.0, 1.0]).energy == 0


def test_matern_is_certified_on_a_disk_and_a_sphere():
    def mean(r, weight):
        def profile(angle):
            z = 3 * np.sqrt(1 + r * r - 2 * r * np.cos(angle))
            return (1 + z + z * z / 3) * np.exp(-z) * weight(angle)

        return quad(profile, 0, np.pi)[0] / quad(weight, 0, np.pi)[0]

    kernel = kernels.Matern52("1/3")
    disk, sphere = (cd.minimum_energy(kernel, domain) for domain in (cd.Disk(), cd.Sphere()))
    on_circle = [mean(r, np.ones_like) for r in np.linspace(0, 1, 21)]
    assert disk.evidence == sphere.evidence == "certified"
    assert disk.lower <= on_circle[-1] and 2 * min(on_circle) - on_circle[-1] <= disk.upper
    assert disk.energy == close(kernel.energy(disk.measure))
    assert sphere.energy == close(mean(1, np.sin))
    periodic = cd.minimum_energy(kernels.Periodic(), UNIT)
    assert (periodic.evidence, periodic.energy) == ("certified", close(i0(1) / np.e))


def test_powers_near_their_limits_and_behind_a_knot():
    assert cd.minimum_energy(kernels.Riesz("0.9999999999"), UNIT).energy == close(2e10)
    clipped = cd.minimum_energy("max(0, 1 - sqrt(t))", UNIT)
    assert (clipped.evidence, clipped.energy) == ("certified", close(0.4009298826322039))
    tensor = kernels.Tensor(kernels.Riesz("1/2"), kernels.Exponential(1))
    assert cd.minimum_energy(tensor, SQUARE).energy == close(2.6220575542921198 * 2 / 3)


def test_what_is_not_proved_is_not_certified():
    radius = sympy.Symbol("R", positive=True)
    assert not cd.minimum_energy(kernels.Power(3), cd.Circle(radius=radius)).rigorous
    by_quadrature = kernels.Cauchy(1).reduced(UNIT)
    assert cd.minimum_energy(by_quadrature, [0, 1], precision=20).evidence == "estimated"
    assert cd.blue(by_quadrature, [0, 1], precision=20).evidence == "estimated"
    outside = kernels.Gaussian("1/3").reduced(cd.Interval(0, "1.00001"))
    assert not cd.minimum_energy(outside, UNIT).rigorous
    with pytest.raises(cd.InputError, match="negative"):
        cd.minimum_energy(kernels.Brownian() * kernels.Gaussian(1), cd.Interval(-1, 2))
    with pytest.raises(cd.InputError, match="infinite energy"):
        questions(kernels.Riesz(1), UNIT)
    assert parzen_limit(kernels.Brownian(), UNIT, "x + sin(480*pi*x)").upper < 0.01


def test_quadrature_sees_peaks_tails_and_far_intervals():
    assert (kernels.Gaussian("1e-5") + 1).energy(UNIT) == close(1 + np.pi**0.5 * 1e-5 - 1e-10)
    assert kernels.Exponential("1e-8").energy(UNIT) == close(2e-8 - 2e-16)
    assert kernels.Gaussian("1e-3").energy(cd.Normal()) == close((1 + 4e6) ** -0.5)
    assert kernels.Gaussian(1).potential(cd.Normal(), 30) == close(np.exp(-300) / 3**0.5)
    far, x = cd.Interval(10**15, 10**15 + 1), 10**15 + sympy.Rational(1, 3)
    assert kernels.Cauchy(1).potential(far, x, "float") == close(np.arctan([1 / 3, 2 / 3]).sum())
    gaussian = quad(lambda y: np.exp(-((y - 1 / 3) ** 2)), 0, 1)[0]
    assert kernels.Gaussian(1).potential(far, x) == close(gaussian)


def test_kinks_on_polygons():
    square = cd.Polygon([(0, 1), (1, 1), (1, 0), (0, 0)])
    root = np.log(1 + 2**0.5)
    assert kernels.Riesz(1).energy(square) == close(4 * root - 4 * (2**0.5 - 1) / 3)
    assert kernels.Riesz(1).potential(square, [(0, 0), (0.5, 0.5)]) == close([2 * root, 4 * root])
    mean_distance = (2 + 4 * 2**0.5 + (4 + 2**0.5) * root) / 30
    assert kernels.Power(1).energy(cd.Simplex(2)) == close(-mean_distance)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_float_points_at_any_scale(unit):
    expected = np.exp(-abs(LINE[:, None] - LINE)).mean()
    assert kernels.Exponential(unit).energy(unit * LINE) == close(expected)


def test_formulas_that_cancel():
    kernel, steps = kernels.Formula("1 - exp(-t^2)"), 1e-7 * (LINE[:, None] - LINE)
    assert kernel.energy(1e-7 * LINE) == close((steps**2).mean())
    assert kernel.matrix(1e-7 * LINE)[0] == close(steps[0] ** 2)
    assert kernels.Formula("sin(t)/t").matrix([0.0, 2.0])[0] == close([1, np.sin(2) / 2])


def test_mmd_of_close_clouds():
    x, y = np.random.default_rng(1).random((2, 400, 2))
    pairs = [(x, x), (y, y), (x, y)]
    own, other, cross = (np.expm1(-cdist(a, b, "sqeuclidean") / 1e4).mean() for a, b in pairs)
    assert kernels.Gaussian(100).mmd(x, y, squared=True) == close(own + other - 2 * cross)


def test_exact_minimum_with_transcendental_entries():
    found = cd.minimum_energy(kernels.Exponential(1), [0, "1/3", "2/3", 1], precision="exact")
    assert found.evidence == "exact" and float(found.energy) == close(1 / (1 + 3 * np.tanh(1 / 6)))


def test_constraints_on_twins_and_on_an_ill_conditioned_matrix():
    twins = [0, 0, 1, 2, 2]
    found = cd.minimum_energy(kernels.Cauchy(1), twins, bounds=(0, "1/4"), precision="exact")
    assert found.energy == sympy.Rational(7, 12)
    # The BLUE on a symmetric design has this mean anyway.
    grid = [f"{j}/32" for j in range(33)]
    centred = cd.minimum_energy(kernels.Gaussian(1), grid, True, moments={1: "1/2"})
    assert centred.energy == close(0.2154038574891123)


def test_a_large_flat_problem():
    x = np.random.default_rng(0).random((1200, 1))
    found = cd.minimum_energy(kernels.Gaussian(0.008), x)
    potentials = np.exp(-((cdist(x, found.points[:, None]) / 0.008) ** 2)) @ found.weights
    assert potentials.min() == pytest.approx(found.energy, rel=1e-10)


@pytest.mark.parametrize(
    ("mu", "domain"),
    [(cd.Density("x", UNIT), UNIT), (cd.Simplex(2), SQUARE), (cd.Circle(), cd.Disk())],
    ids=str,
)
def test_a_measure_is_optimal_for_its_reduced_kernel(mu, domain):
    found = cd.minimum_energy(kernels.Gaussian(1).reduced(mu), domain)
    assert (found.energy, found.evidence, found.measure) == (0, "certified", mu)


def test_a_design_far_from_the_origin():
    found = design(kernels.Exponential(1), cd.Interval(10**6, 10**6 + 1), 3, "blue", starts=2)
    assert found.variance == close(1 / (1 + 2 * np.tanh(1 / 4)))
    with pytest.raises(cd.InputError, match="move it closer"):
        design(kernels.Exponential(1), cd.Interval(10**20, 10**20 + 1), 3)
