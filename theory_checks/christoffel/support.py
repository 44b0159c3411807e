"""Level sets of the Christoffel function, and the support."""

import math
from typing import Any

import numpy as np
import sympy
from sympy import Rational

import cdsym as cd
from cdsym.claims import (
    Choice,
    Integers,
    Lists,
    Rationals,
    at_least,
    at_most,
    claim,
    converges,
    greater,
    plot,
)
from theory_checks.christoffel.families import UNIFORM
from theory_checks.sources import INTRODUCTION, LASSERRE_PAUWELS, VU
from theory_checks.textbook import HALF, Checks, Exact, Point, doublings, size


def _threshold(n: int, d: int, depth: Exact) -> Exact:
    """α_n for the uniform measure on the unit ball."""
    constant = sympy.gamma(HALF * (d + 1)) / sympy.pi ** (HALF * (d + 1))
    volume = sympy.pi ** (HALF * d) / sympy.gamma(HALF * d + 1)
    ratio = Rational((n + 1) * (n + 2) * (n + 3), (n + d + 1) * (n + d + 2) * (2 * n + d + 6))
    return 2 * depth**d * ratio / (constant * volume)


def _distance_to_interval(mu: Any, n: int, level: float) -> float:
    """The Hausdorff distance from {Λ_n ≥ level} to [−1, 1], on a grid that is fine near ±1."""
    steps = np.geomspace(1e-6, 0.5, 150)
    half = np.concatenate([np.linspace(0.001, 0.5, 100), 1 - steps, 1 + steps])
    grid = np.concatenate([-half, half])
    kept = grid[cd.CDKernel(mu, n).christoffel(grid) >= level]
    return float(max(abs(kept.max() - 1), abs(kept.min() + 1)))


@claim(
    r"At depth $\delta$ in $S$, $s(n) \Lambda_n \ge \alpha_n = \frac{2 \delta^d (n+1)(n+2)(n+3)}"
    r"{c\,\mathrm{vol}(S) (n+d+1)(n+d+2)(2n+d+6)}$.",
    hypotheses=r"$\mu$ is uniform on $S$, here the unit ball; "
    r"$c = \Gamma(\frac{d+1}{2})/\pi^{(d+1)/2}$.",
    source=LASSERRE_PAUWELS,
    expected="certified",
    d=Integers(1, 3),
    n=Integers(0, 12, deep=24),
    r=Rationals(0, "9/10"),
    wrong={"factor": 2},
    instances=20,
)
def lower_bound_inside(d: int, n: int, r: Exact, factor: int = 1) -> Checks:
    value = cd.CDKernel(cd.Ball(d), n).christoffel([[r] + [0] * (d - 1)])[0]
    return at_least(size(n, d) * value, factor * _threshold(n, d, 1 - r))


@claim(
    r"If $S$ lies at distances from $\delta$ to $D$ of $x$, then $p_n(x) \ge "
    r"T_{\lfloor n/2 \rfloor}\left(\frac{D^2 + \delta^2}{D^2 - \delta^2}\right)^2$.",
    source=LASSERRE_PAUWELS,
    expected="exact",
    mu={
        "disk": cd.Disk(),
        "heavy rim": cd.Disk(exponent="-9/10"),
        "peaked disk": cd.Disk(exponent=5),
    },
    n=Integers(0, 10, deep=20),
    r=Rationals("11/10", 5),
    wrong={"speed": 4},
    instances=20,
)
def growth_outside(mu: cd.Measure, n: int, r: Exact, speed: int = 1) -> Checks:
    near, far = (r - 1) ** 2, (r + 1) ** 2
    bound = sympy.chebyshevt_poly(speed * (n // 2), polys=True).eval((far + near) / (far - near))
    return at_least(cd.CDKernel(mu, n).diagonal((r, 0)), bound**2)


@claim(
    r"A reading of the introduction: $\{p_n \le s(n)\}$ converges to the support. Then "
    r"$\lim p_n(x)/s(n) \le 1$ at every interior point.",
    hypotheses=r"$\mu$ is uniform on the unit ball. The limit is $\omega/f$, locally uniformly, by "
    r"the theorems of Máté, Nevai and Totik and of Xu; the refutation rests on them.",
    source=INTRODUCTION,
    expected="refuted",
    d=[2, 1],
    r=Rationals(0, 1, ends=False),
    wrong={"r": Rationals(0, "3/4")},
    instances=12,
)
def level_set_as_read(d: int, r: Exact) -> Checks:
    mu, x = cd.Ball(d), [r] + [0] * (d - 1)
    limit = 1 / cd.asymptotics.predict(mu, x, precision="exact").formula
    yield at_most(limit, 1, "limit of p_n/s(n)")
    degrees = range(1, 61)
    ratios = 1 / (cd.christoffel_sequence(mu, x, degrees) * [size(n, d) for n in degrees])
    yield plot(degrees, {"p_n/s(n)": ratios, "limit": [limit] * 60, "level": [1] * 60})


@claim(
    r"In the limit, $\{p_n \le s(n)\}$ keeps the mass $\sqrt{1 - 4/\pi^2}$ of the interval and "
    r"$3/4$ of the disk.",
    source=f"Corrects a reading of {INTRODUCTION}",
    expected="evidence",
    case={"interval": (1, math.sqrt(1 - 4 / math.pi**2)), "disk": (2, 0.75)},
    wrong={"case": {"all of the interval": (1, 1.0)}},
)
def level_set_mass(case: tuple[int, float]) -> Checks:
    d, mass = case
    # Equal steps in r^d carry equal masses.
    points = np.pad(np.linspace(0, 1, 1000)[:, None] ** (1 / d), [(0, 0), (0, d - 1)])

    def kept(n: int) -> float:
        return float(np.mean(cd.CDKernel(cd.Ball(d), n).diagonal(points) <= size(n, d)))

    return converges(kept, mass, [3, 12, 48], tolerance=0.03)


@claim(
    r"$\{s(n) \Lambda_n \ge \alpha_n\}$ converges to $S$ in Hausdorff distance if the depth "
    r"$\delta_n$ falls slowly to 0.",
    hypotheses=r"$S = [-1, 1]$ and $\delta_n = n^{-a}$.",
    source=LASSERRE_PAUWELS,
    expected="evidence",
    a=Choice([0.5], deep=[0.75]),
    wrong={"a": [0.0]},
)
def level_set_corrected(a: float) -> Checks:
    def distance(n: int) -> float:
        return _distance_to_interval(UNIFORM, n, float(_threshold(n, 1, n**-a * 0.5)) / (n + 1))

    return converges(distance, 0, doublings(8, 256), "Hausdorff distance", tolerance=0.2)


@claim(
    r"From $N$ draws, with $n = N^{1/(d + 2r + 2)}$, the set $\{\Lambda_n^{\mu_N} \ge "
    r"n^{-(2-\epsilon)d - (1-\epsilon)r}\}$ is within $C n^{\epsilon - 1}$ of $S$.",
    hypotheses=r"The density falls like $\mathrm{depth}^r$ at the boundary of $S = [-1, 1]$. "
    r"Tried with $\epsilon = 1/2$ and $C = 1$.",
    source=VU,
    expected="evidence",
    r=[0, 1],
    seed=Integers(0, 1, deep=10),
    wrong={"order": -4},
)
def support_from_a_sample(r: int, seed: int, order: float = -0.5) -> Checks:
    degrees = [4, 6, 8] if r else [4, 8, 16, 32]
    samples = (cd.Jacobi(r, r).sample(n ** (3 + 2 * r), seed) for n in degrees)
    errors = [
        _distance_to_interval(s, n, n ** (-1.5 - r / 2))
        for s, n in zip(samples, degrees, strict=True)
    ]
    bounds = [n**order for n in degrees]
    yield at_most(errors, bounds)
    yield plot(degrees, {"Hausdorff distance": errors, "bound": bounds}, log="y")


@claim(
    r"Ranking by $p_n$ finds an outlier that the Mahalanobis distance misses: a point in the hole "
    r"of a ring.",
    source=LASSERRE_PAUWELS,
    expected="evidence",
    outlier=Lists(Rationals("-1/3", "1/3"), 2),
    n=Integers(2, 5),
    wrong={"n": [1]},
    instances=8,
)
def outliers_rank_highest(outlier: Point, n: int) -> Checks:
    ring = cd.Circle().sample(500, seed=1) * np.linspace(0.9, 1.1, 500)[:, None]
    cloud = np.vstack([ring, np.array(outlier, dtype=float)])
    scores = cd.CDKernel(cloud, n).diagonal(cloud)
    return greater(scores[-1], scores[:-1].max())
