"""Minima, discrepancies and designs on rectangles and disks, against NumPy and mpmath."""

import mpmath
import numpy as np
import pytest
from scipy.integrate import quad
from scipy.spatial.distance import cdist

import cdsym as cd
from cdsym.energy import NotConvexError, design, kernels
from cdsym.energy.continuum import graded, tables
from cdsym.energy.continuum.regions import as_region

SQUARE = cd.Box([(0, 1), (0, 1)])


def matern(t, rate=10):
    return (1 + rate * t) * np.exp(-rate * t)


def random_points(domain, count):
    """Some of them lie on the boundary."""
    region = as_region(domain)
    low, high = region.low.astype(float), region.high.astype(float)
    shares = np.random.default_rng(1).uniform(-0.05, 1.05, (count, 2))
    return region.project(low + shares * (high - low))


def test_a_table_keeps_its_error_and_bounds_the_derivatives():
    table, t = tables.tabulate(kernels.Matern32("1/10").formula, 2), np.linspace(0, 1, 100_001)
    assert np.abs(table.at(t * t) - matern(2 * t)).max() <= table.error < 1e-8
    largest = np.array([1, 20 / np.e, 20**2, 1.577 * 2 * 20**3])
    assert (largest <= table.bounds).all() and (table.bounds < 1.2 * largest).all()


def test_a_dip_between_samples_is_bounded():
    x = np.linspace(0, 3, 11)
    values = np.cos(2 * x)[:, None] + np.cos(3 * x)
    least = tables.least_between(values, 0, np.array([0.6, 0.9]) ** 3)
    assert -2.7 < least <= -2 < values.min() - 0.05


@pytest.mark.parametrize("box", [SQUARE, cd.Box([(2, "5/2"), (-1, "1/3")])], ids=str)
def test_a_density_on_a_rectangle_has_a_rigorous_interval(box):
    found = cd.minimum_energy(kernels.Matern32("1/10"), box)
    points, weights = np.array(found.points), np.array(found.weights)
    assert found.rigorous and found.gap < 1e-4 * found.energy
    assert as_region(box).project(points) == pytest.approx(points, abs=1e-15)
    energy = weights @ matern(cdist(points, points)) @ weights
    assert energy <= found.upper < energy + 1e-9 and weights.min() > 0
    least = (matern(cdist(random_points(box, 3000), points)) @ weights).min()
    assert found.lower <= 2 * least - energy


def test_a_density_on_a_disk_has_a_rigorous_interval():
    found = cd.minimum_energy(kernels.Matern32("1/5"), cd.Disk((3, 1), 2))
    rings = [(part["radius"], part["mass"]) for part in found.components]
    radii, masses = np.array([*rings, (0, sum(found.weights))]).T
    assert found.rigorous and found.gap < 1e-4 * found.energy
    nodes, shares = np.polynomial.legendre.leggauss(200)
    circles = radii[:, None] * np.exp(0.5j * np.pi * (nodes + 1))

    def potential(places):
        return matern(abs(places[:, None, None] - circles), 5) @ shares @ masses / 2

    energy = masses @ potential(radii)
    assert energy == pytest.approx(found.energy, rel=1e-8) and energy <= found.upper
    assert found.lower <= 2 * potential(np.linspace(0, 2, 301)).min() - energy


def test_many_atoms_on_a_square_are_certified():
    found = cd.minimum_energy(kernels.Cauchy("1/5"), SQUARE)
    points, weights = np.array(found.points), np.array(found.weights)
    probes = np.vstack([points, random_points(SQUARE, 20_000)])
    potentials = 1 / (1 + 25 * cdist(probes, points) ** 2) @ weights
    assert found.evidence == "certified" and weights.sum() == pytest.approx(1, abs=1e-14)
    assert potentials[: len(points)] == pytest.approx(found.energy, rel=1e-13)
    assert potentials.min() > found.energy - 1e-13


def test_signed_distance_on_a_disk_is_a_quarter_turn():
    """The largest mean distance of a signed measure on the unit disk is π/2."""
    found = cd.minimum_energy(kernels.Triangular(2), cd.Disk(), signed=True)
    assert (found.energy, found.evidence) == (pytest.approx(1 - np.pi / 4), "certified")
    estimate = graded.solve(kernels.Power(1), as_region(cd.Disk()), "float")
    assert float(estimate.lower) < -np.pi / 2 < float(estimate.energy) < -np.pi / 2 + 1e-3


def test_a_signed_measure_on_a_square_has_the_energy_reported():
    found = cd.minimum_energy(kernels.Matern32(1), SQUARE, signed=True)
    points, weights = np.array(found.points), np.array(found.weights)
    assert weights.sum() == pytest.approx(1, abs=1e-10) and found.gap < 0.01 * found.energy
    energy = weights @ matern(cdist(points, points), 1) @ weights
    assert energy == pytest.approx(found.energy, rel=1e-6) and not found.rigorous


@pytest.mark.parametrize("domain", [cd.Disk(), cd.Sphere(), SQUARE], ids=str)
def test_a_narrow_kernel_that_is_not_definite_has_a_witness(domain):
    with pytest.raises(NotConvexError) as caught:
        cd.minimum_energy(kernels.Triangular("1/50"), domain)
    points, weights = caught.value.points, caught.value.weights
    assert weights @ np.maximum(0, 1 - 50 * cdist(points, points)) @ weights < 0


def test_a_small_discrepancy_from_a_square():
    side = np.array([-1, 1]) / 12**0.5 + 0.5
    points = np.dstack(np.meshgrid(side, side)).reshape(-1, 2)

    def mean(weight, a, b):
        """∫∫ ψ·weight over [0, a] × [0, b], in polar coordinates on two triangles."""

        def wedge(u, s):
            t = u * mpmath.sqrt(a * a + b * b * s * s), u * mpmath.sqrt(a * a * s * s + b * b)
            places = (a * u, b * u * s), (a * u * s, b * u)
            terms = zip(t, places, strict=True)
            return u * sum((1 + r) * mpmath.exp(-r) * weight(*place) for r, place in terms)

        return a * b * mpmath.quad(wedge, [0, 1], [0, 1], method="gauss-legendre", maxdegree=4)

    with mpmath.workdps(25):
        a, b = map(mpmath.mpf, side)
        cross = sum(mean(lambda x, y: 1, p, q) for p in (a, b) for q in (a, b))
        own = sum((1 + t) * mpmath.exp(-t) for t in (0, b - a, b - a, (b - a) * mpmath.sqrt(2))) / 4
        expected = mpmath.sqrt(mean(lambda x, y: 4 * (1 - x) * (1 - y), 1, 1) - 2 * cross + own)
    assert kernels.Matern32(1).mmd(SQUARE, points) == pytest.approx(float(expected), rel=1e-9)


def test_the_best_point_for_a_disk_is_its_center():
    disk = cd.Disk((1, 2))
    found = design(kernels.Matern32(1).reduced(disk), disk, 1, starts=2)
    at_center = quad(lambda r: 2 * r * matern(r, 1), 0, 1)[0]

    def overlap(t):
        return 4 * t / np.pi * (np.arccos(t / 2) - t / 2 * np.sqrt(1 - t * t / 4))

    energy = quad(lambda t: matern(t, 1) * overlap(t), 0, 2)[0]
    assert np.ravel(found.points) == pytest.approx([1, 2], abs=1e-5)
    assert found.variance == pytest.approx(1 - 2 * at_center + energy, rel=1e-7)
