"""Energy, and the conditions for a minimum."""

import itertools
from typing import Any

import sympy
from sympy import Matrix

import cdsym as cd
from cdsym.claims import Integers, Lists, Rationals, assume, at_least, at_most, claim, equal, holds
from theory_checks.energy.families import (
    ATOMS,
    DESIGN,
    LOADINGS,
    RATIONAL,
    SCALE,
    UNIT,
    Shape,
    covariance,
    form,
    signed,
)
from theory_checks.sources import CORRECTED, SLIDES
from theory_checks.textbook import Checks, Exact, Point, rank, solve

# Few dimensions make singular matrices common.
FLAT_LOADINGS = Lists(Lists(Integers(-2, 2), 2), 2, 3)


@claim(
    r"For an integrally positive definite kernel, $\mathcal{E}(\mu) = \iint K\,d\mu\,d\mu \ge 0$ "
    "for every signed measure.",
    hypotheses=r"The kernel is $2 - t$ on $[-1, 1]$; $\mu$ is some atoms plus a multiple of the "
    "uniform measure.",
    source=SLIDES,
    expected="exact",
    atoms=ATOMS,
    c=Rationals(-2, 2),
    wrong={"height": 0},
    instances=8,
)
def energy_is_nonnegative(atoms: list[Point], c: Exact, height: int = 2) -> Checks:
    mu = cd.Signed([(1, signed(atoms)[2]), (c, UNIT)])
    return at_least((height + cd.kernels.Power(1)).energy(mu), 0)


@claim(
    r"$\mathcal{E}$ is convex on the measures of mass 1, even for the kernels $-|x - y|^s$, which "
    "are only conditionally positive definite.",
    source=SLIDES,
    expected="exact",
    s=[1, 2],
    first=ATOMS,
    second=ATOMS,
    a=Rationals(0, 1),
    wrong={"s": [4]},
    instances=15,
)
def energy_is_convex(s: int, first: list[Point], second: list[Point], a: Exact) -> Checks:
    energy = cd.kernels.Power(s).energy
    mu, nu = (signed(atoms, mass_one=True)[2] for atoms in (first, second))
    return at_most(energy(cd.Signed([(a, mu), (1 - a, nu)])), a * energy(mu) + (1 - a) * energy(nu))


@claim(
    r"$\mathrm{MMD}(\mu, \nu) = \sqrt{\mathcal{E}(\mu - \nu)}$, and "
    r"$\mathcal{E}(\mu) = \int P_\mu d\mu$ for the potential $P_\mu(x) = \int K(x, y)\,d\mu(y)$.",
    source=SLIDES,
    expected="exact",
    shape=RATIONAL,
    scale=SCALE,
    first=ATOMS,
    second=ATOMS,
    wrong={"sign": 1},
    instances=12,
)
def mmd_and_potential(
    shape: Shape, scale: Exact, first: list[Point], second: list[Point], sign: int = -1
) -> Checks:
    (x, w, mu), (y, v, nu), kernel = signed(first), signed(second), shape.kernel(scale)
    yield equal(
        kernel.mmd(mu, nu) ** 2, form(shape.gram(scale, x + y), w.col_join(sign * v)), "MMD²"
    )
    yield equal(kernel.potential(mu, x), shape.gram(scale, x) * w, "potential")
    yield equal(kernel.energy(mu), form(shape.gram(scale, x), w), "energy")


def _weights(best: Any, count: int) -> Matrix:
    found = dict(zip(map(int, best.indices), best.weights, strict=True))
    return Matrix([found.get(place, 0) for place in range(count)])


@claim(
    r"A probability measure has minimum energy iff $P_\mu \ge \mathcal{E}(\mu)$ everywhere, with "
    r"equality on its support.",
    hypotheses="Tried on the minimiser, on the point masses and on the uniform measure of a "
    "finite set.",
    source=SLIDES,
    expected="exact",
    loadings=LOADINGS,
    wrong={"everywhere": False},
    instances=25,
)
def probability_optimum(loadings: list[Point], everywhere: bool = True) -> Checks:
    matrix, n = covariance(loadings), len(loadings)
    best = cd.minimum_energy(cd.kernels.Gram(matrix), precision="exact")
    for w in (_weights(best, n), sympy.ones(n, 1) / n, *sympy.eye(n).columnspace()):
        energy = form(matrix, w)
        pairs = zip(matrix * w, w, strict=True)
        met = all(p == energy if mass else p >= energy or not everywhere for p, mass in pairs)
        yield holds(met == (energy == best.energy), f"weights {list(w)}", exact=True)


@claim(
    r"A signed measure of mass 1 has minimum energy iff $P_\mu = \mathcal{E}(\mu)$ everywhere.",
    hypotheses="Tried on the minimiser, on the point masses and on the uniform measure of a "
    "finite set.",
    source=SLIDES,
    expected="exact",
    loadings=LOADINGS,
    wrong={"is_signed": False},
    instances=25,
)
def signed_optimum(loadings: list[Point], is_signed: bool = True) -> Checks:
    matrix, n = covariance(loadings), len(loadings)
    best = cd.minimum_energy(cd.kernels.Gram(matrix), signed=is_signed, precision="exact")
    for w in (_weights(best, n), sympy.ones(n, 1) / n, *sympy.eye(n).columnspace()):
        energy = form(matrix, w)
        yield holds(
            (set(matrix * w) == {energy}) == (energy == best.energy),
            f"weights {list(w)}",
            exact=True,
        )


def _one_is_a_potential(matrix: Matrix, positive: bool) -> bool:
    """Whether Kν = 1 has a solution. If one is positive, one is so on independent columns."""
    ones = sympy.ones(matrix.rows, 1)
    for count in range(1, matrix.cols + 1):
        for columns in itertools.combinations(range(matrix.cols), count):
            part = matrix[:, list(columns)]
            solvable = rank(part) == rank(part.row_join(ones)) == count
            if solvable and not (positive and min(solve(part.T * part, part.T * ones)) < 0):
                return True
    return False


def _potential_criterion(loadings: list[Point], positive: bool, needs_energy: bool) -> Checks:
    matrix = covariance(loadings)
    plus, star = (
        cd.minimum_energy(cd.kernels.Gram(matrix), signed=s, precision="exact")
        for s in (False, True)
    )
    said = plus.energy == star.energy if positive else star.measure is not None
    if needs_energy:
        said = said and star.energy > 0
    return equal(
        _one_is_a_potential(matrix, positive), bool(said), "1 is a potential, against the criterion"
    )


@claim(
    r"As printed: 1 is the potential of a positive measure iff $\mu^+ = \mu^*$.",
    hypotheses="The kernel is positive semidefinite, on a finite set.",
    source=SLIDES,
    expected="refuted",
    loadings=FLAT_LOADINGS,
    wrong={"needs_energy": True},
    instances=20,
)
def positive_potential_as_printed(loadings: list[Point], needs_energy: bool = False) -> Checks:
    return _potential_criterion(loadings, True, needs_energy)


@claim(
    r"1 is the potential of a positive measure iff $\mu^+ = \mu^*$ and their energy is positive.",
    hypotheses="The kernel is positive semidefinite, on a finite set.",
    source=CORRECTED,
    expected="exact",
    loadings=FLAT_LOADINGS,
    wrong={"needs_energy": False},
    instances=20,
)
def positive_potential_corrected(loadings: list[Point], needs_energy: bool = True) -> Checks:
    return _potential_criterion(loadings, True, needs_energy)


@claim(
    r"As printed: 1 is the potential of a finite signed measure iff $\mu^*$ exists.",
    hypotheses="The kernel is positive semidefinite, on a finite set.",
    source=SLIDES,
    expected="refuted",
    loadings=FLAT_LOADINGS,
    wrong={"needs_energy": True},
    instances=20,
)
def signed_potential_as_printed(loadings: list[Point], needs_energy: bool = False) -> Checks:
    return _potential_criterion(loadings, False, needs_energy)


@claim(
    r"1 is the potential of a finite signed measure iff $\mu^*$ exists and has positive energy.",
    hypotheses="The kernel is positive semidefinite, on a finite set.",
    source=CORRECTED,
    expected="exact",
    loadings=FLAT_LOADINGS,
    wrong={"needs_energy": False},
    instances=20,
)
def signed_potential_corrected(loadings: list[Point], needs_energy: bool = True) -> Checks:
    return _potential_criterion(loadings, False, needs_energy)


@claim(
    r"If $\mu^+$ has full support, it is also the minimum-energy signed measure.",
    source=SLIDES,
    expected="exact",
    scale=Rationals("1/8", 1),
    points=DESIGN,
    wrong={"missing": 2},
    instances=15,
)
def full_support(scale: Exact, points: Point, missing: int = 0) -> Checks:
    kernel = cd.kernels.Cauchy(scale)
    best = cd.minimum_energy(kernel, points, precision="exact")
    assume(len(best.weights) >= len(points) - missing)
    return equal(best.energy, 1 / sum(solve(kernel.matrix(points), sympy.ones(len(points), 1))))
