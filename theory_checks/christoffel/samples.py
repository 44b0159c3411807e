"""Samples: the empirical Christoffel function."""

import math
from fractions import Fraction

import numpy as np
from numpy.polynomial.legendre import legvander
from sympy import Rational

import cdsym as cd
from cdsym.claims import Choice, Integers, Lists, at_most, claim, equal, probability_at_most, rate
from theory_checks.christoffel.families import POINT, SQUARE, UNIFORM
from theory_checks.sources import BOOK, LASSERRE_PAUWELS, VU
from theory_checks.textbook import Checks, Point, doublings, on_sphere

SEEDS = Integers(0, 10**6)


@claim(
    r"For fixed $n$, $\Lambda_n^{\mu_N} \to \Lambda_n$ uniformly; the error falls like $N^{-1/2}$.",
    hypotheses=r"$M_n$ is invertible. The error is a mean over 12 samples.",
    source=LASSERRE_PAUWELS,
    expected="evidence",
    mu=Choice({"interval": UNIFORM}, deep={"disk": cd.Disk()}),
    wrong={"order": -1},
)
def law_of_large_numbers(mu: cd.Measure, order: float = -0.5) -> Checks:
    grid = 1.5 * mu.sample(60, seed=0)
    truth = cd.CDKernel(mu, 3).christoffel(grid)

    def error(count: int) -> float:
        samples = (mu.sample(count, seed=count + run) for run in range(12))
        return float(
            np.mean([abs(cd.CDKernel(s, 3).christoffel(grid) - truth).max() for s in samples])
        )

    return rate(error, order, [100, 1_600, 25_600], "sup error", tolerance=0.15)


@claim(
    r"If $n \ge N - 1$, then $p_n = N$ at each of $N$ distinct points.",
    source=VU,
    expected="exact",
    cloud=Lists(POINT, 2, 5, distinct=True, deep=8),
    wrong={"lack": 2},
    instances=30,
)
def interpolation_regime(cloud: list[Point], lack: int = 1) -> Checks:
    return equal(cd.CDKernel(cloud, len(cloud) - lack).diagonal(cloud), len(cloud))


@claim(
    r"With probability at least $1 - \alpha$, $|\Lambda_n^{\mu_N} - \Lambda_n| \le \Lambda_n "
    r"\max(t, \sqrt{t})$ everywhere, where $t = \frac{16 m}{3N} \log \frac{s(n)}{\alpha}$ and "
    r"$m = \max_S p_n$.",
    hypotheses=r"The uniform measure on $[-1, 1]$, and $\alpha = 0.05$. The error is bounded for "
    "all $x$ at once, by the extreme eigenvalues of the sample's matrix in the Legendre basis.",
    source=VU,
    expected="evidence",
    n=Choice([2, 4], deep=[8]),
    count=Choice([200, 2000], deep=[20_000]),
    wrong={"constant": 0.1},
)
def concentration(n: int, count: int, constant: float = 16 / 3) -> Checks:
    t = constant * cd.CDKernel(UNIFORM, n).diagonal(1.0) * math.log((n + 1) / 0.05) / count

    def exceeds(random: np.random.Generator) -> bool:
        basis = legvander(random.uniform(-1, 1, count), n) * np.sqrt(2 * np.arange(n + 1) + 1)
        return bool(abs(np.linalg.eigvalsh(basis.T @ basis / count) - 1).max() > max(t, t**0.5))

    return probability_at_most(exceeds, 0.05, "the bound is exceeded")


@claim(
    r"$m = \max_S p_n$ grows like $n^{d+1}$ on the uniform ball and like $n^{2d}$ on the cube, "
    r"faster than $s(n)$.",
    source=VU,
    expected="evidence",
    case={"disk": (cd.Disk(), (1, 0), 3), "square": (SQUARE, (1, 1), 4)},
    wrong={"case": {"disk, like s(n)": (cd.Disk(), (1, 0), 2)}},
)
def growth_of_the_maximum(case: tuple[cd.Measure, Point, int]) -> Checks:
    mu, extreme_point, order = case
    degrees = doublings(16, 128)
    yield rate(1 / cd.christoffel_sequence(mu, extreme_point, degrees), order, degrees)
    kernel = cd.CDKernel(mu, 6)
    yield at_most(kernel.diagonal(mu.sample(200, seed=0)).max(), kernel.diagonal(extreme_point))


def _on_sphere(count: int, seed: int) -> list[Point]:
    slopes = np.random.default_rng(seed).integers(-(10**6), 10**6, (count, 2)).tolist()
    return [on_sphere(Rational(u, 400_000), Rational(v, 400_000)) for u, v in slopes]


@claim(
    r"On an irreducible variety, $\mathrm{rank}\,M_n(\mu_N) = \min(N, H(n))$ almost surely.",
    hypotheses=r"Random rational points of the sphere, where $H(n) = (n + 1)^2$.",
    source=f"The subject of {BOOK}, chapter 6",
    expected="exact",
    n=Integers(1, 2, deep=3),
    count=Integers(1, 20),
    seed=SEEDS,
    wrong={"extra": 1},
    instances=30,
)
def rank_of_a_sample(n: int, count: int, seed: int, extra: int = 0) -> Checks:
    return equal(
        cd.moment_matrix(_on_sphere(count, seed), n).rank, min(count, (n + 1) ** 2 + extra)
    )


@claim(
    r"Without irreducibility: $\mathrm{rank}\,M_n(\mu_N) = \min(N, H(n))$ on the union of the "
    "axes.",
    hypotheses=r"Each way to share the points between the axes has positive probability.",
    expected="refuted",
    first=Integers(1, 5),
    second=Integers(1, 5),
    wrong={"first": Integers(3, 5), "second": Integers(3, 5)},
)
def rank_on_two_lines(first: int, second: int) -> Checks:
    cloud = [(k + 1, 0) for k in range(first)] + [(0, k + 1) for k in range(second)]
    axes = cd.Mixture([(1, UNIFORM.pushforward(line)) for line in (["x", 0], [0, "x"])])
    return equal(cd.moment_matrix(cloud, 2).rank, min(len(cloud), cd.moment_matrix(axes, 2).rank))


@claim(
    r"With rounded coordinates taken as exact: $\mathrm{rank}\,M_2(\mu_N) = \min(N, 9)$ on the "
    "sphere.",
    expected="refuted",
    count=Integers(1, 20),
    wrong={"count": Integers(1, 9)},
)
def rank_after_rounding(count: int) -> Checks:
    cloud = [[round(Fraction(c.p, c.q), 6) for c in point] for point in _on_sphere(count, 0)]
    return equal(cd.moment_matrix(cloud, 2).rank, min(count, 9))
