"""Minimum-energy measures and designs that are known in closed form."""

import itertools
import math

import numpy as np
import sympy
from sympy import Rational

import cdsym as cd
from cdsym.claims import Choice, Integers, Lists, Rationals, at_least, claim, converges, equal
from theory_checks.energy.families import DESIGN, PLACE, UNIT, equidistant, triangular_optimum
from theory_checks.sources import EXPLORES, SLIDES, SZEGO
from theory_checks.textbook import HALF, Checks, Exact, Point, X, doublings


@claim(
    r"For $e^{-kt}$ on $[0, 1]$, $(\delta_0 + \delta_1 + k\,dx)/(2 + k)$ has the constant "
    "potential $2/(2 + k)$. So 1 is a positive potential, and the continuous BLUE is the optimal "
    "OLSE.",
    source=EXPLORES,
    expected="exact",
    k=Rationals(1, 5),
    x=PLACE,
    wrong={"ends": 1},
    instances=5,
)
def exponential(k: Exact, x: Exact, ends: int = 2) -> Checks:
    mu = cd.Mixture([(ends, cd.Empirical([0, 1])), (k, UNIT)])
    return equal(cd.kernels.Exponential(1 / k).potential(mu, x, precision="exact"), 2 / (2 + k))


@claim(
    r"For $(1 - t/\ell)_+$ and $N = \lfloor 1/\ell \rfloor$, masses $\propto N + 1 - j$ at "
    r"$j\ell$ and $1 - j\ell$ have the constant potential "
    r"$\frac{2N + 2 - 1/\ell}{(N + 1)(N + 2)}$.",
    source=EXPLORES,
    expected="exact",
    scale=Rationals("1/6", 2),
    x=PLACE,
    wrong={"x": Rationals(0, 2)},
    instances=15,
)
def triangular(scale: Exact, x: Exact) -> Checks:
    optimum, energy = triangular_optimum(scale)
    return equal(cd.kernels.Triangular(scale).potential(optimum, x), energy)


@claim(
    r"For $-t^s$ with $0 < s < 1$, $\mathrm{Beta}(a, a)$ with $a = (1 - s)/2$ has the constant "
    r"potential $-\pi/(\cos(\pi s/2) B(a, a))$; for $-\log t$, the arcsine law has $\log 4$.",
    source=EXPLORES,
    expected="evidence",
    s=Choice([HALF, Rational(1, 4)], deep=[Rational(4, 5)]),
    x=Choice([Rational(1, 5), HALF], deep=[Rational(1, 100)]),
    wrong={"sign": 1},
)
def powers(s: Exact, x: Exact, sign: int = -1) -> Checks:
    a = (1 + sign * s) / 2
    constant = -sympy.pi * sympy.gamma(2 * a) / (sympy.cos(sympy.pi * s / 2) * sympy.gamma(a) ** 2)
    yield equal(cd.kernels.Power(s).potential(cd.Jacobi(a - 1, a - 1, 0, 1), x, "float"), constant)
    yield equal(cd.kernels.Logarithmic().potential(cd.Arcsine(0, 1), x, "float"), math.log(4))


@claim(
    r"$\mu^+$ always exists, while $\mu^*$ need not: for $-t^{3/2}$, "
    r"$\mu^+ = (\delta_0 + \delta_1)/2$ has the energy $-1/2$, and the signed energies fall "
    r"towards $-0.65551\ldots$",
    hypotheses=r"That infimum continues the formula for $s < 1$ to $s = 3/2$.",
    source=SLIDES,
    expected="evidence",
    wrong={"factor": 0.98},
)
def unattained_infimum(factor: float = 1) -> Checks:
    kernel, intervals = cd.kernels.Power("3/2"), doublings(16, 128)
    infimum = math.sqrt(2) * math.pi * math.gamma(-0.5) / math.gamma(-0.25) ** 2
    variances = [cd.blue(kernel, np.linspace(0, 1, n + 1)).variance for n in intervals]
    yield converges(variances, factor * infimum, intervals)
    yield equal(cd.minimum_energy(kernel, np.linspace(0, 1, 65)).energy, -HALF, "probability")


@claim(
    r"For $e^{-t}$, $1/\mathrm{var}(\mathrm{BLUE}) = 1 + \sum \tanh(\mathrm{gap}/2)$, so "
    "equidistant points with both ends are the optimal $n$-point design.",
    source=f"Sacks and Ylvisaker, as cited in {SLIDES}",
    expected="evidence",
    points=DESIGN,
    wrong={"divisor": 1},
    instances=12,
    digits=30,
)
def optimal_blue_design(points: Point, precision: int, divisor: int = 2) -> Checks:
    kernel, n = cd.kernels.Exponential(1), len(points)
    variance = cd.blue(kernel, points, precision=precision).variance
    gaps = (b - a for a, b in itertools.pairwise(sorted(points)))
    yield equal(1 / variance, 1 + sum(sympy.tanh(gap / divisor) for gap in gaps))
    yield at_least(variance, cd.blue(kernel, equidistant(n), precision=precision).variance)


@claim(
    r"For $1 - t$, the optimal $n$-point OLSE design puts half of the points at each end: "
    r"$\mathrm{var} \ge 1 - 2 \lfloor n^2/4 \rfloor/n^2$.",
    source=EXPLORES,
    expected="exact",
    points=Lists(PLACE, 2, 7, deep=15),
    wrong={"divisor": 5},
    instances=20,
)
def optimal_olse_design(points: Point, divisor: int = 4) -> Checks:
    kernel, n = cd.kernels.Triangular(1), len(points)
    least = 1 - Rational(2 * (n**2 // divisor), n**2)
    yield at_least(cd.olse(kernel, points).variance, least)
    yield equal(cd.olse(kernel, [j % 2 for j in range(n)]).variance, least, "attained")


@claim(
    r"For the energy distance to the uniform measure of $[0, 1]$, the midpoints are the best $n$ "
    r"points: $\mathrm{MMD}^2 \ge 1/(6n^2)$.",
    source=EXPLORES,
    expected="exact",
    points=Lists(PLACE, 1, 4, deep=8),
    wrong={"divisor": 12},
    instances=6,
)
def optimal_quantiles(points: Point, divisor: int = 6) -> Checks:
    n, least = len(points), Rational(1, divisor * len(points) ** 2)
    midpoints = [Rational(2 * j + 1, 2 * n) for j in range(n)]
    own, best = (cd.kernels.Power(1).mmd(x, UNIT, squared=True) for x in (points, midpoints))
    yield at_least(own, least)
    yield equal(best, least, "attained")


@claim(
    r"For $y = \theta x^2 + W(x)$ on $[0, 1]$, the points $j/n$ are the optimal BLUE design, with "
    r"$1/\mathrm{var} = 4/3 - 1/(3n^2)$.",
    source=f"Sacks and Ylvisaker, as cited in {SLIDES}",
    expected="exact",
    points=Lists(Rationals("1/30", 1), 1, 5, distinct=True, deep=9),
    wrong={"power": 1},
    instances=15,
)
def optimal_design_with_a_trend(points: Point, power: int = 2) -> Checks:
    n, kernel = len(points), cd.kernels.Brownian()
    least = 1 / (Rational(4, 3) - Rational(1, 3 * n**power))
    yield at_least(cd.blue(kernel, points, X**2).variance, least)
    yield equal(cd.blue(kernel, equidistant(n + 1)[1:], X**2).variance, least, "attained")


@claim(
    r"For $-\log t$ without its diagonal, the $n$ points of least energy on $[-1, 1]$ are the "
    r"zeros of $(1 - x^2) L_{n-1}'$.",
    source=f"Stieltjes; see {SZEGO}",
    expected="evidence",
    n=Integers(4, 6, deep=7),
    wrong={"family": sympy.chebyshevt},
)
def logarithmic_points(n: int, family: Exact = sympy.legendre) -> Checks:
    found = cd.energy.design(cd.kernels.Logarithmic(), cd.Interval(), n)
    zeros = sympy.Poly((1 - X**2) * family(n - 1, X).diff(X), X).nroots()
    return equal(np.sort(np.ravel(found.points)), list(map(float, zeros)), tolerance=1e-7)
