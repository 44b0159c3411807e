"""Statistics: leverage, prediction and optimal design."""

import numpy as np
import sympy
from sympy import Matrix, Rational

import cdsym as cd
from cdsym.claims import Integers, Lists, assume, at_least, at_most, claim, equal, holds, note
from theory_checks.christoffel.families import CLOUD, POINT, SQUARE
from theory_checks.sources import BOOK, KIEFER
from theory_checks.textbook import (
    HALF,
    Checks,
    Exact,
    Point,
    X,
    Y,
    design_matrix,
    inverse_form,
    monomials,
    rank,
    solve,
    sum_over_zeros,
)

SOURCE = f"The subject of {BOOK}, chapter 7"
CASE = f"A case of {KIEFER}"


def _fitting_matrix(cloud: list[Point], n: int) -> Matrix:
    """(XᵀX)⁻¹Xᵀ, which takes observations to the least-squares coefficients."""
    rows = design_matrix(cloud, n)
    assume(rank(rows) == rows.cols)
    return solve(rows.T * rows, rows.T)


@claim(
    r"$p_1 - 1$ is the squared Mahalanobis distance, with the covariance divided by $N$.",
    source=SOURCE,
    expected="exact",
    cloud=CLOUD,
    x=POINT,
    wrong={"lost": 1},
    instances=30,
)
def mahalanobis_distance(cloud: list[Point], x: Point, lost: int = 0) -> Checks:
    ones = sympy.ones(len(cloud), 1)
    mean = Matrix(cloud).T * ones / len(cloud)
    centred = Matrix(cloud) - ones * mean.T
    assume(rank(centred) == 2)
    squared = inverse_form(centred.T * centred / (len(cloud) - lost), Matrix(x) - mean)
    return equal(cd.CDKernel(cloud, 1).diagonal(x), 1 + squared)


@claim(
    r"The leverage of $x_i$ is $p_n(x_i)/N$, so scores in the sample never exceed $N$.",
    source=SOURCE,
    expected="exact",
    cloud=CLOUD,
    n=Integers(1, 2),
    wrong={"lost": 1},
    instances=20,
)
def leverage(cloud: list[Point], n: int, lost: int = 0) -> Checks:
    hat = design_matrix(cloud, n) * _fitting_matrix(cloud, n)
    scores = cd.CDKernel(cloud, n).diagonal(cloud)
    yield equal(scores, hat.diagonal() * (len(cloud) - lost))
    yield at_most(scores, len(cloud))


@claim(
    r"With noise of variance $\sigma^2$, the least-squares fit at $x$ has the variance "
    r"$\sigma^2 p_n(x)/N$.",
    source=SOURCE,
    expected="exact",
    cloud=CLOUD,
    n=Integers(1, 2),
    x=POINT,
    wrong={"power": 2},
    instances=20,
)
def predictive_variance(cloud: list[Point], n: int, x: Point, power: int = 1) -> Checks:
    influence = monomials(x, n).T * _fitting_matrix(cloud, n)
    return equal(cd.CDKernel(cloud, n).diagonal(x) / len(cloud) ** power, influence.dot(influence))


@claim(
    r"Leaving $x_i$ out gives $p_n(x_i) = (N - 1) \ell_i/(1 - \ell_i)$, where $\ell_i$ is its "
    "leverage.",
    source=SOURCE,
    expected="exact",
    cloud=CLOUD,
    n=Integers(1, 2),
    wrong={"lost": 0},
    instances=20,
)
def leave_one_out(cloud: list[Point], n: int, lost: int = 1) -> Checks:
    own = monomials(cloud[0], n).dot(_fitting_matrix(cloud, n)[:, 0])
    assume(own < 1)
    return equal(
        cd.CDKernel(cloud[1:], n).diagonal(cloud[0]), (len(cloud) - lost) * own / (1 - own)
    )


@claim(
    r"$\max_S p_n \ge s(n)$ for every design, and $\det M$ is greatest exactly when equality "
    "holds.",
    hypotheses=r"$S = \{-1, -1/2, 0, 1/2, 1\}$ and $n = 2$; the best determinant is $4/27$.",
    source=KIEFER,
    expected="exact",
    outer=Lists(Integers(0, 2, deep=6), 3),
    inner=Integers(0, 1, deep=4),
    wrong={"level": 4},
    instances=54,
)
def kiefer_wolfowitz(outer: list[int], inner: int, level: int = 3) -> Checks:
    counts = [outer[0], inner, outer[1], inner, outer[2]]
    assume(sum(map(bool, counts)) >= 3)
    grid = [Rational(k, 2) for k in range(-2, 3)]
    design = cd.Empirical(grid, counts)
    peak = max(cd.CDKernel(design, 2).diagonal(grid))
    determinant = cd.moment_matrix(design, 2).matrix.det()
    yield at_least(peak, level, "maximum")
    yield at_most(determinant, "4/27", "determinant")
    yield holds((peak == level) == (determinant == Rational(4, 27)), "equivalence", exact=True)


@claim(
    r"The step $w_i \leftarrow w_i p_n(x_i)/s(n)$ keeps the mass 1 and never lowers $\det M$.",
    source=SOURCE,
    expected="exact",
    counts=Lists(Integers(1, 9), 4, 7, deep=12),
    n=Integers(1, 3),
    wrong={"excess": 1},
    instances=24,
)
def multiplicative_step(counts: list[int], n: int, excess: int = 0) -> Checks:
    grid = list(range(len(counts)))
    before = cd.Empirical(grid, counts)
    scores = cd.CDKernel(before, n).diagonal(grid)
    weights = [
        c * p / (sum(counts) * (n + 1 + excess)) for c, p in zip(counts, scores, strict=True)
    ]
    yield equal(sum(weights), 1, "mass")
    yield at_least(
        *(cd.moment_matrix(m, n).matrix.det() for m in (cd.Empirical(grid, weights), before))
    )


@claim(
    r"On $[-1, 1]$ the D-optimal design has equal weights at the zeros of $(1 - x^2) L_n'$: it has "
    r"$p_n = n + 1 - (1 - x^2) L_n'^2/n$, which is at most $s(n)$, with equality on its support.",
    source=CASE,
    expected="exact",
    n=Integers(1, 8, deep=20),
    wrong={"family": sympy.chebyshevt},
)
def design_on_the_interval(n: int, family: Exact = sympy.legendre) -> Checks:
    slope = family(n, X).diff(X)
    nodal = sympy.Poly((1 - X**2) * slope, X, domain="QQ")
    design = cd.Moments([sum_over_zeros(X**k, nodal) / (n + 1) for k in range(2 * n + 1)])
    return equal(cd.CDKernel(design, n).polynomial(), n + 1 - (1 - X**2) * slope**2 / n)


@claim(
    r"At degree 2 the D-optimal design of the disk puts 1/6 at the centre and 5/6 on the circle: "
    r"$6 - p_2$ is a positive multiple of $r^2 (1 - r^2)$.",
    source=CASE,
    expected="exact",
    wrong={"parts": 5},
)
def design_on_the_disk(parts: int = 6) -> Checks:
    design = cd.Mixture([(1, cd.Empirical([(0, 0)])), (parts - 1, cd.Circle())])
    square = X**2 + Y**2
    return equal(6 - cd.CDKernel(design, 2).polynomial(), Rational(48, 5) * square * (1 - square))


@claim(
    r"At degree 2 the D-optimal design of the triangle puts 1/6 at each vertex and each midpoint "
    r"of an edge: $p_2 \le 6$ on the triangle.",
    source=CASE,
    expected="exact",
    shares=Lists(Integers(0, 20), 3),
    wrong={"cut": Rational(2, 5)},
    instances=30,
)
def design_on_the_triangle(shares: list[int], cut: Exact = HALF) -> Checks:
    assume(total := sum(shares))
    design = [(0, 0), (1, 0), (0, 1), (cut, 0), (0, cut), (cut, 1 - cut)]
    return at_most(cd.CDKernel(design, 2).diagonal([Rational(s, total) for s in shares[:2]]), 6)


@claim(
    r"At degree 2 the D-optimal design of the square puts 0.145791 at each corner, 0.080161 at the "
    r"midpoint of each edge and 0.096193 at the centre.",
    source=CASE,
    expected="evidence",
    wrong={"masses": (0.111111,) * 3},
)
def design_on_the_square(masses: tuple[float, ...] = (0.096193, 0.080161, 0.145791)) -> Checks:
    design = cd.optimal_design(SQUARE, 2)
    kinds = np.abs(design.points).sum(axis=1).round().astype(int)
    yield equal(design.weights, np.take(masses, kinds), "weights", tolerance=1e-6)
    yield note("points", len(kinds))
