"""Every reference value, by computation, to 30 digits."""

import functools
import json

import mpmath
import pytest
from oracles import shared_file

import cdsym as cd
from cdsym.energy import atom_threshold, compare, design, parzen_limit, variance_curves
from cdsym.energy import kernels as k

UNIT, GRAM, DIGITS = cd.Interval(0, 1), k.Gram([[2, 3], [3, 5]]), 30


def least(kernel, domain=UNIT, signed=False):
    return cd.minimum_energy(kernel, domain, signed, DIGITS).energy


def gaussian_blue(n):
    return cd.blue(k.Gaussian(1), [f"{j}/{n - 1}" for j in range(n)], precision=DIGITS).variance


@functools.cache
def four_atoms():
    found = cd.minimum_energy(k.Gaussian("1/3"), UNIT, precision=DIGITS)
    assert found.evidence == "certified" and len(found.points) == 4
    return found


ROUTES = {
    "blue_var_2x2": lambda: cd.blue(GRAM).variance,
    "ratio_2x2": lambda: compare(GRAM).efficiency,
    "bound_2x2": lambda: compare(GRAM).potential_bound,
    "cauchy_3pt_blue": lambda: cd.blue(k.Cauchy(2), [0, "1/2", 1]).variance,
    "exp_min_energy": lambda: least(k.Exponential(1), signed=True),
    "tri_min_energy": lambda: least(k.Triangular("2/5"), signed=True),
    "sqrt_min_energy": lambda: least(1 + k.Power("1/2")),
    "pow32_signed_inf": lambda: least(k.Power("3/2"), signed=True),
    "matern32_blue_limit": lambda: parzen_limit(k.Matern32(1), UNIT, precision=DIGITS).limit,
    "matern52_blue_limit": lambda: parzen_limit(k.Matern52(1), UNIT, precision=DIGITS).limit,
    "log_min_energy": lambda: least(k.Logarithmic()),
    "riesz_interval": lambda: least(k.Riesz("1/2")),
    "riesz_disc": lambda: least(k.Riesz(1), cd.Disk()),
    "riesz_sphere": lambda: least(k.Riesz("3/2"), cd.Sphere()),
    "gauss_blue_n9": lambda: gaussian_blue(9),
    "gauss_blue_n33": lambda: gaussian_blue(33),
    "gauss_plus_a": lambda: four_atoms().points[1],
    "gauss_plus_p": lambda: four_atoms().weights[0],
    "gauss_plus_energy": lambda: four_atoms().energy,
    "gauss_threshold_2_3": lambda: atom_threshold(k.Gaussian, UNIT, 2, precision=DIGITS),
    "cauchy_threshold_2_3": lambda: atom_threshold(k.Cauchy, UNIT, 2, precision=DIGITS),
    "smit_n0_exp5": lambda: (
        variance_curves(k.Exponential("1/5"), UNIT, range(2, 301), False).best_size
    ),
    "exp_opt_blue_n5": lambda: design(k.Exponential(1), UNIT, 5, "blue", precision=DIGITS).variance,
    "exp_opt_olse_n5": lambda: design(k.Exponential(1), UNIT, 5, precision=DIGITS).variance,
    "sacks_ylvisaker_n4": lambda: design(k.Brownian(), UNIT, 4, "blue", "x^2", DIGITS).variance,
    "thomson_5": lambda: design(k.Riesz(1), cd.Sphere(), 5, precision=DIGITS).pair_energy,
    "thomson_12": lambda: design(k.Riesz(1), cd.Sphere(), 12, precision=DIGITS).pair_energy,
    "uniform_gauss": lambda: k.Gaussian(1).energy(UNIT, DIGITS),
    "mmd2_midpoints_n5": lambda: k.Power(1).mmd(
        UNIT, [f"{j}/10" for j in range(1, 10, 2)], squared=True
    ),
}


@pytest.mark.parametrize("name", ROUTES)
def test_reference_value(name):
    entries = json.loads(shared_file("math/energy-values.json").read_text())
    decimals = {entry["id"]: entry["decimal"] for entry in entries}
    assert set(decimals) == set(ROUTES)
    value = ROUTES[name]()
    with mpmath.workdps(50):
        assert abs(mpmath.mpmathify(value) / mpmath.mpf(decimals[name]) - 1) < 1e-30
