"""Smit's paradox, on a line and in the plane."""

import itertools
from typing import Any

import numpy as np
from sympy import Rational

import cdsym as cd
from cdsym.claims import (
    Choice,
    Integers,
    at_least,
    claim,
    converges,
    equal,
    greater,
    less,
    note,
    plot,
)
from theory_checks.energy.families import SHAPES, UNIT, Shape, equidistant, shapes
from theory_checks.sources import EXPLORES, SLIDES
from theory_checks.textbook import Checks, doublings

INVERSE_SCALES = [1, 2, 5, 10]
# For each of those k = 1/ℓ, the side of the grid from which the variance rises.
ONSETS = {
    1: {
        "exponential": [2, 4, 9, 24],
        "Gaussian": [2, 3, 5, 9],
        "Cauchy": [2, 3, 5, 9],
        "Matérn 3/2": [2, 2, 3, 5],
    },
    2: {
        "exponential": [2, 3, 5, 11],
        "Gaussian": [2, 3, 5, 9],
        "Cauchy": [2, 2, 4, 7],
        "Matérn 3/2": [2, 2, 3, 5],
    },
}


def _variance(shape: Shape, k: int, side: int, d: int, midpoints: bool = False) -> float:
    """The OLSE variance on a grid of side^d points, as a sum over the lags."""
    lags = np.arange(1 - side, side)
    distances, shares = lags / (side if midpoints else side - 1), (side - abs(lags)) / side**2
    if d == 2:
        distances, shares = np.hypot.outer(distances, distances), np.outer(shares, shares)
    return float(np.sum(shares * shape.floats(1 / k, distances)))


def _grid(side: int, d: int) -> Any:
    return np.array(list(itertools.product(np.linspace(0, 1, side), repeat=d)))


def _paradox(name: str, k: int, d: int, early: int) -> Checks:
    shape, onset = SHAPES[name], ONSETS[d][name][INVERSE_SCALES.index(k)]
    onset, sides = max(2, onset - early), range(2, 61)
    curve = [_variance(shape, k, side, d) for side in sides]
    yield less(curve[onset - 2 : -1], curve[onset - 1 :], "rising")
    if onset > 2:
        yield at_least(curve[onset - 3], curve[onset - 2], "not earlier")
    yield equal(cd.olse(shape.kernel(Rational(1, k)), _grid(onset, d)).variance, curve[onset - 2])
    yield note("rises from", onset)
    # The first few variances are so large that they would hide the rise.
    start = max(0, 2 * onset // 3 - 2)
    yield plot(sides[start:], {"variance of the OLSE": curve[start:]}, "points on a side")


@claim(
    r"On $n$ equidistant points of $[0, 1]$, $\mathrm{var}(\mathrm{OLSE})$ increases for "
    r"$n \ge n_0$.",
    hypotheses=r"The scale is $\ell = 1/k$, and $n \le 60$. The figures give the least $n_0$.",
    source=f"Smit (1961), as quoted in {SLIDES}",
    expected="evidence",
    name=list(ONSETS[1]),
    k=INVERSE_SCALES[::-1],
    wrong={"early": 1},
)
def on_a_line(name: str, k: int, early: int = 0) -> Checks:
    return _paradox(name, k, 1, early)


@claim(
    r"The paradox persists in the plane: on an $m \times m$ grid of the unit square, the variance "
    r"increases for $m \ge m_0$, and $m_0 \le n_0$.",
    hypotheses=r"The kernel is isotropic with $\ell = 1/k$, and $m \le 60$.",
    source=EXPLORES,
    expected="evidence",
    name=list(ONSETS[2]),
    k=INVERSE_SCALES[::-1],
    wrong={"early": 1},
)
def in_the_plane(name: str, k: int, early: int = 0) -> Checks:
    yield at_least(ONSETS[1][name], ONSETS[2][name], "the line against the plane")
    yield from _paradox(name, k, 2, early)


@claim(
    r"The cause is the weight of the ends: $\mathrm{var}_n = \mathcal{E}(U) - \frac{2}{n} "
    r"(\mathcal{E}(U) - P_U(0)) + O(n^{-2})$, so any decreasing $\psi$ approaches its limit from "
    "below.",
    source=EXPLORES,
    expected="evidence",
    shape=shapes(*ONSETS[1]),
    k=Choice([2, 1], deep=[5]),
    wrong={"factor": 1},
)
def first_order_term(shape: Shape, k: int, factor: int = 2) -> Checks:
    kernel = shape.kernel(Rational(1, k))
    energy, at_the_end = kernel.energy(UNIT, "float"), kernel.potential(UNIT, 0, "float")
    yield greater(energy, at_the_end)
    yield converges(
        lambda n: n * (energy - _variance(shape, k, n, 1)),
        factor * (energy - at_the_end),
        doublings(64, 512),
    )


@claim(
    "For a product kernel, the variance on the square grid is the square of that on the line, so "
    "the paradox starts at the same size.",
    source=EXPLORES,
    expected="exact",
    shape=shapes("Cauchy", "triangular"),
    side=Integers(2, 4, deep=7),
    wrong={"power": 1},
)
def product_kernels(shape: Shape, side: int, power: int = 2) -> Checks:
    factor, points = shape.kernel(Rational(2, 3)), equidistant(side)
    found = cd.olse(cd.kernels.Tensor(factor, factor), list(itertools.product(points, repeat=2)))
    return equal(found.variance, (sum(shape.gram(Rational(2, 3), points)) / side**2) ** power)


@claim(
    "On grids of midpoints there is no paradox: the variance decreases throughout, for $d = 1$ "
    "and 2.",
    source=EXPLORES,
    expected="evidence",
    shape=shapes("exponential", "Gaussian", "Cauchy"),
    k=[1, 5],
    d=[1, 2],
    wrong={"midpoints": False},
)
def midpoint_grids(shape: Shape, k: int, d: int, midpoints: bool = True) -> Checks:
    sides = range(2, 41)
    curve = [_variance(shape, k, side, d, midpoints) for side in sides]
    yield greater(curve[:-1], curve[1:], "falling")
    yield equal(
        cd.olse(shape.kernel(Rational(1, k)), (1 + 8 * _grid(5, d)) / 10).variance, curve[3]
    )
    yield plot(sides, {"variance of the OLSE": curve}, "points on a side", log="x")


@claim(
    r"The paradox for every decreasing kernel: for $(1 - 5t)_+$, the variance rises at each step "
    r"from $n = 30$ on.",
    source=EXPLORES,
    expected="refuted",
    n=Integers(30, 45),
    wrong={"k": 1},
)
def triangular_oscillates(n: int, k: int = 5) -> Checks:
    kernel = cd.kernels.Triangular(Rational(1, k))
    return less(*(cd.olse(kernel, equidistant(count)).variance for count in (n, n + 1)))
