"""Minima on a continuum against closed forms, fine grids, and the optimality conditions."""

import flint
import numpy as np
import pytest
import sympy
from oracles import PRECISIONS, assert_agrees
from scipy.special import i0
from sympy import Rational, S, gamma, log, pi

import cdsym as cd
from cdsym.arithmetic import Balls
from cdsym.energy import NotConvexError, kernels, parzen_limit, questions
from cdsym.energy.continuum.models import least_potential
from cdsym.energy.continuum.regions import Cuboid

UNIT, SQUARE = cd.Interval(0, 1), cd.Box([(0, 1), (0, 1)])
CLOSED = [
    (kernels.Exponential("1/7"), cd.Interval(2, 5), False, Rational(2, 23)),
    (kernels.Triangular("2/7"), UNIT, True, Rational(9, 40)),
    (kernels.Brownian(), cd.Interval(2, 3), False, S(2)),
    (kernels.Power("3/2"), UNIT, False, -S.Half),
    (kernels.Logarithmic(), cd.Interval(0, 3), False, log(Rational(4, 3))),
    (kernels.Logarithmic(), cd.Disk(radius=2), False, -log(2)),
    (kernels.Riesz(2), cd.Ball(3), False, gamma(S.Half) / gamma(Rational(3, 2))),
    (kernels.Riesz(1), cd.Ball(3, radius=2), False, S.Half),
    (kernels.Power(1), cd.Circle(), False, -4 / pi),
    (kernels.Matern52("1/2"), cd.Interval(0, 3), True, 1 / (Rational(9, 8) + Rational(18, 16))),
    (kernels.Tensor(kernels.Exponential(1), kernels.Triangular(1)), SQUARE, False, Rational(1, 3)),
]


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize(("kernel", "domain", "signed", "expected"), CLOSED, ids=str)
def test_closed_forms(kernel, domain, signed, expected, precision):
    found = cd.minimum_energy(kernel, domain, signed, precision)
    assert_agrees(found.energy, expected, precision)
    assert found.evidence == ("exact" if precision == "exact" else "certified")


@pytest.mark.parametrize(
    "kernel",
    [
        kernels.Gaussian("1/10"),
        kernels.Cauchy("1/5"),
        kernels.Matern32("1/10"),
        kernels.Formula("exp(-t)*cos(2*t)"),
        kernels.Exponential(1) + kernels.Gaussian("1/3"),
    ],
    ids=str,
)
def test_interval_is_certified_and_beats_a_fine_grid(kernel):
    found = cd.minimum_energy(kernel, UNIT)
    on_grid = cd.minimum_energy(kernel, np.linspace(0, 1, 801)).energy
    assert found.evidence == "certified"
    assert found.lower <= found.energy <= on_grid + 1e-12 < found.energy + 1e-5
    assert kernel.energy(found.measure, "float") == pytest.approx(found.energy, rel=1e-9)


def test_atom_counts_and_many_digits():
    counts = [len(cd.minimum_energy(kernels.Cauchy(f"1/{k}"), UNIT).weights) for k in (1, 2, 3, 4)]
    assert counts == [2, 3, 5, 7]
    found = cd.minimum_energy(kernels.Cauchy("1/2"), UNIT, precision=100)
    assert_agrees(found.energy, Rational(7, 12), 100)
    assert found.evidence == "certified"


def test_singular_kernel_has_a_rigorous_interval_on_a_line():
    found = cd.minimum_energy(kernels.Logarithmic() + kernels.Power(2), UNIT)
    # The arcsine law times 1 + c·T₂ has the energy log 4 + c²/4 − (1 + c/2)/4, least at c = 1/4.
    expected = np.log(4) - 1 / 4 - 1 / 64
    assert found.rigorous and found.lower <= expected <= found.upper < expected + 1e-4


def test_density_with_boundary_atoms():
    found = cd.minimum_energy(kernels.Formula("exp(-t)*cos(3*t/2)"), UNIT)
    mass = 2 * 0.820109 + 1.625 - 1.122180 * 4 * np.sinh(13**0.5 / 4) / 13**0.5
    assert found.energy == pytest.approx(1 / mass, rel=1e-5)
    assert found.weights == pytest.approx([0.820109 / mass] * 2, rel=1e-5)


@pytest.mark.parametrize("dim", [1, 2])
def test_the_bound_finds_a_dip_between_the_atoms(dim):
    atoms = np.indices((3,) * dim).reshape(dim, -1).T / 2
    line = np.exp(-16 * (np.linspace(0, 1, 200_001)[:, None] - [0, 0.5, 1]) ** 2).mean(axis=1)
    with Balls(128) as balls:
        weights, box = balls.ones(len(atoms)) / len(atoms), Cuboid([0] * dim, [1] * dim)
        arguments = balls.array(atoms), weights, flint.arb(1), flint.arb(1e-10), balls
        bound = float(least_potential(kernels.Gaussian("1/4"), box, *arguments))
    assert line.min() ** dim - 1e-9 < bound <= line.min() ** dim


def test_circles_carry_the_gaussian_optimum_on_a_disk():
    found = cd.minimum_energy(kernels.Gaussian("1/3"), cd.Disk())
    radii, masses = np.array([(part["radius"], part["mass"]) for part in found.components]).T
    r = np.linspace(0, 1, 2001)[:, None]
    potential = (np.exp(-9 * (r * r + radii**2)) * i0(18 * r * radii)) @ masses
    assert radii == pytest.approx([0.21, 0.56, 1], abs=0.005) and found.evidence == "certified"
    assert potential.min() == pytest.approx(found.energy, rel=1e-9)


def test_square():
    grid = np.indices((41, 41)).reshape(2, -1).T / 40
    for kernel, evidence in ((kernels.Cauchy("2/5"), "certified"), (kernels.Exponential(1), None)):
        found, on_grid = cd.minimum_energy(kernel, SQUARE), cd.minimum_energy(kernel, grid).energy
        assert found.lower <= on_grid <= found.energy + 1e-4
        assert found.energy <= on_grid + 1e-12 and evidence in (None, found.evidence)


def test_the_boundary_carries_the_logarithmic_optimum_on_a_square():
    found = cd.minimum_energy(kernels.Logarithmic(), SQUARE)
    expected = float(-log(gamma(Rational(1, 4)) ** 2 / (4 * pi ** Rational(3, 2))))
    assert found.lower <= expected <= found.upper < expected + 1e-5
    assert found.components[0]["kind"] == "faces of dimension 1"
    assert found.components[0]["mass"] > 0.999 and found.evidence == "undetermined"


def test_statuses():
    def status(kernel):
        return cd.minimum_energy(kernel, UNIT, signed=True).status

    assert status(kernels.Exponential(1)) == "attained"
    assert status(kernels.Power(2)) == "unbounded"
    assert status(kernels.Gaussian(1)) == status(kernels.Matern32(1)) == "unattained"
    assert status(kernels.Matern32(1) + kernels.Matern32("1/2")) == "unattained"
    assert cd.minimum_energy(kernels.Riesz(1), UNIT).energy == np.inf
    assert cd.minimum_energy(kernels.Periodic(), UNIT).energy == pytest.approx(i0(1) / np.e)
    with pytest.raises(NotConvexError):
        cd.minimum_energy(kernels.Power(3), UNIT)


def test_symbolic_scale():
    scale = sympy.Symbol("l", positive=True)
    energy = cd.minimum_energy(kernels.Exponential(scale), UNIT).energy
    assert sympy.simplify(energy - 2 / (2 + 1 / scale)) == 0


@pytest.mark.parametrize(
    ("kernel", "expected"),
    [
        (kernels.Exponential(1), (True, True, True)),
        (kernels.Triangular("2/5"), (True, True, True)),
        (kernels.Formula("exp(-t)*cos(2*t)"), (True, True, False)),
        (kernels.Matern32(1), (True, False, False)),
        (kernels.Cauchy(1), (False, False, False)),
        (kernels.Brownian(), (False, False, False)),
        (kernels.Formula("exp(-t^1.5)"), ("undetermined", "undetermined", False)),
    ],
    ids=str,
)
def test_three_questions(kernel, expected):
    found = questions(kernel, UNIT)
    assert (found.in_rkhs, found.is_potential, found.of_positive_measure) == expected


def test_parzen_limit_of_a_regressor():
    assert parzen_limit(kernels.Brownian(), UNIT, "x^3").limit == pytest.approx(5 / 9, rel=1e-9)
