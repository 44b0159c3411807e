"""Designs, variance curves and thresholds against the known optima."""

import numpy as np
import pytest

import cdsym as cd
from cdsym.energy import atom_threshold, design, kernels, variance_curves

UNIT = cd.Interval(0, 1)


def test_known_designs():
    assert design(kernels.Formula("1 - t"), UNIT, 7).variance == pytest.approx(1 - 24 / 49)
    best = design(kernels.Exponential("1/2"), cd.Interval(1, 4), 7, "blue")
    assert best.points == pytest.approx(np.linspace(1, 4, 7), abs=1e-8)
    assert best.lower == pytest.approx(1 / 4) and best.variance > best.lower
    midpoints = design(kernels.Power(1).reduced(UNIT), UNIT, 4, starts=2)
    assert midpoints.variance == pytest.approx(1 / 96)
    lobatto = design(kernels.Logarithmic(), UNIT, 5, starts=2)
    assert lobatto.points[3] == pytest.approx(0.5 + (3 / 28) ** 0.5, abs=1e-9)
    octahedron = design(kernels.Riesz(1), cd.Sphere(), 6, starts=2)
    assert octahedron.lower < octahedron.pair_energy == pytest.approx(1.5 + 6 * 2**0.5)


def test_each_step_improves_on_herding():
    kernel, methods = kernels.Gaussian("1/4"), ("greedy", "exchange", "gradient")
    greedy, exchange, gradient = (design(kernel, UNIT, 6, method=m, starts=1) for m in methods)
    assert greedy.variance >= exchange.variance > gradient.variance > gradient.lower
    assert greedy.variance == pytest.approx(
        np.exp(-16 * np.subtract.outer(*[greedy.points] * 2) ** 2).mean()
    )


@pytest.mark.parametrize(
    ("family", "dim", "expected"),
    [
        (kernels.Exponential, 1, [2, 4, 9, 24]),
        (kernels.Cauchy, 1, [2, 3, 5, 9]),
        (kernels.Gaussian, 2, [2, 3, 5, 9]),
    ],
)
def test_smits_paradox(family, dim, expected):
    box = cd.Box([(0, 1)] * dim)
    curves = [variance_curves(family(f"1/{k}"), box, range(2, 30), False) for k in (1, 2, 5, 10)]
    assert [curve.increasing_from for curve in curves] == expected


def test_curves_and_their_limits():
    found = variance_curves(kernels.Exponential(1), UNIT, [2, 5, 9])
    gaps = np.array([1, 4, 8])
    assert found.blue == pytest.approx(1 / (1 + gaps * np.tanh(0.5 / gaps)))
    assert (found.olse_limit, found.blue_limit) == pytest.approx((2 / np.e, 2 / 3))
    assert len(found.plot().axes[0].get_lines()) == 4
    falling = variance_curves(kernels.Exponential(1), UNIT, blue=False, midpoints=True)
    assert falling.increasing_from is None


def test_an_atom_splits():
    assert atom_threshold(kernels.Gaussian, UNIT, 3) == pytest.approx(0.36000786, abs=1e-8)
