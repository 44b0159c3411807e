"""The book's introduction: its recipe, and three misprints."""

import sympy
from sympy import Matrix

import cdsym as cd
from cdsym.claims import Integers, Lists, assume, claim, equal
from theory_checks.christoffel.families import CLOUD, POINT
from theory_checks.sources import INTRODUCTION
from theory_checks.textbook import (
    Checks,
    Point,
    X,
    Y,
    design_matrix,
    inverse_form,
    monomials,
    rank,
)


@claim(
    r"There are $s(n) = \binom{n+d}{d}$ monomials of degree at most $n$ in $d$ variables.",
    source=INTRODUCTION,
    expected="exact",
    n=Integers(0, 4, deep=7),
    d=Integers(1, 3, deep=4),
    wrong={"shift": 1},
)
def number_of_monomials(n: int, d: int, shift: int = 0) -> Checks:
    return equal(len(cd.moment_matrix(cd.Ball(d), n).exponents), sympy.binomial(n + d + shift, d))


@claim(
    r"As printed: $M_n = X_n^T X_n / N$ for a design matrix $X_n$ of size $n \times s(n)$.",
    source=INTRODUCTION,
    expected="refuted",
    cloud=Lists(POINT, 1, 4),
    n=Integers(1, 3),
    wrong={"cloud": Lists(POINT, 2), "n": [2]},
    instances=30,
)
def design_matrix_as_printed(cloud: list[Point], n: int) -> Checks:
    rows = design_matrix(cloud[:n], n)
    return equal(cd.moment_matrix(cloud, n).matrix, rows.T * rows / len(cloud))


@claim(
    r"$M_n = X_n^T X_n / N$ for the design matrix $X_n$ of size $N \times s(n)$, and "
    r"$p_n(x) = v(x)^T M_n^{-1} v(x) = 1/\Lambda_n(x)$.",
    hypotheses="$M_n$ is invertible.",
    source=INTRODUCTION,
    expected="exact",
    cloud=CLOUD,
    n=Integers(0, 2, deep=4),
    x=POINT,
    wrong={"lost": 1},
    instances=30,
)
def design_matrix_corrected(cloud: list[Point], n: int, x: Point, lost: int = 0) -> Checks:
    rows = design_matrix(cloud, n)
    assume(rank(rows) == rows.cols)
    moments, kernel = rows.T * rows / (len(cloud) - lost), cd.CDKernel(cloud, n)
    yield equal(cd.moment_matrix(cloud, n).matrix, moments, "moments")
    yield equal(
        [kernel.diagonal(x), 1 / kernel.christoffel(x)], inverse_form(moments, monomials(x, n))
    )


def _mean_of_products(points: list[Point]) -> Matrix:
    columns = [monomials(point, 2) for point in points]
    return sum((v * v.T for v in columns), sympy.zeros(6)) / len(points)


@claim(
    r"As printed in (1.1): $M_n$ is the moment matrix of $\frac{1}{N} \sum_{k=1}^N \delta_{x_i}$.",
    source=INTRODUCTION,
    expected="refuted",
    cloud=Lists(POINT, 1, 4),
    wrong={"cloud": Lists(POINT, 1)},
    instances=30,
)
def empirical_measure_as_printed(cloud: list[Point]) -> Checks:
    printed = cd.Empirical([cloud[0]] * len(cloud))
    return equal(cd.moment_matrix(printed, 2).matrix, _mean_of_products(cloud))


@claim(
    r"$M_n = \frac{1}{N} \sum_i v(x_i) v(x_i)^T$ is the moment matrix of "
    r"$\mu_N = \frac{1}{N} \sum_{i=1}^N \delta_{x_i}$.",
    source=INTRODUCTION,
    expected="exact",
    cloud=Lists(POINT, 1, 6, deep=20),
    wrong={"normalize": False},
    instances=30,
)
def empirical_measure_corrected(cloud: list[Point], normalize: bool = True) -> Checks:
    measure = cd.Empirical(cloud, normalize=normalize)
    return equal(cd.moment_matrix(measure, 2).matrix, _mean_of_products(cloud))


def _mean_over_box(point: Point, n: int, width: int) -> Matrix:
    """The mean of v(point)·v(point)ᵀ as (x, y) runs over [0, width] × [0, 1]."""

    def mean(entry: object) -> object:
        return sympy.Poly(entry, X, Y).integrate(X, Y).eval((width, 1)) / width

    return (monomials(point, n) * monomials(point, n).T).applyfunc(mean)


@claim(
    r"As printed: $M_n(\mu) = \int v(x_i) v(x_i)^T d\mu(x)$.",
    source=INTRODUCTION,
    expected="refuted",
    n=Integers(0, 2),
    point=POINT,
    wrong={"n": [0]},
    instances=20,
)
def moment_integral_as_printed(n: int, point: Point) -> Checks:
    return equal(cd.moment_matrix(cd.Box([(0, 1), (0, 1)]), n).matrix, _mean_over_box(point, n, 1))


@claim(
    r"$M_n(\mu) = \int v(x) v(x)^T d\mu(x)$, entry by entry.",
    source=INTRODUCTION,
    expected="exact",
    n=Integers(0, 2, deep=4),
    width=Integers(1, 3),
    wrong={"point": (Y, X)},
)
def moment_integral_corrected(n: int, width: int, point: Point = (X, Y)) -> Checks:
    box = cd.Box([(0, width), (0, 1)])
    return equal(cd.moment_matrix(box, n).matrix, _mean_over_box(point, n, width))
