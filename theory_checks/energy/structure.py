"""The structure of minimum-energy measures: how the atoms change with the length scale."""

import itertools
from typing import Any

import numpy as np
from sympy import Rational

import cdsym as cd
from cdsym.claims import (
    Choice,
    Integers,
    Rationals,
    assume,
    at_least,
    claim,
    equal,
    holds,
    less,
    note,
    plot,
)
from theory_checks.energy.families import SHAPES, UNIT, Shape, equidistant
from theory_checks.sources import EXPLORES
from theory_checks.textbook import HALF, Checks, Exact

# The scales below which there are 3, 4, 5 and 6 atoms.
THRESHOLDS = {
    "Gaussian": ["0.64051111", "0.36000786", "0.25806464", "0.20410889"],
    "Cauchy": ["0.70710678", "0.45413009", "0.35442784", "0.29862216"],
}
FINE_GRID = np.linspace(0, 1, 401)


def _atoms(shape: Shape, scale: Exact) -> tuple[Any, Any, Any]:
    """The places and weights of μ⁺ on [0, 1], and its potential on a grid, by the textbook sum."""
    best = cd.minimum_energy(shape.kernel(scale), UNIT)
    places, weights = np.ravel(best.points).astype(float), np.asarray(best.weights, dtype=float)
    return places, weights, shape.floats(scale, FINE_GRID[:, None] - places) @ weights


@claim(
    r"For long scales $\mu^+ = (\delta_0 + \delta_1)/2$. For Cauchy's kernel the middle gains an "
    r"atom exactly when $\ell < 1/\sqrt{2}$.",
    source=EXPLORES,
    expected="exact",
    scale=Rationals("1/2", 1),
    wrong={"square": Rational(3, 5)},
    instances=20,
)
def first_birth(scale: Exact, square: Exact = HALF) -> Checks:
    best = cd.minimum_energy(cd.kernels.Cauchy(scale), [0, HALF, 1], precision="exact")
    return holds((len(best.weights) == 3) == (scale**2 < square), exact=True)


@claim(
    r"As $\ell$ falls, atoms appear at $1/2$, in turn by birth and by splitting: for the Gaussian "
    r"kernel at $\ell = 0.6405, 0.3600, 0.2581, 0.2041$, and for Cauchy's at "
    r"$0.7071, 0.4541, 0.3544, 0.2986$.",
    hypotheses="The atoms are counted 0.5% above and below each scale.",
    source=EXPLORES,
    expected="evidence",
    name=list(THRESHOLDS),
    before=Integers(2, 4, deep=5),
    wrong={"factor": Rational(51, 50)},
)
def births_and_splittings(name: str, before: int, factor: Exact = 1) -> Checks:
    threshold = factor * Rational(THRESHOLDS[name][before - 2])
    above, below = (_atoms(SHAPES[name], threshold * Rational(c, 200))[0] for c in (201, 199))
    yield equal([len(above), len(below)], [before, before + 1], "atoms")
    yield less(np.sort(abs(below - 0.5))[before % 2], 0.05, "the new atom, from the middle")
    yield note("atoms just below", np.sort(below).round(4))


@claim(
    r"The Gaussian kernel with $\ell = 1/k$ has $k + 1$ atoms for small $k$, and the potential "
    "stays above the energy between them.",
    source=EXPLORES,
    expected="evidence",
    k=Choice([4, 1, 2, 3, 5], deep=[6, 8, 10]),
    wrong={"shape": SHAPES["Cauchy"]},
)
def number_of_atoms(k: int, shape: Shape = SHAPES["Gaussian"]) -> Checks:
    places, weights, potential = _atoms(shape, Rational(1, k))
    energy = weights @ shape.floats(1 / k, places[:, None] - places) @ weights
    yield equal(len(places), k + 1, "atoms")
    yield at_least(potential.min(), energy, "optimality")
    yield note("weights", weights.round(4))
    yield plot(FINE_GRID, {"potential": potential, "energy": np.full_like(potential, energy)}, "x")


@claim(
    r"A grid certifies: positive weights with $P = \mathcal{E}$ at equidistant nodes give "
    r"$P \ge \mathcal{E}$ between them too.",
    hypotheses="Cauchy's kernel; the potential is tried halfway between the nodes.",
    expected="refuted",
    n=Integers(2, 5),
    k=Integers(1, 4),
    wrong={"n": [2], "k": [1]},
)
def grids_certify(n: int, k: int) -> Checks:
    kernel, nodes = cd.kernels.Cauchy(Rational(1, k)), equidistant(2 * n - 1)
    found = cd.blue(kernel, nodes[::2])
    assume(min(found.weights) > 0)
    return at_least(
        kernel.potential(cd.Empirical(nodes[::2], found.weights), nodes[1::2]), found.variance
    )


@claim(
    r"The Gaussian kernel factorises, so on the square $\mu^+$ is the product of two copies of "
    r"$\mu^+$ on the interval, and its energy is the square of theirs.",
    hypotheses="The candidates are a grid of 9 points on a side.",
    source=EXPLORES,
    expected="evidence",
    k=Choice([2, 3], deep=[1, 5]),
    wrong={"shape": SHAPES["Cauchy"]},
)
def square_is_a_product(k: int, shape: Shape = SHAPES["Gaussian"]) -> Checks:
    kernel, side = shape.kernel(Rational(1, k)), np.linspace(0, 1, 9)
    square = np.array(list(itertools.product(side, side)))
    return equal(
        cd.minimum_energy(kernel, square).energy, cd.minimum_energy(kernel, side).energy ** 2
    )


@claim(
    r"On the disk the Gaussian $\mu^+$ has no atoms off the centre: it is uniform on a few "
    "circles. Its energy is the least over all mixtures of circles.",
    hypotheses="Circles of radii $r$ and $s$ have the mutual energy "
    "$e^{-k^2 (r^2 + s^2)} I_0(2 k^2 r s)$.",
    source=EXPLORES,
    expected="evidence",
    k=Choice([3, 1], deep=[2, 4]),
    wrong={"rim": 0.9},
)
def rings_on_the_disk(k: int, rim: float = 1) -> Checks:
    radii = np.linspace(0, rim, 101)
    mutual = np.exp(-(k**2) * np.add.outer(radii**2, radii**2)) * np.i0(
        2 * k**2 * np.outer(radii, radii)
    )
    on_circles = cd.minimum_energy(cd.kernels.Gram(mutual))
    best = cd.minimum_energy(cd.kernels.Gaussian(Rational(1, k)), cd.Disk())
    yield equal(best.energy, on_circles.energy, tolerance=1e-5)
    yield note("components", best.components)
    potential = mutual[:, on_circles.indices] @ on_circles.weights
    yield plot(radii, {"potential": potential, "energy": [best.energy] * len(radii)}, "radius")
